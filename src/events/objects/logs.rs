//! What was asked for objects, and how it reaches the engine.

use super::class::EventFn;
use super::entry::Entry;
use super::place::{Life, Place};
use super::store::{Handfuls, Store};
use crate::Result;
use crate::events::due::LOOK_AHEAD;
use crate::events::engine::Engine;
use crate::events::time::{Present, Time};
use crate::events::{Agent, Birth, Next};
use crate::fallible::try_push;
use crate::sync::Monitor;
use crate::world::Revision;
use crossbeam_utils::CachePadded;
use std::cell::UnsafeCell;
use std::mem::{swap, take};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Make the object's agent, asleep.
    Enrol,
    SetEvent(EventFn),
    Schedule(Option<EventFn>, Time),
    /// Run the object's destructor, unless someone has by then.
    Destroy,
    /// Free the agent and the memory of an object that was destroyed.
    Release,
}

/// The event that makes a call.
#[derive(Clone, Copy)]
pub(super) struct Asker {
    agent: Agent,
    worker: u32,
}

impl Asker {
    /// # Safety
    /// Only this worker may use the result, and only in the revision that it is running.
    #[inline]
    pub unsafe fn new(agent: Agent, worker: u32) -> Self {
        Self { agent, worker }
    }

    #[inline]
    pub fn agent(self) -> Agent {
        self.agent
    }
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

/// The log of one worker's events. It has no lock, which would make each call wait for the cache
/// misses of the one before.
#[derive(Default)]
struct WorkerLog(UnsafeCell<Log>);

// SAFETY: only its worker uses it in a revision, and only the holder of the engine between them.
unsafe impl Sync for WorkerLog {}

pub(super) struct Logs {
    of_events: Vec<CachePadded<WorkerLog>>,
    of_other_callers: Monitor<Log>,
    has_requests: CachePadded<AtomicBool>,
    backlog: Monitor<Backlog>,
}

impl Logs {
    pub fn new(workers: usize) -> Self {
        Self {
            of_events: (0..workers).map(|_| CachePadded::default()).collect(),
            of_other_callers: Monitor::default(),
            has_requests: CachePadded::default(),
            backlog: Monitor::default(),
        }
    }

    /// Logs an action on the place that `choose` gives, and says how long that log now is.
    #[inline]
    fn write(
        &self,
        asker: Option<Asker>,
        action: Action,
        choose: impl FnOnce(&mut Handfuls) -> Result<Place>,
    ) -> Result<(Place, usize)> {
        let write = |agent, Log { requests, handfuls }: &mut Log| {
            requests.try_reserve(1)?;
            let place = choose(handfuls)?;
            requests.push(Request { order: (agent, requests.len()), place, action });
            if !self.has_requests.load(Relaxed) {
                self.has_requests.store(true, Relaxed);
            }
            Ok((place, requests.len()))
        };
        let Some(Asker { agent, worker }) = asker else {
            return self.of_other_callers.with(|log| write(Agent(u64::MAX), log));
        };
        // SAFETY: an asker is used only by its worker, in a revision, and `write` calls no host code.
        write(agent, unsafe { &mut *self.of_events[worker as usize].0.get() })
    }

    /// Gives the length of the caller's log.
    #[inline]
    pub fn ask(&self, asker: Option<Asker>, place: Place, action: Action) -> Result<usize> {
        self.write(asker, action, |_| Ok(place)).map(|(_, length)| length)
    }

    /// Takes a place for a new object, and asks for its agent.
    pub fn enrol(&self, asker: Option<Asker>, store: &Store, class: u32, id: i32) -> Result<Place> {
        let choose = |handfuls: &mut _| store.take(class, handfuls).inspect(|it| it.occupy(id));
        self.write(asker, Action::Enrol, choose).map(|(place, _)| place)
    }

    pub fn has_requests(&self) -> bool {
        self.has_requests.load(Relaxed)
    }

    /// The objects that [`Self::apply`] has left to be destroyed.
    pub fn take_doomed(&self) -> Vec<Place> {
        self.backlog.with(|backlog| take(&mut backlog.doomed))
    }

    /// Applies all requests, in the order of their askers. After an error, some are lost.
    ///
    /// # Safety
    /// `engine` must be the one whose events write these logs.
    pub unsafe fn apply(&self, engine: &mut Engine, store: &Store, clock: Revision) -> Result {
        self.backlog.with(|Backlog { requests, released, doomed }| {
            // SAFETY: no revision runs while the engine is borrowed.
            unsafe { self.gather(requests) }?;
            released.clear();
            // Births come first, since an event can hand its new object to one with an earlier turn.
            for request in requests.iter().filter(|it| matches!(it.action, Action::Enrol)) {
                make_agent(engine, clock, request.place)?;
            }
            let present = engine.present(clock);
            for (at, &Request { place, action, .. }) in requests.iter().enumerate() {
                // A record is fetched first, since it has the slot that is fetched next.
                requests.get(at + LOOK_AHEAD).inspect(|later| later.place.prefetch());
                let sooner = requests.get(at + LOOK_AHEAD / 2);
                sooner.inspect(|later| engine.agents.prefetch(later.place.agent().slot()));
                match action {
                    Action::Enrol => {}
                    Action::SetEvent(event) => set_event(engine, place, event),
                    Action::Schedule(event, time) => {
                        event.inspect(|&event| set_event(engine, place, event));
                        set_time(engine, &present, place, time)?;
                    }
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

    /// # Safety
    /// No revision may be running.
    unsafe fn gather(&self, all: &mut Vec<Request>) -> Result {
        self.has_requests.store(false, Relaxed);
        all.clear();
        let mut add = |Log { requests, .. }: &mut Log| -> Result {
            if all.is_empty() && !requests.is_empty() {
                swap(all, requests);
            }
            all.try_reserve(requests.len())?;
            all.append(requests);
            Ok(())
        };
        // SAFETY: promised by the caller.
        self.of_events.iter().try_for_each(|log| add(unsafe { &mut *log.0.get() }))?;
        self.of_other_callers.with(add)?;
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
