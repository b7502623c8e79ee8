//! The World as its host and the other layers see it.

use super::config::Config;
use super::context::{self, Context};
use super::driver::{Attachment, Driver};
use super::event_sources::{self, EventSource};
use super::loops::Loops;
use super::origin::Origin;
use super::os::Thread;
use super::revision::Revision;
use super::run::{self, Outcome, Turn};
use super::seed_registry::SeedRegistry;
use super::state::{Clock, ClockDependant, Failure, Listener, Moment, State};
use super::weak_list::WeakList;
use super::workers::{Caller, Dispatcher, DriverThread, Interjection, Watchdog, Work, Workers};
use crate::error::require;
use crate::sync::{Monitor, tsan};
use crate::trace::{Detail, Recorder, RunStats, SlowStep, View, WorkerStats};
use crate::{Error, ErrorKind, Result, float_mode};
use std::ops::Range;
use std::panic::Location;
use std::path::Path;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

/// A pool of workers in lock-step, with a clock. Dropping it joins the workers.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering};
/// use worldgate::world::{Config, Outcome, Turn, World};
///
/// let world = World::new(Config::with_threads(3))?;
/// let calls = AtomicU32::new(0);
/// let step = |_worker| {
///     calls.fetch_add(1, Ordering::Relaxed);
///     Ok(())
/// };
/// let serial = |turn: &mut Turn| {
///     turn.finished = turn.next.iteration == 10;
///     Ok(())
/// };
/// assert_eq!(world.run(step, serial)?, Outcome::Finished);
/// assert_eq!(calls.into_inner(), 30);
/// # worldgate::Result::Ok(())
/// ```
pub struct World {
    state: Arc<State>,
    workers: Arc<Workers>,
    loops: Loops,
    /// There is one only with [`Config::own_driver`].
    driver_thread: Option<Arc<DriverThread>>,
    interjection: Interjection,
    watchdog: Arc<Watchdog>,
    attachments: Arc<WeakList<dyn Attachment>>,
    event_sources: WeakList<dyn EventSource>,
    seeds: Arc<SeedRegistry>,
    /// They are taken when the World closes.
    threads: Monitor<Option<Vec<Thread>>>,
}

/// What the failure of a worker ends.
#[derive(Clone, Copy, PartialEq)]
enum FailureScope {
    World,
    Call,
}

// Making and ending a World, and what any thread can ask of it.
impl World {
    /// Starts the workers. If one cannot be created, those before it are joined.
    pub fn new(config: Config) -> Result<Self> {
        let state = Arc::new(State::new(config)?);
        let workers = Arc::new(Workers::new(Arc::clone(&state)));
        let world = Self {
            loops: Loops::new(&state),
            driver_thread: state.config().own_driver.then(Arc::default),
            interjection: Interjection::default(),
            watchdog: Arc::default(),
            attachments: Arc::new(WeakList::new()),
            event_sources: WeakList::new(),
            seeds: Arc::default(),
            threads: Monitor::new(Some(Vec::new())),
            workers,
            state,
        };
        if let Some(driver_thread) = world.driver_thread.clone() {
            world
                .spawn_worker(0, Origin::Serial, move |_, context| driver_thread.serve(context))?;
        }
        for worker in 1..world.threads() as u32 {
            let serve = move |workers: &Workers, context: &Context| workers.serve(worker, context);
            world.spawn_worker(worker, Origin::Worker(worker), serve)?;
        }
        if !world.state.config().stuck_after.is_zero() {
            world.spawn_watchdog()?;
        }
        Ok(world)
    }

    fn spawn_worker(
        &self,
        worker: u32,
        origin: Origin,
        serve: impl FnOnce(&Workers, &Context) + Send + 'static,
    ) -> Result {
        let workers = Arc::clone(&self.workers);
        let main = move |context: &Context| {
            // A parked worker has been named in the log already, and must not be named as stuck
            // too.
            let set_idle = || workers.heartbeats()[worker as usize].set_idle();
            context.if_parked(&set_idle, || serve(&workers, context));
        };
        self.keep_thread(self.state.spawn_worker(worker, origin, main)?);
        Ok(())
    }

