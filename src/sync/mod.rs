//! The lock, the gate, and how a thread waits. This layer knows nothing above it.
//!
//! `lock`, `reservation`, `gate`, `barrier`, `finish_gate` and `sleep` reach the machine only through
//! `platform`, so that `tests/loom.rs` can compile the same files over loom.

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

/// Here, because `tests/loom.rs` compiles `gate.rs` too.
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
