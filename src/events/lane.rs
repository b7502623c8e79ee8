//! One worker's share of a revision: it runs callbacks, and files their answers.

use super::agent::Agent;
use super::batch::{Batch, Call, Scene};
use super::bits::ones;
use super::block::{BLOCK_SLOTS, Block};
use super::calendar::{Calendar, Run};
use super::due::{Group, LOOK_AHEAD};
use super::effects::Effects;
use super::mail::Arrival;
use super::memory::bytes_of;
use super::slot::Slot;
use super::time::{ASLEEP, END, FREED, Next};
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
}

pub(super) struct Lane {
    worker: u32,
    pub calendar: Calendar,
    pub effects: Effects,
    pub chapters: Vec<Chapter>,
    pub events: u64,
    pub messages: u64,
    calls: Vec<Call>,
}

/// The items from the first border in `range` up to the first border after it. So ranges that cover
/// a list still do, and none parts two items that are `joined`.
fn between_borders<T>(
    items: &[T],
    range: Range<usize>,
    joined: impl Fn(&T, &T) -> bool,
) -> Range<usize> {
    if range.len() == items.len() {
        return range;
    }
    let is_border = |&at: &usize| at == 0 || !joined(&items[at - 1], &items[at]);
    match range.clone().find(is_border) {
        Some(start) => start..(range.end..items.len()).find(is_border).unwrap_or(items.len()),
        None => 0..0,
    }
}

