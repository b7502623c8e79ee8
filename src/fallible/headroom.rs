//! Keeps small allocations, which abort if they are refused, from coming to the end of memory.

use crate::Result;
use std::cell::Cell;

/// More than the small allocations take that come with one cell.
pub(crate) const CELL_BYTES: usize = 1 << 10;

const HEADROOM: usize = 1 << 20;
const BYTES_PER_CHECK: usize = HEADROOM / 8;

/// Gives an error when little memory is left. `bytes` is about what the caller takes, and only when
/// that has added up is the allocator asked.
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
    #[cfg(unix)]
    reserve::set_aside();
    Ok(())
}

/// After a refusal, makes room for the error's message and for ending the run in order.
pub(crate) fn release_reserve() {
    #[cfg(unix)]
    reserve::release();
}

/// Pages that are never touched. They come from the system itself, since an allocator would keep
/// them for the thread that had asked.
#[cfg(unix)]
mod reserve {
    use super::HEADROOM;
    use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, c_void};
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    static PAGES: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

    pub fn set_aside() {
        if PAGES.load(Relaxed).is_null() {
            let (access, sort) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON);
            // SAFETY: it maps new pages, wherever there is room.
            let pages = unsafe { libc::mmap(null_mut(), HEADROOM, access, sort, -1, 0) };
            if pages != MAP_FAILED {
                replace(pages);
            }
        }
    }

    pub fn release() {
        replace(null_mut());
    }

    fn replace(pages: *mut c_void) {
        let old = PAGES.swap(pages, Relaxed);
        if !old.is_null() {
            // SAFETY: `set_aside` mapped them, nothing uses them, and only this thread has them.
            unsafe { libc::munmap(old, HEADROOM) };
        }
    }
}
