//! Letters of the running revision, sorted by receiver.

use super::letter::{Letter, LetterList};
use super::outbox::Outbox;
use crate::Result;
use crate::error::require;
use crate::events::containers::{bytes_of, sort_by_slot};
use crate::events::store::Agents;
use crate::events::time::Time;
use crate::fallible::{make_room, try_push};

/// A letter that is to be delivered now.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    slot: u32,
    /// Its position among the letters of its inbox, as they were gathered.
    number: u32,
    letter: Letter<'a>,
}

impl<'a> Arrival<'a> {
    /// The slot of the receiver.
    #[inline]
    pub fn slot(&self) -> u32 {
        self.slot
    }

    #[inline]
    pub fn letter(&self) -> Letter<'a> {
        self.letter
    }

    /// A key that orders the letters of one receiver as they were posted.
    #[inline]
    pub fn posting_order(&self) -> impl Ord + use<> {
        (self.letter.sort_key(), self.number)
    }
}

#[derive(Default)]
pub struct Inbox {
    /// The letters that were posted for this very time.
    timed: LetterList,
    /// The letters that were posted to arrive as soon as they can, in a list from each outbox that
    /// had any. The lists after the first `soon_count` are only kept for their memory.
    soon: Vec<LetterList>,
    soon_count: usize,
    /// These point into the lists, and are cleared before those change.
    arrivals: Vec<Arrival<'static>>,
    scratch: Vec<Arrival<'static>>,
}

impl Inbox {
    #[inline]
    pub fn clear(&mut self) {
        self.arrivals.clear();
        self.timed.clear();
        self.soon_count = 0;
    }

    /// Takes the letters of `now` from an outbox.
    #[inline(always)]
    pub fn take_from(&mut self, outbox: &mut Outbox, agents: &Agents, now: Time) -> Result {
        self.arrivals.clear();
        if outbox.has_soon() {
            if self.soon_count == self.soon.len() {
                try_push(&mut self.soon, LetterList::default())?;
            }
            let list = &mut self.soon[self.soon_count];
            list.clear();
            outbox.take_soon(list);
            self.soon_count += 1;
        }
        outbox.take_timed(now, agents, &mut self.timed)
    }

    /// Lists all the letters that it has taken, in the order of their receivers' slots.
    #[inline(always)]
    pub fn sort(&mut self) -> Result {
        add_arrivals(&self.timed, &mut self.arrivals)?;
        for list in &self.soon[..self.soon_count] {
            add_arrivals(list, &mut self.arrivals)?;
        }
        sort_by_slot(&mut self.arrivals, &mut self.scratch, Arrival::slot)
    }

    #[inline]
    pub fn arrivals(&self) -> &[Arrival<'_>] {
        &self.arrivals
    }

    pub fn bytes(&self) -> usize {
        let lists: usize = self.soon.iter().chain([&self.timed]).map(LetterList::bytes).sum();
        bytes_of(&self.arrivals) + bytes_of(&self.scratch) + lists
    }
}

#[inline(always)]
fn add_arrivals(list: &LetterList, arrivals: &mut Vec<Arrival<'static>>) -> Result {
    for letter in list.letters() {
        // SAFETY: the inbox lends its arrivals out only for as long as its lists are borrowed too.
        let letter = unsafe { std::mem::transmute::<Letter<'_>, Letter<'static>>(letter) };
        let slot = letter.envelope().to.slot();
        make_room(arrivals, 1)?;
        arrivals.push(Arrival { slot, number: arrivals.len() as u32, letter });
    }
    check_count(arrivals.len())
}

/// Refuses more letters than can be sorted.
#[inline]
pub fn check_count(count: usize) -> Result {
    require!(count <= u32::MAX as usize, "one revision can have only 2^32 - 1 messages");
    Ok(())
}
