//! Several ranks as threads of one process, over a transport made of channels.

use crate::rig::{Call, Script};
use std::cell::OnceCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use worldgate::cells::*;
use worldgate::cluster::{Roster, Transport};
use worldgate::sync::Gate;
use worldgate::world::{Config, World};
use worldgate::{Error, ErrorKind, Result};

type Piece = (usize, u8, Vec<u8>);
type Recruit = Arc<dyn Fn(usize) -> Result + Send + Sync>;

struct Channels {
    roster: Roster,
    senders: Vec<mpsc::Sender<Piece>>,
    receiver: mpsc::Receiver<Piece>,
    recruit: Recruit,
}

impl Transport for Channels {
    fn roster(&self) -> Roster {
        self.roster
    }

    fn send(&mut self, to: usize, tag: u8, piece: Vec<u8>) -> Result {
        assert!(piece.len() <= self.roster.piece_bytes);
        self.senders[to].send((self.roster.rank, tag, piece)).expect("every goodbye is awaited");
        Ok(())
    }

    fn receive(&mut self) -> Result<Option<Piece>> {
        Ok(self.receiver.try_recv().ok())
    }

    fn is_sending(&self) -> bool {
        false
    }

    fn recruiter(&self, count: usize) -> Box<dyn FnOnce() -> Result + Send> {
        let recruit = Arc::clone(&self.recruit);
        Box::new(move || recruit(count))
    }

    fn admit(&mut self) -> Result {
        Ok(())
    }
}

/// Runs `host` on each rank. Those from `ranks` up to `max_ranks` are recruits, all of one batch.
fn on_ranks<T: Send>(
    (ranks, max_ranks): (usize, usize),
    recruit: Recruit,
    host: impl Fn(Box<dyn Transport>) -> T + Sync,
) -> Vec<T> {
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..max_ranks).map(|_| mpsc::channel()).unzip();
    thread::scope(|scope| {
        let start = |(rank, receiver)| {
            let is_recruit = rank >= ranks;
            let ranks = if is_recruit { max_ranks } else { ranks };
            let roster = Roster { rank, ranks, max_ranks, piece_bytes: 1000, is_recruit };
            let transport = Channels {
                roster,
                senders: senders.clone(),
                receiver,
                recruit: Arc::clone(&recruit),
            };
            scope.spawn(|| host(Box::new(transport)))
        };
        let hosts: Vec<_> = receivers.into_iter().enumerate().map(start).collect();
        hosts.into_iter().map(|host| host.join().unwrap()).collect()
    })
}

pub fn on_fixed_ranks<T: Send>(
    ranks: usize,
    host: impl Fn(Box<dyn Transport>) -> T + Sync,
) -> Vec<T> {
    on_ranks((ranks, ranks), Arc::new(|_| unreachable!()), host)
}

pub fn start(
    script: Script,
    params: &OctreeParams,
    transport: Box<dyn Transport>,
) -> Result<Arc<Space>> {
    let world = Arc::new(World::new(Config::with_threads(1))?);
    let fields = vec![Field::shared("mood", Scalar::F64), Field::private("secret", Scalar::F64)];
    Space::on_ranks(&world, params.clone(), fields, script.into_model(), transport)
}

