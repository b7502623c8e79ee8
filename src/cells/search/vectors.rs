//! Small vector operations that the searches and the sort share.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

/// The entities in a block.
pub const LANES: usize = 8;

/// Coordinates by axis and slot, with [`LANES`] spare rows. In 2D the last axis is empty.
pub(super) type Axes<'a> = [&'a [f64]; 3];

/// Runs `body` compiled for an index's SIMD level, with a constant for its number of dimensions.
macro_rules! by_dimensions {
    ($index:expr, $simd:ident, $dimensions:ident => $body:expr) => {
        if $index.geometry.dimensions == 2 {
            const $dimensions: usize = 2;
            fearless_simd::dispatch!($index.level, $simd => $body)
        } else {
            const $dimensions: usize = 3;
            fearless_simd::dispatch!($index.level, $simd => $body)
        }
    };
}
pub(super) use by_dimensions;

/// A bit for each of the first `count` lanes.
#[inline(always)]
pub(super) fn lowest_bits(count: usize) -> u64 {
    (1 << count.min(LANES)) - 1
}

/// The first `D` axes, so that the compiler knows them to be equally long and checks a slot once.
#[inline(always)]
pub(super) fn level_off<const D: usize>([x, y, z]: Axes) -> Axes {
    [x, &y[..x.len()], if D == 3 { &z[..x.len()] } else { &[] }]
}

/// The coordinates at up to [`LANES`] ascending slots. Spare lanes repeat the last.
#[inline(always)]
pub(super) fn lanes<S: Simd, const D: usize>(
    simd: S,
    axes: Axes,
    slots: &[u32],
) -> [[f64; LANES]; 3] {
    let (first, last) = (slots[0] as usize, slots[slots.len() - 1] as usize);
    let used = mask64x8::from_bitmask(simd, lowest_bits(slots.len()));
    let mut values = [[0.0; LANES]; 3];
    for (values, axis) in values[..D].iter_mut().zip(&axes) {
        if last - first < slots.len() {
            let adjacent = f64x8::from_slice(simd, &axis[first..first + LANES]);
            used.select(adjacent, f64x8::splat(simd, axis[last])).store_slice(values);
        } else {
            values.fill(axis[last]);
            values.iter_mut().zip(slots).for_each(|(value, &slot)| *value = axis[slot as usize]);
        }
    }
    values
}

/// The least and the greatest of some finite values. Both are 0 if there are none.
#[inline(always)]
pub(crate) fn extent<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let Some(last) = values.len().checked_sub(1) else { return (0.0, 0.0) };
    let mut tail = [0.0; LANES];
    for (back, value) in tail.iter_mut().enumerate() {
        *value = values[last.saturating_sub(back)];
    }
    let tail = f64x8::from_slice(simd, &tail);
    let (mut low, mut high) = (tail, tail);
    for chunk in values.as_chunks::<LANES>().0 {
        let chunk = f64x8::from_slice(simd, chunk);
        (low, high) = (low.min(chunk), high.max(chunk));
    }
    (low.reduce_min(), high.reduce_max())
}
