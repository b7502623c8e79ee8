//! The event engine, from Rust, C and C++.

mod calendar;
mod checkpoints;
#[path = "../common/mod.rs"]
mod common;
mod crowds;
mod faults;
mod memory;
mod messages;
mod programs;
mod property;
mod script;

use std::sync::Arc;
use worldgate::Result;
use worldgate::events::{Agent, Event, Events, Model, Next};
use worldgate::world::{Config, World};

/// An engine whose loops use all its threads, however few cores there are.
fn engine(threads: usize) -> (Arc<World>, Events) {
    let world = World::new(Config { cores: threads, ..Config::with_threads(threads) }).unwrap();
    let world = Arc::new(world);
    (Arc::clone(&world), Events::new(world, 7))
}

/// An agent whose event is a closure.
struct Does(Box<Body>);
type Body = dyn FnMut(&mut Event) -> Result<Next> + Send;

impl Model for Does {
    type Message = ();

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        self.0(event)
    }
}

fn closures(threads: usize) -> (Arc<World>, Events) {
    let (world, events) = engine(threads);
    events.define::<Does>("closure").unwrap();
    (world, events)
}

fn add(
    events: &Events,
    first: Next,
    body: impl FnMut(&mut Event) -> Result<Next> + Send + 'static,
) -> Agent {
    events.allocate(first, Does(Box::new(body))).unwrap()
}
