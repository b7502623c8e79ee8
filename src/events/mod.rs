//! Agents with one pending event each, on a World's clock. It knows `world`, `checkpoint` and
//! `output`.
//!
//! A revision has three phases. Messages are delivered, and then events run, both on many workers.
//! There a callback changes only its own agent, and logs what it asks for others. Then the logs
//! take effect in the order of the agents that wrote them. `revision/runner.rs` has these steps.
//!
//! Between revisions the whole state is the agents, the letters in the outboxes, the seed and the
//! first time that has not run. The calendars are only an index over the agents' times.
//!
//! Each of these modules uses only those below it.
//!
//! | Module | Its job |
//! |---|---|
//! | `objects` | the engine for POLARIS's unchanged agents, with a revision loop of its own |
//! | `interface` | [`Events`], the engine as its users hold it |
//! | `typed` | agents that are Rust values |
//! | `run`, `restoring`, `bulk` | the run loop, a restore, and many changes at once |
//! | `locked` | who may call the engine, and when |
//! | `engine` | owns the parts below, and changes them between revisions |
//! | `recording` | writes the records that callbacks emit |
//! | `revision` | runs one revision, and is all that a callback sees |
//! | `effects` | logs the requests of callbacks, and applies them |
//! | `schedule` | finds the next revision and the agents that are due in it |
//! | `mail` | messages on their way |
//! | `store` | the types, the agents and their memory |
//! | `sharing` | decides whether a phase is worth more than one worker |
//! | `containers` | sets, a timing wheel, a radix heap and a sort |
//! | `time`, `agent` | a revision as one number, and an agent's handle |
//!
//! A *slot* is the place of one agent in a *block*, and its number is the upper half of the agent's
//! handle. A *worker* is one of the World's threads, and the *driver* is the one that runs the
//! serial phase. A *batch* is the calls to one block's agents that go to the user's code together.

mod agent;
pub(crate) mod bulk;
mod containers;
mod effects;
mod engine;
mod interface;
mod locked;
mod mail;
pub(crate) mod objects;
mod recording;
mod restoring;
mod revision;
mod run;
mod schedule;
mod sharing;
mod store;
mod time;
mod typed;

pub use agent::Agent;
pub(crate) use containers::Raw;
pub(crate) use effects::Notify;
pub use engine::Statistics;
pub use interface::Events;
pub(crate) use interface::Hook;
pub(crate) use mail::Post;
pub(crate) use restoring::RestoredEvents;
pub(crate) use revision::{Batch, Behaviour, Call};
pub use store::AgentInfo;
pub(crate) use store::{AgentType, Birth, Codec, Declarations, Lifecycle, RunsOn, Storage};
pub use time::Next;
pub use typed::{Event, Model, Saved};
