//! How a rank passes the time between two polls. Nothing can wake it, unlike a thread at a gate.

use std::thread;
use std::time::{Duration, Instant};

/// A rank with work of its own polls without sleeping for this long.
const STAY_AWAKE: Duration = Duration::from_micros(500);
/// One that may be in the way, for less than one sleep takes: enough for rounds in a row.
const STAY_AWAKE_BRIEFLY: Duration = Duration::from_micros(50);
/// After that it sleeps for this fraction of its wait so far, which bounds what sleeping costs.
const SLEEP_FRACTION: u32 = 16;
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
/// A yield that takes this long has given a whole time slice to a busy thread.
const COSTLY: Duration = Duration::from_millis(1);
/// What proved costly is left alone for this many times as long as it took.
const PAUSE_FACTOR: u32 = 32;

pub(super) struct PollPacer {
    /// The rank has no cells, and so sleeps sooner.
    pub on_standby: bool,
    yields_from: Instant,
    polls_from: Instant,
}

impl PollPacer {
    pub fn new() -> Self {
        Self { on_standby: false, yields_from: Instant::now(), polls_from: Instant::now() }
    }

    /// Pauses in a wait that began at `start`. True if it slept.
    pub fn pause(&mut self, start: Instant, is_sending: bool) -> bool {
        let now = Instant::now();
        let (waited, may_yield) = (now - start, now >= self.yields_from);
        let awake = match (may_yield, is_sending, self.on_standby) {
            // A transport moves large pieces only while it is polled.
            (true, true, _) => LONGEST_SLEEP,
            (true, false, false) => STAY_AWAKE,
            _ => STAY_AWAKE_BRIEFLY,
        };
        if waited >= awake {
            thread::sleep((waited / SLEEP_FRACTION).min(LONGEST_SLEEP));
        } else if may_yield {
            thread::yield_now();
            let took = now.elapsed();
            if took >= COSTLY {
                self.yields_from = now + took.min(LONGEST_SLEEP) * PAUSE_FACTOR;
            }
        }
        waited >= awake
    }

    /// Runs a poll that nothing waits for, unless such polls would take much of the time. One can
    /// cost a time slice, since an MPI may yield whenever it finds nothing to do.
    pub fn poll_if_cheap<T>(&mut self, poll: impl FnOnce() -> T) -> Option<T> {
        let now = Some(Instant::now()).filter(|&now| now >= self.polls_from)?;
        let result = poll();
        self.polls_from =
            now + STAY_AWAKE_BRIEFLY.max(now.elapsed().min(LONGEST_SLEEP) * PAUSE_FACTOR);
        Some(result)
    }
}
