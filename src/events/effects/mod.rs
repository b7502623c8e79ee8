//! What callbacks ask for: reschedules, swaps of callbacks, births and frees.
//!
//! Each worker writes requests to a `log` of its own, with new agents and their arguments in
//! `births`. When all callbacks have run, `apply` makes the requests take effect. It leaves
//! reschedules and swaps to `changes`.

mod apply;
mod births;
mod changes;
mod log;

pub(super) use apply::Effects;
pub(crate) use births::Notify;
pub(super) use log::{AgentChange, EffectLog};
