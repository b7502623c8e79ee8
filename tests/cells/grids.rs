//! The grid: its tiles, its walls, what entities read and deposit, and what is refused.

use crate::ranks::{on_fixed_ranks, one_thread};
use crate::rig::{Rig, Script, assert_fails, at, blocking, plane};
use std::sync::Arc;
use worldgate::ErrorKind::{BadCheckpoint, BadPosition, InvalidArgument, OutOfResources};
use worldgate::bytemuck::cast_slice_mut;
use worldgate::cells::*;
use worldgate::world::{Config, World};
use worldgate::{Random, Result, Simulation};

fn schema_of(size: [usize; 3], layers: Vec<Layer>) -> Schema {
    let mut schema = Schema::default();
    schema.grid = Some(Grid::new(size, 1.0, layers));
    schema
}

/// Four by three sites with one layer, whose site (x, y) holds 10 y + x.
fn numbered(script: Script, layer: Layer, period: Point) -> Rig {
    let params = OctreeParams { period, ..plane() };
    let rig = script.start_with(2, params, schema_of([4, 3, 1], vec![layer]));
    fill(&rig.space, 0, |[x, y, _]| (10 * y + x) as i32);
    rig
}

fn fill(space: &Space, layer: usize, value: impl Fn(Site) -> i32) {
    let filled = space.access(|all| {
        let mut view = all.layer_mut(layer)?;
        for site in view.sites().sites() {
            let index = view.index(site);
            view.values_mut()[index] = value(site);
        }
        Ok(())
    });
    filled.unwrap();
}

/// All sites of a layer of `i32`, on rank 0.
fn gathered(space: &Space, layer: usize) -> Vec<i32> {
    let size = space.schema().grid.as_ref().unwrap().size;
    let sites: usize = size[..space.params().dimensions].iter().product();
    let mut values = vec![0; if space.roster().rank == 0 { sites } else { 0 }];
    space.gather_layer(layer, cast_slice_mut(&mut values)).unwrap();
    values
}

fn numbers() -> Layer {
    Layer::new("numbers", Scalar::I32)
}

#[test]
fn an_entity_reads_its_site_and_those_around_it_across_walls_and_periods() {
    let cases = [
        (Beyond::Value(-1.0), [0.0; 3], [-1, -1, -1, -1, 1, -1, 10, 11]),
        (Beyond::Nearest, [0.0; 3], [0, 0, 1, 0, 1, 10, 10, 11]),
        (Beyond::Value(-1.0), [4.0, 0.0, 0.0], [-1, -1, -1, 3, 1, 13, 10, 11]),
        (Beyond::Nearest, [4.0, 3.0, 0.0], [23, 20, 21, 3, 1, 13, 10, 11]),
    ];
    for (beyond, period, square) in cases {
        let script = Script::default().tick(move |cell| {
            let (corner, square) = ([0.2, 0.9, 0.0], square.map(f64::from));
            let mut values = Vec::new();
            cell.grid.read_around(0, corner, Neighbourhood::Square(1), |it| values.push(it))?;
            assert_eq!(values, square);
            let cross = cell.grid.sum_around(0, corner, Neighbourhood::Cross(1))?;
            assert_eq!(cross, square[1] + square[3] + square[4] + square[6]);
            assert_eq!(cell.grid.read(0, [2.0, 1.999, 0.0])?, 12.0);
            assert_eq!(cell.grid.interpolate(0, [1.75, 1.25, 0.0])?, 8.75);
            assert_eq!(cell.grid.interpolate(0, [0.0, 0.5, 0.0])?, square[3] / 2.0);
            cell.actions.add_to_total(0, &[cell.grid.site_number([2.5, 1.5, 0.0])? as f64])
        });
        let rig = numbered(script, numbers().with_beyond(beyond), period);
        rig.add(&[[0.2, 0.9]]).run(1);
        assert_eq!(rig.with(|all| all.total(0)).sum, 6.0);
    }
}

