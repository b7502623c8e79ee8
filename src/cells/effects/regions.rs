//! Finds the messages to regions that reach each entity.

use super::message::Address;
use crate::Result;
use crate::cells::geometry::{Bounds, BoxTree, Geometry, Point};
use crate::cells::simd::{LANES, SimdLevel, extent};
use crate::fallible::{try_extend, try_push};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};
use std::ops::Range;

/// This is beyond every position, and is still small enough to square.
const FAR: f64 = 1e120;
/// This many entities share one search, since rows that follow each other are mostly close
/// together.
pub(super) const BATCH: usize = 256;
/// With this many regions near a batch, a search for each entity is faster.
const TOO_MANY: usize = 4096;
/// This many entities are tested together, with one bit of a word for each.
const WORD: usize = u64::BITS as usize;

/// A region, or one periodic copy of it.
#[derive(Clone, Copy)]
struct Shape {
    address: Address,
    /// Along these axes the points are shifted down by the period, instead of the ball being
    /// shifted up. So two entities on either side of the box's edge compute the same distance, and
    /// round it alike.
    lowers_points: [bool; 3],
}

/// A shape that a message is sent to.
struct Piece {
    shape: Shape,
    message: u32,
}

pub(crate) struct Regions {
    pieces: BoxTree<Piece>,
}

impl Regions {
    pub fn new(
        geometry: &Geometry,
        addresses: impl Iterator<Item = (Address, u32)>,
    ) -> Result<Self> {
        let shifts = Vec::from_iter(geometry.shifts());
        let mut pieces = Vec::new();
        for (address, message) in addresses {
            for (shape, Bounds { min, max }) in
                shifts.iter().filter_map(|&s| shifted(geometry, address, s))
            {
                let period = geometry.period();
                let meets_box = |axis: usize| {
                    period[axis] == 0.0 || (max[axis] >= 0.0 && min[axis] < period[axis])
                };
                if (0..3).all(meets_box) {
                    let [min, max] = [min, max].map(|corner| corner.map(|c| c.clamp(-FAR, FAR)));
                    try_push(&mut pieces, (Bounds { min, max }, Piece { shape, message }))?;
                }
            }
        }
        Ok(Self { pieces: BoxTree::new(pieces)? })
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The messages whose regions may reach into the bounds, perhaps more than once.
    pub fn touching(&self, bounds: Bounds) -> impl Iterator<Item = u32> {
        self.pieces.meeting(bounds).map(|(_, piece)| piece.message)
    }

    /// Boxes that together hold all regions.
    pub fn bounds(&self) -> impl Iterator<Item = Bounds> {
        self.pieces.meeting(Bounds::of_point([0.0; 3]).widened(FAR)).map(|(bounds, _)| *bounds)
    }

    /// The rows of the positions that are in any region, perhaps more than once.
    pub fn rows_inside(
        &self,
        geometry: &Geometry,
        simd: SimdLevel,
        position: [&[f64]; 3],
    ) -> Result<Vec<usize>> {
        let mut finder = self.finder(geometry);
        let (mut rows, mut found) = (Vec::new(), Vec::new());
        for first in (0..position[0].len()).step_by(BATCH) {
            let batch = (position, first..position[0].len().min(first + BATCH));
            dispatch!(simd.level(), simd => finder.find(simd, batch, |_| (), &mut found))?;
            try_extend(&mut rows, found.drain(..).map(|(place, _)| first + place as usize))?;
        }
        Ok(rows)
    }

    pub(super) fn finder<'a>(&'a self, geometry: &'a Geometry) -> Finder<'a> {
        Finder { regions: self, geometry, points: [[0.0; BATCH]; 3], near: Vec::new() }
    }
}

/// Finds the regions around the entities of a batch.
pub(super) struct Finder<'a> {
    regions: &'a Regions,
    geometry: &'a Geometry,
    /// The batch's wrapped positions, by axis.
    points: [[f64; BATCH]; 3],
    near: Vec<&'a Piece>,
}

