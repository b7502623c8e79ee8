//! Event engines.

mod agents;
mod batch;
mod behaviour;
mod bulk;
mod codec;
mod definition;
mod engine;
mod values;

pub(super) use engine::wg_events;
