//! Statistics, spans, the timeline and the replay.

use super::handle;
use super::pointer::{self, bytes, fill, output, write_prefix};
use super::status::{c_string, guard, wg_status};
use super::world::wg_world;
use crate::trace::{Detail, RunStats, SlowStep, WorkerStats};
use crate::world::State;
use crate::{Error, Result};
use std::cell::RefCell;
use std::ffi::{CString, c_char};

/// Also records single steps, spans and waits, for `wg_world_write_timeline`.
pub const WG_OBSERVE_TIMELINE: u32 = 1;
/// Also records cells and entities, for `wg_world_write_replay`.
pub const WG_OBSERVE_REPLAY: u32 = 2;

const _: () = assert!(
    WG_OBSERVE_TIMELINE == Detail::TIMELINE.bits() && WG_OBSERVE_REPLAY == Detail::REPLAY.bits()
);

/// Records statistics from now on, and what the `WG_OBSERVE_...` bits of `detail` add. It is
/// refused during a run. A World that records nothing answers the next six functions with
/// `WG_WRONG_STATE`.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_observe(world: *mut wg_world, detail: u32) -> wg_status {
    let unknown = || Error::invalid(format!("detail is {detail:#x}, which has unknown bits"));
    guard(|| handle::get(world)?.observe(Detail::from_bits(detail).ok_or_else(unknown)?))
}

/// Reads where the time has gone so far. Pass `sizeof *stats`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_stats(
    world: *const wg_world,
    stats: *mut RunStats,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { write_prefix(stats, size, handle::get(world)?.stats()?, "wg_run_stats") })
}

/// Reads one worker's part in that. Pass `sizeof *stats`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_worker_stats(
    world: *const wg_world,
    worker: u32,
    stats: *mut WorkerStats,
    size: usize,
) -> wg_status {
    guard(|| {
        let own = handle::get(world)?.worker_stats(worker as usize)?;
        // SAFETY: promised by the caller.
        unsafe { write_prefix(stats, size, own, "wg_worker_stats") }
    })
}

/// Writes up to `capacity` of the eight slowest steps, slowest first, and sets `*count` to how
/// many it wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_slowest_steps(
    world: *const wg_world,
    steps: *mut SlowStep,
    capacity: usize,
    count: *mut usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let slowest = handle::get(world)?.slowest_steps()?;
        let count = output(count, "count")?;
        fill(steps, capacity, slowest.iter().copied(), "steps")?;
        count.write(slowest.len().min(capacity));
        Ok(())
    })
}

/// Sets `*text` to one screen that says what has limited the runs. It is valid until this thread's
/// next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_report(
    world: *const wg_world,
    text: *mut *const c_char,
) -> wg_status {
    thread_local!(static REPORT: RefCell<CString> = RefCell::default());
    guard(|| {
        // SAFETY: promised by the caller.
        let text = unsafe { output(text, "text") }?;
        REPORT.set(c_string(&handle::get(world)?.report()?));
        text.write(REPORT.with_borrow(|report| report.as_ptr()));
        Ok(())
    })
}

/// Writes the timeline so far, as Chrome trace JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_write_timeline(
    world: *const wg_world,
    path: *const c_char,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| handle::get(world)?.write_timeline(unsafe { pointer::path(path) }?))
}

/// Writes the replay so far, as one HTML page.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_write_replay(
    world: *const wg_world,
    path: *const c_char,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| handle::get(world)?.write_replay(unsafe { pointer::path(path) }?))
}

/// A null `world` is the one whose callback is running. It gives none if there is no such World.
fn with_state<T>(world: *const wg_world, body: impl FnOnce(&State) -> T) -> Result<Option<T>> {
    if world.is_null() {
        return Ok(State::with_current(|state| state.map(body)));
    }
    super::recent::with_world(world, |world| Ok(Some(body(world.state()))))
}

/// Begins a span of the timeline and the report. `*start` becomes 0 if nothing is recorded, and
/// `wg_span_end` may then be left out. A null `world` is the one whose callback is running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_span_begin(world: *const wg_world, start: *mut u64) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let start = unsafe { output(start, "start") }?.write(0);
        *start = with_state(world, State::begin_span)?.unwrap_or(0);
        Ok(())
    })
}

/// Ends a span and names it, on the thread and with the `world` that began it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_span_end(
    world: *const wg_world,
    name: *const c_char,
    start: u64,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let name = unsafe { bytes(name, "name") }?;
        with_state(world, |state| state.end_span(name, start)).map(drop)
    })
}
