//! Links between entities. The property test of whole models covers them in every layout.

use crate::ranks::{on_fixed_ranks, one_thread, small_cells};
use crate::rig::{Rig, Script, assert_fails, at, plane};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use worldgate::ErrorKind::{BadCheckpoint, InvalidArgument, NotFound, WrongState};
use worldgate::bytemuck::{bytes_of, cast_slice, pod_read_unaligned};
use worldgate::cells::*;
use worldgate::world::Config;
use worldgate::{Random, Result, Simulation};

const FOLLOWS: usize = 0;
const BOND: usize = 1;
const VIEW: usize = 0;

fn schema() -> Schema {
    let mut schema = Schema::from(vec![Field::shared("view", Scalar::F64)]);
    schema.add_link_type(LinkType::new("follows", Linking::OneWay, []));
    let rest = Field::private("rest", Scalar::F64);
    schema.add_link_type(LinkType::new("bond", Linking::TwoWay, [rest]));
    schema
}

fn network() -> Schema {
    let mut schema = schema();
    schema.has_no_positions = true;
    schema
}

/// Entities 0 to 3, far apart.
fn start(script: Script) -> Rig {
    let rig = script.start_with(2, plane(), schema());
    rig.add(&[[1.0, 1.0], [900.0, 1.0], [1.0, -700.0], [50.0, 50.0]]);
    rig
}

fn partners(rig: &Rig, link_type: usize, id: u64) -> Vec<u64> {
    rig.with(|all| all.links(link_type, &[id])).partners
}

fn rests(rig: &Rig, id: u64) -> Vec<f64> {
    let bytes = &rig.with(|all| all.links(BOND, &[id])).fields[0];
    bytes.chunks(8).map(pod_read_unaligned).collect()
}

/// A script in which one entity does something in each tick.
fn only(id: u64, act: impl Fn(&mut Cell, usize) -> Result + Send + Sync + 'static) -> Script {
    Script::default().tick(move |cell| match cell.ids.iter().position(|&it| it == id) {
        Some(row) => act(cell, row),
        None => Ok(()),
    })
}

#[test]
fn the_host_makes_reads_and_breaks_links_and_its_last_word_stands() {
    let rig = start(Script::default());
    rig.with(|all| all.link(FOLLOWS, &[0, 0, 2], &[3, 1, 2], &[]));
    rig.with(|all| all.link(BOND, &[2, 0, 0], &[0, 1, 2], &[Some(cast_slice(&[1.0, 2.0, 3.0]))]));
    for _ in 0..2 {
        let found = rig.with(|all| all.links(FOLLOWS, &[2, 1, 0]));
        assert_eq!((found.starts, found.partners), (vec![0, 1, 1, 3], vec![2, 1, 3]));
        assert_eq!((partners(&rig, BOND, 0), rests(&rig, 0)), (vec![1, 2], vec![2.0, 3.0]));
        assert_eq!((partners(&rig, BOND, 2), rests(&rig, 2)), (vec![0], vec![3.0]));
        rig.run(1);
    }
    rig.with(|all| all.unlink(BOND, &[1, 3], &[0, 99]));
    rig.with(|all| all.unlink(FOLLOWS, &[1], &[0]));
    assert_eq!((partners(&rig, BOND, 0), partners(&rig, FOLLOWS, 0)), (vec![2], vec![1, 3]));
}

#[test]
fn the_host_overrules_what_either_entity_has_just_asked_for() {
    for (id, partner) in [(0, 1), (1, 0)] {
        let rig = start(only(id, move |cell, row| {
            cell.actions.link(BOND, [(row, Link::To(partner))], &[])
        }));
        rig.run(1);
        rig.with(|all| all.unlink(BOND, &[0], &[1]));
        assert_eq!((partners(&rig, BOND, 0), partners(&rig, BOND, 1)), (vec![], vec![]));
    }
}

