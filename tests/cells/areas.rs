//! Areas that are ready in time: look-ahead, waits, and spare areas.

use crate::ranks::{on_fixed_ranks, on_ranks, start};
use crate::rig::*;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use worldgate::cells::*;
use worldgate::world::{Config, Origin};
use worldgate::{Error, ErrorKind, Result};

/// The lowest corner and the requested tick of each of some areas.
type Areas = Vec<([f64; 2], u64)>;

/// Looks five ticks ahead, whatever the timing.
fn five_ahead() -> OctreeParams {
    OctreeParams { handover_after_ticks: 5, split_at: 100.0, ..plane() }
}

/// Moves every entity by `step` in each tick, and verifies that it is in its own cell's area.
fn moving(step: [f64; 2]) -> Script {
    Script::default().tick(move |cell| {
        for (axis, step) in step.into_iter().enumerate() {
            for coordinate in cell.position[axis].iter_mut() {
                assert!((cell.info.min[axis]..cell.info.max[axis]).contains(coordinate));
                *coordinate += step;
            }
        }
        Ok(())
    })
}

/// Notes each call with its area's corner and requested tick.
fn logging(script: Script) -> (Script, impl Fn(Call) -> Areas) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&log);
    let script = script.on(move |call, info| {
        let entry = info.map(|info| (call, [info.min[0], info.min[1]], info.requested_tick));
        record.lock().unwrap().extend(entry);
        Ok(())
    });
    let calls = move |call| {
        let log = log.lock().unwrap();
        log.iter().filter(|entry| entry.0 == call).map(|entry| (entry.1, entry.2)).collect()
    };
    (script, calls)
}

/// Lets the background thread catch up after each tick, as it would in a paced run.
fn run_at_leisure(rig: &Rig, ticks: u64) -> Stats {
    for _ in 0..ticks {
        rig.run(1);
        until(|| {
            let stats = rig.stats();
            stats.initialised - stats.deinitialised == stats.live + stats.spare_areas
        });
    }
    rig.stats()
}

#[test]
fn an_area_is_asked_for_a_set_number_of_ticks_before_the_arrival_and_activated_at_it() {
    let (script, calls) = logging(moving([1.0, 0.0]));
    let rig = script.start(five_ahead());
    rig.add(&[[0.0, 1.0]]);
    run_at_leisure(&rig, 16);
    assert_eq!(calls(Call::Initialise), [([0.0, 0.0], 0), ([16.0, 0.0], 11)]);
    assert_eq!((calls(Call::Activate).len(), rig.stats().spare_areas), (1, 1));
    let stats = run_at_leisure(&rig, 20);
    assert_eq!(calls(Call::Activate), [([0.0, 0.0], 0), ([16.0, 0.0], 11), ([32.0, 0.0], 27)]);
    assert_eq!((stats.paused_ticks, stats.look_aheads), (0, 2));
    rig.finish();
}

#[test]
fn a_convoy_never_waits_in_any_direction_nor_across_a_periodic_edge() {
    let convoy = Vec::from_iter((0..25).map(|n| [n % 5, n / 5].map(|place| f64::from(place + 6))));
    for step in [[0.5, 0.0], [0.5, 0.5], [-0.25, 0.625], [-0.5, -0.125]] {
        for period in [[0.0; 3], [50.0, 70.0, 0.0]] {
            let rig = moving(step).start(OctreeParams { period, ..five_ahead() });
            let stats = run_at_leisure(rig.add(&convoy), 200);
            assert!(stats.new_areas > 5 && stats.paused_ticks == 0, "{step:?}: {stats:?}");
            rig.finish();
        }
    }
}

#[test]
fn with_default_settings_the_next_area_is_initialised_while_ticks_go_on() {
    let latch = Latch::default();
    let rig = moving([1.0, 0.0]).holding(&latch, |info| info.min[0] > 0.0).start(plane());
    rig.add(&[[0.0, 1.0]]).run(1);
    // The walker is put back before it arrives, until the pace of the ticks has let it be foreseen.
    until(|| {
        if rig.positions()[0] == 15.0 {
            rig.put(0, [0.0, 1.0]);
        }
        rig.run(1).look_aheads > 0 && latch.arrivals() > 0
    });
    assert_eq!((rig.stats().paused_ticks, rig.begun(Call::Activate)), (0, 1));
    latch.open();
    rig.finish();
}

