//! What a host can do with objects, from any thread.

use super::class::{Class, EventFn, ObjectType};
use super::entry::Entry;
use super::logs::{Action, Logs, checked_time};
use super::place::{Life, Place};
use super::running::{Runner, Running};
use super::store::Store;
use crate::error::require;
use crate::events::agent_type::LARGEST_AGENT;
use crate::events::time::{FREED, Present, time_from};
use crate::events::{AgentType, Declarations, Events, Next, Storage};
use crate::world::{Driver, EventSource, Origin, Revision, World, context};
use crate::{Error, ErrorKind, Result};
use std::alloc::Layout;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Objects draw no random numbers. A seed that no user picks leaves other engines' streams alone.
const UNUSED_SEED: u64 = 0x6f62_6a65_6374_7321;
/// While a host sets up, its log is applied whenever it is this long.
const LONG_LOG: usize = 1024;

/// An engine whose agents the host knows by address. It follows the clock of its World.
pub(crate) struct Objects {
    events: Events,
    logs: Logs,
    store: Store,
    /// A copy of the engine's, for callers that cannot wait for its lock.
    floor: AtomicU64,
    /// How many revisions have begun.
    revisions: AtomicU64,
    /// What the host calls it.
    handle: AtomicUsize,
}

impl Objects {
    pub fn new(world: Arc<World>) -> Result<Arc<Self>> {
        let objects = Arc::new(Self {
            logs: Logs::new(world.threads()),
            store: Store::new()?,
            events: Events::new(world, UNUSED_SEED),
            floor: AtomicU64::new(0),
            revisions: AtomicU64::new(0),
            handle: AtomicUsize::new(0),
        });
        objects.world().add_event_source(Arc::<Self>::downgrade(&objects));
        Ok(objects)
    }

    pub fn set_handle(&self, handle: usize) {
        self.handle.store(handle, Relaxed);
    }

    /// Runs `body` with the engine of this thread's event, if that has this handle.
    #[inline]
    pub fn with_running<T>(handle: usize, body: impl FnOnce(Option<&Self>) -> T) -> T {
        Running::with(|running| {
            body(running.map(Running::objects).filter(|it| it.handle.load(Relaxed) == handle))
        })
    }

    #[inline]
    pub(super) fn revisions(&self) -> u64 {
        self.revisions.load(Relaxed)
    }

    pub fn world(&self) -> &World {
        self.events.world()
    }

    /// Runs `body` with this thread's event, if that is one of this engine.
    #[inline]
    fn as_caller<T>(&self, body: impl FnOnce(Option<&Running>) -> Result<T>) -> Result<T> {
        Running::with(|running| match running.filter(|it| ptr::eq(it.objects(), self)) {
            None => self.world().state().check_process().and_then(|()| body(None)),
            running => body(running),
        })
    }

    fn origin(&self) -> Origin {
        self.world().state().origin()
    }

    /// Whether no worker is in a callback, so that the caller may apply the logs.
    fn caller_is_alone(&self) -> bool {
        match self.origin() {
            Origin::Outside => !self.world().state().is_driven(),
            origin => origin == Origin::Serial,
        }
    }

    fn present(&self, running: Option<&Running>) -> Present {
        let between_revisions = || {
            let clock = self.world().revision();
            Present { clock, earliest: time_from(clock).max(self.floor.load(Relaxed)) }
        };
        running.map_or_else(between_revisions, Running::present)
    }

    /// Adds a type, and gives its number. Several may have one name.
    pub fn define(
        self: &Arc<Self>,
        name: &str,
        layout: Layout,
        code: impl ObjectType,
    ) -> Result<u32> {
        require!(
            layout.size() > 0 && layout.size().max(layout.align()) <= LARGEST_AGENT,
            "the size and alignment of type {name} must be from 1 to {LARGEST_AGENT} bytes"
        );
        let code: Arc<dyn ObjectType> = Arc::new(code);
        self.events.change(|engine, _| {
            let runner = Runner { objects: Arc::downgrade(self), code: Arc::clone(&code) };
            let number = engine.define(AgentType {
                name: format!("{name} (number {})", engine.agents.types.len()),
                layout: Layout::new::<Entry>(),
                callbacks: 1,
                message_size: None,
                largest_argument: 0,
                whole_blocks: false,
                rust_types: None,
                storage: Storage::Refused,
                declarations: Declarations::new(name, size_of::<Entry>(), None, 0),
                behaviour: Box::new(runner),
            })?;
            let (name, layout) = (name.into(), layout.pad_to_align());
            self.store.add_class(Arc::new(Class { number, name, layout, code }));
            Ok(number)
        })
    }

    /// Gives zeroed memory for an object that has no event yet. An `id` of -1 is none.
    pub fn allocate(&self, class: u32, id: i32) -> Result<*mut u8> {
        self.as_caller(|running| {
            Ok(self.logs.enrol(running.map(Running::asker), &self.store, class, id)?.object())
        })
    }

    /// The place of an object that has not been freed, as far as the caller can know.
    #[inline]
    fn find(&self, running: Option<&Running>, address: *const u8) -> Result<Place> {
        let place = self.store.find(address)?;
        match place.life() {
            Life::Vacant => Err(place.was_freed()),
            // Among workers, who came first is chance. The request then loses to the free.
            Life::Destroyed if running.is_none() && self.caller_is_alone() => {
                Err(place.was_freed())
            }
            _ => Ok(place),
        }
    }

