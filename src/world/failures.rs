//! The failures of a World: how each is kept once, and which the host is told.

use super::{Revision, State, context};
use crate::error::catch_panic;
use crate::sync::Monitor;
use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// When a wait for a lock counts as stuck, in a World that calls no callback stuck.
const LONGEST_LOCK_WAIT: Duration = Duration::from_secs(60);

/// Where a failure happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In a step or a loop, on this worker.
    Worker(u32),
    /// On the driving thread, between steps.
    Serial,
    /// On a background thread of a cell space.
    Background,
    /// On a thread that does not belong to the World.
    Outside,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Worker(worker) => write!(formatter, "worker {worker}"),
            Self::Serial => formatter.write_str("the serial phase"),
            Self::Background => formatter.write_str("a background thread"),
            Self::Outside => formatter.write_str("a thread of the host"),
        }
    }
}

/// One failure of a World.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What went wrong. Its message names the origin and the revision too.
    pub error: Error,
    /// Where.
    pub origin: Origin,
    /// When.
    pub revision: Revision,
}

#[derive(Default)]
pub(super) struct Failures {
    list: Monitor<Vec<Failure>>,
    /// Some call has returned the first failure to the host.
    reported: AtomicBool,
}

thread_local! {
    /// While a background callback is on trial, how that has gone so far.
    static TRIAL: Cell<Option<Result>> = const { Cell::new(None) };
}

impl State {
    /// Keeps a failure of the calling thread, and ends the run at the next gate.
    #[cold]
    pub fn fail(&self, error: Error) {
        let origin = context::with(|context| context.origin_in(self));
        if origin == Origin::Background
            && let Some(so_far) = TRIAL.take()
        {
            return TRIAL.set(Some(so_far.and(Err(error))));
        }
        self.fail_from(origin, error);
    }

    /// As [`Self::fail`], for a failure of any thread.
    #[cold]
    pub fn fail_from(&self, origin: Origin, error: Error) {
        // Giving up follows from a failure that is already kept, and must not hide it.
        if error.kind() == ErrorKind::GaveUp && self.has_failed() {
            return;
        }
        let revision = self.revision();
        let error = error.context(format_args!("{origin} failed at revision {revision}"));
        self.failures.list.with(|failures| {
            let place = failures.partition_point(|kept| kept.origin <= origin);
            failures.insert(place, Failure { error, origin, revision });
            self.recorder()
                .inspect(|recorder| recorder.note_failure(failures[0].error.to_string()));
        });
        self.mark_failed();
    }

    /// Runs a callback and keeps its failure. True if it succeeded.
    #[inline]
    pub fn attempt(&self, callback: impl FnOnce() -> Result) -> bool {
        catch_panic(callback).map_err(|error| self.fail_once(error)).is_ok()
    }

    /// Runs a callback on a background thread, and gives its failure in place of keeping it, also if
    /// it calls [`Self::fail`] itself.
    ///
    /// Such a failure may have left a lock held. So a wait for a lock that then lasts as long as a
    /// stuck callback does fail the World, where it would hang the run.
    pub fn attempt_on_trial(self: &Arc<Self>, callback: impl FnOnce() -> Result) -> Result {
        TRIAL.set(Some(Ok(())));
        let returned = catch_panic(callback);
        context::with(|context| context.take_accounted());
        let result = TRIAL.take().unwrap_or(Ok(())).and(returned);
        if let Err(error) = &result {
            let message = format!("a lock seems to have been left held by this failure: {error}");
            let (world, error) = (Arc::downgrade(self), Error::new(error.kind(), message));
            let limit = Some(self.config.stuck_after).filter(|limit| !limit.is_zero());
            self.alarm.after_long_wait(limit.unwrap_or(LONGEST_LOCK_WAIT), move || {
                world.upgrade().inspect(|world| world.fail_from(Origin::Background, error));
            });
        }
        result
    }

    /// As [`Self::attempt`], from inside another callback. That one can pass the error up without
    /// its being kept a second time.
    #[inline]
    pub(super) fn attempt_nested(&self, callback: impl FnOnce() -> Result) -> Result {
        if self.attempt(callback) {
            return Ok(());
        }
        context::with(context::Context::account_for_failure);
        self.result()
    }

    #[cold]
    fn fail_once(&self, error: Error) {
        if !(context::with(|context| context.take_accounted()) && self.has_failed()) {
            self.fail(error);
        }
    }

    /// The first failure, as an error, if there is one.
    #[inline]
    pub fn result(&self) -> Result {
        if self.has_failed() { Err(self.first_error()) } else { Ok(()) }
    }

    /// The first failure, if it came between two runs and the host has not been told.
    pub fn unreported_failure(&self) -> Result {
        if self.failures.reported.load(Ordering::Relaxed) { Ok(()) } else { self.result() }
    }

    #[cold]
    pub(super) fn first_error(&self) -> Error {
        self.failures.reported.store(true, Ordering::Relaxed);
        self.failures.list.with(|failures| failures[0].error.clone())
    }

    /// Every failure: those of workers first, lowest worker first.
    pub fn failures(&self) -> Vec<Failure> {
        self.failures.list.with(|failures| failures.clone())
    }

    /// Lets go of the user's objects that came with the failures.
    pub fn drop_payloads(&self) {
        let strip = |Failure { error, .. }: &mut Failure| {
            std::mem::replace(error, Error::new(error.kind(), error.to_string()))
        };
        // They are dropped outside the lock, since that runs the user's code.
        drop(self.failures.list.with(|failures| Vec::from_iter(failures.iter_mut().map(strip))));
    }
}
