//! What the one thread that drives a World can do.

use super::context::{self, Context};
use super::crew::Foreman;
use super::lifetime::Shared;
use super::{FloatMode, Origin, Revision, State, World};
use crate::Result;
use crate::sync::tsan;
use std::sync::atomic::Ordering;

/// Proof of being in the serial phase of a World. It cannot leave its thread.
pub(crate) struct Driver<'a> {
    pub(super) shared: &'a Shared,
    pub(super) context: &'a Context,
    pub(super) foreman: Foreman<'a>,
    pub(super) mode: FloatMode,
}

impl World {
    /// Runs `body` on the driving thread. An error from it fails the World, and the error that
    /// comes back is always the World's first failure.
    #[inline]
    pub(crate) fn drive<T: Send>(
        &self,
        body: impl FnOnce(&Driver) -> Result<T> + Send,
    ) -> Result<T> {
        let (shared, state) = (&*self.shared, &**self.state());
        state.begin_driving()?;
        tsan::acquire(state);
        let mode = FloatMode::current();
        let (mut body, mut value) = (Some(body), None);
        let mut call = |context: &Context| {
            // SAFETY: `begin_driving` lets in one driver at a time, and none after a failure,
            // which is the only way to lose a worker.
            let driver = unsafe { Driver::new(shared, context, mode) };
            state.attempt(|| {
                value = body.take().map(|body| body(&driver)).transpose()?;
                Ok(())
            });
        };
        if state.config.own_driver {
            shared.errand.send(mode, &mut call);
        } else {
            context::with(|context| context.serve(state, Origin::Serial, false, || call(context)));
        }
        tsan::release(state);
        state.end_driving();
        state.result().map(|()| value.expect("a body that gave no value has failed the world"))
    }

    /// As [`Self::drive`], but in the serial phase it carries on with the run that is under way.
    #[inline]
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
            body(&unsafe { Driver::new(&self.shared, context, FloatMode::current()) })
        })
    }
}

impl<'a> Driver<'a> {
    /// # Safety
    /// This thread must be the World's one driver, and no worker may have been lost.
    #[inline]
    unsafe fn new(shared: &'a Shared, context: &'a Context, mode: FloatMode) -> Self {
        // SAFETY: passed on to the caller.
        Self { shared, context, mode, foreman: unsafe { shared.crew.foreman(context) } }
    }

    #[inline]
    pub fn state(&self) -> &State {
        &self.shared.state
    }

    /// The World's first failure, if it has one, in a form that the caller can pass up with `?`
    /// without its being kept a second time.
    #[inline]
    pub fn check(&self) -> Result {
        self.state().result().inspect_err(|_| self.context.account_for_failure())
    }

    /// Calls `callback` once on every worker, and waits for all of them.
    #[inline]
    pub fn step(&self, callback: &(impl Fn(u32) -> Result + Sync)) -> Result {
        // A failed world may have lost a worker, which a step would wait for.
        self.check()?;
        let shared = self.shared;
        let work = |worker| _ = shared.attempt(Origin::Worker(worker), || callback(worker));
        let own = || self.as_worker(|| work(0));
        if shared.state.config.threads == 1 {
            own();
        } else {
            self.foreman.step(self.mode, &work, own);
        }
        self.check()
    }

    /// Runs one of the user's callbacks here, in the serial phase.
    #[inline]
    pub fn serial(&self, callback: impl FnOnce() -> Result) -> Result {
        self.shared.attempt(Origin::Serial, callback);
        self.check()
    }

    #[inline]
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

    /// Ticks the attachments once, if the clock is at a later iteration than at their last tick.
    /// Call it just before that iteration's work.
    #[inline]
    pub fn tick_attachments(&self) -> Result {
        let Shared { ticked, attachments, state, .. } = self.shared;
        let (last, now) = (ticked.load(Ordering::Relaxed), state.revision().iteration);
        if now > last {
            ticked.store(now, Ordering::Relaxed);
            if attachments.any() {
                for attachment in attachments.alive() {
                    attachment.tick(self, now.abs_diff(last))?;
                }
            }
        }
        Ok(())
    }
}

impl Shared {
    /// Runs a callback under the watchdog and keeps its failure. True if it succeeded.
    #[inline]
    pub(super) fn attempt(&self, origin: Origin, callback: impl FnOnce() -> Result) -> bool {
        self.watchdog.time(origin, || self.state.attempt(callback))
    }
}
