//! The shape of one space: where its areas lie, and how it wraps around.
//!
//! The face between cells `i - 1` and `i` of a depth is `i * side`, rounded. Every question is
//! answered by comparing with that number, so the bounds that a user reads are exact, and a face
//! is the same number at every depth.

use super::area::Area;
use super::bounds::{Bounds, Point};
use crate::{Error, ErrorKind};
use std::ops::{Range, RangeInclusive};

/// Up to this index, a face's index is exact as an `f64`.
const LARGEST_INDEX: i64 = 1 << 52;

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    dimensions: usize,
    period: Point,
    cell_size: f64,
    max_depth: u32,
}

impl Geometry {
    pub fn new(dimensions: usize, period: Point, cell_size: f64, max_depth: u32) -> Self {
        Self { dimensions, period, cell_size, max_depth }
    }

    #[inline]
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The size of the periodic box. It is 0 along an axis that does not wrap.
    #[inline]
    pub fn period(&self) -> Point {
        self.period
    }

    /// The coordinates that an entity may have along an axis.
    #[inline]
    pub fn range_along(&self, axis: usize) -> RangeInclusive<f64> {
        let largest = LARGEST_INDEX as f64 * self.cell_size;
        // In a period that is longer than this, a negative coordinate could wrap to a larger one.
        if self.period[axis] > largest { 0.0..=largest } else { -largest..=largest }
    }

    /// False for NaN too.
    #[inline]
    pub fn in_range(&self, point: Point) -> bool {
        (0..3).all(|axis| self.range_along(axis).contains(&point[axis]))
    }

    /// The error for a position that is out of range. `entity` names whoever is there.
    pub fn bad_position(&self, entity: &str, point: Point) -> Error {
        let is_bad = |&axis: &usize| !self.range_along(axis).contains(&point[axis]);
        let (lowest, largest) = self.range_along((0..3).find(is_bad).unwrap_or(0)).into_inner();
        let point = &point[..self.dimensions];
        let message = format!(
            "{entity} is at {point:?}, but a coordinate must be from {lowest:e} to {largest:e}"
        );
        Error::new(ErrorKind::BadPosition, message)
    }

    /// The coordinates along an axis that are in range, and inside the periodic box.
    pub fn inside_along(&self, axis: usize) -> Range<f64> {
        let (period, (lowest, largest)) = (self.period[axis], self.range_along(axis).into_inner());
        let end = largest.next_up();
        if period > 0.0 { 0.0..period.min(end) } else { lowest..end }
    }

    /// The same place, inside the periodic box.
    #[inline]
    pub fn wrap(&self, point: Point) -> Point {
        [self.wrap_along(0, point[0]), self.wrap_along(1, point[1]), self.wrap_along(2, point[2])]
    }

    /// A position as the host sees it. One that has ended the run is shown as it is.
    #[inline]
    pub fn as_shown(&self, point: Point) -> Point {
        if self.in_range(point) { self.wrap(point) } else { point }
    }

    #[inline]
    pub fn wrap_along(&self, axis: usize, coordinate: f64) -> f64 {
        let period = self.period[axis];
        if period == 0.0 || (0.0..period).contains(&coordinate) {
            return coordinate;
        }
        // This avoids `%`, which the compiler would run ahead of the test above, even for a period
        // of 0. MinGW computes that in the x87 unit, where it would trigger the host's traps.
        let remainder = libm::fmod(coordinate, period);
        let wrapped = if remainder < 0.0 { remainder + period } else { remainder };
        // A tiny negative coordinate rounds up to the period itself.
        if wrapped < period { wrapped } else { 0.0 }
    }

    /// The shortest way from one point to another, which may cross the edge of the periodic box.
    #[inline]
    pub fn offset(&self, from: Point, to: Point) -> Point {
        std::array::from_fn(|axis| self.shortest_along(axis, to[axis] - from[axis]))
    }

    /// The shortest way along an axis that leads to the same place as this one.
    #[inline]
    pub fn shortest_along(&self, axis: usize, way: f64) -> f64 {
        let period = self.period[axis];
        let crosses = period > 0.0 && way.abs() > period / 2.0;
        if crosses { way - period * (way / period).round() } else { way }
    }

    /// Whether there is more than one largest area along an axis.
    pub fn has_borders_along(&self, axis: usize) -> bool {
        self.period[axis] == 0.0 || self.period[axis] > self.cell_size
    }

