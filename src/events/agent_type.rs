//! A type of agent, as the engine sees it whatever its language.

use super::mail::LARGEST_MESSAGE;
use super::{Agent, Batch, Call, Declarations, Raw, Storage};
use crate::error::require;
use crate::{Error, Result};
use std::alloc::Layout;
use std::any::TypeId;

const MOST_CALLBACKS: u32 = 256;
pub(super) const LARGEST_AGENT: usize = 1 << 30;

/// The user's code for one type.
///
/// Every method needs data of this type, which no other thread is using, and bytes that were given
/// as a message or an argument for this type.
pub(crate) trait Behaviour: Send + Sync {
    /// Runs the events of one block, and sets the `next` of each.
    unsafe fn run(&self, batch: &mut Batch, calls: &mut [Call]) -> Result;

    /// Delivers one message.
    unsafe fn receive(
        &self,
        batch: &mut Batch,
        call: &mut Call,
        from: Agent,
        message: &Raw,
    ) -> Result;

    /// Makes an agent in `data`, or none if that is null. It uses up `argument` even if it fails.
    unsafe fn construct(&self, data: *mut u8, agent: Agent, argument: &Raw) -> Result;

    unsafe fn destroy(&self, data: *mut u8);

    /// False if [`Self::construct`] only copies bytes, so that any worker may call it in any order.
    fn has_constructor(&self) -> bool {
        true
    }

    /// False if [`Self::destroy`] does nothing.
    fn has_destructor(&self) -> bool {
        true
    }
}

pub(crate) struct AgentType {
    pub name: String,
    /// Of one agent's data. The size is a multiple of the alignment.
    pub layout: Layout,
    /// How many callbacks an agent can choose from.
    pub callbacks: u32,
    /// `None` if the type takes no messages.
    pub message_size: Option<usize>,
    /// The most bytes that a constructor takes.
    pub largest_argument: usize,
    /// A batch has all the due agents of its block. Otherwise workers may divide them.
    pub whole_blocks: bool,
    /// For a type defined in Rust, what its data and its messages are.
    pub rust_types: Option<[TypeId; 2]>,
    pub storage: Storage,
    pub declarations: Declarations,
    pub behaviour: Box<dyn Behaviour>,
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
        let (name, size) = (&self.name, self.layout.size());
        Self::check_callback_count(name, self.callbacks)?;
        require!(
            size.max(self.layout.align()) <= LARGEST_AGENT,
            "the size and alignment of type {name} must be at most {LARGEST_AGENT} bytes"
        );
        require!(
            self.message_size.unwrap_or(0) <= LARGEST_MESSAGE,
            "the messages of type {name} must have at most {LARGEST_MESSAGE} bytes"
        );
        Ok(())
    }

    #[inline]
    pub(super) fn check_callback(&self, callback: u32) -> Result<u8> {
        let Self { name, callbacks, .. } = self;
        require!(
            callback < *callbacks,
            "type {name} has no callback {callback}: it has {callbacks}"
        );
        Ok(callback as u8)
    }

    #[inline]
    pub fn check_argument(&self, argument: &Raw) -> Result {
        let (name, size, most) = (&self.name, argument.len(), self.largest_argument);
        require!(size <= most, "an agent of type {name} has {most} bytes, but {size} were given");
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_message(&self, message: &Raw, rust_type: Option<TypeId>) -> Result {
        let has_its_type = self.rust_types.map(|[_, message]| message) == rust_type;
        if self.message_size == Some(message.len()) && has_its_type {
            return Ok(());
        }
        Err(self.refusal_of_message(message.len()))
    }

    #[cold]
    fn refusal_of_message(&self, given: usize) -> Error {
        let name = &self.name;
        Error::invalid(match self.message_size {
            None => format!("type {name} takes no messages"),
            Some(size) if size != given => {
                format!("the messages of type {name} have {size} bytes, not {given}")
            }
            Some(_) => format!("type {name} takes another type of message"),
        })
    }
}
