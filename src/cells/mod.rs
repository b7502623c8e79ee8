//! Space divided into cells that split, merge and appear as load moves. This layer runs on a
//! World, and does not know `events`.
//!
//! | Part | Job |
//! |---|---|
//! | `store` | entities in columns |
//! | `index` | the ghosts, in one global order, and the search for neighbours among them |
//! | `layout` | the octree, who owns which entity, the policy, and the pool of cell workers |
//! | `forecast` | which areas entities are about to enter |
//! | `tick` | what a cell sees and does in a tick |
//! | `engine`, `opening`, `closing` | one tick from start to end |
//! | `ranks`, `voting` | what the processes of a run do together, beside ticking |
//! | `saving` | the space in a checkpoint |
//! | `recording` | what the World's recorder is told |
//! | `space`, `access`, `host_order` | what the host calls |

mod access;
mod box_tree;
mod check;
mod closing;
mod directory;
mod engine;
mod forecast;
mod geometry;
mod host_order;
mod live_cell;
mod model;
mod opening;
mod out_of_bounds;
mod params;
mod partition;
mod ranks;
mod recording;
mod saving;
mod search;
mod space;
mod stats;
mod store;
mod tick;
mod voting;

pub use access::Entities;
pub use geometry::Point;
pub use model::{CellInfo, Model, UserState};
pub use params::{Flags, OctreeParams};
pub use search::{Block, Ghosts, LANES, Neighbours, SimdLevel};
pub use space::Space;
pub use stats::Stats;
pub(crate) use store::{ColumnLease, check_field_count};
pub use store::{Field, FieldValues, Fields, MAX_ENTITIES, Scalar, Values, ValuesMut};
pub use tick::{Actions, Address, Cell, MAX_TOTALS, Message, Total};
