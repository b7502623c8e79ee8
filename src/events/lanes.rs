//! The lanes of all workers, and their calendars taken as one.

use super::agents::Agents;
use super::calendar::{Calendar, Pages, Run};
use super::lane::Lane;
use super::mail::Outbox;
use super::time::{END, Time};
use crate::Result;
use crate::fallible::try_push;
use crate::world::{Disjoint, Driver};
use crossbeam_utils::CachePadded;
use std::ops::Range;

/// Stale entries that are put up with however few agents there are.
const STALE_ALLOWANCE: usize = 1024;

#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<CachePadded<Lane>>,
    /// The calendars have an entry for every pending event. If not, they are due to be rebuilt.
    complete: bool,
    /// The calendars cannot take a time before this. It is set only where the host has the clock,
    /// and may leave it behind a search.
    searched: Time,
    pages: Pages,
    /// Numbers all that has been shared out so far, so that later requests can be told from it.
    order: u64,
}

impl Lanes {
    pub fn provide(&mut self, workers: usize) -> Result {
        let add = |worker| Lane::new(worker, Calendar::new(0, &self.pages)).into();
        (self.lanes.len()..workers).try_for_each(|worker| try_push(&mut self.lanes, add(worker)))
    }

    #[inline]
    pub fn get(&mut self, worker: usize) -> &mut Lane {
        &mut self.lanes[worker]
    }

    #[inline]
    pub fn iter(&mut self) -> impl Iterator<Item = &mut Lane> {
        self.lanes.iter_mut().map(|lane| &mut **lane)
    }

    #[inline]
    pub fn calendars(&mut self) -> impl Iterator<Item = &mut Calendar> {
        self.iter().map(|lane| &mut lane.calendar)
    }

    #[inline]
    pub fn outboxes(&mut self) -> impl Iterator<Item = &mut Outbox> {
        self.iter().map(|lane| &mut lane.effects.outbox)
    }

    /// The outbox for letters that are posted between revisions.
    pub fn hosts_outbox(&mut self) -> Result<&mut Outbox> {
        self.provide(1)?;
        let outbox = &mut self.lanes[0].effects.outbox;
        outbox.set_stamp(self.order);
        Ok(outbox)
    }

    /// Runs `count` items, on the driver alone if `workers` is 1. What they ask for is ordered by
    /// their numbers, and after all that was asked for before.
    #[inline(always)]
    #[track_caller]
    pub fn share(
        &mut self,
        (driver, workers): (&Driver, usize),
        count: usize,
        body: impl Fn(&mut Lane, Range<usize>) -> Result + Sync,
    ) -> Result {
        let first_order = self.order + 1;
        self.order = first_order + count as u64;
        let lanes = Disjoint::new(&mut self.lanes);
        let run_range = |worker: u32, range: Range<usize>| {
            // SAFETY: a worker runs one range at a time.
            let lane = unsafe { lanes.get_mut(worker as usize) };
            lane.chapter(first_order + range.start as u64, |lane| body(lane, range))
        };
        if workers > 1 {
            driver.parallel_for(count, run_range)?;
        } else if count > 0 {
            driver.parallel_for(1, |worker, _| run_range(worker, 0..count))?;
        }
        driver.check()
    }

    /// Calls `body` for every lane, on all workers.
    #[track_caller]
    pub fn for_each(
        &mut self,
        driver: &Driver,
        body: impl Fn(&mut Lane) -> Result + Sync,
    ) -> Result {
        driver.for_each(&mut self.lanes, |_, _, lane| body(lane))
    }

    /// The time of the earliest entry, which may be stale, or [`END`].
    #[inline]
    pub fn earliest(&mut self) -> Time {
        self.least(|lane| lane.calendar.earliest())
    }

    /// When the first letter arrives, or [`END`]. `soon` is the first time that has not run.
    #[inline]
    pub fn first_arrival(&mut self, soon: Time) -> Time {
        self.least(|lane| lane.effects.outbox.first_arrival(soon))
    }

    /// One lane is taken apart, since it is often the only one and an unrolled loop is slow to start.
    #[inline(always)]
    fn least(&self, time_of: impl Fn(&Lane) -> Time) -> Time {
        match &self.lanes[..] {
            [only] => time_of(only),
            all => all.iter().map(|lane| time_of(lane)).fold(END, Time::min),
        }
    }

    /// The time of the first event, or [`END`]. The calendars must be complete.
    pub fn first_event(&mut self, agents: &Agents) -> Result<Time> {
        let earlier =
            |first: Time, calendar: &mut Calendar| Ok(first.min(calendar.first_event(agents)?));
        let first = self.calendars().try_fold(END, earlier);
        first.inspect_err(|_| self.forget_calendars())
    }

    /// Notes the new time of a slot.
    #[inline]
    pub fn schedule(&mut self, slot: u32, time: Time) {
        if self.complete && time < END {
            self.complete =
                time >= self.searched && self.get(0).calendar.push(time, Run::single(slot)).is_ok();
        }
    }

    /// The entries up to `time` have been taken, though the clock may stay before it.
    pub fn note_search(&mut self, time: Time) {
        self.searched = self.searched.max(time);
    }

    pub fn forget_calendars(&mut self) {
        self.complete = false;
    }

    /// Gives up the calendars once they have a quarter more entries than there are agents. That
    /// bounds their memory, and a rebuild costs a few steps for each stale entry.
    pub fn limit_stale(&mut self, agents: &Agents) {
        let entries: usize = self.calendars().map(|calendar| calendar.entries()).sum();
        let allowance = STALE_ALLOWANCE + agents.slot_bound() / 64;
        self.complete &= entries <= agents.count + agents.count / 4 + allowance;
    }

    /// Rebuilds the calendars if need be. No agent's time is before `floor`.
    #[inline]
    pub fn complete(&mut self, agents: &Agents, floor: Time) -> Result {
        if self.complete { Ok(()) } else { self.rebuild(agents, floor) }
    }

    #[cold]
    fn rebuild(&mut self, agents: &Agents, floor: Time) -> Result {
        for lane in &mut self.lanes {
            lane.calendar = Calendar::new(floor, &self.pages);
        }
        let calendar = &mut self.get(0).calendar;
        let mut pending = agents.iter(|_| true).filter(|&(_, time)| time < END);
        pending.try_for_each(|(agent, time)| calendar.push(time, Run::single(agent.slot())))?;
        (self.complete, self.searched) = (true, 0);
        Ok(())
    }
}
