//! The cubes into which an octree divides space.

use serde::{Deserialize, Serialize};

/// No area is deeper than this.
pub(crate) const MAX_DEPTH: u32 = 48;

/// A cube of the octree, whether or not a cell is there. One of depth 0 is a *largest area*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Area {
    /// How often a largest area was halved to make this one.
    pub depth: u32,
    /// Its number along each axis, among the areas of that depth.
    pub index: [i64; 3],
}

impl Area {
    pub fn parent(self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, index: self.index.map(|i| i >> 1) })
    }

    /// Its parent, the parent of that, and so on up to a largest area.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |area| area.parent())
    }
}
