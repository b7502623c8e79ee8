//! Entries by their time: a radix heap, for the calendars of events and of messages.
//!
//! A time is seven digits of nine bits. An entry is filed under the highest digit in which its time
//! differs from the cursor, so the first bucket in use holds the earliest entry. Opening it moves
//! the cursor there and files the rest under lower digits. All access is sequential, and entries of
//! one time stay in the order in which they came.

use super::bits::SmallSet;
use super::memory::bytes_of;
use super::time::{END, Time};
use crate::Result;
use crate::advice::prefetch_start;
use crate::fallible::try_push;
use crate::sync::Monitor;
use std::mem::{replace, take};
use std::sync::Arc;

pub(super) const DIGIT_BITS: u32 = 9;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Empty pages that one heap keeps to itself, and so takes without a lock.
const OWN_PAGES: usize = 32;
const SHARED_PAGES: usize = 256;

/// For each bit of a time, where its digit begins, and the first bucket of that digit.
const LEVELS: [(u16, u16); 64] = {
    let (mut levels, mut bit) = ([(0, 0); 64], 0);
    while bit < 64 {
        let level = bit as u16 / DIGIT_BITS as u16;
        levels[bit] = (level * DIGIT_BITS as u16, level * DIGITS as u16);
        bit += 1;
    }
    levels
};

/// Empty pages, for the heaps of all workers. Through the allocator a page would go back to the
/// thread that made it, and each thread would come to hold enough for all.
pub(super) type SharedPages<T> = Arc<Monitor<Vec<Vec<T>>>>;

#[repr(align(64))]
struct Bucket<T> {
    earliest: Time,
    latest: Time,
    page: Vec<T>,
    full_pages: Vec<Vec<T>>,
}

impl<T> Bucket<T> {
    const EMPTY: Self = Self { earliest: END, latest: 0, page: Vec::new(), full_pages: Vec::new() };
}

/// What is known of a bucket that is being emptied.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub earliest: Time,
    pub latest: Time,
    pub full_pages: usize,
}

/// An entry is one or more values of `T`, and a page has room for `PAGE` of those. Pages keep a
/// bucket's unused room small.
pub(super) struct Buckets<T, const PAGE: usize> {
    cursor: Time,
    earliest: Time,
    buckets: Vec<Bucket<T>>,
    in_use: SmallSet,
    own_pages: Vec<Vec<T>>,
    shared_pages: SharedPages<T>,
}

impl<T, const PAGE: usize> Buckets<T, PAGE> {
    /// A heap for times from `cursor` on.
    pub fn new(cursor: Time, shared_pages: &SharedPages<T>) -> Self {
        Self {
            cursor,
            earliest: END,
            buckets: Vec::new(),
            in_use: SmallSet::EMPTY,
            own_pages: Vec::new(),
            shared_pages: Arc::clone(shared_pages),
        }
    }

