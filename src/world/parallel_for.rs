//! Sharing out the items of a loop.
//!
//! Each call site remembers what an item cost. A loop that is expected to be shorter than a
//! hand-over stays on the driver, which checks the clock on the way in case that was wrong.
//! Otherwise each worker begins on its own part of the range, the same part each time so that its
//! cache stays warm, and then helps with the others.

use super::crew::Work;
use super::lifetime::Shared;
use super::stopwatch::Stopwatch;
use super::{Disjoint, Driver, FloatMode, Origin, World, context};
use crate::Result;
use crate::trace::{Lap, PhaseKind};
use crossbeam_utils::CachePadded;
use std::ops::Range;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::{hint, ptr};

/// Below this many nanoseconds of work, calling other workers costs more than it saves.
const WORTH_SHARING: f32 = 1400.0;
/// Each worker adds this to the threshold: it joins and leaves through one shared cache line.
const PER_WORKER: f32 = 150.0;
/// The least work, in nanoseconds, that is worth taking from a part at a time.
const LEAST_BITE: f32 = 1000.0;
/// The least work, in nanoseconds, that is worth another look at the clock.
const WORTH_TIMING: f32 = 500.0;
/// How many nanoseconds a worker that has finished its part leaves the others to their owners.
const HESITATION: f32 = 1500.0;
/// A bite is at most this fraction of what is left of a part, so that uneven items even out.
const BITES: usize = 8;
/// A cheap run lowers the remembered cost only to this fraction, since overrating is harmless.
const DECAY: f32 = 0.5;

/// What a World keeps for its loops. Only the driver writes the costs.
pub(super) struct Loops {
    costs: CachePadded<[Cost; 64]>,
    parts: Box<[CachePadded<Part>]>,
    worth_sharing: f32,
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
            costs: std::array::from_fn(|_| Cost::default()).into(),
            parts: (0..front_row).map(|_| CachePadded::default()).collect(),
            worth_sharing: WORTH_SHARING + PER_WORKER * front_row as f32,
        }
    }

    #[inline]
    fn cost_at(&self, site: usize) -> &Cost {
        let hash = (site as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.costs[(hash >> (u64::BITS - self.costs.len().ilog2())) as usize]
    }
}

impl Part {
    fn is_taken(&self) -> bool {
        self.next.load(Relaxed) >= self.end.load(Relaxed)
    }

