//! Running one revision.
//!
//! `runner` has the whole revision on one page. In its two phases each worker calls receivers
//! (`delivery`) and then runs events (`dispatch`). The user's code is a `behaviour`, and acts
//! through a `batch`.

mod batch;
mod behaviour;
mod delivery;
mod dispatch;
mod runner;

pub(crate) use batch::{Batch, Call};
pub(crate) use behaviour::Behaviour;
pub(super) use runner::{Counts, RevisionRunner};
