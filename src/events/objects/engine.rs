//! The schedule of all objects: it finds the next revision, runs it, and applies the logs.

use super::calendar::{Calendar, Entry};
use super::due::Due;
use super::lane::{Lane, Model};
use super::log::{Action, Log, Request};
use super::object::{Life, Object, Rank};
use super::place::Place;
use super::ranks::Ranks;
use super::running::Scene;
use super::store::Store;
use super::time::{ASLEEP, Present, Time};
use crate::Result;
use crate::events::pace::Pace;
use crate::fallible::{make_room, try_collect, try_push};
use crate::sync::Monitor;
use crate::world::{Disjoint, Driver};
use crossbeam_utils::CachePadded;
use std::mem::take;
use std::ops::Range;

/// How many steps before its turn an object is fetched from memory.
const LOOK_AHEAD: usize = 48;
/// The calendars are made afresh when they have so many entries for each rank, most of them
/// cancelled. That bounds their memory, and costs less than a step for each cancelled event.
const MOST_ENTRIES_PER_RANK: usize = 3;

/// The requests that one range of events made: its first batch, its lane, and their indices there.
type Chapter = (usize, usize, Range<usize>);

pub(super) struct Engine {
    ranks: Ranks,
    lanes: Vec<CachePadded<Lane>>,
    /// The last time whose entries were taken from the calendars.
    taken: Time,
    /// The ranks that are due at that time, unless they have run.
    due: Due,
    /// An entry could not be added, so the calendars are to be made afresh from the objects' times.
    must_rebuild: bool,
    pace: Pace,
    /// The requests that are being applied: a list for each lane, and the shared one. These
    /// and the next two lists are kept only for their memory.
    requests: Vec<Vec<Request>>,
    chapters: Vec<Chapter>,
    released: Vec<Place>,
    /// Objects whose destructors are still to run.
    to_destroy: Vec<Place>,
}

impl Engine {
    pub fn new(workers: usize) -> Result<Self> {
        Ok(Self {
            ranks: Ranks::default(),
            lanes: try_collect((0..workers).map(|_| Lane::new().into()))?,
            taken: 0,
            due: Due::default(),
            must_rebuild: false,
            pace: Pace::default(),
            requests: try_collect((0..=workers).map(|_| Vec::new()))?,
            chapters: Vec::new(),
            released: Vec::new(),
            to_destroy: Vec::new(),
        })
    }

    fn calendars(&mut self) -> impl Iterator<Item = &mut Calendar> {
        self.lanes.iter_mut().map(|lane| lane.calendar())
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
        let (objects, calendar) = (self.ranks.objects(), self.lanes[0].calendar());
        for (rank, object) in objects.iter().enumerate() {
            if let Some(Some(later)) = objects.get(rank + LOOK_AHEAD) {
                later.prefetch();
            }
            if let Some(time) = object.map(Object::time).filter(|&time| time != ASLEEP) {
                calendar.push(time, Entry::single(rank as Rank))?;
            }
        }
        self.must_rebuild = false;
        Ok(())
    }

    /// Collects what is due at the time that [`Self::earliest`] gave, and says whether anything is.
    pub fn collect(&mut self, time: Time, present: Present, store: &Store) -> Result<bool> {
        self.taken = time;
        if self.calendars().any(|calendar| calendar.earliest() == time) {
            self.due.cover(&self.ranks)?;
            self.lanes.iter_mut().for_each(|lane| lane.calendar().take(time, &mut self.due));
            self.due.list(&self.ranks)?;
        }
        let Some(first) = self.due.first() else { return Ok(false) };
        if !present.allows(time) {
            let object = self.ranks.objects()[first as usize].expect("it is due");
            return Err(present.missed(time, store.find(object.address())?));
        }
        Ok(true)
    }

