//! The engine as its users hold it.

use super::agent::Agent;
use super::engine::{Engine, Statistics};
use super::locked::LockedEngine;
use super::mail::Post;
use super::restoring::RestoredEvents;
use super::run::{Extent, RunLoop};
use super::store::{AgentInfo, AgentType, Birth};
use super::time::{END, Next, time_from};
use super::typed::{self, Model, Saved};
use crate::checkpoint::{Reader, Resume, Writer};
use crate::error::require;
use crate::fallible::try_push;
use crate::output::RecordType;
use crate::world::{Driver, EventSource, Guarded, Outcome, Revision, World};
use crate::{Error, Result};
use std::any::type_name;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An event engine on a World. Dropping it drops its agents.
///
/// ```
/// use std::sync::Arc;
/// use worldgate::events::{Event, Events, Model, Next};
/// use worldgate::world::{Config, World};
///
/// struct Bus {
///     stops: u32,
/// }
///
/// impl Model for Bus {
///     type Message = ();
///
///     fn event(&mut self, event: &mut Event) -> worldgate::Result<Next> {
///         self.stops += 1;
///         Ok(event.after(5))
///     }
/// }
///
/// let events = Events::new(Arc::new(World::new(Config::default())?), 1);
/// events.define::<Bus>("bus")?;
/// let bus = events.allocate(Next::at(0, 0), Bus { stops: 0 })?;
/// events.run_until(100)?;
/// assert_eq!(events.with(bus, |bus: &mut Bus| bus.stops)?, 20);
/// # worldgate::Result::Ok(())
/// ```
pub struct Events {
    engine: LockedEngine,
    /// The hook has a lock of its own, because it runs without the engine's.
    hook: Guarded<Option<Hook>>,
    has_hook: AtomicBool,
}

/// What [`Events::before_revision`] is given.
pub(crate) type Hook = Box<dyn FnMut(&Events, Revision) -> Result + Send>;

impl Events {
    /// An engine without types or agents. `seed` sets the agents' random streams.
    pub fn new(world: Arc<World>, seed: u64) -> Self {
        let engine = LockedEngine::new(world, seed);
        Self { engine, hook: Guarded::new(None), has_hook: false.into() }
    }

    /// Makes `T` a type of agent, and gives its number.
    pub fn define<T: Model>(&self, name: &str) -> Result<u32> {
        self.define_typed::<T>(typed::agent_type::<T>(name))
    }

    /// As [`define`](Self::define), for a type whose agents go into checkpoints.
    pub fn define_saved<T: Saved>(&self, name: &str) -> Result<u32> {
        self.define_typed::<T>(typed::saved_agent_type::<T>(name))
    }

    fn define_typed<T: Model>(&self, agent_type: AgentType) -> Result<u32> {
        self.change(|engine, _| engine.define(agent_type, typed::behaviour::<T>()))
    }

    /// Adds a type of record that callbacks can emit, and gives its number.
    pub fn define_record(&self, record_type: RecordType) -> Result<u32> {
        self.change(|engine, _| engine.define_record(self.world().state(), record_type))
    }

    /// Writes the records from now on, beside a path that ends in `.parquet`. What an earlier run has
    /// left there is replaced, unless this one is resumed from its checkpoint.
    pub fn record(&self, path: impl AsRef<Path>) -> Result {
        self.change(|engine, _| engine.recording().start(path.as_ref()))
    }

    /// Waits until the files of the records are whole. Dropping the engine does the same.
    pub fn end_recording(&self) -> Result {
        self.change(|engine, _| engine.recording().end(self.world().state()))
    }

    /// Makes an agent at once.
    pub fn allocate<T: Model>(&self, first: Next, value: T) -> Result<Agent> {
        self.change(|engine, clock| {
            let birth = Birth { agent_type: engine.agents().number_of::<T>()?, callback: 0, first };
            // SAFETY: the type's data is a `T`, and one is written.
            unsafe {
                engine.allocate(clock, birth, |_, data, _| {
                    data.cast::<T>().write(value);
                    Ok(())
                })
            }
        })
    }

