//! Finds the next revision, whether the engine moves the clock or follows a host that does.

use super::calendar::Calendar;
use super::calendars::Calendars;
use super::due::Due;
use crate::events::containers::PerWorker;
use crate::events::mail::Outboxes;
use crate::events::store::Agents;
use crate::events::time::{END, Present, Time, missed, revision_at, time_from};
use crate::world::{Driver, Outcome, Revision};
use crate::{Error, Result};

/// What a run does next.
pub enum Upcoming {
    At(Time),
    /// Nothing is to run now. An error here is a refusal, which does not fail the World.
    Pause(Result<Outcome>),
}

/// What a checkpoint holds of the scheduler.
#[derive(Clone, Copy)]
pub struct SavedTimes {
    /// Every time before this is over.
    pub floor: Time,
    /// The revision whose hook has been called, but which has not run.
    pub announced: Option<Time>,
}

#[derive(Default)]
pub struct Scheduler {
    calendars: Calendars,
    due: Due,
    /// Every time before this is over.
    floor: Time,
    /// The last time for which the hook was called. That revision runs, and is not announced again.
    announced: Option<Time>,
    /// Whether the clock is at a revision that is about to run, while the host's callbacks have
    /// their turn.
    is_about_to_run: bool,
    /// While the host has the clock: the revision whose entries have left the calendars for `due`.
    confirmed: Option<Time>,
}

// Between revisions.
impl Scheduler {
    pub fn resumed(SavedTimes { floor, announced }: SavedTimes) -> Self {
        Self { floor, announced, ..Self::default() }
    }

    pub fn saved_times(&self) -> SavedTimes {
        let announced = self.announced.filter(|&time| time >= self.floor);
        SavedTimes { floor: self.floor, announced }
    }

    #[inline]
    pub fn present(&self, clock: Revision) -> Present {
        Present::between_revisions(clock, self.floor)
    }

    /// Notes the new time of a slot.
    #[inline]
    pub fn schedule(&mut self, slot: u32, time: Time) {
        self.calendars.schedule(slot, time);
    }

    /// Must follow when events were replaced or agents were freed, which leaves stale entries.
    pub fn limit_stale(&mut self, agents: &Agents) {
        self.calendars.limit_stale(agents);
    }

    pub fn prepare_to_run(&mut self, workers: usize) -> Result {
        if self.confirmed.take().is_some() {
            self.calendars.give_up();
        }
        self.due.provide()?;
        self.calendars.provide(workers)
    }

    /// The first time at which a revision must run even if it has no events, or [`END`]. The first
    /// `arrival` of a letter forces one, and so does the hook. `soon` is the first time that has not
    /// run.
    #[inline(always)]
    fn first_forced(&self, arrival: Time, soon: Time) -> Time {
        if self.announced == Some(soon) { arrival.min(soon) } else { arrival }
    }

    /// The revision that would run next. The clock and the agents stay as they are.
    pub fn next_revision(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        clock: Revision,
    ) -> Result<Option<Revision>> {
        if self.is_about_to_run {
            return Ok(Some(clock));
        }
        self.calendars.complete(None, agents, self.floor)?;
        let soon = self.present(clock).earliest();
        let forced = self.first_forced(mail.first_arrival(soon), soon);
        let confirmed = self.confirmed.filter(|&time| self.due.first(agents, time).is_some());
        let time = self.calendars.first_event(agents)?.min(forced).min(confirmed.unwrap_or(END));
        Ok((time < END).then(|| revision_at(time)))
    }

    pub fn bytes(&self) -> usize {
        self.calendars.bytes() + self.due.bytes()
    }
}

// When the engine moves the clock.
impl Scheduler {
    /// Moves the clock to the first time before `end` at which an event or a message is due, and
    /// collects the agents that are due then. If there is no such time it moves the clock to `end`,
    /// unless that is [`END`]. `soon` is the first time that has not run, and `arrival` is
    /// the time of the first letter.
    #[inline(always)]
    pub fn advance(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        driver: &Driver,
        arrival: Time,
        soon: Time,
        end: Time,
    ) -> Result<Upcoming> {
        if driver.state().take_stop_request() {
            return Ok(Upcoming::Pause(Ok(Outcome::Stopped)));
        }
        let forced = self.first_forced(arrival, soon);
        if forced < soon && forced < end {
            return Ok(Upcoming::Pause(Err(missed_letter(
                mail,
                forced,
                driver.state().revision(),
            ))));
        }
        self.calendars.open_from(driver, soon, agents, self.floor)?;
        let now = loop {
            self.due.clear();
            let time = self.calendars.earliest();
            if time >= end || time > forced {
                if time == END && self.calendars.is_ahead_of(self.floor) {
                    self.calendars.rewind(self.floor);
                }
                if forced < end {
                    break forced;
                }
                return self.finish_at(driver, end).map(|outcome| Upcoming::Pause(Ok(outcome)));
            }
            self.calendars.collect(driver, time, agents, &mut self.due)?;
            match self.due.first(agents, time) {
                Some(slot) if time < soon => {
                    let clock = driver.state().revision();
                    return Ok(Upcoming::Pause(Err(self.missed_event(agents, slot, time, clock))));
                }
                Some(_) => break time,
                None => {}
            }
        };
        driver.set_revision(revision_at(now));
        Ok(Upcoming::At(now))
    }

    /// Nothing is due before `end`. Moves the clock there, unless a stop comes first.
    #[inline(never)]
    fn finish_at(&mut self, driver: &Driver, end: Time) -> Result<Outcome> {
        if end < END {
            if driver.stops_before(revision_at(end).iteration)? {
                return Ok(Outcome::Stopped);
            }
            self.floor = self.floor.max(end);
            driver.set_revision(driver.state().revision().max(revision_at(end)));
        }
        Ok(Outcome::Finished)
    }

