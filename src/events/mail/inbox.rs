//! The letters of the running revision, by receiver.

use super::letter::{Bag, Letter};
use super::outbox::Outbox;
use crate::Result;
use crate::error::require;
use crate::events::agents::Agents;
use crate::events::memory::bytes_of;
use crate::events::sorting::sort_by_slot;
use crate::events::time::Time;
use crate::fallible::{make_room, try_push};

/// A letter that is to be delivered now.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    /// The receiver's.
    pub slot: u32,
    /// Its place among the letters as they were gathered.
    number: u32,
    pub letter: Letter<'a>,
}

impl Arrival<'_> {
    /// Orders the letters of one receiver as they were posted.
    #[inline]
    pub fn turn(&self) -> impl Ord + use<> {
        (self.letter.rank(), self.number)
    }
}

#[derive(Default)]
pub struct Inbox {
    /// The letters that were posted for this very time.
    timed: Bag,
    /// The others, from each outbox.
    soon: Vec<Bag>,
    /// They point into the bags, and are cleared before those change.
    arrivals: Vec<Arrival<'static>>,
    scratch: Vec<Arrival<'static>>,
}

impl Inbox {
    /// Takes the letters of `now` in place of its last ones, and gives them in order of slot.
    #[inline]
    pub fn gather<'a>(
        &mut self,
        outboxes: impl Iterator<Item = &'a mut Outbox>,
        agents: &Agents,
        now: Time,
    ) -> Result<&[Arrival<'_>]> {
        let Self { timed, soon, arrivals, scratch } = self;
        arrivals.clear();
        timed.clear();
        for (number, outbox) in outboxes.enumerate() {
            if number == soon.len() {
                try_push(soon, Bag::default())?;
            }
            soon[number].clear();
            outbox.hand_over(now, agents, (timed, &mut soon[number]))?;
        }
        list(timed, arrivals)?;
        for bag in soon.iter().filter(|bag| !bag.is_empty()) {
            list(bag, arrivals)?;
        }
        sort_by_slot(arrivals, scratch, |arrival| arrival.slot)?;
        Ok(arrivals)
    }

    pub fn bytes(&self) -> usize {
        let bags: usize = self.soon.iter().chain([&self.timed]).map(Bag::bytes).sum();
        bytes_of(&self.arrivals) + bytes_of(&self.scratch) + bags
    }
}

#[inline(always)]
fn list(bag: &Bag, arrivals: &mut Vec<Arrival<'static>>) -> Result {
    make_room(arrivals, bag.most_letters())?;
    for letter in bag.letters() {
        // SAFETY: `gather` lends the arrivals out only for as long as the bags are borrowed too.
        let letter = unsafe { std::mem::transmute::<Letter<'_>, Letter<'static>>(letter) };
        let (slot, number) = (letter.envelope().to.slot(), arrivals.len() as u32);
        arrivals.push(Arrival { slot, number, letter });
    }
    require!(arrivals.len() <= u32::MAX as usize, "one revision can have only 2^32 - 1 messages");
    Ok(())
}
