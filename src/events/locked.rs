//! The engine behind its lock: who may call it, and when.

use super::engine::Engine;
use crate::world::context::{finishing_with, this_thread};
use crate::world::{Guarded, Origin, Revision, World};
use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const NOBODY: usize = 0;
const EVERYBODY: usize = 1;

pub(super) struct LockedEngine {
    world: Arc<World>,
    engine: Guarded<Engine>,
    /// Callers that could be in a callback of the lock's holder would wait for ever, so they are
    /// refused. This is [`NOBODY`], [`EVERYBODY`], or what [`this_thread`] gives on one thread.
    refused: AtomicUsize,
    /// The holder may run the user's code, and no step is under way. So any worker that calls is in
    /// a loop which that code has started.
    holder_is_alone: AtomicBool,
    is_running: AtomicBool,
}

impl LockedEngine {
    pub fn new(world: Arc<World>, seed: u64) -> Self {
        let engine = Guarded::new(Engine::new(&world, seed));
        let (holder_is_alone, is_running) = Default::default();
        Self { world, engine, refused: NOBODY.into(), holder_is_alone, is_running }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn is_running(&self) -> bool {
        self.is_running.load(Relaxed)
    }

    /// Refuses a caller that could be in a callback of the lock's holder.
    pub fn check_caller(&self) -> Result {
        self.world.state().check_process()?;
        match self.refused.load(Relaxed) {
            EVERYBODY => Err(Error::wrong_state(
                "the engine is in a revision: a callback acts through its event or batch",
            )),
            refused if refused == this_thread() || self.caller_works_for_holder() => {
                Err(Error::wrong_state("a constructor or destructor cannot call the engine"))
            }
            _ => Ok(()),
        }
    }

    fn caller_works_for_holder(&self) -> bool {
        self.holder_is_alone.load(Relaxed)
            && matches!(self.world.state().origin(), Origin::Worker(_) | Origin::Serial)
    }

    /// For calls whose order does not matter.
    pub fn read<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.check_caller()?;
        self.hold(this_thread(), body)
    }

    /// For calls that may run constructors, destructors, or the code that saves and loads agents.
    pub fn with_user_code<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.read(|engine| {
            self.holder_is_alone.store(self.caller_is_alone(), Relaxed);
            finishing_with(|| self.holder_is_alone.store(false, Relaxed), || body(engine))
        })
    }

    /// For calls whose order matters, which must not be left to the timing of threads. `body` also
    /// gets the clock.
    pub fn change<T>(&self, body: impl FnOnce(&mut Engine, Revision) -> Result<T>) -> Result<T> {
        self.with_user_code(|engine| {
            if self.holder_is_alone.load(Relaxed) {
                return body(engine, self.world.revision());
            }
            Err(Error::wrong_state(format!(
                "{} cannot change agents now: do it between runs, or in the serial phase",
                self.world.state().origin()
            )))
        })
    }

    /// Whether the caller is in the serial phase, or between runs.
    fn caller_is_alone(&self) -> bool {
        match self.world.state().origin() {
            Origin::Outside => !self.world.state().is_driven(),
            origin => origin == Origin::Serial,
        }
    }

    /// For the driver, when `body` runs no code of the user's.
    pub fn hold_briefly<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.engine.with(body)
    }

    /// For the driver, when `body` may run callbacks on any worker. All other callers are refused.
    pub fn hold_for_revisions<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.hold(EVERYBODY, body)
    }

    /// For the serial phase of a host that moves the clock itself.
    pub fn hold_for_host<T>(&self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.check_caller()?;
        if self.is_running() {
            return Err(Error::wrong_state("an engine cannot be run from inside its own run"));
        }
        self.hold(EVERYBODY, body)
    }

    fn hold<T>(&self, refused: usize, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        self.engine.with(|engine| {
            self.refused.store(refused, Relaxed);
            finishing_with(|| self.refused.store(NOBODY, Relaxed), || body(engine))
        })
    }

    /// The engine counts as running until `body` returns, or until this thread parks for good.
    pub fn while_running<T>(&self, body: impl FnOnce() -> T) -> T {
        self.is_running.store(true, Relaxed);
        finishing_with(|| self.is_running.store(false, Relaxed), body)
    }
}
