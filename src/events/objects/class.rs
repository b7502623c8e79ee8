//! A type of object.

use crate::Result;
use crate::events::Next;
use std::alloc::Layout;
use std::sync::Arc;

/// An event of the host's. Only the host knows its real signature, and calls it.
pub(crate) type EventFn = unsafe extern "C" fn();

/// The host's code for one type. Every method needs the address of an object of that type.
pub(crate) trait ObjectType: Send + Sync + 'static {
    /// Calls `event` on the object, and sets `next` to its answer.
    unsafe fn run(&self, object: *mut u8, event: EventFn, next: &mut Next) -> Result;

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
