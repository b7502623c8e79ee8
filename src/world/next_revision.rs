//! The revision that a serial phase is choosing. A checkpoint from that phase must resume there.

use super::clock::Moment;
use super::{Origin, Revision, World};
use crate::Result;
use crate::sync::Monitor;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

/// Is told the revision that a serial phase has chosen. Its error fails the World.
pub(crate) type Listener = Box<dyn FnOnce(Revision) -> Result + Send>;

/// Only the driving thread uses it.
#[derive(Default)]
pub(super) struct NextRevision {
    /// The turn that a callback in another language has been lent, or null.
    lent_turn: AtomicPtr<()>,
    /// Spares the step loop the mutex.
    has_listeners: AtomicBool,
    listeners: Monitor<Vec<Listener>>,
}

impl NextRevision {
    /// A serial phase has returned, and the clock goes on to `next`.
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
}

impl World {
    /// Whether the caller is a serial phase that has a turn: after a step, or before the first.
    pub(crate) fn is_choosing_next_revision(&self) -> bool {
        self.state().origin() == Origin::Serial
            && matches!(self.shared.moment.load(), Moment::AfterStep | Moment::Beginning)
    }

    /// Calls `listener` when the serial phase that the caller is in has returned.
    pub(crate) fn when_next_revision_is_chosen(&self, listener: Listener) {
        let next_revision = &self.shared.next_revision;
        next_revision.listeners.with(|listeners| listeners.push(listener));
        next_revision.has_listeners.store(true, Relaxed);
    }

    /// Runs a serial callback in another language, during which [`Self::lent_turn`] gives `turn`.
    #[inline(always)]
    pub(crate) fn lending_turn<T>(&self, turn: *mut (), callback: impl FnOnce() -> T) -> T {
        let lent_turn = &self.shared.next_revision.lent_turn;
        lent_turn.store(turn, Relaxed);
        scopeguard::defer!(lent_turn.store(null_mut(), Relaxed));
        callback()
    }

    /// The turn of the serial callback that the caller is in, or null.
    pub(crate) fn lent_turn(&self) -> *mut () {
        let lent_turn = &self.shared.next_revision.lent_turn;
        if self.is_choosing_next_revision() { lent_turn.load(Relaxed) } else { null_mut() }
    }
}
