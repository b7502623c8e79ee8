//! The host's access to the grid, between ticks.

use super::view::wg_layer_view;
use crate::ffi::cells::access::with_entities;
use crate::ffi::cells::actions::share_of;
use crate::ffi::cells::space_handle::wg_space;
use crate::ffi::failure::wg_payload;
use crate::ffi::handle;
use crate::ffi::pointer::{array_mut, output};
use crate::ffi::status::{guard, wg_status};
use std::ffi::c_void;

/// Gives this rank's sites of a layer, with no copy. In a single process those are all sites. The
/// host may read and write them between ticks, until the space is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_layer(
    space: *mut wg_space,
    layer: u32,
    view: *mut wg_layer_view,
) -> wg_status {
    with_entities(space, |_, entities| {
        // SAFETY: promised by the caller.
        let view = unsafe { output(view, "view") }?;
        view.write(wg_layer_view::for_writing(&mut entities.lend_layer(layer as usize)?));
        Ok(())
    })
}

/// For a language whose arrays can outlast the space: keeps the memory of `wg_space_layer` valid
/// until the caller calls `share->destroy(share->object)`, on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_share_layer(
    space: *mut wg_space,
    layer: u32,
    share: *mut wg_payload,
) -> wg_status {
    with_entities(space, |_, entities| {
        // SAFETY: promised by the caller.
        unsafe { output(share, "share") }?.write(share_of(entities.lease_layer(layer as usize)?));
        Ok(())
    })
}

/// Copies all sites of a layer to `values` on rank 0, with x running fastest. They must take `size`
/// bytes. All ranks make the call, and on the others `size` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_gather_layer(
    space: *mut wg_space,
    layer: u32,
    values: *mut c_void,
    size: usize,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let values = unsafe { array_mut(values.cast(), size, "values") };
        handle::get(space)?.gather_layer_or_refuse(layer as usize, values)
    })
}
