//! Agents with one pending event each, on a World's clock. It knows `world` and `checkpoint`.
//!
//! A revision has three phases. Messages are delivered, and then events run, both on many workers;
//! there a callback changes only its own agent, and logs what it asks for others. Then the logs
//! take effect in the order of the agents that wrote them.
//!
//! Between revisions the whole state is `agents`, the letters in the outboxes, the seed and the
//! first time that has not run. The calendars are only an index over the agents' times, and are
//! rebuilt from them.

mod agent;
mod agent_type;
mod agents;
mod batch;
mod births;
mod bits;
mod block;
mod buckets;
mod bulk;
mod calendar;
mod delivery;
mod due;
mod effects;
mod engine;
mod following;
mod frees;
mod interface;
mod lane;
mod lanes;
mod mail;
mod memory;
pub(crate) mod objects;
mod pace;
mod parcels;
mod requests;
mod revision;
mod saving;
mod slot;
mod sorting;
mod time;
mod typed;

pub use agent::{Agent, AgentInfo};
pub(crate) use agent_type::{AgentType, Behaviour};
pub(crate) use batch::{Batch, Call};
pub(crate) use effects::{Birth, Notify};
pub use engine::Statistics;
pub use interface::Events;
pub(crate) use interface::Hook;
pub(crate) use mail::Post;
pub(crate) use memory::Raw;
pub use saving::Saved;
pub(crate) use saving::{Codec, Declarations, RestoredEvents, Storage};
pub use time::Next;
pub use typed::{Event, Model};
