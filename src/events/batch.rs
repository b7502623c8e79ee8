//! What a callback can do. Each request is checked at once, and logged for the revision's end.

use super::agent::Agent;
use super::agents::Agents;
use super::block::Block;
use super::effects::{Birth, Effect, Effects, Notify};
use super::memory::Raw;
use super::time::{FREED, Next, Present, Time};
use crate::fallible::try_push;
use crate::random::mix;
use crate::world::Revision;
use crate::{Random, Result};
use std::any::TypeId;

/// One agent's turn.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub agent: Agent,
    /// The agent's place in its block.
    pub index: u32,
    pub callback: u32,
    pub next: Next,
}

/// What is the same for all callbacks of a revision.
pub(super) struct Scene<'a> {
    pub agents: &'a Agents,
    pub present: Present,
    pub now: Time,
    pub seed: u64,
}

/// The surroundings of callbacks on agents of one block.
pub(crate) struct Batch<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) block: &'a Block,
    pub(super) effects: &'a mut Effects,
    /// 0 for an event, and `n` for an agent's `n`th message of the revision.
    pub(super) turn: u64,
    pub worker: u32,
}

impl Batch<'_> {
    #[inline]
    pub fn now(&self) -> Revision {
        self.scene.present.clock
    }

    #[inline]
    pub fn data(&self, index: u32) -> *mut u8 {
        self.block.data(index as usize)
    }

    #[inline]
    pub fn stride(&self) -> usize {
        self.block.stride
    }

    /// Whether these bytes lie in the data of the block's agents.
    pub fn holds(&self, place: *const u8, size: usize) -> bool {
        let (start, end) = (self.block.data(0), self.block.data(self.block.slots.len()));
        start.addr() <= place.addr() && place.addr().saturating_add(size) <= end.addr()
    }

    #[inline]
    pub fn random(&self, agent: Agent) -> Random {
        Random::new(self.scene.seed ^ mix(self.turn), agent.0, self.scene.now)
    }

    /// The data of any agent that is alive.
    #[inline]
    pub fn find(&self, agent: Agent) -> Option<*mut u8> {
        self.scene.agents.find(agent).map(|block| block.data(agent.index()))
    }

    /// The data of an agent that is alive and has this type.
    pub fn bytes_of_agent(&self, agent_type: u32, agent: Agent) -> Result<*const Raw> {
        self.scene.agents.bytes_of(agent_type, agent)
    }

    #[inline]
    pub fn reschedule(&mut self, agent: Agent, next: Next) -> Result {
        let Scene { agents, present, .. } = self.scene;
        let (name, slot) = (&agents.type_of(agents.get(agent)?).name, agent.slot());
        match present.check(next, agent, name)? {
            FREED => try_push(&mut self.effects.frees, slot),
            time => try_push(&mut self.effects.list, Effect::Reschedule { slot, time }),
        }
    }

    #[inline]
    pub fn swap_callback(&mut self, agent: Agent, callback: u32) -> Result {
        let agents = self.scene.agents;
        let callback = agents.type_of(agents.get(agent)?).check_callback(callback)?;
        try_push(&mut self.effects.list, Effect::SwapCallback { slot: agent.slot(), callback })
    }

    /// # Safety
    /// `message` must be a value of `rust_type`, if there is one.
    #[inline]
    pub unsafe fn post(
        &mut self,
        from: Agent,
        to: Agent,
        message: &Raw,
        rust_type: Option<TypeId>,
    ) -> Result {
        let agents = self.scene.agents;
        agents.type_of(agents.get(to)?).check_message(message, rust_type)?;
        let message = self.effects.parcels.push(message)?;
        try_push(&mut self.effects.list, Effect::Post { to, from, message })
    }

    /// On success the engine owns `argument`.
    ///
    /// # Safety
    /// `argument` must suit the type's constructor, and `notify` must be sound to call for as long
    /// as this block's agents live.
    #[inline]
    pub unsafe fn allocate(
        &mut self,
        birth: Birth,
        argument: &Raw,
        notify: Option<Notify>,
    ) -> Result {
        let (Scene { agents, present, .. }, agent_type) = (self.scene, birth.agent_type);
        let (time, callback) = birth.check(agents, present)?;
        agents.agent_type(agent_type)?.check_argument(argument)?;
        let argument = self.effects.parcels.push(argument)?;
        let effect = Effect::Allocate { agent_type, time, callback, argument, notify };
        try_push(&mut self.effects.list, effect)
    }
}
