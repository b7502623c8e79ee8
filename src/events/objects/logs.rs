//! What was asked for objects, and how it reaches the engine.

use super::class::EventFn;
use super::place::{Life, Place};
use super::running::Entry;
use super::store::{Handfuls, Store};
use crate::Result;
use crate::events::engine::Engine;
use crate::events::time::{Present, Time};
use crate::events::{Agent, Birth, Next};
use crate::fallible::try_push;
use crate::sync::Monitor;
use crate::world::Revision;
use crossbeam_utils::CachePadded;
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Make the object's agent, asleep.
    Enrol,
    SetEvent(EventFn),
    SetTime(Time),
    /// Run the object's destructor, unless someone has by then.
    Destroy,
    /// Free the agent and the memory of an object that was destroyed.
    Release,
}

/// The event that makes a call.
#[derive(Clone, Copy)]
pub(super) struct Asker {
    pub agent: Agent,
    pub worker: u32,
}

#[derive(Clone, Copy)]
struct Request {
    /// The asker, and then the request's place in its log.
    order: (Agent, usize),
    place: Place,
    action: Action,
}

#[derive(Default)]
struct Log {
    requests: Vec<Request>,
    handfuls: Handfuls,
}

#[derive(Default)]
struct Backlog {
    /// The requests that are being applied. It keeps its memory from one time to the next.
    requests: Vec<Request>,
    released: Vec<Place>,
    /// Objects whose destructors are still to run, in order.
    doomed: Vec<Place>,
}

pub(super) struct Logs {
    /// One for the events of each worker, and a last one for all other callers.
    logs: Vec<CachePadded<Monitor<Log>>>,
    has_requests: CachePadded<AtomicBool>,
    backlog: Monitor<Backlog>,
}

impl Logs {
    pub fn new(workers: usize) -> Self {
        let logs = (0..=workers).map(|_| CachePadded::default()).collect();
        Self { logs, has_requests: CachePadded::default(), backlog: Monitor::default() }
    }

    /// Logs the actions on the place that `choose` gives, and says how long that log now is.
    #[inline]
    fn write(
        &self,
        asker: Option<Asker>,
        actions: impl Iterator<Item = Action>,
        choose: impl FnOnce(&mut Handfuls) -> Result<Place>,
    ) -> Result<(Place, usize)> {
        let (agent, log) = match asker {
            Some(Asker { agent, worker }) => (agent, worker as usize),
            None => (Agent(u64::MAX), self.logs.len() - 1),
        };
        self.logs[log].with(|Log { requests, handfuls }| {
            requests.try_reserve(actions.size_hint().1.unwrap_or(0))?;
            let place = choose(handfuls)?;
            for action in actions {
                requests.push(Request { order: (agent, requests.len()), place, action });
            }
            if !self.has_requests.load(Relaxed) {
                self.has_requests.store(true, Relaxed);
            }
            Ok((place, requests.len()))
        })
    }

    /// Gives the length of the caller's log.
    #[inline]
    pub fn ask(
        &self,
        asker: Option<Asker>,
        place: Place,
        actions: impl IntoIterator<Item = Action>,
    ) -> Result<usize> {
        self.write(asker, actions.into_iter(), |_| Ok(place)).map(|(_, length)| length)
    }

    /// Takes a place for a new object, and asks for its agent.
    pub fn enrol(&self, asker: Option<Asker>, store: &Store, class: u32, id: i32) -> Result<Place> {
        let choose = |handfuls: &mut _| store.take(class, handfuls).inspect(|it| it.occupy(id));
        self.write(asker, [Action::Enrol].into_iter(), choose).map(|(place, _)| place)
    }

    pub fn has_requests(&self) -> bool {
        self.has_requests.load(Relaxed)
    }

    /// The objects that [`Self::apply`] has left to be destroyed.
    pub fn take_doomed(&self) -> Vec<Place> {
        self.backlog.with(|backlog| take(&mut backlog.doomed))
    }

    /// Applies all requests, in the order of their askers. After an error, some are lost.
    pub fn apply(&self, engine: &mut Engine, store: &Store, clock: Revision) -> Result {
        self.backlog.with(|Backlog { requests, released, doomed }| {
            self.gather(requests)?;
            released.clear();
            // Births come first, since an event can hand its new object to one with an earlier turn.
            for request in requests.iter().filter(|it| matches!(it.action, Action::Enrol)) {
                make_agent(engine, clock, request.place)?;
            }
            let present = engine.present(clock);
            for &Request { place, action, .. } in &*requests {
                match action {
                    Action::Enrol => {}
                    Action::SetEvent(event) => set_event(engine, place, event),
                    Action::SetTime(time) => set_time(engine, &present, place, time)?,
                    Action::Destroy => try_push(doomed, place)?,
                    Action::Release => try_push(released, place)?,
                }
            }
            released.iter().for_each(|&place| free_agent(engine, place));
            engine.agents.trim();
            engine.lanes.limit_stale(&engine.agents);
            store.give_back(released)
        })
    }

    fn gather(&self, all: &mut Vec<Request>) -> Result {
        self.has_requests.store(false, Relaxed);
        all.clear();
        for log in &self.logs {
            log.with(|log| {
                all.try_reserve(log.requests.len()).map(|()| all.append(&mut log.requests))
            })?;
        }
        all.sort_unstable_by_key(|request| request.order);
        Ok(())
    }
}

fn make_agent(engine: &mut Engine, clock: Revision, place: Place) -> Result {
    let birth = Birth { agent_type: place.class().number, callback: 0, first: Next::SLEEP };
    // SAFETY: the data of every type in this engine is an entry.
    let agent = unsafe {
        engine.allocate(clock, birth, |_, data, _| {
            data.cast::<Entry>().write(Entry::new(place.object()));
            Ok(())
        })
    }?;
    place.set_agent(agent);
    Ok(())
}

// Only a thread of the host's own can have asked for an agent that is gone by now. The two
// functions below then do nothing, as if it had asked a moment earlier.

fn set_event(engine: &mut Engine, place: Place, event: EventFn) {
    let agent = place.agent();
    if let Some(block) = engine.agents.find(agent) {
        // SAFETY: the data is an entry, and no event runs while the engine is borrowed.
        unsafe { &mut *block.data(agent.index()).cast::<Entry>() }.set_event(event);
    }
}

fn set_time(engine: &mut Engine, present: &Present, place: Place, time: Time) -> Result {
    // The clock may have moved on since such a thread asked.
    if time < present.earliest {
        checked_time(present, place, Next::of(time))?;
    }
    let agent = place.agent();
    if let Some(block) = engine.agents.find(agent) {
        block.slots[agent.index()].set_time(time);
        engine.lanes.schedule(agent.slot(), time);
    }
    Ok(())
}

fn free_agent(engine: &mut Engine, place: Place) {
    debug_assert!(place.life() == Life::Destroyed);
    // It has none if memory ran out for its birth.
    if engine.agents.find(place.agent()).is_some() {
        engine.agents.free(place.agent().slot());
    }
    if let Some(id) = place.id() {
        // SAFETY: the object was of this type.
        unsafe { place.class().code.forget(place.object(), id) };
    }
}

/// The time that `next` stands for, or an error that names the object.
#[inline]
pub(super) fn checked_time(present: &Present, place: Place, next: Next) -> Result<Time> {
    match present.time(next) {
        Some(time) => Ok(time),
        None => present.check(next, place.agent(), &place.type_and_identity()),
    }
}
