//! How the driver hands work to the other workers.
//!
//! A *step* runs once on every worker. A *loop* is joined by whichever workers come in time, so
//! the driver never waits for one that is asleep or descheduled. Only the front row, as many
//! workers as there are cores, takes part in loops; the rest wait at a gate of their own.

use super::context::Context;
use super::core_map::CoreMap;
use super::job::{Job, Work};
use super::{Config, FloatMode};
use crate::sync::{FinishGate, Gate, Generation, Waiter, tsan};
use crate::{Result, float_mode};
use crossbeam_utils::CachePadded;
use std::cell::{RefCell, UnsafeCell};
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy)]
struct Posting {
    job: Job,
    mode: FloatMode,
}

/// One cache line, so that a step between two threads costs one transfer each way.
#[derive(Default)]
struct JobSlot {
    /// `None` sends the workers home.
    job: UnsafeCell<Option<Posting>>,
    steps: AtomicU32,
    loop_workers_gate: Gate,
    finish_gate: FinishGate,
}

const _: () = assert!(size_of::<JobSlot>() <= 64);

// SAFETY: `job` is written only by the one driver while the finish gate is empty, and read only by
// members of the finish gate. The work that it holds is `Sync`.
unsafe impl Sync for JobSlot {}
// SAFETY: as above; the work is not called outside a job.
unsafe impl Send for JobSlot {}

/// What the driver keeps from one job to the next, whichever thread it is.
struct DriverWaiter(RefCell<Waiter>);

// SAFETY: only the one dispatcher touches it.
unsafe impl Sync for DriverWaiter {}

pub(super) struct WorkerPool {
    slot: CachePadded<JobSlot>,
    other_workers_gate: CachePadded<Gate>,
    large_finish_gate: CachePadded<FinishGate>,
    threads: u32,
    loop_workers: u32,
    core_map: CoreMap,
    driver_waiter: CachePadded<DriverWaiter>,
}

/// The driver's side of a pool.
pub(super) struct Dispatcher<'a> {
    pool: &'a WorkerPool,
    context: &'a Context,
    driver_waiter: &'a DriverWaiter,
}

impl WorkerPool {
    pub fn new(config: &Config) -> Self {
        Self {
            slot: CachePadded::default(),
            other_workers_gate: CachePadded::default(),
            large_finish_gate: CachePadded::default(),
            threads: config.threads as u32,
            loop_workers: config.threads.min(config.cores) as u32,
            core_map: CoreMap::new(config.threads),
            driver_waiter: CachePadded::new(DriverWaiter(RefCell::new(Waiter::yielding()))),
        }
    }

    /// Workers that have finished watch the job slot. If the finish gate were there too, each who left
    /// would take the line from all of them.
    #[inline]
    fn finish_gate(&self) -> &FinishGate {
        if self.loop_workers > 2 { &self.large_finish_gate } else { &self.slot.finish_gate }
    }

    /// Whether every worker has a core. Those of a loop always have.
    #[inline]
    pub fn fits(&self) -> bool {
        self.threads == self.loop_workers
    }

    /// In a step: whether some worker, which may be the driver, has finished its part. It may take
    /// a moment to say yes, and then sees what that worker did.
    pub fn has_anyone_finished_step(&self) -> bool {
        self.finish_gate().has_anyone_finished(self.threads - 1)
    }

    /// How many workers can take part in a loop.
    pub fn loop_workers(&self) -> usize {
        self.loop_workers as usize
    }

    /// # Safety
    /// No other dispatcher of this pool may be in use, and every worker must be in [`Self::serve`].
    pub unsafe fn dispatcher<'a>(&'a self, context: &'a Context) -> Dispatcher<'a> {
        Dispatcher { pool: self, context, driver_waiter: &self.driver_waiter }
    }

    /// Makes every worker return from [`Self::serve`].
    ///
    /// # Safety
    /// No dispatcher may be in use, now or later, and this may be called only once.
    pub unsafe fn dismiss(&self) {
        // SAFETY: with no dispatcher, the finish gate is empty.
        unsafe { self.post(None) };
        self.start_step();
    }