    /// How many steps of this size take a point out of a largest area, if `most` are enough.
    #[inline]
    pub fn steps_to_leave(&self, area: Area, point: Point, step: Point, most: u64) -> Option<u64> {
        let Bounds { min, max } = self.bounds_in_box(area);
        let along = |axis: usize| {
            let speed = step[axis].abs();
            let is_rising = step[axis] > 0.0;
            let way = if is_rising { max[axis] - point[axis] } else { point[axis] - min[axis] };
            if speed == 0.0 || way > speed * most as f64 || !self.has_borders_along(axis) {
                return None;
            }
            // The lower face is inside, and the upper one is outside.
            let steps = if is_rising { (way / speed).ceil() } else { (way / speed).floor() + 1.0 };
            Some((steps as u64).max(1))
        };
        (0..self.dimensions).filter_map(along).min().filter(|&steps| steps <= most)
    }

    /// The offsets of the periodic box and of its copies all around.
    pub fn shifts(&self) -> impl Iterator<Item = Point> + use<> {
        let period = self.period;
        let steps = (0..27).map(|code| [code % 3, code / 3 % 3, code / 9].map(|step| step - 1));
        steps
            .filter(move |steps| (0..3).all(|axis| steps[axis] == 0 || period[axis] > 0.0))
            .map(move |steps| std::array::from_fn(|axis| f64::from(steps[axis]) * period[axis]))
    }

    #[inline]
    fn face(&self, depth: u32, index: i64) -> f64 {
        // This is 2 to the power of minus `depth`, so multiplying by it rounds nothing.
        let fraction = f64::from_bits(u64::from(1023 - depth) << 52);
        index as f64 * (self.cell_size * fraction)
    }

    pub fn bounds(&self, area: Area) -> Bounds {
        let corner = |step| {
            let face = |axis: usize| self.face(area.depth, area.index[axis] + step);
            std::array::from_fn(|axis| if axis < self.dimensions { face(axis) } else { 0.0 })
        };
        Bounds { min: corner(0), max: corner(1) }
    }

    /// The part of an area that is inside the periodic box.
    pub fn bounds_in_box(&self, area: Area) -> Bounds {
        let limit = self.period.map(|period| if period > 0.0 { period } else { f64::INFINITY });
        let Bounds { min, max } = self.bounds(area);
        let [min, max] =
            [min, max].map(|corner| std::array::from_fn(|axis| corner[axis].min(limit[axis])));
        Bounds { min, max }
    }

    /// The largest area around a point that is in range.
    #[inline]
    pub fn root_at(&self, point: Point) -> Area {
        let index = point.map(|coordinate| {
            let mut index = (coordinate / self.cell_size) as i64;
            while coordinate < self.face(0, index) {
                index -= 1;
            }
            while coordinate >= self.face(0, index + 1) {
                index += 1;
            }
            index
        });
        Area { depth: 0, index }
    }

    /// The child of `area` that holds a point of it.
    #[inline]
    pub fn child_at(&self, area: Area, point: Point) -> Area {
        let depth = area.depth + 1;
        let half = |axis: usize| {
            let lower = area.index[axis] * 2;
            lower + i64::from(point[axis] >= self.face(depth, lower + 1))
        };
        Area { depth, index: std::array::from_fn(half) }
    }

    pub fn children_per_cell(&self) -> usize {
        1 << self.dimensions
    }

    pub fn children(&self, area: Area) -> impl Iterator<Item = Area> + use<> {
        (0..self.children_per_cell() as i64).map(move |corner| Area {
            depth: area.depth + 1,
            index: std::array::from_fn(|axis| area.index[axis] * 2 + (corner >> axis & 1)),
        })
    }

    /// An area cannot split at the depth limit, or where an `f64` could not tell its children
    /// apart.
    pub fn can_split(&self, area: Area) -> bool {
        area.depth < self.max_depth && area.index.iter().all(|i| i.abs() < LARGEST_INDEX / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_point_is_inside_the_bounds_of_its_area_at_every_depth(
            cell_size in prop_oneof![Just(0.1), Just(1.0), 1e-3..1e3],
            faces in -1_000_000i64..1_000_000,
            scale in prop_oneof![Just(1.0), Just(0.125), Just(1e9)],
            nudge in 0..3usize,
        ) {
            let geometry = Geometry::new(3, [0.0; 3], cell_size, 16);
            let on_face = faces as f64 * scale * cell_size;
            let point = [[on_face.next_down(), on_face, on_face.next_up()][nudge], -0.0, 0.3];
            let mut area = geometry.root_at(point);
            loop {
                let Bounds { min, max } = geometry.bounds(area);
                prop_assert!((0..3).all(|axis| (min[axis]..max[axis]).contains(&point[axis])));
                if !geometry.can_split(area) {
                    break;
                }
                let child = geometry.child_at(area, point);
                prop_assert_eq!(child.parent(), Some(area));
                area = child;
            }
        }
    }
}
