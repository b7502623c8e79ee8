//! The threads that run the four background callbacks.

use super::pool::{Job, Pool, Ticket};
use crate::Result;
use crate::cells::{Model, OctreeParams};
use crate::sync::Monitor;
use crate::trace::Activity;
use crate::world::{Driver, FloatMode, State, Thread, context};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How soon a tick that waits for cells notices a failure elsewhere in the World.
const POLL: Duration = Duration::from_millis(50);

pub(super) struct Background {
    shared: Arc<Shared>,
    threads: Vec<Thread>,
}

struct Shared {
    pool: Monitor<Pool>,
    /// The floating-point mode of the tick that last gave out work.
    mode: Monitor<FloatMode>,
    model: Arc<dyn Model>,
    world: Arc<State>,
}

impl Background {
    pub fn new(
        world: &Arc<State>,
        model: Arc<dyn Model>,
        params: &OctreeParams,
        max_workers: usize,
    ) -> Result<Self> {
        let (pool, mode) =
            (Monitor::new(Pool::new(params, max_workers)), Monitor::new(FloatMode::current()));
        let shared = Arc::new(Shared { pool, mode, model, world: Arc::clone(world) });
        let mut background = Self { shared, threads: Vec::new() };
        let started = (0..params.init_threads).try_for_each(|_| background.spawn());
        started.inspect_err(|_| background.shut_down()).map(|()| background)
    }

    fn spawn(&mut self) -> Result {
        let (shared, name) = (Arc::clone(&self.shared), format!("wg-cells-{}", self.threads.len()));
        self.threads.push(self.shared.world.spawn_background(name, move || shared.serve())?);
        Ok(())
    }

    pub fn read<T>(&self, read: impl FnOnce(&Pool) -> T) -> T {
        self.shared.pool.with(|pool| read(pool))
    }

    pub fn update<T>(&self, update: impl FnOnce(&mut Pool) -> T) -> T {
        self.shared.mode.with(|mode| *mode = FloatMode::current());
        self.shared.pool.update(update)
    }

    /// Returns once these orders are ready, or the World has failed.
    pub fn wait_for(&self, driver: &Driver, tickets: &[Ticket]) -> Result {
        self.update(|pool| tickets.iter().for_each(|&ticket| pool.hurry(ticket)));
        let world = driver.state();
        let _waiting = world.doing(Activity::CellWait);
        let limit = world.config.stuck_after;
        let mut unreported_since = (!limit.is_zero()).then(Instant::now);
        for &ticket in tickets {
            let over =
                |pool: &mut Pool| (pool.is_ready(ticket) || world.has_failed()).then_some(());
            while self.shared.pool.wait_for(POLL, over).is_none() {
                if unreported_since.take_if(|since| since.elapsed() >= limit).is_some() {
                    let revision = world.revision();
                    world.warn(&format!(
                        "the tick at revision {revision} has waited over {limit:?} for new cells"
                    ));
                    world.show_stuck();
                }
            }
        }
        driver.check()
    }

    /// Waits for the callbacks that are running, and ends every worker that the pool has.
    pub fn shut_down(&mut self) {
        self.update(Pool::close);
        loop {
            self.threads.drain(..).for_each(Thread::join);
            // Workers are left only if the threads have parked for good inside callbacks.
            if !self.read(Pool::has_workers_to_end) {
                return;
            }
            if let Err(error) = self.spawn() {
                return self.shared.world.fail(error);
            }
        }
    }
}

impl Shared {
    fn serve(&self) {
        let next = |pool: &mut Pool| match pool.next_job(self.world.has_failed()) {
            None if !pool.is_closing() => None,
            job => Some(job),
        };
        let mut mode = FloatMode::current();
        while let Some(job) = self.pool.wait_for(Duration::MAX, next).flatten() {
            // Taking a job can make room for another, as when a refill begins.
            self.pool.update(|_| ());
            mode.follow(self.mode.with(|mode| *mode));
            let stage = job.stage();
            let lost = || self.pool.update(|pool| pool.finish(stage, None));
            context::with(|context| context.if_parked(&lost, || self.run(job)));
        }
    }

    fn run(&self, job: Job) {
        let (stage, mut kept) = (job.stage(), None);
        let _running = self.world.doing(match job {
            Job::Create => Activity::CreateState,
            Job::Initialise(..) => Activity::InitialiseCell,
            Job::Deinitialise(..) => Activity::DeinitialiseCell,
            Job::Destroy(_) => Activity::DestroyState,
        });
        match job {
            Job::Create => {
                self.world.attempt(|| self.model.create_state().map(|state| kept = Some(state)));
            }
            Job::Initialise(mut worker, info, place) => {
                if self.world.attempt(|| worker.initialise_cell(&info)) {
                    return self.pool.update(|pool| pool.finish_initialising(worker, info, place));
                }
                kept = Some(worker);
            }
            Job::Deinitialise(mut worker, info) => {
                self.world.attempt(|| worker.deinitialise_cell(&info));
                kept = Some(worker);
            }
            Job::Destroy(worker) => {
                self.world.attempt(|| {
                    drop(worker);
                    Ok(())
                });
            }
        }
        self.pool.update(|pool| pool.finish(stage, kept));
    }
}
