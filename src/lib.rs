//! Worldgate runs other people's simulators.
//!
//! - [`sync`]: the lock, the gate, and how a thread waits.
//! - [`trace`]: statistics, the timeline and the replay.
//! - [`world`]: workers in lock-step, `parallel_for`, and failures.
//! - [`cluster`]: exchange between the processes of one run.
//! - `checkpoint`: the stored format.
//! - [`output`]: results as tables, and the files that they are recorded in.
//! - [`cells`]: space divided into cells that follow the load.
//! - [`events`]: agents with one pending event each.
//! - [`Simulation`] and [`Parts`]: save and restore cells and events together.
//!
//! Each layer uses only those listed before it. The C ABI, `ffi`, lies over all of them.
//!
//! These small modules lie under all layers, except that `exit` uses `sync`:
//!
//! | Module | Job |
//! |---|---|
//! | `error` | The one error type |
//! | `fallible`, `memory_reserve` | Running out of memory as an error, and not an abort |
//! | `host_io` | Files and standard error, without signals or hangs |
//! | `exit` | Writes what is left when the process exits |
//! | `float_mode` | Keeps the host's floating-point mode apart from the library's |
//! | `random` | Streams of random numbers that do not depend on threads |
//! | `distributions` | Normal and other numbers from those streams, the same on any machine |
//! | `environment` | Settings from environment variables |
//! | `advice` | Huge pages and prefetching |

mod advice;
pub mod cells;
mod checkpoint;
pub mod cluster;
mod distributions;
mod environment;
mod error;
pub mod events;
mod exit;
mod fallible;
mod ffi;
mod float_mode;
mod host_io;
mod memory_reserve;
pub mod output;
mod random;
mod simulation;
pub mod sync;
pub mod trace;
pub mod world;

/// Turns slices of plain values into the bytes that [`cells::Values`] holds.
pub use bytemuck;
pub use checkpoint::Described;
pub use distributions::Distribution;
pub use error::{Error, ErrorKind, Payload, Result};
pub use random::Random;
pub use simulation::{Parts, Simulation};

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Guide;