#[test]
fn a_bad_call_is_refused_and_changes_nothing() {
    let rig = start(Script::default());
    let link = |link_type, from: &[u64], to: &[u64], values: &[Option<&[u8]>]| {
        rig.space.access(|all| all.link(link_type, from, to, values))
    };
    assert_fails(link(BOND, &[0, 1], &[1, 9], &[]), NotFound, "from 1 to 9: no entity has id 9");
    let many = Vec::from_iter((0..5000).map(|link| if link == 4999 { 4 } else { 1 }));
    assert_fails(link(BOND, &many, &[0; 5000], &[]), NotFound, "no entity has id 4");
    assert_fails(link(2, &[0], &[1], &[]), InvalidArgument, "no link type 2");
    assert_fails(link(BOND, &[0], &[1, 2], &[]), InvalidArgument, "1 ids cannot be linked with 2");
    assert_fails(link(BOND, &[0], &[1], &[Some(&[0; 4])]), InvalidArgument, "must take 8 bytes");
    assert_fails(rig.space.access(|all| all.links(BOND, &[9])), NotFound, "id 9");
    assert_fails(rig.world.for_each_worker(|_| link(BOND, &[0], &[1], &[])), WrongState, "timing");
    assert!(partners(&rig, BOND, 0).is_empty());
}

#[test]
fn a_bad_schema_is_refused() {
    let refuse = |params, change: fn(&mut Schema), cause| {
        let mut schema = schema();
        change(&mut schema);
        let started = Script::default().try_start(Config::with_threads(1), params, schema);
        assert_fails(started, InvalidArgument, cause);
    };
    refuse(plane(), |it| it.link_types[0].name = "bond".into(), "two types of link");
    refuse(plane(), |it| it.link_types[1].fields[0].shared = true, "not shared");
    refuse(plane(), |it| it.link_types[1].linking = Linking::Contact(0, 1), "has kind 1");
    refuse(plane(), |it| it.has_no_positions = true, "cannot have a radius");
    let no_radius = OctreeParams { cell_size: 1.0, ..OctreeParams::default() };
    refuse(no_radius, |it| it.link_types[1].linking = Linking::Contact(0, 0), "give a radius");
}

#[test]
fn an_entity_that_gets_an_old_id_inherits_no_link() {
    for is_removed_by_host in [true, false] {
        let rig = start(only(1, move |cell, row| match cell.tick {
            1 if !is_removed_by_host => cell.actions.remove(row),
            _ => Ok(()),
        }));
        rig.with(|all| all.link(BOND, &[1, 0], &[0, 2], &[]));
        rig.run(2);
        if is_removed_by_host {
            rig.with(|all| all.link(FOLLOWS, &[0], &[1], &[]));
            rig.remove(1..2);
        }
        rig.with(|all| all.spawn(&[1], at(&[[900.0, 1.0]])));
        rig.with(|all| all.link(BOND, &[3], &[1], &[]));
        assert_eq!((partners(&rig, BOND, 0), partners(&rig, BOND, 1)), (vec![2], vec![3]));
        assert!(partners(&rig, FOLLOWS, 0).is_empty());
    }
}

#[test]
fn a_link_to_nobody_fails_the_run_and_names_the_entity() {
    let fails = |link, kind, cause| {
        let rig = start(only(2, move |cell, row| {
            cell.actions.spawn(&[row as u32], Values::default())?;
            cell.actions.link(BOND, [(row, link)], &[])
        }));
        assert_fails(rig.space.run(1), kind, cause);
    };
    fails(Link::To(77), NotFound, "entity 2 makes a \"bond\" link with id 77");
    // This is the id that the daughter gets.
    fails(Link::From(4), NotFound, "id 4, which was not alive");
    fails(Link::ToDaughter(1), InvalidArgument, "entity 2 names its daughter 1");
}

#[test]
fn a_position_that_a_pass_writes_in_a_network_is_checked_like_any_other() {
    let model = only(2, |cell, row| {
        cell.position[0][row] = 1e300;
        Ok(())
    });
    let params = OctreeParams::default();
    let space = Space::new(&one_thread(), params, network(), model.into_model()).unwrap();
    space.access(|all| all.spawn(&[1, 2, 3], Values::default())).unwrap();
    assert_fails(space.run(1), worldgate::ErrorKind::BadPosition, "entity 2 is at");
}

#[test]
fn offsets_lead_to_the_nearest_image() {
    let script = Script::default().tick(|cell| {
        let lists = cell.links.of(BOND)?;
        let mut offsets = vec![0.0; 2 * lists.slots.len()];
        cell.links.offsets(BOND, &mut offsets)?;
        for row in 0..cell.ids.len() {
            let link = lists.of(row).start;
            let way = offsets[link] + 1000.0 * offsets[lists.slots.len() + link];
            cell.fields[VIEW].values_mut()[row] = way;
        }
        Ok(())
    });
    let rig = script.start_with(2, OctreeParams { period: [100.0, 0.0, 0.0], ..plane() }, schema());
    rig.add(&[[2.0, 0.0], [95.0, 300.0]]);
    rig.with(|all| all.link(BOND, &[0], &[1], &[]));
    rig.run(1);
    assert_eq!(views(&rig.space, &[0, 1]), [300_000.0 - 7.0, 7.0 - 300_000.0]);
}

