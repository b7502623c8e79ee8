//! How a thread passes the time at a gate: spin, then yield, then sleep.

use std::time::{Duration, Instant};
use std::{hint, thread};

/// Polls between two readings of the clock while spinning.
const POLLS_PER_READING: u32 = 64;
/// Spinning covers the wait for a thread that is running on another core.
const SPIN: Duration = Duration::from_micros(10);
/// Longer than waking an idle core takes, or every step would pay for one wake-up.
const STAY_AWAKE: Duration = Duration::from_micros(100);
/// With more threads than cores, each needs a few turns before a step can end.
const LEAST_YIELDS: u32 = 8;
/// Beside a wait this long, the cost of a wake-up does not matter.
const LONG: Duration = Duration::from_millis(1);
/// Waits that go without spinning, after a sign that the awaited thread needs this very core.
const SPINLESS: u32 = 15;
/// The most waits in a row that go without yielding, after yields have proved costly.
const MOST_PENALTY: u32 = 1024;

/// One thread's way of waiting, which learns from its last waits.
#[derive(Clone, Copy)]
pub(crate) struct Waiter {
    spins: bool,
    /// The last wait was long, so the host is probably idle or in a slow serial phase.
    drowsy: bool,
    /// Waits left that must not spin.
    spinless: u32,
    /// Waits left that must not yield. A yield to another program's busy thread costs a whole
    /// time slice, while a thread woken from sleep gets the core at once.
    yieldless: u32,
    penalty: u32,
}

impl Waiter {
    /// For a thread that may be using a core that another needs.
    pub const fn yielding() -> Self {
        Self { spins: false, drowsy: false, spinless: 0, yieldless: 0, penalty: 0 }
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
        let spins = self.spins && self.spinless == 0;
        self.spinless = self.spinless.saturating_sub(1);
        let early = if spins { spin(&poll) } else { poll() };
        early.unwrap_or_else(|| self.wait_longer(spins, poll, sleep))
    }

    fn wait_longer<T>(
        &mut self,
        spins: bool,
        poll: impl Fn() -> Option<T>,
        sleep: impl FnOnce() -> T,
    ) -> T {
        let start = Instant::now();
        if !self.drowsy
            && let Some(value) = self.stay_awake(start, spins, poll)
        {
            return value;
        }
        let value = sleep();
        self.drowsy = start.elapsed() > LONG;
        value
    }

    fn stay_awake<T>(
        &mut self,
        start: Instant,
        spins: bool,
        poll: impl Fn() -> Option<T>,
    ) -> Option<T> {
        let spin_for = if self.yieldless > 0 { STAY_AWAKE } else { SPIN };
        while spins && start.elapsed() < spin_for {
            if let Some(value) = spin(&poll) {
                return Some(value);
            }
        }
        if self.yieldless > 0 {
            self.yieldless -= 1;
            return None;
        }
        let (mut yields, mut before) = (0, start);
        while yields < LEAST_YIELDS || before - start < STAY_AWAKE {
            thread::yield_now();
            let after = Instant::now();
            if after - before > LONG {
                self.penalty = (self.penalty * 4 + 1).min(MOST_PENALTY);
                self.yieldless = self.penalty - 1;
                return None;
            }
            if let Some(value) = poll() {
                self.penalty = self.penalty.saturating_sub(1);
                if spins && yields == 0 {
                    self.spinless = SPINLESS;
                }
                return Some(value);
            }
            (yields, before) = (yields + 1, after);
        }
        None
    }
}

#[inline]
fn spin<T>(poll: &impl Fn() -> Option<T>) -> Option<T> {
    (0..POLLS_PER_READING).find_map(|_| {
        poll().or_else(|| {
            hint::spin_loop();
            None
        })
    })
}
