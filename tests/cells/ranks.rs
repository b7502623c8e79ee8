//! Several ranks as threads of one process, and a model to run on them.

use crate::rig::{Script, assert_fails};
use std::sync::{Arc, mpsc};
use std::thread;
use worldgate::cells::*;
use worldgate::cluster::{Roster, Transport};
use worldgate::world::{Config, World};
use worldgate::{ErrorKind, Result};

type Piece = (usize, u8, Vec<u8>);
pub type Recruit = Arc<dyn Fn(usize) -> Result + Send + Sync>;

thread_local! {
    /// This test's ranks may shut down in different orders, and then not wait for each other.
    pub static OUT_OF_STEP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

struct Channels {
    roster: Roster,
    senders: Vec<mpsc::Sender<Piece>>,
    receiver: mpsc::Receiver<Piece>,
    recruit: Recruit,
    out_of_step: bool,
}

impl Transport for Channels {
    fn roster(&self) -> Roster {
        self.roster
    }

    fn send(&mut self, to: usize, tag: u8, piece: Vec<u8>) -> Result {
        assert!(piece.len() <= self.roster.piece_bytes);
        let sent = self.senders[to].send((self.roster.rank, tag, piece));
        assert!(sent.is_ok() || self.out_of_step, "every goodbye is awaited");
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
pub fn on_ranks<T: Send>(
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
                out_of_step: OUT_OF_STEP.get(),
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

pub fn one_thread() -> Arc<World> {
    Arc::new(World::new(Config::with_threads(1)).unwrap())
}

pub fn start(
    script: Script,
    params: &OctreeParams,
    transport: Box<dyn Transport>,
) -> Result<Arc<Space>> {
    start_on(&one_thread(), script, params, transport)
}

pub fn start_on(
    world: &Arc<World>,
    script: Script,
    params: &OctreeParams,
    transport: Box<dyn Transport>,
) -> Result<Arc<Space>> {
    let fields = vec![Field::shared("mood", Scalar::F64), Field::private("secret", Scalar::F64)];
    Space::on_ranks(world, params.clone(), fields, script.into_model(), transport)
}

/// Uses every feature, in ways that show any change of order. Births and deaths come only in
/// some ticks, so that lists are reused in the rest.
pub fn busy_model() -> Script {
    Script::default().tick(|cell| {
        let [moods, secrets] = cell.fields.get_disjoint_mut([0, 1]);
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
pub const TICKS: u64 = 40;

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

pub fn simulate(ranks: usize, params: &OctreeParams) -> Vec<Ending> {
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
fn after_a_gather_rank_0_knows_the_ids_that_other_ranks_have_spawned() {
    on_fixed_ranks(2, |transport| {
        let space = start(Script::default(), &small_cells(), transport).unwrap();
        load(&space, 2).unwrap();
        space.gather().unwrap();
        let spawned = space.once(|all| {
            assert!(all.spawn(&[ENTITIES - 1], Values::default()).is_err());
            assert_eq!(all.spawn_fresh(1, Values::default())?, ENTITIES);
            Ok(())
        });
        spawned.and_then(|()| space.run(1)).unwrap();
    });
}

#[test]
fn an_id_that_a_rank_spawns_again_after_a_gather_is_refused() {
    on_fixed_ranks(2, |transport| {
        let space = start(Script::default(), &small_cells(), transport).unwrap();
        let ids = &[5][..space.roster().rank];
        let spawn = || space.access(|all| all.spawn(ids, Values::default()));
        spawn().and_then(|()| space.gather()).and_then(|()| spawn()).unwrap();
        assert_fails(space.run(1), ErrorKind::InvalidArgument, "an entity with id 5");
    });
}

#[test]
fn a_query_can_be_as_far_as_the_query_reach_across_the_seam() {
    let params =
        OctreeParams { dimensions: 2, period: [10.0, 10.0, 0.0], cell_size: 5.0, ..small_cells() };
    on_fixed_ranks(2, |transport| {
        let script = Script::default().tick(|cell| {
            for row in 0..cell.ids.len() {
                let point = [cell.position[0][row] - 0.3, 1.0, 0.0];
                assert_eq!(cell.neighbours.around(point, 0.5)?.1.len(), 1);
            }
            Ok(())
        });
        let params = OctreeParams { query_reach: 0.3, ..params.clone() };
        let space = start(script, &params, transport).unwrap();
        let values = Values { positions: Some(&[0.0, 1.0]), fields: &[] };
        space.once(|all| all.spawn(&[1], values)).and_then(|()| space.run(2)).unwrap();
    });
}
