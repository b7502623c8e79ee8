//! Which cell each worker is ticking. The watchdog reads it from another thread.

use crate::cells::octree::CellInfo;
use crate::sync::Monitor;
use crossbeam_utils::CachePadded;

pub(crate) struct TickingCells(Box<[CachePadded<Monitor<Option<CellInfo>>>]>);

impl TickingCells {
    pub fn new(workers: usize) -> Self {
        Self((0..workers).map(|_| CachePadded::default()).collect())
    }

    pub fn get(&self, worker: usize) -> Option<CellInfo> {
        self.0[worker].with(|cell| *cell)
    }

    pub(super) fn set(&self, worker: usize, info: Option<CellInfo>) {
        self.0[worker].with(|cell| *cell = info);
    }
}
