//! Runs that take in more ranks.

use crate::ranks::*;
use crate::rig::{Latch, Script, assert_fails};
use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak, mpsc};
use worldgate::cells::*;
use worldgate::cluster::{Roster, Transport};
use worldgate::sync::Gate;
use worldgate::world::{Config, Turn, World};
use worldgate::{Error, ErrorKind, Result};

/// So that a run can go on without the workers that it lacks.
fn with_strays() -> OctreeParams {
    OctreeParams { flags: Flags::ALLOW_STRAYS, ..small_cells() }
}

/// Runs on 2 ranks that may grow to 4. The recruiter ends as `recruit` does, once the run has
/// reached `tick`, and until then the run goes on without it.
fn grow(tick: u64, recruit: fn() -> Result) -> Vec<Result<Ending>> {
    grow_in(tick, recruit, |script, params, transport| {
        let space = start(script, params, transport)?;
        if !space.roster().is_recruit {
            load(&space, 2)?;
        }
        finish(&space)
    })
}

/// As [`grow`], with a `host` that makes the space and runs it.
fn grow_in(
    tick: u64,
    recruit: fn() -> Result,
    host: fn(Script, &OctreeParams, Box<dyn Transport>) -> Result<Ending>,
) -> Vec<Result<Ending>> {
    thread_local! {
        /// Dropped when a recruiter's thread has reported its outcome and ends.
        static ALIVE: OnceCell<mpsc::Sender<()>> = const { OnceCell::new() };
    }
    let (reached, (alive, ended)) = (Arc::new(Gate::default()), mpsc::channel());
    let (waiter, alive) = (Arc::clone(&reached), Mutex::new(vec![alive.clone(), alive]));
    let ended = Arc::new(Mutex::new(ended));
    let recruiter = move |count| {
        assert_eq!(count, 2);
        ALIVE.with(|slot| slot.set(alive.lock().unwrap().pop().unwrap()).unwrap());
        waiter.wait()?;
        recruit()
    };
    on_ranks((2, 4), Arc::new(recruiter), |transport| {
        if transport.roster().is_recruit && recruit().is_err() {
            return Err(Error::callback("never started"));
        }
        let (reached, ended) = (Arc::clone(&reached), Arc::clone(&ended));
        let script = busy_model().after(move |space| {
            if space.get_tick() == tick {
                reached.open();
                ended.lock().unwrap().recv().unwrap_err();
            }
            Ok(())
        });
        let params = OctreeParams { max_workers: 60, skin: 0.5, check: true, ..with_strays() };
        host(script, &OctreeParams { handover_after_ticks: 2, ..params }, transport)
    })
}

#[test]
fn a_pool_that_runs_low_takes_in_more_ranks_or_goes_on_without() {
    let expected = simulate(1, &OctreeParams { skin: 0.5, ..small_cells() })[0].0;
    for (found, stats) in grow(8, || Ok(())).into_iter().map(Result::unwrap) {
        assert_eq!((found, stats.ranks), (expected, 4));
        assert!(stats.peak_cells > 30, "{stats:?}");
    }
    let too_late = grow(TICKS, || Ok(()));
    assert!(
        too_late[2..].iter().all(|end| end.as_ref().unwrap_err().kind() == ErrorKind::NotNeeded)
    );
    let failed = grow(8, || Err(Error::callback("no room")));
    for (found, stats) in [&too_late[..2], &failed[..2]].concat().into_iter().map(Result::unwrap) {
        assert_eq!((found, stats.ranks), (expected, 2));
    }
}

#[test]
fn recruits_join_a_run_of_single_steps_with_the_streams_of_a_second_space() {
    let host = |script, params: &OctreeParams, transport: Box<dyn Transport>| {
        let (world, is_recruit) = (one_thread(), transport.roster().is_recruit);
        let first = || Space::new(&world, params.clone(), vec![], Script::default().into_model());
        let _first = (!is_recruit).then(first).transpose()?;
        let space = start_on(&world, script, params, transport)?;
        if !is_recruit {
            load(&space, 2)?;
        }
        while space.get_tick() < TICKS {
            world.step(|_| Ok(()), |_| Ok(()))?;
        }
        finish(&space)
    };
    let expected = grow_in(8, || Err(Error::callback("no room")), host).swap_remove(0).unwrap().0;
    assert_ne!(expected, simulate(1, &OctreeParams { skin: 0.5, ..small_cells() })[0].0);
    for (found, stats) in grow_in(8, || Ok(()), host).into_iter().map(Result::unwrap) {
        assert_eq!((found, stats.ranks), (expected, 4));
    }
}