#[test]
fn a_crowd_that_only_jitters_asks_for_no_area() {
    let jitter = |cell: &mut Cell| {
        let step = if cell.tick.is_multiple_of(2) { 0.5 } else { -0.5 };
        cell.position[0].iter_mut().for_each(|x| *x += step);
        Ok(())
    };
    let params = OctreeParams { handover_after_ticks: 1000, ..five_ahead() };
    let rig = Script::default().tick(jitter).start(params);
    assert_eq!(rig.add(&[[7.75, 1.0], [7.75, 9.0]]).run(100).look_aheads, 0);
}

#[test]
fn an_entity_that_takes_the_row_of_a_removed_one_has_not_moved() {
    let remove_first = |cell: &mut Cell| cell.actions.remove(0);
    let rig = Script::default().tick(remove_first).start(five_ahead());
    let line = Vec::from_iter((1..16).map(|x| [f64::from(x), 8.0]));
    assert_eq!(rig.add(&line).run(10).look_aheads, 0);
}

#[test]
fn a_look_ahead_does_not_take_the_worker_of_an_area_that_is_needed_sooner() {
    let steps = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]];
    let (script, calls) = logging(Script::default().tick(move |cell| {
        for (row, &id) in cell.ids.iter().enumerate() {
            (0..2).for_each(|axis| cell.position[axis][row] += steps[id as usize][axis]);
        }
        Ok(())
    }));
    // One worker is live and one stays free, which leaves two for the three areas.
    let rig = script.start(OctreeParams { max_workers: 4, ..five_ahead() });
    let stats = run_at_leisure(rig.add(&[[8.0, 1.0], [1.0, 7.0], [9.0, 1.0]]), 7);
    let corners = Vec::from_iter(calls(Call::Initialise).into_iter().map(|(corner, _)| corner));
    assert_eq!((corners, stats.look_aheads), (vec![[0.0, 0.0], [16.0, 0.0], [0.0, 16.0]], 2));
    rig.finish();
}

#[test]
fn after_a_jump_the_tick_waits_for_the_area_and_is_counted() {
    let latch = Latch::default();
    let rig = moving([0.0; 2]).holding(&latch, |info| info.min[0] > 0.0).start(plane());
    rig.add(&spread(2)).run(3);
    rig.put(0, [500.0, 3.0]);
    let stats = std::thread::scope(|scope| {
        scope.spawn(|| {
            until(|| latch.arrivals() == 1);
            assert_eq!(rig.space.get_tick(), 3);
            latch.open();
        });
        rig.run(2)
    });
    assert_eq!((stats.strays, stats.new_areas, rig.owner(0).min[0]), (0, 2, 496.0));
    assert!(stats.paused_ticks <= 1);
}

#[test]
fn a_model_that_knows_nothing_of_its_area_never_waits_for_one() {
    struct Plain;
    impl Model for Plain {
        fn create_state(&self) -> Result<Box<dyn UserState>> {
            Ok(Box::new(Plain))
        }
        fn has_area_state(&self) -> bool {
            false
        }
    }
    impl UserState for Plain {
        fn cell_tick(&mut self, cell: &mut Cell) -> Result {
            cell.position[0].iter_mut().for_each(|x| *x += 5.0);
            Ok(())
        }
    }
    let params = OctreeParams { max_workers: 1, ..plane() };
    let space = Space::new(&crate::ranks::one_thread(), params, Vec::new(), Plain).unwrap();
    space.access(|all| all.spawn(&[1], at(&[[0.0; 2]]))).and_then(|()| space.run(20)).unwrap();
    let stats = space.access(|all| Ok(all.stats())).unwrap();
    assert_eq!((stats.strays, stats.paused_ticks, stats.look_aheads), (1, 0, 0));
}

