//! Stop requests while a tick waits for cells, and on several ranks.

use crate::ranks::*;
use crate::rig::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use worldgate::Result;
use worldgate::cells::*;
use worldgate::events::{self, Event, Events, Next};
use worldgate::world::{Outcome, Revision, Turn};

/// Has `run` stopped while the first cell is held, and then gives the rig with that cell let go.
fn stopped_at_first_cell(run: impl FnOnce(&Rig) -> Result<Outcome>) -> Rig {
    let latch = Latch::default();
    let rig = Script::default().holding(&latch, |_| true).start(plane());
    rig.add(&scattered(3));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until(|| latch.arrivals() == 1);
            rig.world.request_stop();
        });
        assert_eq!(run(&rig).unwrap(), Outcome::Stopped);
    });
    assert_eq!((rig.space.get_tick(), rig.begun(Call::AfterTick), rig.ids().len()), (0, 0, 3));
    latch.open();
    rig
}

#[test]
fn a_stop_ends_the_wait_for_cells_and_leaves_the_clock() {
    let rig = stopped_at_first_cell(|rig| rig.space.run(5));
    assert_eq!(rig.world.revision(), Revision::new(0, 0));
    assert_eq!(
        (rig.run(5).ticks, rig.world.revision().iteration, rig.finish().initialised),
        (5, 5, 3)
    );
    stopped_at_first_cell(|rig| rig.space.run(5)).finish();
}

#[test]
fn no_step_runs_before_the_tick_that_a_stop_put_off() {
    let run = |rig: &Rig| {
        let step = |_| {
            assert_eq!(rig.space.get_tick() as i64, rig.world.revision().iteration);
            Ok(())
        };
        rig.world.run(step, |turn| {
            turn.finished = turn.next.iteration == 4;
            Ok(())
        })
    };
    let rig = stopped_at_first_cell(run);
    assert_eq!((run(&rig).unwrap(), rig.finish().ticks), (Outcome::Finished, 3));
}

#[test]
fn an_event_waits_for_the_tick_that_a_stop_put_off() {
    struct Once(Arc<Space>);
    impl events::Model for Once {
        type Message = ();
        fn event(&mut self, _: &mut Event) -> Result<Next> {
            self.0.access(|all| all.remove(&[self.0.get_tick()])).map(|()| Next::SLEEP)
        }
    }
    let mut engine = None;
    let rig = stopped_at_first_cell(|rig| {
        let engine = engine.insert(Events::new(Arc::clone(&rig.world), 1));
        engine.define::<Once>("once")?;
        engine.allocate(Next::at(7, 0), Once(Arc::clone(&rig.space)))?;
        engine.run()
    });
    assert_eq!((engine.unwrap().run().unwrap(), rig.ids()), (Outcome::Finished, vec![0, 2]));
}

#[test]
fn a_rebuild_after_a_stop_wraps_what_had_left_the_box_before_it() {
    let latch = Latch::default();
    let drift = |cell: &mut Cell| {
        cell.position[..2].iter_mut().flat_map(|axis| axis.iter_mut()).for_each(|x| *x += 0.25);
        Ok(())
    };
    let script = Script::default().holding(&latch, |info| info.depth == 1).tick(drift);
    let rig = script.start(OctreeParams { period: [16.0, 0.0, 0.0], skin: 1.0, ..blocking() });
    // The split of the second tick finds one entity past the period, and one past its cell.
    rig.add(&[[15.875, 1.0], [1.0, 15.875]]).add(&spread(12)).run(1);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until(|| latch.arrivals() == 1);
            rig.world.request_stop();
        });
        assert_eq!(rig.run(1).ticks, 1);
    });
    latch.open();
    rig.add(&[[12.0, 4.0]]).run(1);
    assert_eq!(rig.positions()[0], 0.375);
}

/// The ending and the changes of a run, in which the last rank may ask for a stop in every third
/// `initialise_cell` and hold that call until the run has returned.
fn ending(ranks: usize, params: &OctreeParams, stops: bool) -> impl PartialEq + std::fmt::Debug {
    let mut endings = on_fixed_ranks(ranks, |transport| {
        let (world, returns) = (one_thread(), Arc::new(AtomicU64::new(0)));
        let stopper = (stops && transport.roster().rank + 1 == ranks).then(|| Arc::clone(&world));
        let (calls, returned) = (AtomicU64::new(0), Arc::clone(&returns));
        let script = busy_model().on(move |call, _| {
            let chosen = call == Call::Initialise && calls.fetch_add(1, SeqCst) % 3 == 0;
            if let Some(world) = stopper.as_ref().filter(|_| chosen) {
                let before = returned.load(SeqCst);
                world.request_stop();
                until(|| before == u64::MAX || returned.load(SeqCst) != before);
            }
            Ok(())
        });
        let space = start_on(&world, script, params, transport).unwrap();
        load(&space, ranks).unwrap();
        while space.get_tick() < TICKS {
            space.run(TICKS - space.get_tick()).unwrap();
            if returns.fetch_add(1, SeqCst) % 4 == 1 {
                space.gather().unwrap();
            }
        }
        assert_eq!(returns.swap(u64::MAX, SeqCst) > 1, stops);
        let (answer, stats) = finish(&space).unwrap();
        (answer, [stats.splits, stats.merges, stats.new_areas, stats.releases, stats.rebuilds])
    });
    endings.swap_remove(0)
}

