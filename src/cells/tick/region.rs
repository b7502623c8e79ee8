//! Which messages to regions reach a point.

use super::Address;
use crate::cells::Point;
use crate::cells::geometry::{Bounds, Geometry};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

/// Beyond every position, and small enough to square.
const FAR: f64 = 1e120;

/// A region, or one periodic copy of it, and the number of its message.
type Piece = GeomWithData<Rectangle<Point>, (Address, u32)>;

pub(super) struct Regions {
    pieces: RTree<Piece>,
    dimensions: usize,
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
        Self { pieces: RTree::bulk_load(pieces), dimensions: geometry.dimensions }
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

    /// The messages whose regions hold a wrapped point, in no order and perhaps more than once.
    pub fn at(&self, point: Point) -> impl Iterator<Item = u32> {
        let pieces = self.pieces.locate_in_envelope_intersecting(AABB::from_point(point));
        let axes = 0..self.dimensions;
        let holds = move |address| match address {
            Address::Entity(_) => false,
            Address::Ball { centre, radius } => {
                axes.clone().map(|axis| (point[axis] - centre[axis]).powi(2)).sum::<f64>()
                    <= radius * radius
            }
            Address::Box { min, max } => {
                axes.clone().all(|axis| (min[axis]..max[axis]).contains(&point[axis]))
            }
        };
        pieces.filter(move |piece| holds(piece.data.0)).map(|piece| piece.data.1)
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
