//! Waits for locks, summed by the place that took the lock if the World records.

use super::State;
use crate::sync::{GaveUp, lock};
use crate::trace::{Activity, Label, Recorder};
use std::panic::Location;
use std::sync::atomic::AtomicU32;

/// The file and the line where a lock is taken, if they are known.
type Site<'a> = Option<(&'a [u8], u32)>;

/// What follows a failed first try at a lock.
#[inline]
pub(crate) fn wait_for_lock<'a>(
    lock: &AtomicU32,
    site: impl FnOnce() -> Site<'a>,
) -> Result<(), GaveUp> {
    record_wait(lock, site, || lock::acquire_contended(lock))
}

#[inline]
pub(crate) fn record_wait<'a, T>(
    lock: &AtomicU32,
    site: impl FnOnce() -> Site<'a>,
    wait: impl FnOnce() -> T,
) -> T {
    State::with_current(|world| {
        let _wait = world.and_then(|world| {
            let recorder = world.observer.recorder.get()?;
            let address = std::ptr::from_ref(lock).addr() as u64;
            let (name, number) = site().map_or((&[][..], address), |(f, line)| (f, line.into()));
            let label = Label { activity: Activity::LockWait, name, number };
            Some(Recorder::open(recorder, world.track(), label))
        });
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
