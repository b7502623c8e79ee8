//! Lists, blocks and queries against brute force. Coordinates are sixteenths, so all is exact.

use crate::layouts::*;
use crate::rig::*;
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use worldgate::cells::*;
use worldgate::{ErrorKind, Random, Result};

const RADIUS: f64 = 2.5;
const TICKS: u64 = 10;

/// For each tick and id: the position, and the neighbours' ids in the order in which they came.
type Sightings = BTreeMap<(u64, u64), (Point, Vec<u64>)>;

fn point_of(axes: [&[f64]; 3], row: usize) -> Point {
    axes.map(|axis| axis.get(row).copied().unwrap_or(0.0))
}

fn squared(a: Point, b: Point, period: Point) -> f64 {
    let offset = |axis: usize| match (a[axis] - b[axis], period[axis]) {
        (offset, 0.0) => offset,
        (offset, period) => offset - period * (offset / period).round(),
    };
    (0..3).map(|axis| offset(axis).powi(2)).sum()
}

/// Reads the neighbours in all three ways, and gives the ids.
fn look(cell: &mut Cell) -> Result<Vec<Vec<u64>>> {
    let ghosts = cell.ghosts;
    let ids = |slots: &[u32]| Vec::from_iter(slots.iter().map(|&slot| ghosts.ids[slot as usize]));
    let mut lists = Vec::new();
    for number in 0..cell.neighbours.blocks()? {
        let block = cell.neighbours.block(number)?;
        assert_eq!(block.first, lists.len());
        for lane in 0..block.count {
            let own = block.position.map(|axis| axis[lane]);
            let mut slots = block.candidates.to_vec();
            slots.retain(|&slot| {
                let distance = squared(point_of(ghosts.position, slot as usize), own, [0.0; 3]);
                slot != block.slots[lane] && distance <= RADIUS * RADIUS
            });
            lists.push(ids(&slots));
        }
        // A caller in C can hold a block while it asks for a list.
        let (lent, copy) = (std::ptr::from_ref(block.candidates), block.candidates.to_vec());
        cell.neighbours.of(cell.ids.len() - 1)?;
        // SAFETY: candidates are valid until the next block is read.
        assert_eq!(unsafe { &*lent }, copy);
    }
    assert_eq!(lists.len(), cell.ids.len());
    // In order, and backwards, which takes another path.
    for row in (0..lists.len()).chain((0..lists.len()).rev()) {
        let slots = cell.neighbours.of(row)?;
        assert_eq!(ids(slots), lists[row]);
        let ages = ghosts.fields[0].values::<u64>();
        assert!(slots.iter().all(|&slot| ages[slot as usize] == cell.tick));
    }
    for (row, list) in lists.iter().enumerate() {
        let own = point_of(cell.position.each_ref().map(|axis| &**axis), row);
        let (wrapped, slots) = cell.neighbours.around(own, RADIUS)?;
        let (mut found, mut list) = (ids(slots), list.clone());
        found.retain(|&id| id != cell.ids[row]);
        if wrapped != own {
            // From the other side of the box, the same ghosts come in another order.
            found.sort_unstable();
            list.sort_unstable();
        }
        assert_eq!(found, list);
    }
    Ok(lists)
}

/// Small steps, so that a skin lasts some ticks, and a jump for everyone now and then.
fn wander(cell: &mut Cell) -> Result {
    for row in 0..cell.ids.len() {
        let (mut random, stride) =
            (cell.actions.random(row)?, if cell.tick == 6 { 999 } else { 1 });
        for axis in &mut cell.position[..cell.params.dimensions] {
            axis[row] += (stride * (random.bits() as i64 % 3)) as f64 / 16.0;
        }
        cell.fields[0].values_mut::<u64>()[row] += 1;
    }
    Ok(())
}

