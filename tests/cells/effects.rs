//! Messages, new entities, random streams and totals.

use crate::layouts::*;
use crate::rig::*;
use proptest::prelude::*;
use std::sync::{Arc, Mutex};
use worldgate::cells::*;
use worldgate::{Random, Result};

/// The tick, the receiver, the source, and the one byte of content.
type Delivery = (u64, u64, Option<u64>, u8);

/// A rig that runs `act` for each entity, and a way to take what was delivered, by tick and id.
fn post_office(
    params: OctreeParams,
    act: fn(&mut Cell, usize) -> Result,
) -> (Rig, impl Fn() -> Vec<Delivery>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&log);
    let script = Script::default().tick(move |cell| {
        let delivery = |m: &Message| (cell.tick, cell.ids[m.row], m.source, m.data[0]);
        record.lock().unwrap().extend(cell.inbox.iter().map(delivery));
        (0..cell.ids.len()).try_for_each(|row| act(cell, row))
    });
    let take = move || {
        let mut deliveries: Vec<Delivery> = std::mem::take(&mut log.lock().unwrap());
        deliveries.sort_by_key(|delivery| (delivery.0, delivery.1));
        deliveries
    };
    (script.start(params), take)
}

#[test]
fn messages_follow_their_receiver_and_come_once_by_source_and_sequence() {
    let (rig, delivered) = post_office(plane(), |cell, row| {
        match (cell.tick, cell.ids[row]) {
            (0, 1) => cell.position[0][row] = -900.0,
            (0, _) => {
                let ball = Address::Ball { centre: [-900.0, 1.0, 0.0], radius: 0.0 };
                for (to, byte) in [(Address::Entity(1), 9), (ball, 8), (Address::Entity(1), 7)] {
                    cell.actions.send(row, to, &[byte])?;
                }
            }
            _ => {}
        }
        Ok(())
    });
    rig.add(&[[50.0, 1.0], [20.0, 1.0], [1.0, 1.0]]).run(1);
    rig.with(|all| all.send(Address::Entity(1), &[5]));
    assert_eq!(rig.run(3).messages_delivered, 7);
    let sent =
        [0, 2].into_iter().flat_map(|source| [9, 8, 7].map(|byte| (1, 1, Some(source), byte)));
    assert_eq!(delivered(), Vec::from_iter([(1, 1, None, 5)].into_iter().chain(sent)));
}

#[test]
fn a_message_to_a_removed_entity_is_counted() {
    let (rig, delivered) = post_office(plane(), |cell, row| {
        cell.actions.send(row, Address::Entity(1 - cell.ids[row]), &[1])?;
        if cell.ids[row] == 0 { cell.actions.remove(row) } else { Ok(()) }
    });
    let stats = rig.add(&scattered(2)).run(3);
    assert_eq!((stats.messages_undelivered, delivered()), (2, vec![(1, 1, Some(0), 1)]));
}

#[test]
fn a_ball_is_closed_and_a_box_half_open_and_both_wrap() {
    let (rig, delivered) =
        post_office(OctreeParams { period: [40.0, 0.0, 0.0], ..plane() }, |_, _| Ok(()));
    rig.add(&[[1.0, 0.0], [4.0, 4.0], [20.0, 0.0], [38.0, 0.0], [20.0, 1e9]]);
    let ball = |x, z, radius| Address::Ball { centre: [x, 0.0, z], radius };
    let slab = |low, high, z| Address::Box { min: [low, -1.0, z], max: [high, 5.0, z] };
    let everywhere = Address::Box { min: [f64::NEG_INFINITY; 3], max: [f64::INFINITY; 3] };
    for (to, expected) in [
        (ball(1.0, 0.0, 5.0), &[0, 1, 3][..]),
        (ball(-79.0, 0.0, 4.9), &[0, 3]),
        (ball(0.0, 0.0, 500.0), &[0, 1, 2, 3]),
        (slab(4.0, 20.0, 0.0), &[1]),
        (slab(-2.0, 4.0, 0.0), &[0, 3]),
        (slab(118.0, 121.5, 0.0), &[0, 3]),
        (everywhere, &[0, 1, 2, 3, 4]),
        // A plane has no third coordinate.
        (ball(1.0, 77.0, 1.0), &[0]),
        (slab(4.0, 20.0, 77.0), &[1]),
    ] {
        rig.with(|all| all.send(to, &[0]));
        rig.run(2);
        assert_eq!(Vec::from_iter(delivered().iter().map(|d| d.1)), expected, "{to:?}");
    }
}

