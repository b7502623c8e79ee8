//! Ranks that fail, disagree or leave out of step.

use crate::ranks::*;
use crate::rig::{Call, Latch, Script, assert_fails, until};
use std::sync::{Arc, Mutex};
use std::thread;
use worldgate::cells::*;
use worldgate::cluster::Transport;
use worldgate::{Error, ErrorKind, Result};

#[test]
fn a_failure_on_one_rank_is_returned_on_every_rank() {
    use Call::*;
    for (culprit, doomed) in
        [(0, Tick), (2, Tick), (1, Initialise), (1, Activate), (2, AfterTick), (1, Load)]
    {
        let errors = on_fixed_ranks(3, |transport| {
            let guilty = transport.roster().rank == culprit;
            let script = busy_model().on(move |call, _| match guilty && call == doomed {
                true => Err(Error::callback("planted")),
                false => Ok(()),
            });
            let space = start(script, &small_cells(), transport).unwrap();
            load(&space, 3).unwrap();
            space.run(1).unwrap_err()
        });
        for (rank, error) in errors.iter().enumerate() {
            let text = error.to_string();
            assert!(
                error.kind() == ErrorKind::CallbackFailed && text.ends_with("planted"),
                "{text}"
            );
            assert!(rank == culprit || text.contains(&format!("rank {culprit}:")), "{text}");
        }
    }
}

#[test]
fn ranks_that_disagree_get_an_error_and_do_not_hang() {
    let refused = |host: &(dyn Fn(usize, Box<dyn Transport>) -> Result + Sync), cause: &str| {
        for outcome in on_fixed_ranks(3, |transport| host(transport.roster().rank, transport)) {
            let text = outcome.unwrap_err().to_string();
            assert!(text.contains(cause), "{text}");
        }
    };
    let plain = |transport| start(Script::default(), &small_cells(), transport);
    let with_seed = |seed, transport| {
        start(Script::default(), &OctreeParams { seed, ..small_cells() }, transport)
    };
    refused(&|rank, transport| with_seed(rank as u64 / 2, transport).map(drop), "`seed: 1` here");
    let with_radius = |radius, transport| {
        start(Script::default(), &OctreeParams { radius, ..small_cells() }, transport)
    };
    refused(
        &|rank, transport| with_radius([1.0, -1.0, 1.0][rank], transport).map(drop),
        "radius is -1",
    );
    let same_id = |_, transport| {
        let space = plain(transport)?;
        space.access(|all| all.spawn(&[7], Values::default()))?;
        space.run(1).map(drop)
    };
    refused(&same_id, "two ranks have an entity with id 7");
    let astray = |rank, transport| {
        let space = plain(transport)?;
        if rank == 1 { space.gather() } else { space.run(1).map(drop) }
    };
    refused(&astray, "out of step");
    let far_query = |_, transport| {
        let script =
            Script::default().tick(|cell| cell.neighbours.around([500.0; 3], 1.0).map(drop));
        let space = start(script, &small_cells(), transport)?;
        load(&space, 3).and_then(|()| space.run(1)).map(drop)
    };
    refused(&far_query, "raise query_reach");
}

/// Gives each of three ranks two spaces, on one World or on two.
fn with_two_spaces<T: Send>(
    worlds: usize,
    host: impl Fn(usize, [Arc<Space>; 2]) -> T + Sync,
) -> Vec<T> {
    OUT_OF_STEP.set(true);
    let second = Mutex::new(on_fixed_ranks(3, Some));
    on_fixed_ranks(3, |transport| {
        let rank = transport.roster().rank;
        let other = second.lock().unwrap()[rank].take().unwrap();
        let worlds = Vec::from_iter((0..worlds).map(|_| one_thread()));
        let spaces =
            [(worlds.first(), transport), (worlds.last(), other)].map(|(world, transport)| {
                start_on(world.unwrap(), Script::default(), &small_cells(), transport).unwrap()
            });
        host(rank, spaces)
    })
}

#[test]
fn a_rank_that_leaves_one_space_does_not_hang_those_that_use_another() {
    for (worlds, quitter) in
        [1, 2].into_iter().flat_map(|n| [None, Some(0), Some(2)].map(|q| (n, q)))
    {
        with_two_spaces(worlds, |rank, [used, left]| {
            let quits = quitter.is_none_or(|quitter| quitter == rank);
            let outcome = if quits { left.shut_down() } else { Ok(()) }.and_then(|()| used.run(2));
            match quitter {
                None => drop(outcome.unwrap()),
                Some(rank) => {
                    assert_fails(outcome, ErrorKind::WrongState, &format!("rank {rank} has shut"))
                }
            }
        });
    }
}

#[test]
fn ranks_that_shut_spaces_down_in_different_orders_get_an_error() {
    for (worlds, run_elsewhere) in [(1, false), (2, false), (2, true)] {
        let outcomes = with_two_spaces(worlds, |rank, mut spaces| {
            for space in spaces.clone().into_iter().filter(|_| run_elsewhere) {
                thread::spawn(move || space.run(1).unwrap()).join().unwrap();
            }
            spaces.rotate_left(rank % 2);
            spaces.map(|space| space.shut_down())
        });
        let error = outcomes.into_iter().flatten().find(Result::is_err).unwrap();
        assert_fails(error, ErrorKind::WrongState, "has shut a space down");
    }
}

#[test]
fn a_space_that_another_thread_attends_to_outlasts_a_shutdown() {
    let used = Latch::default();
    with_two_spaces(2, |rank, [left, kept]| {
        let begun = Latch::default();
        thread::scope(|scope| {
            scope.spawn(|| {
                kept.run(1).unwrap();
                begun.open();
                // Rank 0 is inside its shutdown by then, and the others come to theirs later.
                until(|| rank > 0 || left.run(0).is_err());
                kept.run(20).unwrap();
                used.open();
                kept.shut_down().unwrap();
            });
            if rank == 0 {
                begun.wait()
            } else {
                used.wait()
            }
            left.shut_down().unwrap();
        });
    });
}
