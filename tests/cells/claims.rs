//! Claims of entities and of keys. The checking mode compares each pass with granting its claims
//! one by one.

use crate::ranks::on_fixed_ranks;
use crate::rig::{Script, assert_fails, plane};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use worldgate::bytemuck::{cast_slice, cast_slice_mut};
use worldgate::cells::*;
use worldgate::world::{Config, World};
use worldgate::{ErrorKind, Random, Result, Simulation};

const VOLUME: usize = 0;
const SECRET: usize = 1;

type Tick = Arc<dyn Fn(&mut Cell) -> Result + Send + Sync>;

/// Entity `id` has a volume of `id + 1`, and is of kind `id` modulo the number of kinds.
#[derive(Clone)]
struct Setup {
    schema: Schema,
    params: OctreeParams,
    entities: u64,
    ranks: usize,
    threads: usize,
}

/// What a run has left: the state hash, and each entity's volume.
#[derive(Debug, PartialEq)]
struct Ending {
    hash: u64,
    volumes: BTreeMap<u64, u64>,
}

/// What entities have learnt: the tick and the pass, and then the entity.
type Lessons<T> = Vec<((u64, usize), u64, T)>;

impl Setup {
    fn new(entities: u64) -> Self {
        let fields =
            vec![Field::shared("volume", Scalar::U64), Field::private("secret", Scalar::U64)];
        let split_at = (entities as f64 / 10.0).max(2.0);
        let params = OctreeParams { split_at, merge_at: split_at / 4.0, ..plane() };
        Self { schema: Schema::from(fields), params, entities, ranks: 1, threads: 2 }
    }

    /// Two kinds, and one pass for each of these.
    fn with_passes_for(mut self, kinds: &[usize]) -> Self {
        self.schema.add_kind(Kind::new("even", [VOLUME, SECRET]));
        self.schema.add_kind(Kind::new("odd", [VOLUME]));
        for (number, &kind) in kinds.iter().enumerate() {
            self.schema.add_pass(Pass::new(&format!("pass {number}")).for_kinds([kind]));
        }
        self
    }

    fn layouts(&self) -> impl Iterator<Item = Self> {
        [(1, 1), (1, 2), (3, 1)].into_iter().map(|(ranks, threads)| Self {
            ranks,
            threads,
            ..self.clone()
        })
    }

    fn populate(&self, space: &Space) -> Result {
        let side = (self.entities as f64).sqrt() * 0.7;
        let kinds = self.schema.kinds.len().max(1);
        (0..self.entities).skip(space.roster().rank).step_by(self.ranks).try_for_each(|id| {
            let mut random = Random::new(1, id, 0);
            let position = [random.uniform() * side, random.uniform() * side];
            let volume = [id + 1];
            let values =
                Values { positions: Some(&position), fields: &[Some(cast_slice(&volume))] };
            space.access(|all| all.spawn_kind(id as usize % kinds, &[id], values))
        })
    }

    /// Runs `ticks` more ticks, from a checkpoint if that exists, and then saves it.
    fn try_run(&self, ticks: u64, checkpoint: Option<&Path>, tick: &Tick) -> Result<Ending> {
        let resumes = checkpoint.filter(|path| path.exists());
        let on_rank = |transport| {
            let config = Config { cores: self.threads, ..Config::with_threads(self.threads) };
            let (world, tick) = (Arc::new(World::new(config)?), Arc::clone(tick));
            let model = Script::default().tick(move |cell| tick(cell)).into_model();
            let space = Space::on_ranks(
                &world,
                self.params.clone(),
                self.schema.clone(),
                model,
                transport,
            )?;
            let simulation = Simulation::from(&*space);
            match resumes {
                Some(path) => drop(simulation.restore(path)?),
                None => self.populate(&space)?,
            }
            space.run(ticks)?;
            checkpoint.map_or(Ok(()), |path| simulation.save(path, &[]))?;
            let hash = space.state_hash()?;
            space.gather()?;
            space.shut_down()?;
            space.access(|all| {
                let ids = Vec::from_iter(all.ids()?);
                let mut volumes = vec![0u64; ids.len()];
                let fields = &mut [Some(cast_slice_mut(&mut volumes))];
                all.get(&ids, ValuesMut { positions: None, fields })?;
                Ok(Ending { hash, volumes: ids.into_iter().zip(volumes).collect() })
            })
        };
        on_fixed_ranks(self.ranks, on_rank).swap_remove(0)
    }

