//! Names a worker that has been inside one callback for too long.

use super::heartbeat::{CallbackKind, Heartbeat, Reading};
use crate::sync::{Monitor, WaitTimer};
use crate::world::origin::Origin;
use crate::world::state::State;
use crossbeam_utils::CachePadded;
use std::time::Duration;

/// What the watchdog remembers of one worker.
#[derive(Default)]
struct Watch {
    last_reading: Reading,
    /// How long the worker has been in that callback. There is none once it has been named.
    timer: Option<WaitTimer>,
}

impl Watch {
    /// Takes a reading in each `period`. True, once, when one callback has lasted for `limit`.
    fn has_got_stuck(&mut self, reading: Reading, period: Duration, limit: Duration) -> bool {
        if reading != self.last_reading {
            self.last_reading = reading;
            self.timer = (!reading.is_idle()).then(WaitTimer::start);
            return false;
        }
        self.timer.take_if(|timer| timer.waited_with_gaps_of(period) >= limit).is_some()
    }
}

#[derive(Default)]
pub struct Watchdog {
    is_dismissed: Monitor<bool>,
}

impl Watchdog {
    /// The life of the watching thread. `place_of` may say in words where a worker is.
    pub fn serve(
        &self,
        state: &State,
        heartbeats: &[CachePadded<Heartbeat>],
        place_of: impl Fn(usize) -> Option<String>,
    ) {
        let limit = state.config().stuck_after;
        let period = (limit / 4).clamp(Duration::from_millis(1), Duration::from_secs(1));
        let mut watches = Vec::from_iter(heartbeats.iter().map(|_| Watch::default()));
        while !self.is_dismissed_within(period) {
            let mut has_named_any = false;
            for (worker, watch) in watches.iter_mut().enumerate() {
                let reading = heartbeats[worker].read();
                if !watch.has_got_stuck(reading, period, limit) {
                    continue;
                }
                let origin = if reading.is_in(CallbackKind::Serial) {
                    Origin::Serial
                } else {
                    Origin::Worker(worker as u32)
                };
                let place = place_of(worker).unwrap_or("one callback".into());
                let revision = state.revision();
                state.warn(&format!(
                    "{origin} has spent over {limit:?} in {place} at revision {revision}"
                ));
                has_named_any = true;
            }
            if has_named_any {
                state.write_outputs_now();
            }
        }
    }

    pub fn dismiss(&self) {
        self.is_dismissed.update(|is_dismissed| *is_dismissed = true);
    }

    fn is_dismissed_within(&self, time: Duration) -> bool {
        self.is_dismissed.wait_for(time, |is_dismissed| is_dismissed.then_some(())).is_some()
    }
}
