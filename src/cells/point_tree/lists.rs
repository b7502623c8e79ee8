//! Lists of numbers that lie end to end, and how each is sorted.

use crate::Result;
use crate::fallible::{lengthen, refill};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x16, u32x16};
use std::ops::Range;

/// The numbers in a vector.
const WIDTH: usize = 16;
const LANE_NUMBERS: [u32; WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
/// A list of up to this many is sorted by comparing each number with all others.
const SHORT: usize = 4 * WIDTH;
/// The marks in a word.
const WORD: usize = u64::BITS as usize;
/// A radix sort takes digits of up to this many bits.
const DIGIT_BITS: u32 = 10;
const DIGITS: usize = 1 << DIGIT_BITS;

#[derive(Default)]
pub(crate) struct Lists {
    /// After the last list there is room for a short one.
    numbers: Vec<u32>,
    /// Where each list starts, and then where the last one ends. It may be empty.
    starts: Vec<usize>,
}

impl Lists {
    #[inline]
    pub fn count(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[u32] {
        &self.numbers[self.starts[list]..self.starts[list + 1]]
    }

    /// All lists, end to end.
    #[inline]
    pub fn joined(&self) -> &[u32] {
        &self.numbers[..self.starts.last().copied().unwrap_or(0)]
    }

    /// How many numbers some of the lists have in all.
    #[inline]
    pub fn total_length(&self, lists: Range<usize>) -> usize {
        self.starts[lists.end] - self.starts[lists.start]
    }

    pub fn clear(&mut self) {
        self.starts.clear();
    }

    /// Adds copies of other lists after these. After an error nothing has changed.
    pub fn append(&mut self, other: &Self) -> Result {
        let (len, added) = (self.joined().len(), other.joined());
        self.starts.try_reserve(other.starts.len())?;
        lengthen(&mut self.numbers, len + added.len() + SHORT)?;
        self.numbers[len..][..added.len()].copy_from_slice(added);
        self.starts.pop();
        self.starts.extend(other.starts.iter().map(|start| len + start));
        Ok(())
    }

    /// Replaces the lists with `count` others that have at most `room` numbers in all. The caller
    /// writes the numbers, and where each list ends among them. Those ends begin as 0.
    #[inline]
    pub fn overwrite(&mut self, count: usize, room: usize) -> Result<(&mut [u32], &mut [usize])> {
        refill(&mut self.starts, count + 1)?;
        lengthen(&mut self.numbers, room + SHORT)?;
        Ok((&mut self.numbers, &mut self.starts[1..]))
    }

    /// Makes the lists empty whose ends have not been written.
    #[inline]
    pub(super) fn close_gaps(&mut self) {
        let mut end = 0;
        for start in &mut self.starts {
            end = end.max(*start);
            *start = end;
        }
    }
}

/// Scratch memory for sorting lists.
#[derive(Default)]
pub(crate) struct ListSorter {
    numbers: Vec<u32>,
    marks: Vec<u64>,
}

impl ListSorter {
    /// Makes each list ascend. No list may have a number twice.
    pub fn sort(&mut self, level: Level, lists: &mut Lists) -> Result {
        let len = lists.joined().len();
        lengthen(&mut self.numbers, len + SHORT)?;
        dispatch!(level, simd => self.sort_with(simd, lists))?;
        std::mem::swap(&mut self.numbers, &mut lists.numbers);
        Ok(())
    }

    /// The sorted lists go to this sorter's own memory. Were they sorted in place, each list would
    /// have to wait until the one before it was written.
    #[inline(always)]
    fn sort_with<S: Simd>(&mut self, simd: S, Lists { numbers, starts }: &mut Lists) -> Result {
        for ends in starts.windows(2) {
            let (from, to) = (&mut numbers[ends[0]..], &mut self.numbers[ends[0]..]);
            match ends[1] - ends[0] {
                // Most of these are so short that a loop's end would be guessed wrong.
                len @ ..=4 => sort_by_counting::<S, 1>(simd, from, to, (len, 4)),
                len @ ..=WIDTH => sort_by_counting::<S, 1>(simd, from, to, (len, WIDTH)),
                len @ ..=32 => sort_by_counting::<S, 2>(simd, from, to, (len, len)),
                len @ ..=SHORT => sort_by_counting::<S, 4>(simd, from, to, (len, len)),
                len => {
                    let from = &mut from[..len];
                    let extent =
                        |(least, greatest): (u32, u32), &it| (least.min(it), greatest.max(it));
                    let (least, greatest) = from.iter().fold((u32::MAX, 0), extent);
                    let words = (greatest - least) as usize / WORD + 1;
                    if words <= len {
                        refill(&mut self.marks, words)?;
                        sort_by_marking(simd, (from, least), to, &mut self.marks);
                    } else {
                        sort_by_digits((from, least, greatest), &mut to[..len]);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Puts each of the first `len` numbers in the place that is the count of the lower ones. It takes
/// `steps` numbers, and those that are too many land after the list.
#[inline(always)]
fn sort_by_counting<S: Simd, const VECTORS: usize>(
    simd: S,
    from: &[u32],
    to: &mut [u32],
    (len, steps): (usize, usize),
) {
    let (from, to) = (&from[..SHORT], &mut to[..SHORT]);
    let lanes = u32x16::from_slice(simd, &LANE_NUMBERS);
    let highest = u32x16::splat(simd, u32::MAX);
    let mut vectors = [highest; VECTORS];
    let mut padded = [0; SHORT];
    for (number, vector) in vectors.iter_mut().enumerate() {
        let first = number * WIDTH;
        let is_in_list = (lanes + first as u32).simd_lt(len as u32);
        *vector = is_in_list.select(u32x16::from_slice(simd, &from[first..first + WIDTH]), highest);
        vector.store_slice(&mut padded[first..first + WIDTH]);
    }
    for &number in &padded[..steps] {
        let mut lower = 0;
        for vector in vectors {
            lower += vector.simd_lt(number).to_bitmask().count_ones() as usize;
        }
        to[lower % SHORT] = number;
    }
}

/// For numbers that lie close together. It sets a bit for each, counting from the `least`, and reads
/// those in order. The `marks` must be 0.
#[inline(always)]
fn sort_by_marking<S: Simd>(
    simd: S,
    (from, least): (&[u32], u32),
    to: &mut [u32],
    marks: &mut [u64],
) {
    for &number in from {
        let place = (number - least) as usize;
        marks[place / WORD] |= 1 << (place % WORD);
    }
    let lanes = u32x16::from_slice(simd, &LANE_NUMBERS);
    let mut len = 0;
    for (number, &word) in marks.iter().enumerate().filter(|(_, word)| **word != 0) {
        let to = &mut to[len..len + WORD];
        let mut count = 0;
        for first in (0..WORD).step_by(WIDTH) {
            let bits = word >> first & ((1 << WIDTH) - 1);
            let all = lanes + (least + (number * WORD + first) as u32);
            let marked = all.compress(mask32x16::from_bitmask(simd, bits));
            marked.store_slice(&mut to[count..count + WIDTH]);
            count += bits.count_ones() as usize;
        }
        len += count;
    }
}

/// A radix sort, from the lowest digit up. It overwrites `from`.
#[inline(always)]
fn sort_by_digits((from, least, greatest): (&mut [u32], u32, u32), to: &mut [u32]) {
    let bits = (greatest - least).ilog2() + 1;
    // Each round sorts by two digits, and so leaves the list where it was.
    let rounds = bits.div_ceil(2 * DIGIT_BITS);
    let digit_bits = bits.div_ceil(2 * rounds);
    let digit = |number: u32, place: u32| {
        (((number - least) >> (place * digit_bits)) & ((1 << digit_bits) - 1)) as usize % DIGITS
    };
    for place in (0..2 * rounds).step_by(2) {
        let mut counts = [[0; DIGITS]; 2];
        let [low, high] = &mut counts;
        for &number in &*from {
            low[digit(number, place)] += 1;
            high[digit(number, place + 1)] += 1;
        }
        // Each count becomes the place of the next number that has its digit.
        let (mut low_end, mut high_end) = (0u32, 0u32);
        for (low, high) in low.iter_mut().zip(&mut *high).take(1 << digit_bits) {
            low_end += std::mem::replace(low, low_end);
            high_end += std::mem::replace(high, high_end);
        }
        let scatter = |from: &[u32], to: &mut [u32], places: &mut [u32; DIGITS], place| {
            for &number in from {
                let next = &mut places[digit(number, place)];
                to[*next as usize] = number;
                *next += 1;
            }
        };
        scatter(from, to, low, place);
        scatter(to, from, high, place + 1);
    }
    to.copy_from_slice(from);
}
