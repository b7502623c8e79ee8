//! Fairness for a lock whose word has no room for a queue.
//!
//! A holder that takes the lock again at once would starve everyone who backs off. So a waiter
//! that has starved writes a claim into a small global table. The uncontended path reads the
//! lock's slot, which is almost always 0, and the contended path leaves a free lock to the
//! claimant. A claim is only a hint: exclusion rests on the lock's word alone.

use super::platform::{AtomicU32, AtomicU64, Ordering, claim_slot};
use std::time::Duration;

/// How often a waiter leaves a free lock to one claim before it takes the claim for dead, as
/// after a `fork`. The backoff spreads these probes over several milliseconds.
const MOST_DEFERRALS: u32 = 16;

/// One waiter's standing in the table. A slot holds 0, or the low bits of the lock's address
/// above the microseconds that its claimant has waited.
pub(super) struct Claim {
    slot: &'static AtomicU64,
    lock: u32,
    staked: Option<u64>,
    deferred_to: u64,
    deferrals: u32,
}

impl Claim {
    pub fn new(lock: &AtomicU32) -> Self {
        let address = std::ptr::from_ref(lock).addr() as u32;
        Self { slot: claim_slot(lock), lock: address, staked: None, deferred_to: 0, deferrals: 0 }
    }

    /// Whether this waiter may take the lock, which it has just seen free.
    pub fn may_take(&mut self) -> bool {
        let claim = self.slot.load(Ordering::Relaxed);
        if claim == 0 || (claim >> 32) as u32 != self.lock || self.staked == Some(claim) {
            return true;
        }
        self.deferrals = if claim == self.deferred_to { self.deferrals + 1 } else { 0 };
        self.deferred_to = claim;
        self.deferrals >= MOST_DEFERRALS && self.replace(claim, 0)
    }

    /// Claims the lock unless somebody has waited longer. True if the claim is newly won.
    pub fn stake(&mut self, waited: Duration) -> bool {
        let waited = waited.as_micros().clamp(1, u32::MAX.into()) as u32;
        let mine = u64::from(self.lock) << 32 | u64::from(waited);
        let standing = self.slot.load(Ordering::Relaxed);
        let renewed = self.staked == Some(standing);
        let won = waited > standing as u32 && self.replace(standing, mine);
        if won {
            self.staked = Some(mine);
        }
        won && !renewed
    }

    fn replace(&self, old: u64, new: u64) -> bool {
        self.slot.compare_exchange(old, new, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(claim) = self.staked {
            self.replace(claim, 0);
        }
    }
}
