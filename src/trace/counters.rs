//! What a space has done so far, as far as a capture shows it.

use serde::{Deserialize, Serialize};

/// The counters of a space after a tick, over all ranks.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub ticks: u64,
    pub entities: u64,
    pub strays: u64,
    pub live: u64,
    pub standby: u64,
    pub initialising: u64,
    pub deinitialising: u64,
    pub handovers: u64,
    pub splits: u64,
    pub merges: u64,
    pub new_areas: u64,
    pub peak_cells: u64,
    pub starved_ticks: u64,
    pub paused_ticks: u64,
}
