//! What a host can do with objects, from any thread, and how the World runs them.

use super::class::ObjectType;
use super::engine::Engine;
use super::event_table::{EventFn, EventTable};
use super::log::{Action, Log};
use super::object::Life;
use super::place::Place;
use super::running::Running;
use super::store::Store;
use super::time::{ASLEEP, FREE, Present, Time, revision_at, time_from};
use super::worker::{Model, RunEvents};
use crate::error::require;
use crate::events::store::LARGEST_AGENT;
use crate::sync::Monitor;
use crate::world::{Driver, EventSource, Guarded, Origin, Revision, World, context};
use crate::{Error, Result};
use std::alloc::Layout;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

/// While a host sets up, its log is applied whenever it is this long.
const LONG_LOG: usize = 1024;

/// An engine whose agents the host knows by address. It follows the clock of its World.
///
/// A call's `running` is the event of this engine that makes it, if one does.
pub(crate) struct Objects {
    world: Arc<World>,
    engine: Guarded<Engine>,
    /// The requests that take effect in the order in which they came, after those in workers' logs.
    shared_log: Monitor<Log>,
    model: Model,
    /// Every time before this has had its turn.
    floor: AtomicI64,
    /// What the host calls this engine.
    handle: AtomicUsize,
}

impl Objects {
    pub fn new(world: Arc<World>, run_events: RunEvents) -> Result<Arc<Self>> {
        let objects = Arc::new(Self {
            engine: Guarded::new(Engine::new(world.threads())?),
            shared_log: Monitor::default(),
            model: Model { run_events, events: EventTable::new()?, store: Store::new()? },
            floor: AtomicI64::new(0),
            handle: AtomicUsize::new(0),
            world,
        });
        objects.world.add_event_source(Arc::<Self>::downgrade(&objects));
        Ok(objects)
    }

    pub fn set_handle(&self, handle: usize) {
        self.handle.store(handle, Relaxed);
    }

