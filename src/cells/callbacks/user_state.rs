//! The callbacks of one cell worker.

use super::cell::Cell;
use crate::Result;
use crate::cells::octree::CellInfo;
use std::sync::Arc;

/// A *cell worker* is not a thread. It is the user's state for one cell at a time.
pub(crate) type CellWorker = Box<dyn UserState>;

/// Makes a cell worker. It is called on a background thread.
pub(crate) type SpawnWorker = Arc<dyn Fn() -> Result<CellWorker> + Send + Sync>;

/// What one cell worker knows: a cache for its area, which is neither handed over nor saved.
pub trait UserState: Send {
    /// Takes on an area, on a background thread, while the simulation goes on. It may be one that
    /// entities are only expected in. A failure then ends the run only if they come.
    fn initialise_cell(&mut self, _info: &CellInfo) -> Result {
        Ok(())
    }

    /// Runs when the first entities are handed over, on the driving thread, while no step runs.
    fn activate_cell(&mut self, _info: &CellInfo) -> Result {
        Ok(())
    }

    /// Steps the cell's entities, on a thread of the World.
    fn cell_tick(&mut self, cell: &mut Cell) -> Result;

    /// The load after a tick, given how many entities are left.
    fn estimate_load(&mut self, _info: &CellInfo, entities: usize) -> Result<f64> {
        Ok(entities as f64)
    }

    /// Gives the area up, on a background thread. It follows every `initialise_cell` that
    /// succeeded.
    fn deinitialise_cell(&mut self, _info: &CellInfo) -> Result {
        Ok(())
    }
}
