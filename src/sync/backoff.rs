//! How a thread passes the time between two probes of a lock: spin, then yield, then sleep.
//!
//! The backoff is steep, because every probe takes the lock's cache line from its holder. But
//! threads that leave a gate together often meet at a lock just once, and then the whole step
//! waits for the loser. So a thread's first waits after a gate are gentle.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// The pauses between the first probes, in spins.
const STEEP: &[u32] = &[2, 256];
const GENTLE: &[u32] = &[2, 2, 4, 8, 16, 32, 64, 128];
/// How many waits after a gate are gentle.
const GENTLE_WAITS: u32 = 8;
const YIELDS: u32 = 4;
const FIRST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(4);
/// A waiter reserves the lock after this long.
const STARVED: Duration = Duration::from_millis(14);
/// Probes that a waiter makes in quick succession once it has reserved the lock.
const HURRIED_PROBES: u32 = 512;

/// The reservations of starved waiters. `worldgate/lock_inline.h` and Python's `jit/sync.py` read
/// it with the same index.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static wg_lock_claims: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];

#[inline]
pub(super) fn reservation_slot(lock: &AtomicU32) -> &'static AtomicU64 {
    &wg_lock_claims[ptr::from_ref(lock).addr() / 64 % 64]
}

thread_local! {
    static GENTLE_LEFT: Cell<u32> = const { Cell::new(0) };
}

/// Makes the next waits of this thread gentle, because it has come to a gate.
#[inline]
pub(super) fn start_afresh() {
    GENTLE_LEFT.set(GENTLE_WAITS);
}

pub(super) struct Backoff {
    spins: std::slice::Iter<'static, u32>,
    yields: u32,
    hurried: u32,
    sleep: Duration,
    asleep_since: Option<Instant>,
}

impl Default for Backoff {
    fn default() -> Self {
        let gentle_left = GENTLE_LEFT.get();
        GENTLE_LEFT.set(gentle_left.saturating_sub(1));
        let spins = if gentle_left > 0 { GENTLE.iter() } else { STEEP.iter() };
        Self { spins, yields: YIELDS, hurried: 0, sleep: Duration::ZERO, asleep_since: None }
    }
}

impl Backoff {
    pub fn pause(&mut self) {
        if self.hurried > 0 {
            self.hurried -= 1;
            hint::spin_loop();
        } else if let Some(&spins) = self.spins.next() {
            (0..spins).for_each(|_| hint::spin_loop());
        } else if self.yields > 0 {
            self.yields -= 1;
            thread::yield_now();
        } else {
            self.asleep_since.get_or_insert_with(Instant::now);
            self.sleep = (self.sleep * 2).clamp(FIRST_SLEEP, LONGEST_SLEEP);
            thread::sleep(self.sleep);
        }
    }

    /// How long the wait has lasted, once that is long enough to reserve the lock.
    pub fn starved_for(&self) -> Option<Duration> {
        let since = self.asleep_since.filter(|_| self.hurried == 0)?;
        Some(since.elapsed()).filter(|&waited| waited >= STARVED)
    }

    /// Goes back to probing often.
    pub fn hurry(&mut self) {
        self.hurried = HURRIED_PROBES;
        self.yields = YIELDS;
        self.sleep = Duration::ZERO;
    }
}