    /// Runs the events that [`Self::collect`] has found. See [`Scene`] for `owner`.
    pub fn run(
        &mut self,
        driver: &Driver,
        model: &Model,
        present: Present,
        owner: usize,
    ) -> Result {
        let Self { ranks, lanes, taken, due, pace, .. } = self;
        pace.run(driver.loop_workers(), due.len(), |workers| {
            let batches = due.make_batches(workers)?;
            let scene = Scene { owner, now: *taken, present, due, is_shared: workers > 1 };
            let lanes = Disjoint::new(lanes);
            let run_range = |worker: u32, range| {
                // SAFETY: a worker runs one range at a time.
                let lane = unsafe { lanes.get_mut(worker as usize) };
                lane.run(model, &scene, ranks.objects(), range)
            };
            match workers {
                1 => driver.run_alone(|| run_range(0, 0..batches)),
                _ => driver.parallel_for(batches, run_range),
            }
        })?;
        due.clear();
        driver.check()
    }

    /// Applies the requests of events, in the order of their ranks, and then the shared log.
    /// After an error, some are lost.
    pub fn apply_logs(
        &mut self,
        shared_log: &Monitor<Log>,
        store: &Store,
        present: Present,
    ) -> Result {
        let (mut requests, mut chapters) = (take(&mut self.requests), take(&mut self.chapters));
        let outcome = self.gather(shared_log, &mut requests, &mut chapters).and_then(|()| {
            for (_, list, range) in &chapters {
                self.apply(&requests[*list][range.clone()], present)?;
            }
            if chapters.is_empty() { Ok(()) } else { self.release(store) }
        });
        requests.iter_mut().for_each(Vec::clear);
        chapters.clear();
        (self.requests, self.chapters) = (requests, chapters);
        self.released.clear();
        outcome
    }

    /// Takes the requests from all logs, and lists their chapters in order.
    fn gather(
        &mut self,
        shared_log: &Monitor<Log>,
        requests: &mut [Vec<Request>],
        chapters: &mut Vec<Chapter>,
    ) -> Result {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            lane.swap_requests(&mut requests[index], |first_batch, range| {
                try_push(chapters, (first_batch, index, range))
            })?;
        }
        chapters.sort_unstable_by_key(|&(first_batch, ..)| first_batch);
        let last = self.lanes.len();
        shared_log.with(|log| log.swap_requests(&mut requests[last]));
        match requests[last].len() {
            0 => Ok(()),
            len => try_push(chapters, (usize::MAX, last, 0..len)),
        }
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
                Action::Enrol => {
                    let rank = self.ranks.add(place.class(), object)?;
                    // It has a time already if it was handed to an event with an earlier turn.
                    self.toggle(object.time(), rank);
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
        if let Some(rank) = object.rank() {
            self.toggle(object.time(), rank);
            self.toggle(time, rank);
        }
        object.set_time(time);
    }

    /// Adds an event to the calendars, or cancels one that they have.
    #[inline(always)]
    fn toggle(&mut self, time: Time, rank: Rank) {
        if time != ASLEEP && !self.must_rebuild {
            // An earlier time than that of the ranks in `due` means that those have to go back.
            self.must_rebuild = (time < self.taken && self.due.len() > 0)
                || self.lanes[0].calendar().push(time, Entry::single(rank)).is_err();
        }
    }

    /// Takes back the ranks and the memory of destroyed objects. It comes after all other requests,
    /// so that a free beats any time.
    fn release(&mut self, store: &Store) -> Result {
        for index in 0..self.released.len() {
            if let Some(later) = self.released.get(index + LOOK_AHEAD) {
                later.object().prefetch();
            }
            let (place, object) = (self.released[index], self.released[index].object());
            self.set_time(object, ASLEEP);
            self.ranks.remove(place.class(), object)?;
            if let Some(id) = place.id() {
                // SAFETY: the object was of this type.
                unsafe { place.class().code().forget(object.address(), id) };
            }
        }
        let entries: usize = self.calendars().map(|calendar| calendar.len()).sum();
        self.must_rebuild |= entries > MOST_ENTRIES_PER_RANK * self.ranks.objects().len();
        store.give_back(&self.released)
    }

    /// The objects whose destructors are to run now, in the order of their ranks.
    pub fn take_objects_to_destroy(&mut self) -> Vec<Place> {
        let mut places = take(&mut self.to_destroy);
        places.sort_unstable_by_key(|place| place.object().rank());
        places
    }
}
