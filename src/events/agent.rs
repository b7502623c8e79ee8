//! The handle of an agent.

use crate::checkpoint::Described;
use std::fmt;

/// How many slot numbers a block has. A block of large agents leaves the upper ones unused.
pub(super) const BLOCK_SLOTS: usize = 4096;

/// Whether two slots belong to the same block.
#[inline]
pub(super) fn in_same_block(one: u32, other: u32) -> bool {
    (one ^ other) < BLOCK_SLOTS as u32
}

/// The handle of an agent. The upper half is the number of its slot, and the lower half is the
/// slot's generation. No two agents of an engine ever have the same handle.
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

    #[inline]
    pub(super) fn generation(self) -> u32 {
        self.0 as u32
    }

    /// The agent's position in its block.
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

impl Described for Agent {
    fn description() -> String {
        "agent".into()
    }
}
