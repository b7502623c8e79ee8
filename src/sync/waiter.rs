//! How a thread passes the time at a gate: spin, then yield, then sleep.
//!
//! While other programs want the cores, a waiter does not yield. It spins for longer instead, and
//! then sleeps. `crowding` says why.

use super::crowding::{CROWDING, MICROSECOND, MILLISECOND, Nanoseconds, now};
use std::{hint, thread};

/// Polls between two readings of the clock while spinning.
const POLLS_PER_READING: u32 = 64;
/// Spinning covers the wait for a thread that is running on another core.
const SPIN: Nanoseconds = 10 * MICROSECOND;
/// It must be longer than waking an idle core takes, or every step would pay for one wake-up.
const STAY_AWAKE: Nanoseconds = 100 * MICROSECOND;
/// With more threads than cores, each needs a few turns before a step can end.
const LEAST_YIELDS: u32 = 8;
/// Beside a wait this long, the cost of a wake-up does not matter.
const LONG: Nanoseconds = MILLISECOND;
/// Waits that go without spinning, after a sign that the awaited thread needs this very core.
const WAITS_WITHOUT_SPIN: u32 = 15;
/// The most waits in a row that go without spinning, after spins on a busy machine have failed.
const MOST_PENALTY: u32 = 256;

/// One thread's way of waiting, which learns from its last waits.
#[derive(Clone, Copy)]
pub(crate) struct Waiter {
    may_spin: bool,
    /// The last wait was long, so the host is probably idle or in a slow serial phase.
    sleeps_at_once: bool,
    /// How many of the next waits must not spin.
    waits_without_spin: u32,
    /// It grows with each spin that fails on a busy machine, and shrinks with each that succeeds.
    penalty: u32,
    /// When this waiter last read the clock, if it has.
    last_reading: Option<Nanoseconds>,
}

impl Waiter {
    /// For a thread that may be using a core that another needs.
    pub const fn yielding() -> Self {
        Self {
            may_spin: false,
            sleeps_at_once: false,
            waits_without_spin: 0,
            penalty: 0,
            last_reading: None,
        }
    }

    /// Spinning pays only if each of the threads that wait for each other has a core.
    #[inline]
    pub fn allow_spinning(&mut self, allowed: bool) {
        self.may_spin = allowed;
    }

    /// Polls for as long as that is worth it, and then calls `sleep` to finish the wait.
    #[inline]
    pub fn wait<T>(&mut self, poll: impl Fn() -> Option<T>, sleep: impl FnOnce() -> T) -> T {
        super::backoff::start_afresh();
        let spins = self.may_spin && self.waits_without_spin == 0;
        self.waits_without_spin = self.waits_without_spin.saturating_sub(1);
        // The shortest waits end here, without a reading of the clock.
        let early = if spins { self.spin(&poll) } else { poll() };
        early.unwrap_or_else(|| self.wait_longer(spins, poll, sleep))
    }

    fn wait_longer<T>(
        &mut self,
        spins: bool,
        poll: impl Fn() -> Option<T>,
        sleep: impl FnOnce() -> T,
    ) -> T {
        let earlier = self.last_reading;
        let start = self.read_clock();
        if earlier.is_some_and(|earlier| start.saturating_sub(earlier) > LONG / 2) {
            CROWDING.note_long_work(start);
        }
        if !self.sleeps_at_once
            && let Some(value) = self.stay_awake(start, spins, poll)
        {
            return value;
        }
        let value = sleep();
        self.sleeps_at_once = self.read_clock() > start + LONG;
        value
    }

    /// Spins and then yields. It gives nothing if the thread should go to sleep.
    fn stay_awake<T>(
        &mut self,
        start: Nanoseconds,
        spins: bool,
        poll: impl Fn() -> Option<T>,
    ) -> Option<T> {
        let is_crowded = CROWDING.forbids_yielding(start);
        let spin_until = start + if is_crowded { STAY_AWAKE } else { SPIN };
        while spins && self.read_clock() < spin_until {
            if let Some(value) = self.spin(&poll) {
                return Some(value);
            }
        }
        if !is_crowded {
            return self.keep_yielding(start, spins, poll);
        }
        if spins {
            // The awaited thread has probably lost its core, and spinning uses up this one's share.
            self.penalty = (self.penalty * 4 + 1).min(MOST_PENALTY);
            self.waits_without_spin = self.penalty - 1;
        }
        None
    }

    fn keep_yielding<T>(
        &mut self,
        start: Nanoseconds,
        has_spun: bool,
        poll: impl Fn() -> Option<T>,
    ) -> Option<T> {
        let mut yields = 0;
        let mut before = self.last_reading.unwrap_or(start);
        while yields < LEAST_YIELDS || before < start + STAY_AWAKE {
            thread::yield_now();
            let value = poll();
            let after = self.read_clock();
            if after > before + LONG {
                // A slow yield has cost nothing if there is still nothing to do.
                if value.is_some() {
                    CROWDING.note_slow_yield(before, after);
                }
                return value;
            }
            if value.is_some() {
                // If one yield did what spinning could not, the awaited thread shares this core.
                if has_spun && yields == 0 {
                    self.waits_without_spin = WAITS_WITHOUT_SPIN;
                }
                return value;
            }
            yields += 1;
            before = after;
        }
        None
    }

    #[inline]
    fn spin<T>(&mut self, poll: &impl Fn() -> Option<T>) -> Option<T> {
        for _ in 0..POLLS_PER_READING {
            if let Some(value) = poll() {
                self.penalty = self.penalty.saturating_sub(1);
                return Some(value);
            }
            hint::spin_loop();
        }
        None
    }

    fn read_clock(&mut self) -> Nanoseconds {
        *self.last_reading.insert(now())
    }
}
