//! Where a call from the user's code stands in an order that does not depend on timing.
//!
//! Workers that run at the same time are ordered as one thread would have run their work: in a
//! step by their numbers, and in a loop by their items.

use super::{Origin, World};
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Who is calling. A `phase` tells one step or loop from those before and after it.
#[derive(Clone, Copy, Default)]
pub(crate) enum Caller {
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

/// Work that several workers do at once.
#[derive(Clone, Copy)]
pub(super) enum Parallelism {
    Step = 1,
    Loop = 2,
}

/// A phase's remainder by this is its kind of [`Parallelism`], or 0 between those.
const KINDS: u64 = 4;

/// Only the driver writes the phase. The start of a step or a loop makes it visible to the workers.
pub(super) struct Callers {
    phase: CachePadded<AtomicU64>,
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

    /// Runs `body`, which shares out work and waits for it, as a phase of its own.
    #[inline(always)]
    pub fn during(&self, work: Parallelism, body: impl FnOnce()) {
        let before = self.phase.load(Relaxed);
        self.phase.store(before + work as u64, Relaxed);
        body();
        self.phase.store(before + KINDS, Relaxed);
    }

    #[inline(always)]
    pub fn begin_range(&self, worker: u32, first_item: usize) {
        self.first_items[worker as usize].store(first_item, Relaxed);
    }
}

impl World {
    /// The place of a call by this thread, which is `origin` to the World.
    #[inline]
    pub(crate) fn caller(&self, origin: Origin) -> Caller {
        let callers = &self.shared.callers;
        match origin {
            Origin::Worker(_) | Origin::Serial if callers.cells_are_ticking.load(Relaxed) => {
                Caller::Cell
            }
            Origin::Worker(worker) if self.threads() > 1 => {
                let phase = callers.phase.load(Relaxed);
                if phase % KINDS == Parallelism::Step as u64 {
                    Caller::Step { phase, worker }
                } else if phase % KINDS == Parallelism::Loop as u64 {
                    let first_item = callers.first_items[worker as usize].load(Relaxed);
                    Caller::Loop { phase, first_item }
                } else {
                    // The driver has kept the loop to itself, and takes the items in order.
                    Caller::Loop { phase, first_item: 0 }
                }
            }
            _ => Caller::Alone,
        }
    }

    pub(crate) fn set_cells_ticking(&self, ticking: bool) {
        self.shared.callers.cells_are_ticking.store(ticking, Relaxed);
    }
}
