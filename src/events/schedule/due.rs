//! The slots to look at in one revision, in order and without repeats.
//!
//! A few slots are sorted by insertion, and thousands by their digits. Otherwise they pass
//! through a set with one bit for each slot. A crowd is then left as groups of 64 bits, which the
//! workers list for themselves.

use crate::Result;
use crate::events::containers::{BitSet, append_ones, bytes_of, ones, sort_by_slot};
use crate::events::store::Agents;
use crate::events::time::Time;

/// Up to this many slots are sorted by insertion.
const FEW: usize = 13;
/// With fewer slots than this, a sort by digits spends most of its time on empty digits.
const ENOUGH_FOR_DIGITS: usize = 256;
/// With more slots than this, a sort by digits would leave the L2 cache.
const MOST_FOR_DIGITS: usize = 1 << 15;
/// Up to this many slots are listed after passing through the marks, however few the workers are.
const LISTED: usize = 4096;
/// With fewer slots than this for each worker, groups would be too coarse to share slow callbacks
/// evenly.
const LISTED_PER_WORKER: usize = 8 * 64;

/// Neighbouring slots that have the same time. It does not cross a multiple of [`Self::LONGEST`].
#[derive(Clone, Copy)]
pub struct SlotRange {
    pub first: u32,
    pub len: u32,
}

impl SlotRange {
    pub const LONGEST: u32 = 32;

    #[inline]
    pub fn single(slot: u32) -> Self {
        Self { first: slot, len: 1 }
    }

    #[inline]
    pub fn slots(self) -> impl Iterator<Item = u32> {
        (0..self.len).map(move |offset| self.first + offset)
    }
}

/// Some of 64 neighbouring slots.
#[derive(Clone, Copy)]
pub struct Group {
    /// The number of the first of the 64, which is a multiple of 64.
    base: u32,
    /// It has a bit for each slot in the group, and is not zero.
    mask: u64,
}

impl Group {
    #[inline]
    pub fn base(self) -> u32 {
        self.base
    }

    /// Appends the numbers of its slots to a list, which must have room for 64 more.
    #[inline(always)]
    pub fn append_to(self, list: &mut Vec<u32>) {
        append_ones(list, self.base, self.mask);
    }

    fn slots(self) -> impl Iterator<Item = u32> {
        ones(self.mask).map(move |bit| self.base + bit as u32)
    }
}

/// Once it is sorted, it has either a list of slots or groups, and never both.
#[derive(Default)]
pub struct Due {
    /// It always has room for `most_listed` slots and one more group.
    slots: Vec<u32>,
    most_listed: usize,
    /// Whether slots have been appended to the list since it was last in order.
    is_unsorted: bool,
    scratch: Vec<u32>,
    groups: Vec<Group>,
    /// How many slots were added, stale ones and repeats too.
    count: usize,
    /// It sorts slots, and later tells which have had their event. It is empty between these uses.
    marks: BitSet,
    /// Whether slots wait in `marks` to be sorted.
    has_marks: bool,
    /// The groups and the marks have room for the slots below this.
    bound: usize,
}

impl Due {
    /// Must come before the first slot is added.
    pub fn provide(&mut self, workers: usize) -> Result {
        let most_listed = LISTED.max(LISTED_PER_WORKER * workers);
        if most_listed > self.most_listed {
            for list in [&mut self.slots, &mut self.scratch] {
                list.try_reserve_exact(most_listed + 64 - list.len())?;
            }
            self.most_listed = most_listed;
        }
        Ok(())
    }

    #[inline]
    pub fn slots(&self) -> &[u32] {
        &self.slots
    }

