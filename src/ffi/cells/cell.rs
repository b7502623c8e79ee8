//! What `cell_tick` is given, and what it can do.

use super::model::wg_cell_info;
use super::params::simd_code;
use super::space::wg_space;
use super::values::{Shape, message, wg_address, wg_total};
use crate::Result;
use crate::cells::{Cell, Column, Message, Share};
use crate::error::require;
use crate::fallible::try_collect;
use crate::ffi::failure::{WG_PAYLOAD_SHARE, wg_payload};
use crate::ffi::loan::{self, Lent, Loan};
use crate::ffi::pointer::{array, array_mut, output};
use crate::ffi::random::wg_random;
use crate::ffi::status::{guard, wg_status};
use bytemuck::cast_slice;
use std::ffi::c_void;
use std::ptr;
use std::thread::LocalKey;

/// A message as its receiver sees it.
#[repr(C)]
pub struct wg_message {
    /// The receiver's row in its cell.
    pub row: u32,
    /// Not 0 if the host sent it, and then there is no source.
    pub from_host: u32,
    /// The sender's id.
    pub source: u64,
    /// The content, aligned to 8 bytes.
    pub data: *const c_void,
    /// Its size in bytes.
    pub size: usize,
}

/// One cell in one tick. It and all that it points to are valid only during `cell_tick`, and the
/// `wg_cell_...` functions work only on that thread. Entity `i` is row `i` of every column.
/// Columns are aligned to 64 bytes.
#[repr(C)]
pub struct wg_cell {
    /// The cell's area. Strays are outside it, and with a skin so may others be by half of that.
    pub info: wg_cell_info,
    /// The number of this tick, from 0.
    pub tick: u64,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    /// The space's radius.
    pub radius: f64,
    /// 2 or 3.
    pub dimensions: u32,
    /// The space's `WG_SIMD_...` level, for choosing a kernel.
    pub simd: u32,
    /// The number of entities.
    pub count: usize,
    /// Their ids.
    pub ids: *const u64,
    /// One column for each axis.
    pub position: [*mut f64; 3],
    /// The number of fields.
    pub field_count: usize,
    /// One column for each field.
    pub fields: *const *mut c_void,
    /// With a radius: each entity's own slot among the ghosts.
    pub slots: *const u32,
    /// The number of slots. A ghost is an entity as it was before this tick, or a copy of that
    /// shifted by a period, so the offset to a neighbour is always a plain difference.
    pub ghost_count: usize,
    /// The ghosts' ids, by slot.
    pub ghost_ids: *const u64,
    /// The ghosts' positions, by axis and slot.
    pub ghost_position: [*const f64; 3],
    /// The ghosts' fields, by field and slot. A field that is not shared is null.
    pub ghost_fields: *const *const c_void,
    /// The number of messages.
    pub message_count: usize,
    /// The messages to these entities: by row, then the host's, then by source and sequence.
    pub messages: *const wg_message,
}

thread_local!(static TICKING: Loan<wg_cell> = const { Loan::none() });

impl Lent for wg_cell {
    const NAME: &str = "wg_cell";
    const LOAN: &LocalKey<Loan<Self>> = &TICKING;
}

/// The addresses of a cell's columns, kept so that a tick allocates nothing for them.
#[derive(Default)]
pub(super) struct Pointers(Vec<*mut c_void>);

// SAFETY: the addresses are used only during `lend`.
unsafe impl Send for Pointers {}

