//! State that the driver holds while it runs callbacks.

use super::context;
use crate::sync::lock;
use crate::{Error, Result};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// A mutex that its holder gives back if it parks for good, so that the host can still read and
/// shut down what it guards. The state must be whole whenever a callback runs.
pub(crate) struct Guarded<T> {
    lock: AtomicU32,
    /// The holder's [`context::this_thread`], or 0.
    holder: AtomicUsize,
    state: UnsafeCell<T>,
}

// SAFETY: the lock lets one thread at a time reach the state.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub fn new(state: T) -> Self {
        Self { lock: AtomicU32::new(0), holder: AtomicUsize::new(0), state: UnsafeCell::new(state) }
    }

    pub fn with<R>(&self, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let caller = context::this_thread();
        if self.holder.load(Relaxed) == caller {
            return Err(Error::wrong_state(
                "this thread is already inside a call on the same object",
            ));
        }
        lock::acquire(&self.lock)?;
        self.holder.store(caller, Relaxed);
        let release = || {
            self.holder.store(0, Relaxed);
            lock::release(&self.lock);
        };
        // SAFETY: the lock is held. A holder that parks first waits for the workers that it lent
        // the state to, and then never runs again.
        let state = unsafe { &mut *self.state.get() };
        context::finishing_with(release, || body(state))
    }
}
