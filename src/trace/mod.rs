//! What a run spent its time on, and how its cells moved. This layer knows only `sync`: the
//! layers above tell it what happens, and [`World::observe`](crate::world::World::observe)
//! switches that on.
//!
//! Each file uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `time`, `detail`, `stats`, `counters` | Units, what to record, the sums that the host can read, and those of a space |
//! | `bound` | The times that tell what more cores could give |
//! | `sample`, `series` | Keep a sample of any number of events, or sums over them, in bounded memory |
//! | `track_log` | The spans and waits of one worker, or of one other kind of thread |
//! | `phase_log` | Steps and shared loops, and each worker's share of them |
//! | `entity_sample`, `picture`, `frame` | What the replay's map shows of entities, of a grid, and of one tick in all |
//! | `curve` | What the replay's charts show |
//! | `replay_log` | The ticks of one cell space, its curve and its frames |
//! | `capture` | A copy of all those logs at one moment |
//! | `report`, `timeline`, `replay` | The three ways to show captures |
//! | `outputs` | Which of those the environment asks for |
//! | `delivery` | When they are written |
//! | `recorder` | Owns the logs of one World. The layers above call it |
//! | `lap` | Times a step or a loop, at almost no cost if nothing is recorded |

mod bound;
mod capture;
pub(crate) mod counters;
mod curve;
mod delivery;
mod detail;
pub(crate) mod entity_sample;
pub(crate) mod frame;
mod lap;
mod outputs;
mod phase_log;
pub(crate) mod picture;
mod recorder;
mod replay;
pub(crate) mod replay_log;
mod report;
mod sample;
mod series;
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
