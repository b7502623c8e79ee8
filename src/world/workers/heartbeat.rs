//! Which callback a worker is in, for the watchdog to read.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Stands for a worker that is in no callback.
const IDLE: u32 = 0;

#[derive(Clone, Copy)]
pub enum CallbackKind {
    Step = 1,
    Loop,
    Serial,
}

/// Only its own worker writes it, so a callback costs three plain stores and reads no clock.
#[derive(Default)]
pub struct Heartbeat {
    /// How many callbacks have begun, wrapping.
    callbacks: AtomicU32,
    /// A [`CallbackKind`], or [`IDLE`].
    kind: AtomicU32,
}

/// A heartbeat at one moment. Two readings are equal if the worker has not moved on between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    callbacks: u32,
    kind: u32,
}

impl Reading {
    pub fn is_idle(self) -> bool {
        self.kind == IDLE
    }

    pub fn is_in(self, kind: CallbackKind) -> bool {
        self.kind == kind as u32
    }
}

impl Heartbeat {
    /// Notes that the worker is in a new callback, until the result is dropped.
    #[inline(always)]
    pub fn enter(&self, kind: CallbackKind) -> impl Drop {
        let outer = self.read();
        self.callbacks.store(outer.callbacks.wrapping_add(1), Relaxed);
        self.kind.store(kind as u32, Relaxed);
        scopeguard::guard((), move |()| self.kind.store(outer.kind, Relaxed))
    }

    /// For a worker that parks, and so never leaves its callback.
    pub fn set_idle(&self) {
        self.kind.store(IDLE, Relaxed);
    }

    #[inline(always)]
    pub fn read(&self) -> Reading {
        Reading { callbacks: self.callbacks.load(Relaxed), kind: self.kind.load(Relaxed) }
    }
}
