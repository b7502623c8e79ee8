//! A cell space as the host sees it: made on a World, run, read and shut down.

use super::engine_lock::EngineLock;
use super::pacing::Pacer;
use crate::cells::callbacks::UserState;
use crate::cells::engine::Engine;
use crate::cells::entities::Entities;
use crate::cells::grid::Tile;
use crate::cells::model::{Definition, Field, OctreeParams, Schema};
use crate::cells::pass::TickingCells;
use crate::cells::results::{CheckedSpace, RecordOptions, Selection};
use crate::cells::snapshot::{FieldChanges, MessageTypes};
use crate::cells::tick::TickEnd;
use crate::checkpoint::Described;
use crate::cluster::{Communicator, Roster, Transport};
use crate::error::require;
use crate::exit::{self, ExitHandler};
use crate::host_io::tell_user;
use crate::output::Table;
use crate::sync::Monitor;
use crate::world::{Attachment, Driver, Occasion, Origin, Outcome, World, context};
use crate::{Error, ErrorKind, Result, float_mode};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

/// A model that runs in cells.
pub trait Model: Send + Sync + 'static {
    /// Spawns a cell worker, on a background thread. The state is dropped on one too.
    fn create_state(&self) -> Result<Box<dyn UserState>>;

    /// Whether its states learn anything from `initialise_cell` or `activate_cell`. If they do not,
    /// any cell can tick any entity, and no tick waits for a new area.
    fn has_area_state(&self) -> bool {
        true
    }

    /// Updates some sites in a grid pass, on a thread of the World.
    fn tile_tick(&self, _tile: &mut Tile) -> Result {
        Err(Error::invalid("the schema has a grid pass, but the model has no tile_tick"))
    }

    /// Runs on the driving thread after each tick, and may use the whole space.
    fn after_tick(&self, _space: &Space) -> Result {
        Ok(())
    }
}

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
    engine: Arc<EngineLock>,
    // Any thread may read the rest, also while the engine is ticking.
    definition: Definition,
    /// The settings with the restored seed. They are set once, by a restore.
    restored_params: OnceLock<OctreeParams>,
    message_types: MessageTypes,
    field_changes: Monitor<FieldChanges>,
    roster: Roster,
    ticks: AtomicU64,
    is_ticking: AtomicBool,
    has_shut_down: AtomicBool,
    pacer: Pacer,
    ticking_cells: Arc<TickingCells>,
    this: Weak<Self>,
}

impl Space {
    /// Attaches an empty space to a World. Its schema may be just a list of fields.
    pub fn new(
        world: &Arc<World>,
        params: OctreeParams,
        schema: impl Into<Schema>,
        model: impl Model,
    ) -> Result<Arc<Self>> {
        Self::create(world, params, schema.into(), Arc::new(model), Communicator::default())
    }

    /// As [`new`](Self::new), for this process's part of a space that lives on several ranks. All
    /// ranks must make the same calls of it, `run`, `gather`, `state_hash` and `shut_down`.
    pub fn on_ranks(
        world: &Arc<World>,
        params: OctreeParams,
        schema: impl Into<Schema>,
        model: impl Model,
        transport: Box<dyn Transport>,
    ) -> Result<Arc<Self>> {
        Self::create(
            world,
            params,
            schema.into(),
            Arc::new(model),
            Communicator::new(transport, world.state())?,
        )
    }