/// Uses every feature, in ways that show any change of order. Births and deaths come only in
/// some ticks, so that lists are reused in the rest.
pub fn busy_model() -> Script {
    Script::default().tick(|cell| {
        let [moods, secrets] = cell.fields else { unreachable!() };
        let (moods, secrets) = (moods.values_mut::<f64>(), secrets.values_mut::<f64>());
        let their_moods = cell.ghosts.fields[0].values::<f64>();
        for message in cell.inbox {
            secrets[message.row] =
                secrets[message.row] * 0.9 + f64::from_ne_bytes(message.data.try_into().unwrap());
        }
        let dimensions = cell.params.dimensions;
        for row in 0..cell.ids.len() {
            let mut random = cell.actions.random(row)?;
            let point: Point =
                std::array::from_fn(|axis| cell.position[axis].get(row).copied().unwrap_or(0.0));
            for &slot in cell.neighbours.of(row)? {
                let offset = cell.ghosts.position[0][slot as usize] - point[0];
                moods[row] = moods[row] * 0.7 + their_moods[slot as usize] * 0.2 + offset;
            }
            moods[row] += cell.neighbours.around(point, 0.5)?.1.len() as f64 + secrets[row] * 1e-3;
            moods[row] += cell.actions.last_total(0)?.sum * 1e-6;
            let leap = if cell.tick % 16 == 15 && random.uniform() < 0.05 { 40.0 } else { 0.1 };
            (0..dimensions)
                .for_each(|axis| cell.position[axis][row] += (random.uniform() - 0.4) * leap);
            let (note, eventful) = (moods[row].to_ne_bytes(), cell.tick % 11 == 5);
            match random.bits() % 40 {
                0 => cell.actions.send(row, Address::Entity(random.bits() % 700), &note)?,
                1 => cell.actions.send(row, Address::Ball { centre: point, radius: 3.0 }, &note)?,
                2 if eventful => cell.actions.remove(row)?,
                3 if eventful => {
                    let values = Values { positions: Some(&point[..dimensions]), fields: &[] };
                    cell.actions.spawn(&[row as u32], values)?;
                }
                _ => {}
            }
        }
        cell.actions.add_to_total(0, moods)
    })
}

const ENTITIES: u64 = 600;
const TICKS: u64 = 40;

/// Each of the first `loaders` ranks adds its share of the entities.
pub fn load(space: &Space, loaders: usize) -> Result {
    let (rank, dimensions) = (space.roster().rank, space.params().dimensions);
    let ids = Vec::from_iter((0..ENTITIES).filter(|id| *id as usize % loaders == rank));
    let side = if dimensions == 2 { 20.0 } else { 8.0 };
    let coordinates = |&id: &u64| {
        (0..dimensions as u64).map(move |axis| worldgate::Random::new(1, id, axis).uniform() * side)
    };
    let positions = Vec::from_iter(ids.iter().flat_map(coordinates));
    space.access(|all| all.spawn(&ids, Values { positions: Some(&positions), fields: &[] }))
}

/// What must not depend on the ranks, and the final counters.
pub type Ending = ((u64, u64, u64, u64), Stats);

pub fn finish(space: &Space) -> Result<Ending> {
    space.run(TICKS - space.get_tick())?;
    let hash = space.state_hash()?;
    space.shut_down()?;
    let stats = space.access(|all| Ok(all.stats()))?;
    assert_eq!((stats.initialised, stats.workers), (stats.deinitialised, 0));
    Ok(((hash, stats.entities, stats.messages_delivered, stats.messages_undelivered), stats))
}

fn simulate(ranks: usize, params: &OctreeParams) -> Vec<Ending> {
    on_fixed_ranks(ranks, |transport| {
        let space = start(busy_model(), params, transport).unwrap();
        load(&space, ranks).unwrap();
        space.run(TICKS / 2 + 1).unwrap();
        space.gather().unwrap();
        let (here, stats) = space.access(|all| Ok((all.count() as u64, all.stats()))).unwrap();
        assert_eq!(here, if space.roster().rank == 0 { stats.entities } else { 0 });
        finish(&space).unwrap()
    })
}

pub fn small_cells() -> OctreeParams {
    OctreeParams {
        radius: 1.0,
        cell_size: 16.0,
        split_at: 30.0,
        merge_at: 12.0,
        ..Default::default()
    }
}

