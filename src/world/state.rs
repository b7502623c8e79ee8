//! What all threads of a World can see of it: the phase, the clock, the failures and the log.

use super::observing::Observer;
use super::os::{self, Process, Thread};
use super::stopping::Proposal;
use super::{Config, LogLevel, Revision, context};
use crate::error::catch_panic;
use crate::sync::{Alarm, Monitor};
use crate::trace::Outputs;
use crate::{Error, ErrorKind, Result};
use crossbeam_utils::CachePadded;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, Ordering};

/// Some thread is driving. The world is running exactly when its phase is this bit alone.
const DRIVEN: u32 = 1;
const STOP_REQUESTED: u32 = 2;
const FAILED: u32 = 4;
const CLOSED: u32 = 8;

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

pub(crate) struct State {
    pub config: Config,
    pub(super) alarm: Alarm,
    pub(super) observer: Observer,
    phase: CachePadded<AtomicU32>,
    clock: CachePadded<[AtomicI64; 2]>,
    failures: Monitor<Vec<Failure>>,
    pub(super) proposal: Proposal,
    /// Some call has returned the first failure to the host.
    reported: AtomicBool,
    process: Process,
    /// The cores to pin to. Empty without pinning.
    pub(super) cores: Vec<usize>,
}

impl State {
    pub(super) fn new(config: Config) -> Result<Self> {
        config.check()?;
        config.check_environment()?;
        let outputs = Outputs::from_environment()?;
        let state = Self {
            observer: Observer::new(config.threads),
            alarm: Alarm::new(config.grace),
            phase: CachePadded::default(),
            clock: CachePadded::default(),
            failures: Monitor::default(),
            proposal: Proposal::default(),
            reported: AtomicBool::new(false),
            process: Process::current(),
            cores: if config.pin { os::allowed_cores()? } else { Vec::new() },
            config,
        };
        if outputs.any() {
            state.start_recording(outputs);
        }
        Ok(state)
    }

    pub fn warn(&self, line: &str) {
        (self.config.log)(LogLevel::Warning, line);
    }

    #[inline]
    pub fn revision(&self) -> Revision {
        let [iteration, sub_iteration] = &*self.clock;
        Revision::new(iteration.load(Ordering::Relaxed), sub_iteration.load(Ordering::Relaxed))
    }

    #[inline]
    pub(super) fn set_revision(&self, revision: Revision) {
        self.clock[0].store(revision.iteration, Ordering::Relaxed);
        self.clock[1].store(revision.sub_iteration, Ordering::Relaxed);
    }

    /// The word that is 1 exactly while the world is running.
    pub fn phase(&self) -> &AtomicU32 {
        &self.phase
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.phase.load(Ordering::Relaxed) == DRIVEN
    }

    pub(super) fn is_driven(&self) -> bool {
        self.phase.load(Ordering::Relaxed) & DRIVEN != 0
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.phase.load(Ordering::Acquire) & FAILED != 0
    }

    pub(super) fn stop(&self) {
        self.phase.fetch_or(STOP_REQUESTED, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.phase.load(Ordering::Relaxed) & STOP_REQUESTED != 0
    }

    /// Whether a stop was requested. Saying yes answers the request.
    #[inline]
    pub fn take_stop_request(&self) -> bool {
        self.is_stopping()
            && self.phase.fetch_and(!STOP_REQUESTED, Ordering::Relaxed) & STOP_REQUESTED != 0
    }

    /// Refuses a world whose threads stayed behind in the parent process.
    #[inline]
    pub fn check_process(&self) -> Result {
        if self.process.is_current() {
            return Ok(());
        }
        Err(Error::wrong_state("the world was inherited through fork(): create a new one"))
    }

    /// Makes this thread the only one that drives.
    #[inline]
    pub(super) fn begin_driving(&self) -> Result {
        self.enter(DRIVEN, DRIVEN | FAILED | CLOSED)
    }

    #[inline]
    pub(super) fn end_driving(&self) {
        self.phase.fetch_and(!DRIVEN, Ordering::Release);
    }

    /// Refuses all driving from now on.
    pub(super) fn close(&self) -> Result {
        self.enter(CLOSED, DRIVEN)
    }

    pub fn is_closed(&self) -> bool {
        self.phase.load(Ordering::Acquire) & CLOSED != 0
    }

    #[inline]
    fn enter(&self, phase: u32, refused_in: u32) -> Result {
        self.check_process()?;
        if context::with(|context| context.origin_in(self)) != Origin::Outside {
            return Err(Error::wrong_state(
                "a world cannot be run or destroyed from inside one of its callbacks",
            ));
        }
        let next = |now: u32| (now & refused_in == 0).then_some(now | phase);
        let entered = self.phase.fetch_update(Ordering::Acquire, Ordering::Relaxed, next);
        entered.map(drop).map_err(|now| self.refusal(now))
    }

    #[cold]
    fn refusal(&self, phase: u32) -> Error {
        if phase & DRIVEN == 0
            && let Err(failure) = self.unreported_failure()
        {
            return failure;
        }
        Error::wrong_state(if phase & DRIVEN != 0 {
            "the world is already running".into()
        } else if phase & CLOSED != 0 {
            "the world has been destroyed".into()
        } else {
            format!("a failed world cannot run again; {}", self.first_error())
        })
    }

    /// Keeps a failure of the calling thread, and ends the run at the next gate.
    #[cold]
    pub fn fail(&self, error: Error) {
        let origin = context::with(|context| context.origin_in(self));
        // Giving up follows from a failure that is already kept, and must not hide it.
        if error.kind() == ErrorKind::GaveUp && self.has_failed() {
            return;
        }
        let revision = self.revision();
        let error = error.context(format_args!("{origin} failed at revision {revision}"));
        self.failures.with(|failures| {
            let place = failures.partition_point(|kept| kept.origin <= origin);
            failures.insert(place, Failure { error, origin, revision });
            self.recorder()
                .inspect(|recorder| recorder.note_failure(failures[0].error.to_string()));
        });
        self.phase.fetch_or(FAILED, Ordering::Release);
        self.alarm.ring();
    }

    /// Runs a callback and keeps its failure. True if it succeeded.
    #[inline]
    pub fn attempt(&self, callback: impl FnOnce() -> Result) -> bool {
        catch_panic(callback).map_err(|error| self.fail_once(error)).is_ok()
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
        if self.reported.load(Ordering::Relaxed) { Ok(()) } else { self.result() }
    }

    #[cold]
    fn first_error(&self) -> Error {
        self.reported.store(true, Ordering::Relaxed);
        self.failures.with(|failures| failures[0].error.clone())
    }

    /// Every failure: those of workers first, lowest worker first.
    pub fn failures(&self) -> Vec<Failure> {
        self.failures.with(|failures| failures.clone())
    }

    /// Lets go of the user's objects that came with the failures.
    pub fn drop_payloads(&self) {
        let strip = |Failure { error, .. }: &mut Failure| {
            std::mem::replace(error, Error::new(error.kind(), error.to_string()))
        };
        // They are dropped outside the lock, since that runs the user's code.
        drop(self.failures.with(|failures| Vec::from_iter(failures.iter_mut().map(strip))));
    }

    /// Starts a thread for slow callbacks that overlap the run.
    pub fn spawn_background(
        self: &Arc<Self>,
        name: String,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Thread> {
        let state = Arc::clone(self);
        let main = move || context::with(|c| c.serve(&state, Origin::Background, true, body));
        // All cores, or the thread would inherit the one core of a pinned driver.
        Thread::spawn(name, self.config.stack_bytes, self.cores.clone(), main)
    }
}
