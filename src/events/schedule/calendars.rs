//! The calendars of all workers, taken as one.
//!
//! They are only an index over the times in the agents' slots. Whenever they cannot be kept up to
//! date, they are given up and then rebuilt from the slots.

use super::calendar::{Calendar, Pages};
use super::due::{Due, SlotRange};
use crate::Result;
use crate::events::containers::PerWorker;
use crate::events::store::Agents;
use crate::events::time::{END, Time};

/// This many stale entries are put up with, however few agents there are.
const STALE_ALLOWANCE: usize = 1024;

pub struct Calendars {
    calendars: PerWorker<Calendar>,
    pages: Pages,
    /// Whether the calendars have an entry for every pending event.
    is_complete: bool,
    /// The latest time whose entries were taken. The calendars cannot take an earlier time. It is
    /// ahead of the clock when a search has passed over stale entries, and nothing has run since.
    searched: Time,
}

impl Default for Calendars {
    fn default() -> Self {
        let pages = Pages::default();
        let calendars = PerWorker::new(Calendar::new(0, &pages));
        Self { calendars, pages, is_complete: false, searched: 0 }
    }
}

impl Calendars {
    pub fn provide(&mut self, workers: usize) -> Result {
        self.calendars.provide(workers, || Calendar::new(self.searched, &self.pages))
    }

    #[inline]
    pub fn per_worker(&mut self) -> &mut PerWorker<Calendar> {
        &mut self.calendars
    }

    /// The time of the earliest entry, which may be stale, or [`END`].
    #[inline(always)]
    pub fn earliest(&self) -> Time {
        self.calendars.least(Calendar::earliest)
    }

    /// The time of the first event, or [`END`]. The calendars must be complete.
    pub fn first_event(&mut self, agents: &Agents) -> Result<Time> {
        let earlier =
            |first: Time, calendar: &mut Calendar| Ok(first.min(calendar.first_event(agents)?));
        let first = self.calendars.iter_mut().try_fold(END, earlier);
        first.inspect_err(|_| self.give_up())
    }

    /// Adds the entries of `now` to `due`. No entry may be earlier than `now`.
    #[inline(always)]
    pub fn collect(&mut self, now: Time, agents: &Agents, due: &mut Due) -> Result {
        self.searched = now;
        due.cover(agents)?;
        self.calendars.get_mut(0).take(now, agents, due)?;
        for calendar in self.calendars.others_mut() {
            if calendar.earliest() == now {
                take_out_of_line(calendar, now, agents, due)?;
            }
        }
        due.sort(agents)
    }

    /// Notes the new time of a slot, between revisions.
    #[inline]
    pub fn schedule(&mut self, slot: u32, time: Time) {
        if self.is_complete && time < END {
            self.is_complete = time >= self.searched
                && self.calendars.get_mut(0).push(time, SlotRange::single(slot)).is_ok();
        }
    }

    pub fn give_up(&mut self) {
        self.is_complete = false;
    }

    /// Gives up the calendars once they have a quarter more entries than there are agents. That
    /// bounds their memory, and a rebuild costs only a few steps for each stale entry.
    pub fn limit_stale(&mut self, agents: &Agents) {
        let entries: usize = self.calendars.iter().map(Calendar::entries).sum();
        let allowance = STALE_ALLOWANCE + agents.slot_bound() / 64;
        if entries > agents.count() + agents.count() / 4 + allowance {
            self.give_up();
        }
    }

    /// Rebuilds the calendars if they were given up. No agent's time may be before `floor`.
    #[inline(always)]
    pub fn complete(&mut self, agents: &Agents, floor: Time) -> Result {
        if self.is_complete { Ok(()) } else { self.rebuild(agents, floor) }
    }

    /// As [`Self::complete`], and it also makes sure that the calendars can take any time from
    /// `soon` on. That must hold for a revision to run at `soon`.
    #[inline(always)]
    pub fn open_from(&mut self, soon: Time, agents: &Agents, floor: Time) -> Result {
        if self.is_complete && self.searched <= soon { Ok(()) } else { self.rebuild(agents, floor) }
    }

    #[inline]
    pub fn is_ahead_of(&self, time: Time) -> bool {
        self.searched > time
    }

    /// False if an event may be pending before `time`.
    pub fn have_nothing_before(&self, time: Time) -> bool {
        self.is_complete && self.earliest() >= time
    }

    /// Lets calendars that are all empty take any time from `floor` on.
    #[cold]
    pub fn rewind(&mut self, floor: Time) {
        self.calendars.iter_mut().for_each(|calendar| calendar.rewind(floor));
        self.searched = floor;
    }

    #[cold]
    fn rebuild(&mut self, agents: &Agents, floor: Time) -> Result {
        self.is_complete = false;
        for calendar in self.calendars.iter_mut() {
            *calendar = Calendar::new(floor, &self.pages);
        }
        let calendar = self.calendars.get_mut(0);
        let mut pending = agents.iter(|_| true).filter(|&(_, time)| time < END);
        pending
            .try_for_each(|(agent, time)| calendar.push(time, SlotRange::single(agent.slot())))?;
        self.is_complete = true;
        self.searched = floor;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.calendars.iter().map(Calendar::bytes).sum()
    }
}

/// [`Calendar::take`] in a function of its own, which keeps the loop over revisions small.
#[inline(never)]
fn take_out_of_line(calendar: &mut Calendar, now: Time, agents: &Agents, due: &mut Due) -> Result {
    calendar.take(now, agents, due)
}
