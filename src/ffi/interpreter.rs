//! What an interpreted language needs: steps under its global lock, and time for its signals.

use super::handle;
use super::pointer::{User, input};
use super::status::{guard, wg_status};
use super::world::{wg_worker_fn, wg_world};
use crate::Error;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// About what it costs to sleep on the interpreter's lock and be woken.
const PATIENCE: Duration = Duration::from_micros(20);

/// Only a hint, so it orders nothing. Like the interpreter's lock, it is one for the process.
static TAKEN: AtomicBool = AtomicBool::new(false);

fn take_turn() -> bool {
    let take = || !TAKEN.load(Relaxed) && !TAKEN.swap(true, Relaxed);
    take() || {
        let start = Instant::now();
        std::iter::repeat_with(std::hint::spin_loop)
            .take_while(|()| start.elapsed() < PATIENCE)
            .any(|()| take())
    }
}

/// A `wg_worker_fn` for a language with a global interpreter lock. `user` begins with the real
/// step, which gets the same arguments. It first spins for a moment while another such step runs,
/// so that short steps do not sleep on that lock. Steps may still wait for each other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_step_in_turn(user: *mut c_void, worker: u32) -> wg_status {
    let mut status = None;
    let checked = guard(|| {
        // SAFETY: promised by the caller.
        let step = unsafe { input(user.cast::<wg_worker_fn>(), "user") }?;
        let step = step.ok_or_else(|| Error::invalid("the step at `user` is null"))?;
        let has_turn = take_turn();
        // SAFETY: the caller's own function, with the caller's own arguments.
        status = Some(unsafe { step(user, worker) });
        if has_turn {
            TAKEN.store(false, Relaxed);
        }
        Ok(())
    });
    status.unwrap_or(checked)
}

/// Has the thread that called the current run, or else the next, call `call(user)` once, before the
/// next step, tick or revision. It is for a language that runs signal handlers only on its main
/// thread. `call` may do what any other thread may do during a run, and replaces one that is still
/// waiting. Any thread may ask, but a signal handler may not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_interject(
    world: *const wg_world,
    call: Option<unsafe extern "C" fn(user: *mut c_void)>,
    user: *mut c_void,
) -> wg_status {
    guard(|| {
        let (world, user) = (handle::get(world)?, User(user));
        let call = call.ok_or_else(|| Error::invalid("call is null"))?;
        world.state().check_process()?;
        // SAFETY: the caller's own function, with the caller's own argument.
        world.interject(move || unsafe { call(user.get()) });
        Ok(())
    })
}
