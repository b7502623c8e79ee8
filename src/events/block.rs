//! A block: agents of one type side by side, and twelve bytes about each.

use super::bits::SmallSet;
use super::memory::{Memory, bytes_of, prefetch};
use super::time::{FREED, Time};
use crate::Result;
use std::alloc::Layout;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Slot numbers in a block. A block of large agents leaves the upper ones unused.
pub(super) const BLOCK_SLOTS: usize = SmallSet::RANGE;
/// A block has no more data than this, unless one agent does.
const BLOCK_BYTES: usize = 1 << 20;
/// A slot that reaches this generation is never used again, so no handle is ever given out twice.
pub(super) const WORN_OUT: u32 = (1 << 24) - 1;

pub(super) struct Slot {
    /// In halves, or the slot would be padded to 16 bytes. In a revision only the worker that has
    /// the agent writes it, and others only ask whether it is `FREED`, which no mix of halves is.
    time: [AtomicU32; 2],
    /// The generation above the callback's number.
    tag: u32,
}

impl Slot {
    fn new(generation: u32, time: Time) -> Self {
        let slot = Self { time: Default::default(), tag: generation << 8 };
        slot.set_time(time);
        slot
    }

    #[inline]
    pub fn time(&self) -> Time {
        Time::from(self.time[0].load(Relaxed)) | Time::from(self.time[1].load(Relaxed)) << 32
    }

    #[inline]
    pub fn set_time(&self, time: Time) {
        self.time[0].store(time as u32, Relaxed);
        self.time[1].store((time >> 32) as u32, Relaxed);
    }

    #[inline]
    pub fn is_vacant(&self) -> bool {
        self.time() == FREED
    }

    #[inline]
    pub fn generation(&self) -> u32 {
        self.tag >> 8
    }

    #[inline]
    pub fn callback(&self) -> u8 {
        self.tag as u8
    }

    pub fn set_callback(&mut self, callback: u8) {
        self.tag = self.tag & !0xff | u32::from(callback);
    }
}

/// What is needed to reach an agent comes first, in one cache line.
#[repr(C, align(64))]
pub(super) struct Block {
    /// Grows as slots are first used.
    pub slots: Vec<Slot>,
    memory: Memory,
    pub stride: usize,
    pub agent_type: u32,
    capacity: u32,
    /// The generation at which an unused slot begins.
    first_generation: u32,
    agents: u32,
    vacant: SmallSet,
}

impl Block {
    pub fn new(agent_type: u32, layout: Layout) -> Result<Self> {
        let stride = layout.size();
        let capacity = (BLOCK_BYTES / stride.max(1)).clamp(1, BLOCK_SLOTS);
        let mut slots = Vec::new();
        slots.try_reserve_exact(capacity)?;
        Ok(Self {
            slots,
            memory: Memory::new(capacity * stride, layout.align())?,
            stride,
            agent_type,
            capacity: capacity as u32,
            first_generation: 0,
            agents: 0,
            vacant: SmallSet::EMPTY,
        })
    }

    /// Makes an empty block as good as new, with generations from `first_generation` on.
    pub fn reset(&mut self, first_generation: u32) {
        self.slots.clear();
        self.vacant = SmallSet::EMPTY;
        self.first_generation = first_generation;
    }

    /// A generation that no handle into this block, once it is empty, has had.
    pub fn unused_generation(&self) -> u32 {
        self.slots.iter().map(Slot::generation).fold(self.first_generation, u32::max)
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
            None => (unused < self.capacity as usize).then_some((unused, self.first_generation)),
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

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Adds the next slot as a checkpoint has it, vacant or not.
    #[inline]
    pub fn append(&mut self, generation: u32, time: Time, callback: u8) {
        let index = self.slots.len();
        self.slots.push(Slot::new(generation, time));
        self.slots[index].set_callback(callback);
        if time != FREED {
            self.agents += 1;
        } else if generation < WORN_OUT {
            self.vacant.insert(index);
        }
    }

    /// True if the slot can be used again.
    #[inline]
    pub fn vacate(&mut self, index: usize) -> bool {
        let generation = self.slots[index].generation() + 1;
        self.slots[index] = Slot::new(generation, FREED);
        self.agents -= 1;
        if generation < WORN_OUT {
            self.vacant.insert(index);
        }
        generation < WORN_OUT
    }

    #[inline]
    pub fn data(&self, index: usize) -> *mut u8 {
        self.memory.start().wrapping_add(index * self.stride)
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        // A slot can lie across two cache lines.
        let slot = self.slots.as_ptr().wrapping_add(index);
        prefetch(slot);
        prefetch(slot.wrapping_add(1).wrapping_byte_sub(1));
        prefetch(self.data(index));
    }

    /// Fetches the vacant slots that will be taken next.
    pub fn prefetch_room(&self, count: usize) {
        self.vacant.iter().take(count).for_each(|index| self.prefetch(index));
    }

    pub fn bytes(&self) -> usize {
        self.memory.size() + bytes_of(&self.slots)
    }
}
