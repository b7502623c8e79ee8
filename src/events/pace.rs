//! Whether a phase of a revision is worth more than one worker.
//!
//! A World shares out any loop of a few microseconds. Here that is too early: calendars, logs and
//! agents then change cores, and the driver pays for it outside the loop. So a phase stays on the
//! driver unless recent ones were long. A long phase earns credit and short ones spend it, which
//! keeps the time that is shared in vain in proportion to the time that gains.

use crate::Result;
use crate::random::mix;
use std::time::Instant;

/// The nanoseconds that a phase must take, however few its callbacks are.
const WORTH_SHARING: u64 = 4000;
/// Each callback adds this, for the cache lines that move with it.
const PER_CALLBACK: u64 = 150;
/// Beyond so many callbacks, those cache lines are fetched together.
const OVERLAPPING: usize = 240;
/// So many callbacks are long however cheap they are.
const CROWD: usize = 1 << 14;
/// After a phase of fewer nanoseconds, up to [`UNTIMED`] go without a look at the clock.
const WORTH_TIMING: u64 = 2000;
const UNTIMED: u64 = 32;

pub(super) struct Pace {
    /// For how many nanoseconds short phases are still shared.
    credit: u64,
    untimed: u64,
    /// Varies the untimed stretches, so that they cannot keep in step with a model.
    samples: u64,
}

impl Default for Pace {
    /// The first phase is shared, since it may be the only one.
    fn default() -> Self {
        Self { credit: 1, untimed: 0, samples: 0 }
    }
}

impl Pace {
    /// Runs a phase, and tells it how many workers to use.
    #[inline(always)]
    pub fn run(
        &mut self,
        workers: usize,
        callbacks: usize,
        phase: impl FnOnce(usize) -> Result,
    ) -> Result {
        let timed = workers > 1 && callbacks > 1 && self.is_timed(callbacks);
        let shared = timed && self.is_shared(callbacks);
        let start = timed.then(Instant::now);
        phase(if shared { workers } else { 1 })?;
        start.inspect(|start| self.learn(callbacks, start.elapsed().as_nanos() as u64));
        Ok(())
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
            (self.credit, self.untimed) = (self.credit.max(2 * took), 0);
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
        let (mut pace, mut counts) = (Pace::default(), [0; N]);
        for _ in 0..1000 {
            for ((callbacks, took), count) in phases.into_iter().zip(&mut counts) {
                if pace.is_timed(callbacks) {
                    *count += u32::from(pace.is_shared(callbacks));
                    pace.learn(callbacks, took);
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
