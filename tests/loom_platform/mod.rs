//! What `src/sync` needs of the machine, modelled in loom.

pub use loom::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

#[derive(Debug, Default)]
pub struct AtomicU32(loom::sync::atomic::AtomicU32);

impl AtomicU32 {
    /// Loom does not put a store after another thread's earlier swap, so a waiter would see its
    /// own failed try at a lock for ever. It does keep swaps in one order.
    pub fn store(&self, value: u32, order: Ordering) {
        self.0.swap(value, order);
    }
}

impl std::ops::Deref for AtomicU32 {
    type Target = loom::sync::atomic::AtomicU32;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[derive(Debug, PartialEq)]
pub struct GaveUp;

/// Sets no timeout, so a lost wake-up is a deadlock.
#[derive(Default)]
pub struct GiveUpTimer {}

loom::thread_local! {
    pub static WORLD_HAS_FAILED: std::cell::Cell<bool> = std::cell::Cell::new(false);
}

impl GiveUpTimer {
    pub fn note_lock_wait(&mut self) {}

    pub fn check<T>(&mut self, _awaited: &T) -> Result<Option<Duration>, GaveUp> {
        if WORLD_HAS_FAILED.with(|failed| failed.get()) { Err(GaveUp) } else { Ok(None) }
    }
}

/// Polls once, so that both ways out of a wait are explored.
pub struct Waiter;

impl Waiter {
    pub fn yielding() -> Self {
        Self
    }

    pub fn wait<T>(&mut self, poll: impl Fn() -> Option<T>, sleep: impl FnOnce() -> T) -> T {
        poll().unwrap_or_else(sleep)
    }
}

/// Starves at its first failed probe, so that every contended wait makes a reservation.
#[derive(Default)]
pub struct Backoff {
    pauses: u64,
}

impl Backoff {
    pub fn pause(&mut self) {
        self.pauses += 1;
        loom::thread::yield_now();
    }

    pub fn starved_for(&self) -> Option<Duration> {
        (self.pauses < 2).then(|| Duration::from_millis(self.pauses + 1))
    }

    pub fn hurry(&mut self) {}
}

pub fn reservation_slot(_lock: &AtomicU32) -> &'static AtomicU64 {
    loom::lazy_static! {
        static ref SLOT: AtomicU64 = AtomicU64::new(0);
    }
    &SLOT
}

/// As in the kernel, checking the word and falling asleep are one move, and only a wake for the
/// same address that comes later ends the sleep.
pub mod futex {
    use super::{AtomicU32, Duration, Ordering};
    use loom::sync::{Condvar, Mutex};

    loom::lazy_static! {
        static ref WAKES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
        static ref WOKEN: Condvar = Condvar::new();
    }

    /// The first use of a lazy static orders threads, so a model makes it before it starts any.
    pub fn prepare() {
        let _ = (&*WAKES, &*WOKEN);
    }

    pub fn wait(word: &AtomicU32, expected: u32, _timeout: Option<Duration>) {
        let mut wakes = WAKES.lock().unwrap();
        if word.load(Ordering::Relaxed) == expected {
            let earlier = wakes.len();
            while !wakes[earlier..].contains(&std::ptr::from_ref(word).addr()) {
                wakes = WOKEN.wait(wakes).unwrap();
            }
        }
    }

    pub fn wake_all(word: *const AtomicU32) {
        WAKES.lock().unwrap().push(word.addr());
        WOKEN.notify_all();
    }
}

pub mod tsan {
    pub fn acquire<T>(_object: &T) {}
    pub fn release<T>(_object: &T) {}
}
