//! Points, and boxes whose faces are parallel to the axes.

/// A position. In 2D the last coordinate is 0.
pub type Point = [f64; 3];

/// A point moved by an offset.
#[inline]
pub(crate) fn shifted(point: Point, shift: Point) -> Point {
    std::array::from_fn(|axis| point[axis] + shift[axis])
}

/// It takes the same steps as a block's kernel does, and so it rounds alike.
#[inline]
pub(crate) fn squared_distance(from: Point, to: Point) -> f64 {
    let [x, y, z] = std::array::from_fn(|axis| to[axis] - from[axis]);
    x * x + y * y + z * z
}

/// A box. Its lower faces are inside it, and its upper faces are outside.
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
        Self { min: shifted(self.min, shift), max: shifted(self.max, shift) }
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
