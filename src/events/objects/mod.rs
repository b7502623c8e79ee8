//! Objects: agents that the host knows by their addresses, as in POLARIS.
//!
//! An event gets the memory of a new object at once, so its address follows the timing of threads.
//! Nothing else does. The object gets its *rank*, which is its place in the order of events, when
//! the revision ends. What events ask for is logged, and is then applied in the order of their ranks.
//!
//! | File | Job |
//! |---|---|
//! | `interface` | The host's calls, and the three that the World makes to run a revision |
//! | `engine` | What only one thread at a time changes: it finds a revision, runs it and applies the logs |
//! | `lane` | One worker's share of a revision |
//! | `running` | Tells a call which event it comes from |
//! | `log` | Requests that wait for the end of a revision |
//! | `calendar`, `due` | Which ranks are due when, and which are due now |
//! | `ranks` | The order of objects |
//! | `store`, `directory`, `place` | Memory for objects, and how an address leads to one |
//! | `object` | The 16 bytes that are kept in front of each object |
//! | `class`, `event_table` | The host's types and its event functions |
//! | `time` | A revision as one number |
//!
//! Each file uses only those below it.

mod calendar;
mod class;
mod directory;
mod due;
mod engine;
mod event_table;
mod interface;
mod lane;
mod log;
mod object;
mod place;
mod ranks;
mod running;
mod store;
mod time;

pub(crate) use class::ObjectType;
pub(crate) use due::BATCH;
pub(crate) use interface::Objects;
pub(crate) use lane::Turns;
pub(crate) use object::HEADER_SIZE;
pub(crate) use running::Running;
