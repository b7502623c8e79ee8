//! The arguments of new agents, from their request until their use.

use super::memory::{Raw, bytes_of, copy_fresh};
use crate::fallible::make_room;
use crate::{Error, ErrorKind, Result};
use std::mem::MaybeUninit;

/// Copies of the user's values, each aligned to 16 bytes.
#[derive(Default)]
pub(super) struct Parcels(Vec<MaybeUninit<Unit>>);

#[repr(C, align(16))]
struct Unit([u8; 16]);

/// Where a value lies in its [`Parcels`].
#[derive(Clone, Copy)]
pub(super) struct Parcel {
    start: u32,
    size: u32,
}

impl Parcels {
    #[inline]
    pub fn push(&mut self, value: &Raw) -> Result<Parcel> {
        let (start, units) = (self.0.len(), value.len().div_ceil(size_of::<Unit>()).max(1));
        let (Ok(first), Ok(size)) = (start.try_into(), value.len().try_into()) else {
            let message =
                "an argument must be below 4 GiB, and one revision's arguments below 64 GiB";
            return Err(Error::new(ErrorKind::OutOfResources, message));
        };
        make_room(&mut self.0, units)?;
        // SAFETY: there is room for the units, and they need no initialisation.
        unsafe {
            let place = self.0.as_mut_ptr().add(start);
            copy_fresh(value, place.cast());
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
