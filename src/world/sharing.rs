//! Sharing out the items of a loop.
//!
//! Each worker begins on its own part of the range, the same part each time so that its cache
//! stays warm, and then helps with the others.

use super::callers::Parallelism;
use super::lifetime::Shared;
use super::stopwatch::{NANOSECOND, Picoseconds, Stopwatch};
use super::watchdog::Task;
use super::{Driver, FloatMode, context};
use crate::Result;
use crate::trace::{Lap, PhaseKind};
use crossbeam_utils::CachePadded;
use std::hint;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The least work that is worth taking from a part at a time.
const LEAST_CHUNK: Picoseconds = 1000 * NANOSECOND;
/// How long a worker that has finished its part leaves the others to their owners.
const HESITATION: Picoseconds = 1500 * NANOSECOND;
/// A bite is at most this fraction of what is left of a part, so that uneven items even out.
pub(super) const CHUNKS: usize = 8;

#[derive(Default)]
pub(super) struct Part {
    next: AtomicUsize,
    end: AtomicUsize,
}

impl Part {
    fn is_taken(&self) -> bool {
        self.next.load(Relaxed) >= self.end.load(Relaxed)
    }

    fn take_chunk(&self, least: usize) -> Option<Range<usize>> {
        let end = self.end.load(Relaxed);
        let after = |next: usize| match end - next {
            left if left / 2 < least => end,
            left => next + least.max(left / CHUNKS),
        };
        let begin = self.next.fetch_update(Relaxed, Relaxed, |n| (n < end).then(|| after(n)));
        begin.ok().map(|begin| begin..after(begin))
    }
}

impl Driver<'_> {
    /// Runs the loop with whoever comes. Gives the cost of an item, on success.
    #[inline(never)]
    pub(super) fn share(
        &self,
        items: Range<usize>,
        per_item: Picoseconds,
        body: impl Body,
    ) -> Option<Picoseconds> {
        let (shared, parts) = (self.shared, &*self.shared.loops.parts);
        let (each, extra) = (items.len() / parts.len(), items.len() % parts.len());
        let border = |part: usize| items.start + part * each + part.min(extra);
        for (index, part) in parts.iter().enumerate() {
            part.next.store(border(index), Relaxed);
            part.end.store(border(index + 1), Relaxed);
        }
        let least = ((LEAST_CHUNK / per_item.max(1)) as usize).clamp(1, each.div_ceil(2).max(1));
        let sharing =
            CachePadded::new(Sharing { shared, parts, least, body, failed: false.into() });
        let lap = Lap::start(self.state().recorder());
        let (watch, mut own_rate) = (Stopwatch::start(), 0);
        shared.callers.during(Parallelism::Loop, || {
            self.dispatcher.share(
                FloatMode::current(),
                |worker| sharing.run(worker),
                || {
                    let watch = Stopwatch::start();
                    let done = sharing.drain(0, &parts[0]);
                    own_rate = watch.elapsed() / done.max(1) as u64;
                    sharing.help(0);
                    lap.end_share(0);
                },
            );
        });
        // The driver's own part may have been the cheap one.
        let overall =
            watch.elapsed().saturating_sub(shared.loops.worth_sharing) / items.len() as u64;
        self.end_phase(lap, PhaseKind::Loop);
        (!sharing.failed.load(Relaxed)).then_some(overall.max(own_rate))
    }
}

/// Handles a range of items on a worker.
pub(super) trait Body: Fn(u32, Range<usize>) -> Result + Sync {}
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

impl<B: Body> Sharing<'_, B> {
    /// The part of a worker other than 0.
    fn run(&self, worker: u32) -> Result {
        let work = || {
            self.drain(worker, &self.parts[worker as usize]);
            self.help(worker);
        };
        // A worker that parks leaves its items undone.
        context::with(|context| context.if_parked(&|| self.abandon(), work));
        Ok(())
    }

    /// Runs what is left of a part, and says how many items that was.
    fn drain(&self, worker: u32, part: &Part) -> usize {
        let mut done = 0;
        while let Some(range) = part.take_chunk(self.least) {
            done += range.len();
            self.shared.callers.begin_range(worker, range.start);
            if !self.shared.attempt(worker, Task::Loop, || (self.body)(worker, range)) {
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
            while !part.is_taken() && watch.elapsed() < HESITATION {
                hint::spin_loop();
            }
            self.drain(worker, part);
        }
    }
}
