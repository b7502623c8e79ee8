//! Notice that the library's threads are gone: after a `fork`, or late in an exit on Windows.

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Tells a process from the children that it forks.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub fn current() -> Self {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Ordering::Relaxed);
            super::thread::give_signals_back();
        }
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            super::stay_loaded();
            super::on_fork(in_child);
        });
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// Whether the threads that this process started can still run.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed) && !super::exit_has_ended_threads()
    }
}
