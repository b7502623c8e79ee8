//! The agents that were freed in a revision are destroyed.
//!
//! A destructor of the user's runs on the driver, in the order of handles. Where there is none, the
//! workers vacate the slots, each in blocks of its own.

use super::agents::Agents;
use super::block::BLOCK_SLOTS;
use super::due::{Group, LOOK_AHEAD, between_borders};
use super::engine::Engine;
use crate::Result;
use crate::world::{Disjoint, Driver};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Fewer agents than this are freed on the driver.
const WORTH_SHARING: usize = 1024;

impl Engine {
    pub(super) fn free_agents(&mut self, driver: &Driver) -> Result {
        let Self { agents, lanes, due, .. } = self;
        if lanes.iter().all(|lane| lane.effects.frees.is_empty()) {
            return Ok(());
        }
        due.replace(agents, lanes.iter().flat_map(|lane| lane.effects.frees.iter().copied()))?;
        vacate_without_destructors(
            agents,
            &due.groups,
            (due.count >= WORTH_SHARING).then_some(driver),
        )?;
        let mut rest = &due.groups[..];
        while let [first, ..] = rest {
            let groups;
            (groups, rest) = rest.split_at(rest.partition_point(|it| it.is_in_block_of(first)));
            let block = agents.block_of(first.base).expect("an agent has a block");
            if agents.type_of(block).behaviour.has_destructor() {
                destroy(agents, groups);
            } else {
                agents.note_vacancies(first.base as usize / BLOCK_SLOTS);
            }
        }
        Ok(())
    }
}

fn destroy(agents: &mut Agents, groups: &[Group]) {
    groups.iter().take(LOOK_AHEAD).for_each(|group| group.prefetch(agents));
    for (at, group) in groups.iter().enumerate() {
        groups.get(at + LOOK_AHEAD).inspect(|later| later.prefetch(agents));
        group.slots().for_each(|slot| agents.free(slot));
    }
}

/// It is shared among the workers if there is a driver.
fn vacate_without_destructors(
    agents: &mut Agents,
    groups: &[Group],
    driver: Option<&Driver>,
) -> Result {
    let (types, blocks, count) =
        (&agents.types, Disjoint::new(&mut agents.blocks), AtomicUsize::new(0));
    let vacate = |range: Range<usize>| {
        let share = &groups[between_borders(groups, range, Group::is_in_block_of)];
        let mut vacated = 0;
        for groups in share.chunk_by(Group::is_in_block_of) {
            // SAFETY: the groups are sorted, so all those of a block are in one worker's share.
            let block = unsafe { blocks.get_mut(groups[0].base as usize / BLOCK_SLOTS) };
            let block = block.as_mut().expect("an agent has a block");
            if !types[block.agent_type as usize].behaviour.has_destructor() {
                let words =
                    groups.iter().map(|it| (it.base as usize % BLOCK_SLOTS, it.mask.load(Relaxed)));
                vacated += block.vacate_all(words);
            }
        }
        count.fetch_add(vacated, Relaxed);
        Ok(())
    };
    let result = match driver {
        Some(driver) => driver.parallel_for(groups.len(), |_, range| vacate(range)),
        None => vacate(0..groups.len()),
    };
    agents.count -= count.into_inner();
    result
}
