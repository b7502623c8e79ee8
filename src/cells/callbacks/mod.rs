//! What the user's code implements for a cell, and what it is given in a tick.
//!
//! | File | Job |
//! |---|---|
//! | `user_state` | the callbacks of one cell worker |
//! | `cell` | what `cell_tick` reads and writes |
//! | `actions` | what it can ask for, such as births, messages, claims and random numbers |
//! | `round` | which entities act in one round |

mod actions;
mod cell;
mod round;
mod user_state;

pub use actions::Actions;
pub(super) use actions::{CellRequests, PassInputs};
pub use cell::Cell;
pub(super) use round::Round;
pub use user_state::UserState;
pub(super) use user_state::{CellWorker, SpawnWorker};
