//! A block: agents of one type side by side, and twelve bytes about each.

use super::bits::{SmallSet, ones};
use super::memory::Memory;
use super::slot::{Slot, Slots};
use super::time::{FREED, Time};
use crate::Result;
use crate::advice::{CACHE_LINE, prefetch};
use std::alloc::Layout;

/// Slot numbers in a block. A block of large agents leaves the upper ones unused.
pub(super) const BLOCK_SLOTS: usize = SmallSet::RANGE;
/// A block has no more data than this, unless one agent does.
const BLOCK_BYTES: usize = 1 << 20;
/// A slot that reaches this generation is never used again, so no handle is ever given out twice.
pub(super) const WORN_OUT: u32 = (1 << 24) - 1;

/// No agent has this generation.
const MIXED: u32 = 0;

/// What is needed to reach an agent comes first, in one cache line. The memory has the agents'
/// data, and then their slots.
#[repr(C, align(64))]
pub(super) struct Block {
    /// Grows as slots are first used.
    pub slots: Slots,
    pub stride: usize,
    pub agent_type: u32,
    /// The generation of all its slots while none has been vacant, and else [`MIXED`]. A handle is
    /// then checked without the cache miss of a look at its slot.
    common_generation: u32,
    memory: Memory,
    /// The generation at which an unused slot begins.
    first_generation: u32,
    agents: u32,
    vacant: SmallSet,
}

impl Block {
    /// How many agents of this layout a block holds.
    pub fn capacity_for(layout: Layout) -> usize {
        (BLOCK_BYTES / layout.size().max(1)).clamp(1, BLOCK_SLOTS)
    }

    /// `obtain` gives memory of a size and an alignment.
    pub fn new(
        agent_type: u32,
        layout: Layout,
        obtain: impl FnOnce(usize, usize) -> Result<Memory>,
    ) -> Result<Self> {
        let (stride, capacity) = (layout.size(), Self::capacity_for(layout));
        let data_bytes = (capacity * stride).next_multiple_of(CACHE_LINE);
        let memory = obtain(data_bytes + capacity * size_of::<Slot>(), layout.align())?;
        // SAFETY: the slots have the end of the memory, which begins on a cache line.
        let slots = unsafe { Slots::new(memory.start().add(data_bytes).cast(), capacity as u32) };
        let (first_generation, agents, vacant) = (0, 0, SmallSet::EMPTY);
        Ok(Self {
            slots,
            stride,
            agent_type,
            common_generation: MIXED,
            memory,
            first_generation,
            agents,
            vacant,
        })
    }

    /// Makes an empty block as good as new, with generations from `first_generation` on.
    pub fn reset(&mut self, first_generation: u32) {
        self.slots.clear();
        self.vacant = SmallSet::EMPTY;
        self.first_generation = first_generation;
        self.common_generation = first_generation;
    }

    /// A generation that no handle into this block, once it is empty, has had.
    pub fn unused_generation(&self) -> u32 {
        self.slots.iter().map(Slot::generation).fold(self.first_generation, u32::max)
    }

    /// Whether the agent of this generation is alive at this index.
    #[inline]
    pub fn has(&self, index: usize, generation: u32) -> bool {
        self.slots.get(index).is_some_and(|slot| match self.common_generation {
            MIXED => slot.generation() == generation && !slot.is_vacant(),
            common => common == generation,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.agents == 0
    }

    /// The lowest free index, and the generation that an agent there would have.
    #[inline]
    pub fn room(&self) -> Option<(usize, u32)> {
        let unused = self.slots.len();
        match self.vacant.first() {
            Some(index) => Some((index, self.slots[index].generation())),
            None => (unused < self.slots.capacity()).then_some((unused, self.first_generation)),
        }
    }

    /// Takes the index that [`Self::room`] gave.
    #[inline]
    pub fn occupy(&mut self, index: usize, time: Time, callback: u8) {
        if index == self.slots.len() {
            self.slots.push(Slot::new(self.first_generation, time));
        }
        self.slots[index].set_time(time);
        self.slots[index].set_callback(callback);
        self.vacant.remove(index);
        self.agents += 1;
    }

    /// Takes the lowest free index. Its slot looks vacant until it is given a time.
    #[inline]
    pub fn reserve(&mut self) -> Option<usize> {
        self.common_generation = MIXED;
        let index = self.vacant.pop_first().or_else(|| {
            let unused = self.slots.len();
            let has_room = unused < self.slots.capacity();
            has_room
                .then(|| self.slots.push(Slot::new(self.first_generation, FREED)))
                .map(|()| unused)
        })?;
        self.agents += 1;
        Some(index)
    }

    /// Adds the next slot as a checkpoint has it, vacant or not.
    #[inline]
    pub fn append(&mut self, generation: u32, time: Time, callback: u8) {
        let index = self.slots.len();
        self.slots.push(Slot::new(generation, time));
        self.slots[index].set_callback(callback);
        if time == FREED || generation != self.common_generation {
            self.common_generation = MIXED;
        }
        if time != FREED {
            self.agents += 1;
        } else if generation < WORN_OUT {
            self.vacant.insert(index);
        }
    }

    /// True if the slot can be used again.
    #[inline]
    pub fn vacate(&mut self, index: usize, handle_is_spent: bool) -> bool {
        self.common_generation = MIXED;
        let generation = self.slots[index].generation() + u32::from(handle_is_spent);
        self.slots[index] = Slot::new(generation, FREED);
        self.agents -= 1;
        if generation < WORN_OUT {
            self.vacant.insert(index);
        }
        generation < WORN_OUT
    }

    /// Frees agents that need no destructor, and says how many. They are given as a multiple of 64
    /// and a mask of the indices from there on.
    #[inline]
    pub fn vacate_all(&mut self, words: impl Iterator<Item = (usize, u64)> + Clone) -> usize {
        self.common_generation = MIXED;
        for (first, mask) in words.clone() {
            self.prefetch_slot(first + mask.trailing_zeros() as usize);
            self.prefetch_slot(first + (mask | 1).ilog2() as usize);
        }
        let mut count = 0;
        for (first, mask) in words {
            let mut usable = mask;
            for bit in ones(mask) {
                let slot = &mut self.slots[first + bit];
                let generation = slot.generation() + 1;
                *slot = Slot::new(generation, FREED);
                usable ^= u64::from(generation == WORN_OUT) << bit;
                count += 1;
            }
            if usable != 0 {
                self.vacant.insert_word(first / 64, usable);
            }
        }
        self.agents -= count;
        count as usize
    }

    #[inline]
    pub fn data(&self, index: usize) -> *mut u8 {
        self.memory.start().wrapping_add(index * self.stride)
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        self.prefetch_slot(index);
        prefetch(self.data(index));
    }

    #[inline]
    fn prefetch_slot(&self, index: usize) {
        // A slot can lie across two cache lines.
        let slot = self.slots.as_ptr().wrapping_add(index);
        prefetch(slot);
        prefetch(slot.wrapping_add(1).wrapping_byte_sub(1));
    }

    /// Fetches the vacant slots that will be taken next.
    pub fn prefetch_room(&self, count: usize) {
        self.vacant.iter().take(count).for_each(|index| self.prefetch(index));
    }

    pub fn bytes(&self) -> usize {
        self.memory.size()
    }
}
