//! The lock, the gate, and how a thread waits. This layer knows nothing above it.
//!
//! | Part | Job |
//! |---|---|
//! | `lock`, `reservation`, `backoff` | the host's lock, its fairness, and its waiters |
//! | `gate`, `finish_gate`, `barrier` | waiting for a start, for an end, and for each other |
//! | `sleep`, `futex` | how those three put a waiter to sleep, and lose no wake-up |
//! | `waiter`, `crowding` | how they spin and yield first, and whether the machine is busy |
//! | `alarm`, `wait_timer` | giving up a wait after a failure |
//! | `monitor` | a mutex with a condition, for the library's own slow paths |
//! | `tsan` | tells a host's ThreadSanitizer about all of this |
//!
//! `lock`, `reservation`, `gate`, `finish_gate`, `barrier` and `sleep` reach the machine only
//! through `platform`, so that `tests/loom.rs` can compile the same files over loom.

mod alarm;
mod backoff;
mod barrier;
mod crowding;
mod finish_gate;
mod futex;
mod gate;
pub mod lock;
mod monitor;
mod reservation;
mod sleep;
pub(crate) mod tsan;
mod wait_timer;
mod waiter;

pub use alarm::GaveUp;
pub(crate) use alarm::{Alarm, AlarmListener};
pub(crate) use barrier::{Barrier, BarrierError};
pub(crate) use crowding::machine_is_busy;
pub(crate) use finish_gate::FinishGate;
pub use gate::Gate;
pub(crate) use gate::Generation;
pub(crate) use monitor::Monitor;
pub(crate) use wait_timer::WaitTimer;
pub(crate) use waiter::Waiter;

mod platform {
    pub(super) use super::alarm::{GaveUp, GiveUpTimer};
    pub(super) use super::backoff::{Backoff, reservation_slot};
    pub(super) use super::waiter::Waiter;
    pub(super) use super::{futex, tsan};
    pub(super) use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
}

/// The gate's test is here, because `tests/loom.rs` compiles `gate.rs` too.
#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;
    use std::time::Duration;

    #[test]
    fn steps_go_on_when_the_count_of_openings_wraps() {
        let (done, passed) = mpsc::channel();
        std::thread::spawn(move || {
            // SAFETY: a gate is one word, and this one is closed, a few openings from the wrap.
            let gate = unsafe { std::mem::transmute::<u32, Gate>(u32::MAX << 4) };
            let mut seen = Generation::default();
            for _ in 0..8 {
                gate.pulse();
                gate.wait_past(&mut seen, &mut Waiter::yielding());
            }
            done.send(())
        });
        assert_eq!(passed.recv_timeout(Duration::from_secs(60)), Ok(()));
    }
}
