//! The engine as its users hold it: who may call what when, and the run loop.

use super::agent::{Agent, AgentInfo};
use super::engine::{Engine, Statistics};
use super::revision::Upcoming;
use super::time::{END, Next, Time, revision_at, time_from};
use crate::world::{
    Driver, EventSource, Guarded, Moment, Occasion, Origin, Outcome, Revision, SeedInstance,
    SeedUser, World, context,
};
use crate::{Error, Result};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const NOBODY: usize = 0;
const EVERYBODY: usize = 1;
/// A run keeps the lock for so many revisions. Taking it costs as much as a small one.
const STRETCH: u32 = 64;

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
    world: Arc<World>,
    engine: Guarded<Engine>,
    /// Who is refused, because they could be in a callback of the lock's holder and would wait for
    /// ever: nobody, everybody, or the thread whose context has this address.
    refused: AtomicUsize,
    running: AtomicBool,
    /// It has a lock of its own, because it runs without the engine's.
    hook: Guarded<Option<Hook>>,
    has_hook: AtomicBool,
}

/// What [`Events::before_revision`] is given.
pub(crate) type Hook = Box<dyn FnMut(&Events, Revision) -> Result + Send>;

fn this_thread() -> usize {
    context::with(|context| ptr::from_ref(context).addr())
}

impl Events {
    /// An engine without types or agents. `seed` sets the agents' random streams.
    pub fn new(world: Arc<World>, seed: u64) -> Self {
        let mut engine = Engine::default();
        engine.seed = seed;
        engine.twin = SeedInstance::new(&world, SeedUser::Engine, seed);
        Self {
            world,
            engine: Guarded::new(engine),
            refused: NOBODY.into(),
            running: false.into(),
            hook: Guarded::new(None),
            has_hook: false.into(),
        }
    }

    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    fn hold<T>(&self, refused: usize, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.engine.with(|engine| {
            self.refused.store(refused, Relaxed);
            let admit = || self.refused.store(NOBODY, Relaxed);
            let _admit = scopeguard::guard((), |()| admit());
            context::with(|context| context.if_parked(&admit, || body(engine)))
        })
    }

    fn check_caller(&self) -> Result {
        self.world.state().check_process()?;
        match self.refused.load(Relaxed) {
            EVERYBODY => Err(Error::wrong_state(
                "the engine is in a revision: a callback acts through its event or batch",
            )),
            refused if refused == this_thread() => {
                Err(Error::wrong_state("a constructor or destructor cannot call the engine"))
            }
            _ => Ok(()),
        }
    }

