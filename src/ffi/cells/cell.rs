//! What `cell_tick` is given.

use super::cell_info::wg_cell_info;
use super::params::simd_code;
use super::space_handle::wg_space;
use crate::cells::{Cell, FieldValues, Message};
use crate::fallible::try_collect;
use crate::ffi::callback_scope::{self, CallbackScope, ScopedView};
use crate::ffi::status::{guard, wg_status};
use crate::{Result, float_mode};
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

thread_local!(static TICKING: CallbackScope<wg_cell> = const { CallbackScope::none() });

impl ScopedView for wg_cell {
    const NAME: &str = "wg_cell";
    const SCOPE: &LocalKey<CallbackScope<Self>> = &TICKING;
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
        let shared = |column: &FieldValues| match column.width() {
            0 => ptr::null_mut(),
            _ => column.bytes().as_ptr().cast_mut().cast(),
        };
        let field_count = cell.fields.len();
        self.0.clear();
        self.0.extend(cell.fields.iter_mut().map(|column| column.bytes_mut().as_mut_ptr().cast()));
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
        callback_scope::enter(&view, ptr::from_mut(cell).cast(), || body(&view))
    }
}

/// The body of an exported function that acts on the cell that this thread is ticking.
#[inline]
pub(super) fn with_cell(view: *const wg_cell, body: impl FnOnce(&mut Cell) -> Result) -> wg_status {
    let _mode = float_mode::plain();
    with_cell_in_hosts_mode(view, body)
}

/// As [`with_cell`], for a function that is called for each entity and takes nanoseconds. It stays
/// in the host's floating-point mode, so any arithmetic that it reaches has a guard of its own.
#[inline]
pub(super) fn with_cell_in_hosts_mode(
    view: *const wg_cell,
    body: impl FnOnce(&mut Cell) -> Result,
) -> wg_status {
    // SAFETY: `lend` is on this thread's stack, and does not use the cell until `body` is over.
    guard(|| body(unsafe { &mut *callback_scope::object_behind(view)?.cast() }))
}
