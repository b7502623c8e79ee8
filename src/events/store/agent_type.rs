//! A type of agent, as the engine sees it whatever its language.

use super::declarations::Declarations;
use super::storage::Storage;
use crate::checkpoint::{Reader, Sink, Source, Writer, require_same};
use crate::error::require;
use crate::events::agent::Agent;
use crate::events::containers::Raw;
use crate::{Error, Result};
use std::alloc::Layout;
use std::any::TypeId;

const MOST_CALLBACKS: u32 = 256;
pub const LARGEST_AGENT: usize = 1 << 30;
pub const LARGEST_MESSAGE: usize = 1024;
/// A checkpoint has this in place of the message size of a type that takes no messages.
const NO_MESSAGES: u64 = u64::MAX;

/// The constructor and the destructor of one type.
///
/// Both need room for an agent of this type, which no other thread is using.
pub(crate) trait Lifecycle: Send + Sync {
    /// Makes an agent in `data` from an argument that was given for this type. If `data` is null it
    /// only releases the argument. It uses up the argument even if it fails.
    unsafe fn construct(&self, data: *mut u8, agent: Agent, argument: &Raw) -> Result;

    unsafe fn destroy(&self, data: *mut u8);
}

/// Where a constructor or a destructor may run at the end of a revision.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunsOn {
    /// On the driving thread, one call at a time, in the documented order.
    Driver,
    /// On several workers at once, in any order.
    AnyWorker,
}

/// The description of a type. It does not change once the type is defined.
pub(crate) struct AgentType {
    pub name: String,
    /// The layout of one agent's data. The size is a multiple of the alignment.
    pub layout: Layout,
    /// How many callbacks an agent can choose from.
    pub callbacks: u32,
    /// It is `None` if the type takes no messages.
    pub message_size: Option<usize>,
    /// The most bytes that the constructor takes.
    pub largest_argument: usize,
    /// Whether a batch must have all the due agents of its block. If not, workers may divide them.
    pub whole_blocks: bool,
    /// For a type that is defined in Rust, the types of its data and of its messages.
    pub rust_types: Option<[TypeId; 2]>,
    pub storage: Storage,
    pub declarations: Declarations,
    pub lifecycle: Box<dyn Lifecycle>,
    pub constructor: RunsOn,
    /// It is `None` if the destructor does nothing.
    pub destructor: Option<RunsOn>,
}

impl AgentType {
    pub fn check_callback_count(name: &str, callbacks: u32) -> Result<u32> {
        require!(
            (1..=MOST_CALLBACKS).contains(&callbacks),
            "type {name} has {callbacks} callbacks, but must have from 1 to {MOST_CALLBACKS}"
        );
        Ok(callbacks)
    }

    pub(super) fn check(&self) -> Result {
        let name = &self.name;
        Self::check_callback_count(name, self.callbacks)?;
        require!(
            self.layout.size().max(self.layout.align()) <= LARGEST_AGENT,
            "the size and alignment of type {name} must be at most {LARGEST_AGENT} bytes"
        );
        require!(
            self.message_size.unwrap_or(0) <= LARGEST_MESSAGE,
            "the messages of type {name} must have at most {LARGEST_MESSAGE} bytes"
        );
        Ok(())
    }

    // The checks below are made for every request. Each builds its error in a function of its own,
    // so that a good request does not pay for preparing the message.

    #[inline(always)]
    pub fn check_callback(&self, callback: u32) -> Result<u8> {
        if callback < self.callbacks {
            Ok(callback as u8)
        } else {
            Err(self.bad_callback(callback))
        }
    }

    #[cold]
    #[inline(never)]
    fn bad_callback(&self, callback: u32) -> Error {
        let Self { name, callbacks, .. } = self;
        Error::invalid(format!("type {name} has no callback {callback}: it has {callbacks}"))
    }

    #[inline(always)]
    pub fn check_argument(&self, argument: &Raw) -> Result {
        let size = argument.len();
        if size <= self.largest_argument { Ok(()) } else { Err(self.bad_argument(size)) }
    }

    #[cold]
    #[inline(never)]
    fn bad_argument(&self, size: usize) -> Error {
        let Self { name, largest_argument: most, .. } = self;
        Error::invalid(format!("an agent of type {name} has {most} bytes, but {size} were given"))
    }

    #[inline(always)]
    pub fn check_message(&self, message: &Raw, rust_type: Option<TypeId>) -> Result {
        let has_its_type = self.rust_types.map(|[_, message]| message) == rust_type;
        if self.message_size == Some(message.len()) && has_its_type {
            return Ok(());
        }
        Err(self.bad_message(message.len()))
    }

    #[cold]
    #[inline(never)]
    fn bad_message(&self, given: usize) -> Error {
        let name = &self.name;
        Error::invalid(match self.message_size {
            None => format!("type {name} takes no messages"),
            Some(size) if size != given => {
                format!("the messages of type {name} have {size} bytes, not {given}")
            }
            Some(_) => format!("type {name} takes another type of message"),
        })
    }

    /// Refuses a type that a checkpoint would store as bytes of unknown meaning.
    pub(super) fn check_declared(&self) -> Result {
        self.declarations.require_known(&self.storage)
    }

    pub(super) fn put(&self, writer: &mut Writer) {
        writer.put_string(self.name.as_bytes());
        for (_, value) in self.stored_numbers() {
            writer.put_u64(value);
        }
        self.declarations.put_types(writer);
    }

    /// Reads the checkpoint's type `number`, and refuses it unless it is the same as this one.
    pub(super) fn compare(&self, reader: &mut Reader, number: usize) -> Result {
        self.declarations.check_name(reader, number)?;
        for (what, value) in self.stored_numbers() {
            require_same(&format!("{what} of type {}", self.name), reader.u64()?, value)?;
        }
        self.declarations.check_types(reader)
    }

    /// The numbers that a checkpoint has after the name, each with its meaning.
    fn stored_numbers(&self) -> [(&'static str, u64); 4] {
        let (kind, size) = match self.storage {
            Storage::Refused => (0, self.layout.size()),
            Storage::Plain(size) => (1, size),
            Storage::Coded(_) => (2, self.layout.size()),
        };
        [
            ("the way of saving (0 none, 1 bytes, 2 callbacks)", kind),
            ("the size", size as u64),
            ("the number of callbacks", self.callbacks.into()),
            ("the message size", self.message_size.map_or(NO_MESSAGES, |size| size as u64)),
        ]
    }
}