impl Pointers {
    pub fn lend(
        &mut self,
        cell: &mut Cell,
        space: *mut wg_space,
        body: impl FnOnce(&wg_cell) -> Result,
    ) -> Result {
        let shared = |column: &Column| match column.width() {
            0 => ptr::null_mut(),
            _ => column.values::<u8>().as_ptr().cast_mut().cast(),
        };
        let field_count = cell.fields.len();
        self.0.clear();
        self.0.extend(
            cell.fields.iter_mut().map(|column| column.values_mut::<u8>().as_mut_ptr().cast()),
        );
        self.0.extend(cell.ghosts.fields.iter().map(shared));
        self.0.resize(2 * field_count, ptr::null_mut());
        let convert = |&Message { row, source, data }: &Message| wg_message {
            row: row as u32,
            from_host: source.is_none().into(),
            source: source.unwrap_or(0),
            data: data.as_ptr().cast(),
            size: data.len(),
        };
        let messages = try_collect(cell.inbox.iter().map(convert))?;
        let view = wg_cell {
            info: wg_cell_info::new(cell.info, space),
            tick: cell.tick,
            iterations: cell.iterations,
            radius: cell.params.radius,
            dimensions: cell.params.dimensions as u32,
            simd: simd_code(cell.params.simd),
            count: cell.ids.len(),
            ids: cell.ids.as_ptr(),
            position: cell.position.each_mut().map(|axis| axis.as_mut_ptr()),
            field_count,
            fields: self.0.as_ptr(),
            slots: cell.neighbours.slots().as_ptr(),
            ghost_count: cell.ghosts.ids.len(),
            ghost_ids: cell.ghosts.ids.as_ptr(),
            ghost_position: cell.ghosts.position.map(<[f64]>::as_ptr),
            ghost_fields: self.0[field_count..].as_ptr().cast(),
            message_count: messages.len(),
            messages: messages.as_ptr(),
        };
        loan::lend(&view, ptr::from_mut(cell).cast(), || body(&view))
    }
}

/// The body of an exported function that acts on the cell that this thread is ticking.
#[inline]
pub(super) fn with_cell(view: *const wg_cell, body: impl FnOnce(&mut Cell) -> Result) -> wg_status {
    // SAFETY: `lend` is on this thread's stack, and does not use the cell until `body` is over.
    guard(|| body(unsafe { &mut *loan::behind(view)?.cast() }))
}

/// Sets `*random` to the entity's stream for this tick. Asking again starts it again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_random(
    cell: *const wg_cell,
    row: usize,
    random: *mut wg_random,
) -> wg_status {
    with_cell(cell, |cell| {
        // SAFETY: promised by the caller.
        unsafe { output(random, "random") }?.write(cell.actions.random(row)?.into());
        Ok(())
    })
}

/// Sets `values[draw * count + row]` to the first `draws` numbers that `wg_random_uniform` gives
/// from each entity's stream. It is much faster than a call for each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_random_columns(
    cell: *const wg_cell,
    draws: usize,
    values: *mut f64,
) -> wg_status {
    with_cell(cell, |cell| {
        // SAFETY: promised by the caller.
        let values = unsafe { array_mut(values, draws.saturating_mul(cell.ids.len()), "values") }?;
        cell.actions.random_columns(values)
    })
}

/// Removes an entity when the tick ends.
#[unsafe(no_mangle)]
pub extern "C" fn wg_cell_remove(cell: *const wg_cell, row: usize) -> wg_status {
    with_cell(cell, |cell| cell.actions.remove(row))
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
    with_cell(cell, |cell| {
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
    with_cell(cell, |cell| {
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
    with_cell(cell, |cell| {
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
        drop(unsafe { Box::from_raw(share.cast::<Share>()) });
    }
    with_cell(cell, |cell| {
        let Cell { ids, position, fields, ghosts, neighbours, actions, .. } = cell;
        let axes = position.iter().map(|axis| &**axis).chain(ghosts.position).map(cast_slice);
        let fields = fields.iter().chain(ghosts.fields).map(Column::values::<u8>);
        let fixed = [cast_slice(ids), cast_slice(ghosts.ids), cast_slice(neighbours.slots())];
        let known = axes.chain(fields).chain(fixed).any(|bytes| bytes.as_ptr() == column.cast());
        require!(known, "no column of the cell or its ghosts begins at {column:p}");
        // SAFETY: promised by the caller.
        let share = unsafe { output(share, "share") }?;
        let object = Box::into_raw(Box::new(actions.share(column.addr()))).cast();
        share.write(wg_payload { kind: WG_PAYLOAD_SHARE, object, destroy: Some(destroy) });
        Ok(())
    })
}
