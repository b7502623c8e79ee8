//! How the driver hands a job to the other workers, and waits for them.
//!
//! A *step* runs once on every worker. A *loop* is joined by whichever workers come in time, so the
//! driver never waits for one that is asleep or descheduled. Only the *loop workers* take part in
//! loops. There are no more of them than cores, and the rest wait at a gate of their own.

use super::core_map::CoreMap;
use super::job::{Job, Work};
use crate::Result;
use crate::float_mode::{self, FloatMode};
use crate::sync::{FinishGate, Gate, Generation, Waiter, tsan};
use crate::world::context::Context;
use crossbeam_utils::CachePadded;
use std::cell::{RefCell, UnsafeCell};
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy)]
struct PostedJob {
    job: Job,
    /// The driver's floating-point mode, which the workers follow.
    mode: FloatMode,
}

/// It fits in one cache line, so that a step between two threads costs one transfer each way.
#[derive(Default)]
struct JobSlot {
    /// `None` tells the workers to end.
    job: UnsafeCell<Option<PostedJob>>,
    /// How many steps have begun. A worker that is woken and finds no new step was woken for a
    /// loop.
    steps: AtomicU32,
    loop_workers_gate: Gate,
    finish_gate: FinishGate,
}

const _: () = assert!(size_of::<JobSlot>() <= 64);

// SAFETY: `job` is written only by the one driver while the finish gate has no members, and read
// only by its members. The work that it holds is `Sync`.
unsafe impl Sync for JobSlot {}
// SAFETY: as above. The work is not called outside its job.
unsafe impl Send for JobSlot {}

/// What the driver has learnt from its waits, whichever thread drives.
struct DriverWaiter(RefCell<Waiter>);

// SAFETY: only the one driver touches it.
unsafe impl Sync for DriverWaiter {}

pub struct WorkerPool {
    slot: CachePadded<JobSlot>,
    other_workers_gate: CachePadded<Gate>,
    separate_finish_gate: CachePadded<FinishGate>,
    threads: u32,
    loop_workers: u32,
    core_map: CoreMap,
    driver_waiter: CachePadded<DriverWaiter>,
}

impl WorkerPool {
    pub fn new(threads: usize, cores: usize) -> Self {
        Self {
            slot: CachePadded::default(),
            other_workers_gate: CachePadded::default(),
            separate_finish_gate: CachePadded::default(),
            threads: threads as u32,
            loop_workers: threads.min(cores) as u32,
            core_map: CoreMap::new(threads),
            driver_waiter: CachePadded::new(DriverWaiter(RefCell::new(Waiter::yielding()))),
        }
    }

    /// Workers that have finished watch the job slot. With more than two of them, a finish gate in
    /// that cache line would make each worker that leaves take the line from all the others.
    #[inline]
    fn finish_gate(&self) -> &FinishGate {
        if self.loop_workers > 2 { &self.separate_finish_gate } else { &self.slot.finish_gate }
    }

    /// Whether the machine has a core for each worker of a step. It always has for those of a loop.
    #[inline]
    pub fn has_a_core_for_each(&self) -> bool {
        self.threads == self.loop_workers
    }

    /// In a step: whether some worker, which may be the driver, has finished its share. It may take
    /// a moment to say yes, and the caller then sees what that worker did.
    pub fn has_anyone_finished_step(&self) -> bool {
        self.finish_gate().has_anyone_finished(self.threads - 1)
    }

    /// The life of a worker other than 0. `attempt` runs each job, and must not unwind.
    pub fn serve(&self, worker: u32, context: &Context, attempt: impl Fn(&dyn Fn() -> Result)) {
        let slot = &*self.slot;
        let finish_gate = self.finish_gate();
        let is_loop_worker = worker < self.loop_workers;
        let (gate, busy_workers) = if is_loop_worker {
            (&slot.loop_workers_gate, self.loop_workers)
        } else {
            (&*self.other_workers_gate, self.threads)
        };
        let mut core_tracker = self.core_map.tracker(worker as usize, busy_workers as usize);
        let mut waiter = Waiter::yielding();
        let mut openings_seen = Generation::default();
        let mut steps_seen = 0;
        let mut mode = FloatMode::current();
        let take_jobs = || {
            loop {
                gate.wait_past(&mut openings_seen, &mut waiter);
                core_tracker.move_if_crowded();
                let steps = slot.steps.load(Ordering::Acquire);
                let is_loop = steps == steps_seen;
                steps_seen = steps;
                waiter.allow_spinning(self.has_a_core_for_each() || (is_loop && is_loop_worker));
                // The driver has made every worker a member of a step. A loop must be joined.
                let is_member = !is_loop || (is_loop_worker && finish_gate.join());
                if !is_member {
                    continue;
                }
                tsan::acquire(&slot.job);
                // SAFETY: this worker is a member of the finish gate, so the job is posted and
                // stays.
                let Some(posted) = (unsafe { *slot.job.get() }) else { return };
                mode.follow(posted.mode);
                let library_mode = posted.mode.is_in_library().then(float_mode::library);
                // SAFETY: the driver keeps the work alive until every member has left.
                attempt(&|| unsafe { posted.job.run(worker) });
                drop(library_mode);
                finish_gate.leave();
            }
        };
        context.if_parked(&|| finish_gate.leave(), take_jobs);
    }