#[test]
fn each_of_many_overlapping_regions_reaches_exactly_its_entities() {
    // One cell has over a batch of entities, and then too many regions for one search.
    const ENTITIES: u64 = 300;
    for (simd, regions) in simd_levels().flat_map(|simd| [(simd, 20), (simd, 6000)]) {
        let params = OctreeParams { split_at: 1e9, simd, ..plane() };
        let (rig, delivered) = post_office(params, |_, _| Ok(()));
        let x = |id: u64| id as f64 / 32.0;
        rig.add(&Vec::from_iter((0..ENTITIES).map(|id| [x(id), 0.0])));
        let middle = |n: u64| n * 37 % ENTITIES;
        let region = |n: u64| match (x(middle(n)), n % 2) {
            (at, 0) => Address::Ball { centre: [at, 0.0, 0.0], radius: x(2) },
            (at, _) => Address::Box { min: [at - x(2), 0.0, 0.0], max: [at + x(3), 1.0, 0.0] },
        };
        rig.with(|all| (0..regions).try_for_each(|n| all.send(region(n), &[n as u8])));
        rig.run(1);
        let reaching = |id: u64| (0..regions).filter(move |&n| middle(n).abs_diff(id) <= 2);
        let expected = (0..ENTITIES).flat_map(|id| reaching(id).map(move |n| (id, n as u8)));
        assert!(delivered().iter().map(|d| (d.1, d.3)).eq(expected), "{regions} at {simd:?}");
    }
}

#[test]
fn letters_to_many_ids_reach_only_those() {
    const ENTITIES: u64 = 700;
    // Irregular ids, so that many share a hash with another.
    fn id(n: u64) -> u64 {
        Random::new(0, n, 0).bits() >> 1
    }
    let (rig, delivered) = post_office(OctreeParams { split_at: 1e9, ..plane() }, |_, _| Ok(()));
    let ids = Vec::from_iter((0..ENTITIES).map(id));
    rig.with(|all| all.spawn(&ids, at(&vec![[1.0, 1.0]; ids.len()])));
    // The last hundred receivers do not exist.
    let letters = (0..3).flat_map(|round| (0..ENTITIES + 100).map(move |n| (id(n), round)));
    rig.with(|all| {
        letters.clone().try_for_each(|(id, round)| all.send(Address::Entity(id), &[round]))
    });
    assert_eq!(rig.run(1).messages_undelivered, 300);
    let mut expected = Vec::from_iter(letters.filter(|(id, _)| ids.contains(id)));
    expected.sort_unstable();
    assert!(delivered().iter().map(|d| (d.1, d.3)).eq(expected));
}

#[test]
fn new_entities_get_ids_by_parent_and_sequence_and_never_an_old_one() {
    let script = Script::default().tick(|cell| {
        for row in 0..cell.ids.len() {
            for birth in [0.0, 1.0] {
                cell.actions.spawn(&[row as u32], at(&[[cell.ids[row] as f64, birth]]))?;
            }
            cell.actions.remove(row)?;
        }
        Ok(())
    });
    let rig = script.start(plane());
    rig.with(|all| all.spawn(&[7, 3, 50], at(&scattered(3))));
    rig.remove(50..51);
    rig.run(1);
    assert_eq!(rig.ids(), [51, 52, 53, 54]);
    assert_eq!(rig.positions(), [3.0, 0.0, 3.0, 1.0, 7.0, 0.0, 7.0, 1.0]);
}

#[test]
fn totals_are_exact_and_streams_come_from_the_seed_the_id_and_the_tick() {
    let script = Script::default().tick(|cell| {
        assert_eq!(cell.actions.last_total(2)?.sum, if cell.tick == 0 { 0.0 } else { 0.25 });
        let id = cell.ids[0];
        assert_eq!(cell.actions.random(0)?.bits(), Random::new(42, id, cell.tick).bits());
        cell.actions.add_to_total(2, &[[1e300, 0.25, -1e300][id as usize]])
    });
    let rig = script.start(OctreeParams { seed: 42, ..plane() });
    rig.add(&scattered(3)).run(3);
    let total = Total { sum: 0.25, min: -1e300, max: 1e300, count: 3 };
    assert_eq!(rig.with(|all| Ok([all.total(1)?, all.total(2)?])), [Total::default(), total]);
}

