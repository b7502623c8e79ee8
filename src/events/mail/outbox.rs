//! The letters that one worker has posted, until they arrive.

use super::letter::{Envelope, Letter, LetterList, LetterQueue, Position, SOON};
use crate::Result;
use crate::events::containers::Raw;
use crate::events::store::Agents;
use crate::events::time::Time;

#[derive(Default)]
pub struct Outbox {
    /// The letters for the first revision that has not run.
    soon: LetterList,
    /// The letters for later revisions.
    later: LetterQueue,
    /// From a [`Self::savepoint`] until the next [`Self::flush`], letters for later revisions wait here.
    /// Unlike those in the queue, they can be taken back.
    held: LetterList,
    is_holding: bool,
    stamp: u64,
}

/// A moment to which an [`Outbox`] can go back.
#[derive(Clone, Copy)]
pub struct Savepoint {
    soon: Position,
    held: Position,
}

impl Outbox {
    /// The letters from now on come after all with lower stamps, in any outbox.
    #[inline]
    pub fn set_stamp(&mut self, stamp: u64) {
        self.stamp = stamp;
    }

    #[inline(always)]
    pub fn post(&mut self, envelope: Envelope, message: &Raw) -> Result {
        if envelope.time == SOON {
            self.soon.push(envelope, self.stamp, message)
        } else if self.is_holding {
            self.held.push(envelope, self.stamp, message)
        } else {
            self.later.push(envelope, self.stamp, message)
        }
    }

    pub fn savepoint(&mut self) -> Savepoint {
        self.is_holding = true;
        Savepoint { soon: self.soon.position(), held: self.held.position() }
    }

    /// Takes back what has been posted since the savepoint.
    ///
    /// # Safety
    /// The savepoint must be this outbox's own, and it must not have been flushed or emptied since.
    pub unsafe fn go_back_to(&mut self, savepoint: Savepoint) {
        // SAFETY: promised by the caller.
        unsafe {
            self.soon.go_back_to(savepoint.soon);
            self.held.go_back_to(savepoint.held);
        }
    }

    /// Moves the letters that were held to the queue. An error loses none.
    #[inline(always)]
    pub fn flush(&mut self) -> Result {
        if self.is_holding {
            self.later.add_all(&mut self.held)?;
            self.is_holding = false;
        }
        Ok(())
    }

    /// When its first letter arrives, if `soon` is the first time that has not run. The outbox must
    /// have been flushed.
    #[inline]
    pub(super) fn first_arrival(&self, soon: Time) -> Time {
        if self.soon.is_empty() { self.later.earliest() } else { self.later.earliest().min(soon) }
    }

    /// Adds the letters that were posted for `now` to a list.
    #[inline(always)]
    pub(super) fn take_timed(
        &mut self,
        now: Time,
        agents: &Agents,
        list: &mut LetterList,
    ) -> Result {
        self.later.take(now, agents, list)
    }

    /// Exchanges the letters that arrive as soon as they can for an empty list, which saves copying
    /// them.
    #[inline]
    pub(super) fn take_soon(&mut self, empty: &mut LetterList) {
        std::mem::swap(&mut self.soon, empty);
    }

    #[inline]
    pub(super) fn has_soon(&self) -> bool {
        !self.soon.is_empty()
    }

    /// All its letters. Those with equal sort keys are in the order of posting.
    pub(super) fn letters(&self) -> impl Iterator<Item = Letter<'_>> {
        self.later.letters().chain(self.held.letters()).chain(self.soon.letters())
    }

    /// Gives back the memory of empty lists that have more than this.
    pub(super) fn shrink_to(&mut self, bytes: usize) {
        for list in [&mut self.soon, &mut self.held] {
            if list.is_empty() && list.bytes() > bytes {
                *list = LetterList::default();
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.soon.bytes() + self.held.bytes() + self.later.bytes()
    }
}
