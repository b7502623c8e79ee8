//! What the one thread that drives a World can do.

use super::callers::Parallelism;
use super::context::{self, Context};
use super::lifetime::Shared;
use super::pool::Dispatcher;
use super::watchdog::{Heartbeat, Task};
use super::{FloatMode, Origin, Revision, State, Work, World};
use crate::Result;
use crate::sync::tsan;
use crate::trace::{Lap, PhaseKind};

/// Proof of being in the serial phase of a World. It cannot leave its thread.
pub(crate) struct Driver<'a> {
    pub(super) shared: &'a Shared,
    pub(super) context: &'a Context,
    pub(super) dispatcher: Dispatcher<'a>,
    state: &'a State,
    heartbeat: &'a Heartbeat,
}

impl World {
    /// Runs `body` on the driving thread. An error from it fails the World, and the error that
    /// comes back is always the first failure.
    #[inline(always)]
    pub(crate) fn drive<T: Send>(
        &self,
        body: impl FnOnce(&Driver) -> Result<T> + Send,
    ) -> Result<T> {
        let (shared, state) = (&*self.shared, self.state());
        state.begin_driving()?;
        tsan::acquire(&**state);
        let recorder = state.recorder().inspect(|recorder| recorder.begin_run());
        // SAFETY: `begin_driving` lets in one driver at a time, and none in a failed World, which
        // is the only kind to lose a worker.
        let value = unsafe {
            if state.config.own_driver {
                // A type of its own leaves the other branch the only use of its code, which is
                // then inlined.
                let body = |driver: &Driver| body(driver);
                let call = |context: &Context| Driver::new(shared, context).carry_out(body);
                shared.driver_thread.send(call).flatten()
            } else {
                context::with(|context| {
                    let call = || Driver::new(shared, context).carry_out(body);
                    context.serve(state, Origin::Serial, false, call)
                })
            }
        };
        recorder.inspect(|recorder| state.end_recorded_run(recorder));
        let result = state.result().inspect_err(|_| state.outlive_confined_failures());
        tsan::release(&**state);
        state.end_driving();
        result.map(|()| value.expect("a body that gave no value has failed the world"))
    }

    /// As [`Self::drive`], but in the serial phase it carries on with the run that is under way.
    #[inline(always)]
    pub(crate) fn drive_or_continue<T: Send>(
        &self,
        body: impl FnOnce(&Driver) -> Result<T> + Send,
    ) -> Result<T> {
        context::with(|context| {
            if context.origin_in(self.state()) != Origin::Serial {
                return self.drive(body);
            }
            self.state().check_process()?;
            self.state().result()?;
            // SAFETY: this thread is the driver, and between jobs, or it would be a worker.
            body(&unsafe { Driver::new(&self.shared, context) })
        })
    }
}

impl<'a> Driver<'a> {
    /// # Safety
    /// This thread must be the World's one driver, and no worker may have been lost.
    #[inline]
    unsafe fn new(shared: &'a Shared, context: &'a Context) -> Self {
        let (state, heartbeat) = (&*shared.state, shared.watchdog.heartbeat(0));
        // SAFETY: passed on to the caller.
        let dispatcher = unsafe { shared.pool.dispatcher(context) };
        Self { shared, context, dispatcher, state, heartbeat }
    }

    /// The value of `body`, unless it failed.
    #[inline(always)]
    fn carry_out<T>(self, body: impl FnOnce(&Driver) -> Result<T>) -> Option<T> {
        let mut value = None;
        self.state.attempt(|| body(&self).map(|result| value = Some(result)));
        if self.state.is_failing() {
            self.wind_up();
        }
        value
    }

    #[inline]
    pub fn state(&self) -> &State {
        self.state
    }

    /// The World's first failure, if it has one, in a form that the caller can pass up with `?`
    /// without its being kept a second time.
    #[inline]
    pub fn check(&self) -> Result {
        self.state().result().inspect_err(|_| self.context.account_for_failure())
    }

    /// Calls `callback` once on every worker, and waits for all of them.
    #[inline(always)]
    pub fn step(&self, callback: impl Work) -> Result {
        // A failed world may have lost a worker, which a step would wait for.
        self.check()?;
        self.step_unchecked(callback)
    }

    /// As [`Self::step`], if the caller has seen since the last job that the World has not failed.
    #[inline(always)]
    pub(super) fn step_unchecked(&self, callback: impl Work) -> Result {
        if self.state.observer.is_bare() {
            self.as_worker(|| self.attempt(Task::Step, || callback(0)));
        } else {
            self.step_together(callback);
        }
        self.check()
    }

    #[inline(never)]
    fn step_together(&self, callback: impl Work) {
        let lap = Lap::start(self.state.recorder());
        self.shared.callers.during(Parallelism::Step, || {
            self.dispatcher.step(FloatMode::outside_library(), callback, || {
                self.as_worker(|| self.attempt(Task::Step, || callback(0)));
                lap.end_share(0);
            });
        });
        self.end_phase(lap, PhaseKind::Step);
    }

    #[inline(always)]
    pub(super) fn end_phase(&self, lap: Lap, kind: PhaseKind) {
        lap.end_phase(kind, || {
            let Revision { iteration, sub_iteration } = self.state.revision();
            [iteration, sub_iteration]
        });
    }

    /// Runs a callback on this thread, under the watchdog, and keeps its failure. True if it
    /// succeeded.
    #[inline(always)]
    pub(super) fn attempt(&self, task: Task, callback: impl FnOnce() -> Result) -> bool {
        let _timing = self.heartbeat.time(task);
        self.state.attempt(callback)
    }

    /// Runs one of the user's callbacks here, in the serial phase.
    #[inline(always)]
    pub fn serial(&self, callback: impl FnOnce() -> Result) -> Result {
        self.attempt(Task::Serial, callback);
        self.check()
    }

    #[inline(always)]
    pub(super) fn as_worker<T>(&self, body: impl FnOnce() -> T) -> T {
        self.context.act_as(Origin::Worker(0), self.state());
        let result = body();
        self.context.act_as(Origin::Serial, self.state());
        result
    }

    /// Moves the clock. Attachments follow at the next [`Self::tick_attachments`].
    #[inline]
    pub fn set_revision(&self, revision: Revision) {
        self.state().set_revision(revision);
    }
}

impl Shared {
    /// The life of a worker other than 0.
    pub(super) fn serve(&self, worker: u32, context: &Context) {
        self.pool.serve(worker, context, |work| {
            let lap = Lap::start(self.state.recorder());
            // In a loop, each range of items is a task of its own inside this one.
            self.attempt(worker, Task::Step, work);
            lap.end_share(worker);
        });
    }

    /// As [`Driver::attempt`], on any worker.
    #[inline]
    pub(super) fn attempt(
        &self,
        worker: u32,
        task: Task,
        callback: impl FnOnce() -> Result,
    ) -> bool {
        let _timing = self.watchdog.heartbeat(worker).time(task);
        self.state.attempt(callback)
    }
}
