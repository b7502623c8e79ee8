//! Puts points in the order of a tree's leaves, by halving them along their longest side again and
//! again. Each cut falls between two whole nodes, so that every node but the last is full.

use super::node::{Leaf, NO_POINT};
use crate::Result;
use crate::cells::geometry::Point;
use crate::cells::simd::LANES;
use crate::fallible::lengthen;
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask32x8, mask64x8, u32x8};
use std::ops::Range;

/// Points by axis, with their numbers.
#[derive(Default)]
struct Points {
    position: [Vec<f64>; 3],
    numbers: Vec<u32>,
}

impl Points {
    fn lengthen(&mut self, len: usize) -> Result {
        self.position.iter_mut().try_for_each(|axis| lengthen(axis, len))?;
        lengthen(&mut self.numbers, len)
    }
}

/// The lower half is the points below a coordinate, and the first `ties` of those that have it.
struct Cut {
    at: f64,
    ties: usize,
}

/// One worker's scratch memory.
#[derive(Default)]
pub(super) struct Halver {
    points: Points,
    /// The upper half waits here while the lower one is moved together.
    upper: Points,
}

impl Halver {
    /// Takes the points that have these numbers, which are for so many leaves.
    pub fn load<'a>(
        &mut self,
        numbers: impl Iterator<Item = &'a [u32]>,
        leaves: usize,
        point_at: impl Fn(usize) -> Point,
    ) -> Result {
        self.points.lengthen(leaves * LANES)?;
        self.upper.lengthen(leaves * LANES)?;
        let Points { position: [x, y, z], numbers: loaded } = &mut self.points;
        let mut len = 0;
        for numbers in numbers {
            loaded[len..][..numbers.len()].copy_from_slice(numbers);
            len += numbers.len();
        }
        for (((&number, x), y), z) in loaded[..len].iter().zip(&mut *x).zip(&mut *y).zip(&mut *z) {
            [*x, *y, *z] = point_at(number as usize);
        }
        // Copies of a point fill the last vector, and widen no box.
        for spare in len..leaves * LANES {
            (x[spare], y[spare], z[spare], loaded[spare]) = (x[0], y[0], z[0], NO_POINT);
        }
        Ok(())
    }

    /// Fills the leaves with the points that were loaded for them.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, leaves: &mut [Leaf]) {
        // These ranges of leaves have yet to be halved. Each is less than 4/5 of the one before.
        let mut waiting = [const { 0..0 }; 96];
        waiting[0] = 0..leaves.len();
        let mut count = usize::from(!leaves.is_empty());
        while count > 0 {
            count -= 1;
            let mut range = waiting[count].clone();
            while range.len() > 1 {
                let leaves_in_child = 1 << ((range.len() - 1).ilog2() / 3 * 3);
                let lower = range.len().div_ceil(leaves_in_child) / 2 * leaves_in_child;
                self.halve(simd, range.start * LANES..range.end * LANES, lower * LANES);
                waiting[count] = range.start + lower..range.end;
                count += 1;
                range.end = range.start + lower;
            }
            self.write_leaf(simd, range.start * LANES, &mut leaves[range.start]);
        }
    }

    #[inline(always)]
    fn write_leaf<S: Simd>(&self, simd: S, first: usize, leaf: &mut Leaf) {
        let numbers = u32x8::from_slice(simd, &self.points.numbers[first..][..LANES]);
        numbers.store_slice(&mut leaf.numbers);
        let is_spare = mask64x8::from_bitmask(simd, numbers.simd_eq(NO_POINT).to_bitmask());
        for (to, from) in leaf.position.iter_mut().zip(&self.points.position) {
            let along = f64x8::from_slice(simd, &from[first..][..LANES]);
            is_spare.select(f64x8::splat(simd, f64::INFINITY), along).store_slice(to);
        }
    }

    /// Moves the `lower` points that are lowest along the longest side to the start of a range.
    #[inline(always)]
    fn halve<S: Simd>(&mut self, simd: S, range: Range<usize>, lower: usize) {
        let len = range.len();
        let Points { position: [x, y, z], numbers } = &mut self.points;
        let position = [&mut x[range.clone()], &mut y[range.clone()], &mut z[range.clone()]];
        let numbers = &mut numbers[range];
        let Points { position: [x, y, z], numbers: upper_numbers } = &mut self.upper;
        let upper_position = [&mut x[..len], &mut y[..len], &mut z[..len]];
        let upper_numbers = &mut upper_numbers[..len];

        let extents =
            [extent(simd, position[0]), extent(simd, position[1]), extent(simd, position[2])];
        let [x, y, z] = extents.map(|(low, high)| high - low);
        let axis = std::hint::select_unpredictable(z > x.max(y), 2, usize::from(y > x));
        let Cut { at, mut ties } = find_cut(simd, position[axis], extents[axis], lower);

        let (mut lower_end, mut upper_end) = (0, 0);
        for first in (0..len).step_by(LANES) {
            let along = f64x8::from_slice(simd, &position[axis][first..first + LANES]);
            let mut is_lower = along.simd_lt(at).to_bitmask();
            if ties > 0 {
                let mut tied = along.simd_eq(at).to_bitmask();
                while tied != 0 && ties > 0 {
                    is_lower |= tied & tied.wrapping_neg();
                    tied &= tied - 1;
                    ties -= 1;
                }
            }
            // A whole vector is stored, which overwrites only what has been read already.
            let (to_lower, to_upper) = (lower_end..lower_end + LANES, upper_end..upper_end + LANES);
            let mask = mask64x8::from_bitmask(simd, is_lower);
            for axis in 0..3 {
                let values = f64x8::from_slice(simd, &position[axis][first..first + LANES]);
                values.compress(mask).store_slice(&mut position[axis][to_lower.clone()]);
                values.compress(!mask).store_slice(&mut upper_position[axis][to_upper.clone()]);
            }
            let mask = mask32x8::from_bitmask(simd, is_lower);
            let values = u32x8::from_slice(simd, &numbers[first..first + LANES]);
            values.compress(mask).store_slice(&mut numbers[to_lower]);
            values.compress(!mask).store_slice(&mut upper_numbers[to_upper]);
            lower_end += is_lower.count_ones() as usize;
            upper_end = first + LANES - lower_end;
        }
        for first in (0..len - lower).step_by(LANES) {
            let (from, to) = (first..first + LANES, lower + first..lower + first + LANES);
            for axis in 0..3 {
                position[axis][to.clone()].copy_from_slice(&upper_position[axis][from.clone()]);
            }
            numbers[to].copy_from_slice(&upper_numbers[from]);
        }
    }
}