    fn create(
        world: &Arc<World>,
        mut params: OctreeParams,
        schema: Schema,
        model: Arc<dyn Model>,
        mut communicator: Communicator,
    ) -> Result<Arc<Self>> {
        world.state().check_process()?;
        let _mode = float_mode::library();
        let make_engine = |communicator: &mut Communicator| {
            if world.state().is_closed() {
                return Err(Error::wrong_state("the world has been closed"));
            }
            let is_alone = communicator.roster().max_ranks == 1;
            let layout_check =
                is_alone.then(|| CheckedSpace::join(&mut params, world.threads())).flatten();
            let definition = Definition::new(params, schema, model.has_area_state())?;
            let (for_cells, for_tiles) = (Arc::clone(&model), Arc::clone(&model));
            let spawn_worker = Arc::new(move || for_cells.create_state());
            let update_tile = Arc::new(move |tile: &mut Tile| for_tiles.tile_tick(tile));
            Engine::new(
                world,
                definition,
                (spawn_worker, update_tile),
                (communicator, layout_check),
            )
        };
        // The other ranks are waiting for this one, so they must be told of any failure.
        let mut engine = match make_engine(&mut communicator) {
            Ok(engine) => engine,
            Err(error) => {
                communicator.refuse(&error);
                return Err(error);
            }
        };
        match engine.meet() {
            Ok(None) => {}
            Ok(Some(clock)) => world.restore_clock(clock),
            Err(error) => {
                let _ = engine.shut_down(|| Some(error.clone()));
                return Err(error);
            }
        }
        let is_recorded = engine.is_recorded();
        let space = Arc::new_cyclic(|this| Self {
            this: Weak::clone(this),
            field_changes: Monitor::default(),
            world: Arc::clone(world),
            model,
            definition: engine.definition().clone(),
            restored_params: OnceLock::new(),
            message_types: MessageTypes::default(),
            roster: engine.communicator().roster(),
            ticks: AtomicU64::new(engine.ticks()),
            is_ticking: AtomicBool::new(false),
            has_shut_down: AtomicBool::new(false),
            pacer: Pacer::new(engine.definition().params().tick_period),
            ticking_cells: engine.ticking_cells(),
            engine: Arc::new(EngineLock::new(engine)),
        });
        world.attach(Arc::<Self>::downgrade(&space));
        if is_recorded {
            space.end_recording_at_exit();
        }
        Ok(space)
    }