#[test]
fn deposits_apply_when_the_pass_ends_as_sets_then_sums_then_extremes() {
    let script = Script::default().tick(|cell| {
        for (row, &id) in cell.ids.iter().enumerate() {
            let mut deposit =
                |way, x, value| cell.actions.deposit(row, 0, way, [x, 0.0, 0.0], value);
            let id = id as f64;
            deposit(Deposit::Add, 0.5, id + 1.0)?;
            deposit(Deposit::Set, 0.5, 0.0)?;
            deposit(Deposit::Set, 0.5, 100.0 + id)?;
            deposit(Deposit::Min, 1.5, -id)?;
            deposit(Deposit::Max, 2.5, id - 5.0)?;
            // The upper wall belongs to the last site.
            deposit(Deposit::Max, 4.0, 7.0 * id)?;
            assert_eq!(cell.grid.read(0, [0.5, 0.5, 0.0])?, 0.0);
        }
        Ok(())
    });
    let rig = numbered(script, numbers(), [0.0; 3]);
    rig.add(&[[3.0, 1.0], [1.0, 1.0], [2.0, 1.0]]).run(1);
    assert_eq!(gathered(&rig.space, 0)[..5], [106, -2, 2, 14, 10]);
}

#[test]
fn the_last_of_very_many_sets_by_one_entity_stands() {
    let script = Script::default().tick(|cell| {
        let mut set = |n: i32| {
            cell.actions.deposit(0, 0, Deposit::Set, [f64::from(n % 4), 0.0, 0.0], n.into())
        };
        (0..400).try_for_each(&mut set)
    });
    let rig = numbered(script, numbers(), [0.0; 3]);
    rig.add(&[[1.0, 1.0]]).run(1);
    assert_eq!(gathered(&rig.space, 0)[..4], [396, 397, 398, 399]);
}

#[test]
fn the_next_pass_reads_what_ranks_have_deposited_in_different_layers() {
    on_fixed_ranks(2, |transport| {
        let script = Script::default().tick(|cell| {
            for (row, &id) in cell.ids.iter().enumerate() {
                let (layer, here) = (id as usize, [0.5, cell.position[1][row], 0.0]);
                assert_eq!(cell.grid.read(layer, here)?, (cell.tick + cell.pass as u64) as f64);
                if cell.pass == 0 {
                    cell.actions.deposit(row, layer, Deposit::Add, here, 1.0)?;
                }
            }
            Ok(())
        });
        let mut schema = schema_of([1, 64, 1], vec![numbers(), Layer::new("more", Scalar::I32)]);
        ["deposit", "read"].into_iter().for_each(|name| _ = schema.add_pass(Pass::new(name)));
        let params = OctreeParams { split_at: 1.0, merge_at: 0.0, check: false, ..blocking() };
        let space =
            Space::on_ranks(&one_thread(), params, schema, script.into_model(), transport).unwrap();
        space.once(|all| all.spawn(&[0, 1], at(&[[0.5, 1.5], [0.5, 60.5]]))).unwrap();
        space.run(3).unwrap();
        assert_eq!(space.access(|all| Ok(all.count())).unwrap(), 1);
        space.shut_down().unwrap();
    });
}

#[test]
fn a_bad_deposit_names_its_entity() {
    let cases = [
        (
            [4.1, 0.0],
            Deposit::Add,
            1.0,
            BadPosition,
            "entity 0 deposits at [4.1, 0.0], outside the grid",
        ),
        ([f64::NAN, 0.0], Deposit::Add, 1.0, BadPosition, "entity 0 deposits at [NaN, 0.0]"),
        (
            [1.0, 0.0],
            Deposit::Add,
            0.5,
            InvalidArgument,
            "entity 0 deposits 0.5, which layer \"numbers\" of i32",
        ),
        ([1.0, 0.0], Deposit::Set, 3e9, InvalidArgument, "entity 0 deposits 3000000000, which"),
        ([1.0, 0.0], Deposit::Min, f64::NAN, InvalidArgument, "entity 0 deposits NaN"),
        (
            [1.0, 0.0],
            Deposit::Add,
            i32::MAX.into(),
            InvalidArgument,
            "entity 0 adds 2147483647 to 1,",
        ),
    ];
    for ([x, y], way, value, kind, cause) in cases {
        let script =
            Script::default().tick(move |cell| cell.actions.deposit(0, 0, way, [x, y, 0.0], value));
        let rig = numbered(script, numbers(), [0.0; 3]);
        assert_fails(rig.add(&[[1.0, 1.0]]).space.run(1), kind, cause);
        assert_eq!(gathered(&rig.space, 0)[..4], [0, 1, 2, 3]);
    }
}

