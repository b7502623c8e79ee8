//! The state of an engine, and changes to it between revisions.

use super::AgentType;
use super::agent::{Agent, AgentInfo};
use super::agents::Agents;
use super::due::Due;
use super::effects::Birth;
use super::lane::Chapter;
use super::lanes::Lanes;
use super::mail::{Inbox, Post};
use super::memory::bytes_of;
use super::pace::Pace;
use super::time::{FREED, Next, Present, Time, time_from};
use crate::Result;
use crate::world::{ClockDependant, Revision, SeedInstance};

/// Logs up to this size are kept from one run to the next.
const KEPT_BYTES: usize = 1 << 20;

/// What an engine holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Agents that are alive.
    pub agents: u64,
    /// Revisions that have run.
    pub revisions: u64,
    /// Events that have run.
    pub events: u64,
    /// Messages that were delivered.
    pub messages: u64,
    /// Memory for blocks, calendars and logs. It varies with the threads.
    pub bytes: u64,
}

#[derive(Default)]
pub(crate) struct Engine {
    pub(super) seed: u64,
    pub(super) twin: SeedInstance,
    /// It is set by a restore.
    pub(super) restored_clock: Option<ClockDependant>,
    /// What follows from those two, during a run.
    pub(super) seed_of_streams: u64,
    pub(super) agents: Agents,
    pub(super) inbox: Inbox,
    /// Every time before this is over.
    pub(super) floor: Time,
    /// The last time for which the hook was called. That revision runs, and is not announced again.
    pub(super) announced: Option<Time>,
    /// The clock is at a revision that is about to run, and the host's callbacks have their turn.
    pub(super) is_about_to_run: bool,
    pub(super) revisions: u64,
    pub(super) lanes: Lanes,
    pub(super) due: Due,
    /// The revision whose entries have left the calendars for `due`, while the host has the clock.
    pub(super) confirmed: Option<Time>,
    pub(super) chapters: Vec<Chapter>,
    pub(super) pace_of_mail: Pace,
    pub(super) pace_of_events: Pace,
}

impl Engine {
    #[inline]
    pub(super) fn present(&self, clock: Revision) -> Present {
        Present { clock, earliest: time_from(clock).max(self.floor) }
    }

    pub fn define(&mut self, agent_type: AgentType) -> Result<u32> {
        self.agents.define(agent_type)
    }

    /// # Safety
    /// When `construct` succeeds, it must have left valid data of the type at the address.
    pub unsafe fn allocate(
        &mut self,
        clock: Revision,
        birth: Birth,
        construct: impl FnOnce(&AgentType, *mut u8, Agent) -> Result,
    ) -> Result<Agent> {
        let (time, callback) = birth.check(&self.agents, &self.present(clock))?;
        let agent = self.agents.allocate(birth.agent_type, (time, callback), construct)?;
        self.lanes.schedule(agent.slot(), time);
        Ok(agent)
    }

    pub(super) fn reschedule(&mut self, clock: Revision, agent: Agent, next: Next) -> Result {
        let block = self.agents.get(agent)?;
        let time = self.present(clock).check(next, agent, &self.agents.type_of(block).name)?;
        if time == FREED {
            self.agents.free(agent.slot());
            self.agents.trim();
        } else {
            block.slots[agent.index()].set_time(time);
            self.lanes.schedule(agent.slot(), time);
        }
        self.lanes.limit_stale(&self.agents);
        Ok(())
    }

    pub(super) fn swap_callback(&mut self, agent: Agent, callback: u32) -> Result {
        let callback = self.agents.type_of(self.agents.get(agent)?).check_callback(callback)?;
        self.agents.set_callback(agent.slot(), callback);
        Ok(())
    }

    pub fn post(&mut self, clock: Revision, post: Post) -> Result {
        self.post_all(clock, std::iter::once(post))
    }

    /// What is known of an agent, and the address of its data.
    pub fn inspect(&self, agent: Agent) -> Result<(AgentInfo, *mut u8)> {
        let block = self.agents.get(agent)?;
        let slot = &block.slots[agent.index()];
        let (callback, next) = (slot.callback().into(), Next::of(slot.time()));
        Ok((AgentInfo { agent_type: block.agent_type, callback, next }, block.data(agent.index())))
    }

    /// The data of an agent that must be of this type.
    pub fn bytes_of_agent(&self, agent_type: u32, agent: Agent) -> Result<*const super::Raw> {
        self.agents.bytes_of(agent_type, agent)
    }

    pub fn check_type(&self, agent_type: u32) -> Result {
        self.agents.agent_type(agent_type).map(drop)
    }

    /// The agents of a type, in order.
    pub fn list(&self, agent_type: u32) -> Result<impl Iterator<Item = Agent>> {
        self.check_type(agent_type)?;
        Ok(self.agents.iter(move |its| its == agent_type).map(|(agent, _)| agent))
    }

    pub(super) fn statistics(&mut self) -> Statistics {
        let mut statistics = Statistics {
            agents: self.agents.count as u64,
            revisions: self.revisions,
            bytes: (self.agents.bytes() + self.inbox.bytes() + bytes_of(&self.due.groups)) as u64,
            ..Statistics::default()
        };
        for lane in self.lanes.iter() {
            statistics.events += lane.events;
            statistics.messages += lane.messages;
            statistics.bytes += lane.bytes() as u64;
        }
        statistics
    }

    /// Gives back what only a busy revision needs.
    pub(super) fn rest(&mut self) {
        self.agents.trim();
        self.lanes.iter().for_each(|lane| lane.effects.shrink_to(KEPT_BYTES));
        if self.inbox.bytes() > KEPT_BYTES {
            self.inbox = Inbox::default();
        }
    }
}

impl Drop for Engine {
    /// Only a revision that failed leaves anything in the logs.
    fn drop(&mut self) {
        self.lanes.iter().for_each(|lane| lane.effects.discard(&self.agents));
    }
}
