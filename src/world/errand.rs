//! Hands a call to the library's own driving thread, while the caller sleeps.

use super::FloatMode;
use super::context::Context;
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
    Posted(Borrowed, FloatMode),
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
        self.0.update(|stage| *stage = Stage::Posted(Borrowed(call), FloatMode::current()));
        self.0.wait_for(Duration::MAX, |stage| matches!(stage, Stage::Idle).then_some(()));
    }

    pub fn dismiss(&self) {
        self.0.update(|stage| *stage = Stage::Dismissed);
    }

    /// The life of the driving thread.
    pub fn serve(&self, context: &Context) {
        let done = || self.0.update(|stage| *stage = Stage::Idle);
        let take = |stage: &mut Stage| match std::mem::replace(stage, Stage::Running) {
            Stage::Posted(call, mode) => Some(Some((call, mode))),
            Stage::Dismissed => Some(None),
            other => {
                *stage = other;
                None
            }
        };
        let mut mode = FloatMode::current();
        while let Some((call, host_mode)) = self.0.wait_for(Duration::MAX, take).flatten() {
            mode.follow(host_mode);
            // SAFETY: the sender keeps the call alive, and leaves it alone, until `done`.
            context.if_parked(&done, || unsafe { (*call.0)(context) });
            done();
        }
    }
}
