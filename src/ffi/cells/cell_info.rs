//! What a callback is told of its cell.

use super::space_handle::wg_space;
use crate::cells::CellInfo;

/// The area that a cell worker is given.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct wg_cell_info {
    /// The lowest corner, which is inside.
    pub min: [f64; 3],
    /// The highest corner, which is outside.
    pub max: [f64; 3],
    /// How often a largest cell was halved to make this one.
    pub depth: u64,
    /// The tick at which the change began that made this cell.
    pub requested_tick: u64,
    /// The cell's space, for `wg_space_get_tick` and `wg_space_margin`.
    pub space: *mut wg_space,
}

impl wg_cell_info {
    pub(super) fn new(
        &CellInfo { min, max, depth, requested_tick, .. }: &CellInfo,
        space: *mut wg_space,
    ) -> Self {
        Self { min, max, depth, requested_tick, space }
    }
}
