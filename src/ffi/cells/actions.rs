//! What `cell_tick` can do.

use super::cell::{wg_cell, with_cell, with_cell_in_hosts_mode};
use super::values::{Shape, message, wg_address, wg_total};
use crate::cells::{Cell, ColumnLease, FieldValues};
use crate::error::require;
use crate::ffi::failure::{WG_PAYLOAD_SHARE, wg_payload};
use crate::ffi::pointer::{array, array_mut, output};
use crate::ffi::random::{read_distributions, wg_distribution, wg_random};
use crate::ffi::status::wg_status;
use bytemuck::cast_slice;
use std::ffi::c_void;

/// Sets `*random` to a stream of the entity's. Each call in a tick gives new numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_random(
    cell: *const wg_cell,
    row: usize,
    random: *mut wg_random,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        // SAFETY: promised by the caller.
        unsafe { output(random, "random") }?.write(cell.actions.random(row)?.into());
        Ok(())
    })
}

/// Sets `values[draw * count + row]` to the first `draws` numbers that `wg_random_uniform` gives
/// from each entity's stream. It is much faster than a call for each row. These are the numbers
/// of `wg_cell_random`, so a tick can use only one of the two functions, and this one only once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_random_columns(
    cell: *const wg_cell,
    draws: usize,
    values: *mut f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { wg_cell_random_columns_of(cell, 0, draws, values) }
}

/// As `wg_cell_random_columns`, which is stream 0. Each stream has numbers of its own, and can be
/// drawn once in a tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_random_columns_of(
    cell: *const wg_cell,
    stream: u64,
    draws: usize,
    values: *mut f64,
) -> wg_status {
    with_cell(cell, |cell| {
        // SAFETY: promised by the caller.
        let values = unsafe { array_mut(values, draws.saturating_mul(cell.ids.len()), "values") }?;
        cell.actions.random_columns_of(stream, values)
    })
}

/// As `wg_cell_random_columns_of`, with the numbers that `wg_random_draw` gives. A call that is
/// refused does not use up the stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_random_columns_from(
    cell: *const wg_cell,
    stream: u64,
    distribution: *const wg_distribution,
    draws: usize,
    values: *mut f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let rows = cell.ids.len();
        let distributions = read_distributions(distribution, rows)?;
        let values = array_mut(values, draws.saturating_mul(rows), "values")?;
        cell.actions.random_columns_from(stream, &distributions, values)
    })
}

/// Removes an entity when the tick ends.
#[unsafe(no_mangle)]
pub extern "C" fn wg_cell_remove(cell: *const wg_cell, row: usize) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| cell.actions.remove(row))
}

/// Adds one entity for each of the rows `parents` when the tick ends, with values as for
/// `wg_space_spawn`. The new ones get the ids above all that were ever used, in order of their
/// parents' ids and then of these calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_spawn(
    cell: *const wg_cell,
    count: usize,
    parents: *const u32,
    positions: *const f64,
    fields: *const *const c_void,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let shape = Shape::new(count, cell.params.dimensions, cell.actions.fields())?;
        let parents = array(parents, count, "parents")?;
        shape.reading(positions, fields, |values| cell.actions.spawn(parents, values))
    })
}

/// Sends a copy of `size` bytes from an entity. It arrives in the next tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_send(
    cell: *const wg_cell,
    row: usize,
    to: *const wg_address,
    data: *const c_void,
    size: usize,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        // SAFETY: promised by the caller.
        let (to, data) = unsafe { message(to, data, size) }?;
        cell.actions.send(row, to, data)
    })
}

/// Adds values to this tick's total `number`, which is below 1024.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_add_to_total(
    cell: *const wg_cell,
    number: usize,
    values: *const f64,
    count: usize,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        // SAFETY: promised by the caller.
        cell.actions.add_to_total(number, unsafe { array(values, count, "values") }?)
    })
}

/// Reads one of the totals of the tick before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_last_total(
    cell: *const wg_cell,
    number: usize,
    total: *mut wg_total,
) -> wg_status {
    with_cell_in_hosts_mode(cell, |cell| {
        // SAFETY: promised by the caller.
        unsafe { output(total, "total") }?.write(cell.actions.last_total(number)?.into());
        Ok(())
    })
}

/// For a language whose arrays can outlast `cell_tick`: keeps `column`, which is one of the cell's
/// or the ghosts', valid until the caller calls `share->destroy(share->object)`, on any thread.
/// After this tick the library goes on with a copy, so the memory is then the caller's alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_share(
    cell: *const wg_cell,
    column: *const c_void,
    share: *mut wg_payload,
) -> wg_status {
    unsafe extern "C" fn destroy(share: *mut c_void) {
        // SAFETY: the caller hands back the box below, once.
        drop(unsafe { Box::from_raw(share.cast::<ColumnLease>()) });
    }
    with_cell(cell, |cell| {
        let Cell { ids, position, fields, ghosts, neighbours, actions, .. } = cell;
        let axes = position.iter().map(|axis| &**axis).chain(ghosts.position).map(cast_slice);
        let fields = fields.iter().chain(ghosts.fields.iter()).map(FieldValues::bytes);
        let fixed = [cast_slice(ids), cast_slice(ghosts.ids), cast_slice(neighbours.slots())];
        let known = axes.chain(fields).chain(fixed).any(|bytes| bytes.as_ptr() == column.cast());
        require!(known, "no column of the cell or its ghosts begins at {column:p}");
        // SAFETY: promised by the caller.
        let share = unsafe { output(share, "share") }?;
        let object = Box::into_raw(Box::new(actions.lease(column.addr()))).cast();
        share.write(wg_payload { kind: WG_PAYLOAD_SHARE, object, destroy: Some(destroy) });
        Ok(())
    })
}
