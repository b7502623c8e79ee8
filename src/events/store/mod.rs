//! Where agents lie, and what their handles mean. It knows nothing of calendars or callbacks.
//!
//! `agents` is the entry point. It keeps each agent in a `block` of its `agent_type`, with a `slot`
//! that has its time. `blocks` numbers the blocks, and `slabs` gives them their `memory`.
//! `storage` and `declarations` say how a checkpoint holds a type. `prefetch` hides the waits for
//! memory.

mod agent_type;
mod agents;
mod block;
mod blocks;
mod declarations;
mod memory;
mod prefetch;
mod slabs;
mod slot;
mod storage;

pub(crate) use agent_type::{AgentType, Lifecycle, RunsOn};
pub(super) use agent_type::{LARGEST_AGENT, LARGEST_MESSAGE};
pub use agents::AgentInfo;
pub(crate) use agents::Birth;
pub(super) use agents::{Agents, CACHED_AGENTS};
pub(super) use block::Block;
pub(crate) use declarations::Declarations;
pub(super) use memory::Memory;
pub(super) use prefetch::Prefetcher;
pub(super) use slabs::BulkAllocator;
pub(super) use slot::Slot;
pub(crate) use storage::{Codec, Storage};
