//! Where cells lie.
//!
//! The face between cells `i - 1` and `i` of a depth is `i * side`, rounded. Every question is
//! answered by comparing with that number, so the bounds that a user reads are exact, and a face
//! is the same number at every depth.

use super::{CellInfo, OctreeParams};
use serde::{Deserialize, Serialize};

/// A position. In 2D the last coordinate is 0.
pub type Point = [f64; 3];

/// Up to this index, a face's index is exact as an `f64`.
const LARGEST_INDEX: i64 = 1 << 52;

/// A cube of the octree, whether or not a cell is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Area {
    pub depth: u32,
    pub index: [i64; 3],
}

impl Area {
    pub fn parent(self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, index: self.index.map(|i| i >> 1) })
    }
}

/// Half-open on each axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    pub fn of_point(point: Point) -> Self {
        Self { min: point, max: point }
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { min: self.min.map(|c| c - margin), max: self.max.map(|c| c + margin) }
    }

    pub fn shifted(self, shift: Point) -> Self {
        let [min, max] = [self.min, self.max]
            .map(|corner| std::array::from_fn(|axis| corner[axis] + shift[axis]));
        Self { min, max }
    }

    #[inline]
    pub fn holds(&self, point: Point, dimensions: usize) -> bool {
        (0..dimensions).all(|axis| (self.min[axis]..self.max[axis]).contains(&point[axis]))
    }

    pub fn union(self, other: Self) -> Self {
        let min = std::array::from_fn(|axis| self.min[axis].min(other.min[axis]));
        Self { min, max: std::array::from_fn(|axis| self.max[axis].max(other.max[axis])) }
    }

    /// Whether they overlap or share a face.
    pub fn meets(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.min[axis] <= other.max[axis] && other.min[axis] <= self.max[axis])
    }

    /// The nearest point inside.
    pub fn clamp(&self, point: Point) -> Point {
        std::array::from_fn(|axis| point[axis].min(self.max[axis].next_down()).max(self.min[axis]))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub dimensions: usize,
    pub period: Point,
    cell_size: f64,
    max_depth: u32,
    margin: f64,
}

impl Geometry {
    pub fn new(params: &OctreeParams) -> Self {
        let OctreeParams { dimensions, period, cell_size, max_depth, .. } = *params;
        Self { dimensions, period, cell_size, max_depth, margin: params.margin() }
    }

    /// The largest coordinate that an entity may have.
    pub fn range(&self) -> f64 {
        LARGEST_INDEX as f64 * self.cell_size
    }

    pub fn in_range(&self, point: Point) -> bool {
        point.iter().all(|coordinate| coordinate.abs() <= self.range())
    }

    /// The same place, inside the periodic box.
    #[inline]
    pub fn wrap(&self, point: Point) -> Point {
        [self.wrap_along(0, point[0]), self.wrap_along(1, point[1]), self.wrap_along(2, point[2])]
    }

    #[inline]
    pub fn wrap_along(&self, axis: usize, coordinate: f64) -> f64 {
        let period = self.period[axis];
        if period == 0.0 || (0.0..period).contains(&coordinate) {
            return coordinate;
        }
        // The compiler would run `%` ahead of the test above, also for a period of 0, and MinGW
        // computes it in the x87 unit, whose traps are the host's.
        let remainder = libm::fmod(coordinate, period);
        let wrapped = if remainder < 0.0 { remainder + period } else { remainder };
        // A tiny negative coordinate rounds up to the period itself.
        if wrapped < period { wrapped } else { 0.0 }
    }

    /// The shortest way from one point to another, which may cross the edge of the periodic box.
    #[inline]
    pub fn offset(&self, from: Point, to: Point) -> Point {
        std::array::from_fn(|axis| {
            let (way, period) = (to[axis] - from[axis], self.period[axis]);
            let crosses = period > 0.0 && way.abs() > period / 2.0;
            if crosses { way - period * (way / period).round() } else { way }
        })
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
            let (speed, is_rising) = (step[axis].abs(), step[axis] > 0.0);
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
        // A power of two, so dividing by it rounds nothing.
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

    /// What a worker is told of an area.
    pub fn info(&self, area: Area, requested_tick: u64) -> CellInfo {
        let Bounds { min, max } = self.bounds(area);
        CellInfo { min, max, margin: self.margin, depth: area.depth.into(), requested_tick }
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

    /// False at the depth limit, and where an `f64` could not tell the children apart.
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
            let geometry = Geometry::new(&OctreeParams { cell_size, ..OctreeParams::default() });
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
