//! Making, running and ending an event engine, and its agents between revisions.

use super::handle::{self, Handle};
use super::pointer::{Growable, array, array_mut, input, offer, output, write_growable};
use super::status::{WG_OK, guard, wg_status};
use super::world::{outcome_code, wg_outcome, wg_revision, wg_world};
use crate::Result;
use crate::error::require;
use crate::events::{Agent, Birth, Events, Next, Raw, Statistics};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// An event engine on a World. Its functions are for use between runs and in the serial phase. An
/// agent's callback uses the `wg_batch_...` functions.
pub struct wg_events;

impl Handle for wg_events {
    type Object = Events;
    const NAME: &str = "wg_events";
}

/// The handle of an agent. It is never 0, and never given out twice.
pub type wg_agent = u64;

/// As an iteration: no event, until the agent is rescheduled.
pub const WG_SLEEP: i64 = 0x7fff_ffff_ffff_ffff;
/// As an iteration: the agent is freed.
pub const WG_FREE: i64 = 0x7fff_ffff_ffff_fffe;

const _: () = assert!(Next::SLEEP.revision().iteration == WG_SLEEP);
const _: () = assert!(Next::FREE.revision().iteration == WG_FREE);

/// An agent to be made.
#[repr(C)]
pub struct wg_birth {
    /// The number of its type.
    pub agent_type: u32,
    /// The number of its callback.
    pub callback: u32,
    /// Its first event, or the iteration `WG_SLEEP`.
    pub first: wg_revision,
    /// Its first bytes, or what the type's constructor takes. A copy is aligned to 16 bytes.
    pub argument: *const c_void,
    /// Bytes of the argument. It may be 0.
    pub argument_size: usize,
}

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

/// What an engine holds and has done.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_events_counts {
    /// The size of this struct.
    pub size: usize,
    /// Agents that are alive.
    pub agents: u64,
    /// Revisions that have run.
    pub revisions: u64,
    /// Events that have run.
    pub events: u64,
    /// Messages that were delivered.
    pub messages: u64,
    /// Memory for blocks, calendars and logs. It varies with the threads.
    pub bytes: u64,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_events_counts {
    const NAME: &str = "wg_events_counts";
}

#[inline]
pub(super) fn next(revision: wg_revision) -> Next {
    Next::at(revision.iteration, revision.sub_iteration)
}

#[inline]
pub(super) unsafe fn raw<'a>(bytes: *const c_void, size: usize, name: &str) -> Result<&'a Raw> {
    // SAFETY: promised by the caller.
    unsafe { array(bytes.cast(), size, name) }
}

impl wg_birth {
    #[inline]
    pub(super) unsafe fn convert(&self) -> Result<(Birth, &Raw)> {
        let Self { agent_type, callback, first, argument, argument_size } = *self;
        // SAFETY: promised by the caller.
        let argument = unsafe { raw(argument, argument_size, "wg_birth.argument") }?;
        Ok((Birth { agent_type, callback, first: next(first) }, argument))
    }
}

/// Sets `*events` to a new engine, which the caller must destroy. `seed` sets its random streams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_create(
    world: *mut wg_world,
    seed: u64,
    events: *mut *mut wg_events,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let events = unsafe { output(events, "events") }?.write(std::ptr::null_mut());
        *events = handle::insert(Events::new(Arc::clone(&*handle::get(world)?), seed))?;
        Ok(())
    })
}

/// Destroys all agents, in order, and ends the handle. It is refused during a run. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wg_events_destroy(events: *mut wg_events) -> wg_status {
    guard(|| {
        if !events.is_null() {
            let events = handle::get(events)?;
            events.close()?;
            events.remove();
        }
        Ok(())
    })
}

/// Makes an agent at once, and sets `*agent` unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_allocate(
    events: *mut wg_events,
    birth: *const wg_birth,
    agent: *mut wg_agent,
) -> wg_status {
    // SAFETY: promised by the caller, and the type's own constructor makes the data.
    guard(|| unsafe {
        let (birth, argument) = input(birth, "birth")?.convert()?;
        let made = handle::get(events)?.change(|engine, clock| {
            engine.allocate(clock, birth, |agent_type, data, agent| {
                agent_type.check_argument(argument)?;
                agent_type.behaviour.construct(data, agent, argument)
            })
        })?;
        offer(agent, made.0);
        Ok(())
    })
}

/// `wg_events_allocate` for each of `count` births, for a language whose calls are slow. `agents`
/// may be null. After an error, the agents before the one at fault stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_allocate_all(
    events: *mut wg_events,
    count: usize,
    births: *const wg_birth,
    agents: *mut wg_agent,
) -> wg_status {
    let mut statuses = (0..count).map(|index| {
        let agent = if agents.is_null() { agents } else { agents.wrapping_add(index) };
        // SAFETY: promised by the caller.
        unsafe { wg_events_allocate(events, births.wrapping_add(index), agent) }
    });
    statuses.find(|&status| status != WG_OK).unwrap_or(WG_OK)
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
        let message = raw(message, size, "message")?;
        handle::get(events)?.change(|engine, _| engine.post(Agent(to), message, None))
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
        let (found, data) = handle::get(events)?.read(|engine| engine.inspect(Agent(agent)))?;
        // SAFETY: promised by the caller.
        unsafe { output(info, "info") }?.write(wg_agent_info {
            agent_type: found.agent_type,
            callback: found.callback,
            next: found.next.revision().into(),
            data: data.cast(),
        });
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
            for &agent in agents {
                let bytes = &*engine.bytes_of_agent(agent_type, Agent(agent))?;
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
        require!(capacity == 0 || !agents.is_null(), "agents is null");
        let count = output(count, "count")?.write(0);
        handle::get(events)?.read(|engine| {
            for agent in engine.list(agent_type)? {
                if *count < capacity {
                    offer(agents.add(*count), agent.0);
                }
                *count += 1;
            }
            Ok(())
        })
    })
}

/// Fills `*counts`. Pass `sizeof *counts`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_statistics(
    events: *const wg_events,
    counts: *mut wg_events_counts,
    size: usize,
) -> wg_status {
    guard(|| {
        let Statistics { agents, revisions, events, messages, bytes } =
            handle::get(events)?.statistics()?;
        let value = wg_events_counts { size, agents, revisions, events, messages, bytes };
        // SAFETY: promised by the caller.
        unsafe { write_growable(counts, size, value) }
    })
}

/// Runs everything before `end_iteration`, and moves the clock on to its start. With `WG_SLEEP` it
/// runs until nothing is due, and the clock stays at the last revision. `outcome` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_run(
    events: *mut wg_events,
    end_iteration: i64,
    outcome: *mut wg_outcome,
) -> wg_status {
    guard(|| {
        let ended = handle::get(events)?.run_until(end_iteration)?;
        // SAFETY: promised by the caller.
        unsafe { offer(outcome, outcome_code(ended)) };
        Ok(())
    })
}

/// Runs the next revision at which anything is due. If there is none, the outcome is `WG_FINISHED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_step(
    events: *mut wg_events,
    outcome: *mut wg_outcome,
) -> wg_status {
    guard(|| {
        let ended = handle::get(events)?.step()?;
        // SAFETY: promised by the caller.
        unsafe { offer(outcome, outcome_code(ended)) };
        Ok(())
    })
}
