//! Failures of a World, and the objects that travel with them.

use super::handle::{self, InUse};
use super::pointer::{self, User, input, output};
use super::status::{c_string, guard, status_of, wg_status};
use super::world::{wg_revision, wg_world};
use crate::world::{Origin, World, context};
use crate::{Error, Result};
use std::ffi::{c_char, c_void};
use std::sync::Arc;

/// The failure happened in the serial phase.
pub const WG_ORIGIN_SERIAL: i32 = -1;
/// The failure happened on a background thread.
pub const WG_ORIGIN_BACKGROUND: i32 = -2;
/// The failure was reported by a thread that does not belong to the World.
pub const WG_ORIGIN_OUTSIDE: i32 = -3;

/// A payload that is a `std::exception_ptr*`.
#[allow(dead_code, reason = "only the headers use it")]
pub const WG_PAYLOAD_CPP: u32 = 1;
/// A payload from `wg_cell_share` or `wg_space_share_layer`.
pub const WG_PAYLOAD_SHARE: u32 = 2;
/// This kind and those above it are the user's to define.
#[allow(dead_code, reason = "only the headers use it")]
pub const WG_PAYLOAD_USER: u32 = 256;

/// An object that travels with a failure, such as an exception. The library never looks inside.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_payload {
    /// Tells one language's objects from another's. It is 0 where there is no payload.
    pub kind: u32,
    /// The object.
    pub object: *mut c_void,
    /// If not null, it is called once, on any thread, when the library is done with the object.
    pub destroy: Option<unsafe extern "C" fn(object: *mut c_void)>,
}

/// One failure of a World.
#[repr(C)]
pub struct wg_failure {
    /// The sort of error.
    pub status: wg_status,
    /// The worker's number, or one of `WG_ORIGIN_...`.
    pub origin: i32,
    /// The clock at that moment.
    pub revision: wg_revision,
    /// Borrowed from the World, until that is destroyed. If the World has outlived the failure, it
    /// is valid only until the World next runs, saves or restores anything.
    pub payload: wg_payload,
    /// Names the origin, the revision and the cause. Valid until this thread's next call of
    /// `wg_world_failure`.
    pub message: *const c_char,
}

struct OwnedPayload {
    kind: u32,
    object: User,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
}

impl Drop for OwnedPayload {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: the user's destructor, called once with the user's object.
            unsafe { destroy(self.object.get()) }
        }
    }
}

/// Fails the World, from any thread: the run ends when every worker has returned from its current
/// callback. A callback calls this to give its own message, and then returns `WG_FAILED`.
/// `payload` may be null; otherwise the library owns its object, even if this call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_fail(
    world: *const wg_world,
    message: *const c_char,
    payload: *const wg_payload,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let payload = (!payload.is_null()).then(|| unsafe { input(payload, "payload") });
        let payload = payload.transpose()?.map(|&wg_payload { kind, object, destroy }| {
            Arc::new(OwnedPayload { kind, object: User(object), destroy })
        });
        // SAFETY: promised by the caller.
        let error = Error::callback(unsafe { pointer::message(message) }?);
        let world = own_world(world)?;
        world.fail(match payload {
            Some(payload) => error.with_payload(payload),
            None => error,
        });
        if world.state().origin() != Origin::Outside {
            context::with(context::Context::account_for_failure);
        }
        Ok(())
    })
}

/// Refuses the World of a parent process. After a `fork`, the list of failures may be locked by a
/// thread that stayed behind.
fn own_world(world: *const wg_world) -> Result<InUse<Arc<World>>> {
    let world = handle::get(world)?;
    world.state().check_process()?;
    Ok(world)
}

/// Gives the World's first failure if no call has returned it yet, as when a background callback
/// fails after the last run or while the World closes.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_unreported_failure(world: *const wg_world) -> wg_status {
    guard(|| own_world(world)?.state().unreported_failure())
}

/// Sets `*is_failing` to 1 if the World has failed, or at least the call that is under way. Otherwise
/// it sets 0, even if the World lists failures that it has outlived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_is_failing(
    world: *const wg_world,
    is_failing: *mut u32,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let place = unsafe { output(is_failing, "is_failing") }?;
        place.write(own_world(world)?.state().is_failing().into());
        Ok(())
    })
}

/// Sets `*count` to the number of failures so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_failure_count(
    world: *const wg_world,
    count: *mut usize,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        unsafe { output(count, "count") }?.write(own_world(world)?.failures().len());
        Ok(())
    })
}

/// Reads one failure. Those of workers come first, lowest worker first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_failure(
    world: *const wg_world,
    index: usize,
    failure: *mut wg_failure,
) -> wg_status {
    thread_local! {
        static MESSAGE: std::cell::RefCell<std::ffi::CString> = Default::default();
    }
    guard(|| {
        let failures = own_world(world)?.failures();
        let count = failures.len();
        let found = failures.get(index).ok_or_else(|| {
            Error::invalid(format!("there is no failure {index}: the world has {count}"))
        })?;
        let owned = found.error.payload().and_then(|any| any.downcast_ref::<OwnedPayload>());
        let message = MESSAGE.try_with(|message| {
            message.replace(c_string(&found.error.to_string()));
            message.borrow().as_ptr()
        });
        // SAFETY: promised by the caller.
        unsafe { output(failure, "failure") }?.write(wg_failure {
            status: status_of(&found.error),
            origin: match found.origin {
                Origin::Worker(worker) => worker as i32,
                Origin::Serial => WG_ORIGIN_SERIAL,
                Origin::Background => WG_ORIGIN_BACKGROUND,
                Origin::Outside => WG_ORIGIN_OUTSIDE,
            },
            revision: found.revision.into(),
            payload: owned.map_or_else(wg_payload::default, |owned| wg_payload {
                kind: owned.kind,
                object: owned.object.get(),
                destroy: owned.destroy,
            }),
            message: message.unwrap_or(c"".as_ptr()),
        });
        Ok(())
    })
}
