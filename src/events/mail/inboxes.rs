//! Gathers the letters of a revision, and divides them into items for a loop.
//!
//! Few letters are all sorted in one inbox by the driver, and each is an item. When there are many,
//! the workers sort those of each outbox in an inbox of its own. An item is then a range of slots,
//! and the worker that takes it merges the letters to those slots from all inboxes.

use super::inbox::{Arrival, Inbox, check_count};
use super::outbox::Outbox;
use crate::Result;
use crate::events::containers::{PerWorker, between_borders, sort_by_slot};
use crate::events::store::Agents;
use crate::events::time::Time;
use crate::fallible::{try_extend, try_extend_from_slice};
use crate::world::Driver;
use std::ops::Range;

/// After a revision with this many letters, those of the next are sorted by all workers.
const WORTH_SHARING: usize = 8192;
/// An item that is a range of slots has about this many letters.
const LETTERS_PER_ITEM: usize = 16;

#[derive(Default)]
pub struct Inboxes {
    inboxes: PerWorker<Inbox>,
    /// How many letters were gathered last.
    count: usize,
    /// The first slot of each item. It is empty if all letters are in the first inbox.
    first_slots: Vec<u32>,
    scratch: Vec<u32>,
}

impl Inboxes {
    /// Takes the letters of `now` in place of those that it had.
    #[inline(always)]
    pub fn gather(
        &mut self,
        driver: &Driver,
        outboxes: &mut PerWorker<Outbox>,
        agents: &Agents,
        now: Time,
    ) -> Result {
        self.first_slots.clear();
        if self.count >= WORTH_SHARING && outboxes.len() > 1 {
            return self.gather_on_all_workers(driver, outboxes, agents, now);
        }
        let inbox = self.inboxes.get_mut(0);
        inbox.clear();
        for worker in 0..outboxes.len() {
            inbox.take_from(outboxes.get_mut(worker), agents, now)?;
        }
        inbox.sort()?;
        self.count = inbox.arrivals().len();
        Ok(())
    }

    #[inline(never)]
    fn gather_on_all_workers(
        &mut self,
        driver: &Driver,
        outboxes: &mut PerWorker<Outbox>,
        agents: &Agents,
        now: Time,
    ) -> Result {
        let workers = outboxes.len();
        self.inboxes.provide(workers, Inbox::default)?;
        let (inboxes, outboxes) = (self.inboxes.disjoint(), outboxes.disjoint());
        driver.parallel_for(workers, |_, mut range| {
            range.try_for_each(|number| {
                // SAFETY: a loop hands out each number once.
                let (inbox, outbox) =
                    unsafe { (inboxes.get_mut(number), outboxes.get_mut(number)) };
                inbox.clear();
                inbox.take_from(outbox, agents, now)?;
                inbox.sort()
            })
        })?;
        self.count = self.inboxes.iter().map(|inbox| inbox.arrivals().len()).sum();
        check_count(self.count)?;
        if self.count == self.inboxes.get(0).arrivals().len() {
            return Ok(());
        }
        // The samples include the first letter of each inbox, so no letter is before the first item.
        for inbox in self.inboxes.iter() {
            let samples = inbox.arrivals().iter().step_by(LETTERS_PER_ITEM);
            try_extend(&mut self.first_slots, samples.map(Arrival::slot))?;
        }
        sort_by_slot(&mut self.first_slots, &mut self.scratch, |&slot| slot)?;
        self.first_slots.dedup();
        Ok(())
    }

    #[inline]
    pub fn letter_count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn item_count(&self) -> usize {
        if self.first_slots.is_empty() { self.count } else { self.first_slots.len() }
    }

    /// The letters of some items, sorted by slot. All letters to one slot belong to one item.
    /// `merged` is room for them, in case they come from several inboxes.
    #[inline(always)]
    pub fn letters_of<'a, 'b>(
        &'a self,
        items: Range<usize>,
        merged: &'b mut Vec<Arrival<'a>>,
    ) -> Result<&'b [Arrival<'a>]> {
        if self.first_slots.is_empty() {
            let all = self.inboxes.get(0).arrivals();
            return Ok(&all[between_borders(all, items, |one, other| one.slot() == other.slot())]);
        }
        self.merge(items, merged)?;
        Ok(merged)
    }

    #[inline(never)]
    fn merge<'a>(&'a self, items: Range<usize>, merged: &mut Vec<Arrival<'a>>) -> Result {
        for inbox in self.inboxes.iter() {
            let all = inbox.arrivals();
            let start_of = |item: usize| match self.first_slots.get(item) {
                Some(&first) => all.partition_point(|arrival| arrival.slot() < first),
                None => all.len(),
            };
            try_extend_from_slice(merged, &all[start_of(items.start)..start_of(items.end)])?;
        }
        sort_by_slot(merged, &mut Vec::new(), Arrival::slot)
    }

    pub fn bytes(&self) -> usize {
        self.inboxes.iter().map(Inbox::bytes).sum()
    }
}
