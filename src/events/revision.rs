//! Finding the next revision, and running it.

use super::agent::Agent;
use super::batch::Scene;
use super::delivery::deliver;
use super::engine::Engine;
use super::lane::Lane;
use super::time::{END, Present, Time, revision_at};
use crate::random::Branch;
use crate::world::{Driver, Outcome, Revision};
use crate::{Error, Result};
use std::fmt::Display;

pub(super) enum Upcoming {
    At(Time),
    /// Nothing is to run now. An error here is a refusal, which does not fail the World.
    Pause(Result<Outcome>),
}

impl Engine {
    pub(super) fn prepare_to_run(&mut self, driver: &Driver) -> Result {
        self.seed_of_streams = Branch::Twin.of(self.seed, self.twin.number());
        if self.confirmed.take().is_some() {
            self.lanes.forget_calendars();
        }
        self.lanes.provide(driver.loop_workers())?;
        self.file_hosts_letters()
    }

    fn file_hosts_letters(&mut self) -> Result {
        self.lanes.hosts_outbox()?.file()
    }

    /// The first time at which a revision must run whether or not it has events, or [`END`].
    /// `soon` is the first time that has not run.
    #[inline]
    pub(super) fn first_duty(&mut self, soon: Time) -> Time {
        let arrival = self.lanes.first_arrival(soon);
        if self.announced == Some(soon) { arrival.min(soon) } else { arrival }
    }

    /// The revision that would run next. The clock and the agents stay as they are.
    pub(super) fn next_revision(&mut self, clock: Revision) -> Result<Option<Revision>> {
        if self.is_about_to_run {
            return Ok(Some(clock));
        }
        self.file_hosts_letters()?;
        self.lanes.complete(&self.agents, self.floor)?;
        let duty = self.first_duty(self.present(clock).earliest);
        let confirmed = self.confirmed.filter(|&time| self.due.first(&self.agents, time).is_some());
        let time = self.lanes.first_event(&self.agents)?.min(duty).min(confirmed.unwrap_or(END));
        Ok((time < END).then(|| revision_at(time)))
    }

    /// Ends a run or a step, and says whether it was asked to stop.
    pub(super) fn stops_here(&mut self, driver: &Driver) -> Result<bool> {
        // Before the first tick, one rank may be running an engine of its own to set up.
        let has_ticked = driver.has_attachments() && driver.state().revision().iteration > 0;
        if !has_ticked {
            return Ok(driver.state().take_stop_request());
        }
        let soon = self.present(driver.state().revision()).earliest;
        let duty = self.first_duty(soon);
        if duty == soon {
            return Ok(driver.state().take_stop_request());
        }
        self.lanes.complete(&self.agents, self.floor)?;
        driver.stops_before(revision_at(self.lanes.earliest().min(duty)).iteration)
    }

    /// Moves the clock to the first time before `end` at which an event or a message is due, or
    /// else to `end`, unless that is [`END`].
    #[inline]
    pub(super) fn advance(&mut self, driver: &Driver, end: Time) -> Result<Upcoming> {
        if driver.state().take_stop_request() {
            return Ok(Upcoming::Pause(Ok(Outcome::Stopped)));
        }
        let clock = driver.state().revision();
        let upcoming = self.upcoming(clock, end)?;
        match upcoming {
            Upcoming::At(now) => driver.set_revision(revision_at(now)),
            Upcoming::Pause(Ok(_)) if end < END => {
                if driver.stops_before(revision_at(end).iteration)? {
                    return Ok(Upcoming::Pause(Ok(Outcome::Stopped)));
                }
                self.floor = self.floor.max(end);
                driver.set_revision(clock.max(revision_at(end)));
            }
            Upcoming::Pause(_) => {}
        }
        Ok(upcoming)
    }

