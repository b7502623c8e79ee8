//! A cell space as its World sees it: something that ticks with the clock, and ends with it.

use super::Space;
use crate::trace::Activity;
use crate::world::{Attachment, Driver, context};
use crate::{Error, Result};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How soon a paced run notices a stop request or a failure.
const PACING_POLL: Duration = Duration::from_millis(20);

impl Space {
    fn set_ticking(&self, ticking: bool) {
        self.ticking.store(ticking, Ordering::Relaxed);
        self.world.set_cells_ticking(ticking);
    }

    /// Sleeps until the next tick is due. A late tick is not made up for by a burst.
    fn pace(&self, driver: &Driver) {
        let _pacing = driver.state().doing(Activity::Pacing);
        let (now, period) = (Instant::now(), self.params.tick_period);
        let due = self.last_began.with(|last| {
            *last.insert(
                last.and_then(|last| last.checked_add(period)).map_or(now, |due| due.max(now)),
            )
        });
        while let Some(left) = due.checked_duration_since(Instant::now())
            && driver.state().is_running()
            && !driver.state().stop_is_proposed()
        {
            std::thread::sleep(left.min(PACING_POLL));
            driver.allow_interjection();
        }
    }
}

impl Attachment for Space {
    fn tick(&self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<bool> {
        if !self.params.tick_period.is_zero() {
            self.pace(driver);
        }
        let ticked = self.engine.with(|engine| {
            if self.closed.load(Ordering::Relaxed) {
                return Ok(None);
            }
            self.set_ticking(true);
            let over = || self.set_ticking(false);
            let _over = scopeguard::guard((), |()| over());
            let tick = || engine.tick(driver, iterations, may_stop, &self.whereabouts);
            let result = context::with(|context| context.if_parked(&over, tick));
            if !matches!(result, Ok(false)) {
                engine.record_tick(driver.state());
            }
            self.ticks.store(engine.stats.ticks, Ordering::Relaxed);
            result.map(Some)
        })?;
        if ticked == Some(true) {
            driver.serial(|| self.model.after_tick(self))?;
        }
        // A space that has been shut down owes no tick.
        Ok(ticked.unwrap_or(true))
    }

    fn shares_stops(&self) -> bool {
        self.roster.max_ranks > 1 && !self.is_shut_down()
    }

    fn vote_on_stop(&self, driver: &Driver) -> Result<bool> {
        self.engine.with(|engine| Ok(!engine.vote(driver, true, None)?.openings.is_empty()))
    }

    fn depends_on_clock(&self) -> bool {
        !self.is_shut_down() && (self.get_tick() > 0 || self.resumed.get().is_some())
    }

    fn is_shut_down(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    fn run_failed(&self, failure: &Error) {
        // If it gives up, the other ranks hear of the failure at shutdown.
        let _ = self.engine.with(|engine| {
            engine.record_closing_frame(self.world.state());
            engine.communicator.abandon(failure);
            Ok(())
        });
    }

    fn record_frame_now(&self) {
        let _ = self.access(|all| {
            all.0.record_closing_frame(self.world.state());
            Ok(())
        });
    }

    fn place_of(&self, worker: usize) -> Option<String> {
        let info = self.whereabouts[worker].with(|place| *place)?;
        let axes = ..self.params.dimensions;
        Some(format!("the cell from {:?} to {:?}", &info.min[axes], &info.max[axes]))
    }

    fn shut_down(&self) {
        // It can give up only in a world that has failed, and then `drop` tries again.
        let _ = self.engine.with(|engine| {
            engine.record_closing_frame(self.world.state());
            let failure = || self.world.failures().into_iter().next().map(|first| first.error);
            if !self.closed.swap(true, Ordering::Relaxed)
                && let Err(elsewhere) = engine.shut_down(failure)
                && failure().is_none()
            {
                self.world.fail(elsewhere);
            }
            Ok(())
        });
    }
}
