//! `parallel_for` when the cost that it remembers for a loop is wrong.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use worldgate::world::{Config, World};

fn world(threads: usize) -> World {
    World::new(Config { cores: threads, ..Config::with_threads(threads) }).unwrap()
}

fn work_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

#[test]
fn every_item_runs_once_as_sizes_and_costs_change() {
    for threads in [2, 3, 5] {
        let world = world(threads);
        for count in (0..40).chain([255, 1000, 4097, 100_003]) {
            for call in 0..30 {
                let visits = Vec::from_iter((0..count).map(|_| AtomicU32::new(0)));
                let dear_item = (call % 10 == 9).then_some(count * (call / 10) / 3);
                let visit = |_, range: std::ops::Range<usize>| {
                    if dear_item.is_some_and(|item| range.contains(&item)) {
                        work_for(Duration::from_micros(20));
                    }
                    visits[range].iter().for_each(|item| _ = item.fetch_add(1, Relaxed));
                    Ok(())
                };
                world.parallel_for(count, visit).unwrap();
                assert!(visits.iter().all(|item| item.load(Relaxed) == 1), "{count} items");
            }
        }
    }
}

#[test]
fn a_cheap_loop_that_turns_dear_is_shared_in_the_same_call() {
    let (world, helped) = (world(2), AtomicBool::new(false));
    for dear in (0..200).map(|call| call == 199) {
        let body = |worker, range: std::ops::Range<usize>| {
            if dear && worker != 0 {
                helped.store(true, Relaxed);
            } else if dear && range.start == 0 {
                work_for(Duration::from_micros(100));
            } else if dear {
                let start = Instant::now();
                while !helped.load(Relaxed) {
                    assert!(start.elapsed() < Duration::from_secs(30), "no worker came");
                    std::thread::yield_now();
                }
            }
            Ok(())
        };
        world.parallel_for(1000, body).unwrap();
    }
    assert!(helped.into_inner());
}
