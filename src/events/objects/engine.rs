//! The schedule of all objects: it finds the next revision, runs it, and applies the logs.

use super::backlog::Backlog;
use super::calendar::{Calendar, Entry};
use super::due::Due;
use super::log::{Action, Log, Request};
use super::object::{Life, Object, Ordinal};
use super::order::Order;
use super::place::Place;
use super::running::RevisionContext;
use super::store::Store;
use super::time::{ASLEEP, Present, Time};
use super::worker::{Model, WorkerState};
use crate::Result;
use crate::events::sharing::SharingPolicy;
use crate::fallible::{make_room, try_collect, try_push};
use crate::sync::Monitor;
use crate::world::{Disjoint, Driver};
use crossbeam_utils::CachePadded;
use std::mem::take;

/// How many steps before its turn an object is fetched from memory.
const LOOK_AHEAD: usize = 48;
/// The calendars are made afresh when they have so many entries for each ordinal, most of them
/// cancelled. That bounds their memory, and costs less than a step for each cancelled event.
const MOST_ENTRIES_PER_ORDINAL: usize = 3;

pub(super) struct Engine {
    order: Order,
    states: Vec<CachePadded<WorkerState>>,
    /// The last time whose entries were taken from the calendars.
    taken: Time,
    /// The ordinals that are due at that time, unless they have run.
    due: Due,
    /// An entry could not be added, so the calendars are to be made afresh from the objects' times.
    must_rebuild: bool,
    sharing: SharingPolicy,
    backlog: Backlog,
    /// Objects that were destroyed, and wait for all other requests to be applied.
    released: Vec<Place>,
    /// Objects whose destructors are still to run.
    to_destroy: Vec<Place>,
}

impl Engine {
    pub fn new(workers: usize) -> Result<Self> {
        Ok(Self {
            order: Order::default(),
            states: try_collect((0..workers).map(|_| WorkerState::new().into()))?,
            taken: 0,
            due: Due::default(),
            must_rebuild: false,
            sharing: SharingPolicy::default(),
            backlog: Backlog::default(),
            released: Vec::new(),
            to_destroy: Vec::new(),
        })
    }

    fn calendars(&mut self) -> impl Iterator<Item = &mut Calendar> {
        self.states.iter_mut().map(|state| state.calendar())
    }

    /// The first time at which an event may be due, or [`ASLEEP`].
    pub fn earliest(&mut self) -> Result<Time> {
        if self.must_rebuild {
            self.rebuild_calendars()?;
        }
        if self.due.len() > 0 {
            return Ok(self.taken);
        }
        Ok(self.calendars().map(|calendar| calendar.earliest()).fold(ASLEEP, Time::min))
    }

    #[cold]
    fn rebuild_calendars(&mut self) -> Result {
        self.calendars().for_each(|calendar| *calendar = Calendar::default());
        self.due.clear();
        let (objects, calendar) = (self.order.objects(), self.states[0].calendar());
        for (ordinal, object) in objects.iter().enumerate() {
            if let Some(Some(later)) = objects.get(ordinal + LOOK_AHEAD) {
                later.prefetch();
            }
            if let Some(time) = object.map(Object::time).filter(|&time| time != ASLEEP) {
                calendar.push(time, Entry::single(ordinal as Ordinal))?;
            }
        }
        self.must_rebuild = false;
        Ok(())
    }

    /// Collects what is due at the time that [`Self::earliest`] gave, and says whether anything is.
    pub fn collect(&mut self, time: Time, present: Present, store: &Store) -> Result<bool> {
        self.taken = time;
        if self.calendars().any(|calendar| calendar.earliest() == time) {
            self.due.cover(&self.order)?;
            self.states.iter_mut().for_each(|state| state.calendar().take(time, &mut self.due));
            self.due.list(&self.order)?;
        }
        let Some(first) = self.due.first() else { return Ok(false) };
        if !present.allows(time) {
            let object = self.order.objects()[first as usize].expect("it is due");
            return Err(present.missed(time, store.find(object.address())?));
        }
        Ok(true)
    }

