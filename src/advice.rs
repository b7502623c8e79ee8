//! Advice to the system and the processor about memory. Where they take none, it does nothing.

use bytemuck::Pod;
use std::mem::MaybeUninit;

pub(crate) const CACHE_LINE: usize = 64;
pub(crate) const HUGE_PAGE: usize = 2 << 20;
pub(crate) const HAS_HUGE_PAGES: bool = cfg!(target_os = "linux");
/// Beyond this many bytes, the processor fetches ahead by itself.
const PREFETCHED: usize = 24 * CACHE_LINE;

#[derive(Clone, Copy)]
pub(crate) enum Advice {
    HugePages,
    /// Small pages that are in use are copied to huge ones at once. It takes Linux 6.1.
    HugePagesNow,
    SmallPages,
    /// The pages become zeros that take no memory.
    Unused,
}

/// Advises on the whole pages among `len` bytes. A refusal leaves them as they are.
///
/// # Safety
/// The bytes must be allocated, and for [`Advice::Unused`] the caller must be free to zero them.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) unsafe fn advise(start: *mut u8, len: usize, advice: Advice) {
    #[cfg(target_os = "linux")]
    // SAFETY: the pages lie within the bytes, and the caller vouches for the advice.
    unsafe {
        let (page, advice) = match advice {
            Advice::HugePages => (HUGE_PAGE, libc::MADV_HUGEPAGE),
            // This is `MADV_COLLAPSE`, which `libc` has only for glibc.
            Advice::HugePagesNow => (HUGE_PAGE, 25),
            Advice::SmallPages => (HUGE_PAGE, libc::MADV_NOHUGEPAGE),
            // rustix's `page_size` reads the vDSO's header, which crashes under Valgrind.
            Advice::Unused => (libc::sysconf(libc::_SC_PAGESIZE) as usize, libc::MADV_DONTNEED),
        };
        let skipped = start.align_offset(page).min(len);
        libc::madvise(start.add(skipped).cast(), (len - skipped) / page * page, advice);
    }
}

/// On Linux, the whole pages among these values become zeros that take no memory.
pub(crate) fn discard<T: Pod>(values: &mut [T]) {
    // SAFETY: they are borrowed here, and any bytes are valid values.
    unsafe { advise(values.as_mut_ptr().cast(), size_of_val(values), Advice::Unused) }
}

pub(crate) fn prefer_huge_pages<T>(room: &mut [MaybeUninit<T>]) {
    // SAFETY: it is borrowed here.
    unsafe { advise(room.as_mut_ptr().cast(), size_of_val(room), Advice::HugePages) }
}

/// Asks for a cache line ahead of its use. Any address will do.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

/// Asks for the first of these values.
#[inline]
pub(crate) fn prefetch_start<T>(values: &[T]) {
    for offset in (0..size_of_val(values).min(PREFETCHED)).step_by(CACHE_LINE) {
        prefetch(values.as_ptr().wrapping_byte_add(offset));
    }
}
