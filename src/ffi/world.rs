//! Making, running and ending a World.

use super::handle::{self, Handle};
use super::pointer::{Growable, User, input, offer, output, read_growable};
use super::recent::{self, with_world};
use super::status::{WG_INVALID_ARGUMENT, WG_OK, guard, returned, wg_status};
use super::world_config::wg_world_config;
use crate::world::{Outcome, Revision, Turn, Work, World};
use crate::{Error, Result};
use std::ffi::c_void;
use std::sync::Arc;

/// A pool of workers in lock-step, with a clock.
pub struct wg_world;

impl Handle for wg_world {
    type Object = Arc<World>;
    const NAME: &str = "wg_world";
}

/// A moment of simulated time. Revisions are ordered by iteration, and then by sub-iteration.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct wg_revision {
    /// The time step.
    pub iteration: i64,
    /// The stage within the time step.
    pub sub_iteration: i64,
}

impl From<Revision> for wg_revision {
    fn from(Revision { iteration, sub_iteration }: Revision) -> Self {
        Self { iteration, sub_iteration }
    }
}

impl From<wg_revision> for Revision {
    fn from(wg_revision { iteration, sub_iteration }: wg_revision) -> Self {
        Self { iteration, sub_iteration }
    }
}

/// What the serial phase decides.
#[repr(C)]
pub struct wg_turn {
    /// The revision of the next step. It comes preset to the start of the next iteration.
    pub next: wg_revision,
    /// Set it to anything but 0 to end the run.
    pub finished: i32,
}

/// Why a run returned.
pub type wg_outcome = i32;
/// The run reached its end.
pub const WG_FINISHED: wg_outcome = 0;
/// A stop was requested. The World can run again.
pub const WG_STOPPED: wg_outcome = 1;
/// One step is done, and the run has not reached its end.
pub const WG_STEPPED: wg_outcome = 2;

/// Runs once on every worker, each on its own lasting thread, all at the same time.
pub type wg_worker_fn = Option<unsafe extern "C" fn(user: *mut c_void, worker: u32) -> wg_status>;
/// Runs on the driving thread while no worker does anything.
pub type wg_serial_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, turn: *mut wg_turn) -> wg_status>;
/// Handles the items from `begin` up to but not including `end`.
pub type wg_range_fn = Option<
    unsafe extern "C" fn(user: *mut c_void, worker: u32, begin: usize, end: usize) -> wg_status,
>;

/// The callbacks of a run. Zero it, and set `size` and `step`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_run {
    /// The size of this struct.
    pub size: usize,
    /// Passed to every callback.
    pub user: *mut c_void,
    /// The step.
    pub step: wg_worker_fn,
    /// Called after each step. Null moves the clock on by one iteration.
    pub serial: wg_serial_fn,
    /// If not 0, the run also ends when a serial phase has moved the clock to this iteration.
    pub end_iteration: i64,
    /// If not null, a serial phase before the first step of `wg_world_run`, with `next` preset to
    /// the current revision.
    pub begin: wg_serial_fn,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_run {
    const NAME: &str = "wg_run";
}

/// A worker's callback that carries its own data. That reaches the workers together with the call,
/// which is faster than their fetching it from memory that the caller has just written.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct wg_closure {
    /// Its `user` points to the worker's own copy of `data`.
    pub function: wg_worker_fn,
    /// Any bytes.
    pub data: [*mut c_void; 3],
}

pub(super) fn outcome_code(outcome: Outcome) -> wg_outcome {
    match outcome {
        Outcome::Finished => WG_FINISHED,
        Outcome::Stopped => WG_STOPPED,
        Outcome::Stepped => WG_STEPPED,
    }
}

/// The user's function as work for the workers. `name` is what errors call it.
fn worker_callback(
    name: &'static str,
    callback: wg_worker_fn,
    user: User,
) -> Result<impl Work + Send> {
    let callback = callback.ok_or_else(|| Error::invalid(format!("{name} is null")))?;
    // SAFETY: the user's callback, with the arguments that the header describes.
    Ok(move |worker| returned(name, unsafe { callback(user.get(), worker) }))
}

/// Copies one word of a value that has just been written. The compiler would use wider
/// loads, which stall until the narrower stores before them have reached the cache. Each such stall
/// adds a quarter to an empty step.
#[inline(always)]
fn copy_word<T: Copy>(word: &T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { std::ptr::read_volatile(word) }
}

