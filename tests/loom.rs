//! Explores the interleavings of the gate, the barrier, the finish gate and the lock, compiled from
//! their real files.
//!
//! Loom fails a test on a deadlock, and on two accesses to a `Plain` that nothing orders.

#[path = "../src/sync/barrier.rs"]
mod barrier;
#[path = "../src/sync/finish_gate.rs"]
mod finish_gate;
#[path = "../src/sync/gate.rs"]
#[allow(dead_code, reason = "a polling wait differs only in how long it sleeps")]
mod gate;
#[path = "../src/sync/lock.rs"]
mod lock;
#[path = "loom_platform/mod.rs"]
mod platform;
#[path = "../src/sync/reservation.rs"]
mod reservation;
#[path = "../src/sync/sleep.rs"]
mod sleep;

use barrier::{Barrier, BarrierError};
use finish_gate::FinishGate;
use gate::{Gate, Generation};
use loom::thread::{self, JoinHandle};
use platform::{AtomicU32, GaveUp, Ordering, WORLD_HAS_FAILED, Waiter, futex, reservation_slot};
use std::rc::Rc;
use std::time::Duration;

/// A number that is not atomic.
#[derive(Default)]
struct Plain(loom::cell::Cell<u32>);

impl Plain {
    fn get(&self) -> u32 {
        self.0.get()
    }

    fn increment(&self) {
        self.0.set(self.0.get() + 1);
    }
}

#[derive(Default)]
struct Fixture {
    gate: Gate,
    barrier: Barrier,
    finish_gate: FinishGate,
    lock: AtomicU32,
    input: Plain,
    outputs: [Plain; 2],
}

impl Fixture {
    /// Loom runs its threads on one real thread, and an `Rc` adds no ordering of its own.
    fn spawn<T: 'static>(
        self: &Rc<Self>,
        body: impl FnOnce(&Self) -> T + 'static,
    ) -> JoinHandle<T> {
        let fixture = Rc::clone(self);
        thread::spawn(move || body(&fixture))
    }

    fn increment_under_lock(&self) -> Result<(), GaveUp> {
        lock::acquire(&self.lock)?;
        self.input.increment();
        lock::release(&self.lock);
        Ok(())
    }

    fn meet(&self, parties: u32) -> Result<(), BarrierError> {
        self.barrier.wait(parties, &mut Waiter, || false)
    }

    fn reservations(&self) -> u64 {
        reservation_slot(&self.lock).load(Ordering::Relaxed)
    }
}

fn explore(preemptions: usize, play: fn(&Rc<Fixture>)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let fixture = Rc::<Fixture>::default();
        futex::prepare();
        assert_eq!(fixture.reservations(), 0);
        play(&fixture);
    });
}