#[test]
fn the_failure_of_a_look_ahead_waits_for_an_arrival() {
    for arrives in [false, true] {
        let script = moving([1.0, 0.0]).on(|call, info| match (call, info) {
            (Call::Initialise, Some(info)) if info.min[0] > 0.0 => {
                Err(Error::callback("off the map"))
            }
            _ => Ok(()),
        });
        let rig = script.start(five_ahead());
        rig.add(&[[0.0, 1.0]]).run(12);
        until(|| rig.begun(Call::Initialise) == 2);
        rig.run(4);
        if arrives {
            assert_fails(rig.space.run(1), ErrorKind::CallbackFailed, "off the map");
            assert_eq!(rig.world.failures()[0].origin, Origin::Background);
        } else {
            rig.remove(0..1);
            rig.run(30);
        }
        assert_eq!(
            (rig.world.failures().len(), rig.begun(Call::Initialise)),
            (arrives.into(), 2 + u64::from(arrives))
        );
        rig.finish();
    }
}

#[test]
fn an_area_that_could_not_be_loaded_ahead_is_loaded_at_the_arrival() {
    let has_failed = AtomicBool::new(false);
    let script = moving([1.0, 0.0]).on(move |call, info| {
        let is_ahead = call == Call::Initialise && info.is_some_and(|info| info.min[0] > 0.0);
        if is_ahead && !has_failed.swap(true, SeqCst) {
            return Err(Error::callback("not there yet"));
        }
        Ok(())
    });
    let rig = script.start(five_ahead());
    rig.add(&[[0.0, 1.0]]).run(12);
    until(|| rig.begun(Call::Destroy) == 1);
    assert_eq!((rig.run(8).new_areas, rig.positions()[0]), (2, 20.0));
    rig.finish();
}

#[test]
fn a_lock_that_a_failed_look_ahead_left_held_ends_the_run_and_does_not_hang_it() {
    static MAP: AtomicU32 = AtomicU32::new(0);
    let script = moving([1.0, 0.0]).on(|call, info| match (call, info) {
        (Call::Initialise, Some(info)) if info.min[0] > 0.0 => {
            worldgate::world::acquire(&MAP)?;
            Err(Error::callback("off the map"))
        }
        _ => Ok(()),
    });
    let (stuck_after, grace) = (Duration::from_millis(100), Duration::from_millis(1));
    let config = Config { stuck_after, grace, log: Arc::new(|_, _| {}), ..Config::with_threads(1) };
    let rig = script.try_start(config, five_ahead(), Vec::new()).unwrap();
    rig.add(&[[0.0, 1.0]]).run(12);
    until(|| rig.begun(Call::Destroy) == 1);
    let error = rig.world.init_workers(|_| Ok(worldgate::world::acquire(&MAP)?)).unwrap_err();
    assert!(error.to_string().contains("left held by this failure: off the map"), "{error}");
}

#[test]
fn a_look_ahead_gives_its_worker_to_a_real_change() {
    let (script, calls) = logging(moving([1.0, 0.0]));
    let rig = script.start(OctreeParams { max_workers: 4, ..five_ahead() });
    rig.add(&[[0.0, 1.0]]);
    assert_eq!(run_at_leisure(&rig, 13).spare_areas, 1);
    let stats = rig.add(&[[0.0, 100.0], [0.0, 200.0]]).run(1);
    assert_eq!((stats.live, stats.starved_ticks), (3, 0));
    rig.remove(1..3);
    rig.add(&[[0.0, 300.0]]).run(1);
    assert!(calls(Call::Activate).iter().all(|(corner, _)| corner[0] == 0.0));
    rig.finish();
}

#[test]
fn ten_laps_through_twenty_areas_load_and_activate_each_once() {
    for flags in [Flags::empty(), Flags::ALLOW_STRAYS, Flags::DISABLE_ASYNC_CELLS] {
        let lap = |cell: &mut Cell| {
            cell.position[0].iter_mut().for_each(|x| *x += 4.0);
            Ok(())
        };
        let params = OctreeParams { flags, period: [320.0, 16.0, 0.0], ..plane() };
        let rig =
            Script::default().tick(lap).start(OctreeParams { handover_after_ticks: 2, ..params });
        rig.add(&[[0.0, 1.0]]).run(80);
        for _ in 80..800 {
            let stats = rig.run(1);
            assert!(stats.strays == 0 && stats.live <= 4, "{flags:?}: {stats:?}");
        }
        assert_eq!((rig.finish().initialised, rig.begun(Call::Activate)), (20, 20));
    }
}

