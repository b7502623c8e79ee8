//! A run: revision after revision, with the turns of cell spaces and of the hook in between.

use super::locked::LockedEngine;
use super::schedule::Upcoming;
use super::time::{END, Time, revision_at};
use crate::Result;
use crate::world::{Driver, Moment, Occasion, Outcome, Revision};

/// A run keeps the lock for this many revisions. Taking it costs as much as a small revision.
const REVISIONS_PER_HOLD: u32 = 64;

/// How far a run goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    OneRevision,
    Before(Time),
}

/// It is made by the driver, for one call of the host's.
pub(super) struct RunLoop<'a> {
    engine: &'a LockedEngine,
    driver: &'a Driver<'a>,
    /// Calls the user's hook, if there is one.
    hook: Option<&'a dyn Fn(Revision) -> Result>,
}

impl<'a> RunLoop<'a> {
    pub fn new(
        engine: &'a LockedEngine,
        driver: &'a Driver,
        hook: Option<&'a dyn Fn(Revision) -> Result>,
    ) -> Self {
        Self { engine, driver, hook }
    }

    /// Moves the clock and runs revisions. The inner error is a refusal, which does not fail the
    /// World.
    pub fn run(&self, extent: Extent) -> Result<Result<Outcome>> {
        let Self { engine, driver, .. } = *self;
        engine.while_running(|| {
            engine.hold_briefly(|engine| engine.prepare_to_run(driver))?;
            let is_step = extent == Extent::OneRevision;
            let stopped_before = is_step && driver.state().take_stop_request();
            let outcome = loop {
                match self.run_some(extent)? {
                    None => {}
                    Some(Ok(Outcome::Stepped)) if !is_step => {}
                    Some(outcome) => break outcome,
                }
            };
            engine.hold_briefly(|engine| {
                engine.end_run();
                engine.recording().write(driver.state())?;
                let stopped_after = match outcome {
                    Ok(Outcome::Stepped | Outcome::Finished) => engine.stops_here(driver)?,
                    _ => false,
                };
                let is_stopped = stopped_before || stopped_after;
                Ok(outcome.map(|outcome| if is_stopped { Outcome::Stopped } else { outcome }))
            })
        })
    }

    /// Runs as many revisions as one hold of the lock allows. It gives `None` if the one that it
    /// found has been cancelled.
    fn run_some(&self, extent: Extent) -> Result<Option<Result<Outcome>>> {
        let Self { engine, driver, hook } = *self;
        let (end, count, occasion) = match extent {
            Extent::OneRevision => (END, 1, Occasion::CalledStep),
            Extent::Before(end) => (end, REVISIONS_PER_HOLD, Occasion::Work),
        };
        let clock_before = driver.state().revision();
        let upcoming = engine.hold_for_revisions(|engine| {
            engine.run_revisions(driver, end, count, hook.is_some())
        })?;
        let now = match upcoming {
            Upcoming::At(now) => now,
            Upcoming::Pause(outcome) => return Ok(Some(outcome)),
        };
        // The lock is free here, so that the callbacks of a cell space can call the engine.
        if !driver.tick_attachments(occasion)? {
            driver.set_revision(clock_before);
            engine.hold_briefly(|engine| {
                engine.put_off_revision();
                Ok(())
            })?;
            driver.state().take_stop_request();
            return Ok(Some(Ok(Outcome::Stopped)));
        }
        // A run that resumes from a checkpoint of `after_tick` would not find a cancelled revision.
        if driver.has_attachments()
            && !engine.hold_for_revisions(|engine| engine.check_still_due(driver, now))?
        {
            return Ok(None);
        }
        self.announce_and_run(now, Moment::BeforeStep)?;
        Ok(Some(Ok(Outcome::Stepped)))
    }

    /// Runs the revision to which the host has moved the clock, if anything is due in it.
    pub fn follow_host(&self) -> Result {
        match self.engine.hold_for_host(|engine| engine.follow(self.driver))? {
            Some(now) => {
                self.engine.while_running(|| self.announce_and_run(now, Moment::BeforeEvents))
            }
            None => Ok(()),
        }
    }

    /// Calls the hook, and then runs the revision that the engine has found.
    fn announce_and_run(&self, now: Time, moment: Moment) -> Result {
        let Self { engine, driver, hook } = *self;
        if let Some(hook) = hook
            && engine.hold_briefly(|engine| Ok(engine.announce(now)))?
        {
            driver.serial_at(moment, || hook(revision_at(now)))?;
        }
        engine.hold_for_revisions(|engine| engine.run_found_revision(driver, now))
    }
}
