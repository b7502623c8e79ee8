//! Simulated time.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A moment of simulated time. Revisions are ordered by iteration, and then by sub-iteration.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Revision {
    /// The time step.
    pub iteration: i64,
    /// The stage within the time step.
    pub sub_iteration: i64,
}

impl Revision {
    /// The revision `(iteration, sub_iteration)`.
    pub const fn new(iteration: i64, sub_iteration: i64) -> Self {
        Self { iteration, sub_iteration }
    }

    /// The start of the following iteration.
    pub const fn next_iteration(self) -> Self {
        Self::new(self.iteration.saturating_add(1), 0)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "({}, {})", self.iteration, self.sub_iteration)
    }
}