fn views(space: &Space, ids: &[u64]) -> Vec<f64> {
    let mut views = vec![0.0; ids.len()];
    let fields = &mut [Some(worldgate::bytemuck::cast_slice_mut(&mut views))];
    space.access(|all| all.get(ids, ValuesMut { positions: None, fields })).unwrap();
    views
}

/// Each entity's view becomes 1 plus the sum of the views of those that it follows.
fn adding_views() -> Script {
    Script::default().tick(|cell| {
        let lists = cell.links.of(FOLLOWS)?;
        let theirs = cell.links.partners().fields[VIEW].values::<f64>();
        for (row, view) in cell.fields[VIEW].values_mut::<f64>().iter_mut().enumerate() {
            *view =
                lists.slots[lists.of(row)].iter().fold(1.0, |sum, &it| sum + theirs[it as usize]);
        }
        Ok(())
    })
}

#[test]
fn a_hub_is_linked_to_very_many_with_ids_far_apart() {
    let rig = adding_views().start_with(2, OctreeParams::default(), network());
    let ids = Vec::from_iter((0..40_000).map(|number| number << 40));
    rig.with(|all| all.spawn(&ids, Values::default()));
    rig.with(|all| all.link(FOLLOWS, &vec![0; ids.len() - 1], &ids[1..], &[]));
    rig.run(2);
    assert_eq!(views(&rig.space, &ids[..2]), [40_000.0, 1.0]);
    rig.with(|all| all.remove(&ids[7..9]));
    rig.run(1);
    assert_eq!(views(&rig.space, &[0]), [39_998.0]);
}

