//! The pool, as the driving thread and the background threads share it.

use super::pool::Pool;
use crate::float_mode::FloatMode;
use crate::sync::Monitor;
use std::time::Duration;

pub(super) struct SharedPool {
    pool: Monitor<Pool>,
    /// The floating-point mode of the tick that last gave out work. The callbacks run in it too.
    float_mode: Monitor<FloatMode>,
}

impl SharedPool {
    pub fn new(pool: Pool) -> Self {
        Self { pool: Monitor::new(pool), float_mode: Monitor::new(FloatMode::current()) }
    }

    /// Uses the pool, and wakes nobody.
    pub fn with<T>(&self, body: impl FnOnce(&mut Pool) -> T) -> T {
        self.pool.with(body)
    }

    /// Changes the pool from the driving thread, and wakes the background threads.
    pub fn update<T>(&self, body: impl FnOnce(&mut Pool) -> T) -> T {
        self.float_mode.with(|mode| *mode = FloatMode::current());
        self.pool.update(body)
    }

    /// Has every thread that waits for the pool look at it again.
    pub fn wake(&self) {
        self.pool.update(|_| ());
    }

    /// Looks at the pool after each wake, until `ready` gives a value or the time is up.
    pub fn wait_for<T>(
        &self,
        timeout: Duration,
        ready: impl FnMut(&mut Pool) -> Option<T>,
    ) -> Option<T> {
        self.pool.wait_for(timeout, ready)
    }

    pub fn float_mode(&self) -> FloatMode {
        self.float_mode.with(|mode| *mode)
    }
}
