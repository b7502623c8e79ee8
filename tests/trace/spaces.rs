//! What is recorded of cell spaces, and how much.

use crate::common::recorded::{named, replay, timeline};
use std::sync::Arc;
use worldgate::cells::{Cell, Flags, Model, OctreeParams, Space, UserState, Values};
use worldgate::trace::Detail;
use worldgate::world::{Config, World};
use worldgate::{Random, Result};

/// Every entity goes this far east in a tick.
#[derive(Clone, Copy)]
struct Drift(f64);

impl Model for Drift {
    fn create_state(&self) -> Result<Box<dyn UserState>> {
        Ok(Box::new(*self))
    }
}

impl UserState for Drift {
    fn cell_tick(&mut self, cell: &mut Cell) -> Result {
        cell.position[0].iter_mut().for_each(|x| *x += self.0);
        Ok(())
    }
}

pub fn recording_world(threads: usize) -> Arc<World> {
    let world = Arc::new(World::new(Config::with_threads(threads)).unwrap());
    world.observe(Detail::all()).unwrap();
    world
}

/// A cube of entities that fills the first largest cell. Each change takes three ticks.
pub fn cloud(world: &Arc<World>, dimensions: usize, entities: u64, speed: f64) -> Arc<Space> {
    let params = OctreeParams {
        dimensions,
        cell_size: 16.0,
        split_at: 200.0,
        merge_at: 50.0,
        handover_after_ticks: 3,
        flags: Flags::ALLOW_STRAYS,
        ..OctreeParams::default()
    };
    let space = Space::new(world, params, Vec::new(), Drift(speed)).unwrap();
    let numbers = 0..entities * dimensions as u64;
    let positions = Vec::from_iter(numbers.map(|n| Random::new(1, n, 0).uniform() * 16.0));
    let values = Values { positions: Some(&positions), fields: &[] };
    space.access(|all| all.spawn(&Vec::from_iter(0..entities), values)).unwrap();
    space
}

#[test]
fn the_files_agree_with_the_space() {
    let (world, folder) = (recording_world(2), tempfile::tempdir().unwrap());
    let space = cloud(&world, 2, 10_000, 0.5);
    space.run(40).unwrap();
    let cells = space.access(|all| Ok(all.stats())).unwrap();
    space.shut_down().unwrap();
    let initialised = space.access(|all| Ok(all.stats().initialised)).unwrap();
    assert_eq!(world.stats().unwrap().initialisations, initialised);

    let path = folder.path().join("file");
    world.write_timeline(&path).unwrap();
    let events = timeline(&path);
    let count = |name| named(&events, name).len() as u64;
    assert_eq!([count("initialise_cell"), count("deinitialise_cell")], [initialised; 2]);
    assert_eq!(count("tick"), 40);
    let is_live = |event: &&serde_json::Value| {
        event["ph"] == "C" && event["name"].as_str().unwrap().ends_with(": live cells")
    };
    let live = events.iter().filter(is_live).map(|e| e["args"]["live cells"].as_u64().unwrap());
    assert_eq!(live.max(), Some(cells.peak_cells));

    world.write_replay(&path).unwrap();
    let page = replay(&path);
    let frames = page["spaces"][0]["frames"].as_array().unwrap();
    assert_eq!(frames.len(), 40);
    let mut states = std::collections::BTreeSet::new();
    for frame in frames {
        let part = &frame["parts"][0];
        let shots = part["cells"].as_array().unwrap();
        assert_eq!(shots.iter().map(|cell| cell[3].as_u64().unwrap()).sum::<u64>(), 10_000);
        states.extend(shots.iter().map(|cell| cell[5].as_u64().unwrap()));
        let dots = |sort: &str| part[sort][1].as_str().unwrap().len() / 4 * 3 / 16;
        assert!((1400..1600).contains(&dots("entities")));
        assert_eq!(dots("strays") as u64, frame["counters"]["strays"].as_u64().unwrap().min(250));
    }
    assert_eq!(Vec::from_iter(states), [0, 1, 2, 4], "live, splitting, merging and awaited");
}

#[test]
fn a_million_ticks_are_thinned_and_keep_what_stands_out() {
    const TICKS: i64 = 1_000_000;
    let (world, folder) = (recording_world(1), tempfile::tempdir().unwrap());
    let _space = cloud(&world, 2, 3, 0.0);
    let step = |_| {
        let iteration = world.revision().iteration;
        let pause = std::time::Duration::from_millis(if iteration == 654_321 { 100 } else { 0 });
        world.span(&format!("span {iteration}"), || std::thread::sleep(pause));
        Ok(())
    };
    let serial = |turn: &mut worldgate::world::Turn| {
        turn.finished = turn.next.iteration > TICKS;
        Ok(())
    };
    world.run(step, serial).unwrap();
    assert_eq!(world.stats().unwrap().steps, TICKS as u64 + 1);

    let (trace, page) = (folder.path().join("t.json"), folder.path().join("r.html"));
    world.write_timeline(&trace).unwrap();
    world.write_replay(&page).unwrap();
    assert!([&trace, &page].iter().all(|path| path.metadata().unwrap().len() < 2 << 20));
    let events = timeline(&trace);
    let steps = Vec::from_iter(events.iter().filter_map(|e| e["args"]["iteration"].as_i64()));
    assert!(steps.contains(&654_321) && (0..50).all(|n| steps.iter().any(|s| s / 20_000 == n)));
    let page = replay(&page);
    let frames = page["spaces"][0]["frames"].as_array().unwrap();
    assert!((64..=129).contains(&frames.len()));
    assert_eq!(frames.last().unwrap()["counters"]["ticks"], TICKS);
}
