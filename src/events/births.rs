//! The agents that a revision's callbacks asked for are made.
//!
//! The driver gives them their slots, in the order of asking. A constructor of the user's runs there
//! too, in that order. Where there is none, each worker makes the agents that are in its own log.

use super::agent::Agent;
use super::agents::Agents;
use super::block::BLOCK_SLOTS;
use super::calendar::Run;
use super::due::LOOK_AHEAD;
use super::effects::Notify;
use super::engine::Engine;
use super::lane::{Chapter, Lane};
use super::time::END;
use crate::Result;
use crate::world::Driver;
use std::mem::{replace, take};
use std::ops::Range;

/// Fewer agents than this are made on the driver.
const WORTH_SHARING: usize = 1024;

impl Engine {
    pub(super) fn make_agents(&mut self, driver: &Driver, chapters: &[Chapter]) -> Result {
        let result = self.reserve_and_make(driver, chapters);
        // Those that were made before a failure are alive.
        self.agents.count += self.lanes.iter().map(|lane| take(&mut lane.made)).sum::<usize>();
        result
    }

    fn reserve_and_make(&mut self, driver: &Driver, chapters: &[Chapter]) -> Result {
        let Self { agents, lanes, .. } = self;
        let (mut count, mut has_constructors) = (0, false);
        for chapter in chapters {
            let births = &mut lanes.get(chapter.lane).effects.births[chapter.births.clone()];
            count += births.len();
            for same in births.chunk_by_mut(|one, other| one.agent_type == other.agent_type) {
                let agent_type = same[0].agent_type;
                has_constructors |= agents.types[agent_type as usize].behaviour.has_constructor();
                agents.reserve(agent_type, same.iter_mut().map(|birth| &mut birth.slot))?;
            }
        }
        let is_shared = !has_constructors && count >= WORTH_SHARING && driver.loop_workers() > 1;
        if is_shared {
            // SAFETY: each agent has a slot of its own, and is in one log.
            lanes.for_each(driver, |lane| unsafe {
                make_all(lane, 0..lane.effects.births.len(), agents)
            })?;
        }
        for chapter in chapters {
            let (lane, Range { mut start, end }) =
                (lanes.get(chapter.lane), chapter.births.clone());
            let first_notice = |at| lane.effects.notices.partition_point(|notice| notice.0 < at);
            for notice in first_notice(start)..first_notice(end) {
                let (at, notify) = lane.effects.notices[notice];
                if !is_shared {
                    // SAFETY: the slots are reserved, and no other thread is at work.
                    unsafe { make_all(lane, replace(&mut start, at + 1)..at + 1, agents) }?;
                }
                tell(notify, lane.effects.births[at].slot, agents);
            }
            if !is_shared {
                // SAFETY: as above.
                unsafe { make_all(lane, start..end, agents) }?;
            }
        }
        Ok(())
    }
}

/// # Safety
/// As for [`make`].
unsafe fn make_all(lane: &mut Lane, mut births: Range<usize>, agents: &Agents) -> Result {
    // SAFETY: promised by the caller.
    births.try_for_each(|at| unsafe { make(lane, at, agents) })
}

/// Makes one agent of the lane's log, and gives it its first event.
///
/// # Safety
/// Its slot must be reserved, and nothing else may use that slot or its data.
#[inline(always)]
unsafe fn make(lane: &mut Lane, at: usize, agents: &Agents) -> Result {
    let Lane { effects, calendar, made, .. } = lane;
    effects.births.get(at + LOOK_AHEAD).inspect(|later| agents.prefetch(later.slot));
    let birth = &mut effects.births[at];
    let block = agents.block_of(birth.slot).expect("a reserved slot has a block");
    let index = birth.slot as usize % BLOCK_SLOTS;
    let slot = &block.slots[index];
    let agent = Agent::new(birth.slot as usize, slot.generation());
    let argument = effects.parcels.get(birth.argument);
    birth.is_spent = true;
    // SAFETY: the slot is unused, and the argument was given for this type.
    unsafe { agents.type_of(block).behaviour.construct(block.data(index), agent, argument) }?;
    slot.set_time(birth.time);
    slot.set_callback(birth.callback);
    *made += 1;
    if birth.time < END { calendar.push(birth.time, Run::single(birth.slot)) } else { Ok(()) }
}

#[inline]
fn tell(notify: Notify, slot: u32, agents: &Agents) {
    let generation = agents.slot(slot).expect("an agent has a slot").generation();
    // SAFETY: no agent has been freed since the request, and no callback runs.
    unsafe { (notify.tell)(notify.place, Agent::new(slot as usize, generation)) };
}
