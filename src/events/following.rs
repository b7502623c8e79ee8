//! An engine that follows a clock which the host moves, one revision at a time.

use super::engine::Engine;
use super::time::{END, Time, revision_at, time_from};
use crate::Result;
use crate::world::{Driver, Revision};

impl Engine {
    /// The first revision with a message or an entry in a calendar. The entry may be stale.
    pub(super) fn earliest(&mut self, driver: &Driver) -> Result<Option<Revision>> {
        self.prepare_to_run(driver)?;
        self.lanes.complete(&self.agents, self.floor)?;
        let time = self.lanes.earliest().min(self.time_of_mail(driver));
        Ok((time < END).then(|| revision_at(time)))
    }

    fn time_of_mail(&self, driver: &Driver) -> Time {
        if self.mail.letters.is_empty() {
            return END;
        }
        self.present(driver.state().revision()).earliest
    }

    /// Takes the entries of the earliest revision from the calendars, and says whether anything is
    /// really due then.
    pub(super) fn confirm(&mut self, driver: &Driver, revision: Revision) -> Result<bool> {
        let (clock, time) = (driver.state().revision(), time_from(revision));
        self.due.clear();
        self.due.collect(self.lanes.calendars(), &self.agents, time)?;
        self.lanes.note_search(time);
        let Some(slot) = self.due.first(&self.agents, time) else {
            return Ok(self.time_of_mail(driver) == time);
        };
        if time < self.present(clock).earliest {
            return Err(self.missed(slot, time, clock));
        }
        self.confirmed = Some(time);
        Ok(true)
    }

    /// Runs the clock's revision, unless that has run already or is one that no event can have.
    pub(super) fn follow(&mut self, driver: &Driver) -> Result {
        let clock = driver.state().revision();
        let now = time_from(clock);
        if !(self.floor..END).contains(&now) || revision_at(now) != clock {
            return Ok(());
        }
        if self.confirmed.take_if(|time| *time == now).is_none() {
            // What is left of earlier revisions is stale, or else an error.
            while let Some(earlier) = self.earliest(driver)?.filter(|&first| first < clock) {
                self.confirm(driver, earlier)?;
            }
            self.due.clear();
        }
        self.collect_late(now)?;
        if self.mail.letters.is_empty() && self.due.first(&self.agents, now).is_none() {
            self.floor = now + 1;
            return Ok(());
        }
        self.run_revision(driver, now)
    }
}