#[test]
fn recruits_join_ranks_that_divide_their_run_differently() {
    let host = |script, params: &OctreeParams, transport: Box<dyn Transport>| {
        let (world, roster) = (one_thread(), transport.roster());
        let space = start_on(&world, script, params, transport)?;
        if !roster.is_recruit {
            load(&space, 2)?;
        }
        let serial = |turn: &mut Turn| {
            turn.finished = roster.rank == 0 || space.get_tick() == TICKS;
            Ok(())
        };
        while space.get_tick() < TICKS {
            world.run(|_| Ok(()), serial)?;
        }
        finish(&space)
    };
    let expected = simulate(1, &OctreeParams { skin: 0.5, ..small_cells() })[0].0;
    for (found, stats) in grow_in(8, || Ok(()), host).into_iter().map(Result::unwrap) {
        assert_eq!((found, stats.ranks), (expected, 4));
    }
}

#[test]
fn a_recruit_that_cannot_make_its_space_fails_the_run_only_if_it_is_admitted() {
    let host = |script, params: &OctreeParams, transport: Box<dyn Transport>| {
        let skin = if transport.roster().rank == 2 { -1.0 } else { params.skin };
        let space = start(script, &OctreeParams { skin, ..params.clone() }, transport)?;
        if !space.roster().is_recruit {
            load(&space, 2)?;
        }
        finish(&space)
    };
    let kinds = |tick| {
        let endings = grow_in(tick, || Ok(()), host);
        Vec::from_iter(endings.into_iter().map(|ending| ending.err().map(|error| error.kind())))
    };
    let refused = Some(ErrorKind::InvalidArgument);
    assert_eq!(kinds(8), [refused; 4]);
    assert_eq!(kinds(TICKS), [None, None, refused, Some(ErrorKind::NotNeeded)]);
}

#[test]
fn a_shutdown_that_gives_up_on_recruits_is_an_error() {
    let latch = Latch::default();
    let held = latch.clone();
    let never = move |_| {
        held.wait();
        Ok(())
    };
    on_ranks((1, 2), Arc::new(never), |transport| {
        if transport.roster().is_recruit {
            return;
        }
        let own = Arc::new(OnceLock::<Weak<World>>::new());
        let stopper = Arc::clone(&own);
        let log = Arc::new(move |_, line: &str| {
            if line.contains("shutdown waits") {
                stopper.wait().upgrade().unwrap().request_stop();
            }
        });
        let world = Arc::new(World::new(Config { log, ..Config::with_threads(1) }).unwrap());
        own.set(Arc::downgrade(&world)).unwrap();
        let params = OctreeParams { max_workers: 4, ..with_strays() };
        let space = start_on(&world, busy_model(), &params, transport).unwrap();
        load(&space, 1).and_then(|()| space.run(3)).unwrap();
        assert_fails(space.shut_down(), ErrorKind::OutOfResources, "have not started");
        latch.open();
    });
}

#[test]
fn a_transport_that_fails_at_shutdown_outlives_its_recruiter() {
    #[derive(Default)]
    struct Story {
        broken: AtomicBool,
        released: AtomicBool,
        released_under_recruiter: OnceLock<bool>,
        shutdown_waits: Gate,
    }
    struct Fragile(Arc<Story>);
    impl Transport for Fragile {
        fn roster(&self) -> Roster {
            Roster { rank: 0, ranks: 1, max_ranks: 2, piece_bytes: 1000, is_recruit: false }
        }
        fn send(&mut self, _: usize, _: u8, _: Vec<u8>) -> Result {
            unreachable!()
        }
        fn receive(&mut self) -> Result<Option<(usize, u8, Vec<u8>)>> {
            if self.0.broken.load(SeqCst) { Err(Error::callback("no network")) } else { Ok(None) }
        }
        fn is_sending(&self) -> bool {
            true
        }
        fn recruiter(&self, _: usize) -> Box<dyn FnOnce() -> Result + Send> {
            let story = Arc::clone(&self.0);
            Box::new(move || {
                let _ = story.shutdown_waits.wait();
                story.released_under_recruiter.get_or_init(|| story.released.load(SeqCst));
                Err(Error::callback("no room"))
            })
        }
        fn admit(&mut self) -> Result {
            unreachable!()
        }
    }
    impl Drop for Fragile {
        fn drop(&mut self) {
            self.0.released.store(true, SeqCst);
        }
    }

    let story = Arc::new(Story::default());
    let told = Arc::clone(&story);
    let log = Arc::new(move |_, line: &str| {
        if line.contains("shutdown waits") {
            told.shutdown_waits.open();
        }
    });
    let world = Arc::new(World::new(Config { log, ..Config::with_threads(1) }).unwrap());
    let params = OctreeParams { max_workers: 4, ..with_strays() };
    let transport = Box::new(Fragile(Arc::clone(&story)));
    let space = start_on(&world, busy_model(), &params, transport).unwrap();
    load(&space, 1).and_then(|()| space.run(3)).unwrap();
    story.broken.store(true, SeqCst);
    assert_fails(space.shut_down(), ErrorKind::CallbackFailed, "no network");
    story.shutdown_waits.open();
    assert!(!story.released_under_recruiter.wait() && story.released.load(SeqCst));
}
