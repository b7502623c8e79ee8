//! Which cells exist, and which of them owns each entity.
//!
//! `policy` decides, as a pure function. `lifecycle` carries its decisions out, with workers from
//! `pool`, whose callbacks run on the threads of `background`. `routing` moves the entities.

mod background;
mod damping;
mod handover;
mod lifecycle;
mod policy;
mod pool;
mod routing;
mod tree;

pub(super) use lifecycle::{Lifecycle, Round};
pub(super) use pool::Worker;
pub(super) use tree::Tree;
