//! The letters that one worker has posted, until they arrive.

use super::letter::{Bag, Envelope, Letter, Level, SOON, Timetable};
use crate::Result;
use crate::events::agents::Agents;
use crate::events::memory::Raw;
use crate::events::time::Time;

#[derive(Default)]
pub struct Outbox {
    /// For the first revision that has not run.
    soon: Bag,
    /// For later ones. They can still be taken back, until [`Self::file`].
    unfiled: Bag,
    later: Timetable,
    stamp: u64,
}

/// A moment to which an [`Outbox`] can go back.
#[derive(Clone, Copy)]
pub struct Mark([Level; 2]);

impl Outbox {
    /// The letters from now on come after all with lower stamps, in any outbox.
    #[inline]
    pub fn set_stamp(&mut self, stamp: u64) {
        self.stamp = stamp;
    }

    #[inline(always)]
    pub fn post(&mut self, envelope: Envelope, message: &Raw) -> Result {
        let bag = if envelope.time == SOON { &mut self.soon } else { &mut self.unfiled };
        bag.push(envelope, self.stamp, message)
    }

    pub fn mark(&self) -> Mark {
        Mark([self.soon.level(), self.unfiled.level()])
    }

    /// Takes back what has been posted since the mark.
    ///
    /// # Safety
    /// The mark must be this outbox's own, and nothing but [`Self::post`] may have changed it since.
    pub unsafe fn go_back_to(&mut self, Mark([soon, unfiled]): Mark) {
        // SAFETY: promised by the caller.
        unsafe {
            self.soon.go_back_to(soon);
            self.unfiled.go_back_to(unfiled);
        }
    }

    /// Puts the new letters in the order of their times. An error loses none.
    #[inline(always)]
    pub fn file(&mut self) -> Result {
        if self.unfiled.is_empty() { Ok(()) } else { self.later.add_all(&mut self.unfiled) }
    }

    /// When the first of the filed letters arrives, if `soon` is the first time that has not run.
    #[inline]
    pub fn first_arrival(&self, soon: Time) -> Time {
        if self.soon.is_empty() { self.later.earliest() } else { self.later.earliest().min(soon) }
    }

    /// Adds the letters that were posted for `now` to `timed`. Exchanges those that arrive as soon
    /// as they can for the empty bag `soon`, which saves copying them.
    #[inline]
    pub(super) fn hand_over(
        &mut self,
        now: Time,
        agents: &Agents,
        (timed, soon): (&mut Bag, &mut Bag),
    ) -> Result {
        if !self.soon.is_empty() {
            std::mem::swap(&mut self.soon, soon);
        }
        self.later.take(now, agents, timed)
    }

    /// All its letters. Those of equal rank are in the order of posting.
    pub fn letters(&self) -> impl Iterator<Item = Letter<'_>> {
        self.later.letters().chain(self.unfiled.letters()).chain(self.soon.letters())
    }

    /// Gives back the memory of empty bags that have more than this.
    pub fn shrink_to(&mut self, bytes: usize) {
        for bag in [&mut self.soon, &mut self.unfiled] {
            if bag.is_empty() && bag.bytes() > bytes {
                *bag = Bag::default();
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.soon.bytes() + self.unfiled.bytes() + self.later.bytes()
    }
}