    /// The host's callbacks now have their turn, before the revision that was found runs.
    pub fn pause_before_revision(&mut self) {
        self.is_about_to_run = true;
    }

    /// A stop has come before the revision that was found. Its entries have left the calendars, and
    /// are still to run.
    pub fn put_off_revision(&mut self) {
        self.is_about_to_run = false;
        self.calendars.give_up();
    }

    /// Ends a run or a step, and says whether it was asked to stop.
    pub fn stops_here(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        driver: &Driver,
    ) -> Result<bool> {
        let clock = driver.state().revision();
        let soon = self.present(clock).earliest();
        let forced = self.first_forced(mail.first_arrival(soon), soon);
        // Before the first tick, one rank may be running an engine of its own to set up.
        let has_ticked = driver.has_attachments() && clock.iteration > 0;
        if !has_ticked || forced == soon {
            return Ok(driver.state().take_stop_request());
        }
        self.calendars.complete(Some(driver), agents, self.floor)?;
        driver.stops_before(revision_at(self.calendars.earliest().min(forced)).iteration)
    }
}

// When the host moves the clock.
impl Scheduler {
    /// The first revision with a message or an entry in a calendar. The entry may be stale.
    pub fn earliest(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        driver: &Driver,
    ) -> Result<Option<Revision>> {
        self.prepare_to_run(driver.loop_workers())?;
        self.calendars.complete(Some(driver), agents, self.floor)?;
        let soon = self.present(driver.state().revision()).earliest();
        let time = self.calendars.earliest().min(self.first_forced(mail.first_arrival(soon), soon));
        Ok((time < END).then(|| revision_at(time)))
    }

    /// Takes the entries of the earliest revision from the calendars, and says whether anything is
    /// really due then.
    pub fn confirm(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        driver: &Driver,
        revision: Revision,
    ) -> Result<bool> {
        let clock = driver.state().revision();
        let time = time_from(revision);
        let soon = self.present(clock).earliest();
        let is_forced = self.first_forced(mail.first_arrival(soon), soon) == time;
        if is_forced && time < soon {
            return Err(missed_letter(mail, time, clock));
        }
        self.due.clear();
        self.calendars.open_from(driver, time, agents, self.floor)?;
        self.calendars.collect(driver, time, agents, &mut self.due)?;
        let Some(slot) = self.due.first(agents, time) else {
            return Ok(is_forced);
        };
        if time < soon {
            return Err(self.missed_event(agents, slot, time, clock));
        }
        self.confirmed = Some(time);
        Ok(true)
    }

    /// Collects what is due at the clock's revision, and gives its time if it is to run. It is not
    /// to run if nothing is due, if it has run already, or if no event can have such a time.
    pub fn follow(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        driver: &Driver,
    ) -> Result<Option<Time>> {
        let clock = driver.state().revision();
        let now = time_from(clock);
        if !(self.floor..END).contains(&now) || revision_at(now) != clock {
            return Ok(None);
        }
        // The host may have scheduled or posted for an earlier time since this one was confirmed.
        let is_first = self.calendars.have_nothing_before(now) && mail.first_arrival(now) >= now;
        if self.confirmed.take_if(|time| *time == now && is_first).is_none() {
            // What is left of earlier revisions is stale, or else an error.
            while let Some(earlier) = self.earliest(agents, mail, driver)? {
                if earlier >= clock {
                    break;
                }
                self.confirm(agents, mail, driver, earlier)?;
            }
            self.due.clear();
        }
        if !self.check_still_due(agents, mail, driver, now)? {
            self.floor = now + 1;
            return Ok(None);
        }
        Ok(Some(now))
    }
}

// Running the revision that was found.
impl Scheduler {
    /// Notes that the hook is called for `now`. False if it has been already, which is so when a
    /// run resumes from a checkpoint that the hook wrote.
    pub fn announce(&mut self, now: Time) -> bool {
        self.announced.replace(now) != Some(now)
    }

    /// Whether the revision has anything to run, after all that the host has changed.
    pub fn check_still_due(
        &mut self,
        agents: &Agents,
        mail: &Outboxes,
        driver: &Driver,
        now: Time,
    ) -> Result<bool> {
        self.collect_late(agents, driver, now)?;
        let is_forced = self.first_forced(mail.first_arrival(now), now) == now;
        self.is_about_to_run = is_forced || self.due.first(agents, now).is_some();
        Ok(self.is_about_to_run)
    }

    /// Adds what the host has scheduled for this very revision, since it was found.
    pub fn collect_late(&mut self, agents: &Agents, driver: &Driver, now: Time) -> Result {
        self.is_about_to_run = false;
        self.calendars.open_from(driver, now, agents, now)?;
        self.calendars.collect(driver, now, agents, &mut self.due)
    }

    /// Marks `now` as over. Gives the slots that are due, and the calendars for their answers.
    #[inline(always)]
    pub fn begin_revision(&mut self, now: Time) -> (&mut Due, &mut PerWorker<Calendar>) {
        self.floor = now + 1;
        (&mut self.due, self.calendars.per_worker())
    }

    #[cold]
    fn missed_event(&mut self, agents: &Agents, slot: u32, time: Time, clock: Revision) -> Error {
        // The event's entry has left the calendars, but it is still pending.
        self.calendars.give_up();
        missed(agents.agent_in(slot), revision_at(time), clock)
    }
}

#[cold]
fn missed_letter(mail: &Outboxes, time: Time, clock: Revision) -> Error {
    missed(format_args!("a message to {}", mail.first_receiver_at(time)), revision_at(time), clock)
}
