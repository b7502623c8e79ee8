//! Checkpoints.

use super::cells::wg_space;
use super::events::{wg_agent, wg_events};
use super::handle::{self, Handle, InUse};
use super::pointer::{User, array, offer, path as to_path};
use super::status::{guard, returned, wg_status};
use crate::events::{Agent, Codec};
use crate::{Result, Simulation};
use std::cell::RefCell;
use std::ffi::{c_char, c_void};

/// The room that a save callback is offered at first.
const FIRST_ROOM: usize = 256;

/// Sets `*size` to the bytes that an agent takes in a checkpoint, and writes them if they fit in
/// `capacity`. If they do not, it is called again with enough room.
pub type wg_save_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        data: *const c_void,
        bytes: *mut c_void,
        capacity: usize,
        size: *mut usize,
    ) -> wg_status,
>;
/// Makes an agent in `data` from what was saved of it. `bytes` may have any alignment.
pub type wg_load_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        data: *mut c_void,
        agent: wg_agent,
        bytes: *const c_void,
        size: usize,
    ) -> wg_status,
>;

pub(super) struct ForeignCodec {
    /// Names the callbacks in errors.
    pub name: String,
    pub user: User,
    pub save: wg_save_fn,
    pub load: wg_load_fn,
}

impl Codec for ForeignCodec {
    unsafe fn save(&self, data: *const u8, bytes: &mut Vec<u8>) -> Result {
        let (Some(save), mut size) = (self.save, FIRST_ROOM) else { return Ok(()) };
        while size > bytes.len() {
            bytes.try_reserve(size - bytes.len())?;
            bytes.resize(std::mem::take(&mut size), 0);
            let (user, room) = (self.user.get(), bytes.as_mut_ptr().cast());
            // SAFETY: the user's callback, with the arguments that the header describes.
            returned(&self.name, unsafe { save(user, data.cast(), room, bytes.len(), &mut size) })?;
        }
        bytes.truncate(size);
        Ok(())
    }

    unsafe fn load(&self, data: *mut u8, agent: Agent, bytes: &[u8]) -> Result {
        let Some(load) = self.load else { return Ok(()) };
        let (user, start) = (self.user.get(), bytes.as_ptr().cast());
        // SAFETY: the user's callback, with the arguments that the header describes.
        returned(&self.name, unsafe { load(user, data.cast(), agent.0, start, bytes.len()) })
    }
}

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
