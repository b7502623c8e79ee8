//! No two uses of a seed draw the same random numbers.

use crate::ranks::*;
use crate::rig::*;
use std::collections::BTreeSet;
use std::sync::Arc;
use worldgate::cells::*;
use worldgate::world::World;
use worldgate::{ErrorKind, Random};

#[test]
fn every_ask_and_every_named_stream_has_new_numbers_in_any_layout() {
    let ending = |params| {
        let script = Script::default().tick(|cell| {
            let rows = cell.ids.len();
            let mut columns = [vec![0.0; rows], vec![0.0; rows]];
            cell.actions.random_columns_of(1, &mut columns[0])?;
            cell.actions.random_columns_of(2, &mut columns[1])?;
            for row in (0..rows).rev() {
                let mut draws = vec![columns[0][row], columns[1][row]];
                for _ in 0..3 {
                    draws.push(cell.actions.random(row)?.uniform());
                }
                assert_eq!(draws[2], Random::new(0, cell.ids[row], cell.tick).uniform());
                assert_eq!(BTreeSet::from_iter(draws.iter().map(|draw| draw.to_bits())).len(), 5);
                cell.position[0][row] += draws.iter().sum::<f64>();
            }
            Ok(())
        });
        let rig = script.start(params);
        rig.add(&spread(40)).run(6);
        rig.positions()
    };
    assert_eq!(ending(blocking()), ending(OctreeParams { split_at: 1e9, ..blocking() }));
}

#[test]
fn columns_of_a_stream_that_has_been_drawn_are_refused() {
    let script = Script::default().tick(|cell| {
        let (actions, column) = (&mut cell.actions, &mut [0.0]);
        let again = match cell.tick {
            0 => actions.random_columns(column).map(|()| actions.random_columns(column)),
            1 => actions.random_columns(column).map(|()| actions.random(0).map(drop)),
            2 => actions.random(0).map(|_| actions.random_columns(column)),
            _ => {
                actions.random_columns_of(9, column).map(|()| actions.random_columns_of(9, column))
            }
        };
        assert_fails(again?, ErrorKind::WrongState, "has been drawn in this tick");
        Ok(())
    });
    assert_eq!(script.start(plane()).add(&scattered(1)).run(4).ticks, 4);
}

/// Entity 0 puts its first draw in total 0.
fn gambler() -> Script {
    Script::default().tick(|cell| match cell.ids.iter().position(|&id| id == 0) {
        Some(row) => {
            let draw = cell.actions.random(row)?.uniform();
            cell.actions.add_to_total(0, &[draw])
        }
        None => Ok(()),
    })
}

fn gambling(world: &Arc<World>, seed: u64) -> Arc<Space> {
    let params = OctreeParams { seed, ..plane() };
    let space = Space::new(world, params, Vec::new(), gambler().into_model()).unwrap();
    space.access(|all| all.spawn(&[0], Values::default())).unwrap();
    space
}

fn last_draw(space: &Space) -> f64 {
    space.access(|all| all.total(0)).unwrap().sum
}

#[test]
fn only_spaces_that_live_together_with_one_seed_are_told_apart() {
    let (world, plain) = (one_thread(), |seed| Random::new(seed, 0, 0).uniform());
    let [first, second, third, other] = [5, 5, 5, 6].map(|seed| gambling(&world, seed));
    third.run(1).unwrap();
    assert_eq!([last_draw(&first), last_draw(&other)], [plain(5), plain(6)]);
    let draws = [&first, &second, &third].map(|space| last_draw(space).to_bits());
    assert_eq!(BTreeSet::from(draws).len(), 3);

    let replicate = gambling(&world, 5);
    first.shut_down().unwrap();
    replicate.run(1).unwrap();
    assert_eq!(last_draw(&replicate), plain(5));
}

#[test]
fn ranks_draw_what_one_process_does_whatever_else_rank_0_has() {
    let draws = |ranks| {
        on_fixed_ranks(ranks, |transport| {
            let (world, params) = (one_thread(), small_cells());
            let _local = (transport.roster().rank == 0).then(|| gambling(&world, params.seed));
            let space = start_on(&world, busy_model(), &params, transport).unwrap();
            load(&space, ranks).unwrap();
            space.run(5).and_then(|_| space.state_hash()).unwrap()
        })[0]
    };
    assert_eq!(draws(3), draws(1));
}
