//! Callbacks that fail or are stuck, and settings that are refused.

use crate::rig::*;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use worldgate::cells::*;
use worldgate::world::{Config, Outcome};
use worldgate::{Error, ErrorKind};

fn march(cell: &mut Cell) -> worldgate::Result {
    cell.position[0].iter_mut().for_each(|x| *x += 0.5);
    Ok(())
}

#[test]
fn whichever_callback_fails_the_entities_are_intact_and_the_callbacks_paired() {
    use Call::*;
    let calls = [Create, Initialise, Activate, Tick, Load, Deinitialise, AfterTick];
    for (failing, nth) in calls.into_iter().flat_map(|call| [0, 3, 7].map(|nth| (call, nth))) {
        for (panics, params) in [(false, plane()), (true, plane()), (false, blocking())] {
            let count = AtomicU64::new(0);
            let script = Script::default().tick(march).on(move |call, _| {
                match call == failing && count.fetch_add(1, SeqCst) == nth {
                    true if panics => std::panic::resume_unwind(Box::new("planted")),
                    true => Err(Error::callback("planted")),
                    false => Ok(()),
                }
            });
            let rig = script.start(params);
            rig.add(&spread(30)).add(&scattered(4));
            let mut result = Ok(Outcome::Finished);
            until(|| {
                result = rig.space.run(1);
                result.is_err()
            });
            let kind = if panics { ErrorKind::Panic } else { ErrorKind::CallbackFailed };
            assert_fails(result, kind, "planted");
            assert_fails(rig.space.run(1), ErrorKind::WrongState, "a failed world");
            rig.finish();
            assert_eq!(rig.ids(), Vec::from_iter(0..34), "{failing:?} {nth}");
            assert_eq!(rig.world.failures().len(), 1, "{:?}", rig.world.failures());
        }
    }
}

#[test]
fn a_failure_during_shutdown_is_reported_and_the_rest_is_still_paired() {
    for failing in [Call::Deinitialise, Call::Destroy] {
        let fail =
            move |call| if call == failing { Err(Error::callback("planted")) } else { Ok(()) };
        let rig = Script::default().on(move |call, _| fail(call)).start(plane());
        rig.add(&scattered(3)).run(1);
        assert!(rig.space.shut_down().unwrap_err().to_string().contains("planted"));
        assert_eq!(rig.finish().deinitialised, 3);
    }
}

#[test]
fn shutdown_waits_for_a_cell_that_is_initialising() {
    let latch = Latch::default();
    let rig = Script::default().holding(&latch, |info| info.depth > 0).start(plane());
    rig.add(&spread(12)).run_until(|_| latch.arrivals() == 1);
    std::thread::scope(|scope| {
        let closing = scope.spawn(|| rig.space.shut_down());
        until(|| rig.space.run(0).is_err());
        assert!(!closing.is_finished());
        latch.open();
    });
    assert_eq!(rig.finish().entities, 12);
    assert_fails(rig.space.run(1), ErrorKind::WrongState, "shut down");
}

#[test]
fn a_bad_position_ends_the_run_and_names_the_entity_and_the_tick() {
    let periodic = OctreeParams { period: [32.0, 32.0, 0.0], skin: 0.5, ..plane() };
    for params in [plane(), OctreeParams { radius: 0.0, ..plane() }, periodic] {
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1e18] {
            let spoil = move |cell: &mut Cell| {
                let doomed = cell.ids.iter().zip(&mut *cell.position[1]);
                doomed.filter(|(id, _)| cell.tick == 4 && **id >= 7).for_each(|(_, y)| *y = bad);
                Ok(())
            };
            let rig = Script::default().tick(spoil).start(params.clone());
            let result = rig.add(&spread(12)).space.run(9);
            assert_fails(result, ErrorKind::BadPosition, "tick 4, entity 7 ");
            assert_eq!(rig.positions()[15].to_bits(), bad.to_bits());
            assert_eq!(rig.finish().entities, 12);
        }
    }
}

