//! What a callback can do. Each request is checked at once, and logged for the revision's end.

use super::agent::Agent;
use super::agents::Agents;
use super::block::Block;
use super::due::Group;
use super::effects::{Birth, Effect, Effects, NewAgent, Notify};
use super::mail::Post;
use super::memory::Raw;
use super::time::{FREED, Next, Present, Time};
use crate::error::require;
use crate::fallible::{make_room, try_push};
use crate::random::{Streams, mix};
use crate::world::Revision;
use crate::{Error, Random, Result};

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
    /// The groups that this worker runs next. The first ones' data are on their way to the cache.
    pub(super) ahead: &'a [Group],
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
    fn streams(&self) -> Streams {
        Streams::new(self.scene.seed ^ mix(self.turn), self.scene.now)
    }

    /// The first stream of an agent's turn, for a caller that keeps it.
    #[inline]
    pub fn first_random(&self, agent: Agent) -> Random {
        self.streams().of(agent.0)
    }

    /// A stream that one of the batch's `calls` has not had yet.
    #[inline]
    pub fn next_random(&mut self, calls: &[Call], agent: Agent) -> Result<Random> {
        // The counts are cleared only here, so events that draw nothing pay nothing for them.
        let this_batch = (self.scene.now, self.turn, calls.first().map_or(0, |call| call.agent.0));
        if self.effects.asking_batch != this_batch {
            self.effects.asking_batch = this_batch;
            self.effects.asks.clear();
        }
        let (row, streams) = (Self::row_of(calls, agent, self.effects.asks.end())?, self.streams());
        self.effects.asks.next(&streams, row, agent.0)
    }

    /// The place of an agent among the batch's `calls`, which is probably `likely`.
    #[inline]
    pub fn row_of(calls: &[Call], agent: Agent, likely: usize) -> Result<usize> {
        if calls.get(likely).is_some_and(|call| call.agent == agent) {
            return Ok(likely);
        }
        calls.binary_search_by_key(&agent.0, |call| call.agent.0).map_err(|_| {
            Error::invalid(format!("{agent} has no turn in this callback, and so no random stream"))
        })
    }

    /// Makes the answer to a message count, even if it equals the agent's pending time.
    #[inline]
    pub fn count_answer(&mut self) -> Result {
        require!(
            self.turn > 0,
            "only a receive callback has a pending event to tell its answer from"
        );
        self.effects.has_answered = true;
        Ok(())
    }

    /// Runs `body`, and takes back its requests if it fails.
    pub fn all_or_none(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let (requests, frees) = (self.effects.list.len(), self.effects.frees.len());
        let (births, notices) = (self.effects.births.len(), self.effects.notices.len());
        let mark = self.effects.outbox.mark();
        body(self).inspect_err(|_| {
            // SAFETY: a batch can only post to its outbox.
            unsafe { self.effects.outbox.go_back_to(mark) };
            self.effects.list.truncate(requests);
            self.effects.births.truncate(births);
            self.effects.notices.truncate(notices);
            self.effects.frees.truncate(frees);
        })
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

    #[inline(always)]
    pub fn post(&mut self, from: Agent, post: Post) -> Result {
        let (envelope, message) = post.check(from, self.scene.agents, &self.scene.present)?;
        self.effects.outbox.post(envelope, message)
    }

    /// On success the engine owns `argument`.
    ///
    /// # Safety
    /// `argument` must suit the type's constructor, and `notify` must be sound to call for as long
    /// as this block's agents live.
    #[inline(always)]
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
        let Effects { births, notices, .. } = &mut *self.effects;
        make_room(births, 1)?;
        if let Some(notify) = notify {
            try_push(notices, (births.len(), notify))?;
        }
        births.push(NewAgent { agent_type, time, callback, argument, is_spent: false, slot: 0 });
        Ok(())
    }
}
