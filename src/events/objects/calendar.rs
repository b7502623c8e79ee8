//! Which ordinals are due when: a list of entries for each time, and a heap of those times.
//!
//! An entry toggles its ordinals, so an event is cancelled by adding its entry a second time, to
//! the calendar of any worker. What remains is exactly what is due, and no object has to be read to
//! find that out.
//!
//! The radix heap of the other agents would move each entry two or three times. POLARIS's agents
//! share few times among many events, so it is faster to look the time up once.

use super::due::{Due, Group};
use super::object::Ordinal;
use super::time::{ASLEEP, Time};
use crate::Result;
use crate::advice::{prefetch, prefetch_start};
use crate::fallible::{try_insert, try_push};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::replace;

/// The entries in a page.
const PAGE: usize = 128;
/// The most empty pages that a calendar keeps. They were read lately, and so are still in the
/// cache.
const SPARE_PAGES: usize = 1024;

/// Some of 32 neighbouring ordinals.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// A multiple of 32.
    base: Ordinal,
    mask: u32,
}

impl Entry {
    #[inline]
    pub fn single(ordinal: Ordinal) -> Self {
        let bit = ordinal % u32::BITS;
        Self { base: ordinal - bit, mask: 1 << bit }
    }

    /// The one or two entries that hold a group.
    #[inline]
    pub fn of_group(group: Group) -> impl Iterator<Item = Self> {
        let halves = group.halves().into_iter().map(|(base, mask)| Self { base, mask });
        halves.filter(|entry| entry.mask != 0)
    }
}

/// The entries of one time. The first page begins small, since a time may have only one.
#[derive(Default)]
struct List {
    page: Vec<Entry>,
    full_pages: Vec<Vec<Entry>>,
}

/// One worker's entries.
#[derive(Default)]
pub(super) struct Calendar {
    lists: FxHashMap<Time, List>,
    times: BinaryHeap<Reverse<Time>>,
    spare_pages: Vec<Vec<Entry>>,
    len: usize,
}

impl Calendar {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, time: Time, entry: Entry) -> Result {
        let page = match self.lists.get_mut(&time) {
            Some(List { page, .. }) if page.len() < page.capacity() => page,
            _ => self.make_room_at(time)?,
        };
        page.push(entry);
        prefetch(page.as_ptr_range().end.wrapping_add(8));
        self.len += 1;
        Ok(())
    }

    /// Gives a page of this time's list that has room for an entry.
    #[cold]
    #[inline(never)]
    fn make_room_at(&mut self, time: Time) -> Result<&mut Vec<Entry>> {
        if !self.lists.contains_key(&time) {
            self.times.try_reserve(1)?;
            try_insert(&mut self.lists, time, List::default())?;
            self.times.push(Reverse(time));
        }
        let List { page, full_pages } = self.lists.get_mut(&time).expect("it was just added");
        if page.len() >= PAGE {
            full_pages.try_reserve(1)?;
            full_pages.push(replace(page, self.spare_pages.pop().unwrap_or_default()));
            page.try_reserve_exact(PAGE)?;
        }
        page.try_reserve(1)?;
        Ok(page)
    }

    /// The time of the earliest entry, which may have been cancelled, or [`ASLEEP`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.times.peek().map_or(ASLEEP, |&Reverse(time)| time)
    }

    /// Moves the entries of `now`, which none is before, into `due`.
    pub fn take(&mut self, now: Time, due: &mut Due) {
        if self.earliest() != now {
            return;
        }
        self.times.pop();
        let list = self.lists.remove(&now).expect("each time has a list");
        let mut pages = list.full_pages.into_iter().chain([list.page]).peekable();
        while let Some(mut page) = pages.next() {
            pages.peek().inspect(|next| prefetch_start(next));
            self.len -= page.len();
            due.toggle(page.drain(..).map(|entry| (entry.base, entry.mask)));
            if page.capacity() >= PAGE && self.spare_pages.len() < SPARE_PAGES {
                // A page that there is no room to keep is simply freed.
                _ = try_push(&mut self.spare_pages, page);
            }
        }
    }
}
