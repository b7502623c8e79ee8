//! Keeps the starts of ticks at least `tick_period` apart in real time.

use crate::sync::Monitor;
use crate::trace::Activity;
use crate::world::Driver;
use std::time::{Duration, Instant};

/// A paced run notices a stop request or a failure within this time.
const POLL: Duration = Duration::from_millis(20);

pub(super) struct Pacer {
    period: Duration,
    /// When the last tick was due.
    last_due: Monitor<Option<Instant>>,
}

impl Pacer {
    pub fn new(period: Duration) -> Self {
        Self { period, last_due: Monitor::default() }
    }

    /// Sleeps until the next tick is due. A late tick is not made up for by a burst of early ones.
    pub fn wait(&self, driver: &Driver) {
        if self.period.is_zero() {
            return;
        }
        let world = driver.state();
        let _pacing = world.doing(Activity::Pacing);
        let now = Instant::now();
        let due = self.last_due.with(|last_due| {
            let on_time = last_due.and_then(|last| last.checked_add(self.period));
            *last_due.insert(on_time.unwrap_or(now).max(now))
        });
        while let Some(left) = due.checked_duration_since(Instant::now())
            && world.is_running()
            && !world.stop_is_proposed()
        {
            std::thread::sleep(left.min(POLL));
            driver.allow_interjection();
        }
    }
}
