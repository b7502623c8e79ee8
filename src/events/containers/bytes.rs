//! The user's values as plain bytes.

use crate::advice::CACHE_LINE;
use std::mem::MaybeUninit;

/// The bytes of a value of the user's, which may have padding.
pub(crate) type Raw = [MaybeUninit<u8>];

#[inline]
pub fn raw<T>(value: &T) -> &Raw {
    // SAFETY: any bytes are valid as `MaybeUninit`.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) }
}

/// Copies a value that the user has probably just written. The wide loads of `memcpy` would wait
/// until those narrower stores have reached the cache, so a small value is copied word by word.
///
/// # Safety
/// `place` must be aligned room for the value.
#[inline(always)]
pub unsafe fn copy_fresh(value: &Raw, place: *mut MaybeUninit<u64>) {
    let (words, size) = (value.as_ptr().cast::<MaybeUninit<u64>>(), value.len());
    let (from, to) = (value.as_ptr(), place.cast::<MaybeUninit<u8>>());
    // SAFETY: both have `size` bytes. The words are read as volatile, or the compiler would widen
    // the reads.
    unsafe {
        if (4..8).contains(&size) {
            for offset in [0, size - 4] {
                std::ptr::copy_nonoverlapping(from.add(offset), to.add(offset), 4);
            }
        } else if (1..4).contains(&size) {
            for offset in [0, size / 2, size - 1] {
                to.add(offset).write(from.add(offset).read());
            }
        } else if size <= CACHE_LINE && size.is_multiple_of(8) && words.is_aligned() {
            (0..size / 8).for_each(|word| place.add(word).write(words.add(word).read_volatile()));
        } else {
            std::ptr::copy_nonoverlapping(from, to, size);
        }
    }
}

/// Logs store values in units of this size and alignment.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Unit(MaybeUninit<[u8; 16]>);

/// How many units hold `size` bytes.
#[inline]
pub const fn units_for(size: usize) -> usize {
    // No size can overflow here, and `div_ceil` takes twice the instructions to allow for that.
    (size + size_of::<Unit>() - 1) >> size_of::<Unit>().ilog2()
}

/// The memory that a list has taken.
pub fn bytes_of<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}
