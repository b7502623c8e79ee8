//! An engine's agents between revisions.

use super::engine::wg_events;
use super::values::{next, raw, wg_agent, wg_birth};
use crate::error::require;
use crate::events::{Agent, AgentInfo, Post, bulk};
use crate::ffi::handle;
use crate::ffi::pointer::{array, array_mut, input, offer, output};
use crate::ffi::status::{guard, wg_status};
use crate::ffi::world::wg_revision;
use std::ffi::c_void;
use std::mem::MaybeUninit;

/// What the engine knows of an agent.
#[repr(C)]
pub struct wg_agent_info {
    /// The number of its type.
    pub agent_type: u32,
    /// The number of its callback.
    pub callback: u32,
    /// Its pending event, or the iteration `WG_SLEEP`.
    pub next: wg_revision,
    /// Its data, which stays there until the agent is freed.
    pub data: *mut c_void,
}

impl From<(AgentInfo, *mut u8)> for wg_agent_info {
    fn from((AgentInfo { agent_type, callback, next }, data): (AgentInfo, *mut u8)) -> Self {
        Self { agent_type, callback, next: next.revision().into(), data: data.cast() }
    }
}

/// Makes an agent at once, and sets `*agent` unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_allocate(
    events: *mut wg_events,
    birth: *const wg_birth,
    agent: *mut wg_agent,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let events = handle::get(events)?;
        let (birth, argument) = input(birth, "birth")?.convert()?;
        let made = events.change(|engine, clock| engine.construct(clock, birth, argument))?;
        offer(agent, made.0);
        Ok(())
    })
}

/// `wg_events_allocate` for each of `count` births, for a language whose calls are slow. `agents`
/// may be null. If a constructor fails, the agents before that one are destroyed again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_allocate_all(
    events: *mut wg_events,
    count: usize,
    births: *const wg_birth,
    agents: *mut wg_agent,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let events = handle::get(events)?;
        let births = array(births, count, "births")?.iter().map(|birth| birth.convert());
        let made = events.change(|engine, clock| bulk::construct_all(engine, clock, births))?;
        if !agents.is_null() {
            made.iter().enumerate().for_each(|(index, agent)| offer(agents.add(index), agent.0));
        }
        Ok(())
    })
}

/// Replaces an agent's pending event. With the iteration `WG_FREE` it frees the agent at once.
#[unsafe(no_mangle)]
pub extern "C" fn wg_events_reschedule(
    events: *mut wg_events,
    agent: wg_agent,
    revision: wg_revision,
) -> wg_status {
    guard(|| handle::get(events)?.reschedule(Agent(agent), next(revision)))
}

/// Chooses the callback of an agent's events.
#[unsafe(no_mangle)]
pub extern "C" fn wg_events_swap_callback(
    events: *mut wg_events,
    agent: wg_agent,
    callback: u32,
) -> wg_status {
    guard(|| handle::get(events)?.swap_callback(Agent(agent), callback))
}

/// Sends a copy of a message from agent 0. It arrives in the first revision that has not run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_post(
    events: *mut wg_events,
    to: wg_agent,
    message: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let post = Post::of_bytes(Agent(to), None, raw(message, size, "message")?);
        handle::get(events)?.change(|engine, clock| engine.post(clock, post))
    })
}

/// As `wg_events_post`, but the message arrives at any revision that has not run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_post_at(
    events: *mut wg_events,
    to: wg_agent,
    arrival: wg_revision,
    message: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let post = Post::of_bytes(Agent(to), Some(next(arrival)), raw(message, size, "message")?);
        handle::get(events)?.change(|engine, clock| engine.post(clock, post))
    })
}

/// Fills `*info`, or gives `WG_NOT_FOUND` if the agent is not alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_info(
    events: *const wg_events,
    agent: wg_agent,
    info: *mut wg_agent_info,
) -> wg_status {
    guard(|| {
        let found = handle::get(events)?.read(|engine| engine.inspect(Agent(agent)))?;
        // SAFETY: promised by the caller.
        unsafe { output(info, "info") }?.write(found.into());
        Ok(())
    })
}

/// Copies the data of `count` agents of one type to the `size` bytes at `data`, one stride apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_get(
    events: *const wg_events,
    agent_type: u32,
    count: usize,
    agents: *const wg_agent,
    data: *mut c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller, and no agent is freed while the engine is being read.
    guard(|| unsafe {
        let agents = array(agents, count, "agents")?;
        let mut room = array_mut(data.cast::<MaybeUninit<u8>>(), size, "data")?;
        handle::get(events)?.read(|engine| {
            engine.check_type(agent_type)?;
            for &agent in agents {
                let bytes = &*engine.data_of(agent_type, Agent(agent))?;
                require!(bytes.len() <= room.len(), "{size} bytes cannot hold {count} agents");
                let (place, rest) = std::mem::take(&mut room).split_at_mut(bytes.len());
                place.copy_from_slice(bytes);
                room = rest;
            }
            Ok(())
        })
    })
}

/// Sets `*count` to the number of agents of a type, and writes up to `capacity` of their handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_list(
    events: *const wg_events,
    agent_type: u32,
    agents: *mut wg_agent,
    capacity: usize,
    count: *mut usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let places = array_mut(agents.cast::<MaybeUninit<wg_agent>>(), capacity, "agents")?;
        let count = output(count, "count")?.write(0);
        handle::get(events)?.read(|engine| {
            for agent in engine.list(agent_type)? {
                if let Some(place) = places.get_mut(*count) {
                    place.write(agent.0);
                }
                *count += 1;
            }
            Ok(())
        })
    })
}
