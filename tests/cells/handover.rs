//! When new cells may take over, and what becomes of those that never do.

use crate::ranks::{load, on_fixed_ranks, small_cells, start};
use crate::rig::*;
use worldgate::cells::*;

#[test]
fn a_split_waits_for_its_last_child() {
    let latch = Latch::default();
    let rig = Script::default().holding(&latch, |info| info.min == [8.0, 8.0, 0.0]).start(plane());
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    let stats = rig.run(5);
    assert_eq!((stats.initialised, stats.splits, stats.live), (4, 0, 1));
    latch.open();
    assert_eq!(rig.run_until(|stats| stats.splits == 1).entities, 12);
    rig.finish();
}

#[test]
fn a_change_waits_for_its_cells_on_every_rank() {
    let latch = Latch::default();
    on_fixed_ranks(2, |transport| {
        // Heavier than they count, so that cells split after the first layout.
        let mut script = Script::default().load(|entities| 8.0 * entities as f64);
        if transport.roster().rank == 1 {
            script = script.holding(&latch, |info| info.requested_tick > 0);
        }
        let space = start(script, &small_cells(), transport).unwrap();
        load(&space, 2).unwrap();
        for _ in 0..20 {
            space.run(1).unwrap();
            let stats = space.access(|all| Ok(all.stats())).unwrap();
            assert_eq!(stats.entities, 600);
            until(|| stats.ticks < 2 || latch.arrivals() > 0);
        }
        latch.open();
    });
}

#[test]
fn a_split_that_is_dropped_halfway_gives_up_its_cells_and_can_come_again() {
    let (latch, flags) = (Latch::default(), Flags::DISABLE_ASYNC_NEW_AREA_CELLS);
    let script = Script::default().holding(&latch, |info| info.depth > 0 && info.min == [0.0; 3]);
    let rig = script.start(OctreeParams { flags, max_workers: 6, init_threads: 2, ..plane() });
    rig.add(&spread(12)).run_until(|stats| latch.arrivals() == 1 && stats.initialised == 4);
    // The new area needs one of the split's workers.
    assert_eq!(rig.add(&[[100.0, 0.0]]).run(1).discarded, 1);
    latch.open();
    rig.run_until(|stats| stats.deinitialised == 4);
    rig.remove(12..13);
    assert_eq!(rig.run_until(|stats| stats.splits == 1).entities, 12);
    rig.finish();
}

#[test]
fn an_area_that_is_left_before_its_turn_is_never_initialised() {
    let latch = Latch::default();
    let rig = Script::default().holding(&latch, |info| info.depth > 0).start(straying());
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    rig.add(&[[100.0, 0.0]]).run(1);
    rig.remove(12..13);
    assert_eq!(rig.run(1).discarded, 1);
    latch.open();
    rig.run_until(|stats| stats.splits == 1);
    assert_eq!(rig.finish().initialised, 5);
}
