//! One worker's share of a revision's messages: it calls their receivers.

use super::agent::Agent;
use super::batch::{Batch, Call, Scene};
use super::block::BLOCK_SLOTS;
use super::due::{LOOK_AHEAD, between_borders};
use super::lane::Lane;
use super::mail::Arrival;
use super::time::{ASLEEP, END, FREED, Next};
use crate::Result;
use std::ops::Range;

/// Delivers a range of letters that are sorted by slot.
///
/// # Safety
/// Calls that overlap in time must have the same letters and ranges that do not overlap, and
/// nothing else may use the agents' data.
pub(super) unsafe fn deliver(
    lane: &mut Lane,
    scene: &Scene,
    all: &[Arrival],
    range: Range<usize>,
) -> Result {
    let same_slot = |one: &Arrival, other: &Arrival| one.slot == other.slot;
    let mut share = &all[between_borders(all, range, same_slot)];
    let fetch = |arrival: &Arrival| {
        scene.agents.prefetch(arrival.slot);
        arrival.letter.prefetch();
    };
    for arrival in share.iter().take(LOOK_AHEAD).skip(1) {
        fetch(arrival);
    }
    let mut sorted = Vec::new();
    while let [first, ..] = share {
        let mut count = 0;
        while share.get(count).is_some_and(|other| same_slot(first, other)) {
            share.get(count + LOOK_AHEAD).inspect(|later| fetch(later));
            count += 1;
        }
        let mut arrivals;
        (arrivals, share) = share.split_at(count);
        if count > 1 {
            arrivals = in_turn(arrivals, &mut sorted)?;
        }
        // SAFETY: this worker has all the slot's letters.
        unsafe { deliver_to_one(lane, scene, first.slot, arrivals) }?;
    }
    Ok(())
}

/// The letters of one slot in the order of posting. `sorted` is room for a copy.
#[inline(never)]
fn in_turn<'a, 'b>(
    arrivals: &'a [Arrival<'b>],
    sorted: &'a mut Vec<Arrival<'b>>,
) -> Result<&'a [Arrival<'b>]> {
    if arrivals.is_sorted_by_key(Arrival::turn) {
        return Ok(arrivals);
    }
    sorted.clear();
    sorted.try_reserve(arrivals.len())?;
    sorted.extend_from_slice(arrivals);
    sorted.sort_unstable_by_key(Arrival::turn);
    Ok(sorted)
}

/// Delivers the letters of one slot. Those to agents that it had before are dropped.
///
/// # Safety
/// Nothing else may use the data of the slot's agent.
#[inline(always)]
unsafe fn deliver_to_one(
    lane: &mut Lane,
    scene: &Scene,
    number: u32,
    arrivals: &[Arrival],
) -> Result {
    let index = number as usize % BLOCK_SLOTS;
    let Some(block) = scene.agents.block_of(number) else { return Ok(()) };
    let Some(slot) = block.slots.get(index) else { return Ok(()) };
    let (agent, time) = (Agent::new(number as usize, slot.generation()), slot.time());
    if time == FREED {
        return Ok(());
    }
    let (behaviour, pending) = (&scene.agents.type_of(block).behaviour, Next::of(time));
    let mut call =
        Call { agent, index: index as u32, callback: slot.callback().into(), next: pending };
    let worker = lane.worker();
    let mut batch = Batch { scene, block, effects: &mut lane.effects, turn: 0, worker, ahead: &[] };
    batch.effects.has_answered = false;
    for Arrival { letter, .. } in arrivals {
        if letter.envelope().to != agent {
            continue;
        }
        if batch.turn > 0 {
            if scene.present.time(call.next) == Some(FREED) {
                break;
            }
            // A later answer may go back to the pending time.
            batch.effects.has_answered |= !call.next.is_identical(pending);
        }
        batch.turn += 1;
        lane.messages += 1;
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
