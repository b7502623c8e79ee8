//! Calls on whole arrays, for a language whose calls are slow.

use super::access::with_entities;
use super::cell::{wg_cell, with_cell};
use super::space::wg_space;
use super::values::{message, wg_address};
use crate::Result;
use crate::cells::Address;
use crate::ffi::pointer::array;
use crate::ffi::status::wg_status;
use std::ffi::c_void;

/// Checks every address, and only then calls `send` with each message and its number.
unsafe fn send_each(
    count: usize,
    to: *const wg_address,
    data: *const c_void,
    size: usize,
    mut send: impl FnMut(usize, Address, &[u8]) -> Result,
) -> Result {
    // SAFETY: promised by the caller.
    unsafe {
        let to = array(to, count, "to")?;
        let data = array(data.cast::<u8>(), count.saturating_mul(size), "data")?;
        let nth = |index: usize| message(&to[index], data[index * size..].as_ptr().cast(), size);
        (0..count).try_for_each(|index| nth(index)?.0.check())?;
        (0..count).try_for_each(|index| nth(index).and_then(|(to, data)| send(index, to, data)))
    }
}

/// `wg_cell_remove` for each of `count` rows. After an error, those before it stay removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_remove_all(
    cell: *const wg_cell,
    count: usize,
    rows: *const u32,
) -> wg_status {
    with_cell(cell, |cell| {
        // SAFETY: promised by the caller.
        let rows = unsafe { array(rows, count, "rows") }?;
        rows.iter().try_for_each(|&row| cell.actions.remove(row as usize))
    })
}

/// `wg_cell_send` for each of `count` rows and addresses. The messages lie side by side at `data`,
/// with `size` bytes each. After a wrong row, the messages before it stay sent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_send_all(
    cell: *const wg_cell,
    count: usize,
    rows: *const u32,
    to: *const wg_address,
    data: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let rows = array(rows, count, "rows")?;
        send_each(count, to, data, size, |index, to, data| {
            cell.actions.send(rows[index] as usize, to, data)
        })
    })
}

/// `wg_space_send` for each of `count` addresses, with messages as for `wg_cell_send_all`. If an
/// address is wrong, nothing is sent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_send_all(
    space: *mut wg_space,
    count: usize,
    to: *const wg_address,
    data: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_entities(space, |_, entities| unsafe {
        send_each(count, to, data, size, |_, to, data| entities.send(to, data))
    })
}
