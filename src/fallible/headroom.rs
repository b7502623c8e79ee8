//! Keeps small allocations, which abort if they are refused, from coming to the end of memory.

use crate::Result;
use crate::memory_reserve::{self, RESERVE_BYTES};
use std::cell::Cell;

/// The small allocations that come with one cell take less than this.
pub(crate) const CELL_BYTES: usize = 1 << 10;

/// This much memory must be free.
const HEADROOM: usize = RESERVE_BYTES;
const BYTES_PER_CHECK: usize = HEADROOM / 8;

/// Gives an error when little memory is left. `bytes` is roughly what the caller is about to
/// allocate. The allocator is asked only once those amounts have added up on this thread.
#[inline]
pub(crate) fn check_headroom(bytes: usize) -> Result {
    thread_local!(static UNCHECKED: Cell<usize> = const { Cell::new(BYTES_PER_CHECK) });
    let unchecked = UNCHECKED.get() + bytes;
    let is_due = unchecked >= BYTES_PER_CHECK;
    UNCHECKED.set(if is_due { 0 } else { unchecked });
    if is_due { check_now() } else { Ok(()) }
}

#[cold]
fn check_now() -> Result {
    let mut block = Vec::<u8>::new();
    block.try_reserve_exact(HEADROOM)?;
    // The compiler may remove an allocation that is never used.
    std::hint::black_box(&mut block);
    memory_reserve::set_aside();
    Ok(())
}
