//! Numbers for the host's event functions, so that an object needs two bytes to name its own.

use crate::fallible::try_collect;
use crate::{Error, ErrorKind, Result};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// An event of the host's. Only the host knows its real signature, and calls it.
pub(super) type EventFn = unsafe extern "C" fn();
pub(super) type EventNumber = u16;

/// The number of an object that was never given an event. Its entry in the table stays null.
pub(super) const NO_EVENT: EventNumber = 0;

const SIZE: usize = 1 << 14;

/// A hash table that any thread may add to. A function's number is its index.
pub(super) struct EventTable(Vec<AtomicPtr<()>>);

impl EventTable {
    pub fn new() -> Result<Self> {
        try_collect((0..SIZE).map(|_| AtomicPtr::default())).map(Self)
    }

    /// The functions by their numbers, for the host to call.
    pub fn as_ptr(&self) -> *const Option<EventFn> {
        self.0.as_ptr().cast()
    }

    #[inline]
    pub fn number_of(&self, event: EventFn) -> Result<EventNumber> {
        let event = event as *mut ();
        let hash = (event.addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let first = (hash >> (u64::BITS - SIZE.ilog2())) as usize;
        if self.0[first].load(Relaxed) == event {
            return Ok(first as EventNumber);
        }
        self.find_or_add(event, first)
    }

    #[cold]
    fn find_or_add(&self, event: *mut (), first: usize) -> Result<EventNumber> {
        for number in (first..SIZE).chain(0..first).filter(|&it| it != usize::from(NO_EVENT)) {
            let entry = &self.0[number];
            if entry.load(Relaxed).is_null() {
                // If another thread fills the entry first, the test below tells with what.
                _ = entry.compare_exchange(ptr::null_mut(), event, Relaxed, Relaxed);
            }
            if entry.load(Relaxed) == event {
                return Ok(number as EventNumber);
            }
        }
        let message = format!("agents can have only {} different event functions", SIZE - 1);
        Err(Error::new(ErrorKind::OutOfResources, message))
    }
}
