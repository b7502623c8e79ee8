//! Finds the entities that have left their cell.

use super::geometry::{Bounds, Geometry};
use super::live_cell::LiveCell;
use super::{LANES, SimdLevel};
use crate::Result;
use crate::fallible::try_push;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

/// Entities whose verdicts fit in one word.
const CHUNK: usize = u64::BITS as usize;

/// The ascending rows that are outside the cell, the periodic box or the range of positions. A
/// coordinate that is NaN counts as outside.
pub(super) fn rows_outside(
    cell: &LiveCell,
    geometry: &Geometry,
    simd: SimdLevel,
) -> Result<Vec<u32>> {
    let (Bounds { min, max }, range) = (cell.bounds(), geometry.range());
    let limits: [_; 3] = std::array::from_fn(|axis| {
        let end = Some(geometry.period[axis]).filter(|&period| period > 0.0);
        (min[axis].max(-range), max[axis].min(end.unwrap_or(range.next_up())))
    });
    let (position, len, mut rows) = (cell.table.position(), cell.table.len(), Vec::new());
    dispatch!(simd.level(), simd => {
        for start in (0..len).step_by(CHUNK) {
            let (end, mut outside) = (len.min(start + CHUNK), 0);
            for axis in 0..geometry.dimensions {
                outside |= beyond(simd, &position[axis][start..end], limits[axis]);
            }
            while outside != 0 {
                try_push(&mut rows, start as u32 + outside.trailing_zeros())?;
                outside &= outside - 1;
            }
        }
        Ok(rows)
    })
}

/// One bit for each value that is not from `min` up to but not including `max`.
#[inline(always)]
fn beyond<S: Simd>(simd: S, values: &[f64], (min, max): (f64, f64)) -> u64 {
    let ((vectors, rest), mut bits) = (values.as_chunks::<LANES>(), 0);
    for value in rest.iter().rev() {
        bits = bits << 1 | u64::from(!(min..max).contains(value));
    }
    for vector in vectors.iter().rev() {
        let vector = f64x8::from_slice(simd, vector);
        let inside =
            vector.simd_ge(f64x8::splat(simd, min)) & vector.simd_lt(f64x8::splat(simd, max));
        bits = bits << LANES | (inside.to_bitmask() ^ 0xff);
    }
    bits
}
