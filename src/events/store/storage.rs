//! How the agents of a type become bytes, and come back.

use crate::checkpoint::{Reader, Sink, Source, Writer, expect};
use crate::events::agent::Agent;
use crate::{Error, Result};
use std::slice;

/// How a checkpoint stores the agents of a type. If it can, the type's messages are plain bytes.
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

impl Storage {
    /// Writes one agent of the type `type_name`.
    ///
    /// # Safety
    /// As for [`Codec::save`].
    #[inline]
    pub(super) unsafe fn put(
        &self,
        writer: &mut Writer,
        type_name: &str,
        data: *const u8,
        scratch: &mut Vec<u8>,
    ) -> Result {
        match self {
            // SAFETY: promised by the caller, and the type's constructor wrote these bytes.
            Self::Plain(size) => writer.put(unsafe { slice::from_raw_parts(data, *size) }),
            Self::Coded(codec) => {
                scratch.clear();
                // SAFETY: promised by the caller.
                unsafe { codec.save(data, scratch) }?;
                writer.put_string(scratch);
            }
            Self::Refused => {
                return Err(Error::invalid(format!(
                    "type {type_name} is not plain data, and has no save and load callbacks"
                )));
            }
        }
        Ok(())
    }

    /// Reads one agent.
    ///
    /// # Safety
    /// As for [`Codec::load`].
    #[inline]
    pub(super) unsafe fn get(
        &self,
        reader: &mut Reader,
        data: *mut u8,
        agent: Agent,
        scratch: &mut Vec<u8>,
    ) -> Result {
        match self {
            // SAFETY: promised by the caller.
            Self::Plain(size) => unsafe { reader.copy_to(data, *size) },
            Self::Coded(codec) => {
                reader.string_into(scratch)?;
                // SAFETY: promised by the caller.
                unsafe { codec.load(data, agent, scratch) }
            }
            Self::Refused => expect(false, "the type of an agent"),
        }
    }
}