    fn bite(&self, least: usize) -> Option<Range<usize>> {
        let end = self.end.load(Relaxed);
        let after = |next: usize| match end - next {
            left if left / 2 < least => end,
            left => next + least.max(left / BITES),
        };
        let begin = self.next.fetch_update(Relaxed, Relaxed, |n| (n < end).then(|| after(n)));
        begin.ok().map(|begin| begin..after(begin))
    }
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
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, &body)
    }

    /// `site` is any number that tells this loop from others.
    #[inline]
    pub(crate) fn parallel_for_at(
        &self,
        site: usize,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Send + Sync,
    ) -> Result {
        match context::with(|context| context.origin_in(self.state())) {
            Origin::Worker(_) if count == 0 => Ok(()),
            Origin::Worker(worker) => self.state().attempt_nested(|| body(worker, 0..count)),
            _ => self.drive_or_continue(|driver| driver.parallel_for_at(site, count, body)),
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
                self.as_worker(|| self.attempt(Origin::Worker(0), || body(0, 0..count)))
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
        let expected = known.then(|| f32::from_bits(cost.per_item.load(Relaxed)));
        let measured = match expected {
            Some(per_item) if per_item * (count as f32) < self.shared.loops.worth_sharing => {
                self.keep(count, per_item, body)
            }
            _ => self.share(0..count, expected.unwrap_or(f32::MAX), body),
        };
        let remembered = measured.unwrap_or(0.0).max(expected.unwrap_or(0.0) * DECAY);
        cost.per_item.store(remembered.to_bits(), Relaxed);
        measured.is_some()
    }

    /// Runs the loop here for as long as it stays cheap. Gives the cost of an item, on success.
    #[inline]
    fn keep(&self, count: usize, per_item: f32, body: impl Body) -> Option<f32> {
        let slice = count.div_ceil(BITES);
        let stride = slice.max((WORTH_TIMING / per_item) as usize);
        let (watch, mut next) = (Stopwatch::start(), 0..slice);
        loop {
            self.attempt(Origin::Worker(0), || body(0, next.clone())).then_some(())?;
            let (done, spent) = (next.end, watch.nanoseconds());
            if done == count {
                return Some(spent / count as f32);
            }
            if spent > self.shared.loops.worth_sharing {
                return self.share(done..count, spent / done as f32, body);
            }
            next = done..count.min(done.saturating_add(stride));
        }
    }

    /// Runs the loop with whoever comes. Gives the cost of an item, on success.
    #[inline(never)]
    fn share(&self, items: Range<usize>, per_item: f32, body: impl Body) -> Option<f32> {
        let (shared, parts) = (self.shared, &*self.shared.loops.parts);
        let (each, extra) = (items.len() / parts.len(), items.len() % parts.len());
        let border = |part: usize| items.start + part * each + part.min(extra);
        for (index, part) in parts.iter().enumerate() {
            part.next.store(border(index), Relaxed);
            part.end.store(border(index + 1), Relaxed);
        }
        let least = ((LEAST_BITE / per_item) as usize).clamp(1, each.div_ceil(2).max(1));
        let sharing =
            CachePadded::new(Sharing { shared, parts, least, body, failed: false.into() });
        let lap = Lap::start(self.state().recorder());
        let (watch, mut own_rate) = (Stopwatch::start(), 0.0);
        self.foreman.share(FloatMode::current(), &*sharing, || {
            let watch = Stopwatch::start();
            let done = sharing.drain(0, &parts[0]);
            own_rate = watch.nanoseconds() / done.max(1) as f32;
            sharing.help(0);
            lap.end_share(0);
        });
        // The driver's own part may have been the cheap one.
        let overall = (watch.nanoseconds() - shared.loops.worth_sharing) / items.len() as f32;
        self.end_phase(lap, PhaseKind::Loop);
        (!sharing.failed.load(Relaxed)).then_some(overall.max(own_rate))
    }
}

/// Handles a range of items on a worker.
trait Body: Fn(u32, Range<usize>) -> Result + Sync {}
impl<F: Fn(u32, Range<usize>) -> Result + Sync> Body for F {}

/// A loop that is being shared out. It holds the body itself, as each pointer into the driver's
/// stack costs a worker one more cache miss.
struct Sharing<'a, B> {
    shared: &'a Shared,
    parts: &'a [CachePadded<Part>],
    least: usize,
    body: B,
    failed: AtomicBool,
}

impl<B: Body> Work for Sharing<'_, B> {
    fn run(&self, worker: u32) -> Result {
        let work = || {
            self.drain(worker, &self.parts[worker as usize]);
            self.help(worker);
        };
        // A worker that parks leaves its items undone.
        context::with(|context| context.if_parked(&|| self.abandon(), work));
        Ok(())
    }
}

impl<B: Body> Sharing<'_, B> {
    /// Runs what is left of a part, and says how many items that was.
    fn drain(&self, worker: u32, part: &Part) -> usize {
        let mut done = 0;
        while let Some(range) = part.bite(self.least) {
            done += range.len();
            if !self.shared.attempt(worker, || (self.body)(worker, range)) {
                self.abandon();
            }
        }
        done
    }

    #[cold]
    fn abandon(&self) {
        self.failed.store(true, Relaxed);
        self.parts.iter().for_each(|part| part.next.store(usize::MAX, Relaxed));
    }

    /// Helps with the other parts, once their owners have had a moment to finish. Items that
    /// change cores take their data along, now and again in the next call.
    fn help(&self, worker: u32) {
        let watch = Stopwatch::start();
        let (before, from) = self.parts.split_at(worker as usize);
        for part in from[1..].iter().chain(before) {
            while !part.is_taken() && watch.nanoseconds() < HESITATION {
                hint::spin_loop();
            }
            self.drain(worker, part);
        }
    }
}
