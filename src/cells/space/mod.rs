//! A cell space as the host and its World see it.
//!
//! | File | Job |
//! |---|---|
//! | `handle` | the `Space`, and the `Model` that it runs |
//! | `engine_lock` | lets one thread at a time at the engine |
//! | `pacing` | keeps ticks apart in real time |
//! | `checkpointing` | what a `Simulation` calls to save a space and to restore it |

pub(crate) mod checkpointing;
mod engine_lock;
mod handle;
mod pacing;

pub use handle::{Model, Space};
