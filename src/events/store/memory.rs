//! Raw memory whose allocation can fail without ending the process.

use crate::advice::{Advice, CACHE_LINE, advise};
use crate::{Error, ErrorKind, Result};
use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;

/// Uninitialised bytes that begin on a cache line and never move.
#[repr(C)]
pub struct Memory {
    start: NonNull<u8>,
    layout: Layout,
    /// The slab that it was cut from, or `None` if it comes straight from the allocator.
    slab: Option<Arc<Memory>>,
}

// SAFETY: it owns its bytes, and only hands out their address.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(size: usize, align: usize) -> Result<Self> {
        let layout = Layout::from_size_align(size.max(1), align.max(CACHE_LINE)).ok();
        let memory = layout.and_then(|layout| {
            // SAFETY: the size is not zero.
            Some(Self { start: NonNull::new(unsafe { alloc::alloc(layout) })?, layout, slab: None })
        });
        memory.ok_or_else(|| {
            Error::new(ErrorKind::OutOfResources, format!("out of memory: a block of {size} bytes"))
        })
    }

    /// The caller gives out each byte of the slab only once.
    pub(super) fn part_of(slab: &Arc<Self>, offset: usize, layout: Layout) -> Self {
        assert!(offset + layout.size() <= slab.size());
        // SAFETY: the part lies inside the slab.
        Self { start: unsafe { slab.start.add(offset) }, layout, slab: Some(Arc::clone(slab)) }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Some(slab) = &self.slab else {
            // SAFETY: `new` allocated it with this layout.
            return unsafe { alloc::dealloc(self.start(), self.layout) };
        };
        // SAFETY: both are allocated, and nothing uses this part again.
        unsafe {
            // Without this advice, the system would fill the hole again to make a huge page.
            advise(slab.start(), slab.size(), Advice::SmallPages);
            advise(self.start(), self.size(), Advice::Unused);
        }
    }
}
