//! The slots to look at in one revision, in order and without repeats.

use super::agents::Agents;
use super::bits::{BitSet, ones};
use super::block::BLOCK_SLOTS;
use super::calendar::{Calendar, Run};
use super::time::Time;
use crate::Result;
use crate::fallible::try_push;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many groups before their turn agents are fetched from memory.
pub(super) const LOOK_AHEAD: usize = 24;
/// With fewer groups than this for each worker, slow callbacks could not be shared evenly.
const GROUPS_PER_WORKER: usize = 8;

/// The items from the first border in `range` up to the first border after it. So ranges that cover
/// a list still do, and none parts two items that are `joined`.
#[inline]
pub(super) fn between_borders<T>(
    items: &[T],
    range: Range<usize>,
    joined: impl Fn(&T, &T) -> bool,
) -> Range<usize> {
    if range.len() == items.len() {
        return range;
    }
    let is_border = |&at: &usize| at == 0 || !joined(&items[at - 1], &items[at]);
    match range.clone().find(is_border) {
        Some(start) => start..(range.end..items.len()).find(is_border).unwrap_or(items.len()),
        None => 0..0,
    }
}

/// Some of 64 neighbouring slots.
pub(super) struct Group {
    /// A multiple of 64.
    pub base: u32,
    /// The worker that runs the group clears the bits of the slots that were not due after all.
    pub mask: AtomicU64,
}

impl Group {
    #[inline]
    fn new(word: usize, mask: u64) -> Self {
        Self { base: word as u32 * 64, mask: mask.into() }
    }

    #[inline]
    fn word(&self) -> usize {
        self.base as usize / 64
    }

    #[inline]
    pub fn slots(&self) -> impl Iterator<Item = u32> {
        ones(self.mask.load(Relaxed)).map(|bit| self.base + bit as u32)
    }

    #[inline]
    pub fn is_in_block_of(&self, other: &Self) -> bool {
        (self.base ^ other.base) < BLOCK_SLOTS as u32
    }

    /// Fetches its first agents from memory. The processor finds those of a crowded group itself.
    #[inline(always)]
    pub fn prefetch(&self, agents: &Agents) {
        let Some(block) = agents.block_of(self.base) else { return };
        let (first, mut mask) = (self.base as usize % BLOCK_SLOTS, self.mask.load(Relaxed));
        for _ in 0..4 {
            block.prefetch(first + mask.trailing_zeros() as usize);
            mask &= mask.wrapping_sub(1);
            if mask == 0 {
                break;
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Due {
    pub groups: Vec<Group>,
    /// How many slots were added, stale ones and repeats too.
    pub count: usize,
    /// Sorts slots, and later tells which have a new time. It is empty between these uses.
    marks: BitSet,
    /// Slots have been added since the last sort.
    has_marks: bool,
    /// The slots that the groups and the marks have room for.
    bound: usize,
}

impl Due {
    #[inline]
    pub fn clear(&mut self) {
        self.groups.clear();
        self.count = 0;
    }

    /// Adds the entries that the calendars have for `now`, which none has an entry before.
    #[inline(always)]
    pub fn collect<'a>(
        &mut self,
        calendars: impl Iterator<Item = &'a mut Calendar>,
        agents: &Agents,
        now: Time,
    ) -> Result {
        self.cover(agents)?;
        for calendar in calendars {
            calendar.take(now, agents, |run| self.add(run))?;
        }
        if self.has_marks {
            self.sort();
        }
        if agents.are_many() {
            self.groups.iter().take(LOOK_AHEAD).for_each(|group| group.prefetch(agents));
        }
        Ok(())
    }

    /// Makes these slots the only ones.
    pub fn replace(&mut self, agents: &Agents, slots: impl Iterator<Item = u32>) -> Result {
        self.clear();
        self.cover(agents)?;
        slots.for_each(|slot| self.add(Run::single(slot)));
        if self.has_marks {
            self.sort();
        }
        Ok(())
    }

    #[inline(always)]
    fn cover(&mut self, agents: &Agents) -> Result {
        if agents.slot_bound() > self.bound { self.grow(agents.slot_bound()) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, bound: usize) -> Result {
        self.marks.cover(bound)?;
        self.groups.try_reserve((bound / 64).saturating_sub(self.groups.len()))?;
        self.bound = bound;
        Ok(())
    }

    /// The first run needs no sorting, and in a small revision it is the only one.
    #[inline(always)]
    fn add(&mut self, Run { first, len }: Run) {
        let (word, mask) = (first as usize / 64, ((1 << len) - 1) << (first % 64));
        self.count += len as usize;
        if self.groups.is_empty() {
            self.groups.push(Group::new(word, mask));
        } else {
            self.marks.insert_word(word, mask);
            self.has_marks = true;
        }
    }

    /// Merges the marks into the groups.
    #[inline]
    fn sort(&mut self) {
        self.has_marks = false;
        self.mark_groups();
        self.groups.clear();
        self.marks.drain(|word, mask| self.groups.push(Group::new(word, mask)));
    }

    /// The lowest slot that really is due.
    #[inline]
    pub fn first(&self, agents: &Agents, now: Time) -> Option<u32> {
        for group in &self.groups {
            for slot in group.slots() {
                if agents.time_of(slot) == now {
                    return Some(slot);
                }
            }
        }
        None
    }

    /// Cuts the groups into smaller ones, if there are few.
    pub fn divide(&mut self, workers: usize) -> Result {
        let (whole, wanted) = (self.groups.len(), GROUPS_PER_WORKER * workers);
        if whole >= wanted {
            return Ok(());
        }
        let size = (self.count / wanted).max(1);
        for group in 0..whole {
            let (word, mut left) = (self.groups[group].word(), *self.groups[group].mask.get_mut());
            while left != 0 {
                let piece = ones(left).take(size).fold(0, |piece, bit| piece | 1 << bit);
                try_push(&mut self.groups, Group::new(word, piece))?;
                left ^= piece;
            }
        }
        self.groups.drain(..whole);
        Ok(())
    }

    /// Marks the slots that had their event. After this any agent's slot can be marked.
    pub fn mark_answered(&mut self, agents: &Agents) -> Result {
        self.cover(agents).map(|()| self.mark_groups())
    }

    #[inline]
    fn mark_groups(&mut self) {
        for group in &mut self.groups {
            if *group.mask.get_mut() != 0 {
                self.marks.insert_word(group.word(), *group.mask.get_mut());
            }
        }
    }

    /// False if the slot was marked already.
    pub fn mark(&mut self, slot: u32) -> bool {
        self.marks.insert(slot as usize)
    }

    pub fn clear_marks(&mut self) {
        self.marks.drain(|_, _| ());
    }
}
