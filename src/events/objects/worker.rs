//! One worker's share of a revision: it has the host run events, and files their answers.

use super::calendar::{Calendar, Entry};
use super::due::{BATCH, Group};
use super::event_table::{EventFn, EventTable};
use super::log::{Action, Log, Request};
use super::object::{Life, Object, Ordinal};
use super::running::{RevisionContext, Running};
use super::store::Store;
use super::time::{ASLEEP, FREE, Time};
use crate::advice::{CACHE_LINE, prefetch};
use crate::fallible::try_push;
use crate::{Error, Result};
use std::cell::Cell;
use std::ops::Range;
use std::ptr;

const ADDRESSES_PER_LINE: usize = CACHE_LINE / size_of::<Object>();

/// The events that the host is to run, in order. The loop is the host's, since a call across the
/// interface for each would cost as much as a short event. `wg_object_turns` describes the fields.
#[repr(C)]
pub(crate) struct Turns {
    count: usize,
    objects: *const Option<Object>,
    upcoming: *const Option<Object>,
    events: *const Option<EventFn>,
    answers: *mut Time,
    current: Cell<*mut u8>,
}

/// The host's loop over some turns.
pub(crate) type RunEvents = Box<dyn Fn(&Turns) -> Result + Send + Sync>;

/// What the host has defined and allocated. Any thread may use it.
pub(super) struct Model {
    pub run_events: RunEvents,
    pub events: EventTable,
    pub store: Store,
}

/// Objects that are due, and their ordinals.
struct Batch {
    len: usize,
    /// It is one whole group, so that its ordinals count up from the first.
    is_whole_group: bool,
    ordinals: [Ordinal; BATCH],
    objects: [Option<Object>; BATCH],
}

impl Batch {
    const EMPTY: Self =
        Self { len: 0, is_whole_group: false, ordinals: [0; BATCH], objects: [None; BATCH] };

    /// Lists the ordinals of these groups, and asks for their objects' addresses.
    #[inline(always)]
    fn list_ordinals(&mut self, groups: &[Group], by_ordinal: &[Option<Object>]) {
        let fetch_address =
            |ordinal: Ordinal| prefetch(by_ordinal.as_ptr().wrapping_add(ordinal as usize));
        self.is_whole_group = groups.first().is_some_and(|group| group.len() == BATCH);
        if self.is_whole_group {
            let first = groups[0].first();
            self.len = BATCH;
            self.ordinals = std::array::from_fn(|index| first + index as Ordinal);
            (first..first + BATCH as Ordinal).step_by(ADDRESSES_PER_LINE).for_each(fetch_address);
            return;
        }
        let mut len = 0;
        for group in groups {
            for ordinal in group.ordinals() {
                self.ordinals[len % BATCH] = ordinal;
                fetch_address(ordinal);
                len += 1;
            }
        }
        self.len = len;
    }

    #[inline(always)]
    fn find_objects(&mut self, by_ordinal: &[Option<Object>]) {
        if self.is_whole_group {
            return self.objects.copy_from_slice(&by_ordinal[self.ordinals[0] as usize..][..BATCH]);
        }
        for (object, &ordinal) in self.objects.iter_mut().zip(&self.ordinals[..self.len]) {
            *object = by_ordinal[ordinal as usize];
        }
    }

    /// Fetches the objects from this index on from memory.
    #[inline]
    fn prefetch_from(&self, start: usize) {
        self.objects[..self.len].iter().skip(start).flatten().for_each(|object| object.prefetch());
    }

    #[inline]
    fn object(&self, index: usize) -> Object {
        self.objects[index].expect("an ordinal that is due has an object")
    }
}

/// Where the requests of a range of batches begin in the worker's log.
struct Segment {
    first_batch: usize,
    first_request: usize,
}

pub(super) struct WorkerState {
    calendar: Calendar,
    log: Log,
    segments: Vec<Segment>,
    /// While one batch runs, the objects of the next are fetched from memory, and so are the
    /// addresses of the one after that. Each batch is kept at its number modulo 3.
    batches: [Batch; 3],
    /// The revision and the batch that have been fetched to run next. A worker's next range mostly
    /// begins where its last one ended.
    fetched: Option<(Time, usize)>,
    answers: [Time; BATCH],
}

impl WorkerState {
    pub fn new() -> Self {
        Self {
            calendar: Calendar::default(),
            log: Log::of_worker(),
            segments: Vec::new(),
            batches: [Batch::EMPTY; 3],
            fetched: None,
            answers: [ASLEEP; BATCH],
        }
    }

    #[inline]
    pub fn calendar(&mut self) -> &mut Calendar {
        &mut self.calendar
    }

