//! Which slots to look at when: a radix heap over times.
//!
//! A time is seven digits of nine bits. An entry is filed under the highest digit in which its time
//! differs from the cursor, so the first bucket in use holds the earliest entry. Opening it moves
//! the cursor there and files the rest under lower digits. All access is sequential.
//!
//! Nothing is ever removed. An entry whose slot has another time by now is stale, and whoever
//! takes it skips it.

use super::agents::{Agents, CACHED_AGENTS};
use super::bits::SmallSet;
use super::memory::bytes_of;
use super::time::{END, Time};
use crate::Result;
use crate::advice::prefetch;
use crate::fallible::try_push;
use crate::sync::Monitor;
use std::mem::{replace, take};
use std::sync::Arc;

const DIGIT_BITS: u32 = 9;
const DIGITS: usize = 1 << DIGIT_BITS;
/// An entry keeps the three lowest digits of its time. Its bucket implies the fourth and above.
const KEPT_BITS: u32 = 3 * DIGIT_BITS;
const KEPT: Time = (1 << KEPT_BITS) - 1;
/// Entries in a page. Pages keep a bucket's unused room small.
const PAGE: usize = 120;
const SPARE_PAGES: usize = 256;

/// Neighbouring slots that have the same time. It does not cross a multiple of [`Self::LONGEST`].
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub first: u32,
    pub len: u32,
}

impl Run {
    pub const LONGEST: u32 = 1 << (32 - KEPT_BITS);

    pub fn single(slot: u32) -> Self {
        Self { first: slot, len: 1 }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    first: u32,
    /// The length less one, above the kept bits of the time.
    rest: u32,
}

impl Entry {
    fn run(self) -> Run {
        Run { first: self.first, len: (self.rest >> KEPT_BITS) + 1 }
    }
}

/// Empty pages, for the calendars of all workers. Through the allocator a page would go back to the
/// thread that made it, and each thread would come to hold enough for all.
#[derive(Clone, Default)]
pub(super) struct Pages(Arc<Monitor<Vec<Vec<Entry>>>>);

impl Pages {
    fn take(&self) -> Result<Vec<Entry>> {
        let mut page = self.0.with(Vec::pop).unwrap_or_default();
        page.try_reserve_exact(PAGE)?;
        Ok(page)
    }

    fn give(&self, mut page: Vec<Entry>) {
        page.clear();
        self.0.with(|spare| _ = spare.len() < SPARE_PAGES && try_push(spare, page).is_ok());
    }
}

#[repr(align(64))]
struct Bucket {
    earliest: Time,
    latest: Time,
    page: Vec<Entry>,
    full_pages: Vec<Vec<Entry>>,
}

impl Bucket {
    const EMPTY: Self = Self { earliest: END, latest: 0, page: Vec::new(), full_pages: Vec::new() };

    #[cold]
    fn turn_page(&mut self, pages: &Pages) -> Result {
        let full = replace(&mut self.page, pages.take()?);
        if full.is_empty() { Ok(()) } else { try_push(&mut self.full_pages, full) }
    }
}

/// After an error it may have lost entries.
pub(super) struct Calendar {
    cursor: Time,
    buckets: Vec<Bucket>,
    in_use: SmallSet,
    entries: usize,
    pages: Pages,
}

impl Calendar {
    /// A calendar for times from `cursor` on.
    pub fn new(cursor: Time, pages: &Pages) -> Self {
        Self {
            cursor,
            buckets: Vec::new(),
            in_use: SmallSet::EMPTY,
            entries: 0,
            pages: pages.clone(),
        }
    }

    pub fn entries(&self) -> usize {
        self.entries
    }

    /// Lets an empty calendar take times from `cursor` on.
    pub fn rewind(&mut self, cursor: Time) {
        assert_eq!(self.entries, 0);
        self.cursor = cursor;
    }