    /// Moves the World's clock on by one iteration, `ticks` times.
    pub fn run(&self, ticks: u64) -> Result<Outcome> {
        require!(ticks as i64 >= 0, "the count of ticks is negative: {}", ticks as i64);
        if self.is_shut_down() {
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

    /// Copies all sites of a layer to `values` on rank 0, with x running fastest. All ranks make the
    /// call, and on the others `values` is empty.
    pub fn gather_layer(&self, layer: usize, values: &mut [u8]) -> Result {
        self.gather_layer_or_refuse(layer, Ok(values))
    }

    /// The same. An error in place of the values is passed on to the other ranks.
    pub(crate) fn gather_layer_or_refuse(&self, layer: usize, values: Result<&mut [u8]>) -> Result {
        self.together(|engine| engine.gather_layer(layer, values))?
    }

    /// A hash of every entity and every site on every rank, which does not depend on the layout.
    pub fn state_hash(&self) -> Result<u64> {
        self.together(Engine::state_hash)
    }

    /// A copy of the entities, or of other results. All ranks make the call. Rank 0 gets all rows,
    /// the others get none, and no entity moves.
    pub fn table(&self, selection: impl Into<Selection>) -> Result<Table> {
        self.table_or_refuse(Ok(selection.into()))
    }

    /// The same. An error in place of the selection is passed on to the other ranks.
    pub(crate) fn table_or_refuse(&self, selection: Result<Selection>) -> Result<Table> {
        self.together(|engine| engine.table(selection))?
    }

    /// Records the run from now on, in a path that ends in `.parquet`, or in `.pvd` for ParaView. What
    /// an earlier run has left there is replaced, unless this one is resumed from its checkpoint. All
    /// ranks make the call, and rank 0 writes the files.
    pub fn record(&self, path: impl AsRef<Path>, options: RecordOptions) -> Result {
        self.record_or_refuse(Ok((path.as_ref(), options)))
    }

    /// The same. An error in place of the arguments of rank 0 is passed on to the other ranks.
    pub(crate) fn record_or_refuse(&self, arguments: Result<(&Path, RecordOptions)>) -> Result {
        self.world.state().check_process()?;
        if self.is_shut_down() {
            return Err(Error::wrong_state("the cell space has been shut down"));
        }
        self.together(|engine| engine.start_recording(arguments))??;
        self.end_recording_at_exit();
        Ok(())
    }

    /// Records the last tick, and waits until the files are whole. All ranks make the call. Shutting
    /// down does the same, if the space has ticked since `record`.
    pub fn end_recording(&self) -> Result {
        self.check_between_ticks()?;
        if self.is_shut_down() {
            return Ok(());
        }
        self.together(|engine| engine.end_recording(self.world.state()))
    }

    fn end_recording_at_exit(&self) {
        // Windows has ended the thread that writes by the time a library learns of the exit.
        if cfg!(unix) {
            exit::register(self.this.clone());
        }
    }

    /// Runs something between ticks that all ranks do. If it fails on one, it fails on all, and
    /// since they are then out of step, so does the World.
    pub(super) fn together<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.check_between_ticks()?;
        self.engine.with(|engine| {
            if self.roster.max_ranks == 1 {
                return body(engine);
            }
            if self.is_shut_down() {
                return Err(Error::wrong_state("the ranks have shut the cell space down"));
            }
            body(engine).or_else(|error| {
                engine.communicator().abandon(&error);
                // The code of an object may have failed the World itself, with its own message.
                if error.kind() != ErrorKind::CallbackFailed || !self.world.state().has_failed() {
                    self.world.fail(error.clone());
                }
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
        self.engine.with(|engine| body(&mut engine.entities(caller)))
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
        self.restored_params.get().unwrap_or(self.definition.params())
    }

    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    pub(super) fn message_types(&self) -> &MessageTypes {
        &self.message_types
    }

    pub(super) fn can_resume(&self) -> bool {
        self.restored_params.get().is_none() && !self.is_shut_down()
    }

    /// Takes over what a checkpoint has put in the engine.
    pub(super) fn note_restored(&self, engine: &Engine) {
        self.restored_params.get_or_init(|| engine.definition().params().clone());
        self.ticks.store(engine.ticks(), Ordering::Relaxed);
    }

    /// The fields, kinds and passes, with their defaults filled in.
    pub fn schema(&self) -> &Schema {
        self.definition.schema()
    }

    /// The fields of all kinds.
    pub fn fields(&self) -> &[Field] {
        self.definition.fields()
    }

    /// Declares a type of message that the space carries. Only a checkpoint needs it: declare each
    /// type before a save or a restore.
    pub fn declare_message<T: Described>(&self) -> Result {
        self.declare_message_as(&T::description())
    }

    /// As [`declare_message`](Self::declare_message), for a type that is given as text, such as
    /// `u8[]` for any number of bytes.
    pub fn declare_message_as(&self, text: &str) -> Result {
        self.message_types.declare(text)
    }

    /// Lets a restore take a checkpoint that lacks a field: the entities then get this value. That of
    /// a field of objects is empty, and they get no object.
    pub fn set_restore_default(&self, field: usize, value: &[u8]) -> Result {
        self.field_changes.with(|changes| changes.set_default(self.fields(), field, value))
    }

    /// Lets a restore pass over a stored field of this name, if the model lacks it or has changed
    /// its type.
    pub fn drop_stored_field(&self, name: &str) {
        self.field_changes.with(|changes| changes.drop_stored(name));
    }

    pub(super) fn field_changes(&self) -> FieldChanges {
        self.field_changes.with(|changes| changes.clone())
    }

    /// Notes that a binding is about to send or to read a message of `size` bytes as this type.
    pub(crate) fn note_message(&self, text: &str, size: usize, is_read: bool) -> Result {
        self.message_types.note_use(text, size, is_read.then(|| self.get_tick()))
    }

    /// Waits for the background callbacks that are running, deinitialises every cell and ends
    /// every worker. It gives the World's first failure if no run has reported that yet.
    pub fn shut_down(&self) -> Result {
        self.check_between_ticks()?;
        Attachment::shut_down(self);
        self.world.state().unreported_failure()
    }

    /// Shuts down for an owner that has nobody to give an error to, and logs it instead.
    pub(crate) fn shut_down_and_log(&self) {
        Attachment::shut_down(self);
        if let Err(failure) = self.world.state().unreported_failure() {
            self.world.state().warn(&failure.to_string());
        }
    }

    /// Destroys the objects of a space that has been shut down. An owner that is about to free what
    /// their destructor needs cannot wait for the last reference to the space to go.
    pub(crate) fn destroy_objects(&self) {
        self.try_with_engine(|engine| engine.destroy_objects(self.world.threads()));
    }

    /// Refuses a call that may not use the space now. It gives what this thread is to the World.
    pub(crate) fn check_between_ticks(&self) -> Result<Origin> {
        let state = self.world.state();
        state.check_process()?;
        let origin = state.origin();
        if origin == Origin::Background {
            return Err(Error::wrong_state("a background callback cannot use its cell space"));
        }
        if self.is_ticking.load(Ordering::Relaxed) {
            return Err(Error::wrong_state("a cell space cannot be used while it ticks"));
        }
        Ok(origin)
    }

    /// Runs one tick of the engine, and keeps other threads away from the space meanwhile.
    fn tick_engine(
        &self,
        engine: &mut Engine,
        driver: &Driver,
        iterations: u64,
        may_stop: bool,
    ) -> Result<TickEnd> {
        let set_ticking = |is_ticking| {
            self.is_ticking.store(is_ticking, Ordering::Relaxed);
            self.world.set_cells_ticking(is_ticking);
        };
        set_ticking(true);
        // The tick is over also if it panics, or if this thread parks for good in a callback.
        let tick = || engine.tick(driver, iterations, may_stop);
        let outcome = context::finishing_with(|| set_ticking(false), tick);
        if !matches!(outcome, Ok(TickEnd::Stopped)) {
            engine.record_tick(driver.state());
        }
        self.ticks.store(engine.ticks(), Ordering::Relaxed);
        outcome
    }

    /// Logs an error of the recording, unless it is why the run has failed.
    fn warn_unless_failure(&self, error: &Error) {
        let message = error.to_string();
        if !self.world.failures().iter().any(|it| it.error.to_string().contains(&message)) {
            self.world.state().warn(&message);
        }
    }

    /// Uses the engine where nobody could be given an error. The lock can be refused only in a
    /// World that has failed, and then `body` does not run.
    fn try_with_engine(&self, body: impl FnOnce(&mut Engine)) {
        let _ = self.engine.with(|engine| {
            body(engine);
            Ok(())
        });
    }
}

// To its World, a space is something that ticks with the clock and ends with it.
impl Attachment for Space {
    fn tick(&self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<bool> {
        self.pacer.wait(driver);
        let outcome = self.engine.with(|engine| {
            if self.is_shut_down() {
                return Ok(None);
            }
            self.tick_engine(engine, driver, iterations, may_stop).map(Some)
        })?;
        match outcome {
            Some(TickEnd::Ticked) => driver.serial(|| self.model.after_tick(self)).map(|()| true),
            Some(TickEnd::Stopped) => Ok(false),
            // A space that has been shut down owes no tick.
            None => Ok(true),
        }
    }

    fn shares_stops(&self) -> bool {
        self.roster.max_ranks > 1 && !self.is_shut_down()
    }

    fn vote_on_stop(&self, driver: &Driver) -> Result<bool> {
        self.engine.with(|engine| engine.vote_on_stop(driver))
    }

    fn depends_on_clock(&self) -> bool {
        !self.is_shut_down() && (self.get_tick() > 0 || self.restored_params.get().is_some())
    }

    fn is_shut_down(&self) -> bool {
        self.has_shut_down.load(Ordering::Relaxed)
    }

    fn run_failed(&self, failure: &Error) {
        // If this is refused, the other ranks hear of the failure at shutdown.
        self.try_with_engine(|engine| {
            engine.record_closing_frame(self.world.state());
            engine.communicator().abandon(failure);
            if let Err(error) = engine.break_off_recording() {
                self.warn_unless_failure(&error);
            }
        });
    }

    fn record_frame_now(&self) {
        if self.check_between_ticks().is_ok() {
            self.try_with_engine(|engine| engine.record_closing_frame(self.world.state()));
        }
    }

    fn place_of(&self, worker: usize) -> Option<String> {
        let info = self.ticking_cells.get(worker)?;
        let axes = ..self.definition.geometry().dimensions();
        Some(format!("the cell from {:?} to {:?}", &info.min[axes], &info.max[axes]))
    }

    fn shut_down(&self) {
        // If this is refused, `drop` tries again.
        self.try_with_engine(|engine| {
            engine.record_closing_frame(self.world.state());
            if let Err(error) = engine.close_recording(self.world.state()) {
                self.world.fail(error);
            }
            let failure = || self.world.failures().into_iter().next().map(|first| first.error);
            if !self.has_shut_down.swap(true, Ordering::Relaxed)
                && let Err(on_another_rank) = engine.shut_down(failure)
                && failure().is_none()
            {
                self.world.fail(on_another_rank);
            }
        });
    }
}

// A host may exit without shutting its space down.
impl ExitHandler for Space {
    fn at_exit(&self) {
        let end = |engine: &mut Engine| {
            // The other ranks may be gone.
            let is_alone = self.roster.max_ranks == 1;
            let ended = if is_alone {
                engine.close_recording(self.world.state())
            } else {
                engine.break_off_recording()
            };
            // The host's log may be gone too.
            ended.unwrap_or_else(tell_user);
        };
        if self.check_between_ticks().is_ok() {
            self.try_with_engine(end);
        }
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
