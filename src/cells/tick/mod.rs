//! What a cell sees and does in a tick, and how the doings of all cells are put in an order that
//! does not depend on the layout.

mod actions;
mod cell;
mod exact_sum;
mod forwarding;
mod mail;
mod post;
mod region;
mod totals;

pub use actions::Actions;
use actions::Effects;
pub(super) use actions::{bad_position, read_positions};
pub use cell::Cell;
pub(super) use cell::{Desk, Report, Tick};
pub(super) use mail::Outbox;
pub use mail::{Address, Message};
pub(super) use post::Post;
pub(super) use totals::Totals;
pub use totals::{MAX_TOTALS, Total};
