//! What a run spent its time on, and how its cells moved. This layer knows only `sync`: the
//! layers above tell it what happens, and [`World::observe`](crate::world::World::observe)
//! switches that on.
//!
//! | Part | Job |
//! |---|---|
//! | `recorder` | takes in what one World does, into the next three |
//! | `phase_log`, `track_log`, `replay_log` | steps and loops; spans and waits; the ticks and cells of a space |
//! | `sample` | keeps any number of events in bounded memory |
//! | `recording`, `stats` | a copy of all that at one moment, and its sums |
//! | `report`, `timeline`, `replay` | the three ways to look at recordings |
//! | `outputs`, `delivery` | the files that the environment asks for, and when they are written |

mod delivery;
mod outputs;
mod phase_log;
mod recorder;
mod recording;
mod replay;
pub(crate) mod replay_log;
mod report;
mod sample;
mod stats;
mod timeline;
mod track_log;

pub(crate) use outputs::{Outputs, View};
pub(crate) use phase_log::PhaseKind;
pub use recorder::Detail;
pub(crate) use recorder::{Lap, Recorder, Track};
pub use stats::{RunStats, SlowStep, WorkerStats};
pub(crate) use track_log::{Activity, Label};

/// Nanoseconds, either as a length or since the recorder was made.
pub(crate) type Nanos = u64;

fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}