    #[inline]
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// No fewer than the slots that it has.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn clear(&mut self) {
        self.slots.clear();
        self.groups.clear();
        self.count = 0;
    }

    /// Makes room for the slots of all these agents.
    #[inline(always)]
    pub fn cover(&mut self, agents: &Agents) -> Result {
        if agents.slot_bound() > self.bound { self.grow(agents.slot_bound()) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, bound: usize) -> Result {
        self.marks.cover(bound)?;
        self.groups.try_reserve((bound / 64).saturating_sub(self.groups.len()))?;
        self.bound = bound;
        Ok(())
    }

    /// Adds slots that are covered. [`Self::sort`] must follow before any are read.
    #[inline(always)]
    pub fn add_slots(&mut self, slots: &[u32]) {
        self.count += slots.len();
        if self.count <= FEW {
            slots.iter().for_each(|&slot| self.insert(slot));
        } else {
            self.add_many_slots(slots);
        }
    }

    #[inline(never)]
    fn add_many_slots(&mut self, slots: &[u32]) {
        if self.count <= MOST_FOR_DIGITS && self.slots.try_reserve(slots.len()).is_ok() {
            self.slots.extend_from_slice(slots);
            self.is_unsorted = true;
        } else {
            slots.iter().for_each(|&slot| self.marks.insert(slot as usize));
            self.has_marks = true;
        }
    }

    /// As [`Self::add_slots`].
    #[inline(always)]
    pub fn add_ranges(&mut self, ranges: impl ExactSizeIterator<Item = SlotRange>) {
        if self.count + ranges.len() > FEW {
            return self.mark_ranges(ranges);
        }
        for range in ranges {
            if range.len == 1 {
                self.add_slots(&[range.first]);
            } else if self.count == 0 {
                self.count = range.len as usize;
                self.slots.extend(range.slots());
            } else {
                self.mark_ranges([range].into_iter());
            }
        }
    }

    #[inline(never)]
    fn mark_ranges(&mut self, ranges: impl Iterator<Item = SlotRange>) {
        let mut count = 0;
        for SlotRange { first, len } in ranges {
            self.marks.insert_word(first as usize / 64, ((1 << len) - 1) << (first % 64));
            count += len as usize;
        }
        self.count += count;
        self.has_marks = true;
    }

    /// Puts a slot in its place in the sorted list. No branch depends on where that is, since the
    /// processor could not predict it.
    #[inline(always)]
    fn insert(&mut self, slot: u32) {
        let mut carried = slot;
        for place in &mut self.slots {
            let held = *place;
            if held == slot {
                // All slots before this one are lower, so none has moved.
                return;
            }
            *place = held.min(carried);
            carried = held.max(carried);
        }
        self.slots.push(carried);
    }

    /// Puts the slots in order, and starts to fetch the first agents from memory.
    #[inline(always)]
    pub fn sort(&mut self, agents: &Agents) -> Result {
        if self.has_marks || self.is_unsorted {
            self.sort_many()?;
        }
        agents.prefetch_first(&self.slots);
        Ok(())
    }

    #[inline(never)]
    fn sort_many(&mut self) -> Result {
        self.is_unsorted = false;
        // There are groups here if the host has added slots to a crowd that was sorted already.
        let are_all_listed = !self.has_marks && self.groups.is_empty();
        if are_all_listed && self.slots.len() >= ENOUGH_FOR_DIGITS {
            sort_by_slot(&mut self.slots, &mut self.scratch, |&slot| slot)?;
            self.slots.dedup();
            return Ok(());
        }
        self.mark_listed_and_grouped();
        self.has_marks = false;
        self.slots.clear();
        self.groups.clear();
        let group = |word: usize, mask| Group { base: word as u32 * 64, mask };
        if self.count > self.most_listed {
            self.marks.drain(|word, mask| self.groups.push(group(word, mask)));
        } else {
            self.marks.drain(|word, mask| group(word, mask).append_to(&mut self.slots));
        }
        Ok(())
    }

    fn mark_listed_and_grouped(&mut self) {
        for &slot in &self.slots {
            self.marks.insert(slot as usize);
        }
        for group in &self.groups {
            self.marks.insert_word(group.base as usize / 64, group.mask);
        }
    }

    /// The lowest slot that really is due.
    #[inline(always)]
    pub fn first(&self, agents: &Agents, now: Time) -> Option<u32> {
        match self.slots().first() {
            Some(&slot) if agents.time_of(slot) == now => Some(slot),
            _ => self.search(agents, now),
        }
    }

    #[inline(never)]
    fn search(&self, agents: &Agents, now: Time) -> Option<u32> {
        let grouped = self.groups.iter().flat_map(|group| group.slots());
        self.slots.iter().copied().chain(grouped).find(|&slot| agents.time_of(slot) == now)
    }

    /// Gives `body` the set of slots that have had their event. Those are all but the `skipped`.
    pub fn with_answered(
        &mut self,
        agents: &Agents,
        skipped: impl Iterator<Item = u32>,
        body: impl FnOnce(&BitSet) -> Result,
    ) -> Result {
        self.cover(agents)?;
        self.mark_listed_and_grouped();
        skipped.for_each(|slot| self.marks.remove(slot as usize));
        let result = body(&self.marks);
        self.marks.drain(|_, _| ());
        result
    }

    pub fn bytes(&self) -> usize {
        bytes_of(&self.slots) + bytes_of(&self.scratch) + bytes_of(&self.groups)
    }
}
