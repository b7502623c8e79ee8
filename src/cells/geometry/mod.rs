//! Places and shapes. This part knows nothing of entities or cells.
//!
//! | File | Job |
//! |---|---|
//! | `bounds` | points and boxes |
//! | `area` | the cubes of an octree |
//! | `space_geometry` | where those cubes lie in one space, and how that space wraps around |
//! | `box_tree` | a search among many boxes |

mod area;
mod bounds;
mod box_tree;
mod space_geometry;

pub(super) use area::{Area, MAX_DEPTH};
pub use bounds::Point;
pub(super) use bounds::{Bounds, shifted, squared_distance};
pub(super) use box_tree::BoxTree;
pub(super) use space_geometry::Geometry;
