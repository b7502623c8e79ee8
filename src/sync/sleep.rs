//! The sleep protocol that gates, barriers and finish gates share.
//!
//! Bit 0 of the word says that somebody may be asleep on it. A waiter sets the bit with a
//! compare-exchange, and then sleeps only if the word is still that value. Whoever ends the wait
//! changes the word with a read-modify-write, and wakes everyone if the old value had the bit.
//! All of these act on one word, so they have one order: either the change sees the bit, or the
//! waiter sees the change. No wake-up is lost, and none is made when nobody sleeps.

use super::platform::{AtomicU32, Ordering, Waiter, futex};
use std::time::Duration;

pub(super) const SLEEPER: u32 = 1;

/// Waits until the word is `done`, and returns it. Before each sleep, `may_sleep` sets a limit on
/// that sleep or ends the wait.
#[inline]
pub(super) fn until<E>(
    word: &AtomicU32,
    waiter: &mut Waiter,
    done: impl Fn(u32) -> bool,
    mut may_sleep: impl FnMut() -> Result<Option<Duration>, E>,
) -> Result<u32, E> {
    let poll = || Some(word.load(Ordering::Acquire)).filter(|&value| done(value));
    let sleep = || loop {
        let value = word.load(Ordering::Acquire);
        if done(value) {
            return Ok(value);
        }
        let timeout = may_sleep()?;
        let marked = value | SLEEPER;
        // The release is for `FinishGate::has_anyone_finished`, which reads the bit.
        if word.compare_exchange(value, marked, Ordering::Release, Ordering::Relaxed).is_ok() {
            futex::wait(word, marked, timeout);
        }
    };
    waiter.wait(|| poll().map(Ok), sleep)
}

/// For a wait that nothing may end early.
pub(super) fn for_ever() -> Result<Option<Duration>, std::convert::Infallible> {
    Ok(None)
}

/// Wakes the sleepers, if the value that was just replaced says that there are any.
#[inline]
pub(super) fn wake(word: *const AtomicU32, replaced: u32) {
    if replaced & SLEEPER != 0 {
        futex::wake_all(word);
    }
}
