//! Hands a call to the library's own driving thread, while the caller sleeps.
//!
//! For that call the thread stands in for the caller, with its floating-point mode and its signals.

use super::FloatMode;
use super::context::Context;
use super::os::SignalMask;
use crate::sync::Monitor;
use std::time::Duration;

type Call<'a> = dyn FnMut(&Context) + Send + 'a;

struct Borrowed(*mut Call<'static>);

// SAFETY: the call is `Send`, and its owner does not touch it until it is done.
unsafe impl Send for Borrowed {}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Posted(Borrowed, FloatMode, SignalMask),
    Running,
    Dismissed,
}

#[derive(Default)]
pub(super) struct Errand(Monitor<Stage>);

impl Errand {
    /// Returns when the driving thread has made the call, or with nothing when it has parked
    /// inside it. Only the one thread that began driving may call this.
    #[inline(never)]
    pub fn send<T: Send>(&self, call: impl FnOnce(&Context) -> T + Send) -> Option<T> {
        let (mut call, mut value) = (Some(call), None);
        self.lend(&mut |context| value = call.take().map(|call| call(context)));
        value
    }

    fn lend(&self, call: &mut Call) {
        // SAFETY: this function does not return while the other thread can still use the call.
        let call = unsafe { std::mem::transmute::<*mut Call<'_>, *mut Call<'static>>(call) };
        let posted = Stage::Posted(Borrowed(call), FloatMode::current(), SignalMask::current());
        self.0.update(|stage| *stage = posted);
        self.0.wait_for(Duration::MAX, |stage| matches!(stage, Stage::Idle).then_some(()));
    }

    pub fn dismiss(&self) {
        self.0.update(|stage| *stage = Stage::Dismissed);
    }

    /// The life of the driving thread.
    pub fn serve(&self, context: &Context) {
        let idle_mask = SignalMask::current();
        let done = || {
            idle_mask.apply();
            self.0.update(|stage| *stage = Stage::Idle);
        };
        let take = |stage: &mut Stage| match std::mem::replace(stage, Stage::Running) {
            Stage::Posted(call, mode, mask) => Some(Some((call, mode, mask))),
            Stage::Dismissed => Some(None),
            other => {
                *stage = other;
                None
            }
        };
        let mut mode = FloatMode::current();
        while let Some((call, host_mode, mask)) = self.0.wait_for(Duration::MAX, take).flatten() {
            mode.follow(host_mode);
            mask.apply();
            // SAFETY: the sender keeps the call alive, and leaves it alone, until `done`.
            context.if_parked(&done, || unsafe { (*call.0)(context) });
            done();
        }
    }
}
