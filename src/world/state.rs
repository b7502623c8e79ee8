//! What all threads of a World can see of it: the phase, the clock and the log.

use super::failures::Failures;
use super::observing::Observer;
use super::os::{self, Process, Thread};
use super::stopping::Proposal;
use super::{Config, LogLevel, Origin, Revision, context};
use crate::sync::{Alarm, Barrier};
use crate::trace::Outputs;
use crate::{Error, Result, float_mode};
use crossbeam_utils::CachePadded;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering};

/// Some thread is driving. The world is running exactly when its phase is this bit alone.
const DRIVEN: u32 = 1;
const STOP_REQUESTED: u32 = 2;
const FAILED: u32 = 4;
const CLOSED: u32 = 8;
/// The call that is under way has a failure, which the World may outlive.
const CALL_FAILED: u32 = 16;
/// The World has outlived the failures of the last call, and still keeps them.
const OUTLIVED: u32 = 32;

pub(crate) struct State {
    pub(super) config: Config,
    pub(super) alarm: Alarm,
    pub(super) barrier: CachePadded<Barrier>,
    pub(super) observer: Observer,
    phase: CachePadded<AtomicU32>,
    clock: CachePadded<[AtomicI64; 2]>,
    pub(super) failures: Failures,
    pub(super) proposal: Proposal,
    process: Process,
    /// The cores for the library's threads. If it is empty, they inherit their creator's.
    cores: Vec<usize>,
}

impl State {
    pub(super) fn new(config: Config) -> Result<Self> {
        config.check()?;
        config.check_environment()?;
        let outputs = Outputs::from_environment()?;
        let cores = match os::cores_behind_openmp() {
            Some(cores) => cores,
            None if config.pin => os::allowed_cores()?,
            None => Vec::new(),
        };
        let state = Self {
            observer: Observer::new(config.threads),
            alarm: Alarm::new(config.grace),
            barrier: CachePadded::default(),
            phase: CachePadded::default(),
            clock: CachePadded::default(),
            failures: Failures::default(),
            proposal: Proposal::default(),
            process: Process::current(),
            cores,
            config,
        };
        if outputs.any() {
            state.start_recording(outputs);
        }
        Ok(state)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What the calling thread is to this World.
    #[inline]
    pub fn origin(&self) -> Origin {
        context::with(|context| context.origin_in(self))
    }

    /// Runs `body` with the World that the calling thread works for, if any.
    #[inline]
    pub fn with_current<T>(body: impl FnOnce(Option<&Self>) -> T) -> T {
        context::with_world(body)
    }

    /// Stops a library thread of a failed World for good. It returns on any other thread.
    pub fn park_this_thread() {
        context::with(context::Context::park);
    }

    pub fn warn(&self, line: &str) {
        (self.config.log)(LogLevel::Warning, line);
    }

    #[inline]
    pub fn iteration(&self) -> i64 {
        self.clock[0].load(Ordering::Relaxed)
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

    pub fn is_driven(&self) -> bool {
        self.phase.load(Ordering::Relaxed) & DRIVEN != 0
    }

    /// Whether the World has failed for good.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.phase.load(Ordering::Acquire) & FAILED != 0
    }

    /// Whether the World has failed, or at least the call that is under way.
    #[inline]
    pub(super) fn is_failing(&self) -> bool {
        self.phase.load(Ordering::Acquire) & (FAILED | CALL_FAILED) != 0
    }

    pub(super) fn mark_failed(&self, for_good: bool) {
        self.phase.fetch_or(if for_good { FAILED } else { CALL_FAILED }, Ordering::Release);
        self.alarm.ring();
        self.barrier.break_up();
    }

    /// Undoes [`Self::mark_failed`], for a failure that was not for good.
    pub(super) fn mark_outlived(&self) {
        self.barrier.reset();
        self.alarm.silence();
        self.phase.fetch_or(OUTLIVED, Ordering::Relaxed);
        self.phase.fetch_and(!CALL_FAILED, Ordering::Relaxed);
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

    /// Refuses a world whose threads are gone, as when they stayed behind in the parent process.
    #[inline]
    pub fn check_process(&self) -> Result {
        if self.process.is_current() {
            return Ok(());
        }
        Err(Error::wrong_state(os::THREADS_GONE))
    }

    /// Makes this thread the only one that drives.
    #[inline]
    pub(super) fn begin_driving(&self) -> Result {
        const REFUSED_IN: u32 = DRIVEN | FAILED | CLOSED;
        self.check_caller()?;
        if self.enter(DRIVEN, REFUSED_IN | OUTLIVED).is_err() {
            self.enter(DRIVEN, REFUSED_IN).map_err(|now| self.refusal(now))?;
            self.phase.fetch_and(!OUTLIVED, Ordering::Relaxed);
            self.forget_outlived_failures();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn end_driving(&self) {
        self.phase.fetch_and(!DRIVEN, Ordering::Release);
    }

    /// Refuses all driving from now on.
    pub(super) fn close(&self) -> Result {
        self.check_caller()?;
        self.enter(CLOSED, DRIVEN).map_err(|now| self.refusal(now))
    }

    pub fn is_closed(&self) -> bool {
        self.phase.load(Ordering::Acquire) & CLOSED != 0
    }

    #[inline]
    fn check_caller(&self) -> Result {
        self.check_process()?;
        if self.origin() != Origin::Outside {
            return Err(Error::wrong_state(
                "a world cannot be run or destroyed from inside one of its callbacks",
            ));
        }
        Ok(())
    }

    /// Adds `phase`, or gives the present one if that is among those that refuse it.
    #[inline]
    fn enter(&self, phase: u32, refused_in: u32) -> std::result::Result<(), u32> {
        let next = |now: u32| (now & refused_in == 0).then_some(now | phase);
        self.phase.fetch_update(Ordering::Acquire, Ordering::Relaxed, next).map(drop)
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
            "the world has been closed".into()
        } else {
            format!("a failed world cannot run again; {}", self.failures()[0].error)
        })
    }

    /// The cores that a worker's thread may run on. If there are none, it inherits its creator's.
    pub(super) fn cores_of_worker(&self, worker: u32) -> Vec<usize> {
        if self.config.pin {
            Vec::from_iter(self.cores.iter().copied().cycle().nth(worker as usize))
        } else {
            self.cores.clone()
        }
    }

    /// Starts a thread for slow callbacks that overlap the run.
    pub fn spawn_background(
        self: &Arc<Self>,
        name: String,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Thread> {
        let state = Arc::clone(self);
        let main = move || {
            let _mode = float_mode::library();
            context::with(|context| context.serve(&state, Origin::Background, true, body));
        };
        // All cores, or the thread would inherit the one core of a pinned driver.
        Thread::spawn(name, self.config.stack_bytes, self.cores.clone(), main)
    }
}
