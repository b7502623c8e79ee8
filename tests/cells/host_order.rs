//! What the host does from several workers at once does not follow the timing of threads.

use crate::rig::*;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use worldgate::cells::*;
use worldgate::events::{self, Event, Events, Next};
use worldgate::{ErrorKind, Result};

const WORKERS: u32 = 3;

/// A space on [`WORKERS`] threads, and the numbers that its one entity has been sent.
fn listener() -> (Rig, Arc<Mutex<Vec<u32>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&heard);
    let script = Script::default().tick(move |cell| {
        let numbers = cell.inbox.iter().map(|it| u32::from_ne_bytes(it.data.try_into().unwrap()));
        log.lock().unwrap().extend(numbers);
        Ok(())
    });
    let rig = script.start_with(WORKERS as usize, plane(), Vec::new());
    rig.add(&[[1.0, 1.0]]);
    (rig, heard)
}

/// Odd numbers go to a region, which the outbox keeps apart.
fn tell(space: &Space, number: u32) -> Result {
    let ball = Address::Ball { centre: [1.0, 1.0, 0.0], radius: 1.0 };
    let to = if number.is_multiple_of(2) { Address::Entity(0) } else { ball };
    space.access(|all| all.send(to, &number.to_ne_bytes()))
}

/// Runs one step in which the workers take turns, the highest first.
fn step_backwards(rig: &Rig, work: impl Fn(u32) -> Result + Sync) -> Result {
    let left = AtomicU32::new(WORKERS);
    rig.world.init_workers(|worker| {
        until(|| left.load(SeqCst) == worker + 1);
        let result = work(worker);
        left.store(worker, SeqCst);
        result
    })
}

#[test]
fn messages_of_a_step_are_ordered_by_worker() {
    let (rig, heard) = listener();
    for first in [0, 7] {
        tell(&rig.space, first).unwrap();
        let twice = |worker| (1..3).try_for_each(|nth| tell(&rig.space, first + 2 * worker + nth));
        step_backwards(&rig, twice).unwrap();
    }
    rig.run(1);
    assert_eq!(*heard.lock().unwrap(), Vec::from_iter(0..14));
}

#[test]
fn messages_from_before_a_barrier_come_before_those_from_after_it() {
    let (rig, heard) = listener();
    for first in [0, 3 * WORKERS] {
        let three_phases = |worker| {
            (0..3).try_for_each(|phase| {
                tell(&rig.space, first + phase * WORKERS + worker)?;
                if phase < 2 { rig.world.barrier() } else { Ok(()) }
            })
        };
        rig.world.for_each_worker(three_phases).unwrap();
    }
    rig.run(1);
    assert_eq!(*heard.lock().unwrap(), Vec::from_iter(0..6 * WORKERS));
}

#[test]
fn workers_can_spawn_fresh_ids_in_turn_between_barriers() {
    let rig = listener().0;
    let in_turn = |worker| {
        (0..WORKERS).try_for_each(|turn| {
            if turn == worker {
                rig.space.access(|all| all.spawn_fresh(1, Values::default()))?;
            }
            rig.world.barrier()
        })
    };
    rig.world.for_each_worker(in_turn).unwrap();
    assert_eq!(rig.ids(), [0, 1, 2, 3]);
}

#[test]
fn a_hash_in_the_middle_of_a_step_leaves_its_messages_in_that_order() {
    let (rig, heard) = listener();
    let hash_and_tell = |worker| rig.space.state_hash().and_then(|_| tell(&rig.space, worker));
    step_backwards(&rig, hash_and_tell).unwrap();
    rig.run(1);
    assert_eq!(*heard.lock().unwrap(), [0, 1, 2]);
}

#[test]
fn messages_of_a_loop_are_ordered_by_item() {
    let (rig, heard) = listener();
    let has_sent = Latch::default();
    let body = |_, items: std::ops::Range<usize>| {
        // The first loop of a call site is always shared, so another worker comes.
        if items.start == 0 {
            has_sent.wait();
        }
        items.into_iter().try_for_each(|item| tell(&rig.space, item as u32))?;
        has_sent.open();
        Ok(())
    };
    rig.world.parallel_for(3000, body).unwrap();
    rig.run(1);
    assert_eq!(*heard.lock().unwrap(), Vec::from_iter(0..3000));
}

