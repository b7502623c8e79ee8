//! Which ranks are due when: a list of entries for each time, and a heap of those times.
//!
//! An entry toggles its ranks, so an event is cancelled by adding its entry a second time, to the
//! calendar of any worker. What remains is exactly what is due, and no object has to be read to find
//! that out.
//!
//! The radix heap of the other agents would move each entry two or three times. POLARIS's agents
//! share few times among many events, so it is faster to look the time up once.

use super::due::Due;
use super::object::Rank;
use super::time::{ASLEEP, Time};
use crate::Result;
use crate::advice::prefetch;
use crate::fallible::{make_room, try_collect, try_insert};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Some of 32 neighbouring ranks.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// A multiple of 32.
    base: Rank,
    mask: u32,
}

impl Entry {
    const MOST_RANKS: Rank = u32::BITS;

    #[inline]
    pub fn single(rank: Rank) -> Self {
        let bit = rank % Self::MOST_RANKS;
        Self { base: rank - bit, mask: 1 << bit }
    }

    /// As few entries as hold these ranks, if neighbours are next to each other.
    #[inline]
    pub fn covering(ranks: &[Rank]) -> impl Iterator<Item = Self> {
        let is_near = |one: &Rank, other: &Rank| one ^ other < Self::MOST_RANKS;
        ranks.chunk_by(is_near).map(|near| {
            let mask = near.iter().fold(0, |mask, &rank| mask | Self::single(rank).mask);
            Self { mask, ..Self::single(near[0]) }
        })
    }

    /// The entries for 64 ranks from a multiple of 64 on.
    #[inline]
    pub fn whole_group(first: Rank) -> [Self; 2] {
        [first, first + Self::MOST_RANKS].map(|base| Self { base, mask: u32::MAX })
    }
}

/// After an error it may have lost an entry.
#[derive(Default)]
pub(super) struct Calendar {
    /// No list is empty.
    lists: FxHashMap<Time, Vec<Entry>>,
    times: BinaryHeap<Reverse<Time>>,
    len: usize,
}

impl Calendar {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, time: Time, entry: Entry) -> Result {
        self.len += 1;
        let Some(list) = self.lists.get_mut(&time) else { return self.add_time(time, entry) };
        make_room(list, 1)?;
        list.push(entry);
        prefetch(list.as_ptr_range().end.wrapping_add(8));
        Ok(())
    }

    #[cold]
    fn add_time(&mut self, time: Time, entry: Entry) -> Result {
        self.times.try_reserve(1)?;
        try_insert(&mut self.lists, time, try_collect([entry])?)?;
        self.times.push(Reverse(time));
        Ok(())
    }

    /// The time of the earliest entry, which may have been cancelled, or [`ASLEEP`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.times.peek().map_or(ASLEEP, |&Reverse(time)| time)
    }

    /// Moves the entries of `now`, which none is before, into `due`.
    pub fn take(&mut self, now: Time, due: &mut Due) {
        if self.earliest() == now {
            self.times.pop();
            let list = self.lists.remove(&now).expect("each time has a list");
            self.len -= list.len();
            due.toggle(list.iter().map(|entry| (entry.base, entry.mask)));
        }
    }
}
