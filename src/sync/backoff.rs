//! How a thread passes the time between two probes of a lock: spin, then yield, then sleep.
//!
//! The backoff is steep, because every probe takes the lock's cache line from its holder.

use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// Pauses before the second and the third probe.
const SPINS: [u32; 2] = [2, 256];
const YIELDS: u32 = 4;
const FIRST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(4);
/// A waiter claims the lock after this long.
const STARVED: Duration = Duration::from_millis(8);
/// Probes that a new claimant makes in quick succession, since nobody else will take the lock.
const HURRIED_PROBES: u32 = 512;

/// The claims of starved waiters. `worldgate/lock_inline.h` reads it with the same index.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static wg_lock_claims: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];

#[inline]
pub(super) fn claim_slot(lock: &AtomicU32) -> &'static AtomicU64 {
    &wg_lock_claims[ptr::from_ref(lock).addr() / 64 % 64]
}

#[derive(Default)]
pub(super) struct Backoff {
    round: u32,
    hurried: u32,
    sleep: Duration,
    asleep_since: Option<Instant>,
}

impl Backoff {
    pub fn pause(&mut self) {
        if self.hurried > 0 {
            self.hurried -= 1;
            hint::spin_loop();
            return;
        }
        if let Some(&spins) = SPINS.get(self.round as usize) {
            (0..spins).for_each(|_| hint::spin_loop());
        } else if self.round < SPINS.len() as u32 + YIELDS {
            thread::yield_now();
        } else {
            self.asleep_since.get_or_insert_with(Instant::now);
            self.sleep = (self.sleep * 2).clamp(FIRST_SLEEP, LONGEST_SLEEP);
            thread::sleep(self.sleep);
        }
        self.round = self.round.saturating_add(1);
    }

    /// How long the wait has lasted, once that is long enough to claim the lock.
    pub fn starved_for(&self) -> Option<Duration> {
        let since = self.asleep_since.filter(|_| self.hurried == 0)?;
        Some(since.elapsed()).filter(|&waited| waited >= STARVED)
    }

    /// Goes back to probing often.
    pub fn hurry(&mut self) {
        self.hurried = HURRIED_PROBES;
        self.round = SPINS.len() as u32;
        self.sleep = Duration::ZERO;
    }
}