    /// The ending, which must be the same in every layout.
    fn run(
        &self,
        ticks: u64,
        tick: impl Fn(&mut Cell) -> Result + Send + Sync + 'static,
    ) -> Ending {
        let tick: Tick = Arc::new(tick);
        let mut endings = self.layouts().map(|setup| setup.try_run(ticks, None, &tick).unwrap());
        let first = endings.next().unwrap();
        assert!(endings.all(|ending| ending == first), "the layout has changed the ending");
        first
    }

    /// Calls `act(cell, row, id)` for every entity in every pass of the first tick. It gives the
    /// targets that were won, and those who won entities, as they were learnt in two ticks.
    fn lessons(
        &self,
        act: impl Fn(&mut Cell, usize, u64) -> Result + Send + Sync + 'static,
    ) -> (Lessons<Target>, Lessons<u64>) {
        let learnt = Arc::new(Mutex::new((Vec::new(), Vec::new())));
        let log = Arc::clone(&learnt);
        self.run(2, move |cell| {
            let (when, ids) = ((cell.tick, cell.pass), cell.ids);
            let wins = cell.outcomes.all().iter().filter(|outcome| outcome.won());
            let claimants = cell.outcomes.claimants().iter();
            let mut log = log.lock().unwrap();
            log.0.extend(wins.map(|it| (when, ids[it.row()], it.target())));
            log.1.extend(claimants.map(|it| (when, ids[it.row as usize], it.id)));
            drop(log);
            let rows = if cell.tick == 0 { ids.len() } else { 0 };
            // The order of the rows must not matter.
            (0..rows).rev().try_for_each(|row| act(cell, row, ids[row]))
        });
        let (wins, claimants) = std::mem::take(&mut *learnt.lock().unwrap());
        (self.of_one_layout(wins), self.of_one_layout(claimants))
    }

    fn of_one_layout<T: Ord>(&self, mut lessons: Lessons<T>) -> Lessons<T> {
        let layouts = self.layouts().count();
        lessons.sort();
        assert!(lessons.chunks(layouts).all(|same| same.iter().all(|it| *it == same[0])));
        lessons.into_iter().step_by(layouts).collect()
    }
}

fn winners(lessons: &Lessons<Target>) -> Vec<u64> {
    lessons.iter().map(|&(_, id, _)| id).collect()
}

/// Each entity takes in what it has won, and goes if it has been won.
fn digest(cell: &mut Cell) -> Result {
    for (index, outcome) in cell.outcomes.all().iter().enumerate() {
        cell.fields[VOLUME].values_mut::<u64>()[outcome.row()] +=
            cell.outcomes.taken::<u64>(index, VOLUME)?;
    }
    cell.outcomes.claimants().iter().try_for_each(|it| cell.actions.remove(it.row as usize))
}

/// Each entity wanders, and may claim two of its neighbours of kind `prey`.
fn hunt(cell: &mut Cell, prey: usize) -> Result {
    let mut neighbours = cell.queries.open(Query::of_kind(prey))?;
    for row in 0..cell.ids.len() {
        let mut random = cell.actions.random(row)?;
        (0..2).for_each(|axis| cell.position[axis][row] += 2.0 * random.uniform() - 1.0);
        let ids = neighbours.ghosts().ids;
        for &slot in neighbours.of(row)?.iter().take(2).filter(|_| random.uniform() < 0.3) {
            cell.actions.claim(row, Claim::entity(ids[slot as usize]))?;
        }
    }
    Ok(())
}

