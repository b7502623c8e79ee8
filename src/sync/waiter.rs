//! How a thread passes the time at a gate: spin, then yield, then sleep.

use super::crowding::{CROWDING, MICROSECOND, MILLISECOND, Nanoseconds, now};
use std::{hint, thread};

/// Polls between two readings of the clock while spinning.
const POLLS_PER_READING: u32 = 64;
/// Spinning covers the wait for a thread that is running on another core.
const SPIN: Nanoseconds = 10 * MICROSECOND;
/// Longer than waking an idle core takes, or every step would pay for one wake-up.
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
    spins: bool,
    /// The last wait was long, so the host is probably idle or in a slow serial phase.
    sleeps_at_once: bool,
    /// Waits left that must not spin.
    waits_without_spin: u32,
    /// Grows with each spin that fails on a busy machine, and shrinks with each that succeeds.
    penalty: u32,
    /// When this waiter last read the clock, if it has.
    last_look: Option<Nanoseconds>,
}

impl Waiter {
    /// For a thread that may be using a core that another needs.
    pub const fn yielding() -> Self {
        Self {
            spins: false,
            sleeps_at_once: false,
            waits_without_spin: 0,
            penalty: 0,
            last_look: None,
        }
    }

    /// Spinning pays only if each of the threads that wait for each other has a core.
    #[inline]
    pub fn allow_spinning(&mut self, allowed: bool) {
        self.spins = allowed;
    }

    /// Polls for as long as that is worth it, and then calls `sleep` to finish the wait.
    #[inline]
    pub fn wait<T>(&mut self, poll: impl Fn() -> Option<T>, sleep: impl FnOnce() -> T) -> T {
        super::backoff::start_afresh();
        let spins = self.spins && self.waits_without_spin == 0;
        self.waits_without_spin = self.waits_without_spin.saturating_sub(1);
        let early = if spins { self.spin(&poll) } else { poll() };
        early.unwrap_or_else(|| self.wait_longer(spins, poll, sleep))
    }

    fn wait_longer<T>(
        &mut self,
        spins: bool,
        poll: impl Fn() -> Option<T>,
        sleep: impl FnOnce() -> T,
    ) -> T {
        let (earlier, start) = (self.last_look, self.look());
        if earlier.is_some_and(|earlier| start.saturating_sub(earlier) > LONG / 2) {
            CROWDING.note_long_work(start);
        }
        if !self.sleeps_at_once
            && let Some(value) = self.stay_awake(start, spins, poll)
        {
            return value;
        }
        let value = sleep();
        self.sleeps_at_once = self.look() > start + LONG;
        value
    }

    fn stay_awake<T>(
        &mut self,
        start: Nanoseconds,
        spins: bool,
        poll: impl Fn() -> Option<T>,
    ) -> Option<T> {
        let is_crowded = CROWDING.forbids_yielding(start);
        let spin_until = start + if is_crowded { STAY_AWAKE } else { SPIN };
        while spins && self.look() < spin_until {
            if let Some(value) = self.spin(&poll) {
                return Some(value);
            }
        }
        if !is_crowded {
            return self.give_way(start, spins, poll);
        }
        if spins {
            // The awaited thread has probably lost its core, and spinning uses up this one's share.
            self.penalty = (self.penalty * 4 + 1).min(MOST_PENALTY);
            self.waits_without_spin = self.penalty - 1;
        }
        None
    }

    fn give_way<T>(
        &mut self,
        start: Nanoseconds,
        spins: bool,
        poll: impl Fn() -> Option<T>,
    ) -> Option<T> {
        let (mut yields, mut before) = (0, self.last_look.unwrap_or(start));
        while yields < LEAST_YIELDS || before < start + STAY_AWAKE {
            thread::yield_now();
            let (value, after) = (poll(), self.look());
            if after > before + LONG {
                // Nothing is lost if there is still nothing to do.
                return value.inspect(|_| CROWDING.note_slow_yield(before, after));
            }
            if value.is_some() {
                if spins && yields == 0 {
                    self.waits_without_spin = WAITS_WITHOUT_SPIN;
                }
                return value;
            }
            (yields, before) = (yields + 1, after);
        }
        None
    }

    #[inline]
    fn spin<T>(&mut self, poll: &impl Fn() -> Option<T>) -> Option<T> {
        let poll_or_pause = |_| {
            poll().or_else(|| {
                hint::spin_loop();
                None
            })
        };
        let value = (0..POLLS_PER_READING).find_map(poll_or_pause)?;
        self.penalty = self.penalty.saturating_sub(1);
        Some(value)
    }

    fn look(&mut self) -> Nanoseconds {
        *self.last_look.insert(now())
    }
}