    /// Sets an object's event, its time, or both. [`Next::FREE`] frees it lazily.
    pub fn schedule(
        &self,
        address: *const u8,
        event: Option<EventFn>,
        next: Option<Next>,
    ) -> Result {
        self.as_caller(|running| {
            let (place, asker) = (self.find(running, address)?, running.map(Running::asker));
            let is_own = asker.is_some_and(|asker| asker.agent() == place.agent());
            let action = match next {
                Some(next) if next.revision().iteration == Next::FREE.revision().iteration => {
                    place.change_life(&[Life::Alive], Life::Doomed);
                    Action::Destroy
                }
                // As in POLARIS, an event's answer replaces any time that it has set for itself.
                Some(next) if !is_own => {
                    Action::Schedule(event, checked_time(&self.present(running), place, next)?)
                }
                _ => match event {
                    Some(event) => Action::SetEvent(event),
                    None => return Ok(()),
                },
            };
            let logged = self.logs.ask(asker, place, action)?;
            if running.is_none() && logged >= LONG_LOG && self.caller_is_alone() {
                self.apply_logs()?;
            }
            Ok(())
        })
    }

    /// Frees an object. If it `was_made`, its destructor runs at once, unless its event may be
    /// running on another thread. Then it runs when the revision ends.
    pub fn free(&self, address: *const u8, was_made: bool) -> Result {
        self.as_caller(|running| {
            let (place, asker) = (self.store.find(address)?, running.map(Running::asker));
            let is_alone = running.is_none() && self.caller_is_alone();
            let must_wait = was_made
                && match running {
                    Some(running) => running.is_due_beside(place.agent()),
                    None => !is_alone && !matches!(self.origin(), Origin::Worker(_)),
                };
            let life = if must_wait { Life::Condemned } else { Life::Destroying };
            if !place.change_life(&[Life::Alive, Life::Doomed], life) {
                return Err(Error::new(ErrorKind::NotFound, format!("{place} was freed twice")));
            }
            if must_wait {
                return self.logs.ask(asker, place, Action::Destroy).map(drop);
            }
            self.destroy(running, place, was_made)?;
            if is_alone { self.apply_logs() } else { Ok(()) }
        })
    }

    /// The caller has changed the object's life to [`Life::Destroying`]. No lock is held, since a
    /// destructor may free, allocate and schedule other objects.
    fn destroy(&self, running: Option<&Running>, place: Place, was_made: bool) -> Result {
        // SAFETY: the object is of this type, and only one caller can have changed its life.
        let destroyed = was_made.then(|| unsafe { place.class().code.destroy(place.object()) });
        place.set_life(Life::Destroyed);
        self.logs.ask(running.map(Running::asker), place, Action::Release)?;
        destroyed.unwrap_or(Ok(()))
    }

    /// An object's pending event. An event sees the one that it had when the revision began.
    pub fn next(&self, address: *const u8) -> Result<Next> {
        self.as_caller(|running| {
            let place = self.find(running, address)?;
            if let Some(running) = running {
                return Ok(Next::of(running.time_of(place.agent())));
            }
            if self.caller_is_alone() {
                self.apply_logs()?;
            }
            self.events.read(|engine| {
                Ok(engine.inspect(place.agent()).map_or(Next::SLEEP, |(info, _)| info.next))
            })
        })
    }

    /// An event has answered that its object is to be freed, or with a time that it cannot have.
    #[cold]
    pub(super) fn take_last_answer(
        &self,
        running: &Running,
        object: *mut u8,
        next: Next,
    ) -> Result {
        let place = self.store.find(object)?;
        if checked_time(&running.present(), place, next)? == FREED {
            self.schedule(object, None, Some(Next::FREE))?;
        }
        Ok(())
    }

    #[cold]
    pub(super) fn has_no_event(&self, object: *mut u8) -> Error {
        let refuse = |place| Error::wrong_state(format!("{place} is due, but was given no event"));
        self.store.find(object).map_or_else(|error| error, refuse)
    }

    fn apply_logs(&self) -> Result {
        if !self.logs.has_requests() {
            return Ok(());
        }
        let world = self.world();
        self.events.read(|engine| {
            // Requests were lost, so the run must not go on even if the caller does.
            // SAFETY: no revision of the engine runs while it is borrowed.
            unsafe { self.logs.apply(engine, &self.store, world.revision()) }.inspect_err(|error| {
                world.fail(error.clone());
                context::with(context::Context::account_for_failure);
            })
        })
    }

    /// Applies the logs and runs the destructors that waited, until those ask for nothing more.
    fn settle(&self, driver: &Driver) -> Result {
        loop {
            self.apply_logs()?;
            let doomed = self.logs.take_doomed();
            if doomed.is_empty() {
                return driver.check();
            }
            for place in doomed {
                if place.change_life(&[Life::Doomed, Life::Condemned], Life::Destroying) {
                    self.destroy(None, place, true)?;
                }
            }
        }
    }
}

impl EventSource for Objects {
    fn earliest(&self, driver: &Driver) -> Result<Option<Revision>> {
        self.settle(driver)?;
        self.events.earliest(driver)
    }

    fn confirm(&self, driver: &Driver, revision: Revision) -> Result<bool> {
        self.events.confirm(driver, revision)
    }

    fn run(&self, driver: &Driver) -> Result {
        self.settle(driver)?;
        self.revisions.fetch_add(1, Relaxed);
        EventSource::run(&self.events, driver)?;
        self.floor.store(self.events.read(|engine| Ok(engine.floor))?, Relaxed);
        self.settle(driver)
    }
}