    /// For calls whose order does not matter.
    pub(crate) fn read<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.check_caller()?;
        self.hold(this_thread(), body)
    }

    /// For calls whose order matters, which must not be left to the timing of threads.
    pub(crate) fn change<T>(
        &self,
        body: impl FnOnce(&mut Engine, Revision) -> Result<T>,
    ) -> Result<T> {
        let origin = self.world.state().origin();
        self.read(|engine| {
            if origin == Origin::Serial
                || origin == Origin::Outside && !self.world.state().is_driven()
            {
                return body(engine, self.world.revision());
            }
            Err(Error::wrong_state(format!(
                "{origin} cannot change agents now: do it between runs, or in the serial phase"
            )))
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
        self.read(|engine| engine.next_revision(self.world.revision()))
    }

    /// Has `hook` called once before each revision, in the serial phase, in place of any earlier
    /// one. The clock is at that revision, and the hook can still schedule and post for it.
    pub fn before_revision(
        &self,
        hook: impl FnMut(&Self, Revision) -> Result + Send + 'static,
    ) -> Result {
        self.set_hook(Some(Box::new(hook)))
    }

    pub(crate) fn set_hook(&self, hook: Option<Hook>) -> Result {
        self.check_caller()?;
        self.world.between_runs(|| {
            self.has_hook.store(hook.is_some(), Relaxed);
            self.hook.with(|kept| {
                *kept = hook;
                Ok(())
            })
        })
    }

    /// Destroys all agents and types now. It is refused during a run.
    pub(crate) fn close(&self) -> Result {
        self.read(|engine| {
            if self.running.load(Relaxed) {
                return Err(Error::wrong_state("an engine cannot be destroyed during its run"));
            }
            *engine = Engine::default();
            Ok(())
        })
    }

    /// Runs until nothing is due. The clock stays at the last revision.
    pub fn run(&self) -> Result<Outcome> {
        self.drive(END, STRETCH)
    }

    /// Runs everything before `iteration`, and moves the clock on to its start.
    pub fn run_until(&self, iteration: i64) -> Result<Outcome> {
        self.drive(time_from(Revision::new(iteration, 0)), STRETCH)
    }

    /// Runs the next revision at which anything is due, or gives [`Outcome::Finished`]. It runs
    /// even if a stop has been requested, and then gives [`Outcome::Stopped`].
    pub fn step(&self) -> Result<Outcome> {
        self.drive(END, 1)
    }

    fn drive(&self, end: Time, stretch: u32) -> Result<Outcome> {
        self.check_caller()?;
        self.world.drive(|driver| {
            self.running.store(true, Relaxed);
            let finish = || self.running.store(false, Relaxed);
            let _finish = scopeguard::guard((), |()| finish());
            self.engine.with(|engine| engine.prepare_to_run(driver))?;
            let is_step = stretch == 1;
            let stopped_before = is_step && driver.state().take_stop_request();
            let rounds = || loop {
                match self.rounds(driver, end, stretch)? {
                    Ok(Outcome::Stepped) if !is_step => {}
                    outcome => return Ok(outcome),
                }
            };
            let outcome: Result<_> = context::with(|context| context.if_parked(&finish, rounds));
            self.engine.with(|engine| {
                let outcome = outcome?;
                engine.rest();
                let stopped_after = match outcome {
                    Ok(Outcome::Stepped | Outcome::Finished) => engine.stops_here(driver)?,
                    _ => false,
                };
                Ok(outcome.map(|ended| {
                    if stopped_before || stopped_after { Outcome::Stopped } else { ended }
                }))
            })
        })?
    }

    /// Up to `count` revisions. The inner error is a refusal, which does not fail the World.
    fn rounds(&self, driver: &Driver, end: Time, count: u32) -> Result<Result<Outcome>> {
        let before = driver.state().revision();
        let has_hook = self.has_hook.load(Relaxed);
        let upcoming = self.hold(EVERYBODY, |engine| {
            for _ in 0..count {
                match engine.advance(driver, end)? {
                    Upcoming::At(now) if !has_hook && !driver.has_attachments() => {
                        driver.tick_attachments(Occasion::Work)?;
                        engine.run_revision(driver, now)?;
                    }
                    upcoming => {
                        engine.is_about_to_run = matches!(upcoming, Upcoming::At(_));
                        return Ok(upcoming);
                    }
                }
            }
            Ok(Upcoming::Pause(Ok(Outcome::Stepped)))
        })?;
        let now = match upcoming {
            Upcoming::At(now) => now,
            Upcoming::Pause(outcome) => return Ok(outcome),
        };
        let occasion = if count == 1 { Occasion::CalledStep } else { Occasion::Work };
        // Without the lock, so that the callbacks of a cell space can call the engine.
        if !driver.tick_attachments(occasion)? {
            driver.set_revision(before);
            // The revision's entries have left the calendars, and are still to run.
            self.engine.with(|engine| {
                engine.lanes.forget_calendars();
                engine.is_about_to_run = false;
                Ok(())
            })?;
            driver.state().take_stop_request();
            return Ok(Ok(Outcome::Stopped));
        }
        self.announce_and_run(driver, now, Moment::BeforeStep)?;
        Ok(Ok(Outcome::Stepped))
    }

    /// Runs the revision that the engine has found, with whatever has been added to it since.
    fn announce_and_run(&self, driver: &Driver, now: Time, moment: Moment) -> Result {
        if self.has_hook.load(Relaxed) {
            self.announce(driver, now, moment)?;
        }
        self.hold(EVERYBODY, |engine| {
            engine.is_about_to_run = false;
            engine.collect_late(now)?;
            engine.run_revision(driver, now)
        })
    }

    /// Calls the hook, unless this run resumes from a checkpoint that the hook wrote at `now`.
    fn announce(&self, driver: &Driver, now: Time, moment: Moment) -> Result {
        if self.engine.with(|engine| Ok(engine.announced.replace(now)))? == Some(now) {
            return Ok(());
        }
        self.hook.with(|hook| match hook {
            Some(hook) => driver.serial_at(moment, || hook(self, revision_at(now))),
            None => Ok(()),
        })
    }

    /// Holds the engine for the serial phase of a host that moves the clock itself.
    fn for_host<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.check_caller()?;
        if self.running.load(Relaxed) {
            return Err(Error::wrong_state("an engine cannot be run from inside its own run"));
        }
        self.hold(EVERYBODY, body)
    }
}

impl EventSource for Events {
    fn earliest(&self, driver: &Driver) -> Result<Option<Revision>> {
        self.for_host(|engine| engine.earliest(driver))
    }

    fn confirm(&self, driver: &Driver, revision: Revision) -> Result<bool> {
        self.for_host(|engine| engine.confirm(driver, revision))
    }

    fn run(&self, driver: &Driver) -> Result {
        let Some(now) = self.for_host(|engine| engine.follow(driver))? else { return Ok(()) };
        self.running.store(true, Relaxed);
        let finish = || self.running.store(false, Relaxed);
        let _finish = scopeguard::guard((), |()| finish());
        let run = || self.announce_and_run(driver, now, Moment::BeforeEvents);
        context::with(|context| context.if_parked(&finish, run))
    }
}
