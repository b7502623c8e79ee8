//! A type of object.

use super::entry::Entry;
use crate::Result;
use crate::events::Call;
use std::alloc::Layout;
use std::cell::Cell;
use std::sync::Arc;

/// An event of the host's. Only the host knows its real signature, and calls it.
pub(crate) type EventFn = unsafe extern "C" fn();

/// The events that the host is to run, in order. The loop is the host's, since a call across the
/// interface for each would cost as much as a short event.
#[repr(C)]
pub(crate) struct Turns {
    /// It begins at the first, and the host keeps it at the one that is running.
    pub current: Cell<*mut Call>,
    pub end: *mut Call,
    /// By the calls' indices.
    pub entries: *const Entry,
}

/// The host's code for one type. Every method needs objects of that type.
pub(crate) trait ObjectType: Send + Sync + 'static {
    /// Calls each object's event, and sets the call's `next` to its answer.
    unsafe fn run(&self, turns: &Turns) -> Result;

    unsafe fn destroy(&self, object: *mut u8) -> Result;

    /// The object with this id was destroyed, and its memory is about to be used again.
    unsafe fn forget(&self, object: *mut u8, id: i32);
}

pub(super) struct Class {
    /// It is also the number of the agents' type in the engine.
    pub number: u32,
    pub name: String,
    /// The size is not zero, and is a multiple of the alignment.
    pub layout: Layout,
    pub code: Arc<dyn ObjectType>,
}