    /// Runs the events of a range of batches.
    pub fn run(
        &mut self,
        model: &Model,
        revision: &RevisionContext,
        by_ordinal: &[Option<Object>],
        range: Range<usize>,
    ) -> Result {
        let Self { calendar, log, segments, batches, fetched, answers } = self;
        let first_request = log.requests().len();
        try_push(segments, Segment { first_batch: range.start, first_request })?;
        let mut in_order = batches.each_mut();
        in_order.rotate_left(range.start % 3);
        let [mut batch, mut upcoming, mut later] = in_order;
        if fetched.replace((revision.now, range.end)) != Some((revision.now, range.start)) {
            batch.list_ordinals(revision.due.batch(range.start), by_ordinal);
            upcoming.list_ordinals(revision.due.batch(range.start + 1), by_ordinal);
            batch.find_objects(by_ordinal);
            batch.prefetch_from(0);
        }
        for number in range {
            later.list_ordinals(revision.due.batch(number + 2), by_ordinal);
            upcoming.find_objects(by_ordinal);
            // The host fetches one upcoming object with each event, which spreads the fetches out.
            upcoming.prefetch_from(batch.len);
            let turns = Turns {
                count: batch.len,
                objects: batch.objects.as_ptr(),
                upcoming: upcoming.objects.as_ptr(),
                events: model.events.as_ptr(),
                answers: answers.as_mut_ptr(),
                current: Cell::new(ptr::null_mut()),
            };
            Running::during(revision, log, &turns.current, || (model.run_events)(&turns))
                .map_err(|error| explain_failure(error, turns.current.get(), &model.store))?;
            file_answers(number, batch, answers, revision, calendar, |object, answer| {
                take_unusual_answer(object, answer, revision, &model.store, log)
            })?;
            (batch, upcoming, later) = (upcoming, later, batch);
        }
        Ok(())
    }

    /// Empties the log into `requests`. For each range of batches that made any, `note` is given
    /// its first batch and where its requests are in the list.
    pub fn move_requests_to(
        &mut self,
        requests: &mut Vec<Request>,
        mut note: impl FnMut(usize, Range<usize>) -> Result,
    ) -> Result {
        self.log.move_requests_to(requests);
        let mut end = requests.len();
        for Segment { first_batch, first_request } in self.segments.drain(..).rev() {
            if first_request < end {
                note(first_batch, first_request..end)?;
            }
            end = first_request;
        }
        Ok(())
    }
}

/// Gives each object the time that it has answered. If all answer alike, they share entries.
#[inline(always)]
fn file_answers(
    number: usize,
    batch: &Batch,
    answers: &[Time; BATCH],
    revision: &RevisionContext,
    calendar: &mut Calendar,
    mut take_unusual: impl FnMut(Object, Time) -> Result,
) -> Result {
    let (present, first) = (revision.present, answers[0]);
    let (answers, ordinals) = (&answers[..batch.len], &batch.ordinals[..batch.len]);
    if present.allows(first)
        && answers.last() == Some(&first)
        && answers.iter().fold(0, |differences, answer| differences | (answer ^ first)) == 0
    {
        batch.objects[..batch.len].iter().flatten().for_each(|object| object.set_time(first));
        let mut entries = revision.due.batch(number).iter().flat_map(|&it| Entry::of_group(it));
        return entries.try_for_each(|entry| calendar.push(first, entry));
    }
    for (index, (&time, &ordinal)) in answers.iter().zip(ordinals).enumerate() {
        let object = batch.object(index);
        if present.allows(time) {
            object.set_time(time);
            calendar.push(time, Entry::single(ordinal))?;
        } else {
            take_unusual(object, time)?;
        }
    }
    Ok(())
}

/// An event has answered with sleep, with [`FREE`], or with a time that it cannot have.
fn take_unusual_answer(
    object: Object,
    answer: Time,
    revision: &RevisionContext,
    store: &Store,
    log: &mut Log,
) -> Result {
    object.set_time(ASLEEP);
    if answer >= ASLEEP {
        return Ok(());
    }
    let place = store.find(object.address())?;
    if answer != FREE {
        return revision.present.check(answer, place).map(drop);
    }
    object.change_life([Life::Alive], Life::FreedLazily);
    log.push(place, Action::Destroy)
}

/// The host gives up at an object that has no event, and leaves it to the library to say so.
#[cold]
fn explain_failure(error: Error, current: *mut u8, store: &Store) -> Error {
    match store.find(current) {
        Ok(place) if !place.object().has_event() => {
            Error::wrong_state(format!("{place} is due, but was given no event"))
        }
        _ => error,
    }
}
