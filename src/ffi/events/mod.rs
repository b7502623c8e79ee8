//! Event engines.

mod agents;
mod batch;
mod behaviour;
mod bulk;
mod codec;
mod definition;
mod engine;
mod following;
mod objects;
mod values;

pub(super) use engine::wg_events;
