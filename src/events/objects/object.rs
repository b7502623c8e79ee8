//! An object's address, and the header that lies in front of it.
//!
//! The header is outside the object, so it outlasts any constructor and destructor. It mostly
//! shares a cache line with the object's first bytes, so an event waits for memory only once.

use super::event_table::{EventNumber, NO_EVENT};
use super::time::{ASLEEP, Time};
use crate::advice::prefetch;
use crossbeam_utils::atomic::AtomicCell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU16, AtomicU32, Ordering::Relaxed};

pub(crate) const HEADER_SIZE: usize = size_of::<Header>();
pub(super) const HEADER_ALIGN: usize = align_of::<Header>();

/// An object's place in the order of events.
pub(super) type Ordinal = u32;
pub(super) const NO_ORDINAL: Ordinal = Ordinal::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    Vacant,
    Alive,
    /// It was freed lazily, and may still be freed outright.
    FreedLazily,
    /// It was freed outright while its event could be running, so its destructor has to wait.
    FreedWhileDue,
    Destroying,
    /// Its destructor has run, but it still has its ordinal and its memory.
    Destroyed,
}

#[repr(C)]
struct Header {
    time: AtomicI64,
    ordinal: AtomicU32,
    life: AtomicCell<Life>,
    has_id: AtomicBool,
    /// The host reads this as the two bytes before the object.
    event: AtomicU16,
}

const _: () = assert!(std::mem::offset_of!(Header, event) == HEADER_SIZE - 2);

/// The start of an object, or of room for one. It is valid for as long as the store that gave it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Object(NonNull<u8>);

// SAFETY: it gives access only to the header, all of whose fields are atomic.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    /// # Safety
    /// `address` must be aligned for a header, and have room for one before it that nobody uses.
    pub unsafe fn write_vacant_header(address: *mut u8) {
        let header = Header {
            time: ASLEEP.into(),
            ordinal: NO_ORDINAL.into(),
            life: Life::Vacant.into(),
            has_id: false.into(),
            event: NO_EVENT.into(),
        };
        // SAFETY: promised by the caller.
        unsafe { address.cast::<Header>().sub(1).write(header) }
    }

    /// # Safety
    /// A header must have been written for `address`, and must outlive every use of the result.
    #[inline]
    pub unsafe fn at(address: *mut u8) -> Self {
        // SAFETY: an address with a header before it is not null.
        Self(unsafe { NonNull::new_unchecked(address) })
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: promised to `Self::at`.
        unsafe { self.0.cast::<Header>().sub(1).as_ref() }
    }

    #[inline]
    pub fn address(self) -> *mut u8 {
        self.0.as_ptr()
    }

    /// Fetches the header and the first bytes of the object from memory.
    #[inline]
    pub fn prefetch(self) {
        prefetch(self.address().wrapping_sub(HEADER_SIZE));
        prefetch(self.address().wrapping_add(HEADER_SIZE - 1));
    }

    /// Begins the life of an object that sleeps, and has no event.
    #[inline]
    pub fn begin_life(self, has_id: bool) {
        self.set_time(ASLEEP);
        self.set_event(NO_EVENT);
        self.header().has_id.store(has_id, Relaxed);
        self.set_life(Life::Alive);
    }

    #[inline]
    pub fn has_id(self) -> bool {
        self.header().has_id.load(Relaxed)
    }

    /// The time of the pending event, or [`ASLEEP`].
    #[inline]
    pub fn time(self) -> Time {
        self.header().time.load(Relaxed)
    }

    #[inline]
    pub fn set_time(self, time: Time) {
        self.header().time.store(time, Relaxed);
    }

    /// An object has no ordinal until its birth has been applied.
    #[inline]
    pub fn ordinal(self) -> Option<Ordinal> {
        Some(self.header().ordinal.load(Relaxed)).filter(|&ordinal| ordinal != NO_ORDINAL)
    }

    #[inline]
    pub fn set_ordinal(self, ordinal: Option<Ordinal>) {
        self.header().ordinal.store(ordinal.unwrap_or(NO_ORDINAL), Relaxed);
    }

    pub fn has_event(self) -> bool {
        self.header().event.load(Relaxed) != NO_EVENT
    }

    #[inline]
    pub fn set_event(self, event: EventNumber) {
        self.header().event.store(event, Relaxed);
    }

    #[inline]
    pub fn life(self) -> Life {
        self.header().life.load()
    }

    #[inline]
    pub fn set_life(self, life: Life) {
        self.header().life.store(life);
    }

    /// Changes the life if it is one of `from`. Of several threads that try, one succeeds.
    #[inline]
    pub fn change_life<const N: usize>(self, from: [Life; N], to: Life) -> bool {
        self.header().life.fetch_update(|life| from.contains(&life).then_some(to)).is_ok()
    }
}
