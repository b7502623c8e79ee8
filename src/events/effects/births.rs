//! The agents that one worker's callbacks have asked for, until they are made.

use crate::events::agent::Agent;
use crate::events::containers::{Raw, Unit, bytes_of, copy_fresh, units_for};
use crate::events::schedule::{Calendar, SlotRange};
use crate::events::store::Agents;
use crate::events::time::{END, Time};
use crate::fallible::{make_room, try_push};
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::{ptr, slice};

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
    is_spent: bool,
}

const _: () = assert!(size_of::<Head>() == size_of::<Unit>());

/// How long a [`BirthLog`] was at some moment.
#[derive(Clone, Copy, Default)]
pub struct Position {
    births: usize,
    units: usize,
    notices: usize,
}

impl Position {
    pub fn births_since(self, earlier: Self) -> usize {
        self.births - earlier.births
    }
}

#[derive(Default)]
pub struct BirthLog {
    /// The type of each birth. The driver reads only these to choose the slots.
    types: Vec<u32>,
    records: Vec<Unit>,
    /// Who is to be told of which birth, in the order of the births.
    notices: Vec<(usize, Notify)>,
}

impl BirthLog {
    #[inline]
    pub fn len(&self) -> usize {
        self.types.len()
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position { births: self.len(), units: self.records.len(), notices: self.notices.len() }
    }

    /// Drops the later births, without releasing their arguments.
    ///
    /// # Safety
    /// The position must be this log's own, and the log must only have grown since.
    pub unsafe fn go_back_to(&mut self, position: Position) {
        self.types.truncate(position.births);
        self.records.truncate(position.units);
        self.notices.truncate(position.notices);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.types.clear();
        self.records.clear();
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
        make_room(&mut self.types, 1)?;
        if let Some(notify) = notify {
            try_push(&mut self.notices, (self.types.len(), notify))?;
        }
        // SAFETY: both lists have room, and units need no initialisation.
        unsafe {
            self.types.as_mut_ptr().add(self.types.len()).write(agent_type);
            self.types.set_len(self.types.len() + 1);
            let head = self.records.as_mut_ptr().add(self.records.len()).cast::<Head>();
            self.records.set_len(self.records.len() + units);
            head.write(Head { time, argument_size, callback, is_spent: false });
            copy_fresh(argument, head.add(1).cast());
        }
        Ok(())
    }

    /// The types of the births in a range.
    #[inline]
    pub fn types(&self, range: &Range<Position>) -> &[u32] {
        &self.types[range.start.births..range.end.births]
    }

    /// Constructs the agents of a range in their slots, and files their first events. If it
    /// `tells_parents`, each is told as soon as its child is made.
    ///
    /// # Safety
    /// The positions must be this log's own, and each birth may be made only once. The slots must
    /// be reserved for these births. With `tells_parents`, no other thread may be at work.
    pub unsafe fn make(
        &mut self,
        range: &Range<Position>,
        slots: &[u32],
        agents: &Agents,
        calendar: &mut Calendar,
        tells_parents: bool,
    ) -> Result {
        let mut notices = &self.notices[range.start.notices..range.end.notices];
        if !tells_parents {
            notices = &[];
        }
        let mut record = self.records[range.start.units..].as_mut_ptr();
        agents.prefetch_first(slots);
        let mut prefetcher = agents.prefetcher();
        for (position, &slot) in slots.iter().enumerate() {
            prefetcher.advance(slots, position, |&later| agents.prefetch(later));
            // SAFETY: the range has a record for each slot.
            let (head, argument) = unsafe { next_record(&mut record) };
            head.is_spent = true;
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
        let mut record = self.records.as_mut_ptr();
        for &number in &self.types {
            // SAFETY: there is a record for each type.
            let (head, argument) = unsafe { next_record(&mut record) };
            let was_spent = std::mem::replace(&mut head.is_spent, true);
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
        bytes_of(&self.types) + bytes_of(&self.records) + bytes_of(&self.notices)
    }
}

/// Gives the head and the argument of a record, and moves the pointer to the next record.
///
/// # Safety
/// It must point to a record, which nothing else uses while the result lives.
#[inline(always)]
unsafe fn next_record<'a>(record: &mut *mut Unit) -> (&'a mut Head, &'a Raw) {
    // SAFETY: `push` has written a head there, and then the argument.
    unsafe {
        let head = &mut *record.cast::<Head>();
        let argument = slice::from_raw_parts(record.add(1).cast(), head.argument_size as usize);
        *record = record.add(1 + units_for(argument.len()));
        (head, argument)
    }
}

#[cold]
fn argument_too_large() -> Error {
    Error::new(ErrorKind::OutOfResources, "an argument must be below 4 GiB")
}
