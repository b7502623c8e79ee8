//! Events run once and at their time, at every border between the calendar's digits.

use crate::{add, closures};
use std::sync::{Arc, Mutex};
use worldgate::events::{Agent, Events, Next};

/// A revision, from its iteration above its 18 bits of sub-iteration.
fn at(time: i64) -> Next {
    Next::at(time >> 18, time & ((1 << 18) - 1))
}

/// Agents that answer with a time at (0, 0), and note each event after that.
#[derive(Clone, Default)]
struct Diary(Arc<Mutex<Vec<(Next, Agent)>>>);

impl Diary {
    fn add(&self, events: &Events, answer: Next) -> (Next, Agent) {
        let diary = self.clone();
        let agent = add(events, at(0), move |event| {
            if Next::from(event.now()) == at(0) {
                return Ok(answer);
            }
            diary.0.lock().unwrap().push((event.now().into(), event.agent()));
            Ok(Next::SLEEP)
        });
        (answer, agent)
    }

    #[track_caller]
    fn assert_run(&self, events: &Events, mut expected: Vec<(Next, Agent)>) {
        events.run().unwrap();
        expected.sort_by_key(|&(next, agent)| (next.revision(), agent));
        assert_eq!(*self.0.lock().unwrap(), expected);
    }
}

#[test]
fn two_events_are_told_apart_by_any_bit_of_their_times() {
    for gap in (0..62).flat_map(|bit| [-1, 0, 1].map(|step| (1 << bit) + step)) {
        let ((_world, events), diary) = (closures(1), Diary::default());
        let expected = [gap, 0].map(|after| diary.add(&events, at((1 << 62) + after)));
        diary.assert_run(&events, expected.into());
    }
}

#[test]
fn neighbours_with_one_time_all_run_however_far_ahead_it_is() {
    for bit in 1..63 {
        let ((_world, events), diary) = (closures(1), Diary::default());
        let times = [1 << bit; 100].into_iter().chain([3 << (bit - 1); 100]);
        let expected = times.map(|time| diary.add(&events, at(time))).collect();
        diary.assert_run(&events, expected);
    }
}

#[test]
fn one_of_a_crowd_that_is_put_off_or_freed_does_not_run_with_it() {
    for change in [at(9), Next::SLEEP, Next::FREE] {
        let ((_world, events), diary) = (closures(1), Diary::default());
        let mut expected = Vec::from_iter((0..200).map(|_| diary.add(&events, at(5))));
        events.step().unwrap();
        let (_, agent) = expected.remove(100);
        events.reschedule(agent, change).unwrap();
        expected.extend((change == at(9)).then_some((change, agent)));
        diary.assert_run(&events, expected);
    }
}

#[test]
fn scattered_events_run_in_order_on_both_sides_of_the_near_future() {
    // These counts are sorted in different ways, and all but the first overflow a wheel's bucket.
    for count in [5, 14, 300, 35_000] {
        let ((_world, events), diary) = (closures(1), Diary::default());
        let times = [(1, 0), (1, 7), (1023, 0), (1024, 0), (1025, 0), (2049, 0)];
        let answers = (0..count).flat_map(|_| times).map(|(whole, sub)| Next::at(whole, sub));
        let mut expected = Vec::from_iter(answers.map(|answer| diary.add(&events, answer)));
        events.step().unwrap();
        // This adds a second entry for some, and leaves a stale one for others.
        for (position, (next, agent)) in expected.iter_mut().enumerate().rev().step_by(11) {
            if position % 2 == 0 {
                *next = Next::at(1023, 0);
            }
            events.reschedule(*agent, *next).unwrap();
        }
        diary.assert_run(&events, expected);
    }
}

#[test]
fn events_that_the_hook_adds_run_in_order_with_any_crowd() {
    // A crowd of neighbours and the hook's single agents are sorted in different ways.
    for crowd in [5, 300, 6000, 35_000] {
        for latecomers in [1, 20, 300] {
            let ((_world, events), diary) = (closures(1), Diary::default());
            let late = Vec::from_iter((0..latecomers).map(|_| diary.add(&events, Next::SLEEP).1));
            let mut expected = Vec::from_iter(late.iter().map(|&agent| (at(5), agent)));
            expected.extend((0..crowd).map(|_| diary.add(&events, at(5))));
            events.step().unwrap();
            let wake = move |events: &Events, _| {
                late.iter().try_for_each(|&agent| events.reschedule(agent, at(5)))
            };
            events.before_revision(wake).unwrap();
            diary.assert_run(&events, expected);
        }
    }
}
