//! Faults that users of event engines meet.

use crate::{Does, add, closures};
use std::sync::{Arc, Mutex};
use worldgate::events::{Agent, Event, Events, Model, Next};
use worldgate::world::{Outcome, Revision, Turn};
use worldgate::{ErrorKind, Result};

fn sleeper(_: &mut Event) -> Result<Next> {
    Ok(Next::SLEEP)
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn an_event_that_is_not_ahead_is_an_error_naming_the_agent_and_both_times() {
    for wrong in [Next::at(5, 2), Next::at(5, 1), Next::at(4, 9), Next::at(-1, 0)] {
        let (world, events) = closures(2);
        let other = add(&events, Next::at(9, 0), sleeper);
        let words = move |agent: Agent| {
            format!(
                "{agent} of type closure cannot be scheduled for {} at (5, 2)",
                wrong.revision()
            )
        };
        add(&events, Next::at(5, 2), move |event| {
            assert_says(event.reschedule(other, wrong), ErrorKind::InvalidArgument, &words(other));
            let child = event.allocate(wrong, Does(Box::new(sleeper)));
            assert_says(child, ErrorKind::InvalidArgument, "a new agent of type closure");
            Ok(Next::SLEEP)
        });
        events.step().unwrap();
        assert_says(events.reschedule(other, wrong), ErrorKind::InvalidArgument, &words(other));
        assert_eq!(events.info(other).unwrap().next, Next::at(9, 0));
        assert_eq!(world.revision(), Revision::new(5, 2));

        let (world, events) = closures(2);
        let agent = add(&events, Next::at(5, 2), move |_| Ok(wrong));
        assert_says(events.run(), ErrorKind::InvalidArgument, &words(agent));
        assert_eq!(world.revision(), Revision::new(5, 2));
    }
}

#[test]
fn a_time_beyond_the_limits_is_refused_and_the_last_one_runs() {
    let (world, events) = closures(1);
    let (iteration, sub) = ((1 << 45) - 1, (1 << 18) - 1);
    let agent = add(&events, Next::at(iteration, sub), sleeper);
    for (wrong, words) in [
        (Next::at(iteration + 1, 0), "the last iteration is 35184372088831"),
        (Next::at(1, sub + 1), "sub-iterations go from 0 to 262143"),
        (Next::at(1, -1), "sub-iterations go from 0 to 262143"),
    ] {
        assert_says(events.reschedule(agent, wrong), ErrorKind::InvalidArgument, words);
    }
    assert_eq!(events.run().unwrap(), Outcome::Finished);
    assert_eq!(world.revision(), Revision::new(iteration, sub));
}

#[test]
fn of_two_reschedules_the_earliest_wins_and_removal_beats_both() {
    let (early, late) = (Next::at(20, 0), Next::at(30, 0));
    for (one, other, winner) in [
        (early, late, Some(early)),
        (late, Next::SLEEP, Some(late)),
        (early, Next::FREE, None),
        (Next::SLEEP, Next::FREE, None),
    ] {
        for wishes in [[one, other], [other, one]] {
            let (_world, events) = closures(2);
            let target = add(&events, Next::at(10, 0), sleeper);
            for wish in wishes {
                add(&events, Next::at(1, 0), move |event| {
                    event.reschedule(target, wish).map(|()| Next::SLEEP)
                });
            }
            events.step().unwrap();
            assert_eq!(events.info(target).ok().map(|info| info.next), winner);
        }
    }
}

#[test]
fn a_stale_handle_is_an_error_and_the_new_agent_is_untouched() {
    // Without a neighbour the whole block is returned in between.
    for neighbours in [0, 1] {
        let (_world, events) = closures(1);
        let old = add(&events, Next::at(3, 0), sleeper);
        (0..neighbours).for_each(|_| _ = add(&events, Next::SLEEP, sleeper));
        events.reschedule(old, Next::FREE).unwrap();
        let new = add(&events, Next::at(8, 0), sleeper);
        assert!(new != old && new.0 >> 32 == old.0 >> 32, "the slot is used again");
        let refused =
            move |result| assert_says(result, ErrorKind::NotFound, &format!("{old} was freed"));
        refused(events.reschedule(old, Next::FREE));
        refused(events.swap_callback(old, 0));
        refused(events.post(old, ()));
        refused(events.with(old, |_: &mut Does| ()));
        add(&events, Next::at(1, 0), move |event| {
            refused(event.reschedule(old, Next::at(2, 0)));
            refused(event.swap_callback(old, 0));
            refused(event.post(old, ()));
            Ok(Next::SLEEP)
        });
        events.run_until(8).unwrap();
        assert_eq!(events.info(new).unwrap().next, Next::at(8, 0));
        assert_eq!(events.statistics().unwrap().events, 1);
    }
}

#[test]
fn a_slot_is_retired_before_its_generation_would_wrap() {
    let (_world, events) = closures(1);
    let mut last = add(&events, Next::SLEEP, sleeper);
    for _ in 0..(1 << 24) + 2 {
        events.reschedule(last, Next::FREE).unwrap();
        let next = add(&events, Next::SLEEP, sleeper);
        assert!(next > last);
        last = next;
    }
}

#[test]
fn the_clock_jumps_to_the_next_event_and_the_run_ends_without_one() {
    let (world, events) = closures(2);
    assert_eq!(events.run().unwrap(), Outcome::Finished);
    let far = (1 << 31) - 2;
    add(&events, Next::at(far, 0), sleeper);
    let cancelled = add(&events, Next::at(far + 5, 0), sleeper);
    events.run_until(1).unwrap();
    events.reschedule(cancelled, Next::SLEEP).unwrap();
    assert_eq!(events.run().unwrap(), Outcome::Finished);
    assert_eq!(
        (world.revision(), events.statistics().unwrap().revisions),
        (Revision::new(far, 0), 1)
    );

    events.reschedule(cancelled, Next::at(far, 1)).unwrap();
    assert_eq!(events.step().unwrap(), Outcome::Stepped);
    assert_eq!(events.step().unwrap(), Outcome::Finished);
    assert_eq!(world.revision(), Revision::new(far, 1));
}

#[test]
fn events_of_one_revision_run_in_the_order_of_their_handles() {
    for stride in [1, 7, 4999] {
        let (_world, events) = closures(1);
        let order = Arc::new(Mutex::new(Vec::new()));
        let agents = Vec::from_iter((0..5000).map(|_| {
            let order = Arc::clone(&order);
            add(&events, Next::SLEEP, move |event| {
                order.lock().unwrap().push(event.agent());
                Ok(Next::SLEEP)
            })
        }));
        events.run_until(1).unwrap();
        for turn in 0..5000 {
            events.reschedule(agents[turn * stride % 5000], Next::at(4, 0)).unwrap();
        }
        events.run().unwrap();
        assert!(agents.is_sorted() && *order.lock().unwrap() == agents);
    }
}

#[test]
fn a_clock_that_was_moved_past_an_event_is_refused_until_that_is_mended() {
    let (world, events) = closures(1);
    let agent = add(&events, Next::at(3, 0), sleeper);
    let jump = |turn: &mut Turn| {
        turn.next = Revision::new(10, 0);
        Ok(())
    };
    world.step(|_| Ok(()), jump).unwrap();
    for _ in 0..2 {
        assert_says(events.run(), ErrorKind::WrongState, &format!("{agent} is due at (3, 0)"));
    }
    events.reschedule(agent, Next::at(10, 0)).unwrap();
    events.run().unwrap();
    assert_eq!(events.statistics().unwrap().events, 1);
}

#[test]
fn a_stopped_run_goes_on_where_it_was() {
    let (world, events) = closures(2);
    let stopper = Arc::clone(&world);
    add(&events, Next::at(0, 0), move |event| {
        if event.now().iteration == 4 {
            stopper.request_stop();
        }
        Ok(event.after(2))
    });
    assert_eq!(events.run_until(100).unwrap(), Outcome::Stopped);
    assert_eq!(world.revision(), Revision::new(4, 0));
    assert_eq!(events.run_until(100).unwrap(), Outcome::Finished);
    assert_eq!((world.revision().iteration, events.statistics().unwrap().events), (100, 50));
}

#[test]
fn workers_may_read_agents_between_revisions_but_not_change_them() {
    let (world, events) = closures(3);
    let agent = add(&events, Next::SLEEP, sleeper);
    let step = |_| {
        assert_says(events.reschedule(agent, Next::FREE), ErrorKind::WrongState, "cannot change");
        events.info(agent).map(drop)
    };
    world.step(step, |_| events.reschedule(agent, Next::at(6, 0))).unwrap();
    assert_eq!(events.info(agent).unwrap().next, Next::at(6, 0));
}

#[test]
fn another_thread_may_not_change_agents_during_any_run() {
    let (world, events) = closures(1);
    let agent = add(&events, Next::SLEEP, sleeper);
    let meddle = || events.reschedule(agent, Next::FREE);
    let serial = |_: &mut Turn| {
        let meddled = std::thread::scope(|scope| scope.spawn(meddle).join().unwrap());
        assert_says(meddled, ErrorKind::WrongState, "cannot change");
        Ok(())
    };
    world.step(|_| Ok(()), serial).unwrap();
}

#[test]
fn a_panic_fails_the_run_and_every_value_is_dropped_once() {
    let (_world, events) = closures(2);
    let token = Arc::new(());
    let kept = Arc::clone(&token);
    add(&events, Next::at(0, 0), move |event| {
        let kept = Arc::clone(&kept);
        event.allocate(Next::SLEEP, Does(Box::new(move |_| unreachable!("{kept:?}"))))?;
        panic!("the model is wrong");
    });
    assert_says(events.run(), ErrorKind::Panic, "the model is wrong");
    assert_says(events.run(), ErrorKind::WrongState, "a failed world cannot run again");
    drop(events);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn another_thread_cannot_change_agents_in_a_run_that_is_about_to_stop() {
    let (world, events) = super::engine(1);
    events.define::<Does>("does").unwrap();
    let agent = events.allocate(Next::SLEEP, Does(Box::new(|_| Ok(Next::SLEEP)))).unwrap();
    let step = |_| {
        world.request_stop();
        let change = || events.reschedule(agent, Next::FREE);
        let changed = std::thread::scope(|scope| scope.spawn(change).join().unwrap());
        assert!(changed.unwrap_err().to_string().contains("cannot change agents now"));
        Ok(())
    };
    world.run(step, |_| Ok(())).unwrap();
    events.reschedule(agent, Next::FREE).unwrap();
}

#[test]
fn a_step_that_was_called_runs_and_then_reports_the_stop() {
    let (world, events) = closures(1);
    let stopper = Arc::clone(&world);
    add(&events, Next::at(0, 0), move |event| {
        if event.now().iteration == 2 {
            stopper.request_stop();
        }
        Ok(event.after(1))
    });
    world.request_stop();
    let outcomes = [(); 4].map(|()| events.step().unwrap());
    assert_eq!(outcomes, [Outcome::Stopped, Outcome::Stepped, Outcome::Stopped, Outcome::Stepped]);
    assert_eq!(events.statistics().unwrap().events, 4);
}

#[test]
fn engines_that_live_together_with_one_seed_draw_different_numbers() {
    struct Gambler(u64);
    impl Model for Gambler {
        type Message = ();
        fn event(&mut self, event: &mut Event) -> Result<Next> {
            self.0 = event.random().bits();
            Ok(Next::SLEEP)
        }
    }
    let draw = |events: &Events| {
        events.define::<Gambler>("gambler").unwrap();
        let agent = events.allocate(Next::at(0, 0), Gambler(0)).unwrap();
        events.run().unwrap();
        events.with(agent, |gambler: &mut Gambler| gambler.0).unwrap()
    };
    let alone = draw(&super::engine(1).1);
    let (world, first) = super::engine(1);
    let second = Events::new(Arc::clone(&world), 7);
    assert_ne!(draw(&second), alone);
    assert_eq!(draw(&first), alone);
    let replicate = Events::new(world, 7);
    drop(first);
    assert_eq!(draw(&replicate), alone);
}

#[test]
fn an_answer_counts_even_if_it_equals_the_pending_time() {
    struct Receiver;
    impl Model for Receiver {
        /// Whether it answers with a time of its own.
        type Message = bool;
        fn event(&mut self, _: &mut Event) -> Result<Next> {
            Ok(Next::SLEEP)
        }
        fn receive(&mut self, answers: bool, _: Agent, event: &mut Event) -> Result<Next> {
            assert_eq!(event.pending(), Next::at(10, 3));
            Ok(if answers { Next::at(10, 3) } else { event.pending() })
        }
    }
    for (messages, iteration) in [([false, false], 20), ([true, false], 10), ([false, true], 10)] {
        let (_world, events) = closures(1);
        events.define::<Receiver>("receiver").unwrap();
        let receiver = events.allocate(Next::at(10, 3), Receiver).unwrap();
        add(&events, Next::at(0, 0), move |event| {
            event.reschedule(receiver, Next::at(20, 3)).map(|()| Next::SLEEP)
        });
        messages.into_iter().try_for_each(|message| events.post(receiver, message)).unwrap();
        events.step().unwrap();
        assert_eq!(events.info(receiver).unwrap().next, Next::at(iteration, 3));
    }
}
