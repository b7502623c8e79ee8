//! Memory follows the agents that are alive.

use crate::engine;
use worldgate::Result;
use worldgate::events::{Event, Events, Model, Next};

const AGENTS: u64 = 1_000_000;

struct Walker {
    replaces_itself: bool,
    _data: [u8; 63],
}

impl Model for Walker {
    type Message = ();

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        let delay = 1 + (event.random().bits() % 1000) as u32;
        if !self.replaces_itself {
            return Ok(event.after(delay));
        }
        event.allocate(event.after(delay), Self { ..*self })?;
        Ok(Next::FREE)
    }
}

fn populate(agents: u64, replaces_itself: bool) -> Events {
    let (_, events) = engine(1);
    events.define::<Walker>("walker").unwrap();
    for number in 0..agents {
        let first = Next::at((number * 7919 % 1000) as i64, 0);
        events.allocate(first, Walker { replaces_itself, _data: [0; 63] }).unwrap();
    }
    events
}

fn bytes(events: &Events) -> u64 {
    events.statistics().unwrap().bytes
}

#[test]
fn an_agent_costs_at_most_24_bytes_beyond_its_data() {
    let events = populate(AGENTS, false);
    for end in [1, 300, 600] {
        events.run_until(end).unwrap();
        assert!(bytes(&events) <= (64 + 24) * AGENTS, "{}", bytes(&events));
    }
}

#[test]
fn memory_stays_flat_under_churn() {
    let events = populate(50_000, true);
    events.run_until(2000).unwrap();
    let early = bytes(&events);
    events.run_until(12_000).unwrap();
    assert!(events.statistics().unwrap().events > 20 * 50_000);
    assert!(bytes(&events) <= early + early / 20, "{early} then {}", bytes(&events));
}

#[test]
fn memory_stays_flat_when_events_are_put_off_again_and_again() {
    let events = populate(1000, false);
    let agents = events.list::<Walker>().unwrap();
    let put_off = |rounds: std::ops::Range<i64>| {
        for round in rounds {
            for &agent in &agents {
                events.reschedule(agent, Next::at(1_000_000 + round, 0)).unwrap();
            }
            events.run_until(round).unwrap();
        }
        bytes(&events)
    };
    let (early, late) = (put_off(0..10), put_off(10..1000));
    assert!(late <= early + 20_000, "{early} then {late}");
}

#[test]
fn empty_blocks_are_returned() {
    let events = populate(AGENTS / 4, false);
    let full = bytes(&events);
    for agent in events.list::<Walker>().unwrap() {
        events.reschedule(agent, Next::FREE).unwrap();
    }
    assert!(bytes(&events) < full / 20, "{full} then {}", bytes(&events));
}
