//! Explores the interleavings of the gate, the barrier, the muster and the lock, compiled from their
//! real files.
//!
//! Loom fails a test on a deadlock, and on two accesses to a `Plain` that nothing orders.

#[path = "../src/sync/barrier.rs"]
mod barrier;
#[path = "../src/sync/claim.rs"]
mod claim;
#[path = "../src/sync/gate.rs"]
#[allow(dead_code, reason = "a polling wait differs only in how long it sleeps")]
mod gate;
#[path = "../src/sync/lock.rs"]
mod lock;
#[path = "../src/sync/muster.rs"]
mod muster;
#[path = "loom_platform/mod.rs"]
mod platform;
#[path = "../src/sync/sleep.rs"]
mod sleep;

use barrier::{Barrier, Unmet};
use gate::{Gate, Generation};
use loom::thread::{self, JoinHandle};
use muster::Muster;
use platform::{AtomicU32, GaveUp, Ordering, WORLD_HAS_FAILED, Waiter, claim_slot, futex};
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
struct Scene {
    gate: Gate,
    barrier: Barrier,
    muster: Muster,
    lock: AtomicU32,
    input: Plain,
    outputs: [Plain; 2],
}

impl Scene {
    /// Loom runs its threads on one real thread, and an `Rc` adds no ordering of its own.
    fn spawn<T: 'static>(
        self: &Rc<Self>,
        body: impl FnOnce(&Self) -> T + 'static,
    ) -> JoinHandle<T> {
        let scene = Rc::clone(self);
        thread::spawn(move || body(&scene))
    }

    fn increment_under_lock(&self) -> Result<(), GaveUp> {
        lock::acquire(&self.lock)?;
        self.input.increment();
        lock::release(&self.lock);
        Ok(())
    }

    fn meet(&self, parties: u32) -> Result<(), Unmet> {
        self.barrier.wait(parties, &mut Waiter, || false)
    }

    fn claims(&self) -> u64 {
        claim_slot(&self.lock).load(Ordering::Relaxed)
    }
}

fn explore(preemptions: usize, play: fn(&Rc<Scene>)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let scene = Rc::<Scene>::default();
        futex::prepare();
        assert_eq!(scene.claims(), 0);
        play(&scene);
    });
}