/// The least and the greatest of some whole vectors.
#[inline(always)]
fn extent<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let first = f64x8::from_slice(simd, &values[..LANES]);
    let (mut low, mut high) = (first, first);
    for vector in values[LANES..].as_chunks::<LANES>().0 {
        let vector = f64x8::from_slice(simd, vector);
        (low, high) = (low.min(vector), high.max(vector));
    }
    (low.reduce_min(), high.reduce_max())
}

/// Finds the cut that has `lower` of the values below it. It guesses a coordinate and counts, and
/// each count narrows the values among which the cut can be.
#[inline(always)]
fn find_cut<S: Simd>(
    simd: S,
    values: &[f64],
    (mut low, mut high): (f64, f64),
    lower: usize,
) -> Cut {
    /// After this many guesses the values are evidently uneven, and bisection is faster.
    const EVEN_GUESSES: u32 = 5;
    let (mut below_low, mut up_to_high) = (0, values.len());
    let mut guesses = 0;
    while low < high {
        let even_share = ((lower - below_low) as f64 - 0.5) / (up_to_high - below_low - 1) as f64;
        let share = if guesses < EVEN_GUESSES { even_share } else { 0.5 };
        guesses += 1;
        let guess = low + (high - low) * share;
        let guess = if guess < high { guess } else { low };

        let (mut last_below, mut first_above) = (f64x8::splat(simd, low), f64x8::splat(simd, high));
        let mut count = 0;
        for vector in values.as_chunks::<LANES>().0 {
            let vector = f64x8::from_slice(simd, vector);
            let is_below = vector.simd_le(guess);
            count += is_below.to_bitmask().count_ones() as usize;
            last_below = is_below.select(last_below.max(vector), last_below);
            first_above = is_below.select(first_above, first_above.min(vector));
        }
        let (last_below, first_above) = (last_below.reduce_max(), first_above.reduce_min());
        if count == lower {
            return Cut { at: first_above, ties: 0 };
        }
        (low, below_low, high, up_to_high) = std::hint::select_unpredictable(
            count < lower,
            (first_above, count, high, up_to_high),
            (low, below_low, last_below, count),
        );
    }
    Cut { at: low, ties: lower - below_low }
}
