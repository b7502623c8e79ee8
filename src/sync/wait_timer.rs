//! How long a wait has lasted, leaving out the time for which the process was suspended.
//!
//! The system's clocks run on after Ctrl-Z or a batch system's suspension, and nothing tells a
//! library of either. But a waiter looks at its timer often, so a long gap between two looks is
//! time in which it did not run.

use std::time::{Duration, Instant};

pub(crate) struct WaitTimer {
    waited: Duration,
    last_look: Instant,
}

impl WaitTimer {
    /// The most that one gap between two looks counts for.
    pub const LONGEST_GAP: Duration = Duration::from_millis(100);

    pub fn since(start: Instant) -> Self {
        Self { waited: Duration::ZERO, last_look: start }
    }

    pub fn start() -> Self {
        Self::since(Instant::now())
    }

    /// For a waiter that looks at least once in [`Self::LONGEST_GAP`].
    pub fn waited(&mut self) -> Duration {
        self.waited_with_gaps_of(Self::LONGEST_GAP)
    }

    /// For a waiter that looks less often.
    pub fn waited_with_gaps_of(&mut self, longest: Duration) -> Duration {
        let earlier = std::mem::replace(&mut self.last_look, Instant::now());
        self.waited += (self.last_look - earlier).min(longest);
        self.waited
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suspension_counts_as_one_gap() {
        let mut timer = WaitTimer::since(Instant::now() - Duration::from_secs(5));
        assert_eq!(timer.waited(), WaitTimer::LONGEST_GAP);
    }
}
