//! What every rank asks for has the effect that it has on one process.

use crate::ranks::*;
use crate::rig::*;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use worldgate::cells::*;
use worldgate::events::{self, Event, Events, Next};
use worldgate::world::{Outcome, Revision, Turn, World};
use worldgate::{ErrorKind, Result};

/// What moves the clock.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Drive {
    Ticks,
    Run,
    Steps,
    Events,
    EventSteps,
}

/// Where the stop is asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Asker {
    AfterTick,
    Work,
}

const END: i64 = 6;

type Work = Arc<dyn Fn() + Send + Sync>;

struct Ticker(Work);

impl events::Model for Ticker {
    type Message = ();
    fn event(&mut self, event: &mut Event) -> Result<Next> {
        (self.0)();
        Ok(if event.now().iteration + 1 < END { event.after(1) } else { Next::SLEEP })
    }
}

/// Goes on until a stop, or until iteration [`END`].
fn go(drive: Drive, world: &World, space: &Space, events: &Events, work: &Work) -> Result<Outcome> {
    let step = |_| {
        work();
        Ok(())
    };
    let serial = |turn: &mut Turn| {
        turn.finished = turn.next.iteration >= END;
        Ok(())
    };
    loop {
        let outcome = match drive {
            Drive::Ticks => space.run(END as u64 - 1 - space.get_tick()),
            Drive::Run => world.run(step, serial),
            Drive::Steps => world.step(step, serial),
            Drive::Events => events.run_until(END),
            Drive::EventSteps => events.step(),
        }?;
        if outcome != Outcome::Stepped {
            return Ok(outcome);
        }
    }
}

/// The outcome, the clock, the ticks and the steps or events, after each of two runs.
fn endings(
    ranks: usize,
    (drive, asker, iteration): (Drive, Asker, i64),
    has_local_space: bool,
) -> Vec<[(Outcome, Revision, u64, u64); 2]> {
    on_fixed_ranks(ranks, |transport| {
        let (world, done) = (one_thread(), Arc::new(AtomicU64::new(0)));
        let weak = Arc::downgrade(&world);
        let ask = move |here| {
            let world = weak.upgrade().unwrap();
            if here == asker && world.revision().iteration == iteration {
                world.request_stop();
            }
        };
        let (counter, ask_in_work) = (Arc::clone(&done), ask.clone());
        let work: Work = Arc::new(move || {
            counter.fetch_add(1, SeqCst);
            ask_in_work(Asker::Work);
        });
        let script = Script::default().after(move |_| {
            ask(Asker::AfterTick);
            Ok(())
        });
        let local = || Space::new(&world, plane(), Vec::new(), Script::default().into_model());
        let _local = has_local_space.then(|| local().unwrap());
        let space = start_on(&world, script, &small_cells(), transport).unwrap();
        let events = Events::new(Arc::clone(&world), 0);
        events.define::<Ticker>("ticker").unwrap();
        events.allocate(Next::at(0, 0), Ticker(Arc::clone(&work))).unwrap();
        [(); 2].map(|()| {
            let outcome = go(drive, &world, &space, &events, &work).unwrap();
            space.state_hash().unwrap();
            (outcome, world.revision(), space.get_tick(), done.load(SeqCst))
        })
    })
}

#[test]
fn a_stop_that_every_rank_asks_for_ends_the_run_where_one_process_would() {
    for drive in [Drive::Ticks, Drive::Run, Drive::Steps, Drive::Events, Drive::EventSteps] {
        let askers = [Asker::AfterTick, Asker::Work];
        for &asker in &askers[..if drive == Drive::Ticks { 1 } else { 2 }] {
            for (iteration, has_local_space) in [(2, false), (2, true), (END - 1, false)] {
                let case = (drive, asker, iteration);
                let alone = endings(1, case, has_local_space)[0];
                let [(stop, _, ticks, _), (rest, ..)] = alone;
                assert_eq!(
                    (stop, ticks, rest),
                    (Outcome::Stopped, iteration as u64, Outcome::Finished),
                    "{case:?}"
                );
                assert_eq!(endings(2, case, has_local_space), [alone; 2], "{case:?}");
            }
        }
    }
}

#[test]
fn ranks_may_divide_a_run_with_steps_differently() {
    let ticks = on_fixed_ranks(2, |transport| {
        let (rank, world) = (transport.roster().rank, one_thread());
        let space = start_on(&world, Script::default(), &small_cells(), transport).unwrap();
        let (drive, work) = ([Drive::Run, Drive::Steps][rank], Arc::new(|| {}) as Work);
        go(drive, &world, &space, &Events::new(Arc::clone(&world), 0), &work).unwrap();
        space.state_hash().map(|_| space.get_tick()).unwrap()
    });
    assert_eq!(ticks, [END as u64 - 1; 2]);
}

#[test]
fn ranks_that_share_two_spaces_may_divide_a_run_differently_too() {
    let second = Mutex::new(on_fixed_ranks(3, Some));
    let ticks = on_fixed_ranks(3, |transport| {
        let (rank, world) = (transport.roster().rank, one_thread());
        let other = second.lock().unwrap()[rank].take().unwrap();
        let spaces = [transport, other]
            .map(|each| start_on(&world, Script::default(), &small_cells(), each).unwrap());
        let (drive, work) = ([Drive::Steps, Drive::Run][rank % 2], Arc::new(|| {}) as Work);
        go(drive, &world, &spaces[0], &Events::new(Arc::clone(&world), 0), &work).unwrap();
        spaces.map(|space| space.shut_down().map(|()| space.get_tick()).unwrap())
    });
    assert_eq!(ticks, [[END as u64 - 1; 2]; 3]);
}

#[test]
fn clocks_that_differ_are_an_error_before_the_tick() {
    on_fixed_ranks(2, |transport| {
        let (rank, world) = (transport.roster().rank as i64, one_thread());
        let space = start_on(&world, Script::default(), &small_cells(), transport).unwrap();
        let serial = |turn: &mut Turn| {
            turn.next.iteration += rank * i64::from(turn.next.iteration == 3);
            Ok(())
        };
        let cause = "from iteration 2 to 3 on rank 0, but from iteration 2 to 4 on rank 1";
        assert_fails(world.run(|_| Ok(()), serial), ErrorKind::WrongState, cause);
        assert_eq!(space.get_tick(), 2);
    });
}

#[test]
fn after_tick_can_act_once_for_the_space() {
    for ranks in [1, 3] {
        let delivered = on_fixed_ranks(ranks, |transport| {
            let script = Script::default()
                .after(|space| space.once(|all| all.send(Address::Entity(5), &[])));
            let space = start(script, &small_cells(), transport).unwrap();
            space.once(|all| all.spawn(&[5], Values::default())).unwrap();
            space.run(4).unwrap();
            space.access(|all| Ok(all.stats().messages_delivered)).unwrap()
        });
        assert_eq!(delivered, vec![3; ranks]);
    }
}

#[test]
fn a_negative_count_of_ticks_is_refused() {
    let rig = Script::default().start(plane());
    rig.run(30);
    let left = 25u64.wrapping_sub(rig.space.get_tick());
    assert_fails(rig.space.run(left), ErrorKind::InvalidArgument, "negative: -5");
    assert_eq!(rig.run(1).ticks, 31);
}
