//! Many changes between revisions, of which either all are made or none.

use super::engine::Engine;
use super::time::FREED;
use super::{Agent, Birth, Next, Post, Raw};
use crate::world::Revision;
use crate::{Error, ErrorKind, Result};
use rustc_hash::FxHashSet;

impl Engine {
    /// Makes an agent with its type's own constructor.
    ///
    /// # Safety
    /// `argument` must suit that constructor.
    #[inline]
    pub unsafe fn construct(
        &mut self,
        clock: Revision,
        birth: Birth,
        argument: &Raw,
    ) -> Result<Agent> {
        // SAFETY: promised by the caller, and the type's own constructor makes the data.
        unsafe {
            self.allocate(clock, birth, |agent_type, data, agent| {
                agent_type.check_argument(argument)?;
                agent_type.behaviour.construct(data, agent, argument)
            })
        }
    }

    /// If a constructor fails or memory runs out, the agents before that one are destroyed again.
    ///
    /// # Safety
    /// As for [`Self::construct`].
    pub unsafe fn construct_all<'a>(
        &mut self,
        clock: Revision,
        births: impl ExactSizeIterator<Item = Result<(Birth, &'a Raw)>> + Clone,
    ) -> Result<Vec<Agent>> {
        let present = self.present(clock);
        for each in births.clone() {
            let (birth, argument) = each?;
            birth.check(&self.agents, &present)?;
            self.agents.agent_type(birth.agent_type)?.check_argument(argument)?;
        }
        let mut made = Vec::new();
        made.try_reserve_exact(births.len())?;
        for each in births {
            // SAFETY: promised by the caller.
            let make = |(birth, argument)| unsafe { self.construct(clock, birth, argument) };
            match each.and_then(make) {
                Ok(agent) => made.push(agent),
                Err(error) => {
                    made.iter().rev().for_each(|agent| self.agents.take_back(agent.slot()));
                    self.agents.trim();
                    self.lanes.limit_stale(&self.agents);
                    return Err(error);
                }
            }
        }
        Ok(made)
    }

    pub fn reschedule_all(
        &mut self,
        clock: Revision,
        mut changes: impl Iterator<Item = (Agent, Next)> + Clone,
    ) -> Result {
        let (present, mut freed) = (self.present(clock), FxHashSet::default());
        for (agent, next) in changes.clone() {
            let name = &self.agents.type_of(self.agents.get(agent)?).name;
            if freed.contains(&agent.slot()) {
                let message = format!("{agent} is freed earlier in the same call");
                return Err(Error::new(ErrorKind::NotFound, message));
            }
            if present.check(next, agent, name)? == FREED {
                freed.try_reserve(1)?;
                freed.insert(agent.slot());
            }
        }
        changes.try_for_each(|(agent, next)| self.reschedule(clock, agent, next))
    }

    pub fn swap_callback_all(
        &mut self,
        mut changes: impl Iterator<Item = (Agent, u32)> + Clone,
    ) -> Result {
        for (agent, callback) in changes.clone() {
            self.agents.type_of(self.agents.get(agent)?).check_callback(callback)?;
        }
        changes.try_for_each(|(agent, callback)| self.swap_callback(agent, callback))
    }

    pub fn post_all<'a>(
        &mut self,
        clock: Revision,
        mut posts: impl Iterator<Item = Post<'a>>,
    ) -> Result {
        let present = self.present(clock);
        let outbox = self.lanes.hosts_outbox()?;
        let mark = outbox.mark();
        let posted = posts.try_for_each(|post| {
            let (envelope, message) = post.check(Agent::NULL, &self.agents, &present)?;
            outbox.post(envelope, message)
        });
        // SAFETY: the outbox has only been posted to.
        posted.inspect_err(|_| unsafe { outbox.go_back_to(mark) })
    }
}