#[test]
fn a_network_spreads_over_ranks_and_any_rank_links_any_entities() {
    let hashes = [1, 3].map(|ranks| {
        let on_rank = |transport| -> Result<_> {
            let params = OctreeParams { split_at: 100.0, merge_at: 20.0, ..Default::default() };
            let model = adding_views().into_model();
            let space = Space::on_ranks(&one_thread(), params, network(), model, transport)?;
            let (rank, ids) = (space.roster().rank, Vec::from_iter(0..1000));
            if rank == 0 {
                space.access(|all| all.spawn(&ids, Values::default()))?;
            }
            if rank == ranks - 1 {
                space.access(|all| all.link(FOLLOWS, &ids[..900], &ids[100..], &[]))?;
            }
            space.run(20)?;
            assert!(space.access(|all| Ok(all.count()))? > 0, "rank {rank} has no work");
            space.access(|all| {
                let own = Vec::from_iter(all.ids()?);
                assert_eq!(
                    all.links(FOLLOWS, &own)?.partners.len(),
                    own.partition_point(|&id| id < 900)
                );
                if own.contains(&500) {
                    all.remove(&[500])?;
                    all.spawn(&[500], Values::default())?;
                    assert_eq!(all.links(FOLLOWS, &[500]).is_ok(), ranks == 1);
                }
                Ok(())
            })?;
            space.run(10)?;
            space.gather()?;
            if rank == 0 {
                assert_eq!(views(&space, &[0, 1, 500]), [5.0, 10.0, 1.0]);
                assert_eq!(space.access(|all| all.links(FOLLOWS, &[400, 401]))?.partners, [501]);
            }
            let hash = space.state_hash()?;
            space.shut_down().map(|()| hash)
        };
        on_fixed_ranks(ranks, |transport| on_rank(transport).unwrap())[0]
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn on_ranks_an_unknown_id_fails_the_next_tick_everywhere() {
    on_fixed_ranks(2, |transport| {
        let model = Script::default().into_model();
        let space =
            Space::on_ranks(&one_thread(), small_cells(), schema(), model, transport).unwrap();
        let rank = space.roster().rank as u64;
        space.access(|all| all.spawn(&[rank], at(&[[1.0; 3]]))).unwrap();
        space.access(|all| all.link(BOND, &[rank], &[rank + 1], &[])).unwrap();
        assert_fails(space.run(1), NotFound, "no entity has id 2");
    });
}

#[test]
fn on_ranks_a_link_may_come_before_a_removal_but_not_after_it() {
    on_fixed_ranks(2, |transport| {
        let model = Script::default().into_model();
        let space =
            Space::on_ranks(&one_thread(), small_cells(), schema(), model, transport).unwrap();
        let before = space.once(|all| {
            all.spawn(&[0, 1, 2], at(&[[1.0; 3]; 3]))?;
            all.link(BOND, &[0], &[1], &[])?;
            all.remove(&[1])
        });
        before.and_then(|()| space.run(1)).and_then(|_| space.gather()).unwrap();
        space.once(|all| all.remove(&[2]).and_then(|()| all.link(BOND, &[0], &[2], &[]))).unwrap();
        assert_fails(space.run(1), NotFound, "no entity has id 2");
    });
}

#[test]
fn on_ranks_an_id_that_is_given_anew_after_a_restore_inherits_no_link() {
    let (rig, folder) = (start(Script::default()), tempfile::tempdir().unwrap());
    let file = folder.path().join("run");
    rig.with(|all| all.link(FOLLOWS, &[0, 1, 2, 3], &[1, 2, 3, 0], &[]));
    Simulation::from(&*rig.space).save(&file, &[]).unwrap();
    let on_rank = |transport, gone| {
        let model = Script::default().into_model();
        let space = Space::on_ranks(&one_thread(), plane(), schema(), model, transport)?;
        Simulation::from(&*space).restore(&file)?;
        if space.access(|all| Ok(all.ids()?.any(|id| id == gone)))? {
            space.access(|all| all.remove(&[gone]))?;
            space.access(|all| all.spawn(&[gone], at(&[[1.0, 1.0]])))?;
        }
        space.gather()?;
        let own = space.access(|all| Ok(Vec::from_iter(all.ids()?)))?;
        let found = space.access(|all| all.links(FOLLOWS, &own))?;
        space.shut_down().map(|()| found.partners)
    };
    for (gone, left) in [(0, [2, 3]), (1, [3, 0]), (2, [1, 0]), (3, [1, 2])] {
        assert_eq!(on_fixed_ranks(2, |transport| on_rank(transport, gone).unwrap())[0], left);
    }
}

#[test]
fn the_hash_and_a_checkpoint_have_the_links_and_their_fields() {
    let rig = start(Script::default());
    let mut hashes = BTreeSet::from([rig.space.state_hash().unwrap()]);
    let changes =
        [(FOLLOWS, 1, None), (BOND, 1, None), (BOND, 1, Some(bytes_of(&0.5))), (BOND, 2, None)];
    for (link_type, to, rest) in changes {
        rig.with(|all| all.link(link_type, &[0], &[to], &[rest][..link_type]));
        let hash = rig.with(|all| Ok(all.state_hash()));
        assert!(hashes.insert(hash) && hash == rig.space.state_hash().unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run");
    Simulation::from(&*rig.space).save(&file, &[]).unwrap();
    let restore = |change: fn(&mut Schema)| {
        let mut schema = schema();
        change(&mut schema);
        let other = Script::default().start_with(1, plane(), schema);
        Simulation::from(&*other.space).restore(&file).and_then(|_| other.space.state_hash())
    };
    assert_eq!(restore(|_| {}).unwrap(), rig.space.state_hash().unwrap());
    assert_fails(restore(|it| it.link_types.clear()), BadCheckpoint, "number of link types");
    assert_fails(
        restore(|it| it.link_types[1].linking = Linking::OneWay),
        BadCheckpoint,
        "linking",
    );
    assert_fails(
        restore(|it| it.link_types[1].fields[0].scalar = Scalar::U64),
        BadCheckpoint,
        "rest",
    );
}

#[test]
fn a_contact_keeps_its_history_for_as_long_as_the_pair_touches() {
    let mut schema = Schema::from(vec![Field::shared("reach", Scalar::F64)]);
    schema.add_kind(Kind::new("grain", [0]).with_reach(0, 5.0));
    let age = Field::private("age", Scalar::U32);
    let contact = schema.add_link_type(LinkType::new("contact", Linking::Contact(0, 0), [age]));
    let script = Script::default().tick(move |cell| {
        cell.links.of_mut(contact)?.fields[0]
            .values_mut::<u32>()
            .iter_mut()
            .for_each(|it| *it += 1);
        Ok(())
    });
    let params = OctreeParams { dimensions: 2, check: true, ..OctreeParams::default() };
    let rig = script.start_with(2, params, schema);
    let fields = &[Some(cast_slice(&[5.0, 0.5, 0.5]))];
    let points = [[0.0, 0.0], [5.4, 0.0], [-5.6, 0.0]];
    rig.with(|all| all.spawn(&[0, 1, 2], Values { fields, ..at(&points) }));
    let after_moving = |id, x| {
        rig.with(|all| all.set(&[id], at(&[[x, 0.0]])));
        rig.run(2);
        let found = rig.with(|all| all.links(contact, &[0]));
        (found.partners, Vec::from_iter(found.fields[0].chunks(4).map(pod_read_unaligned::<u32>)))
    };
    assert_eq!(after_moving(1, 5.4), (vec![1], vec![2]));
    assert_eq!(after_moving(2, -5.0), (vec![1, 2], vec![4, 2]));
    assert_eq!(after_moving(1, 5.6), (vec![2], vec![4]));
    assert_eq!(after_moving(1, 5.0), (vec![1, 2], vec![2, 6]));
    let refused = rig.space.access(|all| all.unlink(contact, &[0], &[1]));
    assert_fails(refused, InvalidArgument, "follow contact");
}

/// Between rebuilds the library looks only at the pairs that have changed.
#[test]
fn contacts_are_those_that_touch_in_every_tick_between_rebuilds() {
    const TICKS: u64 = 40;
    let mut schema = Schema::from(vec![Field::shared("reach", Scalar::F64)]);
    schema.add_kind(Kind::new("grain", [0]).with_reach(0, 1.0));
    schema.add_kind(Kind::new("dust", []));
    let kinds = [(0, 0), (0, 0), (0, 1), (1, 1)];
    for (number, (one, other)) in kinds.into_iter().enumerate() {
        let age = Field::private("age", Scalar::U32);
        schema.add_link_type(LinkType::new(
            &number.to_string(),
            Linking::Contact(one, other),
            [age],
        ));
    }
    let history = Arc::new(Mutex::new(BTreeSet::new()));
    let seen = Arc::clone(&history);
    let script = Script::default().tick(move |cell| {
        let (mut seen, partners) = (seen.lock().unwrap(), cell.links.partners().ids);
        for (link_type, (one, other)) in kinds.into_iter().enumerate() {
            if cell.kind != one && cell.kind != other {
                continue;
            }
            let sought = one + other - cell.kind;
            let query = if one == 0 { Query::touching(sought) } else { Query::of_kind(sought) };
            let (mut near, links) = (cell.queries.open(query)?, cell.links.of_mut(link_type)?);
            let ghosts = near.ghosts().ids;
            for (row, &id) in cell.ids.iter().enumerate() {
                let touching = near.of(row)?.iter().map(|&slot| ghosts[slot as usize]);
                let linked = links.of(row).map(|link| partners[links.slots[link] as usize]);
                assert!(linked.clone().eq(BTreeSet::from_iter(touching)), "entity {id}");
                for (link, partner) in links.of(row).zip(linked) {
                    let key = |tick| (tick, link_type, id, partner);
                    let before = (0..cell.tick).rev().take_while(|&it| seen.contains(&key(it)));
                    let age = &mut links.fields[0].values_mut::<u32>()[link];
                    assert_eq!(*age as usize, before.count());
                    *age += 1;
                    seen.insert(key(cell.tick));
                }
            }
        }
        for (row, &id) in cell.ids.iter().enumerate() {
            cell.position[id as usize % 2][row] += (id % 5) as f64 / 40.0 - 0.05;
        }
        Ok(())
    });
    let sizes = OctreeParams { skin: 1.0, period: [12.0, 12.0, 0.0], split_at: 60.0, ..plane() };
    let rig = script.start_with(2, sizes, schema);
    for id in 0..240 {
        let mut random = Random::new(3, id, 0);
        let (point, reach) = ([[(); 2].map(|()| 12.0 * random.uniform())], [random.uniform()]);
        let kind = usize::from(id % 3 == 0);
        let fields = &[Some(cast_slice(&reach)).filter(|_| kind == 0)];
        rig.with(|all| all.spawn_kind(kind, &[id], Values { fields, ..at(&point) }));
    }
    rig.run(TICKS);
    assert!(rig.stats().rebuilds < TICKS / 2 && history.lock().unwrap().len() > 10_000);
}
