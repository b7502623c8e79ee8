//! A call that any thread hands to the caller of a run, to be made between two steps.
//!
//! That is how a language which runs signal handlers only on its main thread gets to run them.

use crate::sync::Monitor;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct Interjection {
    call: Monitor<Option<Box<dyn FnOnce() + Send>>>,
    /// It lets the step loop look without locking. It changes only while the mutex is held.
    is_waiting: AtomicBool,
}

impl Interjection {
    /// It replaces a call that is still waiting.
    pub fn set(&self, call: Box<dyn FnOnce() + Send>) {
        let replaced = self.call.with(|waiting| {
            self.is_waiting.store(true, Relaxed);
            waiting.replace(call)
        });
        // What it owns may interject as it is dropped, so the mutex must be free by now.
        drop(replaced);
    }

    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        self.is_waiting.load(Relaxed)
    }

    /// Makes the call that is waiting, if there is one.
    pub fn run(&self) {
        let call = self.call.with(|waiting| {
            self.is_waiting.store(false, Relaxed);
            waiting.take()
        });
        if let Some(call) = call {
            // A panic must not unwind the caller of a run, whose stack the driver may be using.
            drop(catch_unwind(AssertUnwindSafe(call)));
        }
    }
}