#[test]
fn stops_in_waits_change_neither_the_answer_nor_the_cells() {
    let model = OctreeParams { dimensions: 2, skin: 0.6, check: true, ..small_cells() };
    let periodic = OctreeParams { period: [20.5, 20.5, 0.0], ..model.clone() };
    for params in [
        OctreeParams { flags: Flags::DISABLE_ASYNC_CELLS, ..periodic },
        OctreeParams { handover_after_ticks: 1, ..model },
    ] {
        for ranks in [1, 3] {
            assert_eq!(
                ending(ranks, &params, true),
                ending(ranks, &params, false),
                "{ranks} ranks"
            );
        }
    }
}

/// Only rank 2 asks, after three ticks.
fn stops_after_3_ticks(length: u64) {
    let ticks = on_fixed_ranks(3, |transport| {
        let world = one_thread();
        let stopper = (transport.roster().rank == 2).then(|| Arc::clone(&world));
        let script = Script::default().after(move |space| {
            stopper.iter().filter(|_| space.get_tick() == 3).for_each(|world| world.request_stop());
            Ok(())
        });
        let space = start_on(&world, script, &small_cells(), transport).unwrap();
        assert_eq!(space.run(length).unwrap(), Outcome::Stopped);
        let stopped_at = space.get_tick();
        assert_eq!(space.run(1).unwrap(), Outcome::Finished);
        stopped_at
    });
    assert_eq!(ticks, [3; 3]);
}

#[test]
fn a_stop_on_one_rank_stops_all_at_the_same_tick() {
    stops_after_3_ticks(100);
}

#[test]
fn a_stop_in_the_last_tick_is_not_left_for_the_next_run() {
    stops_after_3_ticks(3);
}

#[test]
fn a_run_with_steps_stops_on_all_ranks_at_one_revision() {
    on_fixed_ranks(3, |transport| {
        let (rank, world, steps) = (transport.roster().rank, one_thread(), AtomicU64::new(0));
        let space = start_on(&world, Script::default(), &small_cells(), transport).unwrap();
        let step = |_| {
            if rank == 2 && world.revision() == Revision::new(3, 0) {
                world.request_stop();
            }
            // A step that polls must not cut itself short in a run that goes on.
            steps.fetch_add(world.is_running().into(), SeqCst);
            Ok(())
        };
        let serial = |turn: &mut Turn| {
            let now = world.revision();
            if now.sub_iteration == 0 {
                turn.next = Revision::new(now.iteration, 1);
            }
            turn.finished = turn.next.iteration == 9;
            Ok(())
        };
        assert_eq!(world.run(step, serial).unwrap(), Outcome::Stopped);
        assert_eq!((world.revision(), steps.load(SeqCst)), (Revision::new(4, 0), 8));

        world.request_stop();
        world.cancel_stop().unwrap();
        assert_eq!(world.run(step, serial).unwrap(), Outcome::Finished);
        assert_eq!((space.get_tick(), steps.load(SeqCst)), (8, 18));

        // With no other ranks left to ask, a request is a stop again.
        world.request_stop();
        space.shut_down().unwrap();
        assert_eq!(world.run(step, serial).unwrap(), Outcome::Stopped);
    });
}

#[test]
fn a_space_that_has_been_shut_down_does_not_keep_another_from_stopping() {
    let (world, latch) = (one_thread(), Latch::default());
    let start = |script: Script| Space::new(&world, plane(), Vec::new(), script.into_model());
    let earlier = start(Script::default()).unwrap();
    earlier.shut_down().unwrap();
    let space = start(Script::default().holding(&latch, |_| true)).unwrap();
    space.access(|all| all.spawn(&[1], Values { positions: None, fields: &[] })).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until(|| latch.arrivals() == 1);
            world.request_stop();
        });
        assert_eq!((space.run(5).unwrap(), space.get_tick()), (Outcome::Stopped, 0));
    });
    latch.open();
}
