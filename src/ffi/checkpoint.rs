//! Checkpoints.

use super::cells::wg_space;
use super::events::wg_events;
use super::handle::{self, Handle, InUse};
use super::pointer::{array, offer, path as to_path};
use super::status::{guard, wg_status};
use crate::{Result, Simulation};
use std::cell::RefCell;
use std::ffi::{c_char, c_void};

fn optional<H: Handle>(handle: *const H) -> Result<Option<InUse<H::Object>>> {
    (!handle.is_null()).then(|| handle::get(handle)).transpose()
}

fn with_simulation<T>(
    space: *const wg_space,
    events: *const wg_events,
    body: impl FnOnce(Simulation) -> Result<T>,
) -> Result<T> {
    let (space, events) = (optional(space)?, optional(events)?);
    body(Simulation { space: space.as_deref().map(AsRef::as_ref), events: events.as_deref() })
}

/// Replaces the file at `path` with a checkpoint of a space, an engine or both, with their World's
/// clock and `user_size` bytes of the caller's. Call it between runs, in the serial phase or in
/// `after_tick`. After an error the earlier file is whole, and the run can go on. On several ranks
/// all call it and get the same status; only rank 0's path and bytes are used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_save(
    path: *const c_char,
    space: *const wg_space,
    events: *const wg_events,
    user: *const c_void,
    user_size: usize,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let (path, user) = unsafe { (to_path(path)?, array(user.cast(), user_size, "user")?) };
        with_simulation(space, events, |simulation| simulation.save(path, user))
    })
}

/// Between runs, fills a new space, a new engine whose types are defined, or both, and sets their
/// World's clock. With both null it only reads the caller's bytes. `*user` is set to those, which
/// stay valid until this thread's next restore; `user` and `user_size` may be null. It gives
/// `WG_NOT_FOUND` if there is no file, and after any error nothing has changed. On several ranks
/// all call it and get the same status and bytes; only rank 0 reads the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_checkpoint_restore(
    path: *const c_char,
    space: *mut wg_space,
    events: *mut wg_events,
    user: *mut *const c_void,
    user_size: *mut usize,
) -> wg_status {
    thread_local! {
        static USER: RefCell<Vec<u8>> = RefCell::default();
    }
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let path = to_path(path)?;
        let bytes = with_simulation(space, events, |simulation| simulation.restore(path))?;
        offer(user_size, bytes.len());
        if !user.is_null() {
            USER.set(bytes);
            offer(user, USER.with_borrow(|bytes| bytes.as_ptr().cast()));
        }
        Ok(())
    })
}
