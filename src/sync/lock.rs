//! The lock: a 32-bit word of the host's own.
//!
//! | Word | Meaning |
//! |---|---|
//! | 0 | free |
//! | anything else | held |
//!
//! It has no owner and is not re-entrant. Legacy code may release it by assigning 0, and may free
//! it right after, so a release is one store and waiters never rely on being woken.

use super::platform::{AtomicU32, Backoff, GaveUp, GiveUpTimer, Ordering, reservation_slot, tsan};
use super::reservation::Reservation;

/// Takes the lock if it is free.
#[inline]
pub fn try_acquire(lock: &AtomicU32) -> bool {
    let taken = lock.swap(1, Ordering::Acquire) == 0;
    if taken {
        tsan::acquire(lock);
    }
    taken
}

/// Takes the lock, or gives up without it if this thread's world has failed.
#[inline]
pub fn acquire(lock: &AtomicU32) -> Result<(), GaveUp> {
    if first_try(lock) { Ok(()) } else { acquire_contended(lock) }
}

/// Takes the lock if it is free and no starved waiter has reserved it.
#[inline]
pub(crate) fn first_try(lock: &AtomicU32) -> bool {
    reservation_slot(lock).load(Ordering::Relaxed) == 0 && try_acquire(lock)
}

/// Releases the lock, from any thread.
#[inline]
pub fn release(lock: &AtomicU32) {
    tsan::release(lock);
    lock.store(0, Ordering::Release);
}

/// As [`acquire`], after its first try has failed.
#[cold]
pub(crate) fn acquire_contended(lock: &AtomicU32) -> Result<(), GaveUp> {
    acquire_polling(lock, || Ok(()))
}

/// As [`acquire`], but a long wait calls `poll` every few milliseconds, and ends with its error.
#[inline]
pub fn acquire_polling<E: From<GaveUp>>(
    lock: &AtomicU32,
    mut poll: impl FnMut() -> Result<(), E>,
) -> Result<(), E> {
    let mut backoff = Backoff::default();
    let mut give_up_timer = GiveUpTimer::default();
    let mut reservation = Reservation::new(lock);
    loop {
        if lock.load(Ordering::Relaxed) == 0 && reservation.may_take() && try_acquire(lock) {
            return Ok(());
        }
        if let Some(waited) = backoff.starved_for() {
            give_up_timer.note_lock_wait();
            give_up_timer.check(lock)?;
            poll()?;
            if reservation.reserve(waited) {
                backoff.hurry();
            }
        }
        backoff.pause();
    }
}
