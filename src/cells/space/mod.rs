//! A cell space as the host sees it: made on a World, run, read and shut down.

mod attached;
mod engine_lock;

use super::engine::{Engine, Whereabouts};
use super::saving::MessageTypes;
use super::{Entities, Field, Model, OctreeParams};
use crate::cluster::{Communicator, Roster, Transport};
use crate::error::require;
use crate::sync::Monitor;
use crate::world::{Attachment, Driver, Occasion, Origin, Outcome, World};
use crate::{Error, Result, float_mode};
use engine_lock::EngineLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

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
    /// The same, with the seed of a checkpoint.
    resumed: OnceLock<OctreeParams>,
    fields: Vec<Field>,
    message_types: MessageTypes,
    engine: Arc<EngineLock>,
    roster: Roster,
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
        Self::create(world, params, fields, Arc::new(model), Communicator::default())
    }

    /// As [`new`](Self::new), for this process's part of a space that lives on several ranks. All
    /// ranks must make the same calls of it, `run`, `gather`, `state_hash` and `shut_down`.
    pub fn on_ranks(
        world: &Arc<World>,
        params: OctreeParams,
        fields: Vec<Field>,
        model: impl Model,
        transport: Box<dyn Transport>,
    ) -> Result<Arc<Self>> {
        Self::create(
            world,
            params,
            fields,
            Arc::new(model),
            Communicator::new(transport, world.state())?,
        )
    }

    fn create(
        world: &Arc<World>,
        params: OctreeParams,
        fields: Vec<Field>,
        model: Arc<dyn Model>,
        mut communicator: Communicator,
    ) -> Result<Arc<Self>> {
        world.state().check_process()?;
        let _mode = float_mode::library();
        let open = (!world.state().is_closed()).then_some(params);
        let params = open
            .ok_or_else(|| Error::wrong_state("the world has been closed"))
            .and_then(OctreeParams::resolve);
        let engine = params.and_then(|params| {
            Engine::new(world, params, fields.clone(), Arc::clone(&model), &mut communicator)
        });
        let mut engine = engine.inspect_err(|error| communicator.refuse(error))?;
        let met = engine.meet().inspect_err(|error| drop(engine.shut_down(|| Some(error.clone()))));
        met?.into_iter().for_each(|clock| world.restore_clock(clock));
        let (params, roster, ticks) =
            (engine.params.clone(), engine.communicator.roster(), engine.stats.ticks);
        let space = Arc::new(Self {
            world: Arc::clone(world),
            model,
            params,
            resumed: OnceLock::new(),
            fields,
            message_types: MessageTypes::default(),
            engine: Arc::new(EngineLock::new(engine)),
            roster,
            ticks: AtomicU64::new(ticks),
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
        require!(ticks as i64 >= 0, "the count of ticks is negative: {}", ticks as i64);
        if self.closed.load(Ordering::Relaxed) {
            return Err(Error::wrong_state("the cell space has been shut down"));
        }
        self.world.drive(|driver| {
            let mut outcome = Outcome::Finished;
            for _ in 0..ticks {
                if driver.state().is_stopping() || !self.advance(driver)? {
                    outcome = Outcome::Stopped;
                    break;
                }
                driver.check()?;
            }
            if ticks > 0 {
                // A stop or a failure in the last `after_tick` ends this run on every rank.
                driver.vote_at_end_of_run()?;
                if driver.state().take_stop_request() {
                    outcome = Outcome::Stopped;
                }
            }
            Ok(outcome)
        })
    }

    /// Moves the clock and ticks, or does neither if a stop request comes first.
    fn advance(&self, driver: &Driver) -> Result<bool> {
        let before = self.world.revision();
        if before.iteration == i64::MAX {
            return Err(Error::wrong_state("the clock is at its last iteration"));
        }
        driver.set_revision(before.next_iteration());
        let ticked = driver.tick_attachments(Occasion::TicksOnly)?;
        if !ticked {
            driver.set_revision(before);
        }
        Ok(ticked)
    }

    /// Moves every entity to rank 0, where it can be read until the next tick.
    pub fn gather(&self) -> Result {
        self.record_frame_now();
        self.together(Engine::gather)
    }

    /// A hash of every entity on every rank, which does not depend on the layout.
    pub fn state_hash(&self) -> Result<u64> {
        self.together(|engine| {
            let own = Entities(engine).state_hash();
            Ok(engine
                .communicator
                .all_gather("hashing", own)?
                .into_iter()
                .fold(0, u64::wrapping_add))
        })
    }

    /// Runs something between ticks that all ranks do. If it fails on one, it fails on all, and
    /// since they are then out of step, so does the World.
    pub(super) fn together<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.check_between_ticks()?;
        self.engine.with(|engine| {
            if self.roster.max_ranks == 1 {
                return body(engine);
            }
            if self.closed.load(Ordering::Relaxed) {
                return Err(Error::wrong_state("the ranks have shut the cell space down"));
            }
            body(engine).or_else(|error| {
                engine.communicator.abandon(&error);
                self.world.fail(error.clone());
                self.world.state().result().and(Err(error))
            })
        })
    }

    /// This process's place in the run, when the space was made.
    pub fn roster(&self) -> Roster {
        self.roster
    }

    /// Gives `body` the whole space. Any thread but a background one may call it between ticks:
    /// also in a step, in the serial phase, in `after_tick`, after a failure and after shutdown.
    pub fn access<T>(&self, body: impl FnOnce(&mut Entities) -> Result<T>) -> Result<T> {
        let caller = self.world.caller(self.check_between_ticks()?);
        self.engine.with(|engine| {
            engine.host_order.set_caller(caller);
            body(&mut Entities(engine))
        })
    }

    /// As [`access`](Self::access), for code that runs on every rank and must act once for the
    /// whole space. Only rank 0 runs `body`.
    pub fn once(&self, body: impl FnOnce(&mut Entities) -> Result) -> Result {
        if self.roster.rank == 0 { self.access(body) } else { Ok(()) }
    }

    /// The ticks completed, which is the number of a tick that is running. Any thread may ask.
    pub fn get_tick(&self) -> u64 {
        self.ticks.load(Ordering::Relaxed)
    }

    /// The settings, with their defaults filled in.
    pub fn params(&self) -> &OctreeParams {
        self.resumed.get().unwrap_or(&self.params)
    }

    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    pub(super) fn message_types(&self) -> &MessageTypes {
        &self.message_types
    }

    pub(super) fn can_resume(&self) -> bool {
        self.resumed.get().is_none() && !self.closed.load(Ordering::Relaxed)
    }

    /// Takes over what a checkpoint has put in the engine.
    pub(super) fn resume_from(&self, engine: &Engine) {
        self.resumed.get_or_init(|| engine.params.clone());
        self.ticks.store(engine.stats.ticks, Ordering::Relaxed);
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

    /// Also gives what this thread is to the World.
    pub(crate) fn check_between_ticks(&self) -> Result<Origin> {
        let state = self.world.state();
        state.check_process()?;
        let origin = state.origin();
        if origin == Origin::Background {
            return Err(Error::wrong_state("a background callback cannot use its cell space"));
        }
        if self.ticking.load(Ordering::Relaxed) {
            return Err(Error::wrong_state("a cell space cannot be used while it ticks"));
        }
        Ok(origin)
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
