//! Waits for locks, summed by the place that took the lock if the World records.

use super::state::State;
use crate::sync::{GaveUp, lock};
use crate::trace::{Activity, Label};
use std::panic::Location;
use std::sync::atomic::AtomicU32;

/// The file and the line where a lock is taken, if they are known.
type Site<'a> = Option<(&'a [u8], u32)>;

/// Takes a lock after the first try at it has failed.
#[inline]
pub(crate) fn wait_for_lock<'a>(
    lock: &AtomicU32,
    site: impl FnOnce() -> Site<'a>,
) -> Result<(), GaveUp> {
    record_wait(lock, site, || lock::acquire_contended(lock))
}

/// Runs `wait`, and records its time if the calling thread's World records.
#[inline]
pub(crate) fn record_wait<'a, T>(
    lock: &AtomicU32,
    site: impl FnOnce() -> Site<'a>,
    wait: impl FnOnce() -> T,
) -> T {
    let label = || {
        let activity = Activity::LockWait;
        match site() {
            Some((file, line)) => Label { activity, name: file, number: line.into() },
            None => Label { activity, name: &[], number: std::ptr::from_ref(lock).addr() as u64 },
        }
    };
    State::with_current(|world| {
        let _waiting = world.and_then(|world| world.doing_labelled(label));
        wait()
    })
}

/// As [`lock::acquire`], and a World that records sums the waits by the caller's file and line.
#[inline]
#[track_caller]
pub fn acquire(lock: &AtomicU32) -> Result<(), GaveUp> {
    let caller = Location::caller();
    if lock::first_try(lock) {
        return Ok(());
    }
    wait_for_lock(lock, || Some((caller.file().as_bytes(), caller.line())))
}
