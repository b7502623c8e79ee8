//! Making, running and ending an event engine.

use crate::events::{Events, Hook, Next, Statistics};
use crate::fallible::check_headroom;
use crate::ffi::handle::{self, Handle};
use crate::ffi::pointer::{Growable, User, offer, output, write_growable};
use crate::ffi::status::{guard, returned, wg_status};
use crate::ffi::world::{outcome_code, wg_outcome, wg_revision, wg_world};
use crate::world::World;
use crate::{Error, Result};
use std::ffi::c_void;
use std::sync::Arc;

/// An event engine on a World. Its functions are for use between runs and in the serial phase. An
/// agent's callback uses the `wg_batch_...` functions.
pub struct wg_events;

impl Handle for wg_events {
    type Object = Arc<Events>;
    const NAME: &str = "wg_events";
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

/// The World of a handle, if an engine can be made on it.
pub(super) fn open_world(world: *const wg_world) -> Result<Arc<World>> {
    let world = Arc::clone(&*handle::get(world)?);
    world.state().check_process()?;
    if world.state().is_closed() {
        return Err(Error::wrong_state("the world has been closed"));
    }
    check_headroom(size_of::<Events>())?;
    Ok(world)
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
        let made = Arc::new(Events::new(open_world(world)?, seed));
        made.world().add_event_source(Arc::<Events>::downgrade(&made));
        *events = handle::insert(made)?;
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
/// It runs even if a stop has been requested, and the outcome is then `WG_STOPPED`.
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

/// Sets `*revision` to the one that would run next. Its iteration is `WG_SLEEP` if nothing is due.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_next_revision(
    events: *const wg_events,
    revision: *mut wg_revision,
) -> wg_status {
    guard(|| {
        let next = handle::get(events)?.next_revision()?.unwrap_or(Next::SLEEP.revision());
        // SAFETY: promised by the caller.
        unsafe { output(revision, "revision") }?.write(next.into());
        Ok(())
    })
}

/// Runs in the serial phase, when the clock has moved to a revision that is about to run. It may
/// call the engine, and schedule and post for that very revision.
pub type wg_revision_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, revision: wg_revision) -> wg_status>;

/// Has `hook` called once before each revision, in place of any earlier one. Null sets none. Call
/// it between runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_events_before_revision(
    events: *mut wg_events,
    hook: wg_revision_fn,
    user: *mut c_void,
) -> wg_status {
    let user = User(user);
    guard(|| {
        handle::get(events)?.set_hook(hook.map(|hook| -> Hook {
            Box::new(move |_, revision| {
                // SAFETY: the user's callback, with the arguments that the header describes.
                returned("before_revision", unsafe { hook(user.get(), revision.into()) })
            })
        }))
    })
}
