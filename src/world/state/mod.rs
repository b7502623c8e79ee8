//! What all threads of a World can see of it.
//!
//! | Part | Job |
//! |---|---|
//! | `status` | whether it is running, stopping, failed or closed |
//! | `stop_proposal` | a request to stop, until the other ranks have agreed to it |
//! | `clock`, `next_revision` | the time, and the time that a serial phase is choosing |
//! | `failures` | the errors of callbacks, until the host is told |
//! | `observer` | the recorder |
//!
//! [`State`] holds them, and does what involves several of them.
//!
//! A failure normally fails the World *for good*. But a loop or `for_each_worker` between runs
//! moves neither the clock nor an attachment, so its failure leaves the library whole. Such a
//! failure is *confined* to its call, and the World *outlives* it.

mod clock;
mod failures;
mod next_revision;
mod observer;
mod status;
mod stop_proposal;

pub(crate) use clock::{Clock, ClockDependant, Moment};
pub use failures::Failure;
pub(crate) use next_revision::Listener;

use super::config::{Config, LogLevel, log_to_stderr};
use super::context::{self, Context, Role};
use super::origin::Origin;
use super::os::{self, Process, Thread};
use super::revision::Revision;
use crate::error::catch_panic;
use crate::sync::{Alarm, Barrier};
use crate::trace::{Activity, Detail, Label, Outputs, Recorder, Track};
use crate::{Error, ErrorKind, Result, float_mode};
use clock::LiveClock;
use crossbeam_utils::CachePadded;
use failures::Failures;
use next_revision::NextRevision;
use observer::Observer;
use status::{Refusal, Status};
use std::cell::Cell;
use std::path::PathBuf;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;
use stop_proposal::StopProposal;

/// When a wait for a lock counts as stuck, in a World whose `stuck_after` is zero.
const LONGEST_LOCK_WAIT: Duration = Duration::from_secs(60);

thread_local! {
    /// Inside [`State::attempt_isolated`], how the callback has gone so far.
    static ISOLATED_RESULT: Cell<Option<Result>> = const { Cell::new(None) };
}

pub(crate) struct State {
    config: Config,
    status: Status,
    stop_proposal: StopProposal,
    clock: LiveClock,
    next_revision: CachePadded<NextRevision>,
    failures: Failures,
    /// A failure rings it, so that waits for locks and gates can be given up.
    alarm: Alarm,
    /// The barrier inside a step. A failure breaks it.
    barrier: CachePadded<Barrier>,
    observer: Observer,
    process: Process,
    /// The cores for the library's threads. If it is empty, they inherit their creator's.
    cores: Vec<usize>,
}

