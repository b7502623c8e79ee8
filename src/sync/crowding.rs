//! Whether other programs want this process's cores.
//!
//! A yield to another program's busy thread costs a whole time slice, while a thread woken from
//! sleep gets the core at once. Finding that out costs a time slice too, so the waiters of a
//! process share what they learn. It is only a hint, so it orders nothing, and an update may be
//! lost.

use crossbeam_utils::CachePadded;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

pub(super) type Nanoseconds = u64;

pub(super) const MICROSECOND: Nanoseconds = 1000;
pub(super) const MILLISECOND: Nanoseconds = 1000 * MICROSECOND;

/// One lost time slice may be chance. A second begins a pause if it follows within this many times
/// its own length, and the pause is at least as long as that.
const NEAR: u64 = 16;
const LONGEST_PAUSE: Nanoseconds = 1000 * MILLISECOND;
/// Each pause is this much longer than the last, while time slices go on being lost.
const GROWTH: u64 = 8;

pub(super) static CROWDING: Crowding = Crowding::new();

/// The time on a clock that all threads share.
#[inline]
pub(super) fn now() -> Nanoseconds {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64
}

/// Whether waiters have lately lost time slices to other programs.
pub(crate) fn machine_is_busy() -> bool {
    CROWDING.forbids_yielding(now())
}

pub(super) struct Crowding {
    /// The end and the length of the last *pause*, a time in which nobody yields.
    pause_end: AtomicU64,
    pause_length: AtomicU64,
    /// When one of the waiters last came from a long stretch of work.
    own_work_end: CachePadded<AtomicU64>,
}

impl Crowding {
    const fn new() -> Self {
        Self {
            pause_end: AtomicU64::new(0),
            pause_length: AtomicU64::new(0),
            own_work_end: CachePadded::new(AtomicU64::new(0)),
        }
    }

    #[inline]
    pub fn forbids_yielding(&self, time: Nanoseconds) -> bool {
        time < self.pause_end.load(Relaxed)
    }

    /// A waiter has kept its core until `end`, so a yield to it was no loss to another program.
    pub fn note_long_work(&self, end: Nanoseconds) {
        self.own_work_end.store(end, Relaxed);
    }

    /// A yield has kept a thread from its work between these times.
    pub fn note_slow_yield(&self, begin: Nanoseconds, end: Nanoseconds) {
        let last_end = self.pause_end.load(Relaxed);
        let last_length = self.pause_length.load(Relaxed);
        let went_to_own_work = self.own_work_end.load(Relaxed) > begin.midpoint(end);
        let is_counted_already = begin < last_end;
        if went_to_own_work || is_counted_already {
            return;
        }
        let near = (end - begin) * NEAR;
        let recurs = last_end != 0 && begin - last_end < near + last_length;
        let length = if recurs { (last_length * GROWTH).max(near).min(LONGEST_PAUSE) } else { 0 };
        self.pause_length.store(length, Relaxed);
        self.pause_end.store(end + length, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Loses a time slice at `begin`, and gives the milliseconds of the pause that follows.
    fn pause_after(crowding: &Crowding, begin: u64) -> u64 {
        crowding.note_slow_yield(begin * MILLISECOND, (begin + 3) * MILLISECOND);
        (begin + 3..).take_while(|time| crowding.forbids_yielding(time * MILLISECOND)).count()
            as u64
    }

    #[test]
    fn pauses_grow_while_time_slices_are_lost_and_end_when_that_stops() {
        let crowding = Crowding::new();
        let begins = [1000, 1000, 1040, 1100, 1500, 2520, 9000];
        assert_eq!(
            begins.map(|begin| pause_after(&crowding, begin)),
            [0, 0, 48, 384, 1000, 1000, 0]
        );
    }

    #[test]
    fn a_yield_to_another_worker_loses_nothing() {
        let crowding = Crowding::new();
        for begin in [1000, 1010, 1020] {
            crowding.note_long_work((begin + 3) * MILLISECOND);
            assert_eq!(pause_after(&crowding, begin), 0);
        }
    }
}
