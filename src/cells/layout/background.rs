//! The threads that run the four background callbacks.

use super::change::Round;
use super::pool::{Job, Pool, Ticket};
use crate::Result;
use crate::cells::{Model, OctreeParams};
use crate::sync::Monitor;
use crate::trace::Activity;
use crate::world::{FloatMode, State, Thread, context};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How soon a tick that waits for cells notices a stop request, or a failure elsewhere.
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
    threads: usize,
}

/// How one rank stands in a wait for cells.
#[derive(Serialize, Deserialize)]
struct Vote {
    ready: bool,
    wants_stop: bool,
    may_stop: bool,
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
        let (world, threads) = (Arc::clone(world), params.init_threads);
        let shared = Arc::new(Shared { pool, mode, model, world, threads });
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

    /// Waits until all ranks have their parts of these orders ready. False if they stop first.
    pub fn wait_for(
        &self,
        round: &mut Round,
        tickets: impl Iterator<Item = Ticket>,
    ) -> Result<bool> {
        self.update(|pool| tickets.for_each(|ticket| pool.hurry(ticket)));
        let (world, may_stop) = (round.driver.state(), round.may_stop);
        let limit = world.config.stuck_after;
        let mut unreported_since = (!limit.is_zero()).then(Instant::now);
        let mut timeout = if round.link.wants_stop(world) { Duration::ZERO } else { POLL };
        loop {
            let ready = self.is_ready_within(std::mem::replace(&mut timeout, POLL));
            round.driver.check()?;
            let own = Vote { ready, may_stop, wants_stop: round.link.wants_stop(world) };
            let votes = round.link.share("waiting for cells", own)?;
            let Some(slow) = votes.iter().position(|vote| !vote.ready) else { return Ok(true) };
            if votes.iter().any(|vote| vote.wants_stop) && votes.iter().all(|vote| vote.may_stop) {
                world.agree_to_stop();
                return Ok(false);
            }
            if unreported_since.take_if(|since| since.elapsed() >= limit).is_some() {
                let place =
                    if votes.len() > 1 { format!(" on rank {slow}") } else { String::new() };
                let revision = world.revision();
                world.warn(&format!(
                    "the tick at revision {revision} has waited over {limit:?} for new cells{place}"
                ));
                world.show_stuck();
            }
        }
    }

    /// It also ends if the World fails.
    fn is_ready_within(&self, timeout: Duration) -> bool {
        let Shared { pool, world, .. } = &*self.shared;
        let _waiting = world.doing(Activity::CellWait);
        let over = |pool: &mut Pool| (!pool.holds_up_a_tick() || world.has_failed()).then_some(());
        pool.wait_for(timeout, over).is_some()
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
            // Ending one job and taking the next can make work for others, as when a refill begins.
            if self.threads > 1 {
                self.wake();
            }
            mode.follow(self.mode.with(|mode| *mode));
            let stage = job.stage();
            let lost = || self.pool.update(|pool| pool.finish(stage, None));
            context::with(|context| context.if_parked(&lost, || self.run(job)));
            if self.world.has_failed() {
                self.wake();
            }
        }
    }

    /// It is kept for news, since a tick that woke after each job would take longer than the jobs.
    fn wake(&self) {
        self.pool.update(|_| ());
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
                    if self.pool.with(|pool| pool.finish_initialising(worker, info, place)) {
                        self.wake();
                    }
                    return;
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
        self.pool.with(|pool| pool.finish(stage, kept));
    }
}
