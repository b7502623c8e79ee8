//! A bounded sample of any number of events: the longest ones, and bursts that are evenly spread.

use super::time::Nanos;
use serde::{Deserialize, Serialize};

/// A burst is this many events in a row, so that a pattern with a short period can still be seen.
const BURST: u64 = 8;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Timed<T> {
    /// How many events were offered before it.
    number: u64,
    pub start: Nanos,
    pub length: Nanos,
    pub event: T,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct BoundedSample<T> {
    kept: Vec<Timed<T>>,
    offered: u64,
    /// One burst in 2 to this power is kept.
    halvings: u32,
    /// An event that is longer than this is kept too.
    floor: Nanos,
}

impl<T> Default for BoundedSample<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), offered: 0, halvings: 0, floor: 0 }
    }
}

fn in_burst(number: u64, halvings: u32) -> bool {
    (number / BURST).trailing_zeros() >= halvings
}

impl<T> BoundedSample<T> {
    /// The least capacity that leaves room for a burst.
    const LEAST: usize = 4 * BURST as usize;

    pub fn kept(&self) -> &[Timed<T>] {
        &self.kept
    }

    pub fn offered(&self) -> u64 {
        self.offered
    }

    /// `event` is called only if the event is kept.
    #[inline]
    pub fn offer(&mut self, capacity: usize, start: Nanos, end: Nanos, event: impl FnOnce() -> T) {
        let number = self.offered;
        let length = end.saturating_sub(start);
        self.offered += 1;
        if length > self.floor || in_burst(number, self.halvings) {
            self.kept.push(Timed { number, start, length, event: event() });
            if self.kept.len() >= capacity.max(Self::LEAST) {
                self.thin();
            }
        }
    }

    /// Keeps the longest quarter of the events, and so many bursts as fill at most half.
    #[cold]
    fn thin(&mut self) {
        let count = self.kept.len();
        let mut lengths: Vec<_> = self.kept.iter().map(|timed| timed.length).collect();
        self.floor = *lengths.select_nth_unstable_by(count / 4, |a, b| b.cmp(a)).1;
        while self.kept.iter().filter(|t| in_burst(t.number, self.halvings)).count() > count / 2 {
            self.halvings += 1;
        }
        // Of the events that are exactly at the floor, as many stay as still fit in the quarter.
        let mut ties = lengths[..count / 4].iter().filter(|&&length| length == self.floor).count();
        self.kept.retain(|timed| {
            let tied = timed.length == self.floor && ties > 0;
            if tied {
                ties -= 1;
            }
            tied || timed.length > self.floor || in_burst(timed.number, self.halvings)
        });
    }

    /// The few longest events, with the longest first.
    pub fn longest(&self) -> Vec<&Timed<T>> {
        let mut all = Vec::from_iter(&self.kept);
        all.sort_by_key(|timed| std::cmp::Reverse(timed.length));
        all.truncate(Self::LEAST / 4);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_longest_and_some_of_every_part() {
        let rising = |number| number;
        let spiky = |number| if number % 100_003 == 77 { number } else { 5 };
        for (length, longest) in [(&rising as &dyn Fn(u64) -> u64, 999_999), (&spiky, 900_104)] {
            let mut sample = BoundedSample::default();
            for number in 0..1_000_000 {
                sample.offer(1024, 0, length(number), || number);
                assert!(sample.kept.len() < 1024);
            }
            assert_eq!(sample.longest()[0].event, longest);
            assert!((0..10).all(|part| sample.kept.iter().any(|t| t.event / 100_000 == part)));
        }
    }
}
