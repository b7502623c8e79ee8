//! The test of a user's own model.

use super::farm;
use crate::rig::{Script, assert_fails, plane};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use worldgate::ErrorKind::{CallbackFailed, CheckFailed, InvalidArgument};
use worldgate::cells::*;
use worldgate::world::{Config, World};
use worldgate::{Error, Result};

/// A row of 100 entities with one field, whose ticks from the third on call `act`.
fn check(act: impl Fn(&mut Cell, usize) -> Result + Clone + Send + Sync + 'static) -> Result {
    check_layouts(|threads| {
        let act = act.clone();
        let script = Script::default().tick(move |cell| {
            let rows = if cell.tick >= 2 { cell.ids.len() } else { 0 };
            (0..rows).try_for_each(|row| act(cell, row))
        });
        let params = OctreeParams { cell_size: 128.0, ..plane() };
        let rig = script.start_with(threads, params, vec![Field::private("heat", Scalar::U64)]);
        rig.add(&Vec::from_iter((0..100).map(|x| [f64::from(x), 0.0]))).space.run(4).map(drop)
    })
}

#[test]
fn a_model_that_keeps_the_rules_passes() {
    let mut runs = 0;
    let outcome = check_layouts(|threads| {
        runs += 1;
        let world = Arc::new(World::new(Config::with_threads(threads))?);
        let space =
            Space::new(&world, farm::params(), farm::schema(), farm::script().into_model())?;
        farm::populate(&space)?;
        space.run(9).map(drop)
    });
    assert!(outcome.is_ok() && runs == 6, "{outcome:?}");
}

#[test]
fn the_first_tick_field_and_id_that_differ_are_named() {
    let by_row = check(|cell, row| {
        cell.fields[0].values_mut()[row] = u64::from(cell.ids[row] >= 70 && row < 70);
        Ok(())
    });
    let cause = r#"depends on its layout: after 3 ticks, "heat" of id 70 is 0 on 1 thread with cells that never split, and 1 on"#;
    assert_fails(by_row, CheckFailed, cause);

    let shared = Arc::new(AtomicU64::new(0));
    let by_shared_counter = check(move |cell, row| {
        cell.fields[0].values_mut()[row] = shared.fetch_add(1, Relaxed);
        Ok(())
    });
    assert_fails(
        by_shared_counter,
        CheckFailed,
        r#"from run to run: after 3 ticks, "heat" of id 0 is 0 in one, and 200"#,
    );

    let dying = check(|cell, row| if row == 99 { cell.actions.remove(row) } else { Ok(()) });
    assert_fails(dying, CheckFailed, "a row of id 99 is missing on 1 thread");
    let counting = check(|cell, _| cell.actions.add_to_total(3, &[cell.ids.len() as f64]));
    assert_fails(counting, CheckFailed, "after 3 ticks, total 3 is");
}

/// The farm, with another tick and cells of some size.
fn check_farm(cell_size: f64, script: impl Fn() -> Script) -> Result {
    check_layouts(|threads| {
        let world = Arc::new(World::new(Config::with_threads(threads))?);
        let params = OctreeParams { cell_size, ..farm::params() };
        let space = Space::new(&world, params, farm::schema(), script().into_model())?;
        farm::populate(&space)?;
        space.run(4).map(drop)
    })
}

#[test]
fn records_are_compared() {
    let emit_count = |cell: &mut Cell| {
        let count = (cell.ids.len() as f64).to_ne_bytes();
        (0..cell.ids.len() as u32).try_for_each(|row| cell.actions.emit(0, &[row], &count))
    };
    let outcome = check_farm(8.0, || Script::default().tick(emit_count));
    assert_fails(outcome, CheckFailed, r#"among the records "laying", "value" of id"#);
}

#[test]
fn a_run_that_ends_before_its_entities_have_been_parted_does_not_pass() {
    assert_fails(check_farm(4096.0, Script::default), InvalidArgument, "too short");
}

#[test]
fn a_run_that_fails_or_checks_nothing_does_not_pass() {
    assert_fails(check(|_, _| Err(Error::callback("on purpose"))), CallbackFailed, "on purpose");
    assert_fails(check_layouts(|_| Ok(())), InvalidArgument, "no space has ticked");
}

#[test]
fn a_run_that_ignores_the_threads_it_is_given_does_not_pass() {
    let outcome = check_layouts(|_| {
        let rig = Script::default().start_with(1, plane(), vec![]);
        rig.add(&[[0.0, 0.0]]).space.run(1).map(drop)
    });
    assert_fails(outcome, InvalidArgument, "has asked for a run on 2 threads");
}

#[test]
fn the_tiny_cells_hold_one_entity_each_and_split_no_further() {
    let mut last_cells = Vec::new();
    check_layouts(|threads| {
        let params = OctreeParams { cell_size: 64.0, ..plane() };
        let rig = Script::default().start_with(threads, params, vec![]);
        rig.add(&Vec::from_iter((0..64).map(|x| [f64::from(x), 0.0]))).space.run(12)?;
        last_cells = rig.space.access(|all| Ok(Vec::from_iter(all.cells())))?;
        Ok(())
    })
    .unwrap();
    assert!(last_cells.iter().all(|&(info, entities, _)| entities <= 1 && info.depth <= 6));
}
