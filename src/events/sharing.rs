//! Whether a phase of a revision is worth more than one worker.
//!
//! A World shares out any loop of a few microseconds. Here that is too early: calendars, logs and
//! agents then change cores, and the driver pays for it outside the loop. So a phase stays on the
//! driver unless recent ones were long. A long phase earns credit and short ones spend it, which
//! keeps the time that is shared in vain in proportion to the time that gains.

use crate::Result;
use crate::random::mix;
use std::time::Instant;

/// A phase must take this many nanoseconds to be worth sharing, however few its callbacks are.
const WORTH_SHARING: u64 = 4000;
/// Each callback adds this many nanoseconds to that threshold, for the cache lines that move with it.
const PER_CALLBACK: u64 = 150;
/// Callbacks beyond this number add nothing, because their cache lines are fetched together.
const OVERLAPPING: usize = 240;
/// A phase with this many callbacks is always shared, however cheap they are.
const CROWD: usize = 1 << 14;
/// After a phase of fewer nanoseconds than this, up to [`UNTIMED`] phases are not timed.
const WORTH_TIMING: u64 = 2000;
const UNTIMED: u64 = 32;

/// How one phase is run.
pub struct Plan {
    is_shared: bool,
    /// When it began, if it is timed.
    start: Option<Instant>,
}

impl Plan {
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }
}

pub struct SharingPolicy {
    /// For how many nanoseconds short phases are still shared.
    credit: u64,
    /// How many more phases run without a look at the clock.
    untimed: u64,
    /// Varies the untimed stretches, so that they cannot keep in step with a model.
    samples: u64,
}

impl Default for SharingPolicy {
    /// The first phase is shared, since it may be the only one.
    fn default() -> Self {
        Self { credit: 1, untimed: 0, samples: 0 }
    }
}

impl SharingPolicy {
    /// Runs a phase, and tells it how many workers to use.
    #[inline(always)]
    pub fn run(
        &mut self,
        workers: usize,
        callbacks: usize,
        phase: impl FnOnce(usize) -> Result,
    ) -> Result {
        let plan = self.begin(workers, callbacks);
        phase(if plan.is_shared { workers } else { 1 })?;
        self.end(plan, callbacks);
        Ok(())
    }

    /// Decides how to run a phase. [`Self::end`] follows when it has run.
    #[inline(always)]
    pub fn begin(&mut self, workers: usize, callbacks: usize) -> Plan {
        if workers > 1 && callbacks > 1 && self.is_timed(callbacks) {
            return Plan { is_shared: self.is_shared(callbacks), start: Some(Instant::now()) };
        }
        Plan { is_shared: false, start: None }
    }

    #[inline(always)]
    pub fn end(&mut self, plan: Plan, callbacks: usize) {
        if let Some(start) = plan.start {
            self.learn(callbacks, start.elapsed().as_nanos() as u64);
        }
    }

    #[inline]
    fn is_timed(&mut self, callbacks: usize) -> bool {
        self.untimed = self.untimed.saturating_sub(1);
        self.untimed == 0 || callbacks >= CROWD
    }

    fn is_shared(&self, callbacks: usize) -> bool {
        self.credit > 0 || callbacks >= CROWD
    }

    fn learn(&mut self, callbacks: usize, took: u64) {
        let alone = if self.is_shared(callbacks) { took + took / 2 } else { took };
        if alone > WORTH_SHARING + PER_CALLBACK * callbacks.min(OVERLAPPING) as u64 {
            self.credit = self.credit.max(2 * took);
            self.untimed = 0;
            return;
        }
        self.credit = self.credit.saturating_sub(took);
        if self.credit == 0 && took < WORTH_TIMING {
            self.samples += 1;
            self.untimed = mix(self.samples) % UNTIMED;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each of the phases, given as callbacks and nanoseconds, is shared in 1,000 rounds.
    fn shared<const N: usize>(phases: [(usize, u64); N]) -> [u32; N] {
        let (mut policy, mut counts) = (SharingPolicy::default(), [0; N]);
        for _ in 0..1000 {
            for ((callbacks, took), count) in phases.into_iter().zip(&mut counts) {
                if policy.is_timed(callbacks) {
                    *count += u32::from(policy.is_shared(callbacks));
                    policy.learn(callbacks, took);
                }
            }
        }
        counts
    }

    #[test]
    fn long_phases_are_shared_and_short_ones_only_at_first() {
        assert_eq!(shared([(1000, 6000)]), [1]);
        assert_eq!(shared([(2, 20_000)]), [1000]);
        assert_eq!(shared([(2, 50), (CROWD, 20_000)]), [1, 1000]);
        assert!(shared([(2, 50), (2, 1_000_000)])[1] > 900);
    }
}
