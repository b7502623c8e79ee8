//! The handle of a cell space.

use crate::cells::Space;
use crate::ffi::handle::Handle;
use std::sync::Arc;

/// Entities in cells that split, merge and appear as load moves.
pub struct wg_space;

impl Handle for wg_space {
    type Object = Arc<Space>;
    const NAME: &str = "wg_space";
}
