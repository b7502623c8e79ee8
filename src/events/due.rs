//! The slots to look at in one revision, in order and without repeats.

use super::agents::Agents;
use super::bits::{BitSet, ones};
use super::calendar::Calendar;
use super::time::Time;
use crate::Result;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many groups before their turn agents are fetched from memory.
pub(super) const LOOK_AHEAD: usize = 24;
/// With fewer groups than this for each worker, slow callbacks could not be shared evenly.
const GROUPS_PER_WORKER: usize = 8;

/// Some of 64 neighbouring slots.
pub(super) struct Group {
    /// A multiple of 64.
    pub base: u32,
    /// The worker that runs the group clears the bits of the slots that were not due after all.
    pub mask: AtomicU64,
}

impl Group {
    fn new(word: usize, mask: u64) -> Self {
        Self { base: word as u32 * 64, mask: mask.into() }
    }

    pub fn slots(&self) -> impl Iterator<Item = u32> {
        ones(self.mask.load(Relaxed)).map(|bit| self.base + bit as u32)
    }

    /// Fetches its first agents from memory. The processor finds those of a crowded group itself.
    #[inline]
    pub fn prefetch(&self, agents: &Agents) {
        self.slots().take(4).for_each(|slot| agents.prefetch(slot));
    }
}

#[derive(Default)]
pub(super) struct Due {
    pub groups: Vec<Group>,
    /// Sorts slots, and later tells which have a new time. It is empty between these uses.
    marks: BitSet,
}

impl Due {
    /// Adds the entries that the calendars have for `now`, which none has an entry before.
    pub fn collect<'a>(
        &mut self,
        calendars: impl Iterator<Item = &'a mut Calendar>,
        agents: &Agents,
        now: Time,
    ) -> Result {
        self.mark_groups(agents)?;
        let mut runs = self.groups.len();
        for calendar in calendars {
            while calendar.earliest() == now {
                calendar.open_first(
                    |slot| agents.time_of(slot),
                    |run| {
                        let mask = ((1 << run.len) - 1) << (run.first % 64);
                        self.marks.insert_word(run.first as usize / 64, mask);
                        runs += 1;
                    },
                )?;
            }
        }
        self.group_marks(agents, runs)
    }

    /// Makes these slots the only ones.
    pub fn replace(&mut self, agents: &Agents, slots: impl Iterator<Item = u32>) -> Result {
        self.marks.cover(agents.slot_bound())?;
        let count = slots.filter(|&slot| self.mark(slot)).count();
        self.group_marks(agents, count)
    }

    /// Turns the marks, which are in at most `words` words, into the groups.
    fn group_marks(&mut self, agents: &Agents, words: usize) -> Result {
        self.groups.clear();
        self.groups.try_reserve(words.min(agents.slot_bound() / 64))?;
        self.marks.drain(|word, mask| self.groups.push(Group::new(word, mask)));
        self.groups.iter().take(LOOK_AHEAD).for_each(|group| group.prefetch(agents));
        Ok(())
    }

    /// The lowest slot that really is due.
    pub fn first(&self, agents: &Agents, now: Time) -> Option<u32> {
        self.groups.iter().flat_map(Group::slots).find(|&slot| agents.time_of(slot) == now)
    }

    /// Gives each slot a group of its own, if there are few groups.
    pub fn divide(&mut self, workers: usize) -> Result {
        let whole = self.groups.len();
        if workers == 1 || whole >= GROUPS_PER_WORKER * workers {
            return Ok(());
        }
        for group in 0..whole {
            let (word, mask) = (self.groups[group].base / 64, *self.groups[group].mask.get_mut());
            self.groups.try_reserve(64)?;
            self.groups.extend(ones(mask).map(|bit| Group::new(word as usize, 1 << bit)));
        }
        self.groups.drain(..whole);
        Ok(())
    }

    /// Marks the slots of the groups.
    pub fn mark_groups(&mut self, agents: &Agents) -> Result {
        self.marks.cover(agents.slot_bound())?;
        for Group { base, mask } in &mut self.groups {
            if *mask.get_mut() != 0 {
                self.marks.insert_word(*base as usize / 64, *mask.get_mut());
            }
        }
        Ok(())
    }

    /// False if the slot was marked already.
    pub fn mark(&mut self, slot: u32) -> bool {
        self.marks.insert(slot as usize)
    }

    pub fn clear_marks(&mut self) {
        self.marks.drain(|_, _| ());
    }
}
