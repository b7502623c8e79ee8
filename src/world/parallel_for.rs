//! Sharing out the items of a loop.
//!
//! Each call site remembers what an item cost. A loop that is expected to be shorter than a
//! hand-over stays on the driver, which checks the clock on the way in case that was wrong.
//! Otherwise each worker begins on its own part of the range, the same part each time so that its
//! cache stays warm, and then helps with the others.

use super::{Disjoint, Driver, Origin, World, context};
use crate::Result;
use crossbeam_utils::CachePadded;
use std::ops::Range;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// Below this many nanoseconds of work, calling other workers costs more than it saves.
const WORTH_SHARING: f32 = 1500.0;
/// The least work, in nanoseconds, that is worth taking from a part at a time.
const LEAST_BITE: f32 = 500.0;
/// A bite is at most this fraction of what is left of a part, so that uneven items even out.
const BITES: usize = 8;
/// A cheap run lowers the remembered cost only to this fraction, since overrating is harmless.
const DECAY: f32 = 0.5;

/// What a World keeps for its loops. Only the driver writes the costs.
pub(super) struct Loops {
    costs: [Cost; 61],
    parts: Box<[CachePadded<Part>]>,
}

#[derive(Default)]
struct Cost {
    site: AtomicUsize,
    /// Nanoseconds per item, as the bits of an `f32`.
    per_item: AtomicU32,
}

#[derive(Default)]
struct Part {
    next: AtomicUsize,
    end: AtomicUsize,
}

impl Loops {
    pub fn new(front_row: usize) -> Self {
        Self {
            costs: std::array::from_fn(|_| Cost::default()),
            parts: (0..front_row).map(|_| CachePadded::default()).collect(),
        }
    }
}

impl Part {
    fn bite(&self, least: usize) -> Option<Range<usize>> {
        let end = self.end.load(Relaxed);
        let after = |next: usize| next + ((end - next) / BITES).max(least).min(end - next);
        let begin = self.next.fetch_update(Relaxed, Relaxed, |n| (n < end).then(|| after(n)));
        begin.ok().map(|begin| begin..after(begin))
    }
}

fn nanoseconds_since(start: Instant) -> f32 {
    start.elapsed().as_nanos() as u64 as f32
}

impl World {
    /// Calls `body(worker, range)` on ranges that cover `0..count` once, and waits for all.
    ///
    /// It can be called between runs or in the serial phase. Inside a step or another loop it runs
    /// on the calling worker alone. Items must not wait for each other.
    #[track_caller]
    pub fn parallel_for(
        &self,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Sync,
    ) -> Result {
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, body)
    }

    /// `site` is any number that tells this loop from others.
    #[inline]
    pub(crate) fn parallel_for_at(
        &self,
        site: usize,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Sync,
    ) -> Result {
        match context::with(|context| context.origin_in(self.state())) {
            Origin::Worker(_) if count == 0 => Ok(()),
            Origin::Worker(worker) => body(worker, 0..count),
            _ => self.drive_or_continue(|driver| driver.parallel_for_at(site, count, &body)),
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
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, &body)
    }

    #[inline]
    fn parallel_for_at(
        &self,
        site: usize,
        count: usize,
        body: &(impl Fn(u32, Range<usize>) -> Result + Sync),
    ) -> Result {
        let shared = self.shared;
        let run = |worker, range| shared.attempt(Origin::Worker(worker), || body(worker, range));
        let succeeded = match count {
            0 => true,
            _ if count == 1 || self.loop_workers() == 1 => self.as_worker(|| run(0, 0..count)),
            _ => self.as_worker(|| self.measure(site, count, &run)),
        };
        if succeeded { Ok(()) } else { self.check() }
    }

    /// Runs the loop in the way that its remembered cost suggests, and remembers the new cost.
    fn measure(&self, site: usize, count: usize, run: &Run) -> bool {
        let costs = &self.shared.loops.costs;
        let cost = &costs[site % costs.len()];
        let known = cost.site.load(Relaxed) == site;
        cost.site.store(site, Relaxed);
        let expected = known.then(|| f32::from_bits(cost.per_item.load(Relaxed)));
        let measured = match expected {
            Some(per_item) if per_item * (count as f32) < WORTH_SHARING => self.keep(count, run),
            _ => self.share(0..count, expected.unwrap_or(f32::MAX), run),
        };
        let remembered = measured.unwrap_or(0.0).max(expected.unwrap_or(0.0) * DECAY);
        cost.per_item.store(remembered.to_bits(), Relaxed);
        measured.is_some()
    }

    /// Runs the loop here for as long as it stays cheap. Gives the cost of an item, on success.
    fn keep(&self, count: usize, run: &Run) -> Option<f32> {
        let (start, probe) = (Instant::now(), count.div_ceil(BITES));
        run(0, 0..probe).then_some(())?;
        let spent = nanoseconds_since(start);
        if spent > WORTH_SHARING {
            return self.share(probe..count, spent / probe as f32, run);
        }
        run(0, probe..count).then(|| nanoseconds_since(start) / count as f32)
    }

    /// Runs the loop with whoever comes. Gives the cost of an item, on success.
    fn share(&self, items: Range<usize>, per_item: f32, run: &Run) -> Option<f32> {
        let parts = &*self.shared.loops.parts;
        let (each, extra) = (items.len() / parts.len(), items.len() % parts.len());
        let border = |part: usize| items.start + part * each + part.min(extra);
        for (index, part) in parts.iter().enumerate() {
            part.next.store(border(index), Relaxed);
            part.end.store(border(index + 1), Relaxed);
        }
        let least = ((LEAST_BITE / per_item) as usize).clamp(1, each.div_ceil(2).max(1));
        let failed = std::sync::atomic::AtomicBool::new(false);
        let drain = |worker: u32, part: &Part| {
            let mut done = 0;
            while let Some(range) = part.bite(least) {
                done += range.len();
                if !run(worker, range) {
                    failed.store(true, Relaxed);
                    parts.iter().for_each(|part| part.next.store(usize::MAX, Relaxed));
                }
            }
            done
        };
        let work = |worker: u32| {
            let (before, from) = parts.split_at(worker as usize);
            from.iter().chain(before).for_each(|part| _ = drain(worker, part));
        };
        let (start, mut own_rate) = (Instant::now(), 0.0);
        self.foreman.share(self.mode, &work, || {
            let start = Instant::now();
            let done = drain(0, &parts[0]);
            own_rate = nanoseconds_since(start) / done.max(1) as f32;
            work(0);
        });
        // The driver's own part may have been the cheap one.
        let overall = (nanoseconds_since(start) - 2.0 * WORTH_SHARING) / items.len() as f32;
        (!failed.into_inner()).then_some(overall.max(own_rate))
    }
}

/// Runs a range on a worker, and says whether it succeeded.
type Run<'a> = dyn Fn(u32, Range<usize>) -> bool + Sync + 'a;
