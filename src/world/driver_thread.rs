//! Calls that one thread hands to another during a run.
//!
//! The caller of a run may hand it to the library's own driving thread, and sleep. For that call
//! the thread stands in for the caller, with its floating-point mode and its signals.
//!
//! In the other direction, any thread may hand the caller an interjection. That is how a language
//! that runs signal handlers only on its main thread gets to run them.

use super::context::Context;
use super::os::SignalMask;
use super::{Driver, FloatMode, Origin, World};
use crate::sync::Monitor;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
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
pub(super) struct DriverThread {
    stage: Monitor<Stage>,
    interjection: Monitor<Option<Box<dyn FnOnce() + Send>>>,
    /// Spares the driver the mutex. It changes only while that is held.
    has_interjection: AtomicBool,
}

impl DriverThread {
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
        self.stage.update(|stage| *stage = posted);
        let wakes = |stage: &mut Stage| {
            let is_done = matches!(stage, Stage::Idle);
            (is_done || self.has_interjection.load(Relaxed)).then_some(is_done)
        };
        while self.stage.wait_for(Duration::MAX, wakes) != Some(true) {
            self.make_interjection();
        }
    }

    fn make_interjection(&self) {
        let waiting = self.interjection.with(|waiting| {
            self.has_interjection.store(false, Relaxed);
            waiting.take()
        });
        if let Some(call) = waiting {
            // A panic must not unwind `lend`, whose call the driving thread is still using.
            drop(catch_unwind(AssertUnwindSafe(call)));
        }
    }

    pub fn dismiss(&self) {
        self.stage.update(|stage| *stage = Stage::Dismissed);
    }

    /// The life of the driving thread.
    pub fn serve(&self, context: &Context) {
        let idle_mask = SignalMask::current();
        let done = || {
            idle_mask.apply();
            self.stage.update(|stage| *stage = Stage::Idle);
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
        while let Some((call, host_mode, mask)) = self.stage.wait_for(Duration::MAX, take).flatten()
        {
            mode.follow(host_mode);
            mask.apply();
            // SAFETY: the sender keeps the call alive, and leaves it alone, until `done`.
            context.if_parked(&done, || unsafe { (*call.0)(context) });
            done();
        }
    }
}

impl World {
    /// Has the thread that called the current run, or else the next, make `call` before the next
    /// step, tick or revision. It replaces a call that is still waiting.
    pub(crate) fn interject(&self, call: impl FnOnce() + Send + 'static) {
        let driver_thread = &self.shared.driver_thread;
        driver_thread.interjection.with(|waiting| {
            *waiting = Some(Box::new(call));
            driver_thread.has_interjection.store(true, Relaxed);
        });
        // The caller may be asleep in `lend`.
        driver_thread.stage.update(|_| ());
    }
}

impl Driver<'_> {
    #[inline(always)]
    pub(super) fn has_interjection(&self) -> bool {
        self.shared.driver_thread.has_interjection.load(Relaxed)
    }

    /// Makes the interjection that is waiting, if this thread is the caller of the run.
    #[inline(always)]
    pub fn allow_interjection(&self) {
        if self.has_interjection() {
            self.make_interjection();
        }
    }

    #[cold]
    #[inline(never)]
    fn make_interjection(&self) {
        if !self.state().config.own_driver {
            // It comes at no fixed point of the run, so it has only the rights of another thread.
            self.context.act_as(Origin::Outside, self.state());
            self.shared.driver_thread.make_interjection();
            self.context.act_as(Origin::Serial, self.state());
        }
    }
}
