//! Requests that wait for the end of a revision.

use super::event_table::EventNumber;
use super::place::Place;
use super::store::{ReservedPlaces, Store};
use super::time::Time;
use crate::Result;
use crate::fallible::make_room;

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Give a new object its ordinal.
    Add,
    SetEvent(EventNumber),
    SetTime(Time),
    SetEventAndTime(EventNumber, Time),
    /// Run the object's destructor, unless someone has by then.
    Destroy,
    /// Take back the ordinal and the memory of an object that was destroyed.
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
    reserved: Option<ReservedPlaces>,
}

impl Log {
    pub fn of_worker() -> Self {
        Self { requests: Vec::new(), reserved: Some(ReservedPlaces::default()) }
    }

    #[inline(always)]
    pub fn push(&mut self, place: Place, action: Action) -> Result {
        make_room(&mut self.requests, 1)?;
        self.requests.push(Request { place, action });
        Ok(())
    }

    /// Takes a place for a new object, and asks for its ordinal.
    #[inline]
    pub fn allocate(&mut self, store: &Store, class: usize, id: i32) -> Result<Place> {
        make_room(&mut self.requests, 1)?;
        let place = match &mut self.reserved {
            Some(reserved) => store.take_from(reserved, class)?,
            None => store.take(class)?,
        };
        place.occupy(id);
        self.push(place, Action::Add).map(|()| place)
    }

    #[inline]
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// Empties the log into `list`, in place of what that had. The two exchange their memory.
    pub fn move_requests_to(&mut self, list: &mut Vec<Request>) {
        list.clear();
        std::mem::swap(&mut self.requests, list);
    }
}
