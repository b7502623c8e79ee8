//! A cell space as the host sees it: made on a World, ticked by that World's clock, shut down.

use super::engine::{Engine, Whereabouts};
use super::{Entities, Field, Model, OctreeParams};
use crate::sync::Monitor;
use crate::world::{Attachment, Driver, Guarded, Origin, Outcome, World, context};
use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// How soon a paced run notices a stop request or a failure.
const PACING_POLL: Duration = Duration::from_millis(20);

/// Entities in cells that split, merge and appear as load moves.
///
/// It ticks once whenever its World's clock has moved to a later iteration, before that
/// iteration's first step. [`run`](Self::run) moves the clock with no steps. Dropping it shuts it
/// down.
///
/// ```
/// use std::sync::Arc;
/// use worldgate::cells::{Cell, Model, OctreeParams, Space, UserState, Values};
/// use worldgate::world::{Config, World};
///
/// struct Drift;
///
/// impl Model for Drift {
///     fn create_state(&self) -> worldgate::Result<Box<dyn UserState>> {
///         Ok(Box::new(Drift))
///     }
/// }
///
/// impl UserState for Drift {
///     fn cell_tick(&mut self, cell: &mut Cell) -> worldgate::Result {
///         cell.position[0].iter_mut().for_each(|x| *x += 0.5);
///         cell.actions.add_to_total(0, cell.position[0])
///     }
/// }
///
/// let world = Arc::new(World::new(Config::default())?);
/// let params = OctreeParams { dimensions: 2, cell_size: 4.0, ..OctreeParams::default() };
/// let space = Space::new(&world, params, Vec::new(), Drift)?;
/// let positions = Some(&[0.0, 0.0, 1.0, 0.0][..]);
/// space.access(|all| all.spawn(&[1, 2], Values { positions, fields: &[] }))?;
/// space.run(20)?;
/// assert_eq!(space.access(|all| all.total(0))?.sum, 21.0);
/// # worldgate::Result::Ok(())
/// ```
pub struct Space {
    world: Arc<World>,
    model: Arc<dyn Model>,
    params: OctreeParams,
    fields: Vec<Field>,
    engine: Arc<Guarded<Engine>>,
    ticks: AtomicU64,
    ticking: AtomicBool,
    closed: AtomicBool,
    last_began: Monitor<Option<Instant>>,
    whereabouts: Box<Whereabouts>,
}

impl Space {
    /// Attaches an empty space to a World.
    pub fn new(
        world: &Arc<World>,
        params: OctreeParams,
        fields: Vec<Field>,
        model: impl Model,
    ) -> Result<Arc<Self>> {
        world.state().check_process()?;
        if world.state().is_closed() {
            return Err(Error::wrong_state("the world has been closed"));
        }
        let (params, model): (_, Arc<dyn Model>) = (params.resolve()?, Arc::new(model));
        let engine = Engine::new(world, params.clone(), fields.clone(), Arc::clone(&model))?;
        let space = Arc::new(Self {
            world: Arc::clone(world),
            model,
            params,
            fields,
            engine: Arc::new(Guarded::new(engine)),
            ticks: AtomicU64::new(0),
            ticking: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            last_began: Monitor::default(),
            whereabouts: (0..world.threads()).map(|_| Default::default()).collect(),
        });
        world.attach(Arc::<Self>::downgrade(&space));
        Ok(space)
    }

    /// Moves the World's clock on by one iteration, `ticks` times.
    pub fn run(&self, ticks: u64) -> Result<Outcome> {
        if self.closed.load(Ordering::Relaxed) {
            return Err(Error::wrong_state("the cell space has been shut down"));
        }
        self.world.drive(|driver| {
            for _ in 0..ticks {
                if driver.state().take_stop_request() {
                    return Ok(Outcome::Stopped);
                }
                driver.set_revision(self.world.revision().next_iteration());
                driver.tick_attachments()?;
                driver.check()?;
            }
            Ok(Outcome::Finished)
        })
    }

