//! Types of agent, and their callbacks.

use super::checkpoint::{ForeignCodec, wg_load_fn, wg_save_fn};
use super::events::{wg_agent, wg_events};
use super::events_batch::{wg_batch, wg_event};
use super::handle;
use super::pointer::{Growable, User, array, output, read_growable, text};
use super::status::{guard, returned, wg_status};
use crate::error::require;
use crate::events::{Agent, AgentType, Batch, Behaviour, Call, Raw, Storage};
use crate::{Error, Result};
use std::alloc::Layout;
use std::ffi::{c_char, c_void};
use std::ptr;

/// The batch callback treats its agents one after another, so workers may divide a block.
pub const WG_TYPE_DIVISIBLE: u32 = 1;
/// An agent is more than its bytes, so a checkpoint needs `save` and `load`. `destroy` implies it.
pub const WG_TYPE_NOT_PLAIN: u32 = 2;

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
/// and may be changed.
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

/// A type of agent. Zero it, and set `size`, `name`, `data_size`, and `callbacks` or `batch`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_agent_type {
    /// The size of this struct.
    pub size: usize,
    /// Names the type in errors. It is copied.
    pub name: *const c_char,
    /// Bytes of one agent's data, up to 2^30.
    pub data_size: usize,
    /// A power of two. 0 is the largest up to 64 that divides `data_size`.
    pub data_align: usize,
    /// Passed to every callback, until the engine is destroyed.
    pub user: *mut c_void,
    /// The callbacks that an agent can have, by number. The array is copied.
    pub callbacks: *const wg_event_fn,
    /// How many callbacks there are, up to 256. 0 is 1.
    pub callback_count: u32,
    /// `WG_TYPE_...` bits.
    pub flags: u32,
    /// In place of `callbacks`. It finds each agent's number in `wg_event.callback`.
    pub batch: wg_batch_fn,
    /// Null if the type takes no messages.
    pub receive: wg_receive_fn,
    /// Bytes of a message, up to 1024.
    pub message_size: usize,
    /// Null copies the argument to the data, and zeroes the rest.
    pub construct: wg_construct_fn,
    /// May be null.
    pub destroy: wg_destroy_fn,
    /// For checkpoints. Null stores the data as it is.
    pub save: wg_save_fn,
    /// Given exactly if `save` is. It takes the place of `construct`.
    pub load: wg_load_fn,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_agent_type {
    const NAME: &str = "wg_agent_type";
}

struct Foreign {
    name: String,
    user: User,
    data_size: usize,
    callbacks: Vec<wg_event_fn>,
    batch: wg_batch_fn,
    receive: wg_receive_fn,
    construct: wg_construct_fn,
    destroy: wg_destroy_fn,
}

impl Behaviour for Foreign {
    unsafe fn run(&self, batch: &mut Batch, calls: &mut [Call]) -> Result {
        let (user, mut batch) = (self.user.get(), wg_batch::new(batch, calls));
        if let Some(callback) = self.batch {
            // SAFETY: the user's callback, with the arguments that the header describes.
            return returned(&self.name, unsafe { callback(user, &mut batch) });
        }
        let wg_batch { events, count, data, stride, .. } = batch;
        // SAFETY: as above, and the batch has `count` events.
        (0..count).try_for_each(|at| unsafe {
            let event = events.add(at);
            let data = data.byte_add((*event).index as usize * stride);
            let callback = self.callbacks[(*event).callback as usize];
            callback
                .map_or(Ok(()), |call| returned(&self.name, call(user, &mut batch, event, data)))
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
        let mut batch = wg_batch::new(batch, std::slice::from_mut(call));
        let (user, event) = (self.user.get(), batch.events);
        // SAFETY: the user's callback, with the arguments that the header describes.
        returned(&self.name, unsafe { receive(user, &mut batch, event, data, from.0, message) })
    }

    unsafe fn construct(&self, data: *mut u8, agent: Agent, argument: &Raw) -> Result {
        let (user, given, argument) = (self.user.get(), argument.len(), argument.as_ptr());
        // SAFETY: the user's callback, or else a copy whose size was checked against the data's.
        unsafe {
            if let Some(construct) = self.construct {
                return returned(
                    &self.name,
                    construct(user, data.cast(), agent.0, argument.cast()),
                );
            }
            if !data.is_null() {
                ptr::copy_nonoverlapping(argument.cast(), data, given);
                // Even an empty `memset` can wait for the cache line after the agent.
                if given < self.data_size {
                    data.add(given).write_bytes(0, self.data_size - given);
                }
            }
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

impl wg_agent_type {
    fn storage(&self, name: &str) -> Result<Storage> {
        let Self { save, load, user, .. } = *self;
        require!(
            save.is_some() == load.is_some(),
            "type {name} must have both save and load, or neither"
        );
        Ok(if save.is_some() {
            let name = format!("the save or load callback of type {name}");
            Storage::Coded(Box::new(ForeignCodec { name, user: User(user), save, load }))
        } else if self.destroy.is_some() || self.flags & WG_TYPE_NOT_PLAIN != 0 {
            Storage::Refused
        } else {
            Storage::Plain(self.data_size)
        })
    }

    unsafe fn convert(self) -> Result<AgentType> {
        let Self { data_size, batch, receive, construct, destroy, .. } = self;
        // SAFETY: promised by the caller.
        let name = unsafe { text(self.name, "wg_agent_type.name") }?.into_owned();
        let unknown = self.flags & !(WG_TYPE_DIVISIBLE | WG_TYPE_NOT_PLAIN);
        require!(unknown == 0, "wg_agent_type.flags has the unknown bits {unknown:#x}");
        require!(
            self.callbacks.is_null() == batch.is_some(),
            "type {name} must have either callbacks or a batch callback"
        );
        let align = match self.data_align {
            0 => 1 << data_size.trailing_zeros().min(6),
            align => align,
        };
        let layout = Layout::from_size_align(data_size, align).map_err(|_| {
            Error::invalid(format!(
                "type {name} cannot have size {data_size} and alignment {align}"
            ))
        })?;
        let count = AgentType::check_callback_count(&name, self.callback_count.max(1))?;
        let listed = if batch.is_some() { 0 } else { count as usize };
        // SAFETY: promised by the caller.
        let callbacks = unsafe { array(self.callbacks, listed, "callbacks") }?.to_vec();
        require!(callbacks.iter().all(Option::is_some), "a callback of type {name} is null");
        Ok(AgentType {
            layout: layout.pad_to_align(),
            callbacks: count,
            message_size: receive.map(|_| self.message_size),
            largest_argument: construct.map_or(data_size, |_| usize::MAX),
            whole_blocks: batch.is_some() && self.flags & WG_TYPE_DIVISIBLE == 0,
            rust_types: None,
            storage: self.storage(&name)?,
            behaviour: Box::new(Foreign {
                name: format!("a callback of type {name}"),
                user: User(self.user),
                data_size,
                callbacks,
                batch,
                receive,
                construct,
                destroy,
            }),
            name,
        })
    }
}

/// Adds a type of agent, and sets `*number`. Types are numbered from 0, and their names differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_define(
    events: *mut wg_events,
    definition: *const wg_agent_type,
    number: *mut u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let (number, agent_type) =
            (output(number, "number")?, read_growable(definition)?.convert()?);
        number.write(handle::get(events)?.change(|engine, _| engine.define(agent_type))?);
        Ok(())
    })
}
