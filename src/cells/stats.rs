//! Counters of a cell space. The struct is also part of the C ABI, so it grows only at its end.

use serde::{Deserialize, Serialize};

/// What a space has done so far, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[repr(C)]
pub struct Stats {
    /// Ticks completed.
    pub ticks: u64,
    /// Entities now.
    pub entities: u64,
    /// Entities that were outside every cell in the last tick.
    pub strays: u64,
    /// Times that an entity changed its owner.
    pub handovers: u64,
    /// The most live cells at any tick.
    pub peak_cells: u64,
    /// Splits completed.
    pub splits: u64,
    /// Merges completed, forced ones included.
    pub merges: u64,
    /// Merges that were made to free workers.
    pub forced_merges: u64,
    /// New areas completed, those of the first entities included.
    pub new_areas: u64,
    /// Largest cells released because they were empty.
    pub releases: u64,
    /// Changes that began and were dropped, because their reason had gone.
    pub discarded: u64,
    /// Changes that waited for a worker in the last tick.
    pub waiting_changes: u64,
    /// Ticks in which some change waited for a worker.
    pub starved_ticks: u64,
    /// Calls of `initialise_cell` that succeeded.
    pub initialised: u64,
    /// Calls of `deinitialise_cell`.
    pub deinitialised: u64,
    /// Cell workers: the sum of the next five.
    pub workers: u64,
    /// Workers that are ready and have no cell.
    pub standby: u64,
    /// Workers inside `create_state`.
    pub spawning: u64,
    /// Workers that have an area, and wait for `initialise_cell` to end or for entities.
    pub initialising: u64,
    /// Workers whose cell is live, which is the number of cells.
    pub live: u64,
    /// Workers that wait for `deinitialise_cell` to end.
    pub deinitialising: u64,
    /// Times that the neighbour index was rebuilt.
    pub rebuilds: u64,
    /// Messages that reached an entity. One to a region counts once for each entity in it.
    pub messages_delivered: u64,
    /// Messages to an id that no entity had when they were due.
    pub messages_undelivered: u64,
    /// The time of the last tick. It includes any wait for cells, but not pacing or start-up.
    pub last_tick_seconds: f64,
    /// The time of the longest tick.
    pub longest_tick_seconds: f64,
    /// The time of all ticks.
    pub total_tick_seconds: f64,
    /// The processes in the run.
    pub ranks: u64,
    /// Cells that moved to another rank.
    pub moves: u64,
    /// Bytes that this rank has sent.
    pub bytes_sent: u64,
    /// The transport's messages that this rank has sent.
    pub pieces_sent: u64,
    /// Ticks that had to wait for cells to be initialised. The first tick's wait is not counted.
    pub paused_ticks: u64,
    /// Areas that were asked for before anyone was there.
    pub look_aheads: u64,
    /// Areas without a live cell that were kept ready, or were being made so, in the last tick.
    pub spare_areas: u64,
}

impl Stats {
    /// The counters that each rank keeps for itself, and that add up to the run's.
    fn shares(&mut self) -> [&mut u64; 10] {
        [
            &mut self.entities,
            &mut self.handovers,
            &mut self.initialised,
            &mut self.deinitialised,
            &mut self.workers,
            &mut self.standby,
            &mut self.spawning,
            &mut self.initialising,
            &mut self.live,
            &mut self.deinitialising,
        ]
    }

    /// These counters, with the sums of the ranks' own.
    pub(super) fn with_shares_of(mut self, ranks: &[Self]) -> Self {
        self.shares().into_iter().for_each(|sum| *sum = 0);
        for mut rank in ranks.iter().copied() {
            self.shares().into_iter().zip(rank.shares()).for_each(|(sum, share)| *sum += *share);
        }
        self
    }
}