    fn spawn_watchdog(&self) -> Result {
        let state = Arc::clone(&self.state);
        let workers = Arc::clone(&self.workers);
        let watchdog = Arc::clone(&self.watchdog);
        let attachments = Arc::clone(&self.attachments);
        let place_of = move |worker| {
            attachments.alive().iter().find_map(|attachment| attachment.place_of(worker))
        };
        let main = move || watchdog.serve(&state, workers.heartbeats(), place_of);
        self.keep_thread(self.state.spawn_background("wg-watchdog".into(), main)?);
        Ok(())
    }

    fn keep_thread(&self, thread: Thread) {
        self.threads.with(|threads| threads.get_or_insert_default().push(thread));
    }

    /// Shuts down the attached cell spaces and joins the workers. The failures can still be read.
    /// It is refused during a run.
    pub fn close(&self) -> Result {
        self.state.close()?;
        let Some(threads) = self.threads.with(Option::take) else { return Ok(()) };
        for attachment in self.attachments.alive() {
            attachment.shut_down();
        }
        // SAFETY: a closed World is never driven, and only one caller gets the threads.
        unsafe { self.workers.dismiss() };
        if let Some(driver_thread) = &self.driver_thread {
            driver_thread.dismiss();
        }
        self.watchdog.dismiss();
        threads.into_iter().for_each(Thread::join);
        self.state.write_final_outputs();
        Ok(())
    }

    /// The number of workers.
    pub fn threads(&self) -> usize {
        self.state.config().threads
    }

    /// The clock. It starts at (0, 0).
    pub fn revision(&self) -> Revision {
        self.state.revision()
    }

    /// True during a run, until the moment that it fails or is asked to stop.
    pub fn is_running(&self) -> bool {
        self.state.is_running()
    }

    /// Ends the current run, or else the next, before its next step. With a cell space on several
    /// ranks, it ends theirs too, before the next tick. Safe in a signal handler.
    pub fn request_stop(&self) {
        self.state.propose_stop();
    }

    /// Between runs: withdraws a request to stop, unless other ranks have already agreed to it.
    pub fn cancel_stop(&self) -> Result {
        self.between_runs(|| {
            self.state.withdraw_stop();
            Ok(())
        })
    }

    /// Fails the World from any thread, as a callback does by returning an error.
    pub fn fail(&self, error: Error) {
        self.state.fail(error);
    }

    /// Every failure so far. Those of workers come first, lowest worker first. Those that the World
    /// has outlived are kept only until it is next used.
    pub fn failures(&self) -> Vec<Failure> {
        self.state.failures()
    }

    #[inline]
    pub(crate) fn state(&self) -> &Arc<State> {
        &self.state
    }

    /// Has the thread that called the current run, or else the next, make `call` before the next
    /// step, tick or revision. It replaces a call that is still waiting.
    pub(crate) fn interject(&self, call: impl FnOnce() + Send + 'static) {
        self.interjection.set(Box::new(call));
        if let Some(driver_thread) = &self.driver_thread {
            driver_thread.wake_caller();
        }
    }
}

// Steps and loops.
impl World {
    /// Calls `init` once on every worker's own thread, and waits for all. The clock stays.
    pub fn init_workers(&self, init: impl Fn(u32) -> Result + Sync) -> Result {
        self.drive(|driver| driver.step(&init))
    }

    /// Repeats `step` on every worker and then `serial` on one, until `serial` ends the run.
    pub fn run(
        &self,
        step: impl Fn(u32) -> Result + Sync,
        serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.run_from(|_| Ok(()), step, serial)
    }

    /// As [`run`](Self::run), after one serial phase that can set the first revision.
    pub fn run_from(
        &self,
        begin: impl FnOnce(&mut Turn) -> Result + Send,
        step: impl Fn(u32) -> Result + Sync,
        serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.drive(|driver| run::to_the_end(driver, begin, &step, serial))
    }

    /// One round of [`run`](Self::run). It runs even if a stop has been requested, and then gives
    /// [`Outcome::Stopped`].
    pub fn step(
        &self,
        step: impl Fn(u32) -> Result + Sync,
        serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.step_by_value(&step, serial)
    }