#[test]
fn messages_of_events_are_ordered_by_agent_and_one_of_them_may_spawn() {
    struct Teller(Arc<Space>, u32);
    impl events::Model for Teller {
        type Message = ();
        fn event(&mut self, event: &mut Event) -> Result<Next> {
            for _ in (0..2).filter(|_| self.1 == 2500) {
                self.0.access(|all| all.spawn_fresh(1, at(&[[9.0, 9.0]])))?;
            }
            tell(&self.0, self.1).map(|()| event.after(1))
        }
    }
    let (rig, heard) = listener();
    let events = Events::new(Arc::clone(&rig.world), 0);
    events.define::<Teller>("teller").unwrap();
    for number in 0..3000 {
        events.allocate(Next::at(0, 0), Teller(Arc::clone(&rig.space), number)).unwrap();
    }
    events.run_until(6).unwrap();
    assert_eq!(*heard.lock().unwrap(), Vec::from_iter(0..3000).repeat(5));
    assert_eq!(rig.ids(), Vec::from_iter(0..13));
}

#[test]
fn fresh_ids_in_a_loop_are_refused_to_a_second_range() {
    let (rig, has_spawned) = (listener().0, Latch::default());
    let body = |_, items: std::ops::Range<usize>| {
        if items.start == 0 {
            has_spawned.wait();
        }
        let fresh = rig.space.access(|all| all.spawn_fresh(1, Values::default()));
        has_spawned.open();
        fresh.map(drop)
    };
    assert_fails(rig.world.parallel_for(3000, body), ErrorKind::WrongState, "timing of threads");
    assert_eq!(rig.ids(), [0, 1]);
}

#[test]
fn fresh_ids_in_a_step_are_for_one_worker_alone() {
    let fresh = |rig: &Rig| rig.space.access(|all| all.spawn_fresh(1, Values::default())).map(drop);
    let with_id = |rig: &Rig, id| rig.space.access(|all| all.spawn(&[id], Values::default()));
    let rig = listener().0;
    step_backwards(&rig, |worker| with_id(&rig, 10 + u64::from(worker))).unwrap();
    // Ids below the fresh ones do not move those.
    let mixed =
        |worker| if worker == 1 { fresh(&rig) } else { with_id(&rig, 1 + u64::from(worker)) };
    step_backwards(&rig, mixed).unwrap();
    assert_eq!(rig.ids(), [0, 1, 3, 10, 11, 12, 13]);

    for fresh_workers in [0..3, 0..1, 2..3] {
        let rig = listener().0;
        let race = |worker| match fresh_workers.contains(&worker) {
            true => fresh(&rig),
            false => with_id(&rig, 10 + u64::from(worker)),
        };
        assert_fails(step_backwards(&rig, race), ErrorKind::WrongState, "timing of threads");
    }
}

#[test]
fn a_cell_may_read_another_space_but_only_after_tick_may_change_it() {
    let (rig, heard) = listener();
    let (in_tick, afterwards) = (Arc::clone(&rig.space), Arc::clone(&rig.space));
    let script = Script::default().after(move |_| tell(&afterwards, 2)).tick(move |_| {
        let refused = |change: fn(&mut Entities) -> Result| {
            assert_fails(in_tick.access(change), ErrorKind::WrongState, "another space");
        };
        refused(|all| all.send(Address::Entity(0), &[]));
        refused(|all| all.spawn(&[9], Values::default()));
        refused(|all| all.spawn_fresh(1, Values::default()).map(drop));
        refused(|all| all.set(&[0], at(&[[2.0, 2.0]])));
        refused(|all| all.remove(&[0]));
        assert_eq!(in_tick.access(|all| Ok(all.count()))?, 1);
        Ok(())
    });
    let other = Space::new(&rig.world, plane(), Vec::new(), script.into_model()).unwrap();
    other.access(|all| all.spawn(&[1], Values::default())).unwrap();
    rig.run(3);
    assert_eq!(*heard.lock().unwrap(), [2, 2]);
}