    /// Gives `body` the whole space. Any thread but a background one may call it between ticks:
    /// also in a step, in the serial phase, in `after_tick`, after a failure and after shutdown.
    pub fn access<T>(&self, body: impl FnOnce(&mut Entities) -> Result<T>) -> Result<T> {
        self.check_between_ticks()?;
        self.engine.with(|engine| body(&mut Entities(engine)))
    }

    /// The ticks completed, which is the number of a tick that is running. Any thread may ask.
    pub fn get_tick(&self) -> u64 {
        self.ticks.load(Ordering::Relaxed)
    }

    /// The settings, with their defaults filled in.
    pub fn params(&self) -> &OctreeParams {
        &self.params
    }

    /// The fields that every entity has.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Waits for the background callbacks that are running, deinitialises every cell and ends
    /// every worker. It gives the World's first failure if no run has reported that yet.
    pub fn shut_down(&self) -> Result {
        self.check_between_ticks()?;
        Attachment::shut_down(self);
        self.world.state().unreported_failure()
    }

    /// For an owner that has nobody to give an error to.
    pub(crate) fn shut_down_and_log(&self) {
        Attachment::shut_down(self);
        if let Err(failure) = self.world.state().unreported_failure() {
            self.world.state().warn(&failure.to_string());
        }
    }

    pub(crate) fn check_between_ticks(&self) -> Result {
        let state = self.world.state();
        state.check_process()?;
        if context::with(|context| context.origin_in(state)) == Origin::Background {
            return Err(Error::wrong_state("a background callback cannot use its cell space"));
        }
        if self.ticking.load(Ordering::Relaxed) {
            return Err(Error::wrong_state("a cell space cannot be used while it ticks"));
        }
        Ok(())
    }

    /// Sleeps until the next tick is due. A late tick is not made up for by a burst.
    fn pace(&self, driver: &Driver) {
        let (now, period) = (Instant::now(), self.params.tick_period);
        let due = self.last_began.with(|last| {
            *last.insert(
                last.and_then(|last| last.checked_add(period)).map_or(now, |due| due.max(now)),
            )
        });
        while let Some(left) = due.checked_duration_since(Instant::now())
            && driver.state().is_running()
        {
            std::thread::sleep(left.min(PACING_POLL));
        }
    }
}

impl Attachment for Space {
    fn tick(&self, driver: &Driver, iterations: u64) -> Result {
        if !self.params.tick_period.is_zero() {
            self.pace(driver);
        }
        let ticked = self.engine.with(|engine| {
            if self.closed.load(Ordering::Relaxed) {
                return Ok(false);
            }
            self.ticking.store(true, Ordering::Relaxed);
            let over = || self.ticking.store(false, Ordering::Relaxed);
            let _over = scopeguard::guard((), |()| over());
            let tick = || engine.tick(driver, iterations, &self.whereabouts);
            let result = context::with(|context| context.if_parked(&over, tick));
            self.ticks.store(engine.stats.ticks, Ordering::Relaxed);
            result.map(|()| true)
        })?;
        if ticked { driver.serial(|| self.model.after_tick(self)) } else { Ok(()) }
    }

    fn place_of(&self, worker: usize) -> Option<String> {
        let info = self.whereabouts[worker].with(|place| *place)?;
        let axes = ..self.params.dimensions;
        Some(format!("the cell from {:?} to {:?}", &info.min[axes], &info.max[axes]))
    }

    fn shut_down(&self) {
        // It can give up only in a world that has failed, and then `drop` tries again.
        let _ = self.engine.with(|engine| {
            if !self.closed.swap(true, Ordering::Relaxed) {
                engine.lifecycle.shut_down(&mut engine.tree);
            }
            Ok(())
        });
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        if self.world.state().check_process().is_ok() {
            self.shut_down_and_log();
        } else {
            // After a `fork`, the engine's threads and workers belong to the parent.
            std::mem::forget(Arc::clone(&self.engine));
        }
    }
}