#[test]
fn spare_areas_are_at_most_64_more_than_the_live_cells_and_the_oldest_goes_first() {
    let (script, calls) = logging(moving([16.0, 0.0]));
    let rig = script.start(blocking());
    let stats = run_at_leisure(rig.add(&[[0.0, 1.0]]), 100);
    assert_eq!((stats.live, stats.spare_areas, stats.deinitialised), (9, 72, 19));
    let corners = calls(Call::Deinitialise).into_iter().map(|(corner, _)| corner[0] / 16.0);
    assert!(corners.eq((0..19).map(f64::from)));
    rig.finish();
}

#[test]
fn a_split_takes_turns_with_new_areas_that_never_cease() {
    let (latch, depths) = (Latch::default(), Arc::new(Mutex::new(Vec::new())));
    let (held, record) = (latch.clone(), Arc::clone(&depths));
    let script = Script::default().on(move |call, info| {
        if let Some(info) = info.filter(|info| call == Call::Initialise && info.requested_tick > 0)
        {
            record.lock().unwrap().push(info.depth);
            held.wait();
        }
        Ok(())
    });
    let rig = script.start(straying());
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    rig.add(&scattered(50)[1..]).run(1);
    latch.open();
    rig.run_until(|stats| stats.splits == 1);
    assert_eq!(depths.lock().unwrap()[..7], [1, 0, 1, 0, 1, 0, 1]);
}

#[test]
fn ranks_look_ahead_as_one_process_does() {
    let convoys = Vec::from_iter((0..6).map(|n| [1.0, f64::from(n) * 16.0]));
    let history = |ranks| {
        on_fixed_ranks(ranks, |transport| {
            let params = OctreeParams { split_at: 1.5, merge_at: 0.0, ..five_ahead() };
            let space = start(moving([0.5, 0.0]), &params, transport).unwrap();
            if space.roster().rank == 0 {
                space.access(|all| all.spawn_fresh(convoys.len(), at(&convoys))).unwrap();
            }
            space.run(100).unwrap();
            let stats = space.access(|all| Ok(all.stats())).unwrap();
            (stats.new_areas, stats.look_aheads, stats.spare_areas, stats.live)
        })
    };
    assert_eq!(history(1), [(24, 18, 12, 12)]);
    assert_eq!(history(3), [(24, 18, 12, 12); 3]);
}

#[test]
fn a_tick_that_runs_out_of_workers_waits_for_new_ranks_and_ends_the_run_without_them() {
    for recruiting_works in [true, false] {
        let recruit =
            move |_| if recruiting_works { Ok(()) } else { Err(Error::callback("no room")) };
        let endings = on_ranks((1, 2), Arc::new(recruit), |transport| {
            if transport.roster().is_recruit && !recruiting_works {
                return Err(Error::callback("never started"));
            }
            let params = OctreeParams { max_workers: 10, ..five_ahead() };
            let space = start(moving([0.0; 2]), &params, transport)?;
            if space.roster().rank == 0 {
                space.access(|all| all.spawn_fresh(8, at(&scattered(8))))?;
            }
            space.run(3 - space.get_tick())?;
            space.access(|all| Ok((all.stats().live, all.stats().entities, all.stats().ranks)))
        });
        if recruiting_works {
            assert!(endings.into_iter().all(|ending| ending.unwrap() == (8, 8, 2)));
        } else {
            assert_fails(
                endings.into_iter().next().unwrap(),
                ErrorKind::PoolExhausted,
                "ALLOW_STRAYS",
            );
        }
    }
}

#[test]
fn spare_areas_keep_to_their_limit_while_cells_merge() {
    let params = OctreeParams { split_at: 2.0, merge_at: 1.5, check: false, ..blocking() };
    let rig = Script::default().start(params);
    let crowd = (0..256).map(|id| [f64::from(id % 16) + 0.5, f64::from(id / 16) + 0.5]);
    let loners = (256..556).map(|id| [16.0 * f64::from(id), 0.0]);
    rig.add(&Vec::from_iter(crowd.chain(loners))).run(10);
    rig.remove(256..556);
    assert!(rig.run(12).spare_areas > 128);
    rig.remove(1..256);
    for _ in 0..60 {
        let Stats { live, spare_areas, .. } = rig.run(1);
        assert!(spare_areas <= live + 64, "{spare_areas} beside {live}");
    }
    assert_eq!(rig.stats().live, 1);
}
