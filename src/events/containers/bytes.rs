//! The user's values as plain bytes.

use crate::advice::CACHE_LINE;
use std::mem::MaybeUninit;
use std::ptr;

/// The bytes of a value of the user's, which may have padding.
pub(crate) type Raw = [MaybeUninit<u8>];

#[inline]
pub fn raw<T>(value: &T) -> &Raw {
    // SAFETY: any bytes are valid as `MaybeUninit`.
    unsafe { std::slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) }
}

/// Copies a value that the user has probably just written. The wide loads of `memcpy` would wait
/// until those narrower stores have reached the cache, so a small value is copied word by word.
///
/// # Safety
/// `place` must be aligned room for the value.
#[inline(always)]
pub unsafe fn copy_fresh(value: &Raw, place: *mut MaybeUninit<u64>) {
    let size = value.len();
    let words = value.as_ptr().cast::<MaybeUninit<u64>>();
    let (from, to) = (value.as_ptr(), place.cast::<MaybeUninit<u8>>());
    // The pieces of a short value may overlap, which saves a loop.
    // SAFETY: both have `size` bytes. The words are read as volatile, or the compiler would widen
    // the reads.
    unsafe {
        let copy_word = |word: usize| place.add(word).write(words.add(word).read_volatile());
        let is_whole_words = size.is_multiple_of(8) && words.is_aligned();
        match size {
            1..4 => [0, size / 2, size - 1].into_iter().for_each(|at| *to.add(at) = *from.add(at)),
            4..8 => {
                ptr::copy_nonoverlapping(from, to, 4);
                ptr::copy_nonoverlapping(from.add(size - 4), to.add(size - 4), 4);
            }
            8..32 if is_whole_words => [0, size / 16, size / 8 - 1].into_iter().for_each(copy_word),
            32..=CACHE_LINE if is_whole_words => {
                (0..4).for_each(copy_word);
                (0..4).for_each(|word| copy_word(size / 8 - 4 + word));
            }
            _ => ptr::copy_nonoverlapping(from, to, size),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_any_size_and_alignment_is_copied_and_nothing_else() {
        let words: [u64; 12] = std::array::from_fn(|word| crate::random::mix(word as u64 + 1));
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        for (start, size) in (0..2).flat_map(|start| (0..80).map(move |size| (start, size))) {
            let mut copy = [0u64; 12];
            // SAFETY: the copy is aligned, and longer than the value.
            unsafe { copy_fresh(&raw(&words)[start..][..size], copy.as_mut_ptr().cast()) };
            let (copied, rest) = bytemuck::cast_slice::<_, u8>(&copy).split_at(size);
            assert!(copied == &bytes[start..][..size] && rest.iter().all(|&byte| byte == 0));
        }
    }
}
