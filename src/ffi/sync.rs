//! Locks and gates.

use super::pointer::{input, output};
use super::status::{WG_BUSY, WG_OK, guard, returned, wg_status};
use crate::sync::{Gate, lock};
use crate::world::{State, record_wait, wait_for_lock};
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::AtomicU32;

/// A lock: 0 is free and anything else is held. It needs no setting up beyond being zeroed, has
/// no owner and is not re-entrant. `wg_lock_acquire_inline` and `wg_lock_release_inline` do the
/// same as the functions here, without a call.
pub type wg_lock = u32;

/// A gate in the caller's memory. Zeroed, it is closed.
#[repr(C)]
pub struct wg_gate {
    /// Private.
    pub word: u32,
}

/// Is called every few milliseconds during a long wait. Any status but `WG_OK` ends the wait.
pub type wg_poll_fn = Option<unsafe extern "C" fn(user: *mut c_void) -> wg_status>;

fn poller(poll: wg_poll_fn, user: *mut c_void) -> impl Fn() -> crate::Result {
    // SAFETY: the user's callback, with the argument that the header describes.
    move || poll.map_or(Ok(()), |poll| returned("poll", unsafe { poll(user) }))
}

/// Runs `body` on the lock.
unsafe fn with_lock(
    lock: *mut wg_lock,
    body: impl FnOnce(&AtomicU32) -> crate::Result,
) -> wg_status {
    // SAFETY: promised by the caller, and an `AtomicU32` is laid out as a `u32`.
    guard(|| body(unsafe { input(lock.cast(), "lock") }?))
}

/// Runs `body` on the gate.
unsafe fn with_gate(gate: *const wg_gate, body: impl FnOnce(&Gate) -> crate::Result) -> wg_status {
    // SAFETY: promised by the caller, and a `Gate` is laid out as a `u32`.
    guard(|| body(unsafe { input(gate.cast(), "gate") }?))
}

/// Takes the lock: spins, then yields, then sleeps. A thread of a failed world gets `WG_GAVE_UP`
/// after the grace period, and must then not enter the section.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_lock_acquire(lock: *mut wg_lock) -> wg_status {
    let acquire = |lock: &AtomicU32| {
        if lock::first_try(lock) { Ok(()) } else { Ok(wait_for_lock(lock, || None)?) }
    };
    // SAFETY: promised by the caller.
    unsafe { with_lock(lock, acquire) }
}

/// `wg_lock_acquire` without its first try, which the inline path has already made. The report
/// sums waits by `file` and `line`. With line 0, `file` is any name; if it is null, the lock goes
/// by its address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_lock_acquire_contended(
    lock: *mut wg_lock,
    file: *const c_char,
    line: u32,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe {
        let site = || (!file.is_null()).then(|| (CStr::from_ptr(file).to_bytes(), line));
        with_lock(lock, |lock| Ok(wait_for_lock(lock, site)?))
    }
}

/// `wg_lock_acquire` for a host that must attend to signals or a deadline. If `poll` ends the wait,
/// it gives `WG_FAILED` without the lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_lock_acquire_polling(
    lock: *mut wg_lock,
    poll: wg_poll_fn,
    user: *mut c_void,
) -> wg_status {
    let acquire = |lock: &AtomicU32| {
        let wait = || lock::acquire_polling(lock, poller(poll, user));
        if lock::first_try(lock) { Ok(()) } else { record_wait(lock, || None, wait) }
    };
    // SAFETY: promised by the caller.
    unsafe { with_lock(lock, acquire) }
}

/// Takes the lock if it is free. Otherwise returns `WG_BUSY`, and leaves the last error alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_lock_try_acquire(lock: *mut wg_lock) -> wg_status {
    let mut busy = false;
    let attempt = |lock: &AtomicU32| {
        busy = !lock::try_acquire(lock);
        Ok(())
    };
    // SAFETY: promised by the caller.
    match unsafe { with_lock(lock, attempt) } {
        WG_OK if busy => WG_BUSY,
        status => status,
    }
}

/// Releases the lock, from any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_lock_release(lock: *mut wg_lock) -> wg_status {
    let release = |lock: &AtomicU32| {
        lock::release(lock);
        Ok(())
    };
    // SAFETY: promised by the caller.
    unsafe { with_lock(lock, release) }
}

/// Lets everyone pass, until the gate is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_gate_open(gate: *mut wg_gate) -> wg_status {
    let open = |gate: &Gate| {
        gate.open();
        Ok(())
    };
    // SAFETY: promised by the caller.
    unsafe { with_gate(gate, open) }
}

/// Makes those who come from now on wait. Whoever was waiting when it opened still passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_gate_close(gate: *mut wg_gate) -> wg_status {
    let close = |gate: &Gate| {
        gate.close();
        Ok(())
    };
    // SAFETY: promised by the caller.
    unsafe { with_gate(gate, close) }
}

/// Returns once the gate is open, or has opened since the call began. It gives up as a lock does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_gate_wait(gate: *mut wg_gate) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { with_gate(gate, |gate| Ok(gate.wait()?)) }
}

/// `wg_gate_wait`, with `poll` as for `wg_lock_acquire_polling`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_gate_wait_polling(
    gate: *mut wg_gate,
    poll: wg_poll_fn,
    user: *mut c_void,
) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe { with_gate(gate, |gate| gate.wait_polling(poller(poll, user))) }
}

/// Sets `*open` to whether a thread that came now would pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_gate_is_open(gate: *const wg_gate, open: *mut bool) -> wg_status {
    // SAFETY: promised by the caller.
    unsafe {
        with_gate(gate, |gate| {
            output(open, "open")?.write(gate.is_open());
            Ok(())
        })
    }
}

/// For code that got `WG_GAVE_UP` and cannot pass a status up. On a library thread of a failed
/// world it never returns: the thread is parked for good, counted as stopped, and named in the
/// log. On any other thread it returns at once.
#[unsafe(no_mangle)]
pub extern "C" fn wg_thread_park() {
    guard(|| {
        State::park_this_thread();
        Ok(())
    });
}