#[test]
fn random_columns_hold_the_first_draws_of_each_stream() {
    for simd in simd_levels() {
        let script = Script::default().tick(|cell| {
            let rows = cell.ids.len();
            let mut columns = vec![0.0; 3 * rows];
            cell.actions.random_columns(&mut columns)?;
            for row in 0..rows {
                let mut random = Random::new(7, cell.ids[row], cell.tick);
                let drawn = [0, 1, 2].map(|draw| columns[draw * rows + row]);
                assert_eq!(drawn, [(); 3].map(|()| random.uniform()));
            }
            assert!(cell.actions.random_columns_of(1, &mut columns[1..]).is_err());
            Ok(())
        });
        let rig = script.start(OctreeParams { simd, seed: 7, split_at: 1e9, ..plane() });
        assert_eq!(rig.add(&[[0.5, 0.5]; 150]).run(2).ticks, 2);
    }
}

/// Uses everything, in ways where another order would give other bits.
fn live(cell: &mut Cell) -> Result {
    let energy = cell.fields[0].values_mut::<f64>();
    for message in cell.inbox {
        let gift: f64 = *bytemuck::from_bytes(message.data);
        energy[message.row] = energy[message.row] * 0.7 + gift;
    }
    let mean = cell.actions.last_total(0)?.sum / 100.0;
    for (row, energy) in energy.iter_mut().enumerate() {
        let mut random = cell.actions.random(row)?;
        for &slot in cell.neighbours.of(row)? {
            *energy = *energy * 0.9 + cell.ghosts.fields[0].values::<f64>()[slot as usize].sin();
        }
        *energy += mean.cos();
        cell.actions.add_to_total(0, &[*energy])?;
        let [x, y] = [0, 1].map(|axis| {
            cell.position[axis][row] += 0.1 * (*energy * random.uniform()).sin();
            cell.position[axis][row]
        });
        let to = match random.bits() % 8 {
            0 => Address::Ball { centre: [x, y, 0.0], radius: 3.0 },
            1 => Address::Box { min: [x - 4.0, y, 0.0], max: [x, y + 2.0, 0.0] },
            _ => Address::Entity(random.bits() % 120),
        };
        cell.actions.send(row, to, &energy.to_ne_bytes())?;
        // Births and deaths rebuild the index, so most ticks have none.
        match (cell.tick % 6, random.bits() % 8) {
            (5, 0) => cell.actions.remove(row)?,
            (5, 1) => cell.actions.spawn(&[row as u32; 2], at(&[[x, y], [y, x + 9.0]]))?,
            _ => {}
        }
    }
    Ok(())
}

/// The hash, the total and the counts of messages after every tick.
fn history(layout: &Layout, model: &OctreeParams) -> Vec<(u64, Total, u64, u64)> {
    let history = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&history);
    let script = Script::default().tick(live).after(move |space| {
        space.access(|all| {
            let (Stats { messages_delivered, messages_undelivered, ticks, .. }, total) =
                (all.stats(), all.total(0)?);
            let entry = (all.state_hash(), total, messages_delivered, messages_undelivered);
            record.lock().unwrap().push(entry);
            if ticks % 9 == 0 {
                all.spawn_fresh(1, at(&[[total.max, total.min]]))?;
            }
            all.send(Address::Entity(ticks), &total.max.to_ne_bytes())
        })
    });
    let rig = layout.start(script, model, vec![Field::shared("energy", Scalar::F64)]);
    let mut random = Random::new(model.seed, 0, 0);
    rig.add(&[(); 100].map(|()| [(); 2].map(|()| random.uniform() * 12.0))).run(25);
    rig.finish();
    std::mem::take(&mut history.lock().unwrap())
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_model_that_uses_everything_gives_the_same_bits_for_any_layout(
        layout in Layout::any(),
        side in prop::sample::select(&[0.0, 12.3][..]),
        skin in prop::sample::select(&[0.0, 0.9][..]),
        seed: u64,
    ) {
        let model = OctreeParams { period: [side, side, 0.0], skin, seed, ..plane() };
        let expected = history(&Layout::simplest(), &model);
        prop_assert!(expected.len() == 25 && expected[24].2 > 2000 && expected[24].3 > 0);
        prop_assert_eq!(history(&layout, &model), expected);
    }
}
