//! The end of a revision: what the callbacks asked for takes effect, on the driver.

use super::due::{Group, LOOK_AHEAD};
use super::effects::Effect;
use super::engine::Engine;
use crate::Result;
use crate::advice::prefetch;
use std::mem::{replace, take};

impl Engine {
    pub(super) fn apply_effects(&mut self) -> Result {
        let mut chapters = take(&mut self.chapters);
        for lane in self.lanes.iter() {
            chapters.try_reserve(lane.chapters.len())?;
            chapters.append(&mut lane.chapters);
        }
        chapters.sort_unstable_by_key(|chapter| chapter.order);
        let mut marked = false;
        for chapter in &chapters {
            chapter.effects.clone().try_for_each(|at| self.apply(chapter.lane, at, &mut marked))?;
        }
        if marked {
            self.due.clear_marks();
        }
        // Blocks that the last revision emptied have had their chance of being used again.
        self.agents.trim();
        chapters.clear();
        self.chapters = chapters;
        // Freeing comes last: it beats any reschedule, and a parent can be told of its child.
        self.free_agents()?;
        self.lanes.iter().for_each(|lane| lane.effects.clear());
        self.lanes.limit_stale(&self.agents);
        Ok(())
    }

    fn free_agents(&mut self) -> Result {
        if self.lanes.iter().all(|lane| lane.effects.frees.is_empty()) {
            return Ok(());
        }
        let slots = self.lanes.iter().flat_map(|lane| lane.effects.frees.iter().copied());
        self.due.replace(&self.agents, slots)?;
        for (at, group) in self.due.groups.iter().enumerate() {
            // Without a destructor, the agent's data is not needed.
            let later = self.due.groups.get(at + LOOK_AHEAD).into_iter().flat_map(Group::slots);
            later.filter_map(|slot| self.agents.slot(slot)).for_each(|slot| prefetch(slot));
            group.slots().for_each(|slot| self.agents.free(slot));
        }
        Ok(())
    }

    /// `marked` says whether the agents that answered are marked yet.
    #[inline]
    fn apply(&mut self, lane: usize, at: usize, marked: &mut bool) -> Result {
        let effects = &mut self.lanes.get(lane).effects;
        match effects.list[at] {
            Effect::Allocate { agent_type, time, callback, argument, notify } => {
                let agent =
                    self.agents.allocate(agent_type, (time, callback), |its, data, agent| {
                        effects.list[at] = Effect::Spent;
                        // SAFETY: the slot is unused, and the argument was given for this type.
                        unsafe {
                            its.behaviour.construct(data, agent, effects.parcels.get(argument))
                        }
                    })?;
                self.lanes.schedule(agent.slot(), time);
                if let Some(notify) = notify {
                    // SAFETY: no agent has been freed since the request, and no callback runs.
                    unsafe { (notify.tell)(notify.place, agent) };
                }
            }
            Effect::Reschedule { slot, time } => {
                if !replace(marked, true) {
                    self.due.mark_answered(&self.agents)?;
                }
                // The revision's first time for an agent replaces the old one; then earliest wins.
                let (first, kept) = (self.due.mark(slot), self.agents.slot(slot));
                if let Some(kept) = kept.filter(|kept| first || time < kept.time()) {
                    kept.set_time(time);
                    self.lanes.schedule(slot, time);
                }
            }
            Effect::SwapCallback { slot, callback } => self.agents.set_callback(slot, callback),
            Effect::Spent => {}
        }
        Ok(())
    }
}
