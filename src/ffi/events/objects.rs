//! Agents that the host knows by their addresses.

use crate::events::objects::{BATCH, HEADER_SIZE, ObjectType, Objects, Running, Turns};
use crate::ffi::handle::{self, Handle};
use crate::ffi::pointer::{Growable, User, input, output, read_growable, text};
use crate::ffi::status::{guard, returned, wg_status};
use crate::ffi::world::wg_world;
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

/// A revision as one number: the iteration times 2^32, plus the sub-iteration. Both are from 0 to
/// `INT32_MAX`, and the iteration `INT32_MAX` means that no event is pending. -1 frees the object.
pub type wg_object_time = i64;

/// The most turns that one call is given.
pub const WG_MAX_OBJECT_TURNS: usize = 64;
/// The bytes that the library keeps in front of each object. The last two are a `uint16_t`, the
/// number of the object's event.
pub const WG_OBJECT_HEADER_SIZE: usize = 16;

/// Objects that are due.
#[repr(C)]
pub struct wg_object_turns {
    /// How many there are.
    pub count: usize,
    /// The objects, in the order of their turns.
    pub objects: *const *mut c_void,
    /// As many addresses again, of objects that are worth prefetching. They must not be read.
    pub upcoming: *const *mut c_void,
    /// The events, by their numbers.
    pub events: *const wg_object_event_fn,
    /// The callback sets each object's next time here.
    pub answers: *mut wg_object_time,
    /// The callback sets this to each object before it looks at its event.
    pub current: *mut c_void,
}

const _: () = assert!(size_of::<wg_object_turns>() == size_of::<Turns>());
const _: () = assert!(WG_MAX_OBJECT_TURNS == BATCH && WG_OBJECT_HEADER_SIZE == HEADER_SIZE);

/// Calls the event of each object in order, on any worker. It must fail at an event that is null.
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
    /// Passed to both callbacks, until the engine is destroyed.
    pub user: *mut c_void,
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
    destroy: wg_object_destroy_fn,
    forget: wg_object_forget_fn,
}

impl ObjectType for ForeignType {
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
#[inline(always)]
fn with_objects<T>(
    handle: *const wg_objects,
    body: impl FnOnce(&Objects, Option<&Running>) -> Result<T>,
) -> Result<T> {
    Objects::with_running(
        handle.addr(),
        #[inline(always)]
        |event| match event {
            Some((objects, running)) => body(objects, Some(running)),
            None => outside_events(handle, body),
        },
    )
}

#[inline(never)]
fn outside_events<T>(
    handle: *const wg_objects,
    body: impl FnOnce(&Objects, Option<&Running>) -> Result<T>,
) -> Result<T> {
    let objects = handle::get(handle)?;
    objects.world().state().check_process()?;
    body(&objects, None)
}

#[inline]
fn address(object: *const c_void) -> Result<*const u8> {
    if object.is_null() { Err(Error::invalid("the object is null")) } else { Ok(object.cast()) }
}

/// Sets `*objects` to a new engine, which the caller must destroy. `run` is given `user`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_create(
    world: *mut wg_world,
    run: wg_object_run_fn,
    user: *mut c_void,
    objects: *mut *mut wg_objects,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let objects = unsafe { output(objects, "objects") }?.write(ptr::null_mut());
        let (run, user) = (run.ok_or_else(|| Error::invalid("run is null"))?, User(user));
        let run_events = move |turns: &Turns| {
            // SAFETY: the user's callback. It writes only the answers and `current`, which is a cell.
            let status = unsafe { run(user.get(), ptr::from_ref(turns).cast_mut().cast()) };
            returned("the callback that runs objects' events", status)
        };
        let made = Objects::new(super::engine::open_world(world)?, Box::new(run_events))?;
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
        let wg_object_type { data_size, data_align, user, destroy, forget, .. } = given;
        let layout = Layout::from_size_align(data_size, data_align).map_err(|_| {
            Error::invalid(format!(
                "type {name} cannot have size {data_size} and alignment {data_align}"
            ))
        })?;
        let code = ForeignType {
            name: format!("the destructor of type {name}"),
            user: User(user),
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
        let made = with_objects(objects, |it, running| it.allocate(running, object_type, id))?;
        object.write(made.cast());
        Ok(())
    })
}

/// Sets an object's event and its time. Either may be null, and then stays. The last request wins,
/// also over the object's own answer, but an event cannot set its own time except by answering.
/// The time -1 destroys the object before the next revision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_schedule(
    objects: *mut wg_objects,
    object: *const c_void,
    event: wg_object_event_fn,
    time: *const wg_object_time,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let time = (!time.is_null()).then(|| unsafe { input(time, "time") }).transpose()?.copied();
        with_objects(objects, |it, running| it.schedule(running, address(object)?, event, time))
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
    guard(|| with_objects(objects, |it, running| it.free(running, address(object)?, was_made)))
}

/// Sets `*time` to the time of an object's pending event. An event is told the one that the object
/// had when the revision began.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_objects_next(
    objects: *const wg_objects,
    object: *const c_void,
    time: *mut wg_object_time,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let time = unsafe { output(time, "time") }?;
        time.write(with_objects(objects, |it, running| it.time_of(running, address(object)?))?);
        Ok(())
    })
}

/// This thread's own word, which the host keeps above 0 while an event holds a lock. Of the events
/// that schedule one object under a lock, the last to call wins.
#[unsafe(no_mangle)]
pub extern "C" fn wg_objects_held_locks() -> *mut usize {
    Running::held_locks()
}
