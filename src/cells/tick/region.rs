//! Which messages to regions reach a point.

use super::Address;
use crate::cells::Point;
use crate::cells::geometry::{Bounds, Geometry};
use crate::cells::store::Table;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use std::ops::Range;

/// Beyond every position, and small enough to square.
const FAR: f64 = 1e120;
/// Entities that share one search.
const BATCH: usize = 16;
/// With this many regions near a batch, a search for each entity is faster.
const TOO_MANY: usize = 96;

/// A region, or one periodic copy of it, and the number of its message.
type Piece = GeomWithData<Rectangle<Point>, (Address, u32)>;

pub(super) struct Regions {
    pieces: RTree<Piece>,
}

impl Regions {
    pub fn new(geometry: &Geometry, addresses: impl Iterator<Item = (Address, u32)>) -> Self {
        let (mut pieces, shifts) = (Vec::new(), geometry.shifts().collect::<Vec<_>>());
        for (address, letter) in addresses {
            for (copy, Bounds { min, max }) in
                shifts.iter().filter_map(|&s| shifted(geometry, address, s))
            {
                let period = geometry.period;
                let meets_box = |axis: usize| {
                    period[axis] == 0.0 || (max[axis] >= 0.0 && min[axis] < period[axis])
                };
                if (0..3).all(meets_box) {
                    let [min, max] = [min, max].map(|corner| corner.map(|c| c.clamp(-FAR, FAR)));
                    pieces.push(Piece::new(Rectangle::from_corners(min, max), (copy, letter)));
                }
            }
        }
        Self { pieces: RTree::bulk_load(pieces) }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.size() == 0
    }

    /// The messages whose regions may reach into the bounds, perhaps more than once.
    pub fn touching(&self, Bounds { min, max }: Bounds) -> impl Iterator<Item = u32> {
        self.pieces
            .locate_in_envelope_intersecting(AABB::from_corners(min, max))
            .map(|piece| piece.data.1)
    }

    pub fn finder<'a>(&'a self, geometry: &'a Geometry, table: &'a Table) -> Finder<'a> {
        let (points, near) = ([[0.0; 3]; BATCH], Vec::new());
        Finder { regions: self, geometry, table, rows: 0..0, points, near }
    }
}

/// Finds the regions around a table's entities. Rows that follow each other are mostly close
/// together, so one search of the tree serves a batch of them.
pub(super) struct Finder<'a> {
    regions: &'a Regions,
    geometry: &'a Geometry,
    table: &'a Table,
    /// The batch, its wrapped positions, and the pieces that meet their bounds.
    rows: Range<usize>,
    points: [Point; BATCH],
    near: Vec<(Address, u32)>,
}

impl Finder<'_> {
    /// Adds the messages whose regions hold an entity, in no order and perhaps more than once.
    pub fn find(&mut self, row: usize, found: &mut Vec<u32>) {
        if !self.rows.contains(&row) {
            self.take_batch(row);
        }
        let (point, dimensions) = (self.points[row - self.rows.start], self.geometry.dimensions);
        let letter = |&(address, letter): &(Address, u32)| {
            holds(address, point, dimensions).then_some(letter)
        };
        if self.near.len() < TOO_MANY {
            found.extend(self.near.iter().filter_map(letter));
        } else {
            let pieces =
                self.regions.pieces.locate_in_envelope_intersecting(AABB::from_point(point));
            found.extend(pieces.filter_map(|piece| letter(&piece.data)));
        }
    }

    fn take_batch(&mut self, first: usize) {
        self.rows = first..self.table.len().min(first + BATCH);
        for (point, row) in self.points.iter_mut().zip(self.rows.clone()) {
            *point = self.geometry.wrap(self.table.point(row));
        }
        let bounds = AABB::from_points(&self.points[..self.rows.len()]);
        let pieces = self.regions.pieces.locate_in_envelope_intersecting(bounds);
        self.near.clear();
        self.near.extend(pieces.map(|piece| piece.data).take(TOO_MANY));
    }
}

/// In 2D a ball's centre has no z, as the point has none.
#[inline]
fn holds(address: Address, point: Point, dimensions: usize) -> bool {
    match address {
        Address::Entity(_) => false,
        Address::Ball { centre, radius } => {
            let [x, y, z] = [0, 1, 2].map(|axis| (point[axis] - centre[axis]).powi(2));
            x + y + z <= radius * radius
        }
        Address::Box { min, max } => {
            (0..dimensions).all(|axis| (min[axis]..max[axis]).contains(&point[axis]))
        }
    }
}

/// A region brought into the periodic box and then shifted, with bounds that surely hold it.
fn shifted(geometry: &Geometry, address: Address, shift: Point) -> Option<(Address, Bounds)> {
    let moved = |point: Point| {
        let in_space = |axis| axis < geometry.dimensions;
        std::array::from_fn(|axis| if in_space(axis) { point[axis] + shift[axis] } else { 0.0 })
    };
    match address {
        Address::Entity(_) => None,
        Address::Ball { centre, radius } => {
            let centre: Point = moved(geometry.wrap(centre));
            let [min, max] =
                [-1.0, 1.0].map(|side| centre.map(|c| c + side * radius * (1.0 + 1e-9)));
            Some((Address::Ball { centre, radius }, Bounds { min, max }))
        }
        Address::Box { mut min, mut max } => {
            for (axis, period) in geometry.period.into_iter().enumerate().filter(|(_, p)| *p > 0.0)
            {
                let whole = min[axis].div_euclid(period) * period;
                (min[axis], max[axis]) = if max[axis] - min[axis] < period {
                    (min[axis] - whole, max[axis] - whole)
                } else {
                    (0.0, period)
                };
            }
            let (min, max) = (moved(min), moved(max));
            Some((Address::Box { min, max }, Bounds { min, max }))
        }
    }
}
