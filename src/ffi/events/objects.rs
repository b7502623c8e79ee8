//! Agents that the host knows by their addresses.

use super::batch::wg_event;
use super::values::next;
use crate::events::{ObjectEntry, ObjectType, Objects, Turns};
use crate::ffi::handle::{self, Handle};
use crate::ffi::pointer::{Growable, User, input, output, read_growable, text};
use crate::ffi::status::{guard, returned, wg_status};
use crate::ffi::world::{wg_revision, wg_world};
use crate::{Error, Result};
use std::alloc::Layout;
use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::Arc;

/// An engine whose agents the host knows by address, as in POLARIS. `wg_world_run_events` runs it.
/// Its functions are for any thread, and take the address of any part of an object. What an event
/// asks for takes effect when the revision ends, in the order of the agents that asked.
pub struct wg_objects;

impl Handle for wg_objects {
    type Object = Arc<Objects>;
    const NAME: &str = "wg_objects";
}

/// An event of the host's, cast to this type. The library only hands it back.
pub type wg_object_event_fn = Option<unsafe extern "C" fn()>;

/// An object and its event.
#[repr(C)]
pub struct wg_object_entry {
    /// The start of the object.
    pub object: *mut c_void,
    /// It is not null if the object is due.
    pub event: wg_object_event_fn,
    /// Private.
    pub stamp: u64,
}

/// Due objects of one type.
#[repr(C)]
pub struct wg_object_turns {
    /// It begins at the first turn. The callback must keep it at the one whose event is running.
    pub current: *mut wg_event,
    /// Just after the last turn.
    pub end: *mut wg_event,
    /// The turns' objects, by `wg_event.index`.
    pub entries: *const wg_object_entry,
}

const _: () = assert!(size_of::<wg_object_entry>() == size_of::<ObjectEntry>());
const _: () = assert!(size_of::<wg_object_turns>() == size_of::<Turns>());

/// Calls the event of each turn in order, on any worker, and answers in the turn's `next`.
pub type wg_object_run_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, turns: *mut wg_object_turns) -> wg_status>;
/// Ends an object. It may call the engine.
pub type wg_object_destroy_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void) -> wg_status>;
/// Says that an object with an id is gone, while no worker runs. It must not call the engine.
pub type wg_object_forget_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, object: *mut c_void, id: i32)>;

/// A type of object.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_object_type {
    /// The size of this struct.
    pub size: usize,
    /// Names the type in errors. It is copied.
    pub name: *const c_char,
    /// Bytes of one object, from 1 to 2^30.
    pub data_size: usize,
    /// A power of two.
    pub data_align: usize,
    /// Passed to every callback, until the engine is destroyed.
    pub user: *mut c_void,
    /// It must not be null.
    pub run: wg_object_run_fn,
    /// May be null.
    pub destroy: wg_object_destroy_fn,
    /// May be null.
    pub forget: wg_object_forget_fn,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_object_type {
    const NAME: &str = "wg_object_type";
}

struct ForeignType {
    name: String,
    user: User,
    run: unsafe extern "C" fn(*mut c_void, *mut wg_object_turns) -> wg_status,
    destroy: wg_object_destroy_fn,
    forget: wg_object_forget_fn,
}

impl ObjectType for ForeignType {
    unsafe fn run(&self, turns: &Turns) -> Result {
        // SAFETY: the user's callback. It writes only `current`, which is a cell, and the answers.
        let status = unsafe { (self.run)(self.user.get(), ptr::from_ref(turns).cast_mut().cast()) };
        returned(&self.name, status)
    }

    unsafe fn destroy(&self, object: *mut u8) -> Result {
        let Some(destroy) = self.destroy else { return Ok(()) };
        // SAFETY: the user's callback, with the arguments that the header describes.
        returned(&self.name, unsafe { destroy(self.user.get(), object.cast()) })
    }

    unsafe fn forget(&self, object: *mut u8, id: i32) {
        if let Some(forget) = self.forget {
            // SAFETY: the user's callback, with the arguments that the header describes.
            unsafe { forget(self.user.get(), object.cast(), id) }
        }
    }
}

