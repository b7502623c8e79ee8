//! The handle of an agent, and what users can learn from it.

use super::block::BLOCK_SLOTS;
use super::time::Next;
use std::fmt;

/// The handle of an agent: its slot above the slot's generation. No two agents of an engine ever
/// have the same one.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Agent(pub u64);

impl Agent {
    /// No agent.
    pub const NULL: Self = Self(0);

    #[inline]
    pub(super) fn new(slot: usize, generation: u32) -> Self {
        Self((slot as u64) << 32 | u64::from(generation))
    }

    #[inline]
    pub(super) fn slot(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Its place in its block.
    #[inline]
    pub(super) fn index(self) -> usize {
        self.slot() as usize % BLOCK_SLOTS
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "agent {}", self.0)
    }
}

/// What the engine knows of an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentInfo {
    /// The number of its type.
    pub agent_type: u32,
    /// The number of the callback that its next event runs.
    pub callback: u32,
    /// Its pending event, or sleep.
    pub next: Next,
}
