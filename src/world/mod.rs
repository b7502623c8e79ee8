//! Workers in lock-step, `parallel_for`, and failures. This layer knows only `sync` and `trace`.
//!
//! The thread that drives a [`World`] is its worker 0, and runs the serial phase between steps.
//! Normally that is the caller. With [`Config::own_driver`] it is a library thread, and the caller
//! sleeps.
//!
//! Each part uses only those below it.
//!
//! | Part | Job |
//! |---|---|
//! | `seed_instance` | tells apart spaces or engines that have the same seed |
//! | `interface` | [`World`], which owns the other parts and begins and ends every run |
//! | `run` | the step loop: tick, step, serial phase |
//! | `event_sources` | event engines that follow a clock which the host moves |
//! | `driver` | what the driving thread can do, and when it ticks cell spaces |
//! | `loops` | whether a loop is shared out, and which worker gets which items |
//! | `workers` | the worker threads, how work reaches them, and the watchdog |
//! | `shared_stops`, `lock_waits` | stops that several ranks agree on; waits for the report |
//! | `state` | what every thread sees: status, clock, failures and recorder |
//! | `config`, `cores` | the settings, and their defaults |
//! | `os`, `guarded` | threads, cores and signals; a mutex that a parked thread gives back |
//! | `context` | what one thread is doing for a World |
//! | `origin`, `revision`, `seed_registry`, `weak_list` | small types that stand alone |

mod config;
pub(crate) mod context;
mod cores;
mod driver;
mod event_sources;
mod guarded;
mod interface;
mod lock_waits;
mod loops;
mod origin;
mod os;
mod revision;
mod run;
mod seed_instance;
mod seed_registry;
mod shared_stops;
mod state;
mod weak_list;
mod workers;

pub use config::{Config, Log, LogLevel};
pub use cores::MAX_THREADS;
pub(crate) use driver::{Attachment, Driver, Occasion};
pub(crate) use event_sources::EventSource;
pub(crate) use guarded::Guarded;
pub use interface::World;
pub use lock_waits::acquire;
pub(crate) use lock_waits::{record_wait, wait_for_lock};
pub(crate) use loops::Disjoint;
pub use origin::Origin;
pub(crate) use os::Thread;
pub use revision::Revision;
pub use run::{Outcome, Turn};
pub(crate) use seed_instance::SeedInstance;
pub(crate) use seed_registry::SeedUser;
pub(crate) use shared_stops::SharedStops;
pub use state::Failure;
pub(crate) use state::{Clock, ClockDependant, Moment, State};
pub(crate) use workers::{Caller, Work};
