//! Agents that the host knows by their addresses, as in POLARIS. They run on an engine of their own.
//!
//! An event gets the memory of a new object at once, so its address follows the timing of threads.
//! Nothing else does: the object's agent is made when the revision ends, in the order of the
//! agents that asked, and holds only the address and the event.
//!
//! Every call is first written to a log. The logs are applied between revisions, so the engine
//! itself sees only plain calls from the serial phase.

mod class;
mod directory;
mod entry;
mod interface;
mod logs;
mod place;
mod running;
mod store;

pub(crate) use class::{ObjectType, Turns};
pub(crate) use entry::Entry;
pub(crate) use interface::Objects;
