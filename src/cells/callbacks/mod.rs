//! What the user's code implements for a cell, and what it is given in a tick.
//!
//! | File | Job |
//! |---|---|
//! | `user_state` | the callbacks of one cell worker |
//! | `cell` | what `cell_tick` reads and writes |
//! | `actions` | what it can ask for: births, removals, messages, totals and random numbers |

mod actions;
mod cell;
mod user_state;

pub use actions::Actions;
pub(super) use actions::{CellRequests, TickInputs};
pub use cell::Cell;
pub use user_state::UserState;
pub(super) use user_state::{CellWorker, SpawnWorker};