/// The user's closure as work for the workers.
#[inline(always)]
unsafe fn closure_callback(closure: *const wg_closure) -> Result<impl Work + Send> {
    // SAFETY: promised by the caller.
    let closure = unsafe { input(closure, "the closure") }?;
    let function = copy_word(&closure.function);
    let function = function.ok_or_else(|| Error::invalid("the closure's function is null"))?;
    let data = closure.data.each_ref().map(|word| User(copy_word(word)));
    Ok(move |worker| {
        let mut own = data.each_ref().map(|word| copy_word(word).get());
        // SAFETY: the user's callback, with the arguments that the header describes.
        returned("the closure", unsafe { function(own.as_mut_ptr().cast(), worker) })
    })
}

/// The user's function as a serial phase, which also ends the run at iteration `end` unless that is
/// 0.
fn serial_callback(
    world: &World,
    callback: wg_serial_fn,
    user: User,
    end: i64,
) -> impl Fn(&mut Turn) -> Result + Sync {
    move |turn| {
        let mut answer = wg_turn { next: turn.next.into(), finished: 0 };
        if let Some(callback) = callback {
            let lent = &raw mut answer;
            // SAFETY: the user's callback, with the arguments that the header describes.
            let status = world.lending_turn(lent.cast(), || unsafe { callback(user.get(), lent) });
            returned("the serial callback", status)?;
        }
        turn.next = answer.next.into();
        turn.finished = answer.finished != 0 || (end != 0 && turn.next.iteration >= end);
        Ok(())
    }
}

/// What the serial callback that the caller is in has put in its turn so far.
pub(super) fn proposed_revision(world: &World) -> Option<Revision> {
    // SAFETY: `serial_callback` lends the turn for as long as the callback runs, on this thread.
    unsafe { world.lent_turn().cast::<wg_turn>().as_ref() }.map(|turn| turn.next.into())
}

/// The body of an exported function that reads one value of a World.
unsafe fn read<T>(
    world: *const wg_world,
    result: *mut T,
    value: impl FnOnce(&World) -> T,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let result = unsafe { output(result, "the place for the result") }?;
        result.write(with_world(world, |world| Ok(value(world)))?);
        Ok(())
    })
}

/// Starts the workers, and sets `*world` to a handle that the caller must destroy. A null `config`
/// means the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_create(
    config: *const wg_world_config,
    world: *mut *mut wg_world,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let world = output(world, "world")?.write(std::ptr::null_mut());
        let config = if config.is_null() { Default::default() } else { read_growable(config)? };
        *world = handle::insert(Arc::new(World::new(config.convert()?)?))?;
        Ok(())
    })
}

/// Shuts down the World's cell spaces and joins its workers, but keeps the handle, so that the
/// failures can still be read. It is refused during a run.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_close(world: *mut wg_world) -> wg_status {
    guard(|| handle::get(world)?.close())
}

/// Closes the World and ends the handle. It is refused during a run. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_destroy(world: *mut wg_world) -> wg_status {
    guard(|| {
        if !world.is_null() {
            let world = handle::get(world)?;
            world.close()?;
            // Another thread may still have the World as its recent one. That keeps the memory, but
            // must not keep the user's objects.
            world.state().drop_payloads();
            recent::forget();
            world.remove();
        }
        Ok(())
    })
}

/// Calls `init` once on every worker's own thread, and waits for all. The clock stays.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_init_workers(
    world: *mut wg_world,
    init: wg_worker_fn,
    user: *mut c_void,
) -> wg_status {
    guard(|| handle::get(world)?.init_workers(worker_callback("init", init, User(user))?))
}

/// Repeats the step and the serial phase until the run ends, is stopped or fails. After a failure
/// all workers have stopped, and the status is that of the first failure. `outcome` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_run(
    world: *mut wg_world,
    run: *const wg_run,
    outcome: *mut wg_outcome,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let world = handle::get(world)?;
        let run = read_growable(run)?;
        let user = User(run.user);
        let step = worker_callback("the step callback", run.step, user)?;
        let begin = serial_callback(&world, run.begin, user, run.end_iteration);
        let serial = serial_callback(&world, run.serial, user, run.end_iteration);
        offer(outcome, outcome_code(world.run_from(begin, step, serial)?));
        Ok(())
    })
}

/// One step and its serial phase. They run even if a stop has been requested, and the outcome is
/// then `WG_STOPPED`. `outcome` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_step(
    world: *mut wg_world,
    run: *const wg_run,
    outcome: *mut wg_outcome,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let run = read_growable(run)?;
        let step = worker_callback("the step callback", run.step, User(run.user))?;
        with_world(world, |world| {
            let serial = serial_callback(world, run.serial, User(run.user), run.end_iteration);
            world.step_by_value(step, serial).map(|ended| offer(outcome, outcome_code(ended)))
        })
    })
}