fn watch(layout: &Layout, model: &OctreeParams, start: &[f64]) -> Sightings {
    let sightings = Arc::new(Mutex::new(Sightings::new()));
    let record = Arc::clone(&sightings);
    let script = Script::default().tick(move |cell| {
        for (row, list) in look(cell)?.into_iter().enumerate() {
            let own = point_of(cell.position.each_ref().map(|axis| &**axis), row);
            let earlier = record.lock().unwrap().insert((cell.tick, cell.ids[row]), (own, list));
            assert_eq!(earlier, None);
        }
        wander(cell)
    });
    let rig = layout.start(script, model, vec![Field::shared("age", Scalar::U64)]);
    let values = Values { positions: Some(start), fields: &[] };
    rig.with(|all| all.spawn_fresh(start.len() / model.dimensions, values));
    assert_eq!(rig.run(TICKS).rebuilds < TICKS, model.skin > 0.0);
    rig.finish();
    std::mem::take(&mut sightings.lock().unwrap())
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn every_way_finds_what_brute_force_finds_in_one_order_for_any_layout(
        layout in Layout::any(),
        dimensions in 2..=3usize,
        mut period in prop::array::uniform3(prop::sample::select(&[0.0, 0.0, 7.25, 10.0, 23.0][..])),
        skin in prop::sample::select(&[0.0, 1.0][..]),
        (count, side, seed) in (1..130usize, 1..20u64, any::<u64>()),
    ) {
        period[dimensions..].fill(0.0);
        let model = OctreeParams { dimensions, radius: RADIUS, skin, period, seed, ..plane() };
        let mut random = Random::new(seed, 0, 0);
        let coordinate = |_| (random.bits() % (4 * side)) as f64 / 2.0 - side as f64;
        let start = Vec::from_iter((0..count * dimensions).map(coordinate));

        let expected = watch(&Layout::simplest(), &model, &start);
        prop_assert_eq!(expected.len(), count * TICKS as usize);
        for (&(tick, id), (own, list)) in &expected {
            let near = expected.range((tick, 0)..(tick + 1, 0)).filter(|(other, (point, _))| {
                other.1 != id && squared(*own, *point, period) <= RADIUS * RADIUS
            });
            let mut sorted = list.clone();
            sorted.sort_unstable();
            prop_assert_eq!(sorted, Vec::from_iter(near.map(|(other, _)| other.1)));
        }
        for simd in simd_levels() {
            let model = OctreeParams { simd, ..model.clone() };
            prop_assert!(watch(&layout, &model, &start) == expected, "at {simd:?}");
        }
    }
}

#[test]
fn a_query_takes_any_point_and_a_smaller_radius_and_only_shared_fields_have_ghosts() {
    let script = Script::default().tick(|cell| {
        let ghosts = cell.ghosts;
        assert_eq!(
            [0, 1].map(|field| ghosts.fields[field].values::<u8>().is_empty()),
            [true, false]
        );
        for (x, radius, expected) in
            [(99.0, 1.0, &[0, 1][..]), (-101.0, 0.5, &[0]), (50.0, 1.0, &[])]
        {
            let (_, slots) = cell.neighbours.around([x, 0.0, 0.0], radius)?;
            assert_eq!(
                Vec::from_iter(slots.iter().map(|&slot| ghosts.ids[slot as usize])),
                expected
            );
        }
        assert_fails(cell.neighbours.around([0.0; 3], 1.5), ErrorKind::InvalidArgument, "radius");
        assert_fails(cell.neighbours.of(1), ErrorKind::InvalidArgument, "no row 1");
        Ok(())
    });
    let fields = vec![Field::private("a", Scalar::U8), Field::shared("b", Scalar::U8)];
    let rig = script.start_with(1, OctreeParams { period: [100.0, 0.0, 0.0], ..plane() }, fields);
    rig.add(&[[98.5, 0.0], [0.0, 0.0]]).run(1);
    assert_eq!(rig.begun(Call::Tick), 2);
}

#[test]
fn a_query_in_two_dimensions_ignores_the_third_coordinate() {
    let script = Script::default().tick(|cell| {
        let (point, slots) = cell.neighbours.around([0.5, 0.5, 50.0], 1.0)?;
        assert_eq!((point, slots.len()), ([0.5, 0.5, 0.0], 1));
        Ok(())
    });
    let rig = script.start_with(1, plane(), vec![Field::private("a", Scalar::U8)]);
    rig.add(&[[0.5, 0.25]]).run(1);
    assert_eq!(rig.begun(Call::Tick), 1);
}

#[test]
fn a_field_has_one_value_for_each_entity_or_ghost_and_only_its_own_type() {
    let script = Script::default().tick(|cell| {
        let (rows, ghosts) = (cell.ids.len(), cell.ghosts.ids.len());
        assert_eq!(cell.fields[0].values::<f64>().len(), 3 * rows);
        assert_eq!(cell.fields[0].values_mut::<[f64; 3]>().len(), rows);
        assert_eq!(cell.ghosts.fields[0].values::<[f64; 3]>().len(), ghosts);
        assert_eq!(cell.ghosts.fields[0].bytes().len(), 24 * ghosts);
        if cell.tick == 1 {
            cell.ghosts.fields[0].values::<u64>();
        }
        Ok(())
    });
    let velocity = Field { count: 3, ..Field::shared("velocity", Scalar::F64) };
    let rig = script.start_with(1, plane(), vec![velocity]);
    rig.add(&spread(5)).run(1);
    let error = rig.space.run(1).unwrap_err().to_string();
    assert!(error.contains("24 bytes of F64, and cannot be read as u64"), "{error}");
}
