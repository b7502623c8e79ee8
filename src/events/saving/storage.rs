//! How the agents of a type become bytes, and come back.

use crate::checkpoint::{Described, Reader, Sink, Source, Writer, expect};
use crate::events::{Agent, AgentType, Events, Model};
use crate::{Error, Result};
use bytemuck::Pod;
use std::marker::PhantomData;
use std::slice;

/// Unless it is `Refused`, the type's messages are plain bytes.
pub(crate) enum Storage {
    /// The type has no way to be saved.
    Refused,
    /// The first so many bytes of the data are all there is to an agent.
    Plain(usize),
    Coded(Box<dyn Codec>),
}

/// The user's code for saving one type.
pub(crate) trait Codec: Send + Sync {
    /// Fills `bytes`, which is empty. `data` must be an agent of this type that nothing is using.
    unsafe fn save(&self, data: *const u8, bytes: &mut Vec<u8>) -> Result;

    /// Makes an agent in `data`, which must be an unused slot of this type.
    unsafe fn load(&self, data: *mut u8, agent: Agent, bytes: &[u8]) -> Result;
}

impl AgentType {
    /// # Safety
    /// As for [`Codec::save`].
    #[inline]
    pub(super) unsafe fn put(
        &self,
        writer: &mut Writer,
        data: *const u8,
        scratch: &mut Vec<u8>,
    ) -> Result {
        match &self.storage {
            // SAFETY: promised by the caller, and the type's constructor wrote these bytes.
            Storage::Plain(size) => writer.put(unsafe { slice::from_raw_parts(data, *size) }),
            Storage::Coded(codec) => {
                scratch.clear();
                // SAFETY: promised by the caller.
                unsafe { codec.save(data, scratch) }?;
                writer.put_string(scratch);
            }
            Storage::Refused => {
                return Err(Error::invalid(format!(
                    "type {} is not plain data, and has no save and load callbacks",
                    self.name
                )));
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Codec::load`].
    #[inline]
    pub(super) unsafe fn get(
        &self,
        reader: &mut Reader,
        (data, agent): (*mut u8, Agent),
        scratch: &mut Vec<u8>,
    ) -> Result {
        match &self.storage {
            // SAFETY: promised by the caller.
            Storage::Plain(size) => unsafe { reader.copy_to(data, *size) },
            Storage::Coded(codec) => {
                reader.string_into(scratch)?;
                // SAFETY: promised by the caller.
                unsafe { codec.load(data, agent, scratch) }
            }
            Storage::Refused => expect(false, "the type of an agent"),
        }
    }
}

/// A type of agent that a checkpoint can hold. Define it with [`Events::define_saved`].
pub trait Saved: Model<Message: Pod + Described> {
    /// Adds everything that [`load`](Self::load) needs to `bytes`, which is empty.
    fn save(&self, bytes: &mut Vec<u8>) -> Result;

    /// Makes the agent again.
    fn load(bytes: &[u8]) -> Result<Self>;
}

struct Typed<T>(PhantomData<fn(T)>);

impl<T: Saved> Codec for Typed<T> {
    unsafe fn save(&self, data: *const u8, bytes: &mut Vec<u8>) -> Result {
        // SAFETY: promised by the caller.
        unsafe { &*data.cast::<T>() }.save(bytes)
    }

    unsafe fn load(&self, data: *mut u8, _: Agent, bytes: &[u8]) -> Result {
        // SAFETY: promised by the caller.
        T::load(bytes).map(|value| unsafe { data.cast::<T>().write(value) })
    }
}

impl Events {
    /// As [`define`](Self::define), for a type whose agents go into checkpoints.
    pub fn define_saved<T: Saved>(&self, name: &str) -> Result<u32> {
        let storage = Storage::Coded(Box::new(Typed::<T>(PhantomData)));
        self.define_with::<T>(name, storage, Some(&T::Message::description()))
    }
}
