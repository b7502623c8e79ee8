//! Splits, merges and new areas.

use crate::rig::*;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use worldgate::cells::*;

fn is_late(info: &CellInfo) -> bool {
    info.requested_tick > 0
}

fn is_late_area(info: &CellInfo) -> bool {
    is_late(info) && info.min[0] >= 64.0
}

#[test]
fn the_first_entities_have_their_cells_before_the_first_tick() {
    let rig = Script::default().start(plane());
    assert_eq!(rig.run(3).live, 0);
    let stats = rig.add(&scattered(5)).run(1);
    assert_eq!((stats.new_areas, stats.strays, rig.begun(Call::Tick)), (5, 0, 5));
    assert_eq!((rig.owner(2).min, rig.owner(2).max), ([32.0, 0.0, 0.0], [48.0, 16.0, 0.0]));
    rig.finish();
}

#[test]
fn a_crowd_that_moves_in_batches_keeps_every_position_and_wide_field() {
    const WIDTH: usize = 131;
    let points = Vec::from_iter((0..40_000).map(|n| [n * 37 % 199, n * 101 % 211].map(f64::from)));
    let cargo = Vec::from_iter((0..points.len() * WIDTH).map(|n| (n % 251) as u8));
    let params = OctreeParams { cell_size: 128.0, split_at: 1000.0, check: false, ..blocking() };
    let field = Field { count: WIDTH, ..Field::private("cargo", Scalar::U8) };
    let rig = Script::default().start_with(2, params, vec![field]);
    let before = rig.with(|all| {
        all.spawn_fresh(points.len(), Values { fields: &[Some(&cargo)], ..at(&points) })?;
        Ok(all.state_hash())
    });
    let stats = rig.run(4);
    assert!(stats.splits > 8 && stats.entities == 40_000 && stats.strays == 0, "{stats:?}");
    assert_eq!(rig.with(|all| Ok(all.state_hash())), before);
}

#[test]
fn ticks_go_on_while_a_cell_initialises_and_it_takes_over_the_latest_state() {
    let latch = Latch::default();
    let drift = |cell: &mut Cell| {
        cell.position[1].iter_mut().for_each(|y| *y = (*y + 1.0) % 16.0);
        Ok(())
    };
    let rig = Script::default().holding(&latch, is_late).tick(drift).start(plane());
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    let before = rig.stats().ticks;
    let held = rig.run(100);
    assert_eq!((held.ticks, held.live, held.initialising), (before + 100, 1, 1));
    latch.open();
    let ticks = rig.run_until(|stats| stats.splits == 1).ticks as f64;
    let expected = spread(12).into_iter().flat_map(|[x, y]| [x, (y + ticks) % 16.0]);
    assert_eq!(rig.positions(), Vec::from_iter(expected));
    assert_eq!((rig.owner(0).depth, rig.owner(0).requested_tick), (1, 1));
    rig.finish();
}

#[test]
fn a_load_above_split_at_brings_all_children_even_empty_ones() {
    for (dimensions, children) in [(2, 4), (3, 8)] {
        let rig = Script::default().start(OctreeParams { dimensions, ..blocking() });
        let add = |count| rig.with(|all| all.spawn_fresh(count, Values::default()));
        add(8);
        assert_eq!(rig.run(20).splits, 0);
        add(1);
        assert_eq!(rig.run(2).live, children);
        let mut sizes: Vec<_> = rig.with(|all| Ok(all.cells().map(|cell| cell.1).collect()));
        sizes.dedup();
        assert_eq!(sizes, [9, 0]);
        rig.finish();
    }
}

#[test]
fn siblings_merge_below_merge_at_but_never_past_the_cell_size() {
    let rig = Script::default().start(blocking());
    rig.add(&spread(12)).add(&[[20.0, 1.0], [1.0, 20.0], [20.0, 20.0]]).run(2);
    rig.remove(4..12);
    assert_eq!(rig.run(50).merges, 0);
    rig.remove(1..4);
    let stats = rig.run(50);
    assert_eq!((stats.merges, stats.live, stats.initialised), (1, 4, 9));
    rig.remove(12..15);
    assert_eq!(rig.run(2).releases, 0);
    let stats = rig.run(50);
    assert_eq!((stats.releases, stats.live), (3, 1));
    rig.finish();
}

#[test]
fn estimate_load_decides_in_place_of_the_count() {
    let script = Script::default().load(|entities| 5.0 * entities as f64);
    let rig = script.start(blocking());
    let stats = rig.add(&spread(2)).run(20);
    assert_eq!((stats.splits, stats.merges), (1, 0));
}

#[test]
fn strays_stay_with_their_old_cells_and_see_each_other() {
    let (latch, seen) = (Latch::default(), Arc::new(AtomicU64::new(0)));
    let sightings = Arc::clone(&seen);
    let look = move |cell: &mut Cell| {
        for row in 0..cell.ids.len() {
            sightings.fetch_add(cell.neighbours.of(row)?.len() as u64, SeqCst);
        }
        Ok(())
    };
    let rig = Script::default().holding(&latch, is_late).tick(look).start(straying());
    rig.add(&scattered(2)).run(1);
    rig.put(0, [500.0, 3.0]);
    rig.put(1, [501.0, 3.0]);
    assert_eq!((rig.run(30).strays, seen.load(SeqCst)), (2, 60));
    assert_eq!([0, 1].map(|id| rig.owner(id).min[0]), [0.0, 16.0]);
    latch.open();
    assert_eq!(rig.run_until(|stats| stats.strays == 0).new_areas, 3);
    assert_eq!([0, 1].map(|id| rig.owner(id).min[0]), [496.0; 2]);
    rig.finish();
}

