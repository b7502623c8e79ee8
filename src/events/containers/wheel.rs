//! A timing wheel, which keeps a list for each of the next iterations.
//!
//! It stands in front of a radix heap. An entry that it takes goes straight to the list of its own
//! time, and is never moved. It declines the rest: times that are too far ahead, and any time but
//! the first to be used in an iteration.

use super::bits::ones;
use super::bytes::bytes_of;
use crate::Result;
use crate::events::time::{END, Time, iteration_of};

/// How many iterations it spans. Its buckets then take 64 KiB, and stay in the nearest caches.
const SPAN: usize = 1024;
const WORDS: usize = SPAN / 64;

#[repr(C, align(64))]
struct Bucket<L> {
    /// The time of the list's entries. If the bucket is not in use, the list is empty and this is
    /// [`END`].
    time: Time,
    list: L,
}

pub struct Wheel<L> {
    /// The first iteration that it spans.
    start: u64,
    earliest: Time,
    /// They are made when the first is needed. Each iteration has the bucket of its number modulo
    /// the span.
    buckets: Vec<Bucket<L>>,
    /// It has a bit for each bucket that is in use.
    in_use: [u64; WORDS],
    /// Each bit says whether that word of `in_use` has any bit set.
    words_in_use: u16,
}

impl<L: Default> Wheel<L> {
    /// A wheel for times from `start` on.
    pub fn new(start: Time) -> Self {
        Self {
            start: iteration_of(start),
            earliest: END,
            buckets: Vec::new(),
            in_use: [0; WORDS],
            words_in_use: 0,
        }
    }

    /// The time of the earliest list, or [`END`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.earliest
    }

    /// Makes it span the iterations from that of `now` on. No list may be earlier than `now`, and
    /// only an empty wheel can go back.
    #[inline]
    pub fn turn_to(&mut self, now: Time) {
        self.start = iteration_of(now);
    }

    /// The list of `time`, or `None` if it declines that time. `make_room` is called on the list
    /// first, and if that succeeds the list is in use, so it must get an entry.
    #[inline(always)]
    pub fn list_for(
        &mut self,
        time: Time,
        make_room: impl FnOnce(&mut L) -> Result,
    ) -> Result<Option<&mut L>> {
        if iteration_of(time).wrapping_sub(self.start) >= SPAN as u64 {
            return Ok(None);
        }
        let number = Self::number_of(time);
        if number >= self.buckets.len() {
            self.make_buckets()?;
        }
        // SAFETY: the bucket was there, or all have just been made.
        let bucket = unsafe { self.buckets.get_unchecked_mut(number) };
        // This is one test for "in use, and for another time". Whether the bucket is in use at all
        // cannot be predicted, so it must not be a branch of its own.
        if (bucket.time ^ time) as i64 > 0 {
            return Ok(None);
        }
        make_room(&mut bucket.list)?;
        bucket.time = time;
        self.in_use[number / 64] |= 1 << (number % 64);
        self.words_in_use |= 1 << (number / 64);
        self.earliest = self.earliest.min(time);
        Ok(Some(&mut bucket.list))
    }

    #[cold]
    #[inline(never)]
    fn make_buckets(&mut self) -> Result {
        self.buckets.try_reserve_exact(SPAN)?;
        self.buckets.resize_with(SPAN, || Bucket { time: END, list: L::default() });
        Ok(())
    }

    #[inline]
    fn number_of(time: Time) -> usize {
        iteration_of(time) as usize % SPAN
    }

    /// The earliest list. There must be one.
    pub fn first(&self) -> &L {
        &self.buckets[Self::number_of(self.earliest)].list
    }

    /// Gives up the earliest list, which the caller must leave empty. There must be one.
    #[inline(always)]
    pub fn take_first(&mut self) -> &mut L {
        let number = Self::number_of(self.earliest);
        let word = number / 64;
        self.in_use[word] &= !(1 << (number % 64));
        self.words_in_use &= !(u16::from(self.in_use[word] == 0) << word);
        self.earliest = self.next_in_use(number).map_or(END, |next| self.buckets[next].time);
        let bucket = &mut self.buckets[number];
        bucket.time = END;
        &mut bucket.list
    }

    /// The first bucket in use that follows bucket `number`, going round.
    #[inline(always)]
    fn next_in_use(&self, number: usize) -> Option<usize> {
        let word = number / 64;
        if let Some(distance) = ones(self.in_use[word] >> (number % 64)).next() {
            return Some(number + distance);
        }
        let following_words = self.words_in_use.rotate_right(word as u32 + 1);
        let next_word = (word + 1 + ones(following_words.into()).next()?) % WORDS;
        Some(next_word * 64 + self.in_use[next_word].trailing_zeros() as usize)
    }

    /// All its lists, empty ones too, in no useful order.
    pub fn lists(&self) -> impl Iterator<Item = &L> {
        self.buckets.iter().map(|bucket| &bucket.list)
    }

    /// Its memory, without what the lists own.
    pub fn bytes(&self) -> usize {
        bytes_of(&self.buckets)
    }
}
