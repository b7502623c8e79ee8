//! Event engines.

mod agents;
mod batch;
mod behaviour;
mod codec;
mod definition;
mod engine;
mod values;

pub(super) use engine::wg_events;
