//! The pool of cell workers, and what happens when it runs out.

use crate::rig::*;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use worldgate::ErrorKind;
use worldgate::cells::*;

const BLOCKING: Flags = Flags::DISABLE_ASYNC_CELLS;
const UNFORCED: Flags = Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE;

fn has_no_strays(flags: Flags) -> bool {
    flags.difference(UNFORCED) != Flags::ALLOW_STRAYS
}

fn with_each_flags(max_workers: usize, test: impl Fn(Flags, &Rig)) {
    for flags in (0..16).map(Flags::from_bits_truncate) {
        println!("{flags:?}");
        let rig = Script::default().start(OctreeParams { flags, max_workers, ..plane() });
        test(flags, &rig);
        rig.finish();
    }
}

/// The error comes between two ticks, and leaves every entity as it was.
#[track_caller]
fn assert_exhausted(rig: &Rig) {
    let (ticked, positions) = (rig.begun(Call::Tick), rig.positions());
    assert_fails(rig.space.run(1), ErrorKind::PoolExhausted, "max_workers");
    assert_eq!((rig.begun(Call::Tick), rig.positions()), (ticked, positions));
}

#[test]
fn a_split_without_workers_waits_unless_both_strict_flags_are_set() {
    with_each_flags(4, |flags, rig| {
        rig.add(&spread(12)).run(1);
        if flags.contains(BLOCKING | UNFORCED) {
            return assert_exhausted(rig);
        }
        let stats = rig.run(30);
        assert_eq!((stats.splits, stats.waiting_changes, stats.starved_ticks), (0, 1, 30));
    });
}

#[test]
fn a_new_area_without_workers_waits_only_if_strays_are_allowed() {
    with_each_flags(3, |flags, rig| {
        rig.add(&spread(5)).run(1);
        (1..5).for_each(|id| rig.put(id, [100.0 * id as f64, 0.0]));
        if has_no_strays(flags) {
            return assert_exhausted(rig);
        }
        let cells = if flags.contains(UNFORCED) { 3 } else { 2 };
        rig.run_until(|stats| stats.live == cells);
        let stats = rig.run(30);
        assert_eq!(
            (stats.live, stats.strays, stats.waiting_changes),
            (cells, 5 - cells, 5 - cells)
        );
    });
}

#[test]
fn running_out_of_workers_does_not_depend_on_whether_a_split_has_finished() {
    for handover_after_ticks in [1, 1000] {
        let flags = Flags::DISABLE_ASYNC_NEW_AREA_CELLS | UNFORCED;
        let params = OctreeParams { flags, max_workers: 5, handover_after_ticks, ..plane() };
        let rig = Script::default().start(params);
        rig.add(&spread(12)).run(4);
        (1..3).for_each(|id| rig.put(id, [100.0 * id as f64, 0.0]));
        assert_exhausted(&rig);
        rig.finish();
    }
}

#[test]
fn where_a_split_can_end_the_run_a_slow_one_has_the_outcome_of_a_quick_one() {
    for slow in [false, true] {
        let (latch, flags) = (Latch::default(), Flags::DISABLE_ASYNC_NEW_AREA_CELLS | UNFORCED);
        let script = Script::default().holding(&latch, |info| info.depth > 0);
        let rig = script.start(OctreeParams { flags, max_workers: 5, ..plane() });
        rig.add(&spread(12)).run(2);
        if !slow {
            latch.open();
            until(|| rig.stats().initialised == 5);
        }
        // The load falls too little for a merge, and enough for a split to be dropped.
        rig.run(2);
        rig.remove(5..12);
        rig.run(1);
        latch.open();
        assert_eq!(rig.run(20).discarded, 1);
        assert_eq!(rig.add(&[[100.0, 0.0], [200.0, 0.0]]).run(1).live, 3);
        rig.finish();
    }
}

#[test]
fn an_area_that_was_left_gives_up_its_workers_whether_or_not_it_had_split() {
    for ticks in [1, 9] {
        let flags = Flags::DISABLE_ASYNC_NEW_AREA_CELLS;
        let params = OctreeParams { flags, max_workers: 7, handover_after_ticks: 2, ..plane() };
        let rig = Script::default().start(params);
        rig.add(&spread(12)).add(&[[50.0, 1.0]]).run(ticks);
        rig.remove(0..12);
        assert_eq!(rig.add(&scattered(10)[5..]).run(1).live, 6);
        rig.finish();
    }
}

#[test]
fn forced_merges_free_workers_for_new_areas_and_end_with_the_pressure() {
    with_each_flags(6, |flags, rig| {
        rig.add(&spread(12)).run_until(|stats| stats.splits == 1);
        rig.remove(7..12);
        assert_eq!(rig.run(30).merges, 0);
        (0..3).for_each(|id| rig.put(id, [100.0, 100.0 * id as f64]));
        let stats = match (has_no_strays(flags), flags.contains(UNFORCED)) {
            (true, true) => return assert_exhausted(rig),
            (false, true) => {
                rig.run_until(|stats| stats.live == 6);
                let stats = rig.run(30);
                return assert_eq!((stats.merges, stats.strays), (0, 1));
            }
            (true, false) => rig.run(1),
            (false, false) => rig.run_until(|stats| stats.strays == 0),
        };
        assert_eq!((stats.forced_merges, stats.live, stats.strays), (1, 4, 0));

        rig.remove(0..3);
        rig.run_until(|stats| stats.live == 1);
        rig.add(&spread(8)).run_until(|stats| stats.splits == 2);
        rig.remove(12..18);
        assert_eq!(rig.run(100).merges, 1);
    });
}

