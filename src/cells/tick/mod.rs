//! What a cell sees and does in a tick, and how the doings of all cells are put in an order that
//! does not depend on the layout.

mod actions;
mod cell;
mod delivery;
mod exact_sum;
mod forwarding;
mod outbox;
mod region;
mod totals;

pub use actions::Actions;
use actions::Effects;
pub(super) use actions::{bad_position, read_positions};
pub use cell::Cell;
pub(super) use cell::{Report, Tick, WorkerScratch};
pub(super) use delivery::Deliveries;
pub(super) use outbox::Outbox;
pub use outbox::{Address, Message};
pub(super) use totals::Totals;
pub use totals::{MAX_TOTALS, Total};
