//! A list of objects that belong to the host, which may drop them at any time.

use crate::sync::Monitor;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub(super) struct WeakList<T: ?Sized> {
    entries: Monitor<Vec<Weak<T>>>,
    /// It is 1 from the first entry on, so that a step need not lock a list that was never used.
    was_used: AtomicU32,
}

impl<T: ?Sized> WeakList<T> {
    pub fn new() -> Self {
        Self { entries: Monitor::default(), was_used: AtomicU32::new(0) }
    }

    pub fn add(&self, entry: Weak<T>) {
        self.entries.with(|entries| {
            // Removing the dead entries at every call would make the cost of many quadratic.
            if entries.len() == entries.capacity() {
                entries.retain(|kept| kept.strong_count() > 0);
                entries.reserve(entries.len());
            }
            entries.push(entry);
        });
        self.was_used.store(1, Relaxed);
    }

    /// Whether anything has ever been added.
    #[inline]
    pub fn was_used(&self) -> bool {
        self.was_used.load(Relaxed) != 0
    }

    /// The same as a word, which C can read without a call.
    pub fn was_used_word(&self) -> &AtomicU32 {
        &self.was_used
    }

    /// The objects that are alive, in the order in which they were added.
    pub fn alive(&self) -> Vec<Arc<T>> {
        self.entries.with(|entries| entries.iter().filter_map(Weak::upgrade).collect())
    }
}