    /// Each worker gets a copy of `step`, and need not fetch it from the caller's stack.
    #[inline(always)]
    pub(crate) fn step_by_value(
        &self,
        step: impl Work + Send,
        mut serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        let serial = &mut serial;
        self.drive(
            #[inline(always)]
            move |driver| run::one_round(driver, step, serial),
        )
    }

    /// Calls `body` once on every worker, all at the same time, and waits for all. The clock stays,
    /// and no cell space ticks.
    ///
    /// It can be called between runs or in the serial phase. Between runs, a failure of `body` ends
    /// this call alone, and the World can go on.
    pub fn for_each_worker(&self, body: impl Fn(u32) -> Result + Sync) -> Result {
        self.for_each_worker_by_value(&body)
    }

    /// Each worker gets a copy of `body`, and need not fetch it from the caller's stack.
    #[inline(always)]
    pub(crate) fn for_each_worker_by_value(&self, body: impl Work + Send) -> Result {
        self.fork_and_join(move |driver| driver.step(body))
    }

    /// In a step: waits until every worker has called it, and then sees what each wrote before.
    ///
    /// A failure ends the wait at once, with an error that the step should pass on. It is a failure
    /// too if a worker leaves the step while others wait.
    pub fn barrier(&self) -> Result {
        self.workers.barrier()
    }

    /// Calls `body(worker, range)` on ranges that cover `0..count` once, and waits for all.
    ///
    /// It can be called between runs or in the serial phase. Inside a step or another loop it runs
    /// on the calling worker alone. Items must not wait for each other. Between runs, a failure of
    /// `body` ends this call alone, and the World can go on.
    #[track_caller]
    pub fn parallel_for(
        &self,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Sync,
    ) -> Result {
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, &body)
    }

    /// `site` is any number that tells this loop from others.
    #[inline(always)]
    pub(crate) fn parallel_for_at(
        &self,
        site: usize,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Send + Sync,
    ) -> Result {
        require!(count as isize >= 0, "the count of a loop is negative: {}", count as isize);
        match self.state.origin() {
            Origin::Worker(_) if count == 0 => Ok(()),
            Origin::Worker(worker) => self.state.attempt_nested(|| body(worker, 0..count)),
            _ => self.fork_and_join(
                #[inline(always)]
                move |driver| driver.parallel_for_at(site, count, body),
            ),
        }
    }
}

// Becoming the driver.
impl World {
    /// Runs `body` on the driving thread. An error from it fails the World, and the error that
    /// comes back is always the first failure.
    #[inline(always)]
    pub(crate) fn drive<T: Send>(
        &self,
        body: impl FnOnce(&Driver) -> Result<T> + Send,
    ) -> Result<T> {
        self.drive_with_scope(FailureScope::World, body)
    }

    /// Runs `body` as the driver. In the serial phase it is a part of the run that is under way.
    /// Between runs it is a call of its own, and the World outlives a failure of its workers.
    #[inline(always)]
    fn fork_and_join(&self, body: impl FnOnce(&Driver) -> Result + Send) -> Result {
        if self.state.origin() == Origin::Serial {
            // SAFETY: this thread is in the serial phase.
            unsafe { self.continue_driving(body) }
        } else {
            self.drive_with_scope(FailureScope::Call, body)
        }
    }

    #[inline(always)]
    fn drive_with_scope<T: Send>(
        &self,
        scope: FailureScope,
        body: impl FnOnce(&Driver) -> Result<T> + Send,
    ) -> Result<T> {
        let state = &*self.state;
        state.begin_driving()?;
        tsan::acquire(state);
        state.confine_failures(scope == FailureScope::Call);
        let recorder = state.recorder();
        if let Some(recorder) = recorder {
            recorder.begin_run();
        }
        // SAFETY: `begin_driving` lets in one driver at a time. It lets none into a failed World,
        // which is the only kind to lose a worker.
        let value = unsafe {
            if let Some(driver_thread) = &self.driver_thread {
                // Wrapping `body` in a closure of another type leaves the branch below as the only
                // use of its code, which is then inlined there.
                let body = |driver: &Driver| body(driver);
                let call = |context: &Context| self.attempt_as_driver(context, body);
                driver_thread.call(&self.interjection, call).flatten()
            } else {
                context::with(|context| {
                    let call = || self.attempt_as_driver(context, body);
                    state.serve(context, Origin::Serial, false, call)
                })
            }
        };
        if let Some(recorder) = recorder {
            state.end_recorded_run(recorder);
        }
        let result = state.result();
        if result.is_err() {
            self.state.outlive_confined_failures();
        }
        tsan::release(state);
        state.end_driving();
        result.map(|()| value.expect("a body that gave no value has failed the world"))
    }

