//! Loops, and whether one is worth sharing.
//!
//! Each call site remembers what an item cost. A loop that is expected to be shorter than a
//! hand-over stays on the driver, which checks the clock on the way in case that was wrong.

use super::sharing::{Body, CHUNKS, Part};
use super::stopwatch::{NANOSECOND, Picoseconds, Stopwatch};
use super::watchdog::Task;
use super::{Disjoint, Driver, Origin, World};
use crate::Result;
use crate::error::require;
use crossbeam_utils::CachePadded;
use std::ops::Range;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Below this much work, calling other workers costs more than it saves.
const WORTH_SHARING: Picoseconds = 1400 * NANOSECOND;
/// Each worker adds this to the threshold: it joins and leaves through one shared cache line.
const PER_WORKER: Picoseconds = 150 * NANOSECOND;
/// The least work that is worth another look at the clock.
const WORTH_TIMING: Picoseconds = 500 * NANOSECOND;
/// A cheap run lowers the remembered cost only by this factor, since overrating is harmless.
const DECAY: u64 = 2;

/// What a World keeps for its loops. Only the driver writes the costs.
pub(super) struct Loops {
    costs: CachePadded<[Cost; 64]>,
    pub parts: Box<[CachePadded<Part>]>,
    pub worth_sharing: Picoseconds,
}

#[derive(Default)]
struct Cost {
    site: AtomicUsize,
    /// In picoseconds.
    per_item: AtomicU64,
}

impl Loops {
    pub fn new(loop_workers: usize) -> Self {
        Self {
            costs: std::array::from_fn(|_| Cost::default()).into(),
            parts: (0..loop_workers).map(|_| CachePadded::default()).collect(),
            worth_sharing: WORTH_SHARING + PER_WORKER * loop_workers as u64,
        }
    }

    #[inline]
    fn cost_at(&self, site: usize) -> &Cost {
        let hash = (site as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.costs[(hash >> (u64::BITS - self.costs.len().ilog2())) as usize]
    }
}

impl World {
    /// Calls `body(worker, range)` on ranges that cover `0..count` once, and waits for all.
    ///
    /// It can be called between runs or in the serial phase. Inside a step or another loop it runs
    /// on the calling worker alone. Items must not wait for each other. Between runs, a failure of
    /// `body` ends this call alone, and the World can go on.
    #[track_caller]
    pub fn parallel_for(
        &self,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Sync,
    ) -> Result {
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, &body)
    }

    /// `site` is any number that tells this loop from others.
    #[inline(always)]
    pub(crate) fn parallel_for_at(
        &self,
        site: usize,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Send + Sync,
    ) -> Result {
        require!(count as isize >= 0, "the count of a loop is negative: {}", count as isize);
        match self.state().origin() {
            Origin::Worker(_) if count == 0 => Ok(()),
            Origin::Worker(worker) => self.state().attempt_nested(|| body(worker, 0..count)),
            _ => self.fork_and_join(
                #[inline(always)]
                |driver| driver.parallel_for_at(site, count, body),
            ),
        }
    }
}

impl Driver<'_> {
    /// How many workers can take part in a loop. Their numbers are below this.
    pub fn loop_workers(&self) -> usize {
        self.shared.loops.parts.len()
    }

    /// Calls `body(worker, index, item)` for every item.
    #[track_caller]
    pub fn for_each<T: Send>(
        &self,
        items: &mut [T],
        body: impl Fn(u32, usize, &mut T) -> Result + Sync,
    ) -> Result {
        let (count, items) = (items.len(), Disjoint::new(items));
        self.parallel_for(count, |worker, mut range| {
            // SAFETY: a loop hands out each index once.
            range.try_for_each(|index| body(worker, index, unsafe { items.get_mut(index) }))
        })
    }

    /// As [`World::parallel_for`]. It goes on to the end unless one of its own items fails.
    #[track_caller]
    pub fn parallel_for(
        &self,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Sync,
    ) -> Result {
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, body)
    }

    #[inline]
    fn parallel_for_at(&self, site: usize, count: usize, body: impl Body) -> Result {
        let succeeded = match count {
            0 => true,
            _ if count == 1 || self.loop_workers() == 1 => {
                self.as_worker(|| self.attempt(Task::Loop, || body(0, 0..count)))
            }
            _ => self.as_worker(|| self.measure(site, count, body)),
        };
        if succeeded { Ok(()) } else { self.check() }
    }

    /// Runs the loop in the way that its remembered cost suggests, and remembers the new cost.
    #[inline]
    fn measure(&self, site: usize, count: usize, body: impl Body) -> bool {
        let cost = self.shared.loops.cost_at(site);
        let known = cost.site.load(Relaxed) == site;
        cost.site.store(site, Relaxed);
        let expected = known.then(|| cost.per_item.load(Relaxed));
        let measured = match expected {
            Some(per_item)
                if per_item.saturating_mul(count as u64) < self.shared.loops.worth_sharing =>
            {
                self.keep(count, per_item, body)
            }
            _ => self.share(0..count, expected.unwrap_or(Picoseconds::MAX), body),
        };
        let remembered = measured.unwrap_or(0).max(expected.unwrap_or(0) / DECAY);
        cost.per_item.store(remembered, Relaxed);
        measured.is_some()
    }

    /// Runs the loop here for as long as it stays cheap. Gives the cost of an item, on success.
    #[inline]
    fn keep(&self, count: usize, per_item: Picoseconds, body: impl Body) -> Option<Picoseconds> {
        let slice = count.div_ceil(CHUNKS);
        let stride = slice.max((WORTH_TIMING / per_item.max(1)) as usize);
        let (watch, mut next) = (Stopwatch::start(), 0..slice);
        loop {
            self.attempt(Task::Loop, || body(0, next.clone())).then_some(())?;
            let (done, spent) = (next.end, watch.elapsed());
            if done == count {
                return Some(spent / count as u64);
            }
            if spent > self.shared.loops.worth_sharing {
                return self.share(done..count, spent / done as u64, body);
            }
            next = done..count.min(done.saturating_add(stride));
        }
    }
}
