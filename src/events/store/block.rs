//! A block: agents of one type side by side, and a slot for each.

use super::memory::Memory;
use super::slot::{Slot, Slots};
use crate::Result;
use crate::advice::{CACHE_LINE, prefetch};
use crate::events::agent::BLOCK_SLOTS;
use crate::events::containers::SmallSet;
use crate::events::time::{FREED, Time};
use std::alloc::Layout;

/// A block has no more data than this, unless one agent does.
const BLOCK_BYTES: usize = 1 << 20;
/// A slot that reaches this generation is never used again, so no handle is ever given out twice.
pub const WORN_OUT: u32 = (1 << 24) - 1;
/// No agent has this generation.
const MIXED: u32 = 0;

const _: () = assert!(BLOCK_SLOTS == SmallSet::RANGE);

/// The fields that are needed to reach an agent come first, in one cache line. The memory has the
/// agents' data, and then their slots.
#[repr(C, align(64))]
pub struct Block {
    /// The slots that have ever been used. The list grows as agents are added.
    slots: Slots,
    stride: usize,
    agent_type: u32,
    /// The generation of all its slots as long as none has been vacant, and else [`MIXED`]. With
    /// it a handle can be checked without the cache miss of a look at its slot.
    common_generation: u32,
    memory: Memory,
    /// The generation at which an unused slot begins.
    first_generation: u32,
    agents: u32,
    /// How many more agents it can take.
    room: u32,
    /// The slots that have had an agent, and can have another.
    vacant: SmallSet,
}

impl Block {
    /// How many agents of this layout a block holds.
    pub(super) fn capacity_for(layout: Layout) -> usize {
        (BLOCK_BYTES / layout.size().max(1)).clamp(1, BLOCK_SLOTS)
    }

    /// `obtain` gives memory of a size and an alignment. The block must be reset before its use.
    pub(super) fn new(
        agent_type: u32,
        layout: Layout,
        obtain: impl FnOnce(usize, usize) -> Result<Memory>,
    ) -> Result<Self> {
        let stride = layout.size();
        let capacity = Self::capacity_for(layout);
        let data_bytes = (capacity * stride).next_multiple_of(CACHE_LINE);
        // With an odd number of cache lines, neighbouring blocks begin in different sets of the
        // cache. Otherwise all agents whose size is a large power of two would share a few sets.
        let lines = (data_bytes + capacity * size_of::<Slot>()).div_ceil(CACHE_LINE) | 1;
        let memory = obtain(lines * CACHE_LINE, layout.align())?;
        // SAFETY: the slots have the end of the memory, which begins on a cache line.
        let slots = unsafe { Slots::new(memory.start().add(data_bytes).cast(), capacity as u32) };
        Ok(Self {
            slots,
            stride,
            agent_type,
            common_generation: MIXED,
            memory,
            first_generation: 0,
            agents: 0,
            room: 0,
            vacant: SmallSet::EMPTY,
        })
    }

    /// Makes an empty block as good as new, with generations from `first_generation` on.
    pub(super) fn reset(&mut self, first_generation: u32) {
        self.slots.clear();
        self.vacant = SmallSet::EMPTY;
        self.room = self.slots.capacity() as u32;
        self.first_generation = first_generation;
        self.common_generation = first_generation;
    }

    #[inline]
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    #[inline]
    pub fn agent_type(&self) -> u32 {
        self.agent_type
    }

    /// The bytes from one agent's data to the next one's.
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    #[inline]
    pub fn data(&self, index: usize) -> *mut u8 {
        self.memory.start().wrapping_add(index * self.stride)
    }

    /// A generation that no handle into this block has had. The block must be empty.
    pub(super) fn unused_generation(&self) -> u32 {
        self.slots.iter().map(Slot::generation).fold(self.first_generation, u32::max)
    }

    /// Whether the agent of this generation is alive at this index.
    #[inline]
    pub(super) fn has(&self, index: usize, generation: u32) -> bool {
        self.slots.get(index).is_some_and(|slot| match self.common_generation {
            MIXED => slot.generation() == generation && !slot.is_vacant(),
            common => common == generation,
        })
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.agents == 0
    }

    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.room > 0
    }

    /// The lowest free index of a block with room, and the generation of an agent there.
    #[inline]
    pub(super) fn lowest_free(&self) -> (usize, u32) {
        match self.vacant.first() {
            Some(index) => (index, self.slots[index].generation()),
            None => (self.slots.len(), self.first_generation),
        }
    }

    /// Takes the index that [`Self::lowest_free`] gave.
    #[inline]
    pub(super) fn occupy(&mut self, index: usize, time: Time, callback: u8) {
        if index == self.slots.len() {
            self.slots.push(Slot::new(self.first_generation, time));
        }
        self.slots[index].set_time(time);
        self.slots[index].set_callback(callback);
        self.vacant.remove(index);
        self.agents += 1;
        self.room -= 1;
    }

    /// Sets room aside for up to `wanted` agents, and says for how many. [`Self::assign`] then
    /// chooses their slots.
    #[inline]
    pub(super) fn allot(&mut self, wanted: usize) -> usize {
        let count = wanted.min(self.room as usize) as u32;
        self.common_generation = MIXED;
        self.agents += count;
        self.room -= count;
        count as usize
    }

    /// Takes the lowest free slots for agents that were allotted room, and writes their numbers.
    /// `base` is the number of the block's first slot. A slot looks vacant until it gets a time.
    #[inline]
    pub(super) fn assign(&mut self, base: u32, numbers: &mut [u32]) {
        let reused = self.vacant.take_lowest(base, numbers);
        for number in &mut numbers[reused..] {
            *number = base + self.slots.len() as u32;
            self.slots.push(Slot::new(self.first_generation, FREED));
        }
    }

    /// Adds the next slot as a checkpoint has it, vacant or not.
    #[inline]
    pub(super) fn append(&mut self, generation: u32, time: Time, callback: u8) {
        let index = self.slots.len();
        self.slots.push(Slot::new(generation, time));
        self.slots[index].set_callback(callback);
        if time == FREED || generation != self.common_generation {
            self.common_generation = MIXED;
        }
        if time != FREED {
            self.agents += 1;
        }
        if time == FREED && generation < WORN_OUT {
            self.vacant.insert(index);
        } else {
            self.room -= 1;
        }
    }

    /// Removes an agent without running its destructor. Unless `handle_is_spent`, the next agent
    /// in this slot gets the same handle.
    #[inline(always)]
    pub(super) fn vacate(&mut self, index: usize, handle_is_spent: bool) {
        self.common_generation = MIXED;
        let generation = self.slots[index].generation() + u32::from(handle_is_spent);
        self.slots[index] = Slot::new(generation, FREED);
        self.agents -= 1;
        if generation < WORN_OUT {
            self.vacant.insert(index);
            self.room += 1;
        }
    }

    /// Vacates the slots with these numbers, and spends their handles.
    #[inline(never)]
    pub(super) fn vacate_all(&mut self, numbers: &[u32]) {
        for &number in numbers {
            self.vacate(number as usize % BLOCK_SLOTS, true);
        }
    }

    /// Fetches the slots with these numbers from memory.
    pub(super) fn prefetch_slots(&self, numbers: &[u32]) {
        numbers.iter().for_each(|&number| self.prefetch_slot(number as usize % BLOCK_SLOTS));
    }

    /// Fetches an agent's slot and the start of its data from memory.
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
    pub(super) fn prefetch_vacant(&self, count: usize) {
        self.vacant.iter().take(count).for_each(|index| self.prefetch(index));
    }

    pub(super) fn bytes(&self) -> usize {
        self.memory.size()
    }
}
