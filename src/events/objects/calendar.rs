//! Which ranks are due when.
//!
//! An entry toggles its ranks at its time, so an event is cancelled by adding its entry a second
//! time, to the calendar of any worker. What remains is exactly what is due, and no object has to be
//! read to find that out.

use super::due::Due;
use super::object::Rank;
use super::time::{ASLEEP, Time};
use crate::Result;
use crate::advice::prefetch;
use crate::events::buckets::{Buckets, SharedPages};

/// The entries in a page.
const PAGE: usize = 120;

/// Some of 32 neighbouring ranks, and a time.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    time: Time,
    /// A multiple of 32.
    base: Rank,
    mask: u32,
}

impl Entry {
    pub const MOST_RANKS: Rank = u32::BITS;

    #[inline]
    pub fn new(time: Time, rank: Rank) -> Self {
        let bit = rank % Self::MOST_RANKS;
        Self { time, base: rank - bit, mask: 1 << bit }
    }

    /// All the ranks that can share an entry with `rank`.
    #[inline]
    pub fn full(time: Time, rank: Rank) -> Self {
        Self { mask: u32::MAX, ..Self::new(time, rank) }
    }

    /// Adds a rank, if it has the same time and is near enough.
    #[inline]
    pub fn try_add(&mut self, time: Time, rank: Rank) -> bool {
        let fits = time == self.time && rank.wrapping_sub(self.base) < Self::MOST_RANKS;
        if fits {
            self.mask |= 1 << (rank - self.base);
        }
        fits
    }
}

pub(super) type Pages = SharedPages<Entry>;

/// After an error it may have lost entries.
pub(super) struct Calendar {
    entries: Buckets<Entry, PAGE>,
    len: usize,
}

impl Calendar {
    pub fn new(pages: &Pages) -> Self {
        Self { entries: Buckets::new(0, pages), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The entry's time must not be before the last one that was taken.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry) -> Result {
        self.len += 1;
        file(&mut self.entries, entry)
    }

    /// The time of the earliest entry, which may have been cancelled, or [`ASLEEP`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.entries.earliest().min(ASLEEP as u64) as Time
    }

    /// Moves the entries of `now`, which none is before, into `due`.
    pub fn take(&mut self, now: Time, due: &mut Due) -> Result {
        while self.earliest() == now {
            let take_page = |page: &[Entry]| {
                self.len -= page.len();
                page.iter().for_each(|entry| due.toggle(entry.base, entry.mask));
                Ok(())
            };
            self.entries.open_first(take_page, |entries, page, _| {
                page.iter().try_for_each(|&entry| file(entries, entry))
            })?;
        }
        Ok(())
    }
}

#[inline(always)]
fn file(entries: &mut Buckets<Entry, PAGE>, entry: Entry) -> Result {
    let page = entries.page_for(entry.time as u64, 1)?;
    page.push(entry);
    prefetch(page.as_ptr_range().end.wrapping_add(8));
    Ok(())
}