fn join_all<const N: usize>(threads: [JoinHandle<()>; N]) {
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn an_opening_wakes_every_waiter_and_publishes_what_came_before() {
    explore(3, |fixture| {
        let waiters = [(); 2].map(|()| {
            fixture.spawn(|fixture| {
                fixture.gate.wait().unwrap();
                assert_eq!(fixture.input.get(), 1);
            })
        });
        fixture.input.increment();
        fixture.gate.open();
        join_all(waiters);
    });
}

#[test]
fn seeing_a_gate_open_publishes_too() {
    explore(3, |fixture| {
        let opener = fixture.spawn(|fixture| {
            fixture.input.increment();
            fixture.gate.open();
        });
        if fixture.gate.is_open() {
            assert_eq!(fixture.input.get(), 1);
        }
        join_all([opener]);
    });
}

#[test]
fn a_waiter_passes_a_gate_that_closes_again_at_once() {
    explore(4, |fixture| {
        let waiter = fixture.spawn(|fixture| {
            fixture.gate.wait_past(&mut Generation::default(), &mut Waiter);
            assert_eq!(fixture.input.get(), 1);
        });
        fixture.input.increment();
        fixture.gate.open();
        fixture.gate.close();
        join_all([waiter]);
        assert!(!fixture.gate.is_open());
    });
}

#[test]
fn closing_a_closed_gate_forgets_no_sleeper() {
    explore(3, |fixture| {
        let waiter = fixture.spawn(|fixture| fixture.gate.wait().unwrap());
        fixture.gate.close();
        fixture.gate.open();
        join_all([waiter]);
        assert!(fixture.gate.is_open());
    });
}

/// The protocol of a World's steps.
fn lock_step<const WORKERS: usize>(fixture: &Rc<Fixture>, steps: u32) {
    let workers: [_; WORKERS] = std::array::from_fn(|worker| {
        fixture.spawn(move |fixture| {
            let mut seen = Generation::default();
            for step in 1..=steps {
                fixture.gate.wait_past(&mut seen, &mut Waiter);
                assert_eq!(fixture.input.get(), step);
                fixture.outputs[worker].increment();
                fixture.finish_gate.leave();
            }
        })
    });
    for step in 1..=steps {
        fixture.input.increment();
        fixture.finish_gate.expect(WORKERS as u32);
        fixture.gate.pulse();
        fixture.finish_gate.wait(&mut Waiter);
        assert!(fixture.outputs[..WORKERS].iter().all(|output| output.get() == step));
    }
    join_all(workers);
}

#[test]
fn a_worker_takes_each_step_exactly_once() {
    explore(4, |fixture| lock_step::<1>(fixture, 2));
}

#[test]
fn a_step_ends_when_the_last_worker_leaves() {
    explore(2, |fixture| lock_step::<2>(fixture, 1));
}

#[test]
fn whoever_joins_a_job_is_waited_for() {
    explore(3, |fixture| {
        let helpers = [0, 1].map(|helper| {
            fixture.spawn(move |fixture| {
                if fixture.finish_gate.join() {
                    assert_eq!(fixture.input.get(), 1);
                    fixture.outputs[helper].increment();
                    fixture.finish_gate.leave();
                }
            })
        });
        fixture.input.increment();
        fixture.finish_gate.admit();
        fixture.finish_gate.stop_admitting();
        fixture.finish_gate.wait(&mut Waiter);
        fixture.input.increment();
        let outputs = fixture.outputs.each_ref().map(Plain::get);
        join_all(helpers);
        assert_eq!(fixture.outputs.each_ref().map(Plain::get), outputs);
    });
}

#[test]
fn a_barrier_publishes_what_every_party_wrote() {
    explore(2, |fixture| {
        let others = [0, 1].map(|party| {
            fixture.spawn(move |fixture| {
                fixture.outputs[party].increment();
                fixture.meet(3).unwrap();
                assert_eq!((fixture.input.get(), fixture.outputs[1 - party].get()), (1, 1));
            })
        });
        fixture.input.increment();
        fixture.meet(3).unwrap();
        assert_eq!(fixture.outputs.each_ref().map(Plain::get), [1, 1]);
        join_all(others);
    });
}

#[test]
fn nobody_runs_a_round_ahead_at_a_barrier() {
    explore(3, |fixture| {
        let other = fixture.spawn(|fixture| {
            fixture.meet(2).unwrap();
            fixture.input.increment();
            fixture.meet(2).unwrap();
        });
        fixture.input.increment();
        fixture.meet(2).unwrap();
        fixture.meet(2).unwrap();
        assert_eq!(fixture.input.get(), 2);
        join_all([other]);
    });
}

#[test]
fn breaking_a_barrier_ends_every_wait_until_it_is_reset() {
    explore(2, |fixture| {
        let waiters = [(); 2].map(|()| {
            fixture.spawn(|fixture| {
                assert_eq!(fixture.meet(3), Err(BarrierError::Broken));
                assert_eq!(fixture.input.get(), 1);
            })
        });
        fixture.input.increment();
        fixture.barrier.break_up();
        join_all(waiters);
        fixture.barrier.reset();
        assert_eq!(fixture.meet(1), Ok(()));
    });
}

/// The worker may leave the job, or the driver fall asleep, before the other has seen the round
/// end.
#[test]
fn a_party_that_has_passed_a_barrier_has_not_left_it_early() {
    explore(3, |fixture| {
        let meet = |fixture: &Fixture| {
            fixture
                .barrier
                .wait(2, &mut Waiter, || fixture.finish_gate.has_anyone_finished(1))
                .unwrap();
        };
        fixture.finish_gate.expect(1);
        let worker = fixture.spawn(move |fixture| {
            meet(fixture);
            fixture.finish_gate.leave();
        });
        meet(fixture);
        fixture.finish_gate.wait(&mut Waiter);
        join_all([worker]);
    });
}

#[test]
fn a_lock_excludes_and_leaves_no_reservation_behind() {
    explore(3, |fixture| {
        let other = fixture.spawn(|fixture| fixture.increment_under_lock().unwrap());
        fixture.increment_under_lock().unwrap();
        fixture.increment_under_lock().unwrap();
        join_all([other]);
        assert_eq!((fixture.input.get(), fixture.reservations()), (3, 0));
    });
}

#[test]
fn a_holder_cannot_retake_a_lock_that_is_reserved() {
    explore(3, |fixture| {
        lock::acquire(&fixture.lock).unwrap();
        let starved = fixture.spawn(|fixture| fixture.increment_under_lock().unwrap());
        while fixture.reservations() == 0 {
            thread::yield_now();
        }
        lock::release(&fixture.lock);
        lock::acquire(&fixture.lock).unwrap();
        assert_eq!(fixture.input.get(), 1);
        lock::release(&fixture.lock);
        join_all([starved]);
    });
}

#[test]
fn a_reservation_whose_waiter_is_gone_is_cleared() {
    explore(1, |fixture| {
        let mut dead = reservation::Reservation::new(&fixture.lock);
        assert!(dead.reserve(Duration::from_secs(1)));
        std::mem::forget(dead);
        fixture.increment_under_lock().unwrap();
        assert_eq!(fixture.reservations(), 0);
    });
}

#[test]
fn a_reservation_on_another_lock_of_the_slot_neither_delays_nor_is_lost() {
    explore(1, |fixture| {
        let other = AtomicU32::default();
        let mut starved = reservation::Reservation::new(&other);
        assert!(starved.reserve(Duration::from_secs(1)));
        let own = fixture.reservations();
        fixture.increment_under_lock().unwrap();
        assert_eq!(fixture.reservations(), own);
    });
}

#[test]
fn a_waiter_that_gives_up_never_enters() {
    explore(3, |fixture| {
        let waiter = fixture.spawn(|fixture| {
            WORLD_HAS_FAILED.with(|failed| failed.set(true));
            assert_eq!(fixture.gate.wait(), Err(GaveUp));
            fixture.increment_under_lock().is_ok()
        });
        fixture.increment_under_lock().unwrap();
        let entered = waiter.join().unwrap();
        assert_eq!((fixture.input.get(), fixture.reservations()), (1 + u32::from(entered), 0));
    });
}
