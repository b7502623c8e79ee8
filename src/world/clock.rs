//! The clock as a checkpoint holds it, and the moments at which one can be written or read.

use super::{Origin, Revision, World};
use crate::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Where a run goes on from.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub revision: Revision,
    /// The iteration up to which the attachments have ticked.
    pub ticked: i64,
}

/// While a copy of its World's lives, no checkpoint of another moment can be restored there.
#[derive(Clone, Default)]
pub(crate) struct ClockDependant(Arc<()>);

/// What the driving thread is doing when it runs the user's code.
#[derive(Clone, Copy, Default)]
pub(crate) enum Moment {
    /// The clock's revision has had its step.
    #[default]
    AfterStep,
    /// A run is choosing the revision of its first step.
    Beginning,
    /// The step of the clock's revision is still to come.
    BeforeStep,
    /// So is the tick of some attachment.
    AmongTicks,
    /// The host has the clock, and the revision has had its step but not its events.
    BeforeEvents,
}

impl World {
    /// Runs `body` while no run can begin. It is refused during a run, and after a failure.
    pub(crate) fn between_runs<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.state().origin() != Origin::Outside {
            return Err(Error::wrong_state("a callback cannot do this: do it between runs"));
        }
        self.state().begin_driving()?;
        scopeguard::defer!(self.state().end_driving());
        body()
    }

    /// Runs `body` while nothing moves, with the clock that a resumed run must begin with. In a
    /// serial phase, `next` is the revision that it has chosen so far, if that is known.
    pub(crate) fn at_rest<T>(
        &self,
        next: Option<Revision>,
        body: impl FnOnce(Clock) -> Result<T>,
    ) -> Result<T> {
        let clock = |revision| Clock { revision, ticked: self.shared.ticked.load(Relaxed) };
        match self.state().origin() {
            Origin::Outside => self.between_runs(|| body(clock(self.revision()))),
            Origin::Serial => {
                self.state().check_process()?;
                self.state().result()?;
                match self.shared.moment.load() {
                    Moment::AfterStep => {
                        body(clock(next.unwrap_or(self.revision().next_iteration())))
                    }
                    Moment::Beginning => body(clock(next.unwrap_or(self.revision()))),
                    Moment::BeforeStep => body(clock(self.revision())),
                    Moment::BeforeEvents => Err(Error::wrong_state(
                        "this revision has had its step but not its events: do it after them",
                    )),
                    Moment::AmongTicks => Err(Error::wrong_state(
                        "a cell space has yet to tick: do it in the after_tick of the last one made",
                    )),
                }
            }
            origin => Err(Error::wrong_state(format!(
                "{origin} cannot do this: do it between runs, in the serial phase or in after_tick"
            ))),
        }
    }

    /// Whether this thread drives the World, or could begin to.
    pub(crate) fn is_callers_to_drive(&self) -> bool {
        match self.state().origin() {
            Origin::Outside => !self.state().is_driven(),
            origin => origin == Origin::Serial || origin == Origin::Worker(0),
        }
    }

    pub(crate) fn depend_on_clock(&self) -> ClockDependant {
        self.shared.clock_dependant.clone()
    }

    /// Refuses the clock of a checkpoint, if something on this World is at another moment.
    pub(crate) fn check_restorable(&self, saved: Clock) -> Result {
        let own = Clock { revision: self.revision(), ticked: self.shared.ticked.load(Relaxed) };
        let has_dependants = Arc::strong_count(&self.shared.clock_dependant.0) > 1
            || self.shared.attachments.alive().iter().any(|each| each.depends_on_clock());
        if saved == own || !has_dependants {
            return Ok(());
        }
        let cause = format!(
            "it is of another moment: it resumes at {} after the tick of iteration {}, but another \
             cell space or event engine of this World is at {} after that of iteration {}",
            saved.revision, saved.ticked, own.revision, own.ticked
        );
        Err(Error::new(ErrorKind::BadCheckpoint, cause))
    }

    /// Sets the clock between steps.
    pub(crate) fn restore_clock(&self, Clock { revision, ticked }: Clock) {
        self.state().set_revision(revision);
        self.shared.ticked.store(ticked, Relaxed);
        self.shared.has_voted_at_end.store(true, Relaxed);
    }
}

impl super::lifetime::Shared {
    /// Runs `body` at another moment than the usual one, which costs the step loop nothing.
    pub(super) fn during<T>(&self, moment: Moment, body: impl FnOnce() -> T) -> T {
        let usual = self.moment.swap(moment);
        scopeguard::defer!(self.moment.store(usual));
        body()
    }
}

impl super::Driver<'_> {
    /// Runs one of the user's callbacks in the serial phase, at a moment of its own.
    pub fn serial_at(&self, moment: Moment, callback: impl FnOnce() -> Result) -> Result {
        self.shared.during(moment, || self.serial(callback))
    }
}
