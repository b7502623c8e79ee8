//! Where a call from the user's code stands in an order that does not depend on timing.
//!
//! Workers that run at the same time are ordered as one thread would have run their work: in a
//! step by their numbers, and in a loop by their items. A barrier parts a step into several phases.

use crate::world::origin::Origin;
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Who is calling. What is sure to have come later has a higher `phase`.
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

/// Where one worker is in the current step or loop. Only that worker uses it.
#[derive(Default)]
struct Place {
    /// Where its current range of a loop begins.
    first_item: AtomicUsize,
    /// The phase that began at its last barrier. Each worker counts these for itself, which spares
    /// the barrier a write to a shared cache line.
    phase_after_barrier: AtomicU64,
}

pub struct Callers {
    /// Only the driver writes it. The start of a step or a loop makes it visible to the workers.
    phase: CachePadded<AtomicU64>,
    places: Box<[CachePadded<Place>]>,
    cells_are_ticking: CachePadded<AtomicBool>,
}

impl Callers {
    pub fn new(threads: usize) -> Self {
        Self {
            phase: CachePadded::default(),
            places: (0..threads).map(|_| CachePadded::default()).collect(),
            cells_are_ticking: CachePadded::default(),
        }
    }

    /// Runs `body`, which hands out work and waits for it, as a phase of its own.
    #[inline(always)]
    pub fn during(&self, parallelism: Parallelism, body: impl FnOnce()) {
        let before = self.phase.load(Relaxed);
        self.phase.store(before + parallelism as u64, Relaxed);
        body();
        // When a failure breaks a barrier, another worker may be one phase ahead of the driver.
        let highest = self.phase_in_step(0) + PHASE_STRIDE;
        self.phase.store(highest.next_multiple_of(PHASE_STRIDE), Relaxed);
    }

    #[inline(always)]
    pub fn begin_range(&self, worker: u32, first_item: usize) {
        self.places[worker as usize].first_item.store(first_item, Relaxed);
    }

    #[inline]
    pub fn pass_barrier(&self, worker: u32) {
        let next = self.phase_in_step(worker) + PHASE_STRIDE;
        self.places[worker as usize].phase_after_barrier.store(next, Relaxed);
    }

    /// The phase of a barrier in an earlier step is lower than that in which this step began.
    #[inline]
    fn phase_in_step(&self, worker: u32) -> u64 {
        let after_barrier = self.places[worker as usize].phase_after_barrier.load(Relaxed);
        after_barrier.max(self.phase.load(Relaxed))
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
            Caller::Step { phase: self.phase_in_step(worker), worker }
        } else if phase % PHASE_STRIDE == Parallelism::Loop as u64 {
            let first_item = self.places[worker as usize].first_item.load(Relaxed);
            Caller::Loop { phase, first_item }
        } else {
            // The driver has kept the loop to itself, and takes the items in order.
            Caller::Loop { phase, first_item: 0 }
        }
    }
}
