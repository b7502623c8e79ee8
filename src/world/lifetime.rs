//! Making and ending a World, and what can be asked of it from any thread.

use super::attachment::{Attachment, Attachments};
use super::callers::Callers;
use super::clock::{ClockDependant, Moment};
use super::context::{self, Context};
use super::driver_thread::DriverThread;
use super::next_revision::NextRevision;
use super::parallel_for::Loops;
use super::pool::WorkerPool;
use super::seed_instances::SeedRegistry;
use super::watchdog::Watchdog;
use super::{Config, Failure, Origin, Revision, State, Thread};
use crate::sync::Monitor;
use crate::trace::Recorder;
use crate::{Error, Result};
use crossbeam_utils::CachePadded;
use crossbeam_utils::atomic::AtomicCell;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Weak};

/// A pool of workers in lock-step, with a clock. Dropping it joins the workers.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering};
/// use worldgate::world::{Config, Outcome, Turn, World};
///
/// let world = World::new(Config::with_threads(3))?;
/// let calls = AtomicU32::new(0);
/// let step = |_worker| {
///     calls.fetch_add(1, Ordering::Relaxed);
///     Ok(())
/// };
/// let serial = |turn: &mut Turn| {
///     turn.finished = turn.next.iteration == 10;
///     Ok(())
/// };
/// assert_eq!(world.run(step, serial)?, Outcome::Finished);
/// assert_eq!(calls.into_inner(), 30);
/// # worldgate::Result::Ok(())
/// ```
pub struct World {
    pub(super) shared: Arc<Shared>,
    /// Taken when the World closes.
    threads: Monitor<Option<Vec<Thread>>>,
}

/// What the World's threads hold on to.
pub(super) struct Shared {
    pub state: Arc<State>,
    pub pool: WorkerPool,
    pub driver_thread: DriverThread,
    pub loops: Loops,
    pub callers: Callers,
    pub seed_instances: Arc<Monitor<SeedRegistry>>,
    pub watchdog: Watchdog,
    pub attachments: Attachments,
    /// The iteration up to which the attachments have ticked.
    pub ticked: CachePadded<AtomicI64>,
    /// The ranks have voted on a stop at the end of a run, and nothing has ticked since.
    pub has_voted_at_end: CachePadded<AtomicBool>,
    pub moment: CachePadded<AtomicCell<Moment>>,
    pub next_revision: CachePadded<NextRevision>,
    /// Each restored event engine has a copy.
    pub clock_dependant: ClockDependant,
}

impl World {
    /// Starts the workers. If one cannot be created, those before it are joined.
    pub fn new(config: Config) -> Result<Self> {
        let state = Arc::new(State::new(config)?);
        let pool = WorkerPool::new(&state.config);
        let shared = Arc::new(Shared {
            driver_thread: DriverThread::default(),
            loops: Loops::new(pool.loop_workers()),
            callers: Callers::new(pool.loop_workers()),
            seed_instances: Arc::default(),
            watchdog: Watchdog::new(state.config.threads),
            attachments: Attachments::default(),
            ticked: CachePadded::default(),
            has_voted_at_end: CachePadded::default(),
            moment: CachePadded::default(),
            next_revision: CachePadded::default(),
            clock_dependant: ClockDependant::default(),
            pool,
            state,
        });
        let world = Self { shared, threads: Monitor::new(Some(Vec::new())) };
        let config = &world.state().config;
        if config.own_driver {
            world.spawn_worker(0, Origin::Serial, |shared, context| {
                shared.driver_thread.serve(context)
            })?;
        }
        for worker in 1..config.threads as u32 {
            let serve = move |shared: &Shared, context: &Context| shared.serve(worker, context);
            world.spawn_worker(worker, Origin::Worker(worker), serve)?;
        }
        if !config.stuck_after.is_zero() {
            let shared = Arc::clone(&world.shared);
            let watch = move || shared.watchdog.serve(&shared.state, &shared.attachments);
            world.keep(world.state().spawn_background("wg-watchdog".into(), watch)?);
        }
        Ok(world)
    }

    fn spawn_worker(
        &self,
        worker: u32,
        origin: Origin,
        serve: impl FnOnce(&Shared, &Context) + Send + 'static,
    ) -> Result {
        let (state, shared) = (self.state(), Arc::clone(&self.shared));
        let main = move || {
            // A parked worker has been named once, and is not stuck in a callback.
            let rest = || shared.watchdog.heartbeat(worker).rest();
            context::with(|c| {
                c.serve(&shared.state, origin, true, || c.if_parked(&rest, || serve(&shared, c)));
            });
        };
        let (name, cores) = (format!("wg-worker-{worker}"), state.cores_of_worker(worker));
        self.keep(Thread::spawn(name, state.config.stack_bytes, cores, main)?);
        Ok(())
    }

    fn keep(&self, thread: Thread) {
        self.threads.with(|threads| threads.get_or_insert_default().push(thread));
    }

    /// Shuts down the attached cell spaces and joins the workers. The failures can still be read.
    /// It is refused during a run.
    pub fn close(&self) -> Result {
        self.state().close()?;
        let Some(threads) = self.threads.with(Option::take) else { return Ok(()) };
        self.shared.attachments.alive().iter().for_each(|attachment| attachment.shut_down());
        // SAFETY: a closed world is never driven, and only one caller gets the threads.
        unsafe { self.shared.pool.dismiss() };
        if self.state().config.own_driver {
            self.shared.driver_thread.dismiss();
        }
        self.shared.watchdog.dismiss();
        threads.into_iter().for_each(Thread::join);
        self.state().deliver(Recorder::finish);
        Ok(())
    }

    /// The number of workers.
    pub fn threads(&self) -> usize {
        self.state().config.threads
    }

    /// The clock. It starts at (0, 0).
    pub fn revision(&self) -> Revision {
        self.state().revision()
    }

    /// True during a run, until the moment that it fails or is asked to stop.
    pub fn is_running(&self) -> bool {
        self.state().is_running()
    }

    /// Fails the World from any thread, as a callback does by returning an error.
    pub fn fail(&self, error: Error) {
        self.state().fail(error);
    }

    /// Every failure so far. Those of workers come first, lowest worker first. Those that the World
    /// has outlived are kept only until it is next used.
    pub fn failures(&self) -> Vec<Failure> {
        self.state().failures()
    }

    #[inline]
    pub(crate) fn state(&self) -> &Arc<State> {
        &self.shared.state
    }

    pub(crate) fn attach(&self, attachment: Weak<dyn Attachment>) {
        self.shared.attachments.add(attachment);
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.close().is_err() {
            // After a `fork`, the handles name threads that this process does not have.
            std::mem::forget(std::mem::take(&mut self.threads));
        }
    }
}