#[test]
fn a_deposit_of_an_integer_is_exact_or_refused() {
    let deposit = |value: u64| {
        let script = Script::default()
            .tick(move |cell| cell.actions.deposit(0, 0, Deposit::Set, [0.5; 3], value as f64));
        let schema = schema_of([1, 1, 1], vec![Layer::new("owner", Scalar::U64)]);
        let rig = script.start_with(1, plane(), schema);
        rig.add(&[[0.5, 0.5]]).space.run(1)?;
        let mut stored = [0u64];
        rig.space.gather_layer(0, cast_slice_mut(&mut stored)).map(|()| stored[0])
    };
    assert_eq!(deposit((1 << 53) - 1).unwrap(), (1 << 53) - 1);
    assert_fails(deposit((1 << 53) + 1), InvalidArgument, "may have been rounded");
}

#[test]
fn a_count_tells_how_many_are_at_a_site_and_which_sites_are_empty() {
    let layer = Layer::new("crowd", Scalar::I32).counting([0]).with_empty_sites();
    let script = Script::default().tick(|cell| {
        let drawn = (0..67).map(|step| cell.grid.empty_site(0, (f64::from(step) + 0.5) / 67.0));
        let drawn = drawn.map(|point| cell.grid.site_number(point?.unwrap()));
        assert!(drawn.map(Result::unwrap).eq((0..70).filter(|it| ![0, 64, 69].contains(it))));
        let slots = cell.grid.occupants(&mut cell.neighbours, [64.9, 0.1, 0.0])?;
        assert!(slots.iter().map(|&slot| cell.ghosts.ids[slot as usize]).eq([1, 2]));
        let written = cell.actions.deposit(0, 0, Deposit::Add, [0.0; 3], 1.0);
        assert_fails(written, InvalidArgument, "counts entities, and cannot be written");
        Ok(())
    });
    let params = OctreeParams { cell_size: 128.0, ..plane() };
    let schema = schema_of([70, 1, 1], vec![layer]);
    let rig = script.start_with(1, params.clone(), schema.clone());
    rig.add(&[[0.5, 0.5], [64.0, 0.5], [64.5, 0.5], [69.5, 0.5], [65.0, 1.1]]).run(2);
    let counts = gathered(&rig.space, 0);
    assert_eq!((counts[64], counts.iter().sum::<i32>()), (2, 4));

    let file = tempfile::NamedTempFile::new().unwrap();
    Simulation::from(&*rig.space).save(&file, &[]).unwrap();
    let resumed = Script::default().start_with(1, params, schema);
    Simulation::from(&*resumed.space).restore(&file).unwrap();
    assert_eq!(gathered(&resumed.space, 0), counts);
}

#[test]
fn a_point_on_the_upper_wall_is_inside_however_the_wall_was_rounded() {
    for (sites, spacing, origin, wall) in
        [(49, 1.0 / 49.0, 0.0, 1.0), (3, 0.1, 0.0, 3.0 * 0.1), (3, 0.1, 1000.1, 1000.1 + 3.0 * 0.1)]
    {
        let mut schema = Schema::default();
        let mut grid = Grid::new([sites, 1, 1], spacing, vec![numbers().counting([0])]);
        grid.origin[0] = origin;
        schema.grid = Some(grid);
        let rig = Script::default().start_with(1, plane(), schema);
        rig.add(&[[wall, 0.0], [wall + 1e-9, 0.0]]).run(1);
        assert_eq!(gathered(&rig.space, 0)[sites - 1], 1, "at {wall}");
    }
}

