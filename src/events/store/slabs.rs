//! Cuts memory out of slabs, so that it can lie on huge pages.
//!
//! A caller that knows that it will fill a slab gets huge pages at once, from [`BulkAllocator`].
//! Any other gets each huge page when it has filled it, from [`BlockAllocator`].

use super::memory::Memory;
use crate::Result;
use crate::advice::{Advice, CACHE_LINE, HAS_HUGE_PAGES, HUGE_PAGE, advise};
use std::alloc::Layout;
use std::sync::Arc;

const SLAB_BYTES: usize = 16 * HUGE_PAGE;

/// Memory that begins on a huge page, and is given out in parts from its start.
struct Slab {
    memory: Arc<Memory>,
    /// The bytes and the parts that have been cut from it.
    used: usize,
    parts: usize,
}

impl Slab {
    /// Gives `None` if the system has no memory for it. A single part may still fit.
    fn new() -> Option<Self> {
        Some(Self { memory: Arc::new(Memory::new(SLAB_BYTES, HUGE_PAGE).ok()?), used: 0, parts: 0 })
    }

    /// As [`Self::new`], with huge pages from the start.
    fn of_huge_pages() -> Option<Self> {
        let slab = Self::new()?;
        // SAFETY: it is allocated.
        unsafe { advise(slab.memory.start(), SLAB_BYTES, Advice::HugePages) };
        Some(slab)
    }

    /// Gives `None` if it has no room.
    fn cut(&mut self, layout: Layout) -> Option<Memory> {
        let offset = self.used.next_multiple_of(layout.align());
        (offset + layout.size() <= SLAB_BYTES).then(|| {
            self.used = offset + layout.size();
            self.parts += 1;
            Memory::part_of(&self.memory, offset, layout)
        })
    }

    /// Makes a huge page of the one that the last part has completed, if there is one. That part
    /// has `size` bytes, and has been filled.
    fn collapse_full_page(&self, size: usize) {
        // A huge page would fill the hole that a dropped part has left.
        let has_all_parts = Arc::strong_count(&self.memory) > self.parts;
        let start = self.used.saturating_sub(size) / HUGE_PAGE * HUGE_PAGE;
        if has_all_parts && self.used - start >= HUGE_PAGE {
            // SAFETY: the page is in the slab, and the advice keeps its contents.
            unsafe {
                advise(self.memory.start().add(start), HUGE_PAGE, Advice::HugePages);
                advise(self.memory.start().add(start), HUGE_PAGE, Advice::HugePagesNow);
            }
        }
    }
}

/// Cuts a part from `slab`, or else from the one that `next_slab` gives to replace it. It gives
/// `None` if there is no such slab, or if the part is too large for one.
fn cut_part(
    slab: &mut Option<Slab>,
    (size, align): (usize, usize),
    next_slab: impl FnOnce() -> Option<Slab>,
) -> Option<Memory> {
    let layout = Layout::from_size_align(size, align.max(CACHE_LINE)).ok();
    let layout = layout.filter(|layout| layout.pad_to_align().size() <= HUGE_PAGE)?;
    let part = slab.as_mut().and_then(|slab| slab.cut(layout));
    part.or_else(|| slab.insert(next_slab()?).cut(layout))
}

/// Memory for a caller that is about to fill much of it. With small pages, the page faults would
/// take longer than the filling.
#[derive(Default)]
pub struct BulkAllocator {
    slab: Option<Slab>,
}

impl BulkAllocator {
    /// As [`Memory::new`], when about `to_come` bytes are still wanted in all.
    pub fn obtain(&mut self, size: usize, align: usize, to_come: u64) -> Result<Memory> {
        let next_slab = || (to_come >= SLAB_BYTES as u64).then(Slab::of_huge_pages).flatten();
        let part = cut_part(&mut self.slab, (size, align), next_slab);
        part.map_or_else(|| Memory::new(size, align), Ok)
    }
}

/// Memory for the blocks of one type. With many agents, a visit to one would miss the TLB twice. So
/// blocks are cut from slabs, which become huge pages as they fill. That wastes no memory.
#[derive(Default)]
pub struct BlockAllocator {
    /// The bytes that it has given out other than from slabs.
    allocated: usize,
    slab: Option<Slab>,
}

impl BlockAllocator {
    /// As [`Memory::new`]. All memory that was obtained before must be either full or dropped.
    pub fn obtain(&mut self, size: usize, align: usize) -> Result<Memory> {
        if let Some(slab) = &self.slab {
            slab.collapse_full_page(size);
        }
        let is_worth_it = HAS_HUGE_PAGES && self.allocated >= 2 * HUGE_PAGE;
        let next_slab = || is_worth_it.then(Slab::new).flatten();
        if let Some(part) = cut_part(&mut self.slab, (size, align), next_slab) {
            return Ok(part);
        }
        self.allocated = self.allocated.saturating_add(size);
        Memory::new(size, align)
    }
}