/// An event finds its own engine without the table of handles, which all workers would write.
#[inline]
fn with_objects<T>(
    handle: *const wg_objects,
    body: impl FnOnce(&Objects) -> Result<T>,
) -> Result<T> {
    Objects::with_running(handle.addr(), |running| match running {
        Some(objects) => body(objects),
        None => body(handle::get(handle)?.as_ref()),
    })
}

fn address(object: *const c_void) -> Result<*const u8> {
    if object.is_null() { Err(Error::invalid("the object is null")) } else { Ok(object.cast()) }
}

/// Sets `*objects` to a new engine, which the caller must destroy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_create(
    world: *mut wg_world,
    objects: *mut *mut wg_objects,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let objects = unsafe { output(objects, "objects") }?.write(ptr::null_mut());
        let made = Objects::new(super::engine::open_world(world)?)?;
        *objects = handle::insert(Arc::clone(&made))?;
        made.set_handle(objects.addr());
        Ok(())
    })
}

/// Ends the handle. Objects that were not freed are not destroyed, and their memory stays valid for
/// good. It is refused during a run. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wg_objects_destroy(objects: *mut wg_objects) -> wg_status {
    guard(|| {
        if objects.is_null() {
            return Ok(());
        }
        let objects = handle::get(objects)?;
        objects.world().state().check_process()?;
        if objects.world().state().is_driven() {
            return Err(Error::wrong_state(
                "an engine of objects cannot be destroyed during a run",
            ));
        }
        objects.remove();
        Ok(())
    })
}

/// Adds a type of object, between runs or in the serial phase, and sets `*number`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_define(
    objects: *mut wg_objects,
    definition: *const wg_object_type,
    number: *mut u32,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let (number, given) = unsafe { (output(number, "number")?, read_growable(definition)?) };
        // SAFETY: promised by the caller.
        let name = unsafe { text(given.name, "wg_object_type.name") }?;
        let wg_object_type { data_size, data_align, user, run, destroy, forget, .. } = given;
        let layout = Layout::from_size_align(data_size, data_align).map_err(|_| {
            Error::invalid(format!(
                "type {name} cannot have size {data_size} and alignment {data_align}"
            ))
        })?;
        let code = ForeignType {
            name: format!("a callback of type {name}"),
            user: User(user),
            run: run.ok_or_else(|| Error::invalid("wg_object_type.run is null"))?,
            destroy,
            forget,
        };
        number.write(handle::get(objects)?.define(&name, layout, code)?);
        Ok(())
    })
}

/// Sets `*object` to zeroed memory, at once, for the caller to make an object in. It sleeps, and has
/// no event. `id` names it in errors, and -1 is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_allocate(
    objects: *mut wg_objects,
    object_type: u32,
    id: i32,
    object: *mut *mut c_void,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let object = unsafe { output(object, "object") }?;
        object.write(with_objects(objects, |objects| objects.allocate(object_type, id))?.cast());
        Ok(())
    })
}

/// Sets an object's event and its time. Either may be null, and then stays. The last request wins,
/// also over the object's own answer, but an event cannot set its own time except by answering.
/// The iteration `WG_FREE` destroys the object before the next revision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_schedule(
    objects: *mut wg_objects,
    object: *const c_void,
    event: wg_object_event_fn,
    revision: *const wg_revision,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let revision = (!revision.is_null()).then(|| unsafe { input(revision, "revision") });
        let time = revision.transpose()?.copied().map(next);
        with_objects(objects, |objects| objects.schedule(address(object)?, event, time))
    })
}

/// Frees an object. If it `was_made`, it is destroyed at once, or when the revision ends if its
/// event could be running on another thread.
#[unsafe(no_mangle)]
pub extern "C" fn wg_objects_free(
    objects: *mut wg_objects,
    object: *const c_void,
    was_made: bool,
) -> wg_status {
    guard(|| with_objects(objects, |objects| objects.free(address(object)?, was_made)))
}

/// Sets `*revision` to an object's pending event, or to the iteration `WG_SLEEP`. An event is told
/// the one that the object had when the revision began.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_next(
    objects: *const wg_objects,
    object: *const c_void,
    revision: *mut wg_revision,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let revision = unsafe { output(revision, "revision") }?;
        let next = with_objects(objects, |objects| objects.next(address(object)?))?;
        revision.write(next.revision().into());
        Ok(())
    })
}