#[test]
fn eating_conserves_the_volume_whatever_the_passes_and_across_restores() {
    const ENTITIES: u64 = 600;
    let mut refreshing = Setup::new(ENTITIES).with_passes_for(&[0, 1, 1, 0]);
    refreshing.schema.passes[2].fresh_neighbours = true;
    let slow_prey = Setup::new(ENTITIES).with_passes_for(&[1, 0, 0, 0]);
    for setup in [Setup::new(ENTITIES), refreshing, slow_prey] {
        let kinds = setup.schema.kinds.len().max(1);
        let tick = move |cell: &mut Cell| {
            digest(cell)?;
            if cell.tick < 6 {
                hunt(cell, (cell.pass + cell.tick as usize) % kinds)
            } else {
                Ok(())
            }
        };
        let ending = setup.run(7, tick);
        assert_eq!(ending.volumes.values().sum::<u64>(), (1..=ENTITIES).sum::<u64>());
        assert!(ending.volumes.len() < ENTITIES as usize * 2 / 3, "few have been eaten");

        let folder = tempfile::tempdir().unwrap();
        let (checkpoint, tick): (_, Tick) = (folder.path().join("run"), Arc::new(tick));
        let legs = [(2, 2), (3, 0), (1, 2), (3, 3)].map(|(ranks, ticks)| {
            Setup { ranks, ..setup.clone() }.try_run(ticks, Some(&checkpoint), &tick).unwrap()
        });
        assert_eq!(legs[0], legs[1]);
        assert_eq!(legs[3], ending);
    }
}

#[test]
fn an_entity_that_is_gone_or_going_neither_wins_nor_is_won() {
    let (wins, claimants) = Setup::new(12).with_passes_for(&[1, 0]).lessons(|cell, row, id| {
        match id {
            // 1 goes in the pass before the claims, and 4 and 8 go in their pass.
            1 | 4 => cell.actions.remove(row),
            0 => [1, 4, 99, 0, 3]
                .into_iter()
                .try_for_each(|prey| cell.actions.claim(row, Claim::entity(prey))),
            8 => {
                cell.actions.claim(row, Claim::key(7).with_priority(1.0))?;
                cell.actions.remove(row)
            }
            10 => cell.actions.claim(row, Claim::key(7)),
            _ => Ok(()),
        }
    });
    assert_eq!(wins, [((1, 1), 0, Target::Entity(3)), ((1, 1), 10, Target::Key(7))]);
    assert_eq!(claimants, [((1, 0), 3, 0)]);
}

#[test]
fn nobody_is_both_a_winner_and_claimed() {
    // Each claims the next, and the last two claim each other. Lower ids go first.
    let (wins, claimants) = Setup::new(7).lessons(|cell, row, id| {
        let prey = if id == 6 { 5 } else { id + 1 };
        cell.actions.claim(row, Claim::entity(prey).with_priority(-(id as f64)))
    });
    assert_eq!(winners(&wins), [0, 2, 4]);
    assert_eq!(claimants, [((1, 0), 1, 0), ((1, 0), 3, 2), ((1, 0), 5, 4)]);
}

#[test]
fn an_entity_keeps_its_part_until_it_has_learnt_of_it() {
    let (wins, claimants) = Setup::new(6).with_passes_for(&[1, 0, 0]).lessons(|cell, row, id| {
        let claim = match (cell.pass, id) {
            (0, 1) => Claim::key(0),
            // 1 has yet to learn that it has won, and in the last pass 3 that it has been won.
            (1, 0) => Claim::entity(1),
            (1, 2) | (2, 4) => Claim::entity(3),
            (1, 4) | (2, 0 | 2) => Claim::entity(5).with_capacity(2).with_priority(id as f64),
            _ => return Ok(()),
        };
        cell.actions.claim(row, claim)
    });
    let (three, five) = (Target::Entity(3), Target::Entity(5));
    assert_eq!(
        wins,
        [((0, 2), 2, three), ((0, 2), 4, five), ((1, 0), 1, Target::Key(0)), ((1, 1), 2, five)]
    );
    assert_eq!(claimants, [((1, 0), 3, 2), ((1, 0), 5, 2), ((1, 0), 5, 4)]);
}

