//! The agents that one worker's callbacks have asked for, until they are made.

use crate::events::agent::Agent;
use crate::events::containers::{Raw, Unit, bytes_of, copy_fresh, units_for};
use crate::events::schedule::{Calendar, SlotRange};
use crate::events::store::Agents;
use crate::events::time::{END, Time};
use crate::fallible::{make_room, try_push};
use crate::{Error, ErrorKind, Result};
use std::cell::{Cell, UnsafeCell};
use std::ops::Range;
use std::{iter, ptr, slice};

/// A log notes where the record of one in this many births begins.
const BIRTHS_PER_LANDMARK: usize = 16;

/// Tells an agent the handle of one that it asked for, by `tell(place, handle)`.
#[derive(Clone, Copy)]
pub(crate) struct Notify {
    pub place: *mut u8,
    pub tell: unsafe fn(*mut u8, Agent),
}

// SAFETY: the place is in an agent's data, which any thread of the World may use in its turn.
unsafe impl Send for Notify {}
// SAFETY: sharing it gives no access to the place.
unsafe impl Sync for Notify {}

/// The start of a birth's record. The constructor's argument follows it.
#[repr(C, align(16))]
struct Head {
    time: Time,
    argument_size: u32,
    callback: u8,
    /// Whether the constructor has used up the argument.
    is_spent: Cell<bool>,
}

const _: () = assert!(size_of::<Head>() == size_of::<Unit>());

/// How long a [`BirthLog`] was at some moment.
#[derive(Clone, Copy, Default)]
pub struct Position {
    births: usize,
    runs: usize,
    units: usize,
    notices: usize,
}

impl Position {
    #[inline]
    pub fn births_since(self, earlier: Self) -> usize {
        self.births - earlier.births
    }
}

/// Births of one type that follow each other.
struct Run {
    agent_type: u32,
    /// The position of the first of them.
    first: usize,
}

#[derive(Default)]
pub struct BirthLog {
    len: usize,
    /// The driver reads only these to choose the slots.
    runs: Vec<Run>,
    /// The workers that make the agents write to these, each to the records of its own births.
    records: Vec<UnsafeCell<Unit>>,
    /// Where some of the records begin, so that a worker can start at any birth.
    landmarks: Vec<usize>,
    /// Who is to be told of which birth, in the order of the births.
    notices: Vec<(usize, Notify)>,
}

// SAFETY: only `make` writes through a shared reference, and its callers keep their births apart.
unsafe impl Sync for BirthLog {}

