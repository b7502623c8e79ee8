//! Objects: agents that the host knows by their addresses, as in POLARIS.
//!
//! An event gets the memory of a new object at once, so its address follows the timing of threads.
//! Nothing else does. The object gets its *ordinal*, which is its place in the order of events,
//! when the revision ends. What events ask for is logged, and is then applied in that order.
//!
//! | File | Job |
//! |---|---|
//! | `interface` | The host's calls, and the three that the World makes to run a revision |
//! | `engine` | Finds a revision, runs it and applies the logs. One thread at a time has it |
//! | `backlog` | Puts the requests of all logs in order |
//! | `worker` | One worker's share of a revision |
//! | `running` | Tells a call which event it comes from |
//! | `log` | Requests that wait for the end of a revision |
//! | `calendar`, `due` | Which ordinals are due when, and which are due now |
//! | `order` | Which object has which ordinal |
//! | `store`, `directory`, `place` | Memory for objects, and how an address leads to one |
//! | `class` | A type of object |
//! | `object` | The 16 bytes that are kept in front of each object |
//! | `event_table` | Numbers for the host's event functions |
//! | `time` | A revision as one number |
//!
//! Each file uses only those that are listed after it.

mod backlog;
mod calendar;
mod class;
mod directory;
mod due;
mod engine;
mod event_table;
mod interface;
mod log;
mod object;
mod order;
mod place;
mod running;
mod store;
mod time;
mod worker;

pub(crate) use class::ObjectType;
pub(crate) use due::BATCH;
pub(crate) use interface::Objects;
pub(crate) use object::HEADER_SIZE;
pub(crate) use running::Running;
pub(crate) use worker::Turns;
