//! One worker's share of a revision: it runs events, and files their answers.

use super::agent::Agent;
use super::batch::{Batch, Call, Scene};
use super::bits::ones;
use super::block::{BLOCK_SLOTS, Block};
use super::calendar::{Calendar, Run};
use super::due::{Group, LOOK_AHEAD, between_borders};
use super::effects::Effects;
use super::memory::bytes_of;
use super::slot::Slot;
use super::time::{ASLEEP, END, FREED, Next, Time};
use crate::Result;
use crate::advice::prefetch;
use crate::fallible::try_push;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// A block that may be divided is run in batches of about this size, which stay in the L1 cache.
const SHORT_BATCH: usize = 64;
/// How many agents ahead data is fetched where all are due.
const STREAM_AHEAD: usize = 64;

/// A part of a lane's log, and its place among the parts of all lanes.
pub(super) struct Chapter {
    pub order: u64,
    pub lane: usize,
    pub effects: Range<usize>,
    pub births: Range<usize>,
}

pub(super) struct Lane {
    worker: u32,
    pub calendar: Calendar,
    pub effects: Effects,
    pub chapters: Vec<Chapter>,
    pub events: u64,
    pub messages: u64,
    /// Agents that it has made, and that are not counted yet.
    pub made: usize,
    calls: Vec<Call>,
}

impl Lane {
    pub fn new(worker: usize, calendar: Calendar) -> Self {
        Self {
            worker: worker as u32,
            calendar,
            effects: Effects::default(),
            chapters: Vec::new(),
            events: 0,
            messages: 0,
            made: 0,
            calls: Vec::new(),
        }
    }

    #[inline]
    pub fn worker(&self) -> u32 {
        self.worker
    }

    /// Runs `body`, and files what it logs under `order`.
    #[inline(always)]
    pub fn chapter(&mut self, order: u64, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let starts = (self.effects.list.len(), self.effects.births.len());
        self.effects.outbox.set_stamp(order);
        body(self)?;
        self.effects.outbox.file()?;
        let (effects, births) =
            (starts.0..self.effects.list.len(), starts.1..self.effects.births.len());
        if effects.is_empty() && births.is_empty() {
            return Ok(());
        }
        try_push(&mut self.chapters, Chapter { order, lane: self.worker as usize, effects, births })
    }

    /// Runs the events of sorted groups.
    ///
    /// # Safety
    /// Calls that overlap in time must have the same groups and ranges that do not overlap, and
    /// nothing else may use the agents' data.
    #[inline(always)]
    pub unsafe fn run(&mut self, scene: &Scene, groups: &[Group], range: Range<usize>) -> Result {
        let agents = scene.agents;
        let is_whole = |block| agents.type_of(block).whole_blocks;
        let joined = |one: &Group, other: &Group| {
            one.is_in_block_of(other) && agents.block_of(one.base).is_some_and(is_whole)
        };
        let range = between_borders(groups, range, joined);
        if range.start > 0 {
            // Only the list's first groups were fetched when it was made.
            groups[range.clone()].iter().take(LOOK_AHEAD).for_each(|group| group.prefetch(agents));
        }
        let mut groups = &groups[range];
        while let [first, rest @ ..] = groups {
            let Some(block) = agents.block_of(first.base) else {
                groups = rest;
                continue;
            };
            let agent_type = agents.type_of(block);
            let enough = if agent_type.whole_blocks { BLOCK_SLOTS } else { SHORT_BATCH };
            let count = self.prepare_batch(scene, block, &mut groups, enough)?;
            if count > 0 {
                let (effects, worker) = (&mut self.effects, self.worker);
                let mut batch = Batch { scene, block, effects, turn: 0, worker, ahead: groups };
                // SAFETY: the agents are alive, and each is in one group, which only this worker has.
                unsafe { agent_type.behaviour.run(&mut batch, &mut self.calls[..count]) }?;
                self.settle(scene, block, count)?;
            }
        }
        Ok(())
    }

