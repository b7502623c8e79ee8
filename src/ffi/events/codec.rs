//! The callbacks that put an agent into a checkpoint, and take it out.

use super::values::wg_agent;
use crate::Result;
use crate::events::{Agent, Codec};
use crate::ffi::pointer::User;
use crate::ffi::status::{returned, wg_status};
use std::ffi::c_void;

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
        let Some(save) = self.save else { return Ok(()) };
        let mut size = FIRST_ROOM;
        // The callback says how many bytes it needs, and is called again if they did not fit.
        while size > bytes.len() {
            bytes.try_reserve(size - bytes.len())?;
            bytes.resize(size, 0);
            size = 0;
            let room = bytes.as_mut_ptr().cast();
            // SAFETY: the user's callback, with the arguments that the header describes.
            let status =
                unsafe { save(self.user.get(), data.cast(), room, bytes.len(), &mut size) };
            returned(&self.name, status)?;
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
