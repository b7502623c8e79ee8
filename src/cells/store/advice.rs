//! Advice to the system and the processor about memory. Where they take none, it does nothing.

use bytemuck::Pod;
use std::mem::MaybeUninit;

/// The bytes in a cache line.
pub(super) const LINE: usize = 64;
/// Beyond this many bytes, the processor fetches ahead by itself.
const PREFETCHED: usize = 24 * LINE;

/// The whole pages among these values become zeros that take no memory.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(super) fn discard<T: Pod>(values: &mut [T]) {
    #[cfg(target_os = "linux")]
    // SAFETY: any bytes are valid values.
    unsafe {
        // rustix's `page_size` reads the vDSO's header, which crashes under Valgrind.
        advise(values, libc::sysconf(libc::_SC_PAGESIZE) as usize, libc::MADV_DONTNEED)
    };
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(super) fn prefer_huge_pages<T>(room: &mut [MaybeUninit<T>]) {
    #[cfg(target_os = "linux")]
    // SAFETY: this advice changes no byte.
    unsafe {
        advise(room, 2 << 20, libc::MADV_HUGEPAGE)
    };
}

/// Advises on the whole pages among some values. A refusal leaves them as they are.
///
/// # Safety
/// What the advice leaves there must be valid values.
#[cfg(target_os = "linux")]
unsafe fn advise<T>(values: &mut [T], page: usize, advice: libc::c_int) {
    let (bytes, start) = (size_of_val(values), values.as_mut_ptr().cast::<u8>());
    let skipped = start.align_offset(page).min(bytes);
    // SAFETY: the pages are borrowed here, and the caller vouches for the advice.
    unsafe { libc::madvise(start.add(skipped).cast(), (bytes - skipped) / page * page, advice) };
}

/// Begins to bring the first of these values into the cache.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<T>(values: &[T]) {
    for offset in (0..size_of_val(values).min(PREFETCHED)).step_by(LINE) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().byte_add(offset).cast())
        };
    }
}