impl BirthLog {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position {
            births: self.len,
            runs: self.runs.len(),
            units: self.records.len(),
            notices: self.notices.len(),
        }
    }

    /// Drops the later births, without releasing their arguments.
    ///
    /// # Safety
    /// The position must be this log's own, and the log must only have grown since.
    pub unsafe fn go_back_to(&mut self, position: Position) {
        self.len = position.births;
        self.runs.truncate(position.runs);
        self.records.truncate(position.units);
        self.landmarks.truncate(position.births.div_ceil(BIRTHS_PER_LANDMARK));
        self.notices.truncate(position.notices);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
        self.runs.clear();
        self.records.clear();
        self.landmarks.clear();
        self.notices.clear();
    }

    /// Logs a birth that has been checked. On success the log owns the argument.
    ///
    /// # Safety
    /// `argument` must suit the type's constructor, and `notify` must be sound to call until the
    /// revision's agents are freed.
    #[inline(always)]
    pub unsafe fn push(
        &mut self,
        agent_type: u32,
        time: Time,
        callback: u8,
        argument: &Raw,
        notify: Option<Notify>,
    ) -> Result {
        let argument_size = u32::try_from(argument.len()).map_err(|_| argument_too_large())?;
        let units = 1 + units_for(argument.len());
        make_room(&mut self.records, units)?;
        if self.runs.last().is_none_or(|run| run.agent_type != agent_type) {
            self.begin_run(agent_type)?;
        }
        make_room(&mut self.landmarks, 1)?;
        if let Some(notify) = notify {
            try_push(&mut self.notices, (self.len, notify))?;
        }
        if self.len.is_multiple_of(BIRTHS_PER_LANDMARK) {
            self.landmarks.push(self.records.len());
        }
        self.len += 1;
        // SAFETY: the list has room, and units need no initialisation.
        unsafe {
            let head = self.records.as_mut_ptr().add(self.records.len()).cast::<Head>();
            self.records.set_len(self.records.len() + units);
            head.write(Head { time, argument_size, callback, is_spent: Cell::new(false) });
            copy_fresh(argument, head.add(1).cast());
        }
        Ok(())
    }

    #[inline(never)]
    fn begin_run(&mut self, agent_type: u32) -> Result {
        try_push(&mut self.runs, Run { agent_type, first: self.len })
    }

    /// The types of the births in a range, in order, each with a count that is not zero.
    #[inline]
    pub fn types(&self, range: Range<Position>) -> impl Iterator<Item = (u32, usize)> {
        let Range { start, end } = range;
        // The range may begin within a run.
        let runs = &self.runs[start.runs.saturating_sub(1)..end.runs];
        let ends = runs.iter().skip(1).map(|run| run.first).chain([end.births]);
        let counted = runs.iter().zip(ends);
        let counted =
            counted.map(move |(run, end)| (run.agent_type, end - run.first.max(start.births)));
        counted.filter(|&(_, count)| count > 0)
    }

    /// The record of a birth, which must exist.
    #[inline]
    fn record_of(&self, birth: usize) -> *mut Unit {
        assert!(birth < self.len);
        let start = self.landmarks[birth / BIRTHS_PER_LANDMARK];
        let mut record = UnsafeCell::raw_get(self.records[start..].as_ptr());
        for _ in 0..birth % BIRTHS_PER_LANDMARK {
            // SAFETY: each birth has a record, and nobody changes the size in its head.
            record = unsafe {
                let size = (*record.cast::<Head>()).argument_size;
                record.add(1 + units_for(size as usize))
            };
        }
        record
    }

    /// Constructs some agents of a range in their slots, and files their first events. They begin
    /// after the range's first `skipped`. If it `tells_parents`, each is told as soon as its child
    /// is made.
    ///
    /// # Safety
    /// The positions must be this log's own, and each birth may be made only once. The slots must
    /// be reserved for these births, and be at least one. With `tells_parents`, none may be skipped
    /// and no other thread may be at work.
    pub unsafe fn make(
        &self,
        (range, skipped): (&Range<Position>, usize),
        slots: &[u32],
        agents: &Agents,
        calendar: &mut Calendar,
        tells_parents: bool,
    ) -> Result {
        let mut notices = &self.notices[range.start.notices..range.end.notices];
        if !tells_parents {
            notices = &[];
        }
        agents.prefetch_first(slots);
        let mut record = self.record_of(range.start.births + skipped);
        let mut prefetcher = agents.prefetcher();
        for (position, &slot) in slots.iter().enumerate() {
            prefetcher.advance(slots, position, |&later| agents.prefetch(later));
            // SAFETY: the range has a record for each slot.
            let (head, argument) = unsafe { next_record(&mut record) };
            head.is_spent.set(true);
            // SAFETY: the slot is reserved, and the argument was given for its type.
            unsafe { agents.make(slot, head.time, head.callback, argument) }?;
            if head.time < END {
                calendar.push(head.time, SlotRange::single(slot))?;
            }
            if let [(birth, notify), later @ ..] = notices
                && *birth == range.start.births + position
            {
                // SAFETY: no agent has been freed since the request, and no callback runs.
                unsafe { (notify.tell)(notify.place, agents.agent_in(slot)) };
                notices = later;
            }
        }
        Ok(())
    }

    /// Tells the parents of a range of births that were made without that.
    ///
    /// # Safety
    /// No agent may have been freed since the requests, and no other thread may be at work.
    pub unsafe fn tell_parents(&self, range: &Range<Position>, slots: &[u32], agents: &Agents) {
        for &(birth, notify) in &self.notices[range.start.notices..range.end.notices] {
            let child = agents.agent_in(slots[birth - range.start.births]);
            // SAFETY: promised by the caller.
            unsafe { (notify.tell)(notify.place, child) };
        }
    }

    /// After a failure, releases the arguments of the agents that will never be made.
    pub fn discard(&mut self, agents: &Agents) {
        let mut record = self.records.as_mut_ptr().cast();
        let types = self.types(Position::default()..self.position());
        for number in types.flat_map(|(number, count)| iter::repeat_n(number, count)) {
            // SAFETY: the loop has one turn for each birth, and each birth has a record.
            let (head, argument) = unsafe { next_record(&mut record) };
            let was_spent = head.is_spent.replace(true);
            if let (false, Ok(agent_type)) = (was_spent, agents.agent_type(number)) {
                // The failure that led here is the one to report, so an error is ignored.
                // SAFETY: the argument was given for this type, and is not used again.
                _ = unsafe {
                    agent_type.lifecycle.construct(ptr::null_mut(), Agent::NULL, argument)
                };
            }
        }
        self.clear();
    }

    pub fn bytes(&self) -> usize {
        let indexes = bytes_of(&self.runs) + bytes_of(&self.landmarks);
        indexes + bytes_of(&self.records) + bytes_of(&self.notices)
    }
}

/// Gives the head and the argument of a record, and moves the pointer to the next record.
///
/// # Safety
/// It must point to a record. While the result lives, other threads may only read its size.
#[inline(always)]
unsafe fn next_record<'a>(record: &mut *mut Unit) -> (&'a Head, &'a Raw) {
    // SAFETY: `push` has written a head there, and then the argument.
    unsafe {
        let head = &*record.cast::<Head>();
        let argument = slice::from_raw_parts(record.add(1).cast(), head.argument_size as usize);
        *record = record.add(1 + units_for(argument.len()));
        (head, argument)
    }
}

#[cold]
fn argument_too_large() -> Error {
    Error::new(ErrorKind::OutOfResources, "an argument must be below 4 GiB")
}
