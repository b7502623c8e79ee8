//! One worker's log of what its callbacks have asked for.

use super::births::{self, BirthLog};
use crate::Result;
use crate::events::containers::bytes_of;
use crate::events::time::Time;
use crate::fallible::{make_room, try_push};
use std::mem::replace;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum AgentChange {
    Reschedule { slot: u32, time: Time },
    SwapCallback { slot: u32, callback: u8 },
}

/// It only fills places that are about to be overwritten.
impl Default for AgentChange {
    fn default() -> Self {
        Self::SwapCallback { slot: 0, callback: 0 }
    }
}

impl AgentChange {
    #[inline]
    pub fn slot(&self) -> u32 {
        let (Self::Reschedule { slot, .. } | Self::SwapCallback { slot, .. }) = *self;
        slot
    }
}

/// How long an [`EffectLog`] was at some moment.
#[derive(Clone, Copy, Default)]
pub struct Position {
    changes: usize,
    births: births::Position,
    frees: usize,
    skipped: usize,
}

/// What a worker has logged in one range of a loop, or in several that follow each other.
pub struct EffectRange {
    /// Its place among the ranges of all workers.
    pub order: Range<u64>,
    pub worker: usize,
    pub changes: Range<usize>,
    pub births: Range<births::Position>,
    pub frees: Range<usize>,
    pub skipped: Range<usize>,
}

impl EffectRange {
    #[inline]
    pub fn birth_count(&self) -> usize {
        self.births.end.births_since(self.births.start)
    }
}

#[derive(Default)]
pub struct EffectLog {
    /// Whether anything has been logged in this revision.
    is_used: bool,
    changes: Vec<AgentChange>,
    births: BirthLog,
    /// The slots of agents that are to be freed. A slot may be there several times.
    frees: Vec<u32>,
    /// The slots whose entries for this revision were stale, so that they had no event.
    skipped: Vec<u32>,
    ranges: Vec<EffectRange>,
    /// Where the last of the ranges ends.
    closed: Position,
}

impl EffectLog {
    #[inline]
    pub(super) fn is_used(&self) -> bool {
        self.is_used
    }

    #[inline]
    pub fn change(&mut self, change: AgentChange) -> Result {
        self.is_used = true;
        make_room(&mut self.changes, 1)?;
        self.changes.push(change);
        Ok(())
    }

    #[inline(always)]
    pub fn free(&mut self, slot: u32) -> Result {
        self.is_used = true;
        make_room(&mut self.frees, 1)?;
        self.frees.push(slot);
        Ok(())
    }

    #[inline(never)]
    pub fn skip(&mut self, slot: u32) -> Result {
        self.is_used = true;
        try_push(&mut self.skipped, slot)
    }

    #[inline(always)]
    pub fn births_mut(&mut self) -> &mut BirthLog {
        self.is_used = true;
        &mut self.births
    }

    pub(super) fn births(&self) -> &BirthLog {
        &self.births
    }

    pub(super) fn changes(&self) -> &[AgentChange] {
        &self.changes
    }

    pub(super) fn frees(&self) -> &[u32] {
        &self.frees
    }

    pub(super) fn skipped(&self) -> &[u32] {
        &self.skipped
    }

    pub fn position(&self) -> Position {
        let births = self.births.position();
        Position {
            changes: self.changes.len(),
            births,
            frees: self.frees.len(),
            skipped: self.skipped.len(),
        }
    }

    /// Takes back the later requests.
    ///
    /// # Safety
    /// The position must be this log's own, and only requests may have been added since.
    pub unsafe fn go_back_to(&mut self, position: Position) {
        self.changes.truncate(position.changes);
        // SAFETY: promised by the caller.
        unsafe { self.births.go_back_to(position.births) };
        self.frees.truncate(position.frees);
    }

    /// Gives the requests since the last call their place in the order of all requests.
    #[inline(always)]
    pub fn close_range(&mut self, worker: usize, order: Range<u64>) -> Result {
        if self.is_used { self.add_range(worker, order) } else { Ok(()) }
    }

    #[inline(never)]
    fn add_range(&mut self, worker: usize, order: Range<u64>) -> Result {
        let end = self.position();
        let start = replace(&mut self.closed, end);
        // A worker mostly goes on where it stopped, so the driver has about one range from each.
        if let Some(last) = self.ranges.last_mut().filter(|last| last.order.end == order.start) {
            (last.order.end, last.changes.end) = (order.end, end.changes);
            (last.births.end, last.frees.end) = (end.births, end.frees);
            last.skipped.end = end.skipped;
            return Ok(());
        }
        let range = EffectRange {
            order,
            worker,
            changes: start.changes..end.changes,
            births: start.births..end.births,
            frees: start.frees..end.frees,
            skipped: start.skipped..end.skipped,
        };
        try_push(&mut self.ranges, range)
    }

    /// Moves its ranges to the end of `all`.
    pub(super) fn take_ranges(&mut self, all: &mut Vec<EffectRange>) -> Result {
        make_room(all, self.ranges.len())?;
        all.append(&mut self.ranges);
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.is_used = false;
        self.changes.clear();
        self.births.clear();
        self.frees.clear();
        self.skipped.clear();
        self.closed = Position::default();
    }

    pub(super) fn bytes(&self) -> usize {
        let slots = bytes_of(&self.frees) + bytes_of(&self.skipped);
        bytes_of(&self.changes) + self.births.bytes() + slots
    }
}