// The settings, the clock and the threads.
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
        let observer = Observer::new(config.threads);
        if outputs.any() {
            observer.start_observing(&config, outputs);
        }
        Ok(Self {
            status: Status::default(),
            stop_proposal: StopProposal::default(),
            clock: LiveClock::default(),
            next_revision: CachePadded::default(),
            failures: Failures::default(),
            alarm: Alarm::new(config.grace),
            barrier: CachePadded::default(),
            observer,
            process: Process::current(),
            cores,
            config,
        })
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn warn(&self, line: &str) {
        (self.config.log)(LogLevel::Warning, line);
    }

    #[inline]
    pub fn iteration(&self) -> i64 {
        self.clock.iteration()
    }

    #[inline]
    pub fn revision(&self) -> Revision {
        self.clock.revision()
    }

    #[inline]
    pub(super) fn clock(&self) -> &LiveClock {
        &self.clock
    }

    #[inline]
    pub(super) fn next_revision(&self) -> &NextRevision {
        &self.next_revision
    }

    #[inline]
    pub(super) fn barrier(&self) -> &Barrier {
        &self.barrier
    }

    /// Refuses a World whose threads are gone, as when they stayed behind in the parent process.
    #[inline]
    pub fn check_process(&self) -> Result {
        if self.process.is_current() {
            return Ok(());
        }
        Err(Error::wrong_state(os::THREADS_GONE))
    }

    /// What the calling thread is to this World.
    #[inline]
    pub fn origin(&self) -> Origin {
        context::with(|context| context.origin_in(ptr::from_ref(self).cast()))
    }

    /// Runs `body` with the World that the calling thread works for, if any.
    #[inline]
    pub fn with_current<T>(body: impl FnOnce(Option<&Self>) -> T) -> T {
        let world = context::with(Context::world).cast::<Self>();
        // SAFETY: only `serve` sets the pointer, and only while it borrows the state on this
        // thread.
        body(unsafe { world.as_ref() })
    }

    /// Runs `body` with the calling thread in this World's service. Only a library thread
    /// `may_park`.
    #[inline(always)]
    pub(super) fn serve<T>(
        &self,
        context: &Context,
        origin: Origin,
        may_park: bool,
        body: impl FnOnce() -> T,
    ) -> T {
        let role = Role::new(origin, self.config.threads);
        context.serve(ptr::from_ref(self).cast(), &self.alarm, role, may_park, body)
    }

    /// Starts the thread of a worker. It begins as `origin`.
    pub(super) fn spawn_worker(
        self: &Arc<Self>,
        worker: u32,
        origin: Origin,
        body: impl FnOnce(&Context) + Send + 'static,
    ) -> Result<Thread> {
        let cores = if self.config.pin {
            Vec::from_iter(self.cores.iter().copied().cycle().nth(worker as usize))
        } else {
            self.cores.clone()
        };
        self.spawn(format!("wg-worker-{worker}"), cores, origin, body)
    }

    /// Starts a thread for slow callbacks that overlap the run.
    pub fn spawn_background(
        self: &Arc<Self>,
        name: String,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Thread> {
        // It is given all cores, or it would inherit the one core of a pinned driver.
        self.spawn(name, self.cores.clone(), Origin::Background, |_| {
            let _mode = float_mode::library();
            body();
        })
    }

    /// Starts a thread that runs no code of the user's, and so may outlive the World.
    pub fn spawn_for_files(
        &self,
        name: String,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Thread> {
        const STACK_BYTES: usize = 2 << 20;
        Thread::spawn(name, STACK_BYTES, self.cores.clone(), || {
            let _mode = float_mode::library();
            body();
        })
    }

    fn spawn(
        self: &Arc<Self>,
        name: String,
        cores: Vec<usize>,
        origin: Origin,
        body: impl FnOnce(&Context) + Send + 'static,
    ) -> Result<Thread> {
        let state = Arc::clone(self);
        let main =
            move || context::with(|context| state.serve(context, origin, true, || body(context)));
        Thread::spawn(name, self.config.stack_bytes, cores, main)
    }

    /// Stops a library thread of a failed World for good, and lets the World go on without it. It
    /// returns on any other thread, and in a World that has not failed.
    pub fn park_this_thread() {
        Self::with_current(|world| {
            if let Some(world) = world
                && context::with(Context::may_park)
                && world.fail_for_good()
            {
                world.warn_of_parking();
                context::with(|context| context.park());
            }
        });
    }

    fn warn_of_parking(&self) {
        let line = format!(
            "{} gave up waiting for a lock or a gate at revision {}, and is parked for good",
            self.origin(),
            self.revision()
        );
        // The user's log may need the very lock that was lost, and then the thread comes here
        // again.
        if context::with(Context::begin_parking) {
            self.warn(&line);
        } else {
            log_to_stderr(LogLevel::Warning, &line);
        }
    }
}

// Driving and stopping.
impl State {
    /// The word that is 1 exactly while the World is running.
    pub fn running_word(&self) -> &AtomicU32 {
        self.status.word()
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.status.is_running()
    }

    pub fn is_driven(&self) -> bool {
        self.status.is_driven()
    }

    pub fn is_closed(&self) -> bool {
        self.status.is_closed()
    }

    /// Makes this thread the only one that drives.
    #[inline]
    pub(super) fn begin_driving(&self) -> Result {
        self.check_caller()?;
        if self.status.begin_driving_if_idle() { Ok(()) } else { self.begin_driving_slowly() }
    }

    #[cold]
    fn begin_driving_slowly(&self) -> Result {
        self.status.begin_driving().map_err(|refusal| self.explain(refusal))?;
        self.failures.forget_outlived();
        Ok(())
    }

    #[inline]
    pub(super) fn end_driving(&self) {
        self.status.end_driving();
    }

    /// Refuses all driving from now on.
    pub(super) fn close(&self) -> Result {
        self.check_caller()?;
        self.status.close().map_err(|refusal| self.explain(refusal))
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

    fn explain(&self, refusal: Refusal) -> Error {
        if refusal != Refusal::AlreadyDriven
            && let Err(failure) = self.unreported_failure()
        {
            return failure;
        }
        Error::wrong_state(match refusal {
            Refusal::AlreadyDriven => "the world is already running".into(),
            Refusal::Closed => "the world has been closed".into(),
            Refusal::Failed => {
                format!("a failed world cannot run again; {}", self.failures()[0].error)
            }
        })
    }

    /// It is safe in a signal handler.
    pub(super) fn propose_stop(&self) {
        self.stop_proposal.make(&self.status);
    }

    pub(super) fn withdraw_stop(&self) {
        self.stop_proposal.withdraw(&self.status);
    }

    pub(super) fn begin_sharing_stops(&self) {
        self.stop_proposal.add_sharer(&self.status);
    }

    pub(super) fn end_sharing_stops(&self) {
        self.stop_proposal.remove_sharer(&self.status);
    }

    /// Whether a stop has been requested here, to which the other ranks have yet to agree.
    pub fn stop_is_proposed(&self) -> bool {
        self.stop_proposal.is_made()
    }

    /// Ends the run before its next step, which answers any proposal.
    pub fn agree_to_stop(&self) {
        self.stop_proposal.accept(&self.status);
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.status.is_stopping()
    }

    /// Whether a stop was requested. If so, the request is cleared, and the caller must end the
    /// run.
    #[inline]
    pub fn take_stop_request(&self) -> bool {
        self.status.take_stop_request()
    }
}

// Failures.
impl State {
    /// Whether the World has failed for good.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.status.has_failed()
    }

    /// Whether the World has failed, or at least the call that is under way.
    #[inline]
    pub(crate) fn is_failing(&self) -> bool {
        self.status.is_failing()
    }

    /// Runs a callback and keeps its failure. True if it succeeded.
    #[inline]
    pub fn attempt(&self, callback: impl FnOnce() -> Result) -> bool {
        catch_panic(callback).map_err(|error| self.fail_unless_accounted_for(error)).is_ok()
    }

    /// As [`Self::attempt`], from inside another callback. That one can pass the error up without
    /// its being kept a second time.
    #[inline]
    pub(super) fn attempt_nested(&self, callback: impl FnOnce() -> Result) -> Result {
        if self.attempt(callback) {
            return Ok(());
        }
        context::with(Context::account_for_failure);
        self.result()
    }

    /// Runs a callback on a background thread, and returns its failure in place of keeping it. That
    /// also holds for a failure which the callback reports by calling [`Self::fail`].
    pub fn attempt_isolated(self: &Arc<Self>, callback: impl FnOnce() -> Result) -> Result {
        ISOLATED_RESULT.set(Some(Ok(())));
        let returned = catch_panic(callback);
        context::with(Context::take_accounted);
        let reported = ISOLATED_RESULT.take().unwrap_or(Ok(()));
        reported.and(returned).inspect_err(|error| self.watch_for_locks_left_by(error))
    }

    #[cold]
    fn fail_unless_accounted_for(&self, error: Error) {
        let is_accounted_for = context::with(Context::take_accounted) && self.is_failing();
        if !is_accounted_for {
            self.fail(error);
        }
    }

    /// Keeps a failure of the calling thread. The run ends when the current callbacks have
    /// returned.
    #[cold]
    pub fn fail(&self, error: Error) {
        let origin = self.origin();
        if origin == Origin::Background
            && let Some(so_far) = ISOLATED_RESULT.take()
        {
            ISOLATED_RESULT.set(Some(so_far.and(Err(error))));
            return;
        }
        self.fail_from(origin, error);
    }

    #[cold]
    fn fail_from(&self, origin: Origin, error: Error) {
        let is_worker = matches!(origin, Origin::Worker(_));
        // Giving up follows from a failure that is already kept, and must not hide it. But only a
        // worker's callback may be cut short in a World that goes on.
        if error.kind() == ErrorKind::GaveUp
            && self.is_failing()
            && (is_worker || self.fail_for_good())
        {
            return;
        }
        let revision = self.revision();
        let error = error.context(format_args!("{origin} failed at revision {revision}"));
        let is_confined = is_worker && self.failures.are_confined();
        self.failures.keep(Failure { error, origin, revision }, |first| {
            self.announce(first, !is_confined || self.has_failed());
        });
    }

    /// Makes any failure of the call that is under way one of the World. False if there is none.
    #[cold]
    pub(super) fn fail_for_good(&self) -> bool {
        self.failures.visit_first(|first| self.announce(first, true))
    }

    /// Lets every thread know of a failure, so that none waits for what can no longer come.
    fn announce(&self, first: &Failure, for_good: bool) {
        if for_good && let Some(recorder) = self.recorder() {
            recorder.note_failure(first.error.to_string());
        }
        self.status.mark_failed(for_good);
        self.alarm.ring();
        self.barrier.break_up();
    }

    /// Says whether the failures of workers are confined to the call that is beginning.
    #[inline(always)]
    pub(super) fn confine_failures(&self, are_confined: bool) {
        self.failures.set_confined(are_confined);
    }

    /// Whether any thread has given up a wait for a lock or a gate.
    pub(super) fn has_lost_a_wait(&self) -> bool {
        self.alarm.has_lost_a_wait()
    }

    /// At the end of a call that has failed: lets the World go on, unless it has failed for good.
    #[cold]
    pub(super) fn outlive_confined_failures(self: &Arc<Self>) {
        self.failures.outlive_if(|first| {
            if self.has_failed() {
                return false;
            }
            self.watch_for_locks_left_by(&first.error);
            self.barrier.reset();
            self.alarm.silence();
            self.status.mark_outlived();
            true
        });
    }

    /// A failure that the World outlives may have left a lock held, and a later wait for it would
    /// hang the run. So from now on, a wait that lasts as long as a stuck callback is a failure.
    fn watch_for_locks_left_by(self: &Arc<Self>, cause: &Error) {
        let message = format!("a lock seems to have been left held by this failure: {cause}");
        let error = Error::new(cause.kind(), message);
        let stuck_after = self.config.stuck_after;
        let limit = if stuck_after.is_zero() { LONGEST_LOCK_WAIT } else { stuck_after };
        let world = Arc::downgrade(self);
        self.alarm.after_long_wait(limit, move || {
            if let Some(world) = world.upgrade() {
                world.fail_from(world.origin(), error);
            }
        });
    }

    /// The first failure of the World or of the call that is under way, if there is one.
    #[inline]
    pub fn result(&self) -> Result {
        if self.is_failing() { self.report_first_failure() } else { Ok(()) }
    }

    #[cold]
    fn report_first_failure(&self) -> Result {
        self.failures.report_first(|| self.has_failed())
    }

    /// The first failure, if it came between two runs and the host has not been told.
    pub fn unreported_failure(&self) -> Result {
        if self.has_failed() && !self.failures.is_reported() { self.result() } else { Ok(()) }
    }

    /// Every failure: those of workers first, lowest worker first. Any that the World has outlived
    /// come after the others.
    pub fn failures(&self) -> Vec<Failure> {
        self.failures.all()
    }

    /// Lets go of the user's objects that came with the failures.
    pub fn drop_payloads(&self) {
        self.failures.drop_payloads();
    }
}

// Observing.
impl State {
    #[inline(always)]
    pub fn recorder(&self) -> Option<&Recorder> {
        self.observer.recorder().map(|recorder| &**recorder)
    }

    /// Whether the driver plays every worker of a loop, to measure what more cores could give.
    pub(super) fn measures_bound(&self) -> bool {
        self.recorder().is_some_and(Recorder::measures_bound)
    }

    /// How many workers a loop is divided for.
    pub fn loop_workers(&self) -> usize {
        let Config { threads, cores, .. } = self.config;
        if self.measures_bound() { threads } else { threads.min(cores) }
    }

    /// Whether the World has one worker and no recorder, so that a step is only a call.
    #[inline(always)]
    pub(super) fn is_alone_and_unrecorded(&self) -> bool {
        self.observer.is_alone_and_unrecorded()
    }

    pub(super) fn start_observing(&self, detail: Detail) {
        self.observer.start_observing(&self.config, Outputs::default()).add_detail(detail);
    }

    fn track(&self) -> Track {
        match self.origin() {
            Origin::Worker(worker) => Track::Worker(worker),
            Origin::Serial => Track::Serial,
            Origin::Background => Track::Background,
            Origin::Outside => Track::Host,
        }
    }

    /// Records what this thread does until the result is dropped.
    pub fn doing(&self, activity: Activity) -> Option<impl Drop + use<>> {
        let recorder = Arc::clone(self.observer.recorder()?);
        Some(Recorder::open(recorder, self.track(), activity.into()))
    }

    /// As [`Self::doing`], under a label that is made only if the World records.
    #[inline]
    pub(super) fn doing_labelled<'a>(
        &self,
        label: impl FnOnce() -> Label<'a>,
    ) -> Option<impl Drop> {
        Some(Recorder::open(self.observer.recorder()?, self.track(), label()))
    }

    /// The start of a span, which is 0 unless the World records.
    pub fn begin_span(&self) -> u64 {
        self.recorder().map_or(0, |recorder| recorder.now().max(1))
    }

    pub fn end_span(&self, name: &[u8], start: u64) {
        if let Some(recorder) = self.recorder().filter(|_| start != 0) {
            let label = Label { activity: Activity::Span, name, number: 0 };
            recorder.add_span(self.track(), label, start);
        }
    }

    #[inline(never)]
    pub(super) fn end_recorded_run(&self, recorder: &Recorder) {
        recorder.end_run();
        if self.has_failed() {
            self.write_outputs_now();
        }
    }

    /// Writes the outputs that the environment asks for, because the process may be killed next.
    pub fn write_outputs_now(&self) {
        self.write_outputs(Recorder::deliver);
    }

    /// Writes them for the last time, as the World closes.
    pub(super) fn write_final_outputs(&self) {
        self.write_outputs(Recorder::finish);
    }

    /// The child of a `fork` leaves the outputs to its parent.
    #[cold]
    fn write_outputs(&self, write: fn(&Recorder) -> Vec<PathBuf>) {
        if let Some(recorder) = self.recorder().filter(|_| self.check_process().is_ok()) {
            for path in write(recorder) {
                (self.config.log)(LogLevel::Info, &format!("wrote {}", path.display()));
            }
        }
    }
}
