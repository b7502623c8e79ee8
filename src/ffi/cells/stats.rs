//! Counters of a cell space.

use super::access::with_entities;
use super::space::wg_space;
use crate::cells::Stats;
use crate::ffi::pointer::write_prefix;
use crate::ffi::status::wg_status;

/// Reads the counters. Pass `sizeof *stats`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_stats(
    space: *const wg_space,
    stats: *mut Stats,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_entities(space, |_, entities| unsafe {
        write_prefix(stats, size, entities.stats(), "wg_cell_stats")
    })
}