#[test]
fn on_ranks_an_entity_finds_who_is_at_its_site_though_the_centre_is_in_another_cell() {
    on_fixed_ranks(2, |transport| {
        let script = Script::default().tick(|cell| {
            (0..cell.ids.len()).try_for_each(|row| {
                let here = [cell.position[0][row], cell.position[1][row], 0.0];
                let occupants = cell.grid.occupants(&mut cell.neighbours, here)?;
                cell.actions.add_to_total(0, &[occupants.len() as f64])
            })
        });
        let params = OctreeParams { radius: 0.75, cell_size: 3.3, ..plane() };
        let (world, schema) = (crate::ranks::one_thread(), schema_of([20, 20, 1], vec![numbers()]));
        let space =
            Space::on_ranks(&world, params, schema, script.into_model(), transport).unwrap();
        let points = Vec::from_iter((0..400).map(|it| [it % 20, it / 20].map(|c| c as f64 + 0.05)));
        space.once(|all| all.spawn(&Vec::from_iter(0..400), at(&points))).unwrap();
        space.run(2).unwrap();
        assert_eq!(space.access(|all| all.total(0)).unwrap().sum, 400.0);
    });
}

/// A site's next value mixes the corners and the centre of all that is within its reach.
fn next_value(
    reach: i64,
    [x, y, z]: Site,
    depth: i64,
    random: i32,
    old: impl Fn(Site) -> i32,
) -> i32 {
    let offsets = [-reach, 0, reach];
    let around =
        offsets.map(|dx| offsets.map(|dy| [-depth, depth].map(|dz| [x + dx, y + dy, z + dz])));
    let values = around.as_flattened().as_flattened().iter().map(|&site| old(site));
    values.fold(random, |mixed, value| mixed.wrapping_mul(31).wrapping_add(value))
}

/// Layer 0 follows [`next_value`], to which layer 1 is added.
fn automaton(reach: i64, depth: i64) -> Script {
    Script::default().tile(move |tile| {
        let [old, constant] = [0, 1].map(|layer| tile.old[layer]);
        let read = |view: LayerView, site| view.values::<i32>()[view.index(site)];
        assert!(tile.new[1].is_none());
        assert_fails(tile.random([-1, 1, 0]), InvalidArgument, "outside the grid");
        for site in tile.sites.sites() {
            let start = (tile.random(site)?.bits() as i32).wrapping_add(read(constant, site));
            let value = next_value(reach, site, depth, start, |site| read(old, site));
            let new = tile.new[0].as_mut().unwrap();
            let index = new.index(site);
            new.values_mut()[index] = value;
            tile.add_to_total(0, &[value.into()])?;
        }
        Ok(())
    })
}

#[test]
fn a_grid_pass_agrees_with_a_plain_loop_on_any_threads_and_ranks_and_across_a_restore() {
    const TICKS: u64 = 2;
    // The first two have several tiles for each worker, and the last has fewer planes than ranks.
    let cases = [
        ([2500, 130, 1], 2, [false, true, false], Beyond::Nearest),
        ([150, 150, 13], 1, [true, false, false], Beyond::Value(5.0)),
        ([5, 4, 2], 3, [false, true, true], Beyond::Nearest),
    ];
    for (size, reach, wraps, beyond) in cases {
        let (dimensions, depth) = if size[2] == 1 { (2, 0) } else { (3, reach) };
        let sites = SiteBox { low: [0; 3], high: size.map(|it| it as i64) };
        let number = |[x, y, z]: Site| (x + sites.high[0] * (y + sites.high[1] * z)) as usize;
        let mut expected = Vec::from_iter(0..sites.count() as i32);
        for tick in 0..TICKS {
            let old = |site: Site| {
                let inside = [0, 1, 2].map(|axis| match wraps[axis] {
                    true => site[axis].rem_euclid(sites.high[axis]),
                    false => site[axis].clamp(0, sites.high[axis] - 1),
                });
                let is_beyond = (0..3).any(|axis| !wraps[axis] && inside[axis] != site[axis]);
                if is_beyond && beyond != Beyond::Nearest { 5 } else { expected[number(inside)] }
            };
            let random = |site| Random::new(0, number(site) as u64, tick).bits() as i32;
            let start = |site: Site| random(site).wrapping_add(site[1] as i32);
            expected =
                sites.sites().map(|it| next_value(reach, it, depth, start(it), old)).collect();
        }

        let mut schema =
            schema_of(size, vec![numbers().with_beyond(beyond), Layer::new("y", Scalar::I32)]);
        schema.grid.as_mut().unwrap().reach = reach as usize;
        schema.add_pass(Pass::of_grid("mix", [0]));
        let period = [0, 1, 2].map(|axis| if wraps[axis] { size[axis] as f64 } else { 0.0 });
        let params = OctreeParams { dimensions, period, ..OctreeParams::default() };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run");
        let run = |(ranks, threads), resumes: bool| {
            on_fixed_ranks(ranks, |transport| {
                let world = Arc::new(World::new(Config {
                    cores: threads,
                    ..Config::with_threads(threads)
                })?);
                let model = automaton(reach, depth).into_model();
                let space =
                    Space::on_ranks(&world, params.clone(), schema.clone(), model, transport)?;
                if resumes {
                    Simulation::from(&*space).restore(&path)?;
                } else {
                    fill(&space, 0, |site| number(site) as i32);
                    fill(&space, 1, |[_, y, _]| y as i32);
                    space.run(1)?;
                    Simulation::from(&*space).save(&path, &[])?;
                }
                space.run(TICKS - 1)?;
                Result::Ok((
                    gathered(&space, 0),
                    space.access(|all| all.total(0))?.sum,
                    space.state_hash()?,
                ))
            })
            .swap_remove(0)
            .unwrap()
        };
        let first = run((1, 2), false);
        assert!(first.0 == expected, "{size:?}");
        assert_eq!(first.1, expected.iter().map(|&value| f64::from(value)).sum::<f64>());
        assert!(
            run((3, 1), true) == first && run((3, 1), false) == first && run((1, 1), true) == first
        );
    }
}