#[test]
fn a_successor_takes_the_strays_of_a_cell_that_splits_or_merges() {
    let latch = Latch::default();
    let params = OctreeParams { init_threads: 2, ..straying() };
    let rig = Script::default().holding(&latch, is_late_area).start(params);
    rig.add(&spread(1)).run(1);
    rig.put(0, [100.0, 100.0]);
    assert_eq!(rig.add(&spread(12)).run_until(|stats| stats.splits == 1).strays, 1);
    assert_eq!(rig.owner(0).min, [8.0, 8.0, 0.0]);
    rig.remove(1..13);
    assert_eq!(rig.run_until(|stats| stats.merges == 1).strays, 1);
    assert_eq!((rig.owner(0).min, rig.owner(0).depth), ([0.0; 3], 0));
    latch.open();
    rig.run_until(|stats| stats.strays == 0);
    rig.finish();
}

#[test]
fn an_entity_added_where_no_cell_is_strays_from_the_nearest() {
    let latch = Latch::default();
    let rig = Script::default().holding(&latch, is_late).start(straying());
    rig.add(&scattered(3)).run(1);
    assert_eq!(rig.add(&[[20.0, 90.0], [900.0, 0.0], [-5.0, -5.0]]).run(1).strays, 3);
    assert_eq!([3, 4, 5].map(|id| rig.owner(id).min[0]), [16.0, 32.0, 0.0]);
    latch.open();
    rig.finish();
}

#[test]
fn a_change_whose_reason_has_gone_is_dropped_and_nothing_moves() {
    let latch = Latch::default();
    // The split's four cells and the new area all begin, whichever comes first.
    let params = OctreeParams { init_threads: 5, ..straying() };
    let rig = Script::default().holding(&latch, is_late).start(params);
    rig.add(&spread(12)).run(1);
    rig.put(0, [100.0, 0.0]);
    rig.run_until(|_| latch.arrivals() == 5);
    rig.put(0, [1.0, 1.0]);
    rig.remove(2..12);
    rig.run(2);
    latch.open();
    let stats = rig.run_until(|stats| stats.deinitialised == 4 && stats.spare_areas == 1);
    assert_eq!((stats.discarded, stats.handovers, stats.live), (2, 0, 1));
    assert_eq!((stats.splits, stats.new_areas, rig.begun(Call::Activate)), (0, 1, 1));
    rig.finish();
}

#[test]
fn a_merge_is_dropped_if_the_load_is_back() {
    let latch = Latch::default();
    let rig =
        Script::default().holding(&latch, |info| is_late(info) && info.depth == 0).start(plane());
    rig.add(&spread(12)).run_until(|stats| stats.splits == 1);
    rig.remove(0..12);
    rig.run_until(|_| latch.arrivals() == 1);
    rig.add(&spread(12)).run(1);
    latch.open();
    let stats = rig.run_until(|stats| stats.discarded == 1);
    assert_eq!((stats.merges, stats.live), (0, 4));
    rig.finish();
}

#[test]
fn a_load_that_hovers_does_not_thrash() {
    // At each threshold, and across both, for short and long spells.
    for (loads, spell) in [([9, 7], 1), ([9, 3], 1), ([9, 3], 6), ([9, 3], 25), ([5, 3], 1)] {
        for params in [blocking(), OctreeParams { handover_after_ticks: 2, ..plane() }] {
            let load = Arc::new(AtomicU64::new(9));
            let total = Arc::clone(&load);
            let share = move |entities| (entities as u64 * total.load(SeqCst)) as f64 / 4.0;
            let rig = Script::default().load(share).start(params);
            rig.add(&spread(4)).run(5);
            for turn in 0..1000 / spell {
                load.store(loads[turn as usize % 2], SeqCst);
                rig.run(spell);
            }
            let stats = rig.finish();
            assert!(stats.splits + stats.merges + stats.discarded <= 16, "{loads:?}: {stats:?}");
        }
    }
}

#[test]
fn a_million_entities_at_one_point_stop_at_the_depth_limit() {
    let params = OctreeParams { radius: 0.0, max_depth: 3, check: false, ..blocking() };
    let rig = Script::default().start(params);
    rig.with(|all| all.spawn_fresh(1_000_000, Values::default()));
    let stats = rig.run(8);
    assert_eq!((stats.splits, stats.live, stats.entities), (3, 10, 1_000_000));
}

#[test]
fn handover_after_ticks_makes_each_change_take_exactly_that_long() {
    for delay in [0, 3] {
        let (activated, log) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicU64::new(0)));
        let record = Arc::clone(&activated);
        let script = Script::default().on(move |call, info| {
            match (call, info) {
                (Call::Initialise, _) => std::thread::sleep(Duration::from_millis(delay)),
                (Call::AfterTick, _) => _ = log.fetch_add(1, SeqCst),
                (Call::Activate, Some(info)) => {
                    record.lock().unwrap().push((info.requested_tick, log.load(SeqCst)));
                }
                _ => {}
            }
            Ok(())
        });
        let rig = script.start(OctreeParams { handover_after_ticks: 5, ..straying() });
        rig.add(&spread(12)).run(3);
        rig.put(0, [100.0, 0.0]);
        rig.run(7);
        rig.remove(1..11);
        rig.run(20);
        let mut activated = activated.lock().unwrap().clone();
        activated.dedup();
        assert_eq!(activated, [(0, 0), (1, 6), (3, 8), (14, 19)]);
        rig.finish();
    }
}

#[test]
fn paced_ticks_begin_no_sooner_than_their_period() {
    let tick_period = Duration::from_millis(10);
    let rig = Script::default().start(OctreeParams { tick_period, ..plane() });
    let start = Instant::now();
    rig.add(&spread(1)).run(3);
    rig.run(3);
    assert!(start.elapsed() >= 5 * tick_period);
}