    /// Runs `body` with this thread's event and its engine, if that has this handle.
    #[inline(always)]
    pub fn with_running<T>(handle: usize, body: impl FnOnce(Option<(&Self, &Running)>) -> T) -> T {
        Running::with(|running| {
            let event = running.map(|running| {
                // SAFETY: `run` gives its own address as the owner, and outlasts the events.
                (unsafe { &*ptr::with_exposed_provenance::<Self>(running.owner()) }, running)
            });
            body(event.filter(|(objects, _)| objects.handle.load(Relaxed) == handle))
        })
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    fn origin(&self) -> Origin {
        self.world.state().origin()
    }

    /// Whether no worker is in a callback, so that the caller may apply the logs.
    fn caller_is_alone(&self) -> bool {
        match self.origin() {
            Origin::Outside => !self.world.state().is_driven(),
            origin => origin == Origin::Serial,
        }
    }

    fn present(&self) -> Present {
        Present::new(self.world.revision(), self.floor.load(Relaxed))
    }

    /// Adds a type, and gives its number. Several may have one name.
    pub fn define(&self, name: &str, layout: Layout, code: impl ObjectType) -> Result<u32> {
        self.world.state().check_process()?;
        require!(
            layout.size() > 0 && layout.size().max(layout.align()) <= LARGEST_AGENT,
            "the size and alignment of type {name} must be from 1 to {LARGEST_AGENT} bytes"
        );
        if !self.caller_is_alone() {
            let origin = self.origin();
            return Err(Error::wrong_state(format!(
                "{origin} cannot define a type now: do it between runs, or in the serial phase"
            )));
        }
        self.model.store.add_class(name, layout, Box::new(code))
    }

    /// Gives zeroed memory for an object that has no event yet. An `id` of -1 is none.
    #[inline(always)]
    pub fn allocate(&self, running: Option<&Running>, class: u32, id: i32) -> Result<*mut u8> {
        let allocate = |log: &mut Log| log.allocate(&self.model.store, class as usize, id);
        let place = match running {
            Some(running) => running.with_log(allocate),
            None => self.shared_log.with(allocate),
        };
        Ok(place?.object().address())
    }

    /// The place of an object that has not been freed, as far as the caller can know.
    #[inline(always)]
    fn find(&self, running: Option<&Running>, address: *const u8) -> Result<Place> {
        let place = self.model.store.find(address)?;
        match place.object().life() {
            Life::Vacant => Err(place.was_freed()),
            // Among workers, who came first is chance. The request then loses to the free.
            Life::Destroyed if running.is_none() && self.caller_is_alone() => {
                Err(place.was_freed())
            }
            _ => Ok(place),
        }
    }

    #[inline(always)]
    fn request(&self, running: Option<&Running>, place: Place, action: Action) -> Result {
        match running {
            Some(running) => running.with_log(|log| log.push(place, action)),
            None => self.request_in_order_of_calls(place, action),
        }
    }

    fn request_in_order_of_calls(&self, place: Place, action: Action) -> Result {
        let push = |log: &mut Log| log.push(place, action).map(|()| log.requests().len());
        let is_long = self.shared_log.with(push)? >= LONG_LOG;
        // A release is not put off, so that the host can no longer look the object up.
        if (is_long || matches!(action, Action::Release)) && self.caller_is_alone() {
            self.apply_logs()?;
        }
        Ok(())
    }

    /// Sets an object's event, its time, or both. The time [`FREE`] frees it lazily.
    #[inline(always)]
    pub fn schedule(
        &self,
        running: Option<&Running>,
        address: *const u8,
        event: Option<EventFn>,
        time: Option<Time>,
    ) -> Result {
        let place = match running {
            // An event does not wait for the header. A stale pointer is found when the log is
            // applied.
            Some(_) if time != Some(FREE) => self.model.store.find(address)?,
            _ => self.find(running, address)?,
        };
        if time == Some(FREE) {
            place.object().change_life([Life::Alive], Life::FreedLazily);
            return self.request(running, place, Action::Destroy);
        }
        let event = event.map(|event| self.model.events.number_of(event)).transpose()?;
        if running.is_some_and(|running| running.is_event_of(place.object())) {
            // As in POLARIS, an event's answer replaces any time that it sets for itself. Its next
            // event is a part of that answer, which any request from another event replaces.
            event.inspect(|&event| place.object().set_event(event));
            return Ok(());
        }
        let present = running.map_or_else(|| self.present(), Running::present);
        let time = time.map(|time| present.check(time, place)).transpose()?;
        let action = match (event, time) {
            (Some(event), Some(time)) => Action::SetEventAndTime(event, time),
            (Some(event), None) => Action::SetEvent(event),
            (None, Some(time)) => Action::SetTime(time),
            (None, None) => return Ok(()),
        };
        match running {
            Some(event) if event.is_ordered_by_lock(place.object())? => {
                self.request_in_order_of_calls(place, action)
            }
            _ => self.request(running, place, action),
        }
    }

    /// Frees an object. If it `was_made`, its destructor runs at once, unless its event may be
    /// running on another thread. Then it runs when the revision ends.
    #[inline(always)]
    pub fn free(&self, running: Option<&Running>, address: *const u8, was_made: bool) -> Result {
        let place = self.model.store.find(address)?;
        let object = place.object();
        let must_wait = was_made
            && match running {
                Some(running) => running.is_due(object) && !running.is_event_of(object),
                None => !self.caller_is_alone() && !matches!(self.origin(), Origin::Worker(_)),
            };
        let life = if must_wait { Life::FreedWhileDue } else { Life::Destroying };
        if !object.change_life([Life::Alive, Life::FreedLazily], life) {
            return Err(place.was_freed_twice());
        }
        if must_wait {
            return self.request(running, place, Action::Destroy);
        }
        let destroyed = destroy(place, was_made);
        self.request(running, place, Action::Release).and(destroyed)
    }

    /// An object's pending time. An event sees the one that it had when the revision began.
    #[inline]
    pub fn time_of(&self, running: Option<&Running>, address: *const u8) -> Result<Time> {
        let object = self.find(running, address)?.object();
        if let Some(running) = running {
            return Ok(running.time_of(object));
        }
        if self.caller_is_alone() {
            self.apply_logs()?;
        }
        Ok(object.time())
    }

    fn apply_logs(&self) -> Result {
        self.engine.with(|engine| self.apply_logs_to(engine))
    }

    fn apply_logs_to(&self, engine: &mut Engine) -> Result {
        let applied = engine.apply_logs(&self.shared_log, &self.model.store, self.present());
        // Requests were lost, so the run must not go on even if the caller does.
        applied.inspect_err(|error| {
            self.world.fail(error.clone());
            context::with(context::Context::account_for_failure);
        })
    }
}

/// Runs the destructor of an object that `was_made`. The caller has changed its life to
/// [`Life::Destroying`], and holds no lock, since a destructor may free, allocate and schedule.
#[inline]
fn destroy(place: Place, was_made: bool) -> Result {
    let object = place.object();
    // SAFETY: the object is of this type, and only one caller can have changed its life.
    let destroyed = was_made.then(|| unsafe { place.class().code().destroy(object.address()) });
    object.set_life(Life::Destroyed);
    destroyed.unwrap_or(Ok(()))
}

impl EventSource for Objects {
    /// Applies the logs and runs the destructors that waited, until those ask for nothing more.
    fn settle(&self, driver: &Driver) -> Result<bool> {
        let mut has_destroyed = false;
        loop {
            let places = self.engine.with(|engine| {
                self.apply_logs_to(engine).map(|()| engine.take_objects_to_destroy())
            })?;
            if places.is_empty() {
                return driver.check().map(|()| has_destroyed);
            }
            has_destroyed = true;
            for place in places {
                let freed = [Life::FreedLazily, Life::FreedWhileDue];
                if place.object().change_life(freed, Life::Destroying) {
                    let destroyed = destroy(place, true);
                    self.shared_log.with(|log| log.push(place, Action::Release))?;
                    destroyed?;
                }
            }
        }
    }

    fn earliest(&self, _: &Driver) -> Result<Option<Revision>> {
        let time = self.engine.with(Engine::earliest)?;
        Ok((time != ASLEEP).then(|| revision_at(time)))
    }

    fn confirm(&self, _: &Driver, revision: Revision) -> Result<bool> {
        let (time, store) = (time_from(revision), &self.model.store);
        self.engine.with(|engine| engine.collect(time, self.present(), store))
    }

    fn run(&self, driver: &Driver) -> Result {
        self.settle(driver)?;
        let (clock, before) = (self.world.revision(), self.present());
        let now = time_from(clock);
        if revision_at(now) != clock || !before.allows(now) {
            return Ok(());
        }
        self.floor.store(now + 1, Relaxed);
        self.engine.with(|engine| {
            // What is left of earlier revisions was cancelled, or else it is an error.
            loop {
                let time = engine.earliest()?;
                if time > now {
                    return Ok(());
                }
                if engine.collect(time, before, &self.model.store)? {
                    let owner = ptr::from_ref(self).expose_provenance();
                    return engine.run(driver, &self.model, self.present(), owner);
                }
            }
        })?;
        self.settle(driver).map(drop)
    }
}