    /// Runs `work` on every other worker, and `own_share` here.
    ///
    /// # Safety
    /// The caller must be the one driver, and every other worker must be in [`Self::serve`].
    #[inline(always)]
    pub unsafe fn step(
        &self,
        context: &Context,
        mode: FloatMode,
        work: impl Work,
        own_share: impl FnOnce(),
    ) {
        self.driver_waiter.0.borrow_mut().allow_spinning(self.has_a_core_for_each());
        let job = PostedJob { job: Job::new(work), mode };
        // SAFETY: passed on to the caller. `work` is alive until this returns.
        unsafe { self.run_job(context, job, || self.start_step(), own_share, || {}) }
    }

    /// Runs `own_share` here, and `work` on each loop worker that comes before that has ended.
    ///
    /// # Safety
    /// As for [`Self::step`].
    #[inline(always)]
    pub unsafe fn share_loop(
        &self,
        context: &Context,
        mode: FloatMode,
        work: impl Work,
        own_share: impl FnOnce(),
    ) {
        self.driver_waiter.0.borrow_mut().allow_spinning(true);
        let job = PostedJob { job: Job::new(work), mode };
        let finish_gate = self.finish_gate();
        let start = || {
            finish_gate.admit();
            self.slot.loop_workers_gate.pulse();
        };
        // SAFETY: passed on to the caller. `work` is alive until this returns.
        unsafe { self.run_job(context, job, start, own_share, || finish_gate.stop_admitting()) }
    }

    /// Makes every worker return from [`Self::serve`].
    ///
    /// # Safety
    /// No job may be run, now or later, and this may be called only once.
    pub unsafe fn dismiss(&self) {
        // SAFETY: with no job, the finish gate has no members.
        unsafe { self.post(None) };
        self.start_step();
    }

    /// Posts the job and calls `start`. After `own_share` it calls `close`, and waits for the
    /// workers.
    ///
    /// # Safety
    /// The caller must be the one driver, and must keep alive what the job borrows.
    #[inline(always)]
    unsafe fn run_job(
        &self,
        context: &Context,
        job: PostedJob,
        start: impl FnOnce(),
        own_share: impl FnOnce(),
        close: impl Fn(),
    ) {
        // It is borrowed until the job ends, so that no job can start inside another.
        let mut driver_waiter = self.driver_waiter.0.borrow_mut();
        let waiter = RefCell::new(&mut *driver_waiter);
        let finish = || {
            close();
            self.finish_gate().wait(&mut waiter.borrow_mut());
        };
        self.core_map.note(0);
        // SAFETY: the last job has finished, and this is the only driver. No worker uses the job
        // after `finish`, which runs however `own_share` ends: by returning, unwinding or parking.
        unsafe { self.post(Some(job)) };
        start();
        let _finish = scopeguard::guard((), |()| finish());
        context.if_parked(&finish, own_share);
    }

    /// # Safety
    /// The finish gate must have no members, and the caller must be the only one who posts.
    #[inline]
    unsafe fn post(&self, job: Option<PostedJob>) {
        // SAFETY: only members read the job, and there are none.
        unsafe { *self.slot.job.get() = job };
        tsan::release(&self.slot.job);
    }

    #[inline]
    fn start_step(&self) {
        let slot = &*self.slot;
        self.finish_gate().expect(self.threads - 1);
        let steps = slot.steps.load(Ordering::Relaxed);
        slot.steps.store(steps.wrapping_add(1), Ordering::Release);
        if self.loop_workers > 1 {
            slot.loop_workers_gate.pulse();
        }
        if self.threads > self.loop_workers {
            self.other_workers_gate.pulse();
        }
    }
}
