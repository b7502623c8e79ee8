//! The callbacks of a type of agent.

use super::batch::{wg_batch, wg_event, with_view};
use super::values::wg_agent;
use crate::Result;
use crate::events::{Agent, Batch, Behaviour, Call, Lifecycle, Raw};
use crate::ffi::pointer::User;
use crate::ffi::status::{returned, wg_status};
use std::ffi::c_void;
use std::ptr;

/// Runs one agent's event, on any worker, and answers in `event->next`.
pub type wg_event_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        batch: *mut wg_batch,
        event: *mut wg_event,
        data: *mut c_void,
    ) -> wg_status,
>;
/// Runs the events of all the due agents of one block, on any worker.
pub type wg_batch_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, batch: *mut wg_batch) -> wg_status>;
/// Takes one message, which is aligned to 16 bytes. `event->next` holds the agent's pending event,
/// and may be changed. `wg_batch_answer` also counts an answer that equals it.
pub type wg_receive_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        batch: *mut wg_batch,
        event: *mut wg_event,
        data: *mut c_void,
        from: wg_agent,
        message: *const c_void,
    ) -> wg_status,
>;
/// Makes an agent in `data` from `wg_birth.argument`. If a failed run leaves a requested agent
/// unmade, `data` is null, so that whatever the argument owns can be released.
pub type wg_construct_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        data: *mut c_void,
        agent: wg_agent,
        argument: *const c_void,
    ) -> wg_status,
>;
/// Ends an agent that was made.
pub type wg_destroy_fn = Option<unsafe extern "C" fn(user: *mut c_void, data: *mut c_void)>;

/// The callbacks of a type that run in a revision.
pub(super) struct ForeignBehaviour {
    /// Names the callbacks in errors.
    pub name: String,
    pub user: User,
    pub callbacks: Vec<wg_event_fn>,
    pub batch: wg_batch_fn,
    pub receive: wg_receive_fn,
}

impl Behaviour for ForeignBehaviour {
    unsafe fn run(&self, batch: &mut Batch, calls: &mut [Call]) -> Result {
        let user = self.user.get();
        // SAFETY: the user's callbacks, with the arguments that the header describes.
        with_view(batch, calls, |batch| unsafe {
            if let Some(callback) = self.batch {
                return returned(&self.name, callback(user, batch));
            }
            let wg_batch { events, count, data, stride, .. } = *batch;
            let callbacks = &*self.callbacks;
            for at in 0..count {
                let event = events.add(at);
                let data = data.byte_add((*event).index as usize * stride);
                if let Some(callback) = callbacks[(*event).callback as usize] {
                    returned(&self.name, callback(user, batch, event, data))?;
                }
            }
            Ok(())
        })
    }

    unsafe fn receive(
        &self,
        batch: &mut Batch,
        call: &mut Call,
        from: Agent,
        message: &Raw,
    ) -> Result {
        let Some(receive) = self.receive else { return Ok(()) };
        let (data, message) = (batch.data(call.index).cast(), message.as_ptr().cast());
        // SAFETY: the user's callback, with the arguments that the header describes.
        let status = with_view(batch, std::slice::from_mut(call), |batch| unsafe {
            receive(self.user.get(), batch, (*batch).events, data, from.0, message)
        });
        returned(&self.name, status)
    }
}

/// The constructor and the destructor of a type.
pub(super) struct ForeignLifecycle {
    /// Names the constructor in errors.
    pub name: String,
    pub user: User,
    pub data_size: usize,
    pub construct: wg_construct_fn,
    pub destroy: wg_destroy_fn,
}

impl ForeignLifecycle {
    /// What a type without a constructor does: it copies the argument, and zeroes the rest.
    ///
    /// # Safety
    /// `data` must be room for an agent, and the argument must not be larger than that.
    #[inline(never)]
    unsafe fn copy(&self, data: *mut u8, argument: &Raw) {
        let given = argument.len();
        // SAFETY: promised by the caller.
        unsafe {
            ptr::copy_nonoverlapping(argument.as_ptr().cast(), data, given);
            // Even an empty `memset` can wait for the cache line after the agent.
            if given < self.data_size {
                data.add(given).write_bytes(0, self.data_size - given);
            }
        }
    }
}

impl Lifecycle for ForeignLifecycle {
    unsafe fn construct(&self, data: *mut u8, agent: Agent, argument: &Raw) -> Result {
        if let Some(construct) = self.construct {
            let argument = argument.as_ptr().cast();
            // SAFETY: the user's callback, with the arguments that the header describes.
            let status = unsafe { construct(self.user.get(), data.cast(), agent.0, argument) };
            return returned(&self.name, status);
        }
        if !data.is_null() {
            // SAFETY: the argument's size was checked against that of the data.
            unsafe { self.copy(data, argument) };
        }
        Ok(())
    }

    unsafe fn destroy(&self, data: *mut u8) {
        if let Some(destroy) = self.destroy {
            // SAFETY: the user's callback, with the arguments that the header describes.
            unsafe { destroy(self.user.get(), data.cast()) }
        }
    }
}
