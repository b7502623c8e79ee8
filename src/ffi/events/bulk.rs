//! Calls on whole arrays, for a language whose calls are slow.

use super::agents::{
    wg_agent_info, wg_events_info, wg_events_post, wg_events_reschedule, wg_events_swap_callback,
};
use super::batch::{
    open, wg_batch, wg_batch_allocate, wg_batch_post, wg_batch_reschedule, wg_batch_swap_callback,
};
use super::engine::wg_events;
use super::values::{wg_agent, wg_birth};
use crate::Result;
use crate::events::Agent;
use crate::ffi::handle;
use crate::ffi::pointer::{array, array_mut};
use crate::ffi::status::{WG_OK, guard, wg_status};
use crate::ffi::world::wg_revision;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

/// The body of an exported function that checks its arguments and then makes calls until one fails.
fn in_turn<Calls: Iterator<Item = wg_status>>(calls: impl FnOnce() -> Result<Calls>) -> wg_status {
    let mut failure = None;
    let checked = guard(|| calls().map(|mut calls| failure = calls.find(|&call| call != WG_OK)));
    failure.unwrap_or(checked)
}

/// The start of each of `count` messages that lie side by side.
unsafe fn each_message(
    messages: *const c_void,
    count: usize,
    size: usize,
) -> Result<impl Iterator<Item = *const c_void>> {
    // SAFETY: promised by the caller.
    let bytes = unsafe { array(messages.cast::<u8>(), count.saturating_mul(size), "messages") }?;
    Ok((0..count).map(move |index| bytes[index * size..].as_ptr().cast()))
}

/// `wg_events_reschedule` for each of `count` agents and revisions. Like the other functions whose
/// names end in `_all`, it stops at the first error, and what it did before that stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_reschedule_all(
    events: *mut wg_events,
    count: usize,
    agents: *const wg_agent,
    revisions: *const wg_revision,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        handle::get(events)?;
        let all = array(agents, count, "agents")?.iter().zip(array(revisions, count, "revisions")?);
        Ok(all.map(|(&agent, &revision)| wg_events_reschedule(events, agent, revision)))
    })
}

/// `wg_events_swap_callback` for each of `count` agents and callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_swap_callback_all(
    events: *mut wg_events,
    count: usize,
    agents: *const wg_agent,
    callbacks: *const u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        handle::get(events)?;
        let all = array(agents, count, "agents")?.iter().zip(array(callbacks, count, "callbacks")?);
        Ok(all.map(|(&agent, &callback)| wg_events_swap_callback(events, agent, callback)))
    })
}

/// `wg_events_post` for each of `count` agents. The messages lie side by side, `size` bytes each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_post_all(
    events: *mut wg_events,
    count: usize,
    to: *const wg_agent,
    messages: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        handle::get(events)?;
        let all = array(to, count, "to")?.iter().zip(each_message(messages, count, size)?);
        Ok(all.map(|(&to, message)| wg_events_post(events, to, message, size)))
    })
}

/// `wg_events_info` for each of `count` agents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_info_all(
    events: *const wg_events,
    count: usize,
    agents: *const wg_agent,
    infos: *mut wg_agent_info,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        handle::get(events)?;
        let infos = array_mut(infos.cast::<MaybeUninit<wg_agent_info>>(), count, "infos")?;
        let all = array(agents, count, "agents")?.iter().zip(infos);
        Ok(all.map(|(&agent, info)| wg_events_info(events, agent, info.as_mut_ptr())))
    })
}

/// `wg_batch_allocate` for each of `count` births and places for their handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_allocate_all(
    batch: *mut wg_batch,
    count: usize,
    births: *const wg_birth,
    places: *const *mut wg_agent,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        open(batch)?;
        let all = array(births, count, "births")?.iter().zip(array(places, count, "places")?);
        Ok(all.map(|(birth, &place)| wg_batch_allocate(batch, birth, place)))
    })
}

/// `wg_batch_reschedule` for each of `count` agents and revisions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_reschedule_all(
    batch: *mut wg_batch,
    count: usize,
    agents: *const wg_agent,
    revisions: *const wg_revision,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        open(batch)?;
        let all = array(agents, count, "agents")?.iter().zip(array(revisions, count, "revisions")?);
        Ok(all.map(|(&agent, &revision)| wg_batch_reschedule(batch, agent, revision)))
    })
}

/// `wg_batch_swap_callback` for each of `count` agents and callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_swap_callback_all(
    batch: *mut wg_batch,
    count: usize,
    agents: *const wg_agent,
    callbacks: *const u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        open(batch)?;
        let all = array(agents, count, "agents")?.iter().zip(array(callbacks, count, "callbacks")?);
        Ok(all.map(|(&agent, &callback)| wg_batch_swap_callback(batch, agent, callback)))
    })
}

/// `wg_batch_post` for each of `count` senders and receivers, with messages as for
/// `wg_events_post_all`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_post_all(
    batch: *mut wg_batch,
    count: usize,
    from: *const wg_agent,
    to: *const wg_agent,
    messages: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    in_turn(|| unsafe {
        open(batch)?;
        let ends = array(from, count, "from")?.iter().zip(array(to, count, "to")?);
        let all = ends.zip(each_message(messages, count, size)?);
        Ok(all.map(|((&from, &to), message)| wg_batch_post(batch, from, to, message, size)))
    })
}

/// Sets `data[i]` to what `wg_batch_find` gives for each of `count` agents. One that is alive must
/// be of the given type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_find_all(
    batch: *const wg_batch,
    agent_type: u32,
    count: usize,
    agents: *const wg_agent,
    data: *mut *const c_void,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let batch = open(batch)?;
        let data = array_mut(data.cast::<MaybeUninit<*const c_void>>(), count, "data")?;
        for (&agent, place) in array(agents, count, "agents")?.iter().zip(data) {
            let agent = Agent(agent);
            let bytes = batch.find(agent).map(|_| batch.bytes_of_agent(agent_type, agent));
            place.write(bytes.transpose()?.map_or(ptr::null(), <*const _>::cast));
        }
        Ok(())
    })
}

/// Sets `values[draw * count + i]` to the first `draws` numbers that `wg_random_uniform` gives from
/// the `wg_batch_random` of each of `count` agents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_random_columns(
    batch: *const wg_batch,
    count: usize,
    agents: *const wg_agent,
    draws: usize,
    values: *mut f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let (batch, agents) = (open(batch)?, array(agents, count, "agents")?);
        let values = array_mut(values, draws.saturating_mul(count), "values")?;
        for (index, &agent) in agents.iter().enumerate() {
            let mut random = batch.random(Agent(agent));
            (0..draws).for_each(|draw| values[draw * count + index] = random.uniform());
        }
        Ok(())
    })
}
