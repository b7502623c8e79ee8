//! A message, and who gets it.

use crate::cells::geometry::Point;
use crate::error::require;
use crate::{Result, float_mode};
use serde::{Deserialize, Serialize};

/// Who gets a message. A region is judged by the positions at the start of the next tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Address {
    /// The entity with this id, wherever it is.
    Entity(u64),
    /// Everything at most `radius` from `centre`.
    #[allow(missing_docs)]
    Ball { centre: Point, radius: f64 },
    /// Everything from `min` up to but not including `max`. The corners may be infinite.
    #[allow(missing_docs)]
    Box { min: Point, max: Point },
}

/// A message as its receiver sees it.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    /// The receiver's row in its cell.
    pub row: usize,
    /// The sender's id, or `None` for the host.
    pub source: Option<u64>,
    /// The content, aligned to 8 bytes.
    pub data: &'a [u8],
}

impl Address {
    #[inline]
    pub(crate) fn check(self) -> Result {
        let _mode = float_mode::plain();
        let valid = match self {
            Self::Entity(_) => true,
            Self::Ball { centre, radius } => radius >= 0.0 && centre.iter().all(|c| c.is_finite()),
            Self::Box { min, max } => (0..3).all(|axis| min[axis] <= max[axis]),
        };
        require!(valid, "{self:?} is not a region");
        Ok(())
    }
}
