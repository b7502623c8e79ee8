//! The twelve bytes that the engine keeps about each agent.

use crate::events::time::{FREED, Time};
use std::ops::{Deref, DerefMut};
use std::slice;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub struct Slot {
    /// The time is kept in halves, because a whole one would pad the slot to 16 bytes. In a
    /// revision only the worker that has the agent writes it. Other workers only ask whether it is
    /// `FREED`, and no mix of an old half and a new half equals that.
    time: [AtomicU32; 2],
    /// The generation is in the upper 24 bits, and the callback's number in the lower 8.
    tag: AtomicU32,
}

impl Slot {
    #[inline]
    pub fn new(generation: u32, time: Time) -> Self {
        let slot = Self { time: Default::default(), tag: (generation << 8).into() };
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
        self.tag.load(Relaxed) >> 8
    }

    #[inline]
    pub fn callback(&self) -> u8 {
        self.tag.load(Relaxed) as u8
    }

    /// Both, from one load.
    #[inline]
    pub fn generation_and_callback(&self) -> (u32, u8) {
        let tag = self.tag.load(Relaxed);
        (tag >> 8, tag as u8)
    }

    /// Only one thread at a time may call it.
    #[inline]
    pub fn set_callback(&self, callback: u8) {
        self.tag.store(self.generation() << 8 | u32::from(callback), Relaxed);
    }
}

/// A list of slots in the memory of their block.
pub struct Slots {
    start: *mut Slot,
    len: u32,
    capacity: u32,
}

// SAFETY: it stands for a `&mut [Slot]`.
unsafe impl Send for Slots {}
// SAFETY: as above.
unsafe impl Sync for Slots {}

impl Slots {
    /// # Safety
    /// `start` must be aligned room for `capacity` slots, which only this list uses while it lives.
    pub unsafe fn new(start: *mut Slot, capacity: u32) -> Self {
        Self { start, len: 0, capacity }
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity as usize
    }

    #[inline]
    pub fn push(&mut self, slot: Slot) {
        assert!(self.len < self.capacity);
        // SAFETY: there is room.
        unsafe { self.start.add(self.len as usize).write(slot) };
        self.len += 1;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl Deref for Slots {
    type Target = [Slot];

    #[inline]
    fn deref(&self) -> &[Slot] {
        // SAFETY: `push` has written so many.
        unsafe { slice::from_raw_parts(self.start, self.len as usize) }
    }
}

impl DerefMut for Slots {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Slot] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(self.start, self.len as usize) }
    }
}
