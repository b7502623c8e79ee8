//! A *pass* calls the user's `cell_tick` once for every cell of this rank, on all workers.
//!
//! | File | Job |
//! |---|---|
//! | `runner` | shares the cells out, and gathers what the workers did |
//! | `cell_tick` | the tick of one cell |
//! | `report` | what a pass has done, in counts |
//! | `forecast` | foresees, from how entities move in a pass, which areas they will enter |
//! | `ticking_cells` | which cell each worker is in, for the report of a stuck run |

mod cell_tick;
mod forecast;
mod report;
mod runner;
mod ticking_cells;

pub(super) use cell_tick::Pass;
pub(super) use report::PassReport;
pub(super) use runner::{PassRunner, Selection};
pub(super) use ticking_cells::TickingCells;
