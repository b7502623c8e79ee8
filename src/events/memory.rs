//! Raw memory whose allocation can fail without ending the process.

use crate::{Error, ErrorKind, Result};
use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

/// The bytes of a value of the user's, which may have padding.
pub(crate) type Raw = [MaybeUninit<u8>];

const CACHE_LINE: usize = 64;

/// Uninitialised bytes that begin on a cache line and never move.
pub(super) struct Memory {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its bytes, and only hands out their address.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(size: usize, align: usize) -> Result<Self> {
        let layout = Layout::from_size_align(size.max(1), align.max(CACHE_LINE)).ok();
        let memory = layout.and_then(|layout| {
            // SAFETY: the size is not zero.
            Some(Self { start: NonNull::new(unsafe { alloc::alloc(layout) })?, layout })
        });
        memory.ok_or_else(|| {
            Error::new(ErrorKind::OutOfResources, format!("out of memory: a block of {size} bytes"))
        })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start(), self.layout) }
    }
}

/// Asks for a cache line ahead of its use. Any address will do.
#[inline]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}

#[inline]
pub(super) fn try_push<T>(list: &mut Vec<T>, item: T) -> Result {
    list.try_reserve(1)?;
    list.push(item);
    Ok(())
}

pub(super) fn bytes_of<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

/// Copies of the user's values, each aligned to 16 bytes.
#[derive(Default)]
pub(super) struct Parcels(Vec<MaybeUninit<Unit>>);

#[repr(C, align(16))]
struct Unit([u8; 16]);

/// Where a value lies in its [`Parcels`]. Later ones are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Parcel {
    start: u32,
    size: u32,
}

impl Parcels {
    #[inline]
    pub fn push(&mut self, value: &Raw) -> Result<Parcel> {
        let (start, units) = (self.0.len(), value.len().div_ceil(size_of::<Unit>()).max(1));
        let (Ok(first), Ok(size)) = (start.try_into(), value.len().try_into()) else {
            let message = "one revision can have only 64 GiB of messages and arguments";
            return Err(Error::new(ErrorKind::OutOfResources, message));
        };
        self.0.try_reserve(units)?;
        // SAFETY: there is room for the units, and they need no initialisation.
        unsafe {
            let place = self.0.as_mut_ptr().add(start);
            ptr::copy_nonoverlapping(value.as_ptr(), place.cast(), value.len());
            self.0.set_len(start + units);
        }
        Ok(Parcel { start: first, size })
    }

    #[inline]
    pub fn get(&self, Parcel { start, size }: Parcel) -> &Raw {
        let units = &self.0[start as usize..][..(size as usize).div_ceil(size_of::<Unit>())];
        // SAFETY: the units span at least `size` bytes.
        unsafe { std::slice::from_raw_parts(units.as_ptr().cast(), size as usize) }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn bytes(&self) -> usize {
        bytes_of(&self.0)
    }
}
