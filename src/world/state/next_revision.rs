//! The revision that a serial phase is choosing. A checkpoint from that phase must resume there.

use crate::Result;
use crate::sync::Monitor;
use crate::world::revision::Revision;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

/// Is told the revision that a serial phase has chosen. Its error fails the World.
pub type Listener = Box<dyn FnOnce(Revision) -> Result + Send>;

/// Only the driving thread uses it.
#[derive(Default)]
pub struct NextRevision {
    /// The turn that a callback in another language has been lent, or null.
    lent_turn: AtomicPtr<()>,
    /// It lets the step loop pass over an empty list without locking it.
    has_listeners: AtomicBool,
    listeners: Monitor<Vec<Listener>>,
}

impl NextRevision {
    pub fn add_listener(&self, listener: Listener) {
        self.listeners.with(|listeners| listeners.push(listener));
        self.has_listeners.store(true, Relaxed);
    }

    /// Tells the listeners that the serial phase has returned, and has chosen `next`.
    #[inline(always)]
    pub fn announce(&self, next: Revision) -> Result {
        if self.has_listeners.load(Relaxed) { self.tell_listeners(next) } else { Ok(()) }
    }

    #[cold]
    fn tell_listeners(&self, next: Revision) -> Result {
        self.has_listeners.store(false, Relaxed);
        let listeners = self.listeners.with(std::mem::take);
        listeners.into_iter().try_for_each(|listener| listener(next))
    }

    /// Runs `callback`, during which [`Self::lent_turn`] gives `turn`.
    #[inline(always)]
    pub fn lending_turn<T>(&self, turn: *mut (), callback: impl FnOnce() -> T) -> T {
        self.lent_turn.store(turn, Relaxed);
        scopeguard::defer!(self.lent_turn.store(null_mut(), Relaxed));
        callback()
    }

    pub fn lent_turn(&self) -> *mut () {
        self.lent_turn.load(Relaxed)
    }
}