#[test]
fn loads_are_measured_in_a_tick_that_ends_with_a_group_of_grid_passes() {
    for has_walk in [false, true] {
        let mut schema = schema_of([4, 4, 1], vec![numbers()]);
        if has_walk {
            schema.add_pass(Pass::new("walk"));
        }
        let spread = schema.add_pass(Pass::of_grid("spread", [0]).with_fresh_neighbours());
        schema.groups.push(Group { passes: spread..spread + 1, repeat: Repeat::Times(2) });
        let params = OctreeParams { cell_size: 4.0, split_at: 4.0, merge_at: 1.0, ..blocking() };
        let rig = Script::default().tile(|_| Ok(())).start_with(1, params, schema);
        assert_eq!(rig.add(&[[0.5, 0.5]]).run(1).splits, 0);
        let crowd = [[1.5, 0.5], [2.5, 0.5], [0.5, 2.5], [2.5, 2.5], [3.5, 3.5], [1.5, 3.5]];
        assert!(rig.add(&crowd).run(5).splits > 0);
    }
}

#[test]
fn the_hash_covers_every_site() {
    let rig = numbered(Script::default(), numbers(), [0.0; 3]);
    let before = rig.space.state_hash().unwrap();
    fill(&rig.space, 0, |[x, y, _]| (10 * (2 - y) + x) as i32);
    assert_ne!(rig.space.state_hash().unwrap(), before);
}

#[test]
fn on_ranks_a_site_beyond_the_reach_is_refused() {
    on_fixed_ranks(2, |transport| {
        let script = Script::default().tick(|cell| {
            if !cell.ids.is_empty() {
                assert_eq!(cell.grid.read(0, [-0.5, 1.5, 0.0])?, 39.0);
                assert_fails(
                    cell.grid.read(0, [20.0, 1.5, 0.0]),
                    InvalidArgument,
                    "raise the grid's reach",
                );
            }
            cell.actions.add_to_total(0, cell.position[0])
        });
        let params = OctreeParams { period: [40.0, 0.0, 0.0], ..plane() };
        let (world, schema) = (crate::ranks::one_thread(), schema_of([40, 4, 1], vec![numbers()]));
        let space =
            Space::on_ranks(&world, params, schema, script.into_model(), transport).unwrap();
        fill(&space, 0, |[x, ..]| x as i32);
        space.once(|all| all.spawn(&[1], at(&[[0.5, 2.5]]))).unwrap();
        space.run(1).unwrap();
        assert_eq!(space.access(|all| all.total(0)).unwrap().count, 1);
    });
}