    /// Runs `body` inside the run that is under way.
    ///
    /// # Safety
    /// The calling thread must be in the serial phase.
    #[inline(always)]
    unsafe fn continue_driving(&self, body: impl FnOnce(&Driver) -> Result) -> Result {
        self.state.check_process()?;
        self.state.result()?;
        // SAFETY: this thread is the driver, and it is between jobs, or it would be a worker. The
        // World has not failed, so it has lost no worker.
        context::with(|context| body(&unsafe { self.driver(context) }))
    }

    /// Gives the value of `body`, unless it failed.
    ///
    /// # Safety
    /// As for [`Self::driver`].
    #[inline(always)]
    unsafe fn attempt_as_driver<T>(
        &self,
        context: &Context,
        body: impl FnOnce(&Driver) -> Result<T>,
    ) -> Option<T> {
        // SAFETY: passed on to the caller.
        let driver = unsafe { self.driver(context) };
        let mut value = None;
        driver.state().attempt(|| {
            value = Some(body(&driver)?);
            Ok(())
        });
        if driver.state().is_failing() {
            // The library's driving thread keeps its context for the next call.
            context.take_accounted();
            self.end_failed_call();
        }
        value
    }

    /// # Safety
    /// This thread must be the World's one driver, and no worker may have been lost.
    #[inline(always)]
    unsafe fn driver<'a>(&'a self, context: &'a Context) -> Driver<'a> {
        // SAFETY: passed on to the caller.
        let dispatcher = unsafe { Dispatcher::new(&self.workers, context) };
        Driver::new(dispatcher, &self.loops, &self.attachments, &self.interjection)
    }

    /// Ends a call that has a failure, once all its workers have stopped. Even a confined failure
    /// is for good if other ranks must be told of it, or if a thread has given up a wait.
    #[cold]
    fn end_failed_call(&self) {
        let attachments = self.attachments.alive();
        let has_ranks = attachments.iter().any(|attachment| attachment.shares_stops());
        if has_ranks || self.state.has_lost_a_wait() {
            self.state.fail_for_good();
        }
        if self.state.has_failed() {
            let failures = self.state.failures();
            for attachment in attachments {
                attachment.run_failed(&failures[0].error);
            }
        }
    }

    /// Runs `body` while no run can begin. It is refused during a run, and after a failure.
    pub(crate) fn between_runs<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.state.origin() != Origin::Outside {
            return Err(Error::wrong_state("a callback cannot do this: do it between runs"));
        }
        self.state.begin_driving()?;
        scopeguard::defer!(self.state.end_driving());
        body()
    }

    /// Whether this thread drives the World, or could begin to.
    pub(crate) fn is_callers_to_drive(&self) -> bool {
        match self.state.origin() {
            Origin::Outside => !self.state.is_driven(),
            origin => origin == Origin::Serial || origin == Origin::Worker(0),
        }
    }
}

// What cell spaces and event engines need.
impl World {
    pub(crate) fn attach(&self, attachment: Weak<dyn Attachment>) {
        self.attachments.add(attachment);
    }

    pub(super) fn seeds(&self) -> &Arc<SeedRegistry> {
        &self.seeds
    }

    /// The place of a call by this thread, which is `origin` to the World.
    #[inline]
    pub(crate) fn caller(&self, origin: Origin) -> Caller {
        self.workers.callers().caller(origin, self.threads())
    }