fn join_all<const N: usize>(threads: [JoinHandle<()>; N]) {
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn an_opening_wakes_every_waiter_and_publishes_what_came_before() {
    explore(3, |scene| {
        let waiters = [(); 2].map(|()| {
            scene.spawn(|scene| {
                scene.gate.wait().unwrap();
                assert_eq!(scene.input.get(), 1);
            })
        });
        scene.input.increment();
        scene.gate.open();
        join_all(waiters);
    });
}

#[test]
fn seeing_a_gate_open_publishes_too() {
    explore(3, |scene| {
        let opener = scene.spawn(|scene| {
            scene.input.increment();
            scene.gate.open();
        });
        if scene.gate.is_open() {
            assert_eq!(scene.input.get(), 1);
        }
        join_all([opener]);
    });
}

#[test]
fn a_waiter_passes_a_gate_that_closes_again_at_once() {
    explore(4, |scene| {
        let waiter = scene.spawn(|scene| {
            scene.gate.wait_past(&mut Generation::default(), &mut Waiter);
            assert_eq!(scene.input.get(), 1);
        });
        scene.input.increment();
        scene.gate.open();
        scene.gate.close();
        join_all([waiter]);
        assert!(!scene.gate.is_open());
    });
}

#[test]
fn closing_a_closed_gate_forgets_no_sleeper() {
    explore(3, |scene| {
        let waiter = scene.spawn(|scene| scene.gate.wait().unwrap());
        scene.gate.close();
        scene.gate.open();
        join_all([waiter]);
        assert!(scene.gate.is_open());
    });
}

/// The protocol of a World's steps.
fn lock_step<const WORKERS: usize>(scene: &Rc<Scene>, steps: u32) {
    let workers: [_; WORKERS] = std::array::from_fn(|worker| {
        scene.spawn(move |scene| {
            let mut seen = Generation::default();
            for step in 1..=steps {
                scene.gate.wait_past(&mut seen, &mut Waiter);
                assert_eq!(scene.input.get(), step);
                scene.outputs[worker].increment();
                scene.muster.leave();
            }
        })
    });
    for step in 1..=steps {
        scene.input.increment();
        scene.muster.expect(WORKERS as u32);
        scene.gate.pulse();
        scene.muster.wait(&mut Waiter);
        assert!(scene.outputs[..WORKERS].iter().all(|output| output.get() == step));
    }
    join_all(workers);
}

#[test]
fn a_worker_takes_each_step_exactly_once() {
    explore(4, |scene| lock_step::<1>(scene, 2));
}

#[test]
fn a_step_ends_when_the_last_worker_leaves() {
    explore(2, |scene| lock_step::<2>(scene, 1));
}

#[test]
fn whoever_joins_a_job_is_waited_for() {
    explore(3, |scene| {
        let helpers = [0, 1].map(|helper| {
            scene.spawn(move |scene| {
                if scene.muster.join() {
                    assert_eq!(scene.input.get(), 1);
                    scene.outputs[helper].increment();
                    scene.muster.leave();
                }
            })
        });
        scene.input.increment();
        scene.muster.admit();
        scene.muster.stop_admitting();
        scene.muster.wait(&mut Waiter);
        scene.input.increment();
        let outputs = scene.outputs.each_ref().map(Plain::get);
        join_all(helpers);
        assert_eq!(scene.outputs.each_ref().map(Plain::get), outputs);
    });
}

#[test]
fn a_barrier_publishes_what_every_party_wrote() {
    explore(2, |scene| {
        let others = [0, 1].map(|party| {
            scene.spawn(move |scene| {
                scene.outputs[party].increment();
                scene.meet(3).unwrap();
                assert_eq!((scene.input.get(), scene.outputs[1 - party].get()), (1, 1));
            })
        });
        scene.input.increment();
        scene.meet(3).unwrap();
        assert_eq!(scene.outputs.each_ref().map(Plain::get), [1, 1]);
        join_all(others);
    });
}

#[test]
fn nobody_runs_a_round_ahead_at_a_barrier() {
    explore(3, |scene| {
        let other = scene.spawn(|scene| {
            scene.meet(2).unwrap();
            scene.input.increment();
            scene.meet(2).unwrap();
        });
        scene.input.increment();
        scene.meet(2).unwrap();
        scene.meet(2).unwrap();
        assert_eq!(scene.input.get(), 2);
        join_all([other]);
    });
}

#[test]
fn breaking_a_barrier_ends_every_wait_until_it_is_mended() {
    explore(2, |scene| {
        let waiters = [(); 2].map(|()| {
            scene.spawn(|scene| {
                assert_eq!(scene.meet(3), Err(Unmet::Broken));
                assert_eq!(scene.input.get(), 1);
            })
        });
        scene.input.increment();
        scene.barrier.break_up();
        join_all(waiters);
        scene.barrier.mend();
        assert_eq!(scene.meet(1), Ok(()));
    });
}

/// The worker may leave the job, or the driver fall asleep, before the other has seen the round end.
#[test]
fn a_party_that_has_passed_a_barrier_is_no_deserter() {
    explore(3, |scene| {
        let meet = |scene: &Scene| {
            scene.barrier.wait(2, &mut Waiter, || scene.muster.has_anyone_finished(1)).unwrap();
        };
        scene.muster.expect(1);
        let worker = scene.spawn(move |scene| {
            meet(scene);
            scene.muster.leave();
        });
        meet(scene);
        scene.muster.wait(&mut Waiter);
        join_all([worker]);
    });
}

#[test]
fn a_lock_excludes_and_leaves_no_claim_behind() {
    explore(3, |scene| {
        let other = scene.spawn(|scene| scene.increment_under_lock().unwrap());
        scene.increment_under_lock().unwrap();
        scene.increment_under_lock().unwrap();
        join_all([other]);
        assert_eq!((scene.input.get(), scene.claims()), (3, 0));
    });
}

#[test]
fn a_holder_cannot_retake_a_lock_that_is_claimed() {
    explore(3, |scene| {
        lock::acquire(&scene.lock).unwrap();
        let starved = scene.spawn(|scene| scene.increment_under_lock().unwrap());
        while scene.claims() == 0 {
            thread::yield_now();
        }
        lock::release(&scene.lock);
        lock::acquire(&scene.lock).unwrap();
        assert_eq!(scene.input.get(), 1);
        lock::release(&scene.lock);
        join_all([starved]);
    });
}

#[test]
fn a_claim_whose_waiter_is_gone_is_cleared() {
    explore(1, |scene| {
        let mut dead = claim::Claim::new(&scene.lock);
        assert!(dead.stake(Duration::from_secs(1)));
        std::mem::forget(dead);
        scene.increment_under_lock().unwrap();
        assert_eq!(scene.claims(), 0);
    });
}

#[test]
fn a_claim_on_another_lock_of_the_slot_neither_delays_nor_is_lost() {
    explore(1, |scene| {
        let other = AtomicU32::default();
        let mut starved = claim::Claim::new(&other);
        assert!(starved.stake(Duration::from_secs(1)));
        let staked = scene.claims();
        scene.increment_under_lock().unwrap();
        assert_eq!(scene.claims(), staked);
    });
}

#[test]
fn a_waiter_that_gives_up_never_enters() {
    explore(3, |scene| {
        let waiter = scene.spawn(|scene| {
            WORLD_HAS_FAILED.with(|failed| failed.set(true));
            assert_eq!(scene.gate.wait(), Err(GaveUp));
            scene.increment_under_lock().is_ok()
        });
        scene.increment_under_lock().unwrap();
        let entered = waiter.join().unwrap();
        assert_eq!((scene.input.get(), scene.claims()), (1 + u32::from(entered), 0));
    });
}