impl Finder<'_> {
    /// Adds each entity's place in the batch with each message that reaches it, perhaps more than
    /// once. One entity's messages come in the `order` of their numbers.
    #[inline(always)]
    pub fn find<S: Simd, K: Ord>(
        &mut self,
        simd: S,
        (position, rows): ([&[f64]; 3], Range<usize>),
        order: impl Fn(u32) -> K,
        found: &mut Vec<(u32, u32)>,
    ) -> Result {
        for (axis, column) in position[..self.geometry.dimensions()].iter().enumerate() {
            let points = &mut self.points[axis][..rows.len()];
            points.copy_from_slice(&column[rows.clone()]);
            if self.geometry.period()[axis] > 0.0 {
                points.iter_mut().for_each(|c| *c = self.geometry.wrap_along(axis, *c));
            }
        }
        let together = self.search(simd, 0..rows.len(), TOO_MANY)?;
        let size = if together { rows.len() } else { 1 };
        for first in (0..rows.len()).step_by(size) {
            if !together {
                self.search(simd, first..first + 1, usize::MAX)?;
            }
            self.near.sort_unstable_by_key(|piece| order(piece.message));
            for &&Piece { shape, message } in &self.near {
                found.try_reserve(size)?;
                for start in (first..first + size).step_by(WORD) {
                    let mut inside =
                        self.holds(simd, shape, start..(first + size).min(start + WORD));
                    while inside != 0 {
                        found.push((start as u32 + inside.trailing_zeros(), message));
                        inside &= inside - 1;
                    }
                }
            }
        }
        Ok(())
    }

    /// Notes the pieces that meet the bounds of some points. It gives up, and gives false, if there
    /// are more than `most`.
    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, points: Range<usize>, most: usize) -> Result<bool> {
        let (mut min, mut max) = ([0.0; 3], [0.0; 3]);
        for axis in 0..3 {
            (min[axis], max[axis]) = extent(simd, &self.points[axis][points.clone()]);
        }
        self.near.clear();
        for (_, piece) in self.regions.pieces.meeting(Bounds { min, max }) {
            try_push(&mut self.near, piece)?;
            if self.near.len() > most {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A bit for each of up to [`WORD`] points that the region holds.
    #[inline(always)]
    fn holds<S: Simd>(&self, simd: S, shape: Shape, points: Range<usize>) -> u64 {
        let lowering: Point = std::array::from_fn(|axis| {
            if shape.lowers_points[axis] { self.geometry.period()[axis] } else { 0.0 }
        });
        let skipped = points.start % LANES;
        let mut bits = 0;
        for vector in (points.start / LANES..points.end.div_ceil(LANES)).rev() {
            let mut along = [f64x8::splat(simd, 0.0); 3];
            for (along, points) in along.iter_mut().zip(&self.points) {
                *along = f64x8::from_slice(simd, &points[vector * LANES..][..LANES]);
            }
            let inside = match shape.address {
                Address::Entity(_) => 0,
                // In 2D a ball's centre has no z, as the points have none.
                Address::Ball { centre, radius } => {
                    let x = along[0] - lowering[0] - centre[0];
                    let y = along[1] - lowering[1] - centre[1];
                    let z = along[2] - lowering[2] - centre[2];
                    (x * x + y * y + z * z).simd_le(radius * radius).to_bitmask()
                }
                Address::Box { min, max } => {
                    let mut inside = u64::MAX;
                    for axis in 0..self.geometry.dimensions() {
                        let along = along[axis];
                        inside &=
                            (along.simd_ge(min[axis]) & along.simd_lt(max[axis])).to_bitmask();
                    }
                    inside
                }
            };
            bits = bits << LANES | inside;
        }
        (bits >> skipped) & (u64::MAX >> (WORD - points.len()))
    }
}

/// Brings a region into the periodic box and then shifts it. It also gives bounds that surely hold
/// it. It may give nothing for a region that is empty.
fn shifted(geometry: &Geometry, address: Address, shift: Point) -> Option<(Shape, Bounds)> {
    let moved = |point: Point, shift: Point| {
        let in_space = |axis| axis < geometry.dimensions();
        std::array::from_fn(|axis| if in_space(axis) { point[axis] + shift[axis] } else { 0.0 })
    };
    match address {
        Address::Entity(_) => None,
        Address::Ball { centre, radius } => {
            let wrapped = geometry.wrap(centre);
            let place: Point = moved(wrapped, shift);
            let rounding = shift.into_iter().fold(0.0, f64::max) * 4.0 * f64::EPSILON;
            let bounds =
                Bounds { min: place, max: place }.widened(radius * (1.0 + 1e-9) + rounding);
            let centre = moved(wrapped, shift.map(|shift| shift.min(0.0)));
            let lowers_points = shift.map(|shift| shift > 0.0);
            Some((Shape { address: Address::Ball { centre, radius }, lowers_points }, bounds))
        }
        Address::Box { mut min, mut max } => {
            // The box moves in one step, so that the copy which stays in place keeps its exact edges.
            let mut shift = shift;
            for (axis, period) in
                geometry.period().into_iter().enumerate().filter(|(_, p)| *p > 0.0)
            {
                // The width between two equal infinities is NaN, and would count as a whole period.
                if min[axis] == max[axis] {
                    return None;
                }
                if max[axis] - min[axis] < period {
                    shift[axis] -= min[axis].div_euclid(period) * period;
                } else {
                    (min[axis], max[axis]) = (0.0, period);
                }
            }
            let (min, max) = (moved(min, shift), moved(max, shift));
            let shape = Shape { address: Address::Box { min, max }, lowers_points: [false; 3] };
            Some((shape, Bounds { min, max }))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_across_the_seam_has_its_lower_edge_and_not_its_upper() {
        let geometry = Geometry::new(2, [100.0, 100.0, 0.0], 10.0, 4);
        for edge in (1..10).map(|tenths| f64::from(tenths) / 10.0) {
            let region = Address::Box { min: [-1.0, 0.0, 0.0], max: [edge, 2.0, 0.0] };
            let regions = Regions::new(&geometry, [(region, 0)].into_iter()).unwrap();
            let points = [&[99.0, edge.next_down(), edge][..], &[1.0; 3], &[]];
            let mut rows = regions.rows_inside(&geometry, SimdLevel::best(), points).unwrap();
            rows.sort_unstable();
            assert_eq!(rows, [0, 1]);
        }
    }

    #[test]
    fn an_empty_box_at_infinity_holds_nobody_in_a_periodic_space() {
        let geometry = Geometry::new(2, [10.0, 10.0, 0.0], 10.0, 4);
        let rows_between = |from: f64, to: f64| {
            let region = Address::Box { min: [from, 0.0, 0.0], max: [to, 10.0, 0.0] };
            let regions = Regions::new(&geometry, [(region, 0)].into_iter()).unwrap();
            regions.rows_inside(&geometry, SimdLevel::best(), [&[1.0], &[1.0], &[]]).unwrap()
        };
        assert_eq!(rows_between(f64::NEG_INFINITY, f64::INFINITY), [0]);
        assert!(rows_between(f64::INFINITY, f64::INFINITY).is_empty());
        assert!(rows_between(f64::NEG_INFINITY, f64::NEG_INFINITY).is_empty());
    }
}