    pub(crate) fn set_cells_ticking(&self, are_ticking: bool) {
        self.workers.callers().set_cells_ticking(are_ticking);
    }

    pub(crate) fn add_event_source(&self, source: Weak<dyn EventSource>) {
        self.event_sources.add(source);
    }

    /// A word that is 0 until the World has had an event source.
    pub(crate) fn event_sources_word(&self) -> &AtomicU32 {
        self.event_sources.was_used_word()
    }

    /// The first revision before `end` at which any event source has work.
    pub(crate) fn next_work_before(&self, end: Revision) -> Result<Option<Revision>> {
        let mut next = None;
        self.with_event_sources(|driver, sources| {
            next = event_sources::next_work_before(driver, sources, end)?;
            Ok(())
        })?;
        Ok(next)
    }

    /// Has each event source do the work of the clock's revision.
    pub(crate) fn run_event_sources(&self) -> Result {
        self.with_event_sources(|driver, sources| {
            sources.iter().try_for_each(|source| source.run(driver))
        })
    }

    /// It is refused outside the serial phase. An error from `body` fails the World.
    fn with_event_sources(
        &self,
        body: impl FnOnce(&Driver, &[Arc<dyn EventSource>]) -> Result,
    ) -> Result {
        self.state.check_process()?;
        if self.state.origin() != Origin::Serial {
            return Err(Error::wrong_state("only the serial phase can run a World's events"));
        }
        let run = |driver: &Driver| driver.serial(|| body(driver, &self.event_sources.alive()));
        // SAFETY: this thread is in the serial phase.
        unsafe { self.continue_driving(run) }
    }
}

// What checkpoints need.
impl World {
    /// Runs `body` while nothing moves, with the clock that a resumed run must begin with. In a
    /// serial phase, `next` is the revision that it has chosen so far, if that is known.
    pub(crate) fn at_rest<T>(
        &self,
        next: Option<Revision>,
        body: impl FnOnce(Clock) -> Result<T>,
    ) -> Result<T> {
        let clock = self.state.clock();
        match self.state.origin() {
            Origin::Outside => self.between_runs(|| body(clock.current())),
            Origin::Serial => {
                self.state.check_process()?;
                self.state.result()?;
                body(clock.resume_point(next)?)
            }
            origin => Err(Error::wrong_state(format!(
                "{origin} cannot do this: do it between runs, in the serial phase or in after_tick"
            ))),
        }
    }

    pub(crate) fn depend_on_clock(&self) -> ClockDependant {
        self.state.clock().new_dependant()
    }

    /// Refuses the clock of a checkpoint, if something on this World is at another moment.
    pub(crate) fn check_restorable(&self, saved: Clock) -> Result {
        let own = self.state.clock().current();
        let has_dependants = self.state.clock().has_dependants()
            || self.attachments.alive().iter().any(|attachment| attachment.depends_on_clock());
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
    pub(crate) fn restore_clock(&self, saved: Clock) {
        self.state.clock().restore(saved);
    }

    /// Whether the caller is a serial phase that has a turn: after a step, or before the first.
    pub(crate) fn is_choosing_next_revision(&self) -> bool {
        self.state.origin() == Origin::Serial
            && matches!(self.state.clock().moment(), Moment::AfterStep | Moment::Beginning)
    }

    /// Calls `listener` when the serial phase that the caller is in has returned.
    pub(crate) fn when_next_revision_is_chosen(&self, listener: Listener) {
        self.state.next_revision().add_listener(listener);
    }

    /// Runs a serial callback in another language, during which [`Self::lent_turn`] gives `turn`.
    #[inline(always)]
    pub(crate) fn lending_turn<T>(&self, turn: *mut (), callback: impl FnOnce() -> T) -> T {
        self.state.next_revision().lending_turn(turn, callback)
    }

    /// The turn of the serial callback that the caller is in, or null.
    pub(crate) fn lent_turn(&self) -> *mut () {
        if self.is_choosing_next_revision() {
            self.state.next_revision().lent_turn()
        } else {
            ptr::null_mut()
        }
    }
}

// Statistics, the timeline and the replay.
impl World {
    /// Records statistics from the next run on, and the given detail beside them.
    pub fn observe(&self, detail: Detail) -> Result {
        self.state.check_process()?;
        if self.state.is_driven() {
            return Err(Error::wrong_state("recording cannot be switched on during a run"));
        }
        self.state.start_observing(detail);
        Ok(())
    }

