//! Work on a large column that needs no second copy of it.

use bytemuck::Pod;

/// Permutes values in place. `held` has room for one, and `placed` has a byte for each.
pub(super) fn rotate_cycles(values: &mut [u8], order: &[u32], held: &mut [u8], placed: &mut [u8]) {
    let width = held.len();
    let bytes = |row: usize| row * width..(row + 1) * width;
    placed.fill(0);
    for first in 0..order.len() {
        if placed[first] != 0 || order[first] as usize == first {
            continue;
        }
        held.copy_from_slice(&values[bytes(first)]);
        let mut hole = first;
        while order[hole] as usize != first {
            values.copy_within(bytes(order[hole] as usize), hole * width);
            hole = order[hole] as usize;
            placed[hole] = 1;
        }
        values[bytes(hole)].copy_from_slice(held);
    }
}

/// The whole pages among these values become zeros that take no memory.
#[cfg(target_os = "linux")]
pub(super) fn discard<T: Pod>(values: &mut [T]) {
    let (page, bytes) = (rustix::param::page_size(), bytemuck::cast_slice_mut::<_, u8>(values));
    let aligned = bytes.as_ptr().align_offset(page).min(bytes.len());
    let pages = &mut bytes[aligned..];
    let len = pages.len() / page * page;
    // SAFETY: the pages are borrowed here, and any bytes are valid. A refusal only leaves them.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), len, libc::MADV_DONTNEED) };
}

#[cfg(not(target_os = "linux"))]
pub(super) fn discard<T: Pod>(_: &mut [T]) {}
