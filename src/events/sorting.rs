//! Sorting by slot, in time that is linear in the number of items.

use crate::Result;

/// Fewer items than this are sorted by comparison.
const FEW: usize = 24;
/// The most bits that one pass sorts by. With more, the places that it writes to leave the cache.
const DIGIT_BITS: u32 = 10;

/// Items with one slot may change places. There must be fewer than 2^32, and `scratch` is only room
/// to work in.
#[inline]
pub(super) fn sort_by_slot<T: Copy>(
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

#[inline(never)]
fn sort_by_digits<T: Copy>(
    items: &mut Vec<T>,
    scratch: &mut Vec<T>,
    slot: impl Fn(&T) -> u32 + Copy,
) -> Result {
    scratch.try_reserve(items.len().saturating_sub(scratch.len()))?;
    scratch.resize(items.len(), items[0]);
    let bits = items.iter().map(slot).fold(1, |all, slot| all | slot).ilog2() + 1;
    let passes = bits.div_ceil((items.len().ilog2() + 2).min(DIGIT_BITS));
    let width = bits.div_ceil(passes);
    let mut places = [0u32; 1 << DIGIT_BITS];
    for shift in (0..bits).step_by(width as usize) {
        let digit = |item: &T| (slot(item) >> shift) as usize % (1 << width) % (1 << DIGIT_BITS);
        places[..1 << width].fill(0);
        items.iter().for_each(|item| places[digit(item)] += 1);
        places[..1 << width]
            .iter_mut()
            .fold(0, |start, place| start + std::mem::replace(place, start));
        for item in &*items {
            let place = &mut places[digit(item)];
            scratch[*place as usize] = *item;
            *place += 1;
        }
        std::mem::swap(items, scratch);
    }
    Ok(())
}
