//! The threads that create, initialise, deinitialise and destroy cell workers.

use super::pool::{Job, Pool, Stage};
use super::queue::OrderPart;
use super::shared_pool::SharedPool;
use crate::Result;
use crate::cells::callbacks::{CellWorker, SpawnWorker};
use crate::cells::octree::CellInfo;
use crate::float_mode::FloatMode;
use crate::trace::Activity;
use crate::world::{State, Thread, context};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) struct Background {
    runner: Arc<JobRunner>,
    threads: Vec<Thread>,
}

/// What every background thread works with.
struct JobRunner {
    pool: Arc<SharedPool>,
    spawn_worker: SpawnWorker,
    world: Arc<State>,
    thread_count: usize,
}

impl Background {
    pub fn start(
        world: &Arc<State>,
        pool: Arc<SharedPool>,
        spawn_worker: SpawnWorker,
        thread_count: usize,
    ) -> Result<Self> {
        let runner = JobRunner { pool, spawn_worker, world: Arc::clone(world), thread_count };
        let mut background = Self { runner: Arc::new(runner), threads: Vec::new() };
        for _ in 0..thread_count {
            background.start_thread().inspect_err(|_| background.shut_down())?;
        }
        Ok(background)
    }

    fn start_thread(&mut self) -> Result {
        let name = format!("wg-cells-{}", self.threads.len());
        let runner = Arc::clone(&self.runner);
        self.threads.push(self.runner.world.spawn_background(name, move || runner.serve())?);
        Ok(())
    }

    /// Waits for the callbacks that are running, and ends every worker that the pool has.
    pub fn shut_down(&mut self) {
        self.runner.pool.update(Pool::close);
        loop {
            self.threads.drain(..).for_each(Thread::join);
            // Workers are left only if the threads have parked for good inside callbacks.
            if !self.runner.pool.with(|pool| pool.has_workers_to_end()) {
                return;
            }
            if let Err(error) = self.start_thread() {
                return self.runner.world.fail(error);
            }
        }
    }
}

// A tick that woke after every job would take longer than the jobs. So these methods wake others
// only if there is news for them.
impl JobRunner {
    fn serve(&self) {
        let mut mode = FloatMode::current();
        while let Some(job) = self.wait_for_job() {
            // Ending one job and taking the next can make work for others, as when a refill begins.
            if self.thread_count > 1 {
                self.pool.wake();
            }
            mode.follow(self.pool.float_mode());
            let stage = job.stage();
            let lose_worker = || {
                self.pool.with(|pool| pool.finish(stage, None));
                self.pool.wake();
            };
            context::with(|context| context.if_parked(&lose_worker, || self.run(job)));
            if self.world.has_failed() {
                self.pool.wake();
            }
        }
    }

    /// It gives `None` once the pool has closed and has no jobs left.
    fn wait_for_job(&self) -> Option<Job> {
        let job_or_end = |pool: &mut Pool| {
            let job = pool.next_job(self.world.has_failed());
            (job.is_some() || pool.is_closing()).then_some(job)
        };
        self.pool.wait_for(Duration::MAX, job_or_end).flatten()
    }

    fn run(&self, job: Job) {
        let stage = job.stage();
        let _running = self.world.doing(match job {
            Job::Create => Activity::CreateState,
            Job::Initialise(..) | Job::InitialiseAhead(..) => Activity::InitialiseCell,
            Job::Deinitialise(..) => Activity::DeinitialiseCell,
            Job::Destroy(_) => Activity::DestroyState,
        });
        let start = Instant::now();
        let mut for_standby = None;
        match job {
            Job::Create => {
                self.world.attempt(|| {
                    self.pool.with(Pool::make_room_for_workers)?;
                    for_standby = Some((self.spawn_worker)()?);
                    Ok(())
                });
            }
            Job::Initialise(mut worker, info, part) => {
                if self.world.attempt(|| worker.initialise_cell(&info)) {
                    return self.finish_initialising(worker, info, part, start);
                }
                for_standby = Some(worker);
            }
            Job::InitialiseAhead(worker, info, part) => {
                return self.initialise_ahead(worker, info, part, start);
            }
            Job::Deinitialise(mut worker, info) => {
                self.world.attempt(|| worker.deinitialise_cell(&info));
                for_standby = Some(worker);
            }
            Job::Destroy(worker) => self.destroy(worker),
        }
        let time = start.elapsed();
        self.pool.with(|pool| {
            pool.note_job_time(time);
            pool.finish(stage, for_standby);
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
        part: OrderPart,
        start: Instant,
    ) {
        // A callback can fail the World and still return success, so both outcomes are needed.
        let mut is_initialised = false;
        let attempt = self.world.attempt_isolated(|| {
            worker.initialise_cell(&info)?;
            is_initialised = true;
            Ok(())
        });
        if attempt.is_ok() {
            return self.finish_initialising(worker, info, part, start);
        }
        if is_initialised {
            self.pool.with(|pool| pool.retire_initialised(worker, info));
        } else {
            // It may be half initialised, so it must not serve another area.
            self.destroy(worker);
            self.pool.with(|pool| pool.finish(Stage::Initialising, None));
        }
        self.pool.with(|pool| pool.fail_ahead(part));
        self.pool.wake();
    }

    fn finish_initialising(
        &self,
        worker: CellWorker,
        info: CellInfo,
        part: OrderPart,
        start: Instant,
    ) {
        let time = start.elapsed();
        let ends_a_wait = self.pool.with(|pool| {
            pool.note_job_time(time);
            pool.finish_initialising(worker, info, part)
        });
        if ends_a_wait {
            self.pool.wake();
        }
    }
}
