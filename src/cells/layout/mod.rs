//! Which cells exist, and which of them owns each entity.
//!
//! `policy` decides, as a pure function of the `situation`. `lifecycle` carries its decisions out,
//! with workers from `pool`, whose callbacks run on the threads of `background`. `routing` and
//! `shipping` move the entities. On several ranks, `census` keeps them all informed, and `balance`
//! puts cells on ranks.

mod background;
mod balance;
mod census;
mod change;
mod damping;
mod handover;
mod lifecycle;
mod placement;
mod policy;
mod pool;
mod routing;
mod shipping;
mod situation;
mod tree;

pub(super) use change::Round;
pub(super) use lifecycle::Lifecycle;
pub(super) use pool::Worker;
pub(super) use tree::Tree;
