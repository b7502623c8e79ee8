//! The data of an object's agent.
//!
//! An agent's answer replaces its pending time in mid-revision. Others must see it as due all
//! through that revision, whoever runs first, so an entry is stamped before its event.

use super::class::EventFn;
use crate::events::Call;
use crate::events::block::Block;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// When so many neighbours all run, only the first is stamped. The others then stay clean in the
/// cache, which saves a fifth of the memory traffic.
const ROW: usize = 64;
const WHOLE_ROW: u64 = 1 << 63;

#[repr(C)]
pub(crate) struct Entry {
    object: *mut u8,
    event: Option<EventFn>,
    /// The number of the revision of its last event, counted from 1, and perhaps [`WHOLE_ROW`].
    stamp: AtomicU64,
}

impl Entry {
    pub(super) fn new(object: *mut u8) -> Self {
        Self { object, event: None, stamp: AtomicU64::new(0) }
    }

    /// # Safety
    /// The block must be one of objects. While the result lives, only stamps may be written.
    #[inline]
    pub(super) unsafe fn all_of(block: &Block) -> &[Self] {
        // SAFETY: every slot in use has had an entry written, which needs no destructor.
        unsafe { std::slice::from_raw_parts(block.data(0).cast(), block.slots.len()) }
    }

    #[inline]
    pub(super) fn object(&self) -> *mut u8 {
        self.object
    }

    #[inline]
    pub(super) fn has_event(&self) -> bool {
        self.event.is_some()
    }

    pub(super) fn set_event(&mut self, event: EventFn) {
        self.event = Some(event);
    }

    /// Stamps the entries of sorted calls, and shows each to `visit`.
    #[inline]
    pub(super) fn stamp(
        entries: &[Self],
        calls: &[Call],
        revision: u64,
        mut visit: impl FnMut(&Self),
    ) {
        let first = calls.first().map_or(0, |call| call.index as usize);
        let is_row = calls.len() == ROW
            && first.is_multiple_of(ROW)
            && calls[ROW - 1].index as usize == first + ROW - 1;
        if is_row {
            entries[first].stamp.store(revision | WHOLE_ROW, Relaxed);
            return entries[first..first + ROW].iter().for_each(visit);
        }
        for entry in calls.iter().map(|call| &entries[call.index as usize]) {
            entry.stamp.store(revision, Relaxed);
            visit(entry);
        }
    }

    pub(super) fn has_stamp(entries: &[Self], index: usize, revision: u64) -> bool {
        entries[index].stamp.load(Relaxed) == revision
            || entries[index - index % ROW].stamp.load(Relaxed) == revision | WHOLE_ROW
    }
}
