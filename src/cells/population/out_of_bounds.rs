//! Finds the entities that have left their cell, and those that have moved far from their anchors.

use crate::Result;
use crate::cells::geometry::{Bounds, Geometry};
use crate::cells::simd::{LANES, SimdLevel};
use crate::cells::store::{Coordinates, Table};
use crate::fallible::try_push;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

/// This many rows are tested together, with one bit of a word for each.
const CHUNK: usize = u64::BITS as usize;

/// The ascending rows that are outside the bounds, outside the periodic box or out of range. A
/// coordinate that is NaN counts as outside.
pub(super) fn rows_outside(
    coordinates: [&[f64]; 3],
    Bounds { min, max }: Bounds,
    geometry: &Geometry,
    simd: SimdLevel,
) -> Result<Vec<u32>> {
    let limits: [_; 3] = std::array::from_fn(|axis| {
        let inside = geometry.inside_along(axis);
        (min[axis].max(inside.start), max[axis].min(inside.end))
    });
    let len = coordinates[0].len();
    let mut rows = Vec::new();
    dispatch!(simd.level(), simd => {
        for start in (0..len).step_by(CHUNK) {
            let end = len.min(start + CHUNK);
            let mut outside = 0;
            for axis in 0..geometry.dimensions() {
                outside |= beyond(simd, &coordinates[axis][start..end], limits[axis]);
            }
            while outside != 0 {
                try_push(&mut rows, start as u32 + outside.trailing_zeros())?;
                outside &= outside - 1;
            }
        }
        Ok(rows)
    })
}

/// One bit for each value that is below `min`, or is not below `max`.
#[inline(always)]
fn beyond<S: Simd>(simd: S, values: &[f64], (min, max): (f64, f64)) -> u64 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut bits = 0;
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

/// Whether every entity is at most `distance` from its anchor.
pub(super) fn all_near_anchors(table: &Table, distance: f64, simd: SimdLevel) -> bool {
    let limit = distance * distance;
    let [x, y, z] = table.position();
    let [anchor_x, anchor_y, anchor_z] = table.coordinates(Coordinates::Anchor);
    let in_plane = x.iter().zip(anchor_x).zip(y.iter().zip(anchor_y));
    let in_plane = in_plane.map(|((x, ax), (y, ay))| (x - ax).powi(2) + (y - ay).powi(2));
    // These loops do not end early, so that they can use vectors.
    simd.run(
        #[inline(always)]
        || {
            let mut all_near = true;
            if z.is_empty() {
                for square in in_plane {
                    all_near &= square <= limit;
                }
            } else {
                for (square, (z, az)) in in_plane.zip(z.iter().zip(anchor_z)) {
                    all_near &= square + (z - az).powi(2) <= limit;
                }
            }
            all_near
        },
    )
}