    /// The time of the earliest entry, or [`END`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.earliest
    }

    /// Lets an empty heap take times from `cursor` on.
    pub fn rewind(&mut self, cursor: Time) {
        assert_eq!(self.earliest, END);
        self.cursor = cursor;
    }

    /// The page to which the caller must add an entry of `len` values. It has room for them. `time`
    /// must not be before the last one that was opened.
    #[inline(always)]
    pub fn page_for(&mut self, time: Time, len: usize) -> Result<&mut Vec<T>> {
        debug_assert!((self.cursor..END).contains(&time) && len <= PAGE);
        let (shift, first) = LEVELS[((time ^ self.cursor) | 1).ilog2() as usize];
        let number = (usize::from(first) + (time >> shift) as usize % DIGITS) % SmallSet::RANGE;
        let has_room = |bucket: &Bucket<T>| bucket.page.capacity() - bucket.page.len() >= len;
        if !self.buckets.get(number).is_some_and(has_room) {
            self.turn_page(number)?;
        }
        let bucket = &mut self.buckets[number];
        bucket.earliest = bucket.earliest.min(time);
        bucket.latest = bucket.latest.max(time);
        self.earliest = self.earliest.min(time);
        self.in_use.insert(number);
        Ok(&mut bucket.page)
    }

    #[cold]
    #[inline(never)]
    fn turn_page(&mut self, number: usize) -> Result {
        if number >= self.buckets.len() {
            let count = (number + 1).next_multiple_of(DIGITS);
            self.buckets.try_reserve_exact(count - self.buckets.len())?;
            self.buckets.resize_with(count, || Bucket::EMPTY);
        }
        let spare = self.own_pages.pop().or_else(|| self.shared_pages.with(Vec::pop));
        let (mut page, bucket) = (spare.unwrap_or_default(), &mut self.buckets[number]);
        page.try_reserve_exact(PAGE)?;
        if !bucket.page.is_empty() {
            bucket.full_pages.try_reserve(1)?;
            bucket.full_pages.push(take(&mut bucket.page));
        }
        bucket.page = page;
        Ok(())
    }

    /// A page that there is no room to keep is simply freed.
    fn give_back(&mut self, mut page: Vec<T>) {
        page.clear();
        if self.own_pages.len() < OWN_PAGES {
            _ = try_push(&mut self.own_pages, page);
        } else {
            let keep =
                |spare: &mut Vec<_>| spare.len() < SHARED_PAGES && try_push(spare, page).is_ok();
            self.shared_pages.with(keep);
        }
    }

    /// Opens the first bucket. If all its entries have one time its pages go to `due`. Otherwise they
    /// go to `refile`, which must add their entries again. After an error, entries may be lost.
    #[inline(always)]
    pub fn open_first(
        &mut self,
        mut due: impl FnMut(&[T]) -> Result,
        mut refile: impl FnMut(&mut Self, &[T], Span) -> Result,
    ) -> Result {
        let Some(number) = self.in_use.first() else { return Ok(()) };
        self.cursor = self.earliest;
        let bucket = &mut self.buckets[number];
        if bucket.latest != self.cursor || !bucket.full_pages.is_empty() {
            return self.empty_first(|heap, page, span| match span.earliest == span.latest {
                true => due(page),
                false => refile(heap, page, span),
            });
        }
        due(&bucket.page)?;
        bucket.page.clear();
        (bucket.earliest, bucket.latest) = (END, 0);
        self.retire(number);
        Ok(())
    }

    #[inline(always)]
    fn retire(&mut self, number: usize) {
        self.in_use.remove(number);
        self.earliest = self.in_use.first().map_or(END, |first| self.buckets[first].earliest);
    }

    /// Takes every page of the first bucket, and leaves the cursor where it is.
    #[inline(never)]
    pub fn empty_first(
        &mut self,
        mut visit: impl FnMut(&mut Self, &[T], Span) -> Result,
    ) -> Result {
        let Some(number) = self.in_use.first() else { return Ok(()) };
        let Bucket { earliest, latest, mut page, full_pages } =
            replace(&mut self.buckets[number], Bucket::EMPTY);
        self.retire(number);
        let span = Span { earliest, latest, full_pages: full_pages.len() };
        let mut full_pages = full_pages.into_iter();
        while let Some(full) = full_pages.next() {
            prefetch_start(full_pages.as_slice().first().unwrap_or(&page));
            visit(self, &full, span)?;
            self.give_back(full);
        }
        visit(self, &page, span)?;
        if self.buckets[number].page.is_empty() {
            page.clear();
            self.buckets[number].page = page;
        }
        Ok(())
    }

    /// The pages of all buckets, beginning with those of the first.
    pub fn pages(&self) -> impl Iterator<Item = &[T]> {
        let buckets = self.in_use.iter().map(|number| &self.buckets[number]);
        buckets.flat_map(|bucket| bucket.full_pages.iter().chain([&bucket.page])).map(Vec::as_slice)
    }

    /// The pages of the first bucket.
    pub fn first_pages(&self) -> impl Iterator<Item = &[T]> {
        let count = self.in_use.first().map_or(0, |first| self.buckets[first].full_pages.len() + 1);
        self.pages().take(count)
    }

    pub fn bytes(&self) -> usize {
        let in_pages =
            |pages: &Vec<Vec<T>>| bytes_of(pages) + pages.iter().map(bytes_of).sum::<usize>();
        let in_bucket = |bucket: &Bucket<T>| bytes_of(&bucket.page) + in_pages(&bucket.full_pages);
        bytes_of(&self.buckets)
            + self.buckets.iter().map(in_bucket).sum::<usize>()
            + in_pages(&self.own_pages)
    }
}
