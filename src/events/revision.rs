//! Finding the next revision, and running it.

use super::agent::Agent;
use super::batch::Scene;
use super::engine::Engine;
use super::lane::Lane;
use super::time::{END, Present, Time, revision_at};
use crate::random::Branch;
use crate::world::{Driver, Outcome, Revision};
use crate::{Error, Result};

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
        self.lanes.provide(driver.loop_workers())
    }

    /// Ends a run or a step, and says whether it was asked to stop.
    pub(super) fn stops_here(&mut self, driver: &Driver) -> Result<bool> {
        // Before the first tick, one rank may be running an engine of its own to set up.
        let has_ticked = driver.has_attachments() && driver.state().revision().iteration > 0;
        if !has_ticked || !self.mail.letters.is_empty() {
            return Ok(driver.state().take_stop_request());
        }
        self.lanes.complete(&self.agents, self.floor)?;
        driver.stops_before(revision_at(self.lanes.earliest()).iteration)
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
        let has_mail = !self.mail.letters.is_empty() && earliest < end;
        let end = if has_mail { earliest + 1 } else { end };
        self.lanes.complete(&self.agents, self.floor)?;
        loop {
            self.due.clear();
            let time = self.lanes.earliest();
            if time >= end {
                if time == END {
                    self.lanes.calendars().for_each(|calendar| calendar.rewind(self.floor));
                }
                let finished = Upcoming::Pause(Ok(Outcome::Finished));
                return Ok(if has_mail { Upcoming::At(earliest) } else { finished });
            }
            self.due.collect(self.lanes.calendars(), &self.agents, time)?;
            match self.due.first(&self.agents, time) {
                Some(slot) if time < earliest => {
                    return Ok(Upcoming::Pause(Err(self.missed(slot, time, clock))));
                }
                Some(_) => return Ok(Upcoming::At(time)),
                None => {}
            }
        }
    }

    #[cold]
    pub(super) fn missed(&mut self, slot: u32, time: Time, clock: Revision) -> Error {
        self.lanes.forget_calendars();
        let generation = self.agents.slot(slot).map_or(0, |slot| slot.generation());
        let (agent, due) = (Agent::new(slot as usize, generation), revision_at(time));
        Error::wrong_state(format!(
            "{agent} is due at {due}, but something else has moved the clock to {clock}"
        ))
    }

    /// Adds what an attachment has scheduled for this very revision.
    pub(super) fn collect_late(&mut self, now: Time) -> Result {
        self.lanes.complete(&self.agents, now)?;
        self.due.collect(self.lanes.calendars(), &self.agents, now)
    }

    /// Runs the revision that [`Self::advance`] found.
    #[inline(always)]
    pub(super) fn run_revision(&mut self, driver: &Driver, now: Time) -> Result {
        self.floor = now + 1;
        self.revisions += 1;
        let Self { agents, lanes, mail, due, .. } = self;
        let present = Present { clock: revision_at(now), earliest: self.floor };
        let scene = Scene { agents, present, now, seed: self.seed_of_streams };
        let (workers, letters) = (driver.loop_workers(), mail.letters.len());
        if letters > 0 {
            mail.sort()?;
            self.pace_of_mail.run(workers, letters, |workers| {
                // SAFETY: a loop's ranges do not overlap, and `self` is borrowed until it is over.
                let deliver = |lane: &mut Lane, range| unsafe { lane.deliver(&scene, mail, range) };
                lanes.share((driver, workers), (0, letters), deliver)
            })?;
            mail.clear();
        }
        self.pace_of_events.run(workers, due.count, |workers| {
            if workers > 1 {
                due.divide(workers)?;
            }
            let groups = &*due.groups;
            // SAFETY: as above.
            let run = |lane: &mut Lane, range| unsafe { lane.run(&scene, groups, range) };
            lanes.share((driver, workers), (letters, groups.len()), run)
        })?;
        if lanes.iter().all(|lane| lane.effects.is_empty()) {
            self.agents.trim();
            return Ok(());
        }
        self.apply_effects()
    }
}