    /// Where the time has gone so far.
    pub fn stats(&self) -> Result<RunStats> {
        self.read_statistics(Recorder::stats)
    }

    /// One worker's part in that.
    pub fn worker_stats(&self, worker: usize) -> Result<WorkerStats> {
        let threads = self.threads();
        require!(worker < threads, "there is no worker {worker} in a world of {threads}");
        self.read_statistics(|recorder| recorder.worker_stats(worker))
    }

    /// Up to eight steps, slowest first.
    pub fn slowest_steps(&self) -> Result<Vec<SlowStep>> {
        self.read_statistics(Recorder::slowest_steps)
    }

    /// One screen that says what has limited the runs.
    pub fn report(&self) -> Result<String> {
        self.read_statistics(Recorder::report)
    }

    /// Writes the timeline so far, as Chrome trace JSON.
    pub fn write_timeline(&self, path: &Path) -> Result {
        self.recorder_with(Detail::TIMELINE, "timeline")?.write(View::Timeline, path)
    }

    /// Writes the replay so far, as one HTML page.
    pub fn write_replay(&self, path: &Path) -> Result {
        let recorder = self.recorder_with(Detail::REPLAY, "replay")?;
        for attachment in self.attachments.alive() {
            attachment.record_frame_now();
        }
        recorder.write(View::Replay, path)
    }

    /// Runs `body` as a named span of the timeline and the report.
    pub fn span<T>(&self, name: &str, body: impl FnOnce() -> T) -> T {
        let start = self.state.begin_span();
        let value = body();
        self.state.end_span(name.as_bytes(), start);
        value
    }

    fn read_statistics<T>(&self, read: impl FnOnce(&Recorder) -> T) -> Result<T> {
        let _mode = float_mode::plain();
        self.recorder_with(Detail::empty(), "statistics").map(read)
    }

    /// The recorder, if it records `detail`. The error calls that `name`.
    fn recorder_with(&self, detail: Detail, name: &str) -> Result<&Recorder> {
        self.state.check_process()?;
        let recorder = self.state.recorder().filter(|recorder| recorder.detail().contains(detail));
        recorder.ok_or_else(|| {
            Error::wrong_state(format!("the world records no {name}: ask `observe` before the run"))
        })
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.close().is_err() {
            // After a `fork`, the handles name threads that this process does not have.
            std::mem::forget(std::mem::take(&mut self.threads));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_that_was_outlived_hides_none_of_a_later_call() {
        for (culprit, own_driver) in [(1, false), (0, false), (0, true)] {
            let world = World::new(Config { own_driver, ..Config::with_threads(3) }).unwrap();
            let swallow_an_error = |worker| {
                if worker == culprit {
                    world.parallel_for(1, |_, _| Err(Error::callback("old"))).unwrap_err();
                }
                Ok(())
            };
            world.for_each_worker(swallow_an_error).unwrap_err();

            let fail_last = |worker| {
                while worker != 2 && world.is_running() {
                    std::thread::yield_now();
                }
                Err(Error::callback("new"))
            };
            world.for_each_worker(fail_last).unwrap_err();
            let origins = Vec::from_iter(world.failures().iter().map(|failure| failure.origin));
            assert_eq!(origins, [0, 1, 2].map(Origin::Worker));
        }
    }

    #[test]
    fn a_parked_worker_is_not_taken_for_stuck() {
        let log = Arc::new(|_, _: &str| {});
        let world = World::new(Config { log, ..Config::with_threads(2) }).unwrap();
        let fail_and_park = |_| {
            world.fail(Error::callback("a lock is lost"));
            State::park_this_thread();
            Ok(())
        };
        world.init_workers(fail_and_park).unwrap_err();
        world.close().unwrap();
        assert!(world.workers.heartbeats()[1].read().is_idle());
    }
}
