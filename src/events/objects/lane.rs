//! One worker's share of a revision: it has the host run events, and files their answers.

use super::calendar::{Calendar, Entry};
use super::due::Group;
use super::event_table::{EventFn, EventTable};
use super::log::{Action, Log, Request};
use super::object::{Life, Object, Rank};
use super::running::{Running, Scene};
use super::store::Store;
use super::time::{ASLEEP, FREE, Time};
use crate::advice::prefetch;
use crate::fallible::try_push;
use crate::{Error, Result};
use std::cell::Cell;
use std::mem::swap;
use std::ops::Range;
use std::ptr;

/// The most events that the host runs in one call. Their objects stay in the L1 cache until their
/// answers are filed.
pub(crate) const BATCH: usize = 64;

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

/// Objects that are due, and their ranks.
struct Batch {
    len: usize,
    /// It is one whole group, so that its ranks count up from the first.
    is_whole_group: bool,
    ranks: [Rank; BATCH],
    objects: [Option<Object>; BATCH],
}

impl Batch {
    const EMPTY: Self =
        Self { len: 0, is_whole_group: false, ranks: [0; BATCH], objects: [None; BATCH] };

    /// Takes as many of the first groups as fit.
    #[inline(always)]
    fn fill(&mut self, groups: &mut &[Group], by_rank: &[Option<Object>]) {
        self.is_whole_group = groups.first().is_some_and(|group| group.len() == BATCH);
        if self.is_whole_group {
            let first = groups[0].first();
            self.ranks = std::array::from_fn(|index| first + index as Rank);
            self.objects.copy_from_slice(&by_rank[first as usize..][..BATCH]);
            (self.len, *groups) = (BATCH, &groups[1..]);
            return;
        }
        let (mut len, mut left) = (0, *groups);
        while let [group, rest @ ..] = left
            && len + group.len() <= BATCH
        {
            if let Some(later) = rest.get(BATCH) {
                prefetch(by_rank.as_ptr().wrapping_add(later.first() as usize));
            }
            for rank in group.ranks() {
                self.ranks[len % BATCH] = rank;
                self.objects[len % BATCH] = by_rank[rank as usize];
                len += 1;
            }
            left = rest;
        }
        (self.len, *groups) = (len, left);
    }

    /// Fetches the objects from this index on from memory.
    #[inline]
    fn prefetch_from(&self, start: usize) {
        self.objects[..self.len].iter().skip(start).flatten().for_each(|object| object.prefetch());
    }

    #[inline]
    fn object(&self, index: usize) -> Object {
        self.objects[index].expect("a rank that is due has an object")
    }
}

/// Where the requests of a range of groups begin in a lane's log.
struct Chapter {
    first_group: usize,
    first_request: usize,
}

pub(super) struct Lane {
    calendar: Calendar,
    log: Log,
    chapters: Vec<Chapter>,
    /// The batch that is running, and the one that is being fetched from memory meanwhile.
    batches: [Batch; 2],
    answers: [Time; BATCH],
}

impl Lane {
    pub fn new(calendar: Calendar) -> Self {
        Self {
            calendar,
            log: Log::of_worker(),
            chapters: Vec::new(),
            batches: [Batch::EMPTY; 2],
            answers: [ASLEEP; BATCH],
        }
    }

    #[inline]
    pub fn calendar(&mut self) -> &mut Calendar {
        &mut self.calendar
    }

    /// Runs the events of a range of the groups that are due.
    pub fn run(
        &mut self,
        model: &Model,
        scene: &Scene,
        by_rank: &[Option<Object>],
        range: Range<usize>,
    ) -> Result {
        let Self { calendar, log, chapters, batches: [batch, upcoming], answers } = self;
        let (mut batch, mut upcoming) = (batch, upcoming);
        let first_request = log.requests().len();
        try_push(chapters, Chapter { first_group: range.start, first_request })?;
        let mut groups = &scene.due.groups()[range];
        batch.fill(&mut groups, by_rank);
        batch.prefetch_from(0);
        while batch.len > 0 {
            upcoming.fill(&mut groups, by_rank);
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
            Running::during(scene, log, &turns.current, || (model.run_events)(&turns))
                .map_err(|error| explain_failure(error, turns.current.get(), &model.store))?;
            file_answers(batch, answers, scene, calendar, |object, answer| {
                take_unusual_answer(object, answer, scene, &model.store, log)
            })?;
            swap(&mut batch, &mut upcoming);
        }
        Ok(())
    }

    /// Exchanges the log's requests for an empty list. For each range that made any, `note` is given
    /// its first group and where its requests are in the list.
    pub fn swap_requests(
        &mut self,
        requests: &mut Vec<Request>,
        mut note: impl FnMut(usize, Range<usize>) -> Result,
    ) -> Result {
        self.log.swap_requests(requests);
        let mut end = requests.len();
        for Chapter { first_group, first_request } in self.chapters.drain(..).rev() {
            if first_request < end {
                note(first_group, first_request..end)?;
            }
            end = first_request;
        }
        Ok(())
    }
}

/// Gives each object the time that it has answered. Neighbours with one answer share an entry.
#[inline(always)]
fn file_answers(
    batch: &Batch,
    answers: &[Time; BATCH],
    scene: &Scene,
    calendar: &mut Calendar,
    mut take_unusual: impl FnMut(Object, Time) -> Result,
) -> Result {
    let (present, first) = (scene.present, answers[0]);
    if batch.is_whole_group
        && present.allows(first)
        && answers.iter().fold(0, |differences, answer| differences | (answer ^ first)) == 0
    {
        batch.objects.iter().flatten().for_each(|object| object.set_time(first));
        let mut bases = batch.ranks.iter().step_by(Entry::MOST_RANKS as usize);
        return bases.try_for_each(|&base| calendar.push(Entry::full(first, base)));
    }
    let (len, mut index) = (batch.len.min(BATCH), 0);
    while index < len {
        let (object, time) = (batch.object(index), answers[index]);
        let mut entry = Entry::new(time, batch.ranks[index]);
        index += 1;
        if !present.allows(time) {
            take_unusual(object, time)?;
            continue;
        }
        object.set_time(time);
        while index < len && entry.try_add(answers[index], batch.ranks[index]) {
            batch.object(index).set_time(time);
            index += 1;
        }
        calendar.push(entry)?;
    }
    Ok(())
}

/// An event has answered with sleep, with [`FREE`], or with a time that it cannot have.
fn take_unusual_answer(
    object: Object,
    answer: Time,
    scene: &Scene,
    store: &Store,
    log: &mut Log,
) -> Result {
    object.set_time(ASLEEP);
    if answer >= ASLEEP {
        return Ok(());
    }
    let place = store.find(object.address())?;
    if answer != FREE {
        return scene.present.check(answer, place).map(drop);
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