#[test]
fn no_winner_shares_a_key_with_more_than_its_own_capacity_allows() {
    for (capacities, expected) in [
        ([3, 3, 3, 3, 3], vec![0, 1, 2]),
        ([1, 3, 3, 3, 3], vec![0]),
        ([3, 1, 2, 3, 3], vec![0, 2]),
        ([0, 9, 9, 2, u32::MAX], vec![1, 2, 4]),
    ] {
        let priorities = [f64::INFINITY, 1e-310, -0.0, -1.0, f64::NEG_INFINITY];
        let (wins, _) = Setup::new(5).lessons(move |cell, row, id| {
            let claim = Claim::key(u64::MAX).with_capacity(capacities[id as usize]);
            cell.actions.claim(row, claim.with_priority(priorities[id as usize]))
        });
        assert_eq!(winners(&wins), expected, "{capacities:?}");
    }
}

#[test]
fn a_claimant_keeps_its_capacity_across_a_restore() {
    let tick: Tick = Arc::new(|cell| {
        for claimant in cell.outcomes.claimants() {
            cell.fields[VOLUME].values_mut::<u64>()[claimant.row as usize] +=
                u64::from(claimant.capacity);
        }
        let mut others = (0..cell.ids.len()).filter(|&row| cell.ids[row] > 0);
        others.try_for_each(|row| cell.actions.claim(row, Claim::entity(0).with_capacity(5)))
    });
    for setup in Setup::new(3).layouts() {
        let folder = tempfile::tempdir().unwrap();
        let leg = || setup.try_run(1, Some(&folder.path().join("run")), &tick).unwrap().volumes[&0];
        assert_eq!([leg(), leg()], [1, 11]);
    }
}

#[test]
fn a_restore_gives_no_winner_a_value_that_depends_on_the_unknown_kind_of_its_prey() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let start = |fields_of_odd: &[usize]| {
        let mut schema = Schema::from(vec![Field::shared("volume", Scalar::U64)]);
        schema.add_kind(Kind::new("even", [VOLUME]));
        schema.add_kind(Kind::new("odd", fields_of_odd.to_vec()));
        let script = Script::default().tick(|cell| match cell.ids {
            [0] => cell.actions.claim(0, Claim::entity(1)),
            _ => Ok(()),
        });
        script.start_with(1, plane(), schema)
    };
    let before = start(&[]);
    for id in [0, 1] {
        before.space.access(|all| all.spawn_kind(id as usize, &[id], Values::default())).unwrap();
    }
    before.space.run(1).unwrap();
    Simulation::from(&*before.space).save(&path, &[]).unwrap();
    Simulation::from(&*start(&[]).space).restore(&path).unwrap();

    let after = start(&[VOLUME]);
    after.space.set_restore_default(VOLUME, &7u64.to_ne_bytes()).unwrap();
    let refusal = Simulation::from(&*after.space).restore(&path);
    assert_fails(refusal, ErrorKind::BadCheckpoint, "changed that field for only some kinds");
}

#[test]
fn a_long_chain_of_claims_is_granted_in_order() {
    const DINERS: u64 = 3000;
    let (wins, _) = Setup::new(DINERS).lessons(|cell, row, id| {
        let forks = [id, (id + 1) % DINERS].map(|fork| (Target::Key(fork), 1));
        cell.actions.claim_together(row, -(id as f64), forks)
    });
    assert_eq!(winners(&wins), Vec::from_iter((0..DINERS).map(|fork| fork / 2 * 2)));
}

