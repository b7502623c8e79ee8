//! Fairness for a lock whose word has no room for a queue.
//!
//! A holder that takes the lock again at once would starve everyone who backs off. So a waiter that
//! has starved reserves the lock in a small global table. The uncontended path reads the lock's
//! slot there, which is almost always 0, and the contended path leaves a free lock to whoever has
//! reserved it. A reservation is only a hint: exclusion rests on the lock's word alone.
//!
//! | Bits of a slot | Meaning |
//! |---|---|
//! | 0 to 31 | how many microseconds the waiter has waited, and at least 1 |
//! | 32 to 63 | the low bits of the lock's address, since several locks share a slot |

use super::platform::{AtomicU32, AtomicU64, Ordering, reservation_slot};
use std::time::Duration;

const EMPTY: u64 = 0;

/// How often a waiter leaves a free lock to one reservation before it concludes that the owner of
/// that is gone, as after a `fork`. The backoff spreads these probes over several milliseconds.
const MOST_DEFERRALS: u32 = 16;

fn lock_of(entry: u64) -> u32 {
    (entry >> 32) as u32
}

fn microseconds_of(entry: u64) -> u32 {
    entry as u32
}

/// One waiter's dealings with the table. Dropping it withdraws the waiter's own entry.
pub(super) struct Reservation {
    slot: &'static AtomicU64,
    lock: u32,
    /// What this waiter last wrote into the slot.
    own_entry: Option<u64>,
    /// The entry of another waiter to which this one has last left the lock, and how often in a
    /// row.
    deferred_to: u64,
    deferrals: u32,
}

impl Reservation {
    pub fn new(lock: &AtomicU32) -> Self {
        Self {
            slot: reservation_slot(lock),
            lock: std::ptr::from_ref(lock).addr() as u32,
            own_entry: None,
            deferred_to: EMPTY,
            deferrals: 0,
        }
    }

    /// Whether this waiter may take the lock, which it has just seen free.
    pub fn may_take(&mut self) -> bool {
        let entry = self.slot.load(Ordering::Relaxed);
        if entry == EMPTY || lock_of(entry) != self.lock || self.own_entry == Some(entry) {
            return true;
        }
        self.deferrals = if entry == self.deferred_to { self.deferrals + 1 } else { 0 };
        self.deferred_to = entry;
        self.deferrals >= MOST_DEFERRALS && self.replace(entry, EMPTY)
    }

    /// Reserves the lock, unless somebody has waited longer. True if this waiter did not have the
    /// reservation before, and has it now.
    pub fn reserve(&mut self, waited: Duration) -> bool {
        let microseconds = waited.as_micros().clamp(1, u32::MAX.into()) as u32;
        let new_entry = u64::from(self.lock) << 32 | u64::from(microseconds);
        let old_entry = self.slot.load(Ordering::Relaxed);
        if microseconds <= microseconds_of(old_entry) || !self.replace(old_entry, new_entry) {
            return false;
        }
        let had_it_before = self.own_entry == Some(old_entry);
        self.own_entry = Some(new_entry);
        !had_it_before
    }

    fn replace(&self, old: u64, new: u64) -> bool {
        self.slot.compare_exchange(old, new, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(entry) = self.own_entry {
            self.replace(entry, EMPTY);
        }
    }
}
