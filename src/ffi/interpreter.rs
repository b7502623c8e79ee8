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
const LONGEST_SPIN: Duration = Duration::from_micros(20);

/// Whether a step is running. It is only a hint, so it orders nothing. Like the interpreter's lock,
/// there is one for the whole process.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// Spins for a moment while another step runs. It gives false if that step has not ended by then.
fn take_turn() -> bool {
    let take = || !TAKEN.load(Relaxed) && !TAKEN.swap(true, Relaxed);
    if take() {
        return true;
    }
    let start = Instant::now();
    while start.elapsed() < LONGEST_SPIN {
        std::hint::spin_loop();
        if take() {
            return true;
        }
    }
    false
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
        let world = handle::get(world)?;
        let user = User(user);
        let call = call.ok_or_else(|| Error::invalid("call is null"))?;
        world.state().check_process()?;
        // SAFETY: the caller's own function, with the caller's own argument.
        world.interject(move || unsafe { call(user.get()) });
        Ok(())
    })
}
