//! How the driver hands work to the other workers.
//!
//! A *step* runs once on every worker. A *loop* is joined by whichever workers come in time, so
//! the driver never waits for one that is asleep or descheduled. Only the front row, as many
//! workers as there are cores, takes part in loops; the rest wait at a gate of their own.

use super::context::Context;
use super::job::{Job, Work};
use super::spread::Spread;
use super::{Config, FloatMode};
use crate::sync::{Gate, Generation, Muster, Waiter, tsan};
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
struct Board {
    /// `None` sends the workers home.
    job: UnsafeCell<Option<Posting>>,
    steps: AtomicU32,
    front_gate: Gate,
    muster: Muster,
}

const _: () = assert!(size_of::<Board>() <= 64);

// SAFETY: `job` is written only by the one driver while the muster is empty, and read only by
// members of the muster. The work that it holds is `Sync`.
unsafe impl Sync for Board {}
// SAFETY: as above; the work is not called outside a job.
unsafe impl Send for Board {}

/// What the driver keeps from one job to the next, whichever thread it is.
struct Seat(RefCell<Waiter>);

// SAFETY: only the one foreman touches it.
unsafe impl Sync for Seat {}

pub(super) struct Crew {
    board: CachePadded<Board>,
    back_gate: CachePadded<Gate>,
    large_muster: CachePadded<Muster>,
    threads: u32,
    front_row: u32,
    spread: Spread,
    seat: CachePadded<Seat>,
}

/// The driver's side of a crew.
pub(super) struct Foreman<'a> {
    crew: &'a Crew,
    context: &'a Context,
    seat: &'a Seat,
}

impl Crew {
    pub fn new(config: &Config) -> Self {
        Self {
            board: CachePadded::default(),
            back_gate: CachePadded::default(),
            large_muster: CachePadded::default(),
            threads: config.threads as u32,
            front_row: config.threads.min(config.cores) as u32,
            spread: Spread::new(config.threads),
            seat: CachePadded::new(Seat(RefCell::new(Waiter::yielding()))),
        }
    }

    /// Workers that have finished watch the board. If the muster were there too, each who left
    /// would take the line from all of them.
    #[inline]
    fn muster(&self) -> &Muster {
        if self.front_row > 2 { &self.large_muster } else { &self.board.muster }
    }

    /// Whether every worker has a core. Those of a loop always have.
    #[inline]
    pub fn fits(&self) -> bool {
        self.threads == self.front_row
    }

    /// In a step: whether some worker, which may be the driver, has finished its part. It may take
    /// a moment to say yes, and then sees what that worker did.
    pub fn has_anyone_finished_step(&self) -> bool {
        self.muster().has_anyone_finished(self.threads - 1)
    }

    /// How many workers can take part in a loop.
    pub fn front_row(&self) -> usize {
        self.front_row as usize
    }

    /// # Safety
    /// No other foreman of this crew may be in use, and every worker must be in [`Self::serve`].
    pub unsafe fn foreman<'a>(&'a self, context: &'a Context) -> Foreman<'a> {
        Foreman { crew: self, context, seat: &self.seat }
    }

    /// Makes every worker return from [`Self::serve`].
    ///
    /// # Safety
    /// No foreman may be in use, now or later, and this may be called only once.
    pub unsafe fn dismiss(&self) {
        // SAFETY: with no foreman, the muster is empty.
        unsafe { self.post(None) };
        self.start_step();
    }

    /// The life of a worker other than 0. `attempt` does the work, and must not unwind.
    pub fn serve(&self, worker: u32, context: &Context, attempt: impl Fn(&dyn Fn() -> Result)) {
        let (board, muster) = (&*self.board, self.muster());
        let in_front = worker < self.front_row;
        let gate = if in_front { &board.front_gate } else { &*self.back_gate };
        let (mut waiter, mut seen, mut steps) = (Waiter::yielding(), Generation::default(), 0);
        let mut mode = FloatMode::current();
        let company = if in_front { self.front_row } else { self.threads };
        let mut lodger = self.spread.lodger(worker as usize, company as usize);
        let attend = || {
            loop {
                gate.wait_past(&mut seen, &mut waiter);
                lodger.settle();
                let posted = board.steps.load(Ordering::Acquire);
                let is_loop = std::mem::replace(&mut steps, posted) == posted;
                waiter.allow_spinning(self.fits() || is_loop && in_front);
                if is_loop && !(in_front && muster.join()) {
                    continue;
                }
                tsan::acquire(&board.job);
                // SAFETY: this worker is a member of the muster, so the job is posted and stays.
                let Some(posting) = (unsafe { *board.job.get() }) else { return };
                mode.follow(posting.mode);
                let library_mode = posting.mode.is_in_library().then(float_mode::library);
                // SAFETY: the foreman keeps the work alive until every member has left.
                attempt(&|| unsafe { posting.job.run(worker) });
                drop(library_mode);
                muster.leave();
            }
        };
        context.if_parked(&|| muster.leave(), attend);
    }

    /// # Safety
    /// The muster must be empty, and the caller the only one who posts.
    #[inline]
    unsafe fn post(&self, job: Option<Posting>) {
        // SAFETY: only members read the job, and there are none.
        unsafe { *self.board.job.get() = job };
        tsan::release(&self.board.job);
    }

    #[inline]
    fn start_step(&self) {
        let board = &*self.board;
        self.muster().expect(self.threads - 1);
        board.steps.store(board.steps.load(Ordering::Relaxed).wrapping_add(1), Ordering::Release);
        if self.front_row > 1 {
            board.front_gate.pulse();
        }
        if self.threads > self.front_row {
            self.back_gate.pulse();
        }
    }
}

impl Foreman<'_> {
    /// Runs `work` on every other worker, and `own` here.
    #[inline]
    pub fn step(&self, mode: FloatMode, work: impl Work, own: impl FnOnce()) {
        self.seat.0.borrow_mut().allow_spinning(self.crew.fits());
        self.oversee(mode, work, || self.crew.start_step(), own, || {});
    }

    /// Runs `own` here, and `work` on each worker of the front row that comes before `own` ends.
    #[inline]
    pub fn share(&self, mode: FloatMode, work: impl Work, own: impl FnOnce()) {
        let muster = self.crew.muster();
        let start = || {
            muster.admit();
            self.crew.board.front_gate.pulse();
        };
        self.seat.0.borrow_mut().allow_spinning(true);
        self.oversee(mode, work, start, own, || muster.stop_admitting());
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
        let mut own_waiter = self.seat.0.borrow_mut();
        let waiter = RefCell::new(&mut *own_waiter);
        let finish = || {
            close();
            self.crew.muster().wait(&mut waiter.borrow_mut());
        };
        self.crew.spread.note(0);
        // SAFETY: the last job has finished, and this is the only foreman. The lifetime can be
        // erased because `finish` runs however `own` ends: by returning, unwinding or parking.
        unsafe { self.crew.post(Some(Posting { job: Job::new(work), mode })) };
        start();
        let _finish = scopeguard::guard((), |()| finish());
        self.context.if_parked(&finish, own);
    }
}