    /// Runs the events that [`Self::collect`] has found. See [`RevisionContext`] for `owner`.
    pub fn run(
        &mut self,
        driver: &Driver,
        model: &Model,
        present: Present,
        owner: usize,
    ) -> Result {
        let Self { order, states, taken, due, sharing, .. } = self;
        sharing.run(driver.loop_workers(), due.len(), |workers| {
            let batches = due.make_batches(workers)?;
            let revision =
                RevisionContext { owner, now: *taken, present, due, is_shared: workers > 1 };
            let states = Disjoint::new(states);
            let run_range = |worker: u32, range| {
                // SAFETY: a worker runs one range at a time.
                let state = unsafe { states.get_mut(worker as usize) };
                state.run(model, &revision, order.objects(), range)
            };
            match workers {
                1 => driver.run_alone(|| run_range(0, 0..batches)),
                _ => driver.parallel_for(batches, run_range),
            }
        })?;
        due.clear();
        driver.check()
    }

    /// Applies all requests. After an error, some are lost.
    pub fn apply_logs(
        &mut self,
        shared_log: &Monitor<Log>,
        store: &Store,
        present: Present,
    ) -> Result {
        self.backlog.gather(self.states.iter_mut().map(|state| &mut **state), shared_log)?;
        if self.backlog.is_empty() {
            return Ok(());
        }
        self.released.clear();
        let backlog = take(&mut self.backlog);
        backlog.in_order().try_for_each(|requests| self.apply(requests, present))?;
        self.backlog = backlog;
        self.release(store)
    }

    fn apply(&mut self, requests: &[Request], present: Present) -> Result {
        for (index, &Request { place, action }) in requests.iter().enumerate() {
            if let Some(later) = requests.get(index + LOOK_AHEAD) {
                later.place.object().prefetch();
            }
            let object = place.object();
            if object.life() == Life::Vacant {
                return Err(place.was_freed());
            }
            match action {
                Action::Add => {
                    let ordinal = self.order.add(place.class(), object)?;
                    // It has a time already if it was handed to an event with an earlier turn.
                    self.toggle(object.time(), ordinal);
                }
                Action::SetEvent(event) => object.set_event(event),
                // The time is checked again, since the clock does not wait for other threads.
                Action::SetTime(time) => self.set_time(object, present.check(time, place)?),
                Action::SetEventAndTime(event, time) => {
                    object.set_event(event);
                    self.set_time(object, present.check(time, place)?);
                }
                Action::Destroy => try_push(&mut self.to_destroy, place)?,
                Action::Release => {
                    make_room(&mut self.released, 1)?;
                    self.released.push(place);
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn set_time(&mut self, object: Object, time: Time) {
        if let Some(ordinal) = object.ordinal() {
            self.toggle(object.time(), ordinal);
            self.toggle(time, ordinal);
        }
        object.set_time(time);
    }

    /// Adds an event to the calendars, or cancels one that they have.
    #[inline(always)]
    fn toggle(&mut self, time: Time, ordinal: Ordinal) {
        if time != ASLEEP && !self.must_rebuild {
            // An earlier time than that of the ordinals in `due` means that those have to go back.
            self.must_rebuild = (time < self.taken && self.due.len() > 0)
                || self.states[0].calendar().push(time, Entry::single(ordinal)).is_err();
        }
    }

    /// Takes back the ordinals and the memory of destroyed objects. It comes after all other
    /// requests, so that a free beats any time.
    fn release(&mut self, store: &Store) -> Result {
        for index in 0..self.released.len() {
            if let Some(later) = self.released.get(index + LOOK_AHEAD) {
                later.object().prefetch();
            }
            let (place, object) = (self.released[index], self.released[index].object());
            self.set_time(object, ASLEEP);
            self.order.remove(place.class(), object)?;
            if let Some(id) = place.id() {
                // SAFETY: the object was of this type.
                unsafe { place.class().code().forget(object.address(), id) };
            }
        }
        let entries: usize = self.calendars().map(|calendar| calendar.len()).sum();
        self.must_rebuild |= entries > MOST_ENTRIES_PER_ORDINAL * self.order.objects().len();
        store.give_back(&self.released)
    }

    /// The objects whose destructors are to run now, in the order of their ordinals.
    pub fn take_objects_to_destroy(&mut self) -> Vec<Place> {
        let mut places = take(&mut self.to_destroy);
        places.sort_unstable_by_key(|place| place.object().ordinal());
        places
    }
}
