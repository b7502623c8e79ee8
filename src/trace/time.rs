//! Moments, lengths of time, and sums of those.

use serde::{Deserialize, Serialize};

/// Nanoseconds, either as a length or since the recorder was made.
pub(crate) type Nanos = u64;

pub(super) fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}

/// A summary of some lengths of time.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Sum {
    pub count: u64,
    pub total: Nanos,
    pub longest: Nanos,
}

impl Sum {
    pub fn of(length: Nanos) -> Self {
        Self { count: 1, total: length, longest: length }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            total: self.total.saturating_add(other.total),
            longest: self.longest.max(other.longest),
        }
    }

    /// It is 0 for no lengths at all.
    pub fn mean(self) -> Nanos {
        self.total / self.count.max(1)
    }
}