    /// Sends a message from no agent, which arrives in the first revision that has not run.
    pub fn post<M: Copy + 'static>(&self, to: Agent, message: M) -> Result {
        self.change(|engine, clock| engine.post(clock, Post::of_value(to, None, &message)))
    }

    /// Sends a message from no agent, which arrives at a revision that has not run.
    pub fn post_at<M: Copy + 'static>(&self, to: Agent, arrival: Next, message: M) -> Result {
        self.change(|engine, clock| engine.post(clock, Post::of_value(to, Some(arrival), &message)))
    }

    /// Lends an agent's data to `body`, which cannot call the engine.
    pub fn with<T: Model, R>(&self, agent: Agent, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.read(|engine| {
            let (info, data) = engine.inspect(agent)?;
            let is_one = info.agent_type == engine.agents().number_of::<T>()?;
            require!(is_one, "{agent} is not a {}", type_name::<T>());
            // SAFETY: the agent is a `T`, and the engine is locked.
            Ok(body(unsafe { &mut *data.cast() }))
        })
    }

    /// The agents of a type, in order.
    pub fn list<T: Model>(&self) -> Result<Vec<Agent>> {
        self.read(|engine| {
            let mut agents = Vec::new();
            let mut all = engine.list(engine.agents().number_of::<T>()?)?;
            all.try_for_each(|agent| try_push(&mut agents, agent))?;
            Ok(agents)
        })
    }

    /// Replaces an agent's pending event, or frees the agent at once.
    pub fn reschedule(&self, agent: Agent, next: Next) -> Result {
        self.change(|engine, clock| engine.reschedule(clock, agent, next))
    }

    /// Chooses the callback of an agent's events.
    pub fn swap_callback(&self, agent: Agent, callback: u32) -> Result {
        self.change(|engine, _| engine.swap_callback(agent, callback))
    }

    /// An agent's type, callback and pending event.
    pub fn info(&self, agent: Agent) -> Result<AgentInfo> {
        self.read(|engine| Ok(engine.inspect(agent)?.0))
    }

    /// What the engine holds and has done.
    pub fn statistics(&self) -> Result<Statistics> {
        self.read(|engine| Ok(engine.statistics()))
    }

    /// The revision that would run next, or `None` if nothing is due.
    pub fn next_revision(&self) -> Result<Option<Revision>> {
        self.read(|engine| engine.next_revision(self.world().revision()))
    }

    /// Has `hook` called once before each revision, in the serial phase, in place of any earlier
    /// one. The clock is at that revision, and the hook can still schedule and post for it.
    pub fn before_revision(
        &self,
        hook: impl FnMut(&Self, Revision) -> Result + Send + 'static,
    ) -> Result {
        self.set_hook(Some(Box::new(hook)))
    }

    /// Runs until nothing is due. The clock stays at the last revision.
    pub fn run(&self) -> Result<Outcome> {
        self.drive(Extent::Before(END))
    }

    /// Runs everything before `iteration`, and moves the clock on to its start.
    pub fn run_until(&self, iteration: i64) -> Result<Outcome> {
        self.drive(Extent::Before(time_from(Revision::new(iteration, 0))))
    }

    /// Runs the next revision at which anything is due, or gives [`Outcome::Finished`]. It runs
    /// even if a stop has been requested, and then gives [`Outcome::Stopped`].
    pub fn step(&self) -> Result<Outcome> {
        self.drive(Extent::OneRevision)
    }

    fn drive(&self, extent: Extent) -> Result<Outcome> {
        self.engine.check_caller()?;
        self.world().drive(|driver| self.with_run_loop(driver, |run_loop| run_loop.run(extent)))?
    }

    fn with_run_loop<T>(&self, driver: &Driver, body: impl FnOnce(RunLoop) -> T) -> T {
        let call_hook: &dyn Fn(Revision) -> Result = &|revision| {
            self.hook.with(|hook| hook.as_mut().map_or(Ok(()), |hook| hook(self, revision)))
        };
        body(RunLoop::new(&self.engine, driver, self.has_hook.load(Relaxed).then_some(call_hook)))
    }
}

// For the bindings and for checkpoints.
impl Events {
    pub(crate) fn world(&self) -> &World {
        self.engine.world()
    }

    /// For calls whose order does not matter.
    pub(crate) fn read<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.engine.read(body)
    }

    /// For calls whose order matters, which must not be left to the timing of threads.
    pub(crate) fn change<T>(
        &self,
        body: impl FnOnce(&mut Engine, Revision) -> Result<T>,
    ) -> Result<T> {
        self.engine.change(body)
    }

    pub(crate) fn set_hook(&self, hook: Option<Hook>) -> Result {
        self.engine.check_caller()?;
        self.world().between_runs(|| {
            self.has_hook.store(hook.is_some(), Relaxed);
            self.hook.with(|kept| {
                *kept = hook;
                Ok(())
            })
        })
    }

    /// Destroys all agents and types now. It is refused during a run.
    pub(crate) fn close(&self) -> Result {
        self.engine.with_user_code(|engine| {
            if self.engine.is_running() {
                return Err(Error::wrong_state("an engine cannot be destroyed during its run"));
            }
            *engine = Engine::default();
            Ok(())
        })
    }

    /// Refuses a type of agent or of message that would be stored as bytes of unknown meaning.
    pub(crate) fn check_types(&self) -> Result {
        self.read(|engine| engine.agents().check_declared())
    }

    /// Adds the engine to a checkpoint.
    pub(crate) fn write(&self, writer: &mut Writer) -> Result {
        self.engine.with_user_code(|engine| {
            // A run that is resumed from this checkpoint must find all that has been recorded so far.
            engine.recording().flush(self.world().state())?;
            engine.write(writer)
        })
    }

    /// Reads the next engine of a checkpoint into this one, which must be new.
    pub(crate) fn fill(&self, reader: &mut Reader, resume: Resume) -> Result<RestoredEvents<'_>> {
        RestoredEvents::read(&self.engine, reader, resume)
    }
}

impl EventSource for Events {
    fn earliest(&self, driver: &Driver) -> Result<Option<Revision>> {
        self.engine.hold_for_host(|engine| engine.earliest(driver))
    }

    fn confirm(&self, driver: &Driver, revision: Revision) -> Result<bool> {
        self.engine.hold_for_host(|engine| engine.confirm(driver, revision))
    }

    fn run(&self, driver: &Driver) -> Result {
        self.with_run_loop(driver, |run_loop| run_loop.follow_host())
    }
}