#[test]
fn many_claims_of_every_sort_are_granted_as_if_one_by_one() {
    const ENTITIES: u64 = 9000;
    let mut setup = Setup::new(ENTITIES).with_passes_for(&[0, 1, 0]);
    setup.params.radius = 0.0;
    let ending = setup.run(4, |cell| {
        let won = cell.outcomes.won()?.to_vec();
        let claimed = cell.outcomes.claimed()?.to_vec();
        for (row, (won, claimed)) in won.into_iter().zip(claimed).enumerate() {
            let own = &cell.outcomes.all()[cell.outcomes.range_of(row)];
            assert_eq!(own.iter().filter(|outcome| outcome.won()).count(), won as usize);
            assert_eq!(cell.outcomes.claimants_of(row).len(), claimed as usize);
            assert!(won == 0 || claimed == 0);
            cell.fields[VOLUME].values_mut::<u64>()[row] += u64::from(won + 9 * claimed);

            let mut random = cell.actions.random(row)?;
            cell.position[0][row] += 20.0 * random.uniform() - 10.0;
            let mut below = |end: u64| random.bits() % end;
            // Some ticks have only keys, and some only claims of one target.
            let (types, most_targets) = (1 + cell.tick % 2, 1 + cell.tick / 2 * 2);
            for _ in 0..below(3) {
                let mut targets = BTreeMap::new();
                for _ in 0..=below(most_targets) {
                    let popular = below(8) == 0;
                    let key = below(if popular { 3 } else { ENTITIES + 50 });
                    let target = [Target::Key(key), Target::Entity(key)][below(types) as usize];
                    let capacity = if popular { 40 + below(2) * key } else { 1 + below(5) / 3 };
                    targets.insert(target, capacity as u32);
                }
                cell.actions.claim_together(row, below(2) as f64, Vec::from_iter(targets))?;
            }
            if below(50) == 0 {
                cell.actions.remove(row)?;
            }
        }
        Ok(())
    });
    assert!(ending.volumes.iter().filter(|&(id, volume)| *volume > id + 1).count() > 5000);
}

#[test]
fn ties_are_fair_and_leave_the_models_random_numbers_alone() {
    const TICKS: u64 = 1200;
    let mut setup = Setup::new(4);
    setup.params.check = false;
    let tick: Tick = Arc::new(|cell| {
        for row in 0..cell.ids.len() {
            cell.fields[VOLUME].values_mut::<u64>()[row] += u64::from(cell.outcomes.won()?[row]);
            cell.actions.claim(row, Claim::key(0))?;
            let expected = Random::new(cell.params.seed, cell.ids[row], cell.tick);
            assert_eq!(cell.actions.random(row)?, expected);
        }
        Ok(())
    });
    let volumes = setup.try_run(TICKS + 1, None, &tick).unwrap().volumes;
    let wins = Vec::from_iter(volumes.iter().map(|(id, volume)| volume - id - 1));
    assert_eq!(wins.iter().sum::<u64>(), TICKS);
    // That is four standard deviations.
    assert!(wins.iter().all(|wins| wins.abs_diff(TICKS / 4) < 60), "{wins:?}");
}

#[test]
fn the_state_hash_covers_the_outcomes_that_wait() {
    let hash = |claims: &'static [u64]| {
        let tick = move |cell: &mut Cell| {
            let Some(row) = cell.ids.iter().position(|&id| id == 0) else { return Ok(()) };
            claims.iter().try_for_each(|&key| cell.actions.claim(row, Claim::key(key)))
        };
        Setup::new(3).run(1, tick).hash
    };
    let mut hashes = Vec::from([&[][..], &[1], &[2], &[1, 2], &[2, 1], &[1, 1]].map(hash));
    hashes.sort_unstable();
    hashes.dedup();
    assert_eq!(hashes.len(), 6);
}

#[test]
fn bad_claims_and_reads_are_refused_and_change_nothing() {
    let (wins, _) = Setup::new(1).lessons(|cell, row, _| {
        let refuses =
            |result: Result, cause| assert_fails(result, ErrorKind::InvalidArgument, cause);
        let one = (Target::Key(1), 1);
        refuses(cell.actions.claim(1, Claim::key(1)), "no row 1");
        refuses(cell.actions.claim(row, Claim::key(1).with_priority(f64::NAN)), "not a number");
        refuses(cell.actions.claim_together(row, f64::NAN, [one]), "not a number");
        refuses(cell.actions.claim_together(row, 0.0, []), "no target");
        refuses(cell.actions.claim_together(row, 0.0, [one, one]), "Key(1) twice");
        refuses(cell.outcomes.taken::<u64>(0, SECRET).map(drop), "not a shared field");
        refuses(cell.outcomes.taken::<u64>(0, VOLUME).map(drop), "no outcome 0");
        cell.actions.claim(row, Claim::key(2))
    });
    assert_eq!(wins, [((1, 0), 0, Target::Key(2))]);
}
