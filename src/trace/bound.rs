//! The times from which the report finds the most that more cores could give.

use super::stats::RunStats;
use serde::{Deserialize, Serialize};

/// The seconds of a stretch of a run in which one thread has played every worker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PlayedTimes {
    /// It leaves out waits.
    pub serial: f64,
    pub loops: f64,
    /// What the loops would take at least, with a core for each worker.
    pub least_loops: f64,
}

impl PlayedTimes {
    pub fn of(stats: &RunStats) -> Self {
        let serial = (stats.serial_seconds - stats.wait_seconds()).max(0.0);
        Self { serial, loops: stats.loop_seconds, least_loops: stats.least_loop_seconds }
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            serial: (self.serial - earlier.serial).max(0.0),
            loops: self.loops - earlier.loops,
            least_loops: self.least_loops - earlier.least_loops,
        }
    }

    pub fn work(self) -> f64 {
        self.serial + self.loops
    }

    /// How many times as fast as one core a core for each worker could be.
    pub fn bound(self) -> f64 {
        self.work() / (self.serial + self.least_loops)
    }
}

/// Remembers where the start of a run ends, without knowing how long the run will be. The start
/// has few cells and much to set up, and so says little about a long run.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct RunStart {
    loops: u64,
    /// The times when the count of loops last reached a power of two, and the time before that.
    latest: PlayedTimes,
    before: PlayedTimes,
}

impl RunStart {
    /// Counts a loop, and says whether [`Self::mark`] should follow.
    pub fn count_loop(&mut self) -> bool {
        self.loops += 1;
        self.loops.is_power_of_two()
    }

    pub fn mark(&mut self, now: PlayedTimes) {
        self.before = std::mem::replace(&mut self.latest, now);
    }

    /// The times of the first quarter to half of the loops.
    pub fn times(&self) -> PlayedTimes {
        self.before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_start_does_not_lower_the_bound_of_the_rest() {
        let mut start = RunStart::default();
        let mut now = PlayedTimes { serial: 500.0, ..PlayedTimes::default() };
        for _ in 0..100 {
            now.serial += 1.0;
            now.loops += 19.0;
            now.least_loops += 3.0;
            if start.count_loop() {
                start.mark(now);
            }
        }
        let rest = now.since(start.times());
        assert_eq!((rest.work(), rest.bound()), (68.0 * 20.0, 5.0));
    }
}
