//! What a run spent its time on, and how its cells moved. This layer knows only `sync`: the
//! layers above tell it what happens, and [`World::observe`](crate::world::World::observe)
//! switches that on.
//!
//! Each file uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `time`, `detail`, `stats` | Units, what to record, and the sums that the host can read |
//! | `sample` | Keeps a sample of any number of events in bounded memory |
//! | `track_log` | The spans and waits of one worker, or of one other kind of thread |
//! | `phase_log` | Steps and shared loops, and each worker's share of them |
//! | `replay_log` | The ticks of one cell space, and frames of its cells and entities |
//! | `recording` | A copy of all those logs at one moment |
//! | `report`, `timeline`, `replay` | The three ways to show recordings |
//! | `outputs` | Which of those the environment asks for |
//! | `delivery`, `exit` | When they are written |
//! | `recorder` | Owns the logs of one World. The layers above call it |
//! | `lap` | Times a step or a loop, at almost no cost if nothing is recorded |

mod delivery;
mod detail;
mod exit;
mod lap;
mod outputs;
mod phase_log;
mod recorder;
mod recording;
mod replay;
pub(crate) mod replay_log;
mod report;
mod sample;
mod stats;
mod time;
mod timeline;
mod track_log;

pub use detail::Detail;
pub(crate) use lap::Lap;
pub(crate) use outputs::{Outputs, View};
pub(crate) use phase_log::PhaseKind;
pub(crate) use recorder::Recorder;
pub use stats::{RunStats, SlowStep, WorkerStats};
pub(crate) use track_log::{Activity, Label, Track};