    /// Takes the first groups, until it has `enough` due agents or leaves their block. Writes a call
    /// for each, and gives their number.
    #[inline(always)]
    fn prepare_batch(
        &mut self,
        scene: &Scene,
        block: &Block,
        groups: &mut &[Group],
        enough: usize,
    ) -> Result<usize> {
        // The last group may go beyond what is enough.
        if self.calls.len() < enough + 64 {
            self.add_calls(enough + 64)?;
        }
        let (first, mut count, calls, now) =
            (&groups[0], 0, &mut self.calls[..enough + 64], scene.now);
        while let [group, rest @ ..] = *groups {
            if count >= enough || !group.is_in_block_of(first) {
                break;
            }
            rest.get(LOOK_AHEAD - 1).inspect(|later| later.prefetch(scene.agents));
            let calls = calls[count..].first_chunk_mut().expect("there is room for a group");
            count += prepare(calls, block, group, now);
            *groups = rest;
        }
        Ok(count)
    }

    #[cold]
    fn add_calls(&mut self, count: usize) -> Result {
        let blank = Call { agent: Agent::NULL, index: 0, callback: 0, next: Next::SLEEP };
        self.calls.try_reserve_exact(count - self.calls.len())?;
        self.calls.resize(count, blank);
        Ok(())
    }

    /// Takes the answers of the first `count` calls.
    #[inline(always)]
    fn settle(&mut self, scene: &Scene, block: &Block, count: usize) -> Result {
        self.events += count as u64;
        let (slots, present) = (&*block.slots, scene.present);
        let mut calls = &self.calls[..count];
        while let [first, rest @ ..] = calls {
            let Some(time) = present.time(first.next) else {
                return Err(present.refusal(
                    first.next,
                    first.agent,
                    &scene.agents.type_of(block).name,
                ));
            };
            let mut run = Run::single(first.agent.slot());
            calls = rest;
            if time >= END {
                // An agent stays alive to the end of the revision.
                slots[first.index as usize].set_time(ASLEEP);
                if time == FREED {
                    try_push(&mut self.effects.frees, run.first)?;
                }
                continue;
            }
            slots[first.index as usize].set_time(time);
            // Neighbours with the same answer share an entry.
            while let [call, rest @ ..] = calls {
                let index = first.index + run.len;
                if call.index != index
                    || !call.next.is_identical(first.next)
                    || index.is_multiple_of(Run::LONGEST)
                {
                    break;
                }
                slots[index as usize].set_time(time);
                run.len += 1;
                calls = rest;
            }
            self.calendar.push(time, run)?;
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.calendar.bytes() + self.effects.bytes() + bytes_of(&self.calls)
    }
}

/// Writes a call for each agent of the group that is due, and gives their number.
#[inline(always)]
fn prepare(calls: &mut [Call; 64], block: &Block, group: &Group, now: Time) -> usize {
    let (base, mask, slots) = (group.base as usize, group.mask.load(Relaxed), &*block.slots);
    if mask == u64::MAX && prepare_all(calls, block, base, now) {
        return 64;
    }
    let mut count = 0;
    for bit in ones(mask) {
        let index = base % BLOCK_SLOTS + bit;
        let Some(slot) = slots.get(index).filter(|slot| slot.time() == now) else {
            group.mask.store(group.mask.load(Relaxed) & !(1 << bit), Relaxed);
            continue;
        };
        prefetch(block.data(index));
        calls[count % 64] = call_for(base + bit, slot);
        count += 1;
    }
    count
}

/// As [`prepare`], for the 64 slots from `base` on. False unless all are due.
#[inline(never)]
fn prepare_all(calls: &mut [Call; 64], block: &Block, base: usize, now: Time) -> bool {
    let first = base % BLOCK_SLOTS;
    let Some(slots) = block.slots.get(first..first + 64) else { return false };
    // A full group is likely to be followed by more, so those are fetched.
    let (ahead, stride) = (block.data(first + STREAM_AHEAD), block.stride);
    let mut differences = 0;
    for (bit, (call, slot)) in calls.iter_mut().zip(slots).enumerate() {
        prefetch(ahead.wrapping_add(bit * stride));
        differences |= slot.time() ^ now;
        *call = call_for(base + bit, slot);
    }
    differences == 0
}

#[inline(always)]
fn call_for(number: usize, slot: &Slot) -> Call {
    Call {
        agent: Agent::new(number, slot.generation()),
        index: (number % BLOCK_SLOTS) as u32,
        callback: slot.callback().into(),
        next: Next::SLEEP,
    }
}
