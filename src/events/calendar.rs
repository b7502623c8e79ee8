//! Which slots to look at when.
//!
//! A new time for an agent only adds an entry. An entry whose slot has another time by now is
//! stale, and whoever takes it skips it.

use super::agents::{Agents, CACHED_AGENTS};
use super::buckets::{Buckets, DIGIT_BITS, SharedPages, Span};
use super::time::{END, Time};
use crate::Result;
use crate::advice::prefetch;

/// An entry keeps the three lowest digits of its time. Its bucket implies the fourth and above.
const KEPT_BITS: u32 = 3 * DIGIT_BITS;
const KEPT: Time = (1 << KEPT_BITS) - 1;
/// Entries in a page.
const PAGE: usize = 120;

/// Neighbouring slots that have the same time. It does not cross a multiple of [`Self::LONGEST`].
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub first: u32,
    pub len: u32,
}

impl Run {
    pub const LONGEST: u32 = 1 << (32 - KEPT_BITS);

    #[inline]
    pub fn single(slot: u32) -> Self {
        Self { first: slot, len: 1 }
    }

    fn slots(self) -> impl Iterator<Item = u32> {
        (0..self.len).map(move |offset| self.first + offset)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    first: u32,
    /// The length less one, above the kept bits of the time.
    rest: u32,
}

impl Entry {
    #[inline]
    fn run(self) -> Run {
        Run { first: self.first, len: (self.rest >> KEPT_BITS) + 1 }
    }

    #[inline]
    fn kept_time(self) -> Time {
        Time::from(self.rest) & KEPT
    }
}

pub(super) type Pages = SharedPages<Entry>;
type Entries = Buckets<Entry, PAGE>;

/// After an error it may have lost entries.
pub(super) struct Calendar {
    entries: Entries,
    count: usize,
    /// The slot that [`Self::first_event`] found last.
    last_found: u32,
}

impl Calendar {
    /// A calendar for times from `cursor` on.
    pub fn new(cursor: Time, pages: &Pages) -> Self {
        Self { entries: Buckets::new(cursor, pages), count: 0, last_found: 0 }
    }

    pub fn entries(&self) -> usize {
        self.count
    }

    /// Lets an empty calendar take times from `cursor` on.
    pub fn rewind(&mut self, cursor: Time) {
        self.entries.rewind(cursor);
    }

    /// `time` must not be before the last one that was taken.
    #[inline(always)]
    pub fn push(&mut self, time: Time, run: Run) -> Result {
        self.count += 1;
        file(&mut self.entries, time, run)
    }

    /// The time of the earliest entry, which may be stale, or [`END`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.entries.earliest()
    }

    /// The time of the earliest entry that is not stale, or [`END`]. The calendar can still take
    /// earlier times afterwards.
    pub fn first_event(&mut self, agents: &Agents) -> Result<Time> {
        loop {
            let time = self.earliest();
            if time == END || agents.time_of(self.last_found) == time {
                return Ok(time);
            }
            let candidates = self.entries.first_pages().flatten();
            let candidates = candidates.filter(|entry| entry.kept_time() == time & KEPT);
            let is_due = |&slot: &u32| agents.time_of(slot) == time;
            let found = { candidates }.find_map(|entry| entry.run().slots().find(is_due));
            if let Some(slot) = found {
                self.last_found = slot;
                return Ok(time);
            }
            self.entries.empty_first(|entries, page, span| {
                self.count -= page.len();
                refile_by_slots(entries, page, span, agents).map(|filed| self.count += filed)
            })?;
        }
    }

    /// Takes the entries of `now`, which none is before.
    #[inline(always)]
    pub fn take(&mut self, now: Time, agents: &Agents, mut due: impl FnMut(Run)) -> Result {
        let mut taken = 0;
        while self.earliest() == now {
            let take_page = |page: &[Entry]| {
                taken += page.len();
                page.iter().for_each(|entry| due(entry.run()));
                Ok(())
            };
            self.entries.open_first(take_page, |entries, page, span| {
                self.count -= page.len();
                refile(entries, page, span, agents).map(|filed| self.count += filed)
            })?;
        }
        self.count -= taken;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.entries.bytes()
    }
}

#[inline(always)]
fn file(entries: &mut Entries, time: Time, run: Run) -> Result {
    let page = entries.page_for(time, 1)?;
    let rest = (run.len - 1) << KEPT_BITS | (time & KEPT) as u32;
    page.push(Entry { first: run.first, rest });
    prefetch(page.as_ptr_range().end.wrapping_add(4));
    Ok(())
}

/// Files the entries of a page under lower digits, and says how many that made.
fn refile(entries: &mut Entries, page: &[Entry], span: Span, agents: &Agents) -> Result<usize> {
    // Agents whose revisions have few events would each be waited for alone.
    if agents.are_many() && span.full_pages < CACHED_AGENTS / PAGE {
        page.iter().for_each(|entry| agents.prefetch(entry.first));
    }
    if span.earliest ^ span.latest > KEPT {
        return refile_by_slots(entries, page, span, agents);
    }
    for entry in page {
        file(entries, span.earliest & !KEPT | entry.kept_time(), entry.run())?;
    }
    Ok(page.len())
}

/// As [`refile`], but it asks the slots for their times, and drops those outside the span.
fn refile_by_slots(
    entries: &mut Entries,
    page: &[Entry],
    span: Span,
    agents: &Agents,
) -> Result<usize> {
    page.iter().filter_map(|entry| agents.slot(entry.first)).for_each(|slot| prefetch(slot));
    let mut filed = 0;
    for entry in page {
        for slot in entry.run().slots() {
            let time = agents.time_of(slot);
            if (span.earliest..=span.latest).contains(&time) {
                file(entries, time, Run::single(slot))?;
                filed += 1;
            }
        }
    }
    Ok(filed)
}
