//! Keeps workers from piling up on one core while another core is free.
//!
//! The kernel often starts or wakes a thread on its waker's core, and takes tens of milliseconds
//! to part two threads that hand that core back and forth. Until then each step runs serially. So
//! a worker that finds its core full leaves it. It stays free to run anywhere, and if the kernel
//! keeps bringing it back, it tries less and less often.

use crate::sync::machine_is_busy;
use crate::world::os;
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The bounds of the time between two attempts of one worker to move.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
/// A worker that must move again within so many intervals was brought back by the kernel.
const INTERVALS_OF_A_RETURN: u32 = 8;
const UNKNOWN_CORE: usize = usize::MAX;

/// Where each worker was last seen. It is written only when one has moved.
pub struct CoreMap {
    cores: Box<[AtomicUsize]>,
    /// How often `cores` has changed, so that a worker need not read it in every step.
    changes: CachePadded<AtomicU32>,
}

/// Moves one worker off a full core. Those with the higher numbers leave, so the driver, which may
/// be the host's own thread, is never moved.
pub struct CoreTracker<'a> {
    map: &'a CoreMap,
    worker: usize,
    /// How many workers are busy whenever this one is.
    busy_workers: usize,
    changes_seen: u32,
    /// The least time from one attempt to the next.
    interval: Duration,
    last_attempt: Instant,
    has_moved: bool,
}

impl CoreMap {
    pub fn new(threads: usize) -> Self {
        let cores = (0..threads).map(|_| AtomicUsize::new(UNKNOWN_CORE)).collect();
        Self { cores, changes: CachePadded::default() }
    }

    /// Notes the core of the calling thread, which is `worker`.
    #[inline]
    pub fn note(&self, worker: usize) {
        let core = os::current_core();
        if self.cores[worker].load(Relaxed) != core {
            self.cores[worker].store(core, Relaxed);
            self.changes.fetch_add(1, Relaxed);
        }
    }

    pub fn tracker(&self, worker: usize, busy_workers: usize) -> CoreTracker<'_> {
        CoreTracker {
            map: self,
            worker,
            busy_workers,
            changes_seen: 0,
            // It waits before its first move, which costs more than a short-lived World could gain.
            interval: SHORTEST_INTERVAL,
            last_attempt: Instant::now(),
            has_moved: false,
        }
    }

    /// How many of the first `workers` were last seen on `core`.
    fn count_on(&self, core: usize, workers: usize) -> usize {
        self.cores[..workers].iter().filter(|seen| seen.load(Relaxed) == core).count()
    }
}

impl CoreTracker<'_> {
    /// Moves the calling thread if its core is full.
    #[inline]
    pub fn move_if_crowded(&mut self) {
        self.map.note(self.worker);
        let changes = self.map.changes.load(Relaxed);
        if changes != self.changes_seen {
            self.consider_moving(changes);
        }
    }

    #[cold]
    fn consider_moving(&mut self, changes: u32) {
        let since_last_attempt = self.last_attempt.elapsed();
        // On a busy machine no core is free, and a move costs a time slice in each later step.
        if since_last_attempt >= self.interval && !machine_is_busy() {
            self.changes_seen = changes;
            self.leave_core_if_full(since_last_attempt);
        }
    }

    fn leave_core_if_full(&mut self, since_last_attempt: Duration) {
        let here = self.map.cores[self.worker].load(Relaxed);
        let lower_workers_here = self.map.count_on(here, self.worker);
        if lower_workers_here == 0 || here == UNKNOWN_CORE {
            return;
        }
        self.last_attempt = Instant::now();
        let allowed = os::allowed_cores().unwrap_or_default();
        let workers_per_core = self.busy_workers.div_ceil(allowed.len().max(1));
        if lower_workers_here < workers_per_core {
            return;
        }
        // The kernel moves a thread as soon as its mask leaves out the core that it is on.
        let has_room =
            |&core: &usize| self.map.count_on(core, self.busy_workers) < workers_per_core;
        os::restrict_to(&Vec::from_iter(allowed.iter().copied().filter(has_room)));
        os::restrict_to(&allowed);
        self.map.note(self.worker);

        let was_brought_back =
            self.has_moved && since_last_attempt < self.interval * INTERVALS_OF_A_RETURN;
        self.has_moved = true;
        self.interval = if was_brought_back {
            LONGEST_INTERVAL.min(self.interval * 2)
        } else {
            SHORTEST_INTERVAL
        };
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_worker_leaves_the_drivers_core_and_keeps_its_mask() {
        let allowed = os::allowed_cores().unwrap();
        // The kernel may move the thread too, so one trial proves nothing either way.
        let parted = (0..20).filter(|_| {
            let map = CoreMap::new(2);
            map.note(0);
            map.note(1);
            map.tracker(1, 2).leave_core_if_full(Duration::ZERO);
            assert_eq!(os::allowed_cores().unwrap(), allowed);
            map.cores[0].load(Relaxed) != map.cores[1].load(Relaxed)
        });
        assert_eq!(parted.count() > 10, allowed.len() > 1);
    }
}
