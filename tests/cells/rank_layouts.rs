//! Where cells go on several ranks, and what must not depend on that.

use crate::ranks::*;
use crate::rig::{Call, Script, at, straying};
use std::sync::atomic::{AtomicUsize, Ordering};
use worldgate::cells::*;
use worldgate::{Error, ErrorKind};

#[test]
fn any_number_of_ranks_gives_the_bits_of_one() {
    let flags = [Flags::empty(), Flags::DISABLE_ASYNC_CELLS, Flags::ALLOW_STRAYS];
    for case in 0..12 {
        let (dimensions, periodic, skin) =
            (2 + case % 2, case / 2 % 2 == 1, (case / 4) as f64 * 0.4);
        let period =
            std::array::from_fn(|axis| if periodic && axis < dimensions { 20.5 } else { 0.0 });
        let params =
            OctreeParams { dimensions, period, skin, flags: flags[case % 3], ..small_cells() };
        let expected = simulate(1, &params)[0].0;
        for (ranks, check) in [(2, false), (3, true), (8, false)] {
            for (found, stats) in simulate(ranks, &OctreeParams { check, ..params.clone() }) {
                assert_eq!(found, expected, "{ranks} ranks, {params:?}");
                assert!(stats.bytes_sent > 0 && stats.ranks == ranks as u64);
            }
        }
    }
}

#[test]
fn strays_in_a_thousand_areas_have_their_neighbours_on_other_ranks() {
    // The checking mode verifies the neighbours, and no area is ever handed over.
    let params = OctreeParams { cell_size: 2.0, split_at: 5.0, merge_at: 0.0, ..straying() };
    let params = OctreeParams { handover_after_ticks: 99, max_depth: 0, ..params };
    let strays = on_fixed_ranks(2, |transport| {
        let scatter = Script::default().tick(|cell| {
            for row in 0..cell.ids.len() {
                let point = [cell.position[0][row], cell.position[1][row], 0.0];
                assert!(!cell.neighbours.around(point, 0.1)?.1.is_empty());
                let mut random = cell.actions.random(row)?;
                (0..2).for_each(|axis| cell.position[axis][row] = random.uniform() * 70.0);
            }
            Ok(())
        });
        let space = start(scatter, &params, transport).unwrap();
        if space.roster().rank == 0 {
            let points = Vec::from_iter((0..3000).map(|n| [f64::from(n) / 750.0, 0.0]));
            space.access(|all| all.spawn_fresh(points.len(), at(&points))).unwrap();
        }
        space
            .run(3)
            .and_then(|_| space.access(|all| Ok((all.count(), all.stats().strays))))
            .unwrap()
    });
    assert!(strays.iter().all(|&(here, strays)| here > 1000 && strays > 2900), "{strays:?}");
}

#[test]
fn no_rank_ever_holds_all_entities() {
    let most = on_fixed_ranks(4, |transport| {
        let space =
            start(Script::default(), &OctreeParams { cell_size: 1e3, ..small_cells() }, transport)
                .unwrap();
        load(&space, 4).unwrap();
        let tick = |_| space.run(1).and_then(|_| space.access(|all| Ok(all.count()))).unwrap();
        (0..10).map(tick).max().unwrap()
    });
    assert!(most.iter().all(|&count| (100..=200).contains(&count)), "{most:?}");
}

#[test]
fn the_first_cells_are_laid_out_when_workers_are_too_few_to_split() {
    // One area wants to split, and the other must not be released to make room for that.
    let params = OctreeParams { max_workers: 4, ..small_cells() };
    let layouts = on_fixed_ranks(2, |transport| {
        let initialised = AtomicUsize::new(0);
        let script = Script::default().on(move |call, _| {
            match call == Call::Initialise && initialised.fetch_add(1, Ordering::Relaxed) >= 2 {
                true => Err(Error::callback("the layout goes round in circles")),
                false => Ok(()),
            }
        });
        let space = start(script, &params, transport).unwrap();
        let ids = Vec::from_iter((0..60).filter(|id| *id as usize % 2 == space.roster().rank));
        let place = |&id: &u64| [if id < 40 { 1.0 } else { 17.0 }, id as f64 / 4.0, 1.0];
        let positions = Vec::from_iter(ids.iter().flat_map(place));
        let values = Values { positions: Some(&positions), fields: &[] };
        space.access(|all| all.spawn(&ids, values)).unwrap();
        space.run(1).unwrap();
        let stats = space.access(|all| Ok(all.stats())).unwrap();
        (stats.entities, stats.live, stats.releases)
    });
    assert_eq!(layouts, [(60, 2, 0); 2]);
}

#[test]
fn cells_move_off_an_overloaded_rank() {
    let outcomes = on_fixed_ranks(2, |transport| {
        // The lower half, which is rank 0's, thins out too little for any cell to merge.
        let thin_out = Script::default().tick(|cell| {
            let doomed = |row: &usize| {
                cell.tick == 10 && cell.position[2][*row] < 4.0 && cell.ids[*row] % 4 != 0
            };
            (0..cell.ids.len()).filter(doomed).try_for_each(|row| cell.actions.remove(row))
        });
        let params = OctreeParams { merge_at: 0.0, handover_after_ticks: 2, ..small_cells() };
        let space = start(thin_out, &params, transport).unwrap();
        load(&space, 1).unwrap();
        space.run(30).unwrap();
        space.access(|all| Ok((all.count(), all.stats().moves))).unwrap()
    });
    assert!(outcomes[0].1 > 0 && outcomes[0].0.abs_diff(outcomes[1].0) < 40, "{outcomes:?}");
}

/// The cells after each tick, until the workers run out.
fn history(ranks: usize, params: &OctreeParams) -> (Vec<[u64; 5]>, u64) {
    let mut histories = on_fixed_ranks(ranks, |transport| {
        let space = start(busy_model(), params, transport).unwrap();
        load(&space, ranks).unwrap();
        let stats = || space.access(|all| Ok(all.stats())).unwrap();
        let mut history = Vec::new();
        while space.run(1).map_err(|e| assert_eq!(e.kind(), ErrorKind::PoolExhausted)).is_ok() {
            let Stats { live, splits, merges, releases, discarded, .. } = stats();
            history.push([live, splits, merges, releases, discarded]);
            assert!(history.len() < 200, "the workers never run out");
        }
        (history, stats().moves)
    });
    histories.swap_remove(0)
}

#[test]
fn where_no_merge_is_forced_workers_run_out_at_one_tick_on_any_ranks() {
    for (blocking, skin) in
        [(Flags::DISABLE_ASYNC_NEW_AREA_CELLS, 0.6), (Flags::DISABLE_ASYNC_CELLS, 0.0)]
    {
        let flags = blocking | Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE;
        let params = OctreeParams { dimensions: 2, flags, skin, max_workers: 61, ..small_cells() };
        let (expected, _) = history(1, &params);
        assert!(expected.len() > 16, "{expected:?}");
        for ranks in [2, 3] {
            let (found, moves) = history(ranks, &params);
            assert_eq!(found, expected, "{ranks} ranks, {flags:?}");
            assert!(moves > 0);
        }
    }
}
