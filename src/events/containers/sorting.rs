//! Sorting by slot in linear time, and dividing a sorted list among workers.

use crate::Result;
use std::mem::{replace, swap};
use std::ops::Range;

/// Fewer items than this are sorted by comparison.
const FEW: usize = 24;
/// The most bits that one pass sorts by. With more, the places that it writes to leave the cache.
const DIGIT_BITS: u32 = 10;

/// Sorts fewer than 2^32 items. Items with the same slot may change places. `scratch` is only room
/// to work in.
#[inline]
pub fn sort_by_slot<T: Copy>(
    items: &mut Vec<T>,
    scratch: &mut Vec<T>,
    slot: impl Fn(&T) -> u32 + Copy,
) -> Result {
    match items.len() {
        0 | 1 => {}
        2..FEW => items.sort_unstable_by_key(slot),
        _ if items.is_sorted_by_key(slot) => {}
        _ => sort_by_digits(items, scratch, slot)?,
    }
    Ok(())
}

/// A radix sort that begins with the lowest digit.
#[inline(never)]
fn sort_by_digits<T: Copy>(
    items: &mut Vec<T>,
    scratch: &mut Vec<T>,
    slot: impl Fn(&T) -> u32 + Copy,
) -> Result {
    scratch.clear();
    scratch.try_reserve(items.len())?;
    let bits = items.iter().map(slot).fold(1, |all, slot| all | slot).ilog2() + 1;
    let passes = bits.div_ceil((items.len().ilog2() + 2).min(DIGIT_BITS));
    let width = bits.div_ceil(passes);
    let mut places = [0u32; 1 << DIGIT_BITS];
    for shift in (0..bits).step_by(width as usize) {
        let mask = ((1 << width.min(bits - shift)) - 1) % (1 << DIGIT_BITS);
        let digit = |item: &T| (slot(item) >> shift) as usize & mask;
        if shift > 0 {
            places[..mask + 1].fill(0);
        }
        for item in &*items {
            places[digit(item)] += 1;
        }
        let mut start = 0;
        for place in &mut places[..mask + 1] {
            start += replace(place, start);
        }
        let sorted = scratch.as_mut_ptr();
        for item in &*items {
            let place = &mut places[digit(item)];
            // SAFETY: the counts add up to the number of items, for which there is room.
            unsafe { sorted.add(*place as usize).write(*item) };
            *place += 1;
        }
        // SAFETY: each of these places has been written once.
        unsafe { scratch.set_len(items.len()) };
        swap(items, scratch);
    }
    Ok(())
}

/// Moves both ends of a range of `items` forward, until neither lies between two items that are
/// `joined`. Ranges that covered the list still do afterwards.
#[inline]
pub fn between_borders<T>(
    items: &[T],
    range: Range<usize>,
    joined: impl Fn(&T, &T) -> bool,
) -> Range<usize> {
    if range.len() == items.len() {
        return range;
    }
    let is_border = |&at: &usize| at == 0 || !joined(&items[at - 1], &items[at]);
    match range.clone().find(is_border) {
        Some(start) => start..(range.end..items.len()).find(is_border).unwrap_or(items.len()),
        None => 0..0,
    }
}
