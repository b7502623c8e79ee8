//! Revisions with so many births and frees that all workers take part in them.

use crate::engine;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use worldgate::Result;
use worldgate::events::{Agent, Event, Events, Model, Next};

const FOUNDERS: u64 = 20_000;

/// It has no destructor. It leaves up to two children, and may wait to be told of one.
#[derive(Clone, Copy, PartialEq, Debug)]
struct Mayfly {
    ancestry: u64,
    child: Agent,
}

impl Model for Mayfly {
    type Message = ();

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        if self.child != Agent::NULL {
            return Ok(Next::FREE);
        }
        for _ in 0..event.random().bits() % 3 {
            let ancestry = self.ancestry.rotate_left(7) ^ event.random().bits();
            let first = event.after(1 + (ancestry % 3) as u32);
            event.allocate(first, Self { ancestry, child: Agent::NULL })?;
        }
        Ok(if self.ancestry.is_multiple_of(5) { event.after(4) } else { Next::FREE })
    }

    fn allocated(&mut self, child: Agent) {
        self.child = child;
    }
}

/// Notes its number when it is dropped.
struct Mourned(u64, Arc<Mutex<Vec<u64>>>);

impl Model for Mourned {
    type Message = ();

    fn event(&mut self, _: &mut Event) -> Result<Next> {
        Ok(Next::FREE)
    }
}

impl Drop for Mourned {
    fn drop(&mut self) {
        self.1.lock().unwrap().push(self.0);
    }
}

fn mayflies(threads: usize) -> Events {
    let (_, events) = engine(threads);
    events.define::<Mayfly>("mayfly").unwrap();
    for ancestry in 0..FOUNDERS {
        events.allocate(Next::at(0, 0), Mayfly { ancestry, child: Agent::NULL }).unwrap();
    }
    events
}

#[test]
fn births_and_frees_give_the_same_agents_on_any_threads() {
    let [one, two, seven] = [1, 2, 7].map(|threads| {
        let events = mayflies(threads);
        events.run_until(12).unwrap();
        let agents = events.list::<Mayfly>().unwrap();
        assert_eq!(events.statistics().unwrap().agents, agents.len() as u64);
        let data = |agent| events.with(agent, |it: &mut Mayfly| *it).unwrap();
        Vec::from_iter(agents.into_iter().map(|it| (it, events.info(it).unwrap(), data(it))))
    });
    assert!(one.len() as u64 > FOUNDERS / 2 && one == two && one == seven);
}

#[test]
fn new_agents_take_the_lowest_slots_that_were_free() {
    let events = mayflies(4);
    let list = || BTreeSet::from_iter(events.list::<Mayfly>().unwrap());
    let slot = |agent: &Agent| agent.0 >> 32;
    for _ in 0..8 {
        let before = list();
        events.step().unwrap();
        let born = Vec::from_iter(list().difference(&before).map(slot));
        let taken = BTreeSet::from_iter(before.iter().map(slot));
        assert!(born.len() > 1024);
        assert_eq!(born, Vec::from_iter((0..).filter(|it| !taken.contains(it)).take(born.len())));
    }
}

#[test]
fn a_handle_is_checked_alike_before_and_after_the_first_free_in_its_block() {
    let events = mayflies(1);
    let agents = events.list::<Mayfly>().unwrap();
    let last = agents[agents.len() - 1];
    let never_made = [Agent(last.0 + 1), Agent(last.0 - 1), Agent(last.0 + (1 << 32))];
    for freed in 1..3 {
        assert!(events.info(last).is_ok() && never_made.iter().all(|&it| events.info(it).is_err()));
        let neighbour = agents[agents.len() - 1 - freed];
        events.reschedule(neighbour, Next::FREE).unwrap();
        assert!(events.info(neighbour).is_err());
    }
}

#[test]
fn destructors_keep_their_order_among_agents_that_have_none() {
    let (events, dropped) = (mayflies(4), Arc::new(Mutex::new(Vec::new())));
    events.define::<Mourned>("mourned").unwrap();
    for number in 0..FOUNDERS {
        events.allocate(Next::at(0, 0), Mourned(number, Arc::clone(&dropped))).unwrap();
    }
    events.step().unwrap();
    assert_eq!(*dropped.lock().unwrap(), Vec::from_iter(0..FOUNDERS));
}
