//! Where a call from the user's code stands in an order that does not depend on timing.
//!
//! Workers that run at the same time are ordered as one thread would have run their work: in a
//! step by their numbers, and in a loop by their items.

use crate::world::origin::Origin;
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Who is calling. A later step or loop has a higher `phase`.
#[derive(Clone, Copy, Default)]
pub enum Caller {
    /// No other worker runs beside it.
    #[default]
    Alone,
    Step {
        phase: u64,
        worker: u32,
    },
    /// The body of a loop or an event, in a range of items that begins at `first_item`.
    Loop {
        phase: u64,
        first_item: usize,
    },
    /// A callback in the tick of a cell space. Its place would depend on the layout of the cells.
    Cell,
}

/// How several workers are running at once.
#[derive(Clone, Copy)]
pub enum Parallelism {
    Step = 1,
    Loop = 2,
}

/// A phase's remainder by this is its [`Parallelism`], or 0 while the driver runs alone.
const PHASE_STRIDE: u64 = 4;

pub struct Callers {
    /// Only the driver writes it. The start of a step or a loop makes it visible to the workers.
    phase: CachePadded<AtomicU64>,
    /// For each loop worker, where its current range begins.
    first_items: Box<[CachePadded<AtomicUsize>]>,
    cells_are_ticking: CachePadded<AtomicBool>,
}

impl Callers {
    pub fn new(loop_workers: usize) -> Self {
        Self {
            phase: CachePadded::default(),
            first_items: (0..loop_workers).map(|_| CachePadded::default()).collect(),
            cells_are_ticking: CachePadded::default(),
        }
    }

    /// Runs `body`, which hands out work and waits for it, as a phase of its own.
    #[inline(always)]
    pub fn during(&self, parallelism: Parallelism, body: impl FnOnce()) {
        let before = self.phase.load(Relaxed);
        self.phase.store(before + parallelism as u64, Relaxed);
        body();
        self.phase.store(before + PHASE_STRIDE, Relaxed);
    }

    #[inline(always)]
    pub fn begin_range(&self, worker: u32, first_item: usize) {
        self.first_items[worker as usize].store(first_item, Relaxed);
    }

    pub fn set_cells_ticking(&self, are_ticking: bool) {
        self.cells_are_ticking.store(are_ticking, Relaxed);
    }

    /// The place of a call by this thread, which is `origin` to a World of so many `threads`.
    #[inline]
    pub fn caller(&self, origin: Origin, threads: usize) -> Caller {
        match origin {
            Origin::Worker(_) | Origin::Serial if self.cells_are_ticking.load(Relaxed) => {
                Caller::Cell
            }
            Origin::Worker(worker) if threads > 1 => self.worker_as_caller(worker),
            _ => Caller::Alone,
        }
    }

    #[inline]
    fn worker_as_caller(&self, worker: u32) -> Caller {
        let phase = self.phase.load(Relaxed);
        if phase % PHASE_STRIDE == Parallelism::Step as u64 {
            Caller::Step { phase, worker }
        } else if phase % PHASE_STRIDE == Parallelism::Loop as u64 {
            Caller::Loop { phase, first_item: self.first_items[worker as usize].load(Relaxed) }
        } else {
            // The driver has kept the loop to itself, and takes the items in order.
            Caller::Loop { phase, first_item: 0 }
        }
    }
}