fn same_block(one: &Group, other: &Group) -> bool {
    (one.base ^ other.base) < BLOCK_SLOTS as u32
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
            calls: Vec::new(),
        }
    }

    /// Runs `body`, and files what it logs under `order`.
    #[inline]
    pub fn chapter(&mut self, order: u64, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let start = self.effects.list.len();
        self.effects.outbox.set_stamp(order);
        body(self)?;
        self.effects.outbox.file()?;
        let effects = start..self.effects.list.len();
        if effects.is_empty() {
            return Ok(());
        }
        try_push(&mut self.chapters, Chapter { order, lane: self.worker as usize, effects })
    }

    /// Delivers letters that are sorted by slot.
    ///
    /// # Safety
    /// Calls that overlap in time must have the same letters and ranges that do not overlap, and
    /// nothing else may use the agents' data.
    pub unsafe fn deliver(
        &mut self,
        scene: &Scene,
        all: &[Arrival],
        range: Range<usize>,
    ) -> Result {
        let same_slot = |one: &Arrival, other: &Arrival| one.slot == other.slot;
        let share = &all[between_borders(all, range, same_slot)];
        let fetch = |arrival: &Arrival| {
            scene.agents.prefetch(arrival.slot);
            arrival.letter.prefetch();
        };
        let (first, later) = share.split_at(LOOK_AHEAD.min(share.len()));
        first.iter().skip(1).for_each(fetch);
        let (mut later, mut sorted) = (later.iter(), Vec::new());
        for mut arrivals in share.chunk_by(same_slot) {
            later.by_ref().take(arrivals.len()).for_each(fetch);
            if !arrivals.is_sorted_by_key(Arrival::turn) {
                sorted.clear();
                sorted.try_reserve(arrivals.len())?;
                sorted.extend_from_slice(arrivals);
                sorted.sort_unstable_by_key(Arrival::turn);
                arrivals = &sorted;
            }
            // SAFETY: this worker has all the slot's letters.
            unsafe { self.deliver_to_one(scene, arrivals) }?;
        }
        Ok(())
    }

    /// Delivers the letters of one slot. Those to agents that it had before are dropped.
    ///
    /// # Safety
    /// Nothing else may use the data of the slot's agent.
    #[inline(always)]
    unsafe fn deliver_to_one(&mut self, scene: &Scene, arrivals: &[Arrival]) -> Result {
        let number = arrivals[0].slot;
        let index = number as usize % BLOCK_SLOTS;
        let Some(block) = scene.agents.block_of(number) else { return Ok(()) };
        let Some(slot) = block.slots.get(index).filter(|slot| !slot.is_vacant()) else {
            return Ok(());
        };
        let (agent, time) = (Agent::new(number as usize, slot.generation()), slot.time());
        let (behaviour, pending) = (&scene.agents.type_of(block).behaviour, Next::of(time));
        let mut call =
            Call { agent, index: index as u32, callback: slot.callback().into(), next: pending };
        let (effects, worker) = (&mut self.effects, self.worker);
        let mut batch = Batch { scene, block, effects, turn: 0, worker };
        batch.effects.has_answered = false;
        for Arrival { letter, .. } in arrivals.iter().filter(|it| it.letter.envelope().to == agent)
        {
            if batch.turn > 0 {
                if call.next.revision().iteration == Next::FREE.revision().iteration {
                    break;
                }
                // A later answer may go back to the pending time.
                batch.effects.has_answered |= !call.next.is_identical(pending);
            }
            batch.turn += 1;
            self.messages += 1;
            let (from, message) = (letter.envelope().from, letter.message());
            // SAFETY: promised by the caller, and the message was checked when it was posted.
            unsafe { behaviour.receive(&mut batch, &mut call, from, message) }?;
        }
        // An event that is due now runs in any case, and sleep loses to every other time.
        let insists = batch.effects.has_answered && (scene.now + 1..END).contains(&time);
        if insists || !call.next.is_identical(pending) {
            batch.reschedule(agent, call.next)?;
            slot.set_time(ASLEEP);
        }
        Ok(())
    }

    /// Runs the events of sorted groups.
    ///
    /// # Safety
    /// As for [`Self::deliver`].
    pub unsafe fn run(&mut self, scene: &Scene, groups: &[Group], range: Range<usize>) -> Result {
        let is_whole = |block| scene.agents.type_of(block).whole_blocks;
        let joined = |one: &Group, other: &Group| {
            same_block(one, other) && scene.agents.block_of(one.base).is_some_and(is_whole)
        };
        let range = between_borders(groups, range, joined);
        // The list's first groups were fetched when it was made.
        let unfetched = range.start.max(LOOK_AHEAD)..range.end.min(range.start + LOOK_AHEAD);
        unfetched.for_each(|at| groups[at].prefetch(scene.agents));
        let groups = &groups[range];
        let mut count = 0;
        for (at, group) in groups.iter().enumerate() {
            groups.get(at + LOOK_AHEAD).inspect(|later| later.prefetch(scene.agents));
            let Some(block) = scene.agents.block_of(group.base) else { continue };
            count += self.prepare(scene, block, group, count)?;
            let goes_on = groups.get(at + 1).is_some_and(|next| same_block(group, next));
            if count == 0 || goes_on && (count < SHORT_BATCH || is_whole(block)) {
                continue;
            }
            let (effects, worker) = (&mut self.effects, self.worker);
            let mut batch = Batch { scene, block, effects, turn: 0, worker };
            // SAFETY: the agents are alive, and each is in one group, which only this worker has.
            unsafe {
                scene.agents.type_of(block).behaviour.run(&mut batch, &mut self.calls[..count])
            }?;
            self.settle(scene, block, std::mem::take(&mut count))?;
        }
        Ok(())
    }

    /// Writes a call for each due agent of the group, from `start` on. Gives their number.
    #[inline]
    fn prepare(
        &mut self,
        scene: &Scene,
        block: &Block,
        group: &Group,
        start: usize,
    ) -> Result<usize> {
        if self.calls.len() < start + 64 {
            self.calls.try_reserve(start + 64 - self.calls.len())?;
            let blank = Call { agent: Agent::NULL, index: 0, callback: 0, next: Next::SLEEP };
            self.calls.resize(start + 64, blank);
        }
        let (calls, slots, now) = (&mut self.calls[start..start + 64], &*block.slots, scene.now);
        let (base, mask) = (group.base as usize, group.mask.load(Relaxed));
        let (first, data, stride) = (base % BLOCK_SLOTS, block.data(0), block.stride);
        let call = |bit: usize, slot: &Slot| Call {
            agent: Agent::new(base + bit, slot.generation()),
            index: (first + bit) as u32,
            callback: slot.callback().into(),
            next: Next::SLEEP,
        };
        // A full group is likely to be followed by more, so fetch those.
        if let (u64::MAX, Some(slots)) = (mask, slots.get(first..first + 64)) {
            let mut differences = 0;
            for (bit, (place, slot)) in calls.iter_mut().zip(slots).enumerate() {
                prefetch(data.wrapping_add((first + bit + STREAM_AHEAD) * stride));
                differences |= slot.time() ^ now;
                *place = call(bit, slot);
            }
            if differences == 0 {
                return Ok(64);
            }
        }
        let (mut count, mut stale) = (0, 0);
        for bit in ones(mask) {
            let Some(slot) = slots.get(first + bit).filter(|slot| slot.time() == now) else {
                stale |= 1 << bit;
                continue;
            };
            prefetch(data.wrapping_add((first + bit) * stride));
            calls[count % 64] = call(bit, slot);
            count += 1;
        }
        if stale != 0 {
            group.mask.store(mask & !stale, Relaxed);
        }
        Ok(count)
    }

    /// Takes the answers of the first `count` calls.
    #[inline]
    fn settle(&mut self, scene: &Scene, block: &Block, count: usize) -> Result {
        self.events += count as u64;
        let (name, slots) = (&scene.agents.type_of(block).name, &*block.slots);
        let mut calls = &self.calls[..count];
        while let [Call { agent, index, next, .. }, rest @ ..] = calls {
            let (time, mut run) =
                (scene.present.check(*next, *agent, name)?, Run::single(agent.slot()));
            // An agent stays alive to the end of the revision.
            slots[*index as usize].set_time(time.min(ASLEEP));
            if time < END {
                let room = Run::LONGEST - 1 - index % Run::LONGEST;
                for (call, index) in rest.iter().take(room as usize).zip(index + 1..) {
                    if !call.next.is_identical(*next) || call.index != index {
                        break;
                    }
                    slots[index as usize].set_time(time);
                    run.len += 1;
                }
                self.calendar.push(time, run)?;
            } else if time == FREED {
                try_push(&mut self.effects.frees, run.first)?;
            }
            calls = &calls[run.len as usize..];
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.calendar.bytes() + self.effects.bytes() + bytes_of(&self.calls)
    }
}
