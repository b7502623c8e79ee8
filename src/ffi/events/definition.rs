//! Defining a type of agent.

use super::behaviour::{
    ForeignBehaviour, ForeignLifecycle, wg_batch_fn, wg_construct_fn, wg_destroy_fn, wg_event_fn,
    wg_receive_fn,
};
use super::codec::{ForeignCodec, wg_load_fn};
use super::engine::wg_events;
use crate::error::require;
use crate::events::{AgentType, Behaviour, Declarations, RunsOn, Storage};
use crate::ffi::flags::check_flags;
use crate::ffi::handle;
use crate::ffi::pointer::{Growable, User, array, output, read_growable, text};
use crate::ffi::saving::wg_save_fn;
use crate::ffi::status::{guard, wg_status};
use crate::{Error, Result};
use std::alloc::Layout;
use std::ffi::{c_char, c_void};

/// The batch callback treats its agents one after another, so workers may divide a block.
pub const WG_TYPE_DIVISIBLE: u32 = 1;
/// An agent is more than its bytes, so a checkpoint needs `save` and `load`. `destroy` implies it.
pub const WG_TYPE_NOT_PLAIN: u32 = 2;
/// At the end of a revision, `construct` and `destroy` may run on several workers at once, in any
/// order. Each must then write only its own agent, or take a lock.
pub const WG_TYPE_PARALLEL_LIFECYCLE: u32 = 4;

/// A type of agent. Zero it, and set `size`, `name`, `data_size`, and `callbacks` or `batch`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_agent_type {
    /// The size of this struct.
    pub size: usize,
    /// Names the type in errors. It is copied. For a checkpoint, that of a plain type must end in
    /// braces that declare its members, as the name that `WG_STRUCT` makes does.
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
    /// For checkpoints: the type of a message, such as `"double"` or the name that `WG_STRUCT`
    /// makes. It is copied.
    pub message_type: *const c_char,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_agent_type {
    const NAME: &str = "wg_agent_type";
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

    unsafe fn declarations(&self) -> Result<Declarations> {
        // SAFETY: promised by the caller.
        let read = |pointer, name| unsafe { text(pointer, name) };
        let name = read(self.name, "wg_agent_type.name")?;
        let message = (!self.message_type.is_null())
            .then(|| read(self.message_type, "wg_agent_type.message_type"))
            .transpose()?;
        let message_size = self.receive.map_or(0, |_| self.message_size);
        Ok(Declarations::new(&name, self.data_size, message.as_deref(), message_size))
    }

    unsafe fn convert(self) -> Result<(AgentType, Box<dyn Behaviour>)> {
        let Self { data_size, batch, receive, construct, destroy, .. } = self;
        // SAFETY: promised by the caller.
        let declarations = unsafe { self.declarations() }?;
        let name = declarations.name().to_owned();
        check_flags(
            "wg_agent_type.flags",
            self.flags,
            WG_TYPE_DIVISIBLE | WG_TYPE_NOT_PLAIN | WG_TYPE_PARALLEL_LIFECYCLE,
        )?;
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
        let is_parallel = self.flags & WG_TYPE_PARALLEL_LIFECYCLE != 0;
        let users_code = if is_parallel { RunsOn::AnyWorker } else { RunsOn::Driver };
        let user = User(self.user);
        let callback_name = format!("a callback of type {name}");
        let behaviour =
            ForeignBehaviour { name: callback_name.clone(), user, callbacks, batch, receive };
        let lifecycle =
            ForeignLifecycle { name: callback_name, user, data_size, construct, destroy };
        let agent_type = AgentType {
            layout: layout.pad_to_align(),
            callbacks: count,
            message_size: receive.map(|_| self.message_size),
            largest_argument: construct.map_or(data_size, |_| usize::MAX),
            whole_blocks: batch.is_some() && self.flags & WG_TYPE_DIVISIBLE == 0,
            rust_types: None,
            storage: self.storage(&name)?,
            declarations,
            lifecycle: Box::new(lifecycle),
            constructor: construct.map_or(RunsOn::AnyWorker, |_| users_code),
            destructor: destroy.map(|_| users_code),
            name,
        };
        Ok((agent_type, Box::new(behaviour)))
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
        let number = output(number, "number")?;
        let (agent_type, behaviour) = read_growable(definition)?.convert()?;
        number
            .write(handle::get(events)?.change(|engine, _| engine.define(agent_type, behaviour))?);
        Ok(())
    })
}