    /// The life of a worker other than 0. `attempt` does the work, and must not unwind.
    pub fn serve(&self, worker: u32, context: &Context, attempt: impl Fn(&dyn Fn() -> Result)) {
        let (slot, finish_gate) = (&*self.slot, self.finish_gate());
        let is_loop_worker = worker < self.loop_workers;
        let gate = if is_loop_worker { &slot.loop_workers_gate } else { &*self.other_workers_gate };
        let (mut waiter, mut seen, mut steps) = (Waiter::yielding(), Generation::default(), 0);
        let mut mode = FloatMode::current();
        let busy_workers = if is_loop_worker { self.loop_workers } else { self.threads };
        let mut tracker = self.core_map.tracker(worker as usize, busy_workers as usize);
        let attend = || {
            loop {
                gate.wait_past(&mut seen, &mut waiter);
                tracker.settle();
                let posted = slot.steps.load(Ordering::Acquire);
                let is_loop = std::mem::replace(&mut steps, posted) == posted;
                waiter.allow_spinning(self.fits() || is_loop && is_loop_worker);
                if is_loop && !(is_loop_worker && finish_gate.join()) {
                    continue;
                }
                tsan::acquire(&slot.job);
                // SAFETY: this worker is a member of the finish gate, so the job is posted and stays.
                let Some(posting) = (unsafe { *slot.job.get() }) else { return };
                mode.follow(posting.mode);
                let library_mode = posting.mode.is_in_library().then(float_mode::library);
                // SAFETY: the dispatcher keeps the work alive until every member has left.
                attempt(&|| unsafe { posting.job.run(worker) });
                drop(library_mode);
                finish_gate.leave();
            }
        };
        context.if_parked(&|| finish_gate.leave(), attend);
    }

    /// # Safety
    /// The finish gate must be empty, and the caller the only one who posts.
    #[inline]
    unsafe fn post(&self, job: Option<Posting>) {
        // SAFETY: only members read the job, and there are none.
        unsafe { *self.slot.job.get() = job };
        tsan::release(&self.slot.job);
    }

    #[inline]
    fn start_step(&self) {
        let slot = &*self.slot;
        self.finish_gate().expect(self.threads - 1);
        slot.steps.store(slot.steps.load(Ordering::Relaxed).wrapping_add(1), Ordering::Release);
        if self.loop_workers > 1 {
            slot.loop_workers_gate.pulse();
        }
        if self.threads > self.loop_workers {
            self.other_workers_gate.pulse();
        }
    }
}

impl Dispatcher<'_> {
    /// Runs `work` on every other worker, and `own` here.
    #[inline]
    pub fn step(&self, mode: FloatMode, work: impl Work, own: impl FnOnce()) {
        self.driver_waiter.0.borrow_mut().allow_spinning(self.pool.fits());
        self.oversee(mode, work, || self.pool.start_step(), own, || {});
    }

    /// Runs `own` here, and `work` on each worker of the front row that comes before `own` ends.
    #[inline]
    pub fn share(&self, mode: FloatMode, work: impl Work, own: impl FnOnce()) {
        let finish_gate = self.pool.finish_gate();
        let start = || {
            finish_gate.admit();
            self.pool.slot.loop_workers_gate.pulse();
        };
        self.driver_waiter.0.borrow_mut().allow_spinning(true);
        self.oversee(mode, work, start, own, || finish_gate.stop_admitting());
    }

    #[inline(always)]
    fn oversee(
        &self,
        mode: FloatMode,
        work: impl Work,
        start: impl FnOnce(),
        own: impl FnOnce(),
        close: impl Fn(),
    ) {
        // Held until the job ends, so that no job can start inside another.
        let mut own_waiter = self.driver_waiter.0.borrow_mut();
        let waiter = RefCell::new(&mut *own_waiter);
        let finish = || {
            close();
            self.pool.finish_gate().wait(&mut waiter.borrow_mut());
        };
        self.pool.core_map.note(0);
        // SAFETY: the last job has finished, and this is the only dispatcher. The lifetime can be
        // erased because `finish` runs however `own` ends: by returning, unwinding or parking.
        unsafe { self.pool.post(Some(Posting { job: Job::new(work), mode })) };
        start();
        let _finish = scopeguard::guard((), |()| finish());
        self.context.if_parked(&finish, own);
    }
}
