//! One worker's share of a revision's messages: it calls their receivers.

use super::batch::{Batch, Call};
use super::behaviour::Behaviour;
use crate::Result;
use crate::events::agent::{Agent, BLOCK_SLOTS};
use crate::events::mail::Arrival;
use crate::events::store::Prefetcher;
use crate::events::time::{ASLEEP, END, FREED, Next};
use crate::fallible::try_extend_from_slice;

/// Delivers letters that are sorted by slot, and gives the number that found their receivers.
///
/// # Safety
/// These must be all the letters to their slots, and nothing else may use those agents' data.
#[inline(never)]
pub unsafe fn deliver(
    batch: &mut Batch,
    behaviours: &[Box<dyn Behaviour>],
    arrivals: &[Arrival],
) -> Result<u64> {
    let agents = batch.context().agents;
    let fetch = |arrival: &Arrival| {
        agents.prefetch(arrival.slot());
        arrival.letter().prefetch();
    };
    let mut prefetcher = Prefetcher::after(1);
    let mut reordered = Vec::new();
    let mut delivered = 0;
    let mut position = 0;
    while let Some(first) = arrivals.get(position) {
        prefetcher.advance(arrivals, position, fetch);
        let is_to_same_slot = |other: &Arrival| other.slot() == first.slot();
        if !arrivals.get(position + 1).is_some_and(is_to_same_slot) {
            // SAFETY: promised by the caller.
            delivered += unsafe { deliver_to_one(batch, behaviours, std::slice::from_ref(first)) }?;
            position += 1;
            continue;
        }
        let count = arrivals[position..].iter().take_while(|it| is_to_same_slot(it)).count();
        let same_slot = in_posting_order(&arrivals[position..][..count], &mut reordered)?;
        // SAFETY: promised by the caller.
        delivered += unsafe { deliver_to_one(batch, behaviours, same_slot) }?;
        position += count;
    }
    Ok(delivered)
}

/// The letters of one slot in the order of posting. `reordered` is room for a copy.
#[inline(never)]
fn in_posting_order<'a, 'b>(
    arrivals: &'a [Arrival<'b>],
    reordered: &'a mut Vec<Arrival<'b>>,
) -> Result<&'a [Arrival<'b>]> {
    if arrivals.is_sorted_by_key(Arrival::posting_order) {
        return Ok(arrivals);
    }
    reordered.clear();
    try_extend_from_slice(reordered, arrivals)?;
    reordered.sort_unstable_by_key(Arrival::posting_order);
    Ok(reordered)
}

/// Delivers the letters of one slot, and gives the number that found their receiver. Letters to
/// agents that the slot had before are dropped.
///
/// # Safety
/// Nothing else may use the data of the slot's agent.
#[inline(always)]
unsafe fn deliver_to_one(
    batch: &mut Batch,
    behaviours: &[Box<dyn Behaviour>],
    arrivals: &[Arrival],
) -> Result<u64> {
    let context = batch.context();
    let number = arrivals[0].slot();
    let index = number as usize % BLOCK_SLOTS;
    let Some(block) = context.agents.block_of(number) else { return Ok(0) };
    let Some(slot) = block.slots().get(index) else { return Ok(0) };
    let time = slot.time();
    if time == FREED {
        return Ok(0);
    }
    let (generation, callback) = slot.generation_and_callback();
    let agent = Agent::new(number as usize, generation);
    let behaviour = &behaviours[block.agent_type() as usize];
    let pending = Next::of(time);
    let mut call = Call { agent, index: index as u32, callback: callback.into(), next: pending };
    batch.begin_receiver(block);
    for letter in arrivals.iter().map(Arrival::letter) {
        if letter.envelope().to != agent {
            continue;
        }
        batch.begin_message();
        // SAFETY: promised by the caller, and the message was checked when it was posted.
        unsafe { behaviour.receive(batch, &mut call, letter.envelope().from, letter.message()) }?;
        if !call.next.is_identical(pending) {
            // The answer to a later message counts too, even if it goes back to the pending time.
            batch.note_answer();
            if context.present().time(call.next) == Some(FREED) {
                break;
            }
        }
    }
    if batch.has_answered() {
        // An answer that equals the pending time matters only for an event that is still to come.
        // One that is due now runs in any case, and sleep loses to every other time.
        let is_to_come = (context.now + 1..END).contains(&time);
        if is_to_come || !call.next.is_identical(pending) {
            batch.reschedule(agent, call.next)?;
            slot.set_time(ASLEEP);
        }
    }
    Ok(batch.messages())
}