    /// `time` must not be before the last one that was taken.
    #[inline(always)]
    pub fn push(&mut self, time: Time, run: Run) -> Result {
        debug_assert!((self.cursor..END).contains(&time));
        let level = ((time ^ self.cursor) | 1).ilog2() / DIGIT_BITS;
        let number = level as usize * DIGITS + (time >> (level * DIGIT_BITS)) as usize % DIGITS;
        if number >= self.buckets.len() {
            self.add_levels(level as usize + 1)?;
        }
        let bucket = &mut self.buckets[number];
        if bucket.page.len() == bucket.page.capacity() {
            bucket.turn_page(&self.pages)?;
        }
        let rest = (run.len - 1) << KEPT_BITS | (time & KEPT) as u32;
        bucket.page.push(Entry { first: run.first, rest });
        prefetch(bucket.page.as_ptr_range().end.wrapping_add(4));
        bucket.earliest = bucket.earliest.min(time);
        bucket.latest = bucket.latest.max(time);
        self.in_use.insert(number);
        self.entries += 1;
        Ok(())
    }

    #[cold]
    fn add_levels(&mut self, levels: usize) -> Result {
        self.buckets.try_reserve_exact(levels * DIGITS - self.buckets.len())?;
        self.buckets.resize_with(levels * DIGITS, || Bucket::EMPTY);
        Ok(())
    }

    /// The time of the earliest entry, or [`END`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.in_use.first().map_or(END, |number| self.buckets[number].earliest)
    }

    /// Opens the first bucket. If all its entries have one time they go to `due`, and otherwise to
    /// lower buckets.
    #[inline(always)]
    pub fn open_first(&mut self, agents: &Agents, mut due: impl FnMut(Run)) -> Result {
        let Some(number) = self.in_use.first() else { return Ok(()) };
        self.in_use.remove(number);
        let bucket = &mut self.buckets[number];
        self.cursor = replace(&mut bucket.earliest, END);
        let latest = take(&mut bucket.latest);
        if latest == self.cursor && bucket.full_pages.is_empty() {
            self.entries -= bucket.page.len();
            bucket.page.iter().for_each(|entry| due(entry.run()));
            bucket.page.clear();
            return Ok(());
        }
        self.empty(number, latest, agents, due)
    }

    /// Takes every page of a bucket whose times go from the cursor to `latest`.
    #[inline(never)]
    fn empty(
        &mut self,
        number: usize,
        latest: Time,
        agents: &Agents,
        mut due: impl FnMut(Run),
    ) -> Result {
        let Bucket { mut page, full_pages, .. } = replace(&mut self.buckets[number], Bucket::EMPTY);
        // Agents whose revisions have few events would each be waited for alone.
        let fetches = agents.are_many() && full_pages.len() < CACHED_AGENTS / PAGE;
        let mut take_page = |calendar: &mut Self, page: &[Entry]| {
            calendar.entries -= page.len();
            if latest == calendar.cursor {
                page.iter().for_each(|entry| due(entry.run()));
                return Ok(());
            }
            if fetches {
                page.iter().for_each(|entry| agents.prefetch(entry.first));
            }
            calendar.refile(page, latest, agents)
        };
        let mut full_pages = full_pages.into_iter();
        while let Some(full) = full_pages.next() {
            let later = full_pages.as_slice().first().unwrap_or(&page);
            later.chunks(8).for_each(|line| prefetch(line.as_ptr()));
            take_page(self, &full)?;
            self.pages.give(full);
        }
        take_page(self, &page)?;
        page.clear();
        self.buckets[number].page = page;
        Ok(())
    }

    /// Files entries, whose times go from the cursor to `latest`, under lower digits.
    fn refile(&mut self, page: &[Entry], latest: Time, agents: &Agents) -> Result {
        let now = self.cursor;
        if now ^ latest <= KEPT {
            for entry in page {
                self.push(now & !KEPT | Time::from(entry.rest) & KEPT, entry.run())?;
            }
            return Ok(());
        }
        // These were too far ahead to keep their times, so their slots are asked.
        page.iter().filter_map(|entry| agents.slot(entry.first)).for_each(|slot| prefetch(slot));
        for Run { first, len } in page.iter().map(|entry| entry.run()) {
            for slot in (0..len).map(|offset| first + offset) {
                let time = agents.time_of(slot);
                if (now..=latest).contains(&time) {
                    self.push(time, Run::single(slot))?;
                }
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        let pages = |bucket: &Bucket| {
            let full: usize = bucket.full_pages.iter().map(bytes_of).sum();
            bytes_of(&bucket.page) + bytes_of(&bucket.full_pages) + full
        };
        bytes_of(&self.buckets) + self.buckets.iter().map(pages).sum::<usize>()
    }
}
