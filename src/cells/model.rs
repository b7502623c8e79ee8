//! What the user supplies.

use super::{Cell, Point, Space};
use crate::Result;

/// The area that a cell worker is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellInfo {
    /// The lowest corner, which is inside.
    pub min: Point,
    /// The highest corner, which is outside.
    pub max: Point,
    /// How far beyond these corners its entities can be during a tick. It is half the skin.
    pub margin: f64,
    /// How often a largest cell was halved to make this one.
    pub depth: u64,
    /// The tick at which the change began that made this cell.
    pub requested_tick: u64,
}

/// A model that runs in cells.
pub trait Model: Send + Sync + 'static {
    /// Spawns a cell worker, on a background thread. The state is dropped on one too.
    fn create_state(&self) -> Result<Box<dyn UserState>>;

    /// Whether its states learn anything from `initialise_cell` or `activate_cell`. If they do not,
    /// any cell can tick any entity, and no tick waits for a new area.
    fn has_area_state(&self) -> bool {
        true
    }

    /// Runs on the driving thread after each tick, and may use the whole space.
    fn after_tick(&self, _space: &Space) -> Result {
        Ok(())
    }
}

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

    /// Gives the area up, on a background thread. It follows every `initialise_cell` that succeeded.
    fn deinitialise_cell(&mut self, _info: &CellInfo) -> Result {
        Ok(())
    }
}
