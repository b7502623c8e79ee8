//! Fairness for a lock whose word has no room for a queue.
//!
//! A holder that takes the lock again at once would starve everyone who backs off. So a waiter
//! that has starved writes a reservation into a small global table. The uncontended path reads the
//! lock's slot, which is almost always 0, and the contended path leaves a free lock to the
//! claimant. A reservation is only a hint: exclusion rests on the lock's word alone.

use super::platform::{AtomicU32, AtomicU64, Ordering, reservation_slot};
use std::time::Duration;

/// How often a waiter leaves a free lock to one reservation before it takes the reservation for dead, as
/// after a `fork`. The backoff spreads these probes over several milliseconds.
const MOST_DEFERRALS: u32 = 16;

/// One waiter's standing in the table. A slot holds 0, or the low bits of the lock's address
/// above the microseconds that its claimant has waited.
pub(super) struct Reservation {
    slot: &'static AtomicU64,
    lock: u32,
    own: Option<u64>,
    deferred_to: u64,
    deferrals: u32,
}

impl Reservation {
    pub fn new(lock: &AtomicU32) -> Self {
        let address = std::ptr::from_ref(lock).addr() as u32;
        Self {
            slot: reservation_slot(lock),
            lock: address,
            own: None,
            deferred_to: 0,
            deferrals: 0,
        }
    }

    /// Whether this waiter may take the lock, which it has just seen free.
    pub fn may_take(&mut self) -> bool {
        let reservation = self.slot.load(Ordering::Relaxed);
        if reservation == 0
            || (reservation >> 32) as u32 != self.lock
            || self.own == Some(reservation)
        {
            return true;
        }
        self.deferrals = if reservation == self.deferred_to { self.deferrals + 1 } else { 0 };
        self.deferred_to = reservation;
        self.deferrals >= MOST_DEFERRALS && self.replace(reservation, 0)
    }

    /// Claims the lock unless somebody has waited longer. True if the reservation is newly won.
    pub fn reserve(&mut self, waited: Duration) -> bool {
        let waited = waited.as_micros().clamp(1, u32::MAX.into()) as u32;
        let mine = u64::from(self.lock) << 32 | u64::from(waited);
        let standing = self.slot.load(Ordering::Relaxed);
        let renewed = self.own == Some(standing);
        let won = waited > standing as u32 && self.replace(standing, mine);
        if won {
            self.own = Some(mine);
        }
        won && !renewed
    }

    fn replace(&self, old: u64, new: u64) -> bool {
        self.slot.compare_exchange(old, new, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(reservation) = self.own {
            self.replace(reservation, 0);
        }
    }
}
