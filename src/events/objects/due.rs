//! The ordinals that are due in one revision.

use super::object::Ordinal;
use super::order::{BLOCK, Order};
use crate::Result;
use crate::events::containers::ones;
use crate::fallible::{make_room, try_collect, try_push};
use std::mem::take;

/// The most events that the host runs in one call. Their objects stay in the L1 cache until their
/// answers are filed.
pub(crate) const BATCH: usize = 64;
/// With fewer batches than this for each worker, slow events could not be shared evenly.
const BATCHES_PER_WORKER: usize = 16;

/// Some of 64 neighbouring ordinals. It is never empty.
#[derive(Clone, Copy)]
pub(super) struct Group {
    /// A multiple of 64.
    base: Ordinal,
    len: u32,
    mask: u64,
}

impl Group {
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn first(self) -> Ordinal {
        self.base + self.mask.trailing_zeros()
    }

    /// The lower and the upper 32 ordinals, each as a base and a mask.
    #[inline]
    pub fn halves(self) -> [(Ordinal, u32); 2] {
        [(self.base, self.mask as u32), (self.base + 32, (self.mask >> 32) as u32)]
    }

    #[inline]
    pub fn ordinals(self) -> impl Iterator<Item = Ordinal> {
        ones(self.mask).map(move |bit| self.base + bit as Ordinal)
    }
}

/// A set of ordinals, whose cost follows its members and not its range.
#[derive(Default)]
pub(super) struct Due {
    /// A bit for each ordinal.
    words: Vec<u64>,
    /// For each block, a bit for each of its words that has changed since the groups were listed.
    changed_words: Vec<u64>,
    /// A bit for each block that has such a word.
    changed_blocks: Vec<u64>,
    /// Those blocks, while they are being sorted.
    sorted_blocks: Vec<usize>,
    groups: Vec<Group>,
    /// The index of each batch's first group, and then the number of groups.
    batch_starts: Vec<usize>,
    len: usize,
}

impl Due {
    /// Makes room for all ordinals, and for listing them.
    #[inline]
    pub fn cover(&mut self, order: &Order) -> Result {
        let blocks = order.objects().len() / BLOCK;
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

    /// For each bit of each `(base, mask)`, adds the ordinal `base + bit`, or removes it if it is
    /// there. The ordinals of a mask must not cross a multiple of 64. [`Self::list`] must follow.
    #[inline]
    pub fn toggle(&mut self, masks: impl Iterator<Item = (Ordinal, u32)>) {
        for (base, mask) in masks {
            self.words[base as usize / 64] ^= u64::from(mask) << (base % 64);
            self.note_change(base);
        }
    }

    #[inline]
    fn note_change(&mut self, ordinal: Ordinal) {
        let (word, block) = (ordinal as usize / 64, ordinal as usize / BLOCK);
        self.changed_words[block] |= 1 << (word % 64);
        self.changed_blocks[block / 64] |= 1 << (block % 64);
    }

    /// Brings the groups up to date.
    pub fn list(&mut self, order: &Order) -> Result {
        while let Some(group) = self.groups.pop() {
            self.note_change(group.base);
        }
        for (index, blocks) in self.changed_blocks.iter_mut().enumerate() {
            self.sorted_blocks.extend(ones(take(blocks)).map(|bit| index * 64 + bit));
        }
        self.sorted_blocks.sort_unstable_by_key(|&block| order.key_of_block(block));
        let mut count = 0;
        for block in self.sorted_blocks.drain(..) {
            make_room(&mut self.groups, 64)?;
            for word in ones(take(&mut self.changed_words[block])).map(|bit| block * 64 + bit) {
                let mask = self.words[word];
                if mask != 0 {
                    let len = mask.count_ones();
                    self.groups.push(Group { base: word as Ordinal * 64, len, mask });
                    count += len as usize;
                }
            }
        }
        self.len = count;
        Ok(())
    }

    /// The member whose event runs first.
    #[inline]
    pub fn first(&self) -> Option<Ordinal> {
        self.groups.first().map(|group| group.first())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn contains(&self, ordinal: Ordinal) -> bool {
        self.words.get(ordinal as usize / 64).is_some_and(|word| word >> (ordinal % 64) & 1 != 0)
    }

    /// Divides the members into batches for so many workers, and says how many that made.
    pub fn make_batches(&mut self, workers: usize) -> Result<usize> {
        let wanted = if workers > 1 { BATCHES_PER_WORKER * workers } else { 1 };
        let size = self.len.div_ceil(wanted).min(BATCH);
        if size < BATCH && self.groups.iter().any(|group| group.len() > size) {
            let alone = |ordinal: Ordinal| Group {
                base: ordinal / 64 * 64,
                len: 1,
                mask: 1 << (ordinal % 64),
            };
            self.groups = try_collect(self.groups.iter().flat_map(|it| it.ordinals()).map(alone))?;
        }
        self.batch_starts.clear();
        let mut room = 0;
        for (index, group) in self.groups.iter().enumerate() {
            if group.len() > room {
                try_push(&mut self.batch_starts, index)?;
                room = size;
            }
            room -= group.len();
        }
        try_push(&mut self.batch_starts, self.groups.len())?;
        Ok(self.batch_starts.len() - 1)
    }

    /// The groups of a batch, in the order of their events. A batch past the last has none.
    #[inline]
    pub fn batch(&self, number: usize) -> &[Group] {
        match self.batch_starts.get(number..number + 2) {
            Some(&[start, end]) => &self.groups[start..end],
            _ => &[],
        }
    }

    pub fn clear(&mut self) {
        self.groups.drain(..).for_each(|group| self.words[group.base as usize / 64] = 0);
        self.len = 0;
    }
}
