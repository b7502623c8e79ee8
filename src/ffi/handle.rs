//! Opaque handles that can be checked.
//!
//! A handle is not an address. It names a slot of a static table and the slot's generation, so a
//! stale or made-up handle is an error and never a wild read. Looking one up takes no lock, which
//! makes it safe in a signal handler and after a `fork`.

use super::pointer::output;
use super::status::{guard, wg_status};
use crate::sync::tsan;
use crate::{Error, ErrorKind, Result};
use std::any::Any;
use std::cell::UnsafeCell;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

const SLOTS: usize = 1 << 16;

// From the top bit down, the state of a slot holds its generation, `LIVE`, and a count of the calls
// that are using it. A handle has the same layout, with the slot's index in place of the count.
const USERS: u64 = (1 << 23) - 1;
const LIVE: u64 = 1 << 23;
const GENERATION_SHIFT: u32 = 24;

type Object = Box<dyn Any + Send + Sync>;

#[repr(align(64))]
struct Slot {
    state: AtomicU64,
    object: UnsafeCell<Option<Object>>,
}

// SAFETY: the object is read only by counted users of a live slot, and written only by the sole
// user of a slot that is not live.
unsafe impl Sync for Slot {}

static TABLE: [Slot; SLOTS] =
    [const { Slot { state: AtomicU64::new(0), object: UnsafeCell::new(None) } }; SLOTS];

/// Where the search for a slot begins. It is only a hint.
static FIRST_FREE: AtomicUsize = AtomicUsize::new(0);

/// An opaque C type, and the Rust object that its handles stand for.
pub(super) trait Handle {
    type Object: Any + Send + Sync;
    const NAME: &str;
}

impl Slot {
    /// If the slot is neither live nor in use, swaps its object with `object`, and gives its new
    /// state, which has a new generation.
    fn refill(&self, object: &mut Option<Object>) -> Option<u64> {
        let seize = |state: u64| (state & (LIVE | USERS) == 0).then_some(state + 1);
        let seized = self.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, seize).ok()?;
        tsan::acquire(self);
        let live = if object.is_some() { LIVE } else { 0 };
        // SAFETY: this thread is the sole user of a slot that is not live.
        std::mem::swap(unsafe { &mut *self.object.get() }, object);
        tsan::release(self);
        let state = seized.wrapping_add(1 << GENERATION_SHIFT) | live;
        self.state.store(state, Ordering::Release);
        Some(state)
    }
}

pub(super) fn insert<H: Handle>(object: H::Object) -> Result<*mut H> {
    let mut object: Option<Object> = Some(Box::new(object));
    let first = FIRST_FREE.load(Ordering::Relaxed);
    let handle = (first..SLOTS).chain(0..first).find_map(|index| {
        let state = TABLE[index].refill(&mut object)?;
        FIRST_FREE.store(index + 1, Ordering::Relaxed);
        Some(state | index as u64)
    });
    handle.map(|handle| ptr::without_provenance_mut(handle as usize)).ok_or_else(|| {
        Error::new(ErrorKind::OutOfResources, format!("a process can have only {SLOTS} handles"))
    })
}

/// Keeps an object alive during a call.
pub(super) struct InUse<T: 'static> {
    handle: u64,
    slot: &'static Slot,
    object: &'static T,
}

/// Allocates nothing, so a signal handler may call it.
#[inline]
pub(super) fn find<H: Handle>(handle: *const H) -> Option<InUse<H::Object>> {
    let handle = handle.addr() as u64;
    let slot = TABLE.get((handle & USERS) as usize)?;
    let enter =
        |state: u64| (state & LIVE != 0 && state & !USERS == handle & !USERS).then_some(state + 1);
    slot.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, enter).ok()?;
    // SAFETY: this thread is a counted user until `InUse` drops, and the reference ends with it.
    let object = unsafe { &*slot.object.get() }.as_ref().and_then(|object| object.downcast_ref());
    if object.is_none() {
        slot.state.fetch_sub(1, Ordering::Release);
    }
    object.map(|object| InUse { handle, slot, object })
}

#[inline]
pub(super) fn get<H: Handle>(handle: *const H) -> Result<InUse<H::Object>> {
    find(handle).ok_or_else(|| {
        let fault = if handle.is_null() {
            "null"
        } else {
            "destroyed, of another kind, or was never a handle"
        };
        Error::invalid(format!("the {} is {fault}", H::NAME))
    })
}

/// The body of an exported function that reads one value of an object.
pub(super) unsafe fn read<H: Handle, T>(
    handle: *const H,
    result: *mut T,
    value: impl FnOnce(&H::Object) -> T,
) -> wg_status {
    guard(|| {
        // SAFETY: promised by the caller.
        unsafe { output(result, "the place for the result") }?.write(value(&*get(handle)?));
        Ok(())
    })
}

impl<T> InUse<T> {
    /// Whether [`find`] would give this object for `handle`.
    #[inline]
    pub fn answers_to<H: Handle<Object = T>>(&self, handle: *const H) -> bool {
        let state = self.slot.state.load(Ordering::Relaxed);
        self.handle == handle.addr() as u64 && state & !USERS == self.handle & !USERS
    }

    /// Ends the handle. If another call still uses the object, that is freed when the slot is reused.
    pub fn remove(self) {
        self.slot.state.fetch_and(!LIVE, Ordering::Relaxed);
        self.leave();
    }

    /// Frees the object too, if its handle has ended and this was its last user.
    pub fn leave(self) {
        let slot = self.slot;
        let index = (self.handle & USERS) as usize;
        drop(self);
        if slot.refill(&mut None).is_some() {
            FIRST_FREE.fetch_min(index, Ordering::Relaxed);
        }
    }
}

impl<T> Deref for InUse<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object
    }
}

impl<T> Drop for InUse<T> {
    #[inline]
    fn drop(&mut self) {
        self.slot.state.fetch_sub(1, Ordering::Release);
    }
}
