//! The two variables that a POLARIS host must have one of, however it is split into libraries.

use crate::world::context;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;

/// The host's `_world`. Only the host reads and writes it.
#[cfg_attr(not(windows), unsafe(no_mangle))]
#[cfg_attr(windows, unsafe(export_name = "_world"))]
static wg_polaris_world: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// The address of the calling thread's id, valid for as long as the thread lives. In a World's
/// callbacks it holds the worker's number, or the number of workers in the serial phase.
/// Elsewhere it holds what was last assigned, at first 0. It is null on a background thread.
#[unsafe(no_mangle)]
pub extern "C" fn wg_thread_id_slot() -> *mut i32 {
    context::with(context::Context::id_slot).unwrap_or(ptr::null_mut())
}
