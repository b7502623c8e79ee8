//! The failures of a World: how each is kept once, and which the host is told.

use super::{Revision, State, context};
use crate::error::catch_panic;
use crate::sync::Monitor;
use crate::{Error, ErrorKind, Result};
use crossbeam_utils::CachePadded;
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
    /// Those of the World, or of the call that is under way. The phase says that there are any
    /// only while this is not empty, and both change under its mutex.
    list: Monitor<Vec<Failure>>,
    /// Those of the last call, if the World has outlived them.
    outlived: Monitor<Vec<Failure>>,
    /// A worker's failure now ends only the call. The driver writes it while no worker runs.
    are_confined: CachePadded<AtomicBool>,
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
        let origin = self.origin();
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
        // Only a worker's callback may be cut short in a World that goes on.
        let is_worker = matches!(origin, Origin::Worker(_));
        if error.kind() == ErrorKind::GaveUp
            && self.is_failing()
            && (is_worker || self.fail_for_good())
        {
            return;
        }
        let revision = self.revision();
        let error = error.context(format_args!("{origin} failed at revision {revision}"));
        let is_confined = is_worker && self.failures.are_confined.load(Ordering::Relaxed);
        self.failures.list.with(|failures| {
            let place = failures.partition_point(|kept| kept.origin <= origin);
            failures.insert(place, Failure { error, origin, revision });
            self.announce(&failures[0], !is_confined || self.has_failed());
        });
    }

    fn announce(&self, first: &Failure, for_good: bool) {
        if for_good {
            self.recorder().inspect(|recorder| recorder.note_failure(first.error.to_string()));
        }
        self.mark_failed(for_good);
    }

    /// Makes any failure of the call that is under way one of the World. False if there is none.
    #[cold]
    pub(super) fn fail_for_good(&self) -> bool {
        self.failures
            .list
            .with(|list| list.first().map(|first| self.announce(first, true)).is_some())
    }

    /// Runs `body`, in which a failure of a worker ends only the call that is under way.
    #[inline(always)]
    pub(super) fn confining_failures<T>(&self, body: impl FnOnce() -> T) -> T {
        self.failures.are_confined.store(true, Ordering::Relaxed);
        scopeguard::defer!(self.failures.are_confined.store(false, Ordering::Relaxed));
        body()
    }

    /// At the end of a call that has failed: lets the World go on, unless it has failed too.
    #[cold]
    pub(super) fn outlive_confined_failures(self: &Arc<Self>) {
        self.failures.list.with(|list| {
            if !self.has_failed() {
                self.mind_locks_left_by(&list[0].error);
                self.failures.outlived.with(|outlived| outlived.append(list));
                self.mark_outlived();
            }
        });
    }

    #[cold]
    pub(super) fn forget_outlived_failures(&self) {
        // They are dropped outside the lock, since that runs the user's code.
        drop(self.failures.outlived.with(std::mem::take));
    }

    /// A failure that the World outlives may have left a lock held. So a later wait that lasts as
    /// long as a stuck callback does fail the World, where it would hang the run.
    fn mind_locks_left_by(self: &Arc<Self>, error: &Error) {
        let message = format!("a lock seems to have been left held by this failure: {error}");
        let (world, error) = (Arc::downgrade(self), Error::new(error.kind(), message));
        let limit = Some(self.config.stuck_after).filter(|limit| !limit.is_zero());
        self.alarm.after_long_wait(limit.unwrap_or(LONGEST_LOCK_WAIT), move || {
            if let Some(world) = world.upgrade() {
                world.fail_from(context::with(|context| context.origin_in(&world)), error);
            }
        });
    }

    /// Runs a callback and keeps its failure. True if it succeeded.
    #[inline]
    pub fn attempt(&self, callback: impl FnOnce() -> Result) -> bool {
        catch_panic(callback).map_err(|error| self.fail_once(error)).is_ok()
    }

    /// Runs a callback on a background thread, and gives its failure in place of keeping it, also if
    /// it calls [`Self::fail`] itself.
    pub fn attempt_isolated(self: &Arc<Self>, callback: impl FnOnce() -> Result) -> Result {
        TRIAL.set(Some(Ok(())));
        let returned = catch_panic(callback);
        context::with(|context| context.take_accounted());
        let result = TRIAL.take().unwrap_or(Ok(())).and(returned);
        result.inspect_err(|error| self.mind_locks_left_by(error))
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
        if !(context::with(|context| context.take_accounted()) && self.is_failing()) {
            self.fail(error);
        }
    }

    /// The first failure of the World or of the call that is under way, if there is one.
    #[inline]
    pub fn result(&self) -> Result {
        if self.is_failing() { self.report_first() } else { Ok(()) }
    }

    /// The first failure, if it came between two runs and the host has not been told.
    pub fn unreported_failure(&self) -> Result {
        let is_news = self.has_failed() && !self.failures.reported.load(Ordering::Relaxed);
        if is_news { self.result() } else { Ok(()) }
    }

    #[cold]
    fn report_first(&self) -> Result {
        self.failures.list.with(|failures| {
            self.failures.reported.store(self.has_failed(), Ordering::Relaxed);
            failures.first().map_or(Ok(()), |first| Err(first.error.clone()))
        })
    }

    /// Every failure: those of workers first, lowest worker first. Any that the World has outlived
    /// come after the others.
    pub fn failures(&self) -> Vec<Failure> {
        let Failures { list, outlived, .. } = &self.failures;
        list.with(|list| outlived.with(|outlived| [&list[..], &outlived[..]].concat()))
    }

    /// Lets go of the user's objects that came with the failures.
    pub fn drop_payloads(&self) {
        self.forget_outlived_failures();
        let strip = |Failure { error, .. }: &mut Failure| {
            std::mem::replace(error, Error::new(error.kind(), error.to_string()))
        };
        // They are dropped outside the lock, since that runs the user's code.
        drop(self.failures.list.with(|failures| Vec::from_iter(failures.iter_mut().map(strip))));
    }
}
