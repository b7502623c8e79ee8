//! Keeps workers from piling up on one core while another core is free.
//!
//! The kernel often starts or wakes a thread on its waker's core, and takes tens of milliseconds
//! to part two threads that hand that core back and forth. Until then each step runs serially. So
//! a worker that finds its core full leaves it. It stays free to run anywhere, and if the kernel
//! keeps bringing it back, it tries less and less often.

use super::os;
use crate::sync::machine_is_busy;
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

const SHORTEST_REST: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_secs(1);
const NOWHERE: usize = usize::MAX;

/// Where each worker was last seen. It is written only when one has moved.
pub(super) struct CoreMap {
    cores: Box<[AtomicUsize]>,
    moves: CachePadded<AtomicU32>,
}

/// One worker's part in it. Of those on a full core the higher numbers leave, so the driver,
/// which may be the host's own thread, is never moved.
pub(super) struct CoreTracker<'a> {
    core_map: &'a CoreMap,
    worker: usize,
    /// How many workers are busy whenever this one is.
    busy_workers: usize,
    moves_seen: u32,
    rest: Duration,
    rested_since: Instant,
    has_moved: bool,
}

impl CoreMap {
    pub fn new(threads: usize) -> Self {
        let cores = (0..threads).map(|_| AtomicUsize::new(NOWHERE)).collect();
        Self { cores, moves: CachePadded::default() }
    }

    /// Notes that `worker` is the calling thread.
    #[inline]
    pub fn note(&self, worker: usize) {
        let core = os::current_core();
        if self.cores[worker].load(Relaxed) != core {
            self.cores[worker].store(core, Relaxed);
            self.moves.fetch_add(1, Relaxed);
        }
    }

    pub fn tracker(&self, worker: usize, busy_workers: usize) -> CoreTracker<'_> {
        // It begins with a rest, since a move costs more than a short-lived World could gain.
        let (rest, rested_since) = (SHORTEST_REST, Instant::now());
        CoreTracker {
            core_map: self,
            worker,
            busy_workers,
            moves_seen: 0,
            rest,
            rested_since,
            has_moved: false,
        }
    }
}

impl CoreTracker<'_> {
    /// Moves the calling thread if its core is full.
    #[inline]
    pub fn settle(&mut self) {
        self.core_map.note(self.worker);
        let moves = self.core_map.moves.load(Relaxed);
        if moves != self.moves_seen {
            self.look_around(moves);
        }
    }

    #[cold]
    fn look_around(&mut self, moves: u32) {
        let rested = self.rested_since.elapsed();
        // On a busy machine no core is free, and a move costs a time slice in each later step.
        if rested < self.rest || machine_is_busy() {
            return;
        }
        self.moves_seen = moves;
        let cores = self.core_map.cores[..self.busy_workers].iter().map(|core| core.load(Relaxed));
        let here = self.core_map.cores[self.worker].load(Relaxed);
        let ahead = cores.clone().take(self.worker).filter(|&core| core == here).count();
        if ahead == 0 || here == NOWHERE {
            return;
        }
        self.rested_since = Instant::now();
        let allowed = os::allowed_cores().unwrap_or_default();
        let places = self.busy_workers.div_ceil(allowed.len().max(1));
        if ahead >= places {
            let has_room = |&core: &usize| cores.clone().filter(|&at| at == core).count() < places;
            os::restrict_to(&Vec::from_iter(allowed.iter().copied().filter(has_room)));
            os::restrict_to(&allowed);
            self.core_map.note(self.worker);
            let brought_back =
                std::mem::replace(&mut self.has_moved, true) && rested < self.rest * 8;
            self.rest = if brought_back { LONGEST_REST.min(self.rest * 2) } else { SHORTEST_REST };
        }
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
            let core_map = CoreMap::new(2);
            core_map.note(0);
            CoreTracker { rest: Duration::ZERO, ..core_map.tracker(1, 2) }.settle();
            assert_eq!(os::allowed_cores().unwrap(), allowed);
            core_map.cores[0].load(Relaxed) != core_map.cores[1].load(Relaxed)
        });
        assert_eq!(parted.count() > 10, allowed.len() > 1);
    }
}
