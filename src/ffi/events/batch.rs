//! What the callback of an agent can see and do.

use super::values::{next, raw, wg_agent, wg_birth};
use crate::Result;
use crate::error::require;
use crate::events::{Agent, Batch, Call, Notify, Post};
use crate::ffi::callback_scope::{self, CallbackScope, ScopedView};
use crate::ffi::pointer::{input, offer};
use crate::ffi::random::wg_random;
use crate::ffi::status::{guard, wg_status};
use crate::ffi::world::wg_revision;
use crate::world::State;
use std::ffi::c_void;
use std::ptr;
use std::thread::LocalKey;

/// One agent's turn. A callback changes only `next`.
#[repr(C)]
pub struct wg_event {
    /// The agent.
    pub agent: wg_agent,
    /// Its place in the block: its data is `index * stride` bytes into the batch's `data`.
    pub index: u32,
    /// The number of its callback.
    pub callback: u32,
    /// The answer: a later revision, or the iteration `WG_SLEEP` (preset) or `WG_FREE`.
    pub next: wg_revision,
}

const _: () = assert!(size_of::<wg_event>() == size_of::<Call>());

/// Due agents of one block. It is valid during the callback, on the callback's thread.
#[repr(C)]
pub struct wg_batch {
    /// The running revision.
    pub now: wg_revision,
    /// The agents' turns, in the order of their handles.
    pub events: *mut wg_event,
    /// How many there are.
    pub count: usize,
    /// The data of the block's first slot, on a cache line.
    pub data: *mut c_void,
    /// Bytes from one slot's data to the next.
    pub stride: usize,
    /// The worker that runs the callback.
    pub worker: u32,
    /// Private.
    pub engine: *mut c_void,
}

thread_local!(static RUNNING: CallbackScope<wg_batch> = const { CallbackScope::none() });

impl ScopedView for wg_batch {
    const NAME: &str = "wg_batch";
    const SCOPE: &LocalKey<CallbackScope<Self>> = &RUNNING;
}

/// Gives `body` a view of the batch, which the functions below accept until it returns.
#[inline]
pub(super) fn with_view<T>(
    batch: &mut Batch,
    calls: &mut [Call],
    body: impl FnOnce(*mut wg_batch) -> T,
) -> T {
    let mut view = wg_batch {
        now: batch.now().into(),
        events: calls.as_mut_ptr().cast(),
        count: calls.len(),
        data: batch.data(0).cast(),
        stride: batch.stride(),
        worker: batch.worker(),
        engine: ptr::null_mut(),
    };
    let view = &raw mut view;
    callback_scope::enter(view, ptr::from_mut(batch).cast(), || body(view))
}

/// # Safety
/// The result must not outlast the call from C.
#[inline]
pub(super) unsafe fn open<'a>(batch: *const wg_batch) -> Result<&'a mut Batch<'a>> {
    // SAFETY: `with_view` has the batch, further up this thread's stack.
    callback_scope::object_behind(batch).map(|batch| unsafe { &mut *batch.cast() })
}

/// # Safety
/// [`open`] must have accepted the batch, and the result must not outlast the call from C.
#[inline]
pub(super) unsafe fn calls_of<'a>(batch: *const wg_batch) -> &'a [Call] {
    // SAFETY: `with_view` has made these two members from a slice of calls.
    unsafe { std::slice::from_raw_parts((*batch).events.cast(), (*batch).count) }
}

/// Asks for a new agent, which is made at the end of the revision from a copy of the argument.
/// `agent` is null, or points into the caller's own data, and then gets the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_allocate(
    batch: *mut wg_batch,
    birth: *const wg_birth,
    agent: *mut wg_agent,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { allocate(open(batch)?, input(birth, "birth")?, agent) })
}

#[inline(always)]
pub(super) unsafe fn allocate(batch: &mut Batch, birth: &wg_birth, agent: *mut wg_agent) -> Result {
    // SAFETY: promised by the caller, and the place for the handle is checked to be in the block.
    unsafe {
        let (birth, argument) = birth.convert()?;
        if agent.is_null() {
            return batch.allocate(birth, argument, None);
        }
        require!(
            batch.holds(agent.cast(), size_of::<wg_agent>()),
            "a new handle comes at the end of the revision, so its place must be in the agent's data"
        );
        let tell = |place: *mut u8, agent| offer(place.cast::<Agent>(), agent);
        batch.allocate(birth, argument, Some(Notify { place: agent.cast(), tell }))
    }
}

/// In a receive callback: sets `event->next`, and makes it the agent's own answer even if it is the
/// pending time. That time, merely left in `event->next`, gives way to any reschedule.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_answer(batch: *mut wg_batch, revision: wg_revision) -> wg_status {
    // SAFETY: a batch that is open for a message has exactly one event.
    guard(|| unsafe {
        open(batch)?.count_answer()?;
        (*(*batch).events).next = revision;
        Ok(())
    })
}

/// Replaces an agent's pending event at the end of the revision, or frees the agent. Of several
/// times, the agent's own answer among them, the earliest wins. `WG_FREE` beats them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_reschedule(
    batch: *mut wg_batch,
    agent: wg_agent,
    revision: wg_revision,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { open(batch) }?.reschedule(Agent(agent), next(revision)))
}

/// Chooses the callback of an agent's events after this revision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_swap_callback(
    batch: *mut wg_batch,
    agent: wg_agent,
    callback: u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { open(batch) }?.swap_callback(Agent(agent), callback))
}

/// Sends a copy of a message, which arrives in the next sub-iteration. `from` is passed on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_post(
    batch: *mut wg_batch,
    from: wg_agent,
    to: wg_agent,
    message: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let post = Post::of_bytes(Agent(to), None, raw(message, size, "message")?);
        open(batch)?.post(Agent(from), post)
    })
}

/// As `wg_batch_post`, but the message arrives at any later revision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_post_at(
    batch: *mut wg_batch,
    from: wg_agent,
    to: wg_agent,
    arrival: wg_revision,
    message: *const c_void,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let post = Post::of_bytes(Agent(to), Some(next(arrival)), raw(message, size, "message")?);
        open(batch)?.post(Agent(from), post)
    })
}

/// The data of any agent, or null if it is not alive. Its own callback may be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_find(batch: *const wg_batch, agent: wg_agent) -> *mut c_void {
    let mut found = None;
    // SAFETY: the batch is used only here.
    guard(|| unsafe { open(batch) }.map(|batch| found = batch.find(Agent(agent))));
    found.map_or(ptr::null_mut(), <*mut u8>::cast)
}

/// A random stream of the agent whose event or message this is. Each call gives new numbers. Asking
/// for another agent's fails the World. A batch that is not running gives zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_batch_random(batch: *const wg_batch, agent: wg_agent) -> wg_random {
    let mut random = wg_random { state: [0; 2] };
    // SAFETY: the batch is used only here.
    guard(|| unsafe {
        let next = open(batch)?.next_random(calls_of(batch), Agent(agent));
        if let Err(error) = &next {
            // There is no status, and a caller that went on with zeros would get a wrong result.
            State::with_current(|world| world.map(|world| world.fail(error.clone())));
        }
        random = next?.into();
        Ok(())
    });
    random
}
