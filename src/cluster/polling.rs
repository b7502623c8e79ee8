//! How a rank passes the time between two polls of its transport. It has to poll, because nothing
//! wakes it when a message arrives.

use std::thread;
use std::time::{Duration, Instant};

/// A rank with work of its own polls without sleeping for this long.
const STAY_AWAKE: Duration = Duration::from_micros(500);
/// A rank that may be keeping others from a core polls for this long. That is less than one sleep
/// takes, and enough for collective operations that follow each other directly.
const STAY_AWAKE_BRIEFLY: Duration = Duration::from_micros(50);
/// After that it sleeps for this fraction of its wait so far, which bounds what sleeping costs.
const SLEEP_FRACTION: u32 = 16;
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
/// A yield that takes this long has given a whole time slice to a busy thread.
const COSTLY: Duration = Duration::from_millis(1);
/// After a costly yield or a poll, the next one waits this many times as long as that took.
const PAUSE_FACTOR: u32 = 32;

pub(super) struct PollPacer {
    /// The rank has no work of its own, and so sleeps sooner.
    on_standby: bool,
    /// The earliest time for the next yield.
    yields_from: Instant,
    /// The earliest time for the next poll that nothing waits for.
    polls_from: Instant,
}

impl PollPacer {
    pub fn new() -> Self {
        Self { on_standby: false, yields_from: Instant::now(), polls_from: Instant::now() }
    }

    pub fn set_standby(&mut self, on_standby: bool) {
        self.on_standby = on_standby;
    }

    /// Pauses in a wait that began at `start`, and gives whether it slept.
    pub fn pause(&mut self, start: Instant, is_sending: bool) -> bool {
        let now = Instant::now();
        let waited = now - start;
        let may_yield = now >= self.yields_from;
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
        let now = Instant::now();
        if now < self.polls_from {
            return None;
        }
        let result = poll();
        self.polls_from =
            now + STAY_AWAKE_BRIEFLY.max(now.elapsed().min(LONGEST_SLEEP) * PAUSE_FACTOR);
        Some(result)
    }
}