/// As `wg_world_step`, with a closure for the step. `serial` gets `user`, and may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_step_closure(
    world: *mut wg_world,
    step: *const wg_closure,
    serial: wg_serial_fn,
    user: *mut c_void,
    outcome: *mut wg_outcome,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let step = closure_callback(step)?;
        with_world(world, |world| {
            let serial = serial_callback(world, serial, User(user), 0);
            world.step_by_value(step, serial).map(|ended| offer(outcome, outcome_code(ended)))
        })
    })
}

/// Calls `body` once on every worker, all at the same time, and waits for all. The clock stays, and
/// no cell space ticks. It can be called between runs or in the serial phase. Between runs, a
/// failure of `body` ends this call alone, and the World can go on.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_for_each_worker(
    world: *mut wg_world,
    body: wg_worker_fn,
    user: *mut c_void,
) -> wg_status {
    guard(|| {
        let body = worker_callback("body", body, User(user))?;
        with_world(world, |world| world.for_each_worker_by_value(body))
    })
}

/// As `wg_world_for_each_worker`, with a closure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_for_each_worker_closure(
    world: *mut wg_world,
    body: *const wg_closure,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        let body = unsafe { closure_callback(body) }?;
        with_world(world, |world| world.for_each_worker_by_value(body))
    })
}

/// In a step or in `wg_world_for_each_worker`: waits until every worker has called it, and then
/// sees what each wrote before. A failure ends the wait at once with `WG_GAVE_UP`, which the
/// callback should return. It is a failure too if a worker returns while others wait.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_barrier(world: *const wg_world) -> wg_status {
    guard(|| with_world(world, World::barrier))
}

/// Calls `body` on ranges that cover 0 to `count` once, and waits for all. It can be called
/// between runs or in the serial phase. Inside a step or another loop it runs on the calling
/// worker alone. Items must not wait for each other: a short loop stays on one thread. Between
/// runs, a failure of `body` ends this call alone, and the World can go on.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_parallel_for(
    world: *mut wg_world,
    count: usize,
    body: wg_range_fn,
    user: *mut c_void,
) -> wg_status {
    guard(|| {
        let body = body.ok_or_else(|| Error::invalid("body is null"))?;
        let user = User(user);
        let items = move |worker, range: std::ops::Range<usize>| {
            // SAFETY: the user's callback, with the arguments that the header describes.
            returned("the loop body", unsafe { body(user.get(), worker, range.start, range.end) })
        };
        with_world(world, |world| world.parallel_for_at(body as usize, count, items))
    })
}

/// Ends the current run, or else the next, before its next step. Any thread may call it, and so
/// may a signal handler; for that reason it leaves the last error alone.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_request_stop(world: *const wg_world) -> wg_status {
    handle::find(world).map_or(WG_INVALID_ARGUMENT, |world| {
        world.request_stop();
        WG_OK
    })
}

/// Between runs: withdraws a request to stop, unless other ranks have already agreed to it.
#[unsafe(no_mangle)]
pub extern "C" fn wg_world_cancel_stop(world: *const wg_world) -> wg_status {
    guard(|| handle::get(world)?.cancel_stop())
}

/// Sets `*word` to the address of a word that is 1 exactly while a run is under way and has
/// neither failed nor been asked to stop. Read it atomically, until the World is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_running_word(
    world: *const wg_world,
    word: *mut *const u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(world, word, |world| world.state().running_word().as_ptr().cast_const()) }
}

/// Sets `*running` to whether a run is under way and has neither failed nor been asked to stop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_is_running(
    world: *const wg_world,
    running: *mut bool,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(world, running, |world| world.is_running()) }
}

/// Sets `*threads` to the number of workers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_threads(world: *const wg_world, threads: *mut u32) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(world, threads, |world| world.threads() as u32) }
}

/// Sets `*revision` to the clock, which starts at (0, 0).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_revision(
    world: *const wg_world,
    revision: *mut wg_revision,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { read(world, revision, |world| world.revision().into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Other;

    impl Handle for Other {
        type Object = u8;
        const NAME: &str = "other";
    }

    #[test]
    fn a_handle_of_another_kind_is_refused_and_stays_alive() {
        let other = handle::insert::<Other>(7).unwrap();
        assert_eq!(wg_world_destroy(other.cast()), WG_INVALID_ARGUMENT);
        assert_eq!(wg_world_request_stop(other.cast()), WG_INVALID_ARGUMENT);
        assert_eq!(*handle::get(other).unwrap(), 7);
    }
}
