//! The ranks that are due in one revision.

use super::object::Rank;
use super::ranks::{BLOCK, Ranks};
use crate::Result;
use crate::events::bits::ones;
use crate::fallible::{make_room, try_collect};
use std::mem::take;

/// With fewer groups than this for each worker, slow events could not be shared evenly.
const GROUPS_PER_WORKER: usize = 8;

/// Some of 64 neighbouring ranks. It is never empty.
#[derive(Clone, Copy)]
pub(super) struct Group {
    /// A multiple of 64.
    base: Rank,
    len: u32,
    mask: u64,
}

impl Group {
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn first(self) -> Rank {
        self.base + self.mask.trailing_zeros()
    }

    #[inline]
    pub fn ranks(self) -> impl Iterator<Item = Rank> {
        ones(self.mask).map(move |bit| self.base + bit as Rank)
    }
}

/// A set of ranks, whose cost follows its members and not its range.
#[derive(Default)]
pub(super) struct Due {
    /// A bit for each rank.
    words: Vec<u64>,
    /// For each block, a bit for each of its words that has changed since the groups were listed.
    changed_words: Vec<u64>,
    /// A bit for each block that has such a word.
    changed_blocks: Vec<u64>,
    /// Those blocks, while they are being sorted.
    sorted_blocks: Vec<usize>,
    groups: Vec<Group>,
    len: usize,
}

impl Due {
    /// Makes room for all ranks, and for listing them.
    #[inline]
    pub fn cover(&mut self, ranks: &Ranks) -> Result {
        let blocks = ranks.objects().len() / BLOCK;
        if blocks > self.changed_words.len() { self.grow(blocks) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, blocks: usize) -> Result {
        for (list, len) in [
            (&mut self.words, blocks * BLOCK / 64),
            (&mut self.changed_blocks, blocks.div_ceil(64)),
            (&mut self.changed_words, blocks),
        ] {
            list.try_reserve(len - list.len())?;
            list.resize(len, 0);
        }
        Ok(self.sorted_blocks.try_reserve(blocks)?)
    }

    /// For each bit of each `(base, mask)`, adds the rank `base + bit`, or removes it if it is there.
    /// The ranks of a mask must not cross a multiple of 64. [`Self::list`] must follow.
    #[inline]
    pub fn toggle(&mut self, masks: impl Iterator<Item = (Rank, u32)>) {
        for (base, mask) in masks {
            self.words[base as usize / 64] ^= u64::from(mask) << (base % 64);
            self.note_change(base);
        }
    }

    #[inline]
    fn note_change(&mut self, rank: Rank) {
        let (word, block) = (rank as usize / 64, rank as usize / BLOCK);
        self.changed_words[block] |= 1 << (word % 64);
        self.changed_blocks[block / 64] |= 1 << (block % 64);
    }

    /// Brings the groups up to date.
    pub fn list(&mut self, ranks: &Ranks) -> Result {
        while let Some(group) = self.groups.pop() {
            self.note_change(group.base);
        }
        for (index, blocks) in self.changed_blocks.iter_mut().enumerate() {
            self.sorted_blocks.extend(ones(take(blocks)).map(|bit| index * 64 + bit));
        }
        self.sorted_blocks.sort_unstable_by_key(|&block| ranks.order_of_block(block));
        let mut count = 0;
        for block in self.sorted_blocks.drain(..) {
            make_room(&mut self.groups, 64)?;
            for word in ones(take(&mut self.changed_words[block])).map(|bit| block * 64 + bit) {
                let mask = self.words[word];
                if mask != 0 {
                    let len = mask.count_ones();
                    self.groups.push(Group { base: word as Rank * 64, len, mask });
                    count += len as usize;
                }
            }
        }
        self.len = count;
        Ok(())
    }

    /// The members, in the order in which their events run.
    #[inline]
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn contains(&self, rank: Rank) -> bool {
        self.words.get(rank as usize / 64).is_some_and(|word| word >> (rank % 64) & 1 != 0)
    }

    /// Gives each rank a group of its own, if there are few groups for so many workers.
    pub fn divide_among(&mut self, workers: usize) -> Result {
        if self.groups.len() < (GROUPS_PER_WORKER * workers).min(self.len) {
            let alone = |rank: Rank| Group { base: rank / 64 * 64, len: 1, mask: 1 << (rank % 64) };
            self.groups = try_collect(self.groups.iter().flat_map(|it| it.ranks()).map(alone))?;
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.groups.drain(..).for_each(|group| self.words[group.base as usize / 64] = 0);
        self.len = 0;
    }
}
