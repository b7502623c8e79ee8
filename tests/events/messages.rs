//! Messages with a delay, the next revision, and the hook before it.

use crate::{add, closures, engine};
use std::sync::{Arc, Mutex};
use worldgate::events::{Agent, Event, Events, Model, Next};
use worldgate::world::{Outcome, Revision};
use worldgate::{Error, ErrorKind, Result};

/// Notes the iteration and the byte of each message, which is that byte over and over.
#[derive(Default)]
struct Reader<const SIZE: usize>(Vec<(i64, u8)>);

impl<const SIZE: usize> Model for Reader<SIZE> {
    type Message = [u8; SIZE];

    fn event(&mut self, _: &mut Event) -> Result<Next> {
        Ok(Next::SLEEP)
    }

    fn receive(&mut self, message: [u8; SIZE], _: Agent, event: &mut Event) -> Result<Next> {
        assert_eq!(message, [message[0]; SIZE]);
        self.0.push((event.now().iteration, message[0]));
        Ok(event.pending())
    }
}

fn reader<const SIZE: usize>(events: &Events) -> Agent {
    events.define::<Reader<SIZE>>(&format!("reader of {SIZE}")).unwrap();
    events.allocate(Next::SLEEP, Reader::<SIZE>::default()).unwrap()
}

fn read_by<const SIZE: usize>(events: &Events, agent: Agent) -> Vec<(i64, u8)> {
    events.with(agent, |it: &mut Reader<SIZE>| it.0.clone()).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
}

#[test]
fn messages_of_any_size_and_delay_arrive_whole_and_in_order() {
    let (_, events) = engine(1);
    let (short, odd, long) = (reader::<1>(&events), reader::<17>(&events), reader::<1024>(&events));
    let mut expected = Vec::from_iter((0..=255u8).map(|byte| ((1 << (byte % 44)) + 1, byte)));
    for &(iteration, byte) in &expected {
        let arrival = Next::at(iteration, 0);
        events.post_at(short, arrival, [byte; 1]).unwrap();
        events.post_at(long, arrival, [byte; 1024]).unwrap();
        events.post_at(odd, arrival, [byte; 17]).unwrap();
    }
    events.run().unwrap();
    expected.sort();
    assert_eq!(read_by::<1>(&events, short), expected);
    assert_eq!(read_by::<17>(&events, odd), expected);
    assert_eq!(read_by::<1024>(&events, long), expected);
}

#[test]
fn a_message_for_a_time_that_is_over_is_refused() {
    let (_, events) = closures(1);
    let to = reader::<1>(&events);
    events.run_until(5).unwrap();
    for arrival in [Next::at(4, 0), Next::at(6, -1), Next::SLEEP, Next::FREE] {
        let cause = format!("a message to {to} cannot be scheduled");
        assert_refused(events.post_at(to, arrival, [0u8]), ErrorKind::InvalidArgument, &cause);
    }
    add(&events, Next::at(5, 0), move |event| {
        event.post_at(to, event.now().into(), [0u8]).map(|()| Next::SLEEP)
    });
    assert_refused(events.run(), ErrorKind::InvalidArgument, "earliest revision left is (5, 1)");
}

#[test]
fn a_message_that_the_clock_has_passed_is_named() {
    let (world, events) = engine(1);
    let to = reader::<1>(&events);
    events.post_at(to, Next::at(3, 0), [0u8]).unwrap();
    Events::new(world, 0).run_until(4).unwrap();
    assert_refused(events.run(), ErrorKind::WrongState, &format!("a message to {to} is due at"));
}

#[test]
fn the_next_revision_ignores_events_that_were_put_off_and_allows_earlier_ones() {
    let (world, events) = closures(1);
    let next = || events.next_revision().unwrap().map(|revision| revision.iteration);
    assert_eq!(next(), None);
    let agents = [1000, 1001, 1 << 30].map(|at| add(&events, Next::at(at, 0), |_| Ok(Next::SLEEP)));
    for (agent, iteration) in agents.into_iter().zip([1000, 1001, 1 << 30]) {
        assert_eq!(next(), Some(iteration));
        events.reschedule(agent, Next::SLEEP).unwrap();
    }
    assert_eq!((next(), world.revision()), (None, Revision::default()));
    events.reschedule(agents[0], Next::at(2, 0)).unwrap();
    assert_eq!(next(), Some(2));
    assert_eq!((events.step().unwrap(), world.revision().iteration), (Outcome::Stepped, 2));
}

#[test]
fn the_hook_is_called_once_for_each_revision_however_often_it_stops_the_run() {
    let ((world, events), seen) = (closures(2), Arc::new(Mutex::new(Vec::new())));
    add(&events, Next::at(0, 0), |event| Ok(event.after(10)));
    let (to, noted) = (reader::<1>(&events), Arc::clone(&seen));
    let hook = move |events: &Events, now: Revision| {
        assert_eq!(world.revision(), now);
        assert_refused(
            events.before_revision(|_, _| Ok(())),
            ErrorKind::WrongState,
            "between runs",
        );
        noted.lock().unwrap().push(now.iteration);
        world.request_stop();
        events.post_at(to, now.into(), [7u8])
    };
    events.before_revision(hook).unwrap();
    while events.run_until(25).unwrap() == Outcome::Stopped {}
    assert_eq!(*seen.lock().unwrap(), [0, 10, 20]);
    assert_eq!(read_by::<1>(&events, to), [(0, 7), (10, 7), (20, 7)]);

    events.before_revision(|_, _| Err(Error::callback("no further"))).unwrap();
    assert_refused(events.run(), ErrorKind::CallbackFailed, "no further");
    assert_eq!(events.statistics().unwrap().events, 3);
}
