//! Memory that is set aside, so that there is room to report an error when the rest has run out.
//!
//! Its pages are never touched. They come from the system itself, since an allocator would keep
//! them for the thread that had asked. Only Unix has a reserve.

/// The size of the reserve.
pub(crate) const RESERVE_BYTES: usize = 1 << 20;

/// Makes the reserve, unless it exists or the system refuses it.
pub(crate) fn set_aside() {
    #[cfg(unix)]
    pages::set_aside();
}

/// After a refusal, makes room for the error's message and for ending the run in order.
pub(crate) fn release() {
    #[cfg(unix)]
    pages::replace(std::ptr::null_mut());
}

#[cfg(unix)]
mod pages {
    use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, c_void};
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    static PAGES: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

    pub fn set_aside() {
        if PAGES.load(Relaxed).is_null() {
            let access = PROT_READ | PROT_WRITE;
            let flags = MAP_PRIVATE | MAP_ANON;
            // SAFETY: it maps new pages, wherever there is room.
            let pages =
                unsafe { libc::mmap(null_mut(), super::RESERVE_BYTES, access, flags, -1, 0) };
            if pages != MAP_FAILED {
                replace(pages);
            }
        }
    }

    pub fn replace(pages: *mut c_void) {
        let old = PAGES.swap(pages, Relaxed);
        if !old.is_null() {
            // SAFETY: `set_aside` mapped them, nothing uses them, and only this thread has them.
            unsafe { libc::munmap(old, super::RESERVE_BYTES) };
        }
    }
}
