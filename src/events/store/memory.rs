//! Raw memory whose allocation can fail without ending the process.

use crate::advice::{Advice, CACHE_LINE, HAS_HUGE_PAGES, HUGE_PAGE, advise};
use crate::{Error, ErrorKind, Result};
use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;

const SLAB_BYTES: usize = 16 * HUGE_PAGE;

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
    fn part_of(slab: &Arc<Self>, offset: usize, layout: Layout) -> Self {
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

/// Cuts memory out of huge pages, for a caller that is about to fill it. With small pages, the page
/// faults would take longer than the filling.
#[derive(Default)]
pub struct Slabs {
    slab: Option<Arc<Memory>>,
    used: usize,
}

impl Slabs {
    /// As [`Memory::new`], when about `to_come` bytes are still wanted in all.
    pub fn cut(&mut self, size: usize, align: usize, to_come: u64) -> Result<Memory> {
        let Some(layout) = layout_of_part(size, align) else {
            return Memory::new(size, align);
        };
        let mut offset = self.used.next_multiple_of(layout.align());
        if self.slab.is_none() || offset + size > SLAB_BYTES {
            if to_come < SLAB_BYTES as u64 {
                return Memory::new(size, align);
            }
            let slab = Memory::new(SLAB_BYTES, HUGE_PAGE)?;
            // SAFETY: it is allocated.
            unsafe { advise(slab.start(), slab.size(), Advice::HugePages) };
            (self.slab, offset) = (Some(Arc::new(slab)), 0);
        }
        self.used = offset + size;
        Ok(Memory::part_of(self.slab.as_ref().expect("there is a slab with room"), offset, layout))
    }
}

/// Memory for the blocks of one type. With many agents, a visit to one would miss the TLB twice. So
/// blocks are cut from slabs, which become huge pages as they fill. That wastes no memory.
#[derive(Default)]
pub struct BlockAllocator {
    /// The bytes that have come from the allocator.
    allocated: usize,
    slab: Option<Arc<Memory>>,
    /// The bytes and the parts that have been cut from the slab.
    used: usize,
    parts: usize,
}

impl BlockAllocator {
    /// As [`Memory::new`]. All memory that was obtained before must be either full or dropped.
    pub fn obtain(&mut self, size: usize, align: usize) -> Result<Memory> {
        let is_worth_it = HAS_HUGE_PAGES && self.allocated >= 2 * HUGE_PAGE;
        if let Some(part) =
            layout_of_part(size, align).filter(|_| is_worth_it).and_then(|it| self.cut(it))
        {
            return Ok(part);
        }
        self.allocated = self.allocated.saturating_add(size);
        Memory::new(size, align)
    }

    /// Gives `None` if the system has no memory for a slab.
    fn cut(&mut self, layout: Layout) -> Option<Memory> {
        let mut offset = self.used.next_multiple_of(layout.align());
        if let Some(slab) = self.slab.as_ref().filter(|slab| Arc::strong_count(slab) > self.parts) {
            // No part has been dropped, and the last one has been filled since it was cut.
            let start = self.used.saturating_sub(layout.size()) / HUGE_PAGE * HUGE_PAGE;
            if self.used - start >= HUGE_PAGE {
                // SAFETY: the page is in the slab, and the advice keeps its contents.
                unsafe {
                    advise(slab.start().add(start), HUGE_PAGE, Advice::HugePages);
                    advise(slab.start().add(start), HUGE_PAGE, Advice::HugePagesNow);
                }
            }
        }
        if self.slab.is_none() || offset + layout.size() > SLAB_BYTES {
            self.slab = Some(Arc::new(Memory::new(SLAB_BYTES, HUGE_PAGE).ok()?));
            (offset, self.parts) = (0, 0);
        }
        self.used = offset + layout.size();
        self.parts += 1;
        Some(Memory::part_of(self.slab.as_ref()?, offset, layout))
    }
}

/// Gives `None` if the part is too large to be cut from a slab.
fn layout_of_part(size: usize, align: usize) -> Option<Layout> {
    let layout = Layout::from_size_align(size, align.max(CACHE_LINE)).ok();
    layout.filter(|layout| layout.pad_to_align().size() <= HUGE_PAGE)
}