    #[inline]
    fn upcoming(&mut self, clock: Revision, end: Time) -> Result<Upcoming> {
        let earliest = self.present(clock).earliest;
        let duty = self.first_duty(earliest);
        let has_duty = duty < end;
        if has_duty && duty < earliest {
            return Ok(Upcoming::Pause(Err(self.missed_letter(duty, clock))));
        }
        let end = if has_duty { duty + 1 } else { end };
        self.lanes.complete(&self.agents, self.floor)?;
        loop {
            self.due.clear();
            let time = self.lanes.earliest();
            if time >= end {
                if time == END {
                    self.lanes.calendars().for_each(|calendar| calendar.rewind(self.floor));
                }
                let finished = Upcoming::Pause(Ok(Outcome::Finished));
                return Ok(if has_duty { Upcoming::At(duty) } else { finished });
            }
            self.due.collect(self.lanes.calendars(), &self.agents, time)?;
            match self.due.first(&self.agents, time) {
                Some(slot) if time < earliest => {
                    return Ok(Upcoming::Pause(Err(self.missed_event(slot, time, clock))));
                }
                Some(_) => return Ok(Upcoming::At(time)),
                None => {}
            }
        }
    }

    #[cold]
    pub(super) fn missed_event(&mut self, slot: u32, time: Time, clock: Revision) -> Error {
        self.lanes.forget_calendars();
        let generation = self.agents.slot(slot).map_or(0, |slot| slot.generation());
        missed(Agent::new(slot as usize, generation), time, clock)
    }

    #[cold]
    pub(super) fn missed_letter(&mut self, time: Time, clock: Revision) -> Error {
        let letters = self.lanes.outboxes().flat_map(|outbox| outbox.letters());
        let envelopes = letters.map(|letter| *letter.envelope());
        let receiver = envelopes.filter(|it| it.time == time).map(|it| it.to).min();
        missed(format_args!("a message to {}", receiver.unwrap_or_default()), time, clock)
    }

    /// Adds what an attachment or the hook has scheduled for this very revision.
    pub(super) fn collect_late(&mut self, now: Time) -> Result {
        self.file_hosts_letters()?;
        self.lanes.complete(&self.agents, now)?;
        self.due.collect(self.lanes.calendars(), &self.agents, now)
    }

    /// Runs the revision that [`Self::advance`] found.
    #[inline(always)]
    pub(super) fn run_revision(&mut self, driver: &Driver, now: Time) -> Result {
        self.floor = now + 1;
        self.revisions += 1;
        let Self { agents, lanes, inbox, due, .. } = self;
        let present = Present { clock: revision_at(now), earliest: self.floor };
        let scene = Scene { agents, present, now, seed: self.seed_of_streams };
        let workers = driver.loop_workers();
        if lanes.first_arrival(now) == now {
            let arrivals = inbox.gather(lanes.outboxes(), agents, now)?;
            self.pace_of_mail.run(workers, arrivals.len(), |workers| {
                // SAFETY: a loop's ranges do not overlap, and `self` is borrowed until it is over.
                let body =
                    |lane: &mut Lane, range| unsafe { deliver(lane, &scene, arrivals, range) };
                lanes.share((driver, workers), arrivals.len(), body)
            })?;
        }
        if due.count > 0 {
            self.pace_of_events.run(workers, due.count, |workers| {
                if workers > 1 {
                    due.divide(workers)?;
                }
                let groups = &*due.groups;
                // SAFETY: as above.
                let run = |lane: &mut Lane, range| unsafe { lane.run(&scene, groups, range) };
                lanes.share((driver, workers), groups.len(), run)
            })?;
        }
        if lanes.iter().all(|lane| lane.effects.is_empty()) {
            self.agents.trim();
            return Ok(());
        }
        self.apply_effects(driver)
    }
}

fn missed(what: impl Display, time: Time, clock: Revision) -> Error {
    let due = revision_at(time);
    Error::wrong_state(format!(
        "{what} is due at {due}, but something else has moved the clock to {clock}"
    ))
}
