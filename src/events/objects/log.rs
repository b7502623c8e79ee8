//! Requests that wait for the end of a revision.

use super::event_table::EventNumber;
use super::place::Place;
use super::store::{Handfuls, Store};
use super::time::Time;
use crate::Result;
use crate::fallible::make_room;

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Give a new object its rank.
    Enrol,
    SetEvent(EventNumber),
    SetTime(Time),
    SetEventAndTime(EventNumber, Time),
    /// Run the object's destructor, unless someone has by then.
    Destroy,
    /// Take back the rank and the memory of an object that was destroyed.
    Release,
}

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub place: Place,
    pub action: Action,
}

/// The requests of one worker's events, or those that all threads write to under a lock.
#[derive(Default)]
pub(super) struct Log {
    requests: Vec<Request>,
    /// Only a worker keeps places at hand.
    handfuls: Option<Handfuls>,
}

impl Log {
    pub fn of_worker() -> Self {
        Self { requests: Vec::new(), handfuls: Some(Handfuls::default()) }
    }

    #[inline(always)]
    pub fn push(&mut self, place: Place, action: Action) -> Result {
        make_room(&mut self.requests, 1)?;
        self.requests.push(Request { place, action });
        Ok(())
    }

    /// Takes a place for a new object, and asks for its rank.
    #[inline]
    pub fn allocate(&mut self, store: &Store, class: usize, id: i32) -> Result<Place> {
        make_room(&mut self.requests, 1)?;
        let place = match &mut self.handfuls {
            Some(handfuls) => store.take_from(handfuls, class)?,
            None => store.take(class)?,
        };
        place.occupy(id);
        self.push(place, Action::Enrol).map(|()| place)
    }

    #[inline]
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// Exchanges the requests for an empty list, whose memory is then used for the next ones.
    pub fn swap_requests(&mut self, empty: &mut Vec<Request>) {
        debug_assert!(empty.is_empty());
        std::mem::swap(&mut self.requests, empty);
    }
}
