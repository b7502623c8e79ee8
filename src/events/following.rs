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
        let soon = self.present(driver.state().revision()).earliest;
        let time = self.lanes.earliest().min(self.first_duty(soon));
        Ok((time < END).then(|| revision_at(time)))
    }

    /// Takes the entries of the earliest revision from the calendars, and says whether anything is
    /// really due then.
    pub(super) fn confirm(&mut self, driver: &Driver, revision: Revision) -> Result<bool> {
        let (clock, time) = (driver.state().revision(), time_from(revision));
        let soon = self.present(clock).earliest;
        let has_duty = self.first_duty(soon) == time;
        if has_duty && time < soon {
            return Err(self.missed_letter(time, clock));
        }
        self.due.clear();
        self.due.collect(self.lanes.calendars(), &self.agents, time)?;
        self.lanes.note_search(time);
        let Some(slot) = self.due.first(&self.agents, time) else {
            return Ok(has_duty);
        };
        if time < soon {
            return Err(self.missed_event(slot, time, clock));
        }
        self.confirmed = Some(time);
        Ok(true)
    }

    /// Collects what is due at the clock's revision, and gives its time if it is to run. It is not if
    /// it has run already, or is one that no event can have.
    pub(super) fn follow(&mut self, driver: &Driver) -> Result<Option<Time>> {
        let clock = driver.state().revision();
        let now = time_from(clock);
        if !(self.floor..END).contains(&now) || revision_at(now) != clock {
            return Ok(None);
        }
        if self.confirmed.take_if(|time| *time == now).is_none() {
            // What is left of earlier revisions is stale, or else an error.
            while let Some(earlier) = self.earliest(driver)?.filter(|&first| first < clock) {
                self.confirm(driver, earlier)?;
            }
            self.due.clear();
        }
        self.collect_late(now)?;
        if self.first_duty(now) != now && self.due.first(&self.agents, now).is_none() {
            self.floor = now + 1;
            return Ok(None);
        }
        self.is_about_to_run = true;
        Ok(Some(now))
    }
}
