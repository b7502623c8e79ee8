//! Who is changing a space between its ticks.
//!
//! The workers of a step, a loop or a revision reach the space in any order. That order must not
//! show in a result, so each call comes with its caller's place in an order that is fixed.

use crate::world::Caller;
use crate::{Error, Result};

/// Where a caller stands among the workers that run beside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PlaceInPhase {
    /// Tells one step, loop or revision from those before and after it.
    pub phase: u64,
    /// The number of a step's worker, or of the first item in a loop's range.
    pub place: usize,
}

/// Refuses a caller that may not change the space. It gives `None` for one that runs alone.
#[inline]
pub(crate) fn check_may_change(caller: Caller) -> Result<Option<PlaceInPhase>> {
    match caller {
        Caller::Alone => Ok(None),
        Caller::Step { phase, worker } => Ok(Some(PlaceInPhase { phase, place: worker as usize })),
        Caller::Loop { phase, first_item } => Ok(Some(PlaceInPhase { phase, place: first_item })),
        Caller::Cell => Err(Error::wrong_state(
            "a cell's callback cannot change another space, since the order would depend on the \
             cells: do it in after_tick",
        )),
    }
}
