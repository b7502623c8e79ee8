//! Which cells exist, and which of them owns each entity.
//!
//! `policy` decides, as a pure function of the `situation`. `lifecycle` carries its decisions out,
//! with workers from `pool`, whose callbacks run on the threads of `background`. `look_ahead`
//! keeps `spares` ready for entities to come. `routing` and `shipping` move the entities. On several
//! ranks, `census` keeps them all informed, and `balance` puts cells on ranks.

mod background;
mod balance;
mod census;
mod change;
mod damping;
mod handover;
mod lifecycle;
mod look_ahead;
mod placement;
mod policy;
mod pool;
mod queue;
mod routing;
mod shipping;
mod situation;
mod spares;
mod tree;
mod waiting;

pub(super) use change::TickContext;
pub(super) use lifecycle::{Lifecycle, Settled};
pub(super) use pool::CellWorker;
pub(super) use tree::Tree;
pub(super) use waiting::{Wait, wait_together};
