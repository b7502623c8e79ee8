//! The threads that run the four background callbacks.

use super::change::TickContext;
use super::pool::{CellWorker, Job, Pool, Stage};
use super::queue::{Place, Priority, Ticket};
use super::waiting::{Wait, wait_together};
use crate::Result;
use crate::cells::{CellInfo, Model, OctreeParams};
use crate::sync::Monitor;
use crate::trace::Activity;
use crate::world::{FloatMode, State, Thread, context};
use std::sync::Arc;
use std::time::{Duration, Instant};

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

    /// Waits until all ranks have their parts of these orders ready.
    pub fn wait_for(
        &self,
        round: &mut TickContext,
        tickets: impl Iterator<Item = Ticket>,
    ) -> Result<Wait> {
        let first = Priority::TickIsWaiting.into();
        self.update(|pool| tickets.for_each(|ticket| pool.reschedule(ticket, first)));
        wait_together(
            round.driver,
            round.communicator,
            round.may_stop,
            "new cells",
            |_, timeout| Ok(self.is_ready_within(timeout)),
        )
    }

    /// It also ends if the World fails.
    fn is_ready_within(&self, timeout: Duration) -> bool {
        let Shared { pool, world, .. } = &*self.shared;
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
        let stage = job.stage();
        let _running = self.world.doing(match job {
            Job::Create => Activity::CreateState,
            Job::Initialise(..) | Job::InitialiseAhead(..) => Activity::InitialiseCell,
            Job::Deinitialise(..) => Activity::DeinitialiseCell,
            Job::Destroy(_) => Activity::DestroyState,
        });
        let (start, mut kept) = (Instant::now(), None);
        match job {
            Job::Create => {
                self.world.attempt(|| {
                    self.pool.with(Pool::make_room_for_workers)?;
                    self.model.create_state().map(|state| kept = Some(state))
                });
            }
            Job::Initialise(mut worker, info, place) => {
                if self.world.attempt(|| worker.initialise_cell(&info)) {
                    return self.finish_initialising(worker, info, place, start);
                }
                kept = Some(worker);
            }
            Job::InitialiseAhead(worker, info, place) => {
                return self.initialise_ahead(worker, info, place, start);
            }
            Job::Deinitialise(mut worker, info) => {
                self.world.attempt(|| worker.deinitialise_cell(&info));
                kept = Some(worker);
            }
            Job::Destroy(worker) => self.destroy(worker),
        }
        let time = start.elapsed();
        self.pool.with(|pool| {
            pool.note_job_time(time);
            pool.finish(stage, kept);
        });
    }

    fn destroy(&self, worker: CellWorker) {
        self.world.attempt(|| {
            drop(worker);
            Ok(())
        });
    }

    fn initialise_ahead(
        &self,
        mut worker: CellWorker,
        info: CellInfo,
        place: Place,
        start: Instant,
    ) {
        // A callback can fail the World and still return success.
        let mut is_initialised = false;
        let initialise = || worker.initialise_cell(&info).map(|()| is_initialised = true);
        if self.world.attempt_isolated(initialise).is_ok() {
            return self.finish_initialising(worker, info, place, start);
        }
        if is_initialised {
            self.pool.with(|pool| pool.retire_initialised(worker, info));
        } else {
            // It may be half initialised, so it must not serve another area.
            self.destroy(worker);
            self.pool.with(|pool| pool.finish(Stage::Initialising, None));
        }
        self.pool.update(|pool| pool.fail_ahead(place));
    }

    fn finish_initialising(
        &self,
        worker: CellWorker,
        info: CellInfo,
        place: Place,
        start: Instant,
    ) {
        let time = start.elapsed();
        let ends_a_wait = self.pool.with(|pool| {
            pool.note_job_time(time);
            pool.finish_initialising(worker, info, place)
        });
        if ends_a_wait {
            self.wake();
        }
    }
}