#[test]
fn a_load_that_is_not_a_number_is_an_error() {
    for load in [f64::NAN, -1.0, f64::INFINITY] {
        let rig = Script::default().load(move |_| load).start(plane());
        assert_fails(rig.add(&spread(1)).space.run(1), ErrorKind::CallbackFailed, "estimate_load");
    }
}

#[test]
fn a_stuck_worker_is_logged_with_its_cell() {
    let lines = Arc::new(Mutex::new(String::new()));
    let (written, read) = (Arc::clone(&lines), Arc::clone(&lines));
    let config = Config {
        stuck_after: Duration::from_millis(20),
        log: Arc::new(move |_, line| *written.lock().unwrap() += line),
        ..Config::with_threads(1)
    };
    let expected = "worker 0 has spent over 20ms in the cell from [16.0, 0.0] to [32.0, 16.0] \
                    at revision (3, 0)";
    let stick = move |cell: &mut Cell| {
        until(|| cell.tick != 2 || cell.ids != [1] || read.lock().unwrap().contains(expected));
        Ok(())
    };
    let rig = Script::default().tick(stick).try_start(config, plane(), Vec::new()).unwrap();
    rig.add(&scattered(3)).run(5);
    assert_eq!(lines.lock().unwrap().matches(expected).count(), 1);
}

#[test]
fn bad_settings_are_refused_by_name() {
    type Change = fn(&mut OctreeParams);
    let changes: [(Change, &str); 17] = [
        (|p| p.merge_at = p.split_at, "merge_at < split_at"),
        (|p| p.merge_at = -1.0, "merge_at is -1"),
        (|p| p.split_at = f64::NAN, "split_at is NaN"),
        (|p| p.dimensions = 4, "dimensions"),
        (|p| p.radius = -1.0, "radius"),
        (|p| p.skin = f64::NAN, "skin"),
        (|p| p.cell_size = f64::INFINITY, "cell_size"),
        (|p| (p.radius, p.cell_size) = (0.0, 0.0), "a radius or a cell_size"),
        (|p| (p.radius, p.skin) = (0.0, 1.0), "no radius"),
        (|p| p.period[0] = 2.0, "twice"),
        (|p| p.period[2] = 50.0, "third period"),
        (|p| p.max_depth = 49, "max_depth"),
        (|p| p.max_workers = 0, "max_workers"),
        (|p| p.init_threads = 0, "init_threads"),
        (|p| p.init_threads = usize::MAX, "init_threads"),
        (|p| p.worker_pool_max_refill = 0, "worker_pool_max_refill"),
        (|p| p.available_worker_target_ratio = 1.0, "available_worker_target_ratio"),
    ];
    let start =
        |params, fields| Script::default().try_start(Config::with_threads(1), params, fields);
    for (change, cause) in changes {
        let mut params = plane();
        change(&mut params);
        assert_fails(start(params, Vec::new()), ErrorKind::InvalidArgument, cause);
    }
    let field = Field::private("mass", Scalar::F32);
    for fields in [vec![field.clone(); 2], vec![Field { count: 0, ..field }]] {
        assert_fails(start(plane(), fields), ErrorKind::InvalidArgument, "\"mass\"");
    }
}

#[test]
fn an_entity_that_would_wrap_to_a_place_out_of_range_ends_the_run() {
    let script = Script::default().tick(|cell| {
        cell.position[0].iter_mut().for_each(|x| *x -= 1e5);
        Ok(())
    });
    let rig = script.start(OctreeParams { period: [1e25, 0.0, 0.0], ..plane() });
    let cause = "is at [-50000.0, 0.0], but a coordinate must be from 0e0 to";
    assert_fails(rig.add(&[[1.5e5, 0.0]]).space.run(3), ErrorKind::BadPosition, cause);
}