#[test]
fn any_number_of_ranks_gives_the_bits_of_one() {
    let flags = [Flags::empty(), Flags::DISABLE_ASYNC_CELLS, Flags::DISABLE_ASYNC_NEW_AREA_CELLS];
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

#[test]
fn a_rank_that_leaves_one_space_does_not_hang_those_that_use_another() {
    for quitter in [None, Some(0), Some(2)] {
        let second = Mutex::new(on_fixed_ranks(3, Some));
        let outcomes = on_fixed_ranks(3, |transport| {
            let (rank, world) =
                (transport.roster().rank, Arc::new(World::new(Config::with_threads(1))?));
            let space = |transport| {
                Space::on_ranks(
                    &world,
                    small_cells(),
                    Vec::new(),
                    Script::default().into_model(),
                    transport,
                )
            };
            let other = second.lock().unwrap()[rank].take().unwrap();
            let (used, left) = (space(transport)?, space(other)?);
            if quitter.is_none_or(|quitter| quitter == rank) {
                left.shut_down()?;
            }
            used.run(2).map(drop)
        });
        for outcome in outcomes {
            match quitter {
                None => outcome.unwrap(),
                Some(rank) => assert!(
                    outcome.unwrap_err().to_string().contains(&format!("rank {rank} has shut"))
                ),
            }
        }
    }
}

#[test]
fn a_stop_on_one_rank_stops_all_at_the_same_tick() {
    let ticks = on_fixed_ranks(3, |transport| {
        let world = Arc::new(World::new(Config::with_threads(1)).unwrap());
        let stopper = (transport.roster().rank == 2).then(|| Arc::downgrade(&world));
        let script = Script::default().after(move |space| {
            let world =
                stopper.as_ref().filter(|_| space.get_tick() == 3).and_then(|weak| weak.upgrade());
            world.into_iter().for_each(|world| world.request_stop());
            Ok(())
        });
        let space =
            Space::on_ranks(&world, small_cells(), Vec::new(), script.into_model(), transport)
                .unwrap();
        assert_eq!(space.run(100).unwrap(), worldgate::world::Outcome::Stopped);
        space.get_tick()
    });
    assert_eq!(ticks, [4; 3]);
}

/// Runs on 2 ranks that may grow to 4. The recruiter ends as `recruit` does, once the run has
/// reached `tick`, and until then the run goes on without it.
fn grow(tick: u64, recruit: fn() -> Result) -> Vec<Result<Ending>> {
    thread_local! {
        /// Dropped when a recruiter's thread has reported its outcome and ends.
        static ALIVE: OnceCell<mpsc::Sender<()>> = const { OnceCell::new() };
    }
    let (reached, (alive, ended)) = (Arc::new(Gate::default()), mpsc::channel());
    let (waiter, alive) = (Arc::clone(&reached), Mutex::new(vec![alive.clone(), alive]));
    let ended = Arc::new(Mutex::new(ended));
    let recruiter = move |count| {
        assert_eq!(count, 2);
        ALIVE.with(|slot| slot.set(alive.lock().unwrap().pop().unwrap()).unwrap());
        waiter.wait()?;
        recruit()
    };
    on_ranks((2, 4), Arc::new(recruiter), |transport| {
        if transport.roster().is_recruit && recruit().is_err() {
            return Err(Error::callback("never started"));
        }
        let (reached, ended) = (Arc::clone(&reached), Arc::clone(&ended));
        let script = busy_model().after(move |space| {
            if space.get_tick() == tick {
                reached.open();
                ended.lock().unwrap().recv().unwrap_err();
            }
            Ok(())
        });
        let params = OctreeParams { max_workers: 60, skin: 0.5, check: true, ..small_cells() };
        let space = start(script, &OctreeParams { handover_after_ticks: 2, ..params }, transport)?;
        if !space.roster().is_recruit {
            load(&space, 2)?;
        }
        finish(&space)
    })
}

#[test]
fn a_pool_that_runs_low_takes_in_more_ranks_or_goes_on_without() {
    let expected = simulate(1, &OctreeParams { skin: 0.5, ..small_cells() })[0].0;
    for (found, stats) in grow(8, || Ok(())).into_iter().map(Result::unwrap) {
        assert_eq!((found, stats.ranks), (expected, 4));
        assert!(stats.peak_cells > 30, "{stats:?}");
    }
    let too_late = grow(TICKS, || Ok(()));
    assert!(
        too_late[2..].iter().all(|end| end.as_ref().unwrap_err().kind() == ErrorKind::NotNeeded)
    );
    let failed = grow(8, || Err(Error::callback("no room")));
    for (found, stats) in [&too_late[..2], &failed[..2]].concat().into_iter().map(Result::unwrap) {
        assert_eq!((found, stats.ranks), (expected, 2));
    }
}