#[test]
fn a_worker_that_is_slow_to_spawn_or_to_come_back_is_waited_for() {
    let slow = Script::default().on(|call, _| {
        if matches!(call, Call::Create | Call::Deinitialise) {
            std::thread::sleep(Duration::from_millis(3));
        }
        Ok(())
    });
    let flags = BLOCKING | UNFORCED;
    let rig = slow.start(OctreeParams { flags, max_workers: 5, init_threads: 3, ..plane() });
    for round in 0..3 {
        rig.add(&spread(12)).run(2);
        rig.remove(12 * round..12 * round + 12);
        assert_eq!(rig.run_until(|stats| stats.live == 1).merges, round + 1);
    }
    assert_eq!((rig.finish().starved_ticks, rig.begun(Call::Create)), (0, 5));
}

#[test]
fn the_pool_refills_to_its_ratio_but_not_past_max_workers() {
    for (ratio, max_workers, expected) in [(0.0, 99, 12), (0.25, 99, 16), (0.5, 14, 14)] {
        let params = OctreeParams { available_worker_target_ratio: ratio, max_workers, ..plane() };
        let rig = Script::default().start(params);
        rig.add(&scattered(12)).run_until(|stats| stats.standby == expected - 12);
        assert_eq!(rig.run(50).workers, expected);
        rig.finish();
        assert_eq!(rig.begun(Call::Create), expected);
    }
}

#[test]
fn one_refill_spawns_at_most_its_limit() {
    let (latch, created) = (Latch::default(), AtomicU64::new(0));
    let held = latch.clone();
    let script = Script::default().on(move |call, _| {
        if call == Call::Create && created.fetch_add(1, SeqCst) > 0 {
            held.wait();
        }
        Ok(())
    });
    let pool = OctreeParams { worker_pool_max_refill: 3, init_threads: 8, ..plane() };
    let rig = script.start(OctreeParams { available_worker_target_ratio: 0.875, ..pool });
    rig.add(&spread(1)).run_until(|_| latch.arrivals() >= 3);
    assert_eq!(rig.run(100).spawning, 3);
    latch.open();
    assert_eq!(rig.run_until(|stats| stats.standby == 7).workers, 8);
    rig.finish();
}

#[test]
fn background_callbacks_run_one_at_a_time_and_off_the_worlds_threads() {
    let (inside, driver) = (Mutex::new(()), std::thread::current().id());
    let script = Script::default().on(move |call, _| {
        let on_driver = std::thread::current().id() == driver;
        match call {
            Call::Activate | Call::AfterTick => assert!(on_driver),
            Call::Tick | Call::Load => {}
            _ => {
                let _alone = inside.try_lock().expect("callbacks overlap");
                assert!(!on_driver);
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        Ok(())
    });
    let rig = script.start(plane());
    rig.add(&spread(12)).add(&scattered(9)).run_until(|stats| stats.deinitialised == 1);
    rig.finish();
}

#[test]
fn init_threads_lets_that_many_run_at_once() {
    let latch = Latch::default();
    let script = Script::default().holding(&latch, |info| info.depth > 0);
    let rig = script.start(OctreeParams { init_threads: 3, ..plane() });
    rig.add(&spread(12)).run_until(|_| latch.arrivals() >= 3);
    assert_eq!(rig.run(100).initialising, 3);
    latch.open();
    rig.finish();
}

#[test]
fn a_new_area_is_initialised_before_the_rest_of_an_earlier_split() {
    let (latch, depths) = (Latch::default(), Arc::new(Mutex::new(Vec::new())));
    let (held, record) = (latch.clone(), Arc::clone(&depths));
    let script = Script::default().on(move |call, info| {
        if let (Call::Initialise, Some(info)) = (call, info) {
            record.lock().unwrap().push(info.depth);
            if info.depth > 0 {
                held.wait();
            }
        }
        Ok(())
    });
    let rig = script.start(straying());
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    rig.add(&[[100.0, 0.0]]).run(1);
    latch.open();
    rig.run_until(|stats| stats.splits == 1);
    assert_eq!(*depths.lock().unwrap(), [0, 1, 0, 1, 1, 1]);
}

#[test]
fn without_strays_splits_still_stay_in_the_background() {
    let (latch, flags) = (Latch::default(), Flags::DISABLE_ASYNC_NEW_AREA_CELLS);
    let script = Script::default().holding(&latch, |info| info.depth > 0 && info.min == [0.0; 3]);
    let rig = script.start(OctreeParams { flags, init_threads: 2, ..plane() });
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    rig.put(0, [100.0, 0.0]);
    let stats = rig.run(1);
    assert_eq!((stats.strays, stats.new_areas, stats.splits), (0, 2, 0));
    latch.open();
    rig.finish();
}
