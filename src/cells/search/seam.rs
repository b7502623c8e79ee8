//! Keeps the neighbour relation mutual across the edge of a periodic box, which is its *seam*.
//!
//! Two entities on either side of the seam each see an image of the other. Shifting a position by
//! the period rounds it, so at a distance of almost exactly the radius, one can find the other in
//! range and not be found in turn. Such a pair are not neighbours.
//!
//! A block's kernel measures distances by itself, and knows nothing of this. So a block that has
//! such a pair is handed out one entity at a time, without the candidate that it must not count.

use super::Index;
use super::vectors::{Axes, lanes, level_off};
use crate::Result;
use crate::cells::Point;
use crate::cells::store::point_at;
use crate::fallible::{refill, try_push};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

/// One entity of a block, and a candidate that it finds in range and that does not find it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OneSided {
    pub lane: usize,
    pub slot: u32,
}

impl Index {
    /// Sets `images` to those of a block's candidates that lie beyond the seam.
    #[inline]
    pub(super) fn images_among(
        &self,
        edges: Edges,
        candidates: &[u32],
        images: &mut Vec<u32>,
    ) -> Result {
        refill(images, candidates.len())?;
        let (anchors, period) = (self.anchors(), self.geometry.period);
        let beyond = |axis: usize, slot: u32| {
            let anchor = anchors[axis][slot as usize];
            (anchor < 0.0) | (anchor >= period[axis])
        };
        // Free of branches on the candidates, which would be unpredictable.
        let mut count = 0;
        for &slot in candidates {
            images[count] = slot;
            let is_image =
                (0..3).fold(false, |any, axis| any | (edges.0[axis] && beyond(axis, slot)));
            count += usize::from(is_image);
        }
        images.truncate(count);
        Ok(())
    }

    /// The edges of the box that the entities of a block may be within reach of.
    #[inline]
    pub(super) fn edges_near(&self, own: &[u32]) -> Edges {
        let (anchors, period) = (self.anchors(), self.geometry.period);
        Edges(std::array::from_fn(|axis| {
            let is_near = |&slot: &u32| {
                let anchor = anchors[axis][slot as usize];
                (anchor <= self.reach) | (anchor >= period[axis] - self.reach)
            };
            period[axis] > 0.0 && own.iter().fold(false, |any, slot| any | is_near(slot))
        }))
    }

    /// Whether any of the `images` is so nearly one radius from an entity of a block that rounding
    /// could decide.
    #[inline(always)]
    pub(super) fn any_in_doubt<S: Simd, const D: usize>(
        &self,
        simd: S,
        position: Axes,
        own: &[u32],
        images: &[u32],
    ) -> bool {
        let (position, centres) = (level_off::<D>(position), lanes::<S, D>(simd, position, own));
        let mut least = f64x8::splat(simd, f64::MAX);
        for &slot in images {
            let mut excess = f64x8::splat(simd, -self.radius * self.radius);
            for axis in 0..D {
                let offset =
                    f64x8::from_slice(simd, &centres[axis]) - position[axis][slot as usize];
                excess = offset.mul_add(offset, excess);
            }
            least = least.min(excess.abs());
        }
        least.reduce_min() <= self.doubt()
    }

    /// More than rounding can change a squared distance of about one radius by.
    fn doubt(&self) -> f64 {
        let longest_period = self.geometry.period.into_iter().fold(0.0, f64::max);
        let rounding = 16.0 * f64::EPSILON * longest_period;
        rounding * (self.radius + rounding)
    }

    /// Adds a block's pairs with the `images` that only its own entities find in range.
    #[cold]
    pub(super) fn find_one_sided(
        &self,
        own: &[u32],
        images: &[u32],
        found: &mut Vec<OneSided>,
    ) -> Result {
        let at = |slot: u32| point_at(self.table.position(), slot as usize);
        let (limit, doubt) = (self.radius * self.radius, self.doubt());
        for (lane, &own) in own.iter().enumerate() {
            for &slot in images {
                if !(limit - doubt..=limit).contains(&squared_distance(at(own), at(slot))) {
                    continue;
                }
                let (original, shift) = self.origin_of(slot)?;
                let own_image: Point = std::array::from_fn(|axis| at(own)[axis] - shift[axis]);
                if squared_distance(at(original), own_image) > limit {
                    try_push(found, OneSided { lane, slot })?;
                }
            }
        }
        Ok(())
    }
}

/// For each axis, whether one of its edges is near.
#[derive(Clone, Copy)]
pub(super) struct Edges([bool; 3]);

impl Edges {
    pub fn any(self) -> bool {
        self.0.contains(&true)
    }
}

/// It takes the same steps as the lists and a block's kernel do.
fn squared_distance(from: Point, to: Point) -> f64 {
    let [x, y, z] = std::array::from_fn(|axis| to[axis] - from[axis]);
    x * x + y * y + z * z
}
