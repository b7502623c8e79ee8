//! Tells a call which event it comes from.

use super::due::Due;
use super::log::Log;
use super::object::Object;
use super::time::{Present, Time};
use crate::Result;
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::ptr;

/// What is the same for all events of a revision.
pub(super) struct RevisionContext<'a> {
    /// The address of the engine's owner, by which a call knows the events of its own engine.
    pub owner: usize,
    pub now: Time,
    pub present: Present,
    pub due: &'a Due,
    /// Several workers run the events.
    pub is_shared: bool,
}

/// The event that a thread is running.
pub(crate) struct Running<'a> {
    revision: &'a RevisionContext<'a>,
    log: RefCell<&'a mut Log>,
    /// The host keeps this at the object whose event it is.
    current: &'a Cell<*mut u8>,
    /// The object of the last event that made a request while it held a lock.
    last_with_lock: Cell<*mut u8>,
    /// The objects that this last event has scheduled while it held a lock.
    scheduled_with_lock: RefCell<FxHashSet<*mut u8>>,
}

thread_local!(static HELD_LOCKS: Cell<usize> = const { Cell::new(0) });
thread_local!(static RUNNING: Cell<*const Running<'static>> = const { Cell::new(ptr::null()) });

impl<'a> Running<'a> {
    /// Runs `events`, whose calls then go to `log`.
    #[inline]
    pub(super) fn during<T>(
        revision: &'a RevisionContext<'a>,
        log: &'a mut Log,
        current: &'a Cell<*mut u8>,
        events: impl FnOnce() -> T,
    ) -> T {
        let running = Self {
            revision,
            log: RefCell::new(log),
            current,
            last_with_lock: Cell::new(ptr::null_mut()),
            scheduled_with_lock: RefCell::default(),
        };
        let outer = RUNNING.replace(ptr::from_ref(&running).cast());
        scopeguard::defer!(RUNNING.set(outer));
        events()
    }

    /// Runs `body` with this thread's event, if it is in one.
    #[inline(always)]
    pub(super) fn with<T>(body: impl FnOnce(Option<&Running>) -> T) -> T {
        // SAFETY: the pointer is set only while `during` has the value on this thread's stack.
        body(unsafe { RUNNING.get().as_ref() })
    }

    #[inline]
    pub(super) fn owner(&self) -> usize {
        self.revision.owner
    }

    #[inline]
    pub(super) fn present(&self) -> Present {
        self.revision.present
    }

    #[inline(always)]
    pub(super) fn with_log<T>(&self, body: impl FnOnce(&mut Log) -> T) -> T {
        body(&mut self.log.borrow_mut())
    }

    #[inline]
    pub(super) fn is_event_of(&self, object: Object) -> bool {
        self.current.get() == object.address()
    }

    /// A word of this thread's, which the host keeps above 0 while an event holds a lock.
    pub fn held_locks() -> *mut usize {
        HELD_LOCKS.with(Cell::as_ptr)
    }

    /// Whether this event's request for an object must keep its real place among those of other
    /// workers. Of the events that schedule an object under a lock, the last to hold it must win.
    /// The event's later requests for that object go the same way, so that they cannot overtake.
    #[inline]
    pub(super) fn is_ordered_by_lock(&self, object: Object) -> Result<bool> {
        if !self.revision.is_shared {
            return Ok(false);
        }
        if HELD_LOCKS.get() != 0 {
            self.note_scheduled_with_lock(object)?;
            return Ok(true);
        }
        Ok(self.last_with_lock == *self.current && self.was_scheduled_with_lock(object))
    }

    #[inline(never)]
    fn note_scheduled_with_lock(&self, object: Object) -> Result {
        let mut scheduled = self.scheduled_with_lock.borrow_mut();
        if self.last_with_lock.replace(self.current.get()) != self.current.get() {
            scheduled.clear();
        }
        scheduled.try_reserve(1)?;
        scheduled.insert(object.address());
        Ok(())
    }

    #[inline(never)]
    fn was_scheduled_with_lock(&self, object: Object) -> bool {
        self.scheduled_with_lock.borrow().contains(&object.address())
    }

    /// Whether the object has an event in this revision, whether or not that has run yet.
    #[inline]
    pub(super) fn is_due(&self, object: Object) -> bool {
        object.ordinal().is_some_and(|ordinal| self.revision.due.contains(ordinal))
    }

    /// The pending time that an object had when this revision began.
    pub(super) fn time_of(&self, object: Object) -> Time {
        if self.is_due(object) { self.revision.now } else { object.time() }
    }
}