#[test]
fn a_bad_request_for_a_layer_on_one_rank_is_refused_on_all() {
    on_fixed_ranks(2, |transport| {
        let (rank, model) = (transport.roster().rank, Script::default().into_model());
        let schema = schema_of([2, 2, 1], vec![numbers(), Layer::new("others", Scalar::I32)]);
        let space = Space::on_ranks(&one_thread(), plane(), schema, model, transport).unwrap();
        fill(&space, 0, |[x, y, _]| (10 * y + x) as i32);
        for (layers, sizes, cause) in [
            ([0, 2], [16, 0], "there is no layer 2"),
            ([0, 1], [16, 0], "different layers: [0, 1]"),
            ([0, 0], [12, 0], "take 16 bytes here, and not 12"),
            ([0, 0], [16, 16], "take 0 bytes here, and not 16"),
        ] {
            let refusal = space.gather_layer(layers[rank], &mut vec![0; sizes[rank]]);
            assert_fails(refusal, InvalidArgument, cause);
        }
        assert_eq!(gathered(&space, 0), [&[0, 1, 10, 11][..], &[]][rank]);
    });
}

#[test]
fn bad_grids_are_refused() {
    let changed = |change: fn(&mut Grid)| {
        let mut schema = schema_of([4, 4, 1], vec![numbers()]);
        change(schema.grid.as_mut().unwrap());
        schema
    };
    let with_pass = |mut schema: Schema, layer| {
        schema.add_pass(Pass::of_grid("grow", [layer]));
        schema
    };
    let start = |schema| {
        let params = OctreeParams { period: [4.0, 0.0, 0.0], ..plane() };
        Script::default().try_start(Config::with_threads(1), params, schema)
    };
    for (schema, cause) in [
        (changed(|grid| grid.size[1] = 0), "has [4, 0] sites"),
        (changed(|grid| grid.size[1] = usize::MAX), "from 1 to 1099511627776 in all"),
        (changed(|grid| grid.spacing = -1.0), "spacing of the grid is -1.0"),
        (changed(|grid| grid.origin[1] = f64::NAN), "origin of the grid"),
        (changed(|grid| grid.reach = 65), "from 1 to 64"),
        (changed(|grid| grid.size[0] = 5), "goes from 0 to 5, but must cover the period"),
        (changed(|grid| grid.layers = vec![numbers(); 2]), "two layers are named \"numbers\""),
        (changed(|grid| grid.layers = vec![numbers(); 65]), "65 layers, but the limit is 64"),
        (changed(|grid| grid.layers[0].beyond = Beyond::Value(0.5)), "which i32 cannot hold"),
        (changed(|grid| grid.layers[0].scalar = Scalar::Object), "must hold numbers"),
        (changed(|grid| grid.layers[0].counted_kinds = vec![1]), "counts kind 1, which does not"),
        (with_pass(changed(|_| {}), 1), "pass \"grow\": there is no layer 1"),
        (with_pass(changed(|grid| grid.layers[0].counted_kinds = vec![0]), 0), "cannot be written"),
        (with_pass(Schema::default(), 0), "pass \"grow\": the space has no grid"),
    ] {
        assert_fails(start(schema), InvalidArgument, cause);
    }
    assert_fails(
        start(changed(|grid| grid.size[1] = 1 << 38)),
        OutOfResources,
        "no memory for the grid",
    );
}

#[test]
fn a_checkpoint_of_another_grid_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    Simulation::from(&*numbered(Script::default(), numbers(), [0.0; 3]).space)
        .save(&path, &[])
        .unwrap();
    for (schema, cause) in [
        (Schema::default(), "whether there is a grid"),
        (schema_of([3, 4, 1], vec![numbers()]), "the size of the grid"),
        (schema_of([4, 3, 1], vec![Layer::new("other", Scalar::I32)]), "the name of layer 0"),
        (schema_of([4, 3, 1], vec![Layer::new("numbers", Scalar::F32)]), "the type of layer"),
    ] {
        let rig = Script::default().start_with(1, plane(), schema);
        assert_fails(Simulation::from(&*rig.space).restore(&path), BadCheckpoint, cause);
    }
}
