//! The host's access to entities.

use crate::rig::*;
use bytemuck::{cast_slice, cast_slice_mut};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use worldgate::ErrorKind::{BadPosition, InvalidArgument, NotFound, WrongState};
use worldgate::Random;
use worldgate::cells::*;

#[test]
fn random_changes_between_ticks_match_a_plain_map() {
    for (seed, skin) in [(0, 0.0), (1, 0.5)] {
        let count = |cell: &mut Cell| {
            cell.fields[0].values_mut::<u64>().iter_mut().for_each(|value| *value += 1);
            Ok(())
        };
        let fields = vec![Field::shared("value", Scalar::U64)];
        let rig =
            Script::default().tick(count).start_with(2, OctreeParams { skin, ..plane() }, fields);
        let (mut random, mut map) =
            (Random::new(seed, 0, 0), BTreeMap::<_, ([f64; 2], u64)>::new());
        for _ in 0..4000 {
            let (id, value) = (random.bits() % 300, [random.bits() / 2]);
            let point = [(); 2].map(|()| random.uniform() * 60.0 - 30.0);
            let fields = &[Some(cast_slice(&value))];
            match (map.get_mut(&id), random.bits() % 40) {
                (_, 0) => {
                    rig.run(1);
                    map.values_mut().for_each(|entity| entity.1 += 1);
                }
                (None, _) => {
                    rig.with(|all| all.spawn(&[id], Values { positions: Some(&point), fields }));
                    map.insert(id, (point, value[0]));
                }
                (Some(entity), 1..15) => {
                    rig.put(id, point);
                    entity.0 = point;
                }
                (Some(entity), 15..30) => {
                    rig.with(|all| all.set(&[id], Values { positions: None, fields }));
                    entity.1 = value[0];
                }
                (Some(_), _) => {
                    rig.remove(id..id + 1);
                    map.remove(&id);
                }
            }
        }
        rig.finish();
        let (ids, mut values) = (rig.ids(), vec![0u64; map.len()]);
        let fields = &mut [Some(cast_slice_mut(&mut values))];
        rig.with(|all| all.get(&ids, ValuesMut { positions: None, fields }));
        assert_eq!(ids, Vec::from_iter(map.keys().copied()));
        assert_eq!(values, Vec::from_iter(map.values().map(|entity| entity.1)));
        assert_eq!(rig.positions(), Vec::from_iter(map.values().flat_map(|entity| entity.0)));
    }
}

#[test]
fn a_call_that_is_refused_changes_nothing() {
    let rig = Script::default().start(plane());
    rig.add(&spread(3)).run(1);
    rig.with(|all| {
        let (hash, good, bad) = (all.state_hash(), [[1.0; 2]; 2], [[1.0; 2], [f64::NAN; 2]]);
        assert_fails(all.spawn(&[9, 2], at(&good)), InvalidArgument, "id 2 already exists");
        assert_fails(all.spawn(&[9, 9], at(&good)), InvalidArgument, "id 9 is given twice");
        assert_fails(all.spawn(&[9], at(&good)), InvalidArgument, "positions");
        assert_fails(all.spawn(&[8, 9], at(&bad)), BadPosition, "entity 9");
        assert_fails(all.set(&[0, 1], at(&bad)), BadPosition, "entity 1");
        assert_fails(all.set(&[0, 7], at(&good)), NotFound, "id 7");
        assert_fails(all.remove(&[0, 7]), NotFound, "id 7");
        assert_fails(all.remove(&[0, 0]), InvalidArgument, "twice");
        assert_fails(all.total(MAX_TOTALS), InvalidArgument, "no total");
        let ball = Address::Ball { centre: [0.0; 3], radius: f64::NAN };
        assert_fails(all.send(ball, &[]), InvalidArgument, "not a region");
        assert_eq!((all.state_hash(), all.spawn_fresh(1, Values::default())?), (hash, 3));
        all.spawn(&[u64::MAX], Values::default())?;
        assert_fails(all.spawn_fresh(1, Values::default()), InvalidArgument, "no ids are left");
        Ok(())
    });
}

#[test]
fn the_space_is_closed_to_its_own_callbacks_but_for_after_tick() {
    let known = Arc::new(OnceLock::<Weak<Space>>::new());
    let shared = Arc::clone(&known);
    let script = Script::default().on(move |call, _| {
        let space = shared.get().and_then(Weak::upgrade).unwrap();
        assert_fails(space.run(1), WrongState, "");
        match call {
            Call::AfterTick => assert_eq!(space.access(|all| Ok(all.count()))?, 2),
            _ => assert_fails(space.access(|_| Ok(())), WrongState, "cell space"),
        }
        Ok(())
    });
    let rig = script.start(plane());
    known.set(Arc::downgrade(&rig.space)).unwrap();
    rig.add(&spread(2)).run(2);
    rig.finish();
}

#[test]
fn the_state_hash_notices_an_id_a_position_and_a_field() {
    let hash = |id: u64, x: f64, value: u8| {
        let rig = Script::default().start_with(1, plane(), vec![Field::private("v", Scalar::U8)]);
        let values = Values { positions: Some(&[x, 0.0]), fields: &[Some(&[value])] };
        rig.with(|all| all.spawn(&[id], values).map(|()| all.state_hash()))
    };
    let others = [hash(2, 1.0, 1), hash(1, 1f64.next_up(), 1), hash(1, 1.0, 2)];
    assert!(!others.contains(&hash(1, 1.0, 1)));
}

#[test]
fn access_inside_access_is_refused_and_does_not_hang() {
    let rig = Script::default().start(OctreeParams { cell_size: 1.0, ..OctreeParams::default() });
    let nested = rig.space.access(|_| rig.space.access(|all| Ok(all.count())));
    assert_eq!(nested.unwrap_err().kind(), worldgate::ErrorKind::WrongState);
}
