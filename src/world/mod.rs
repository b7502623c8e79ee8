//! Workers in lock-step, `parallel_for`, and failures. This layer knows only `sync` and `trace`.
//!
//! The thread that drives a [`World`] is its worker 0, and runs the serial phase between steps.
//! Normally that is the caller. With [`Config::own_driver`] it is a library thread, and the caller
//! sleeps.

mod attachment;
mod barrier;
mod callers;
mod clock;
mod config;
pub(crate) mod context;
mod core_map;
mod cores;
mod disjoint;
mod driver;
mod driver_thread;
mod event_sources;
mod failures;
mod guarded;
mod job;
mod lifetime;
mod lock_waits;
mod next_revision;
mod observing;
mod os;
mod parallel_for;
mod pool;
mod recovery;
mod revision;
mod run;
mod seed_instances;
mod sharing;
mod state;
mod stopping;
mod stopwatch;
mod ticking;
mod watchdog;

pub(crate) use crate::float_mode::FloatMode;
pub(crate) use attachment::Attachment;
pub(crate) use callers::Caller;
pub(crate) use clock::{Clock, ClockDependant, Moment};
pub(crate) use config::log_to_stderr;
pub use config::{Config, Log, LogLevel, MAX_THREADS};
pub(crate) use disjoint::Disjoint;
pub(crate) use driver::Driver;
pub(crate) use event_sources::EventSource;
pub use failures::{Failure, Origin};
pub(crate) use guarded::Guarded;
pub(crate) use job::Work;
pub use lifetime::World;
pub use lock_waits::acquire;
pub(crate) use lock_waits::{record_wait, wait_for_lock};
pub(crate) use os::Thread;
pub use revision::Revision;
pub use run::{Outcome, Turn};
pub(crate) use seed_instances::{SeedInstance, SeedUser};
pub(crate) use state::State;
pub(crate) use stopping::SharedStops;
pub(crate) use ticking::Occasion;
