//! The library's own driving thread, to which the caller of a run hands that run.
//!
//! The caller sleeps meanwhile, and wakes only for interjections. The driving thread stands in for
//! it, with its floating-point mode and its signal mask.

use super::interjection::Interjection;
use crate::float_mode::FloatMode;
use crate::sync::Monitor;
use crate::world::context::Context;
use crate::world::os::SignalMask;
use std::time::Duration;

type Body<'a> = dyn FnMut(&Context) + Send + 'a;

/// A call whose body lies on the stack of the sleeping caller.
struct DriverCall {
    body: *mut Body<'static>,
    mode: FloatMode,
    mask: SignalMask,
}

// SAFETY: the body is `Send`, and its owner does not touch it until the call is done.
unsafe impl Send for DriverCall {}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Posted(DriverCall),
    Running,
    Dismissed,
}

#[derive(Default)]
pub struct DriverThread {
    stage: Monitor<Stage>,
}

impl DriverThread {
    /// Has the driving thread run `body`, and gives its value. There is none if the thread has
    /// parked inside it. Only the one thread that began driving may call this.
    #[inline(never)]
    pub fn call<T: Send>(
        &self,
        interjection: &Interjection,
        body: impl FnOnce(&Context) -> T + Send,
    ) -> Option<T> {
        let mut body = Some(body);
        let mut value = None;
        self.post_and_wait(interjection, &mut |context| {
            value = body.take().map(|body| body(context));
        });
        value
    }

    fn post_and_wait(&self, interjection: &Interjection, body: &mut Body) {
        // SAFETY: this function does not return while the other thread can still use the body.
        let body = unsafe { std::mem::transmute::<*mut Body<'_>, *mut Body<'static>>(body) };
        let call = DriverCall { body, mode: FloatMode::current(), mask: SignalMask::current() };
        self.stage.update(|stage| *stage = Stage::Posted(call));
        let wake_up = |stage: &mut Stage| {
            let is_done = matches!(stage, Stage::Idle);
            (is_done || interjection.is_waiting()).then_some(is_done)
        };
        while self.stage.wait_for(Duration::MAX, wake_up) != Some(true) {
            interjection.run();
        }
    }

    /// Makes a sleeping caller look for an interjection.
    pub fn wake_caller(&self) {
        self.stage.update(|_| ());
    }

    pub fn dismiss(&self) {
        self.stage.update(|stage| *stage = Stage::Dismissed);
    }

    /// The life of the driving thread.
    pub fn serve(&self, context: &Context) {
        let idle_mask = SignalMask::current();
        let finish = || {
            idle_mask.apply();
            self.stage.update(|stage| *stage = Stage::Idle);
        };
        let mut mode = FloatMode::current();
        while let Stage::Posted(call) = self.wait_for_call_or_dismissal() {
            mode.follow(call.mode);
            call.mask.apply();
            // SAFETY: the caller keeps the body alive, and leaves it alone, until `finish`.
            context.if_parked(&finish, || unsafe { (*call.body)(context) });
            finish();
        }
    }

    fn wait_for_call_or_dismissal(&self) -> Stage {
        let take = |stage: &mut Stage| match stage {
            Stage::Idle | Stage::Running => None,
            Stage::Posted(_) | Stage::Dismissed => Some(std::mem::replace(stage, Stage::Running)),
        };
        self.stage.wait_for(Duration::MAX, take).unwrap_or(Stage::Dismissed)
    }
}
