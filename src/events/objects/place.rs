//! Chunks of memory, and the places for objects in them.

use super::class::Class;
use super::object::{Life, Object};
use crate::events::store::Memory;
use crate::fallible::try_collect;
use crate::{Error, ErrorKind, Result};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// The id of an object that was given none.
const NO_ID: i32 = -1;

/// Objects of one class side by side, each behind its header.
pub(super) struct Chunk {
    memory: Memory,
    class: Arc<Class>,
    /// A copy of the class's stride, and 2^64 divided by it and rounded up. Every call on an object
    /// divides by the stride, and a multiplication is several times as fast.
    stride: usize,
    reciprocal: u64,
    /// The ids are kept apart, since only errors and frees read them.
    ids: Vec<AtomicI32>,
}

impl Chunk {
    /// `memory` must be aligned for the class, and its size a multiple of the stride.
    pub fn new(class: Arc<Class>, memory: Memory) -> Result<Self> {
        assert!(memory.start().addr().is_multiple_of(class.layout().align()));
        let ids = try_collect((0..memory.size() / class.stride()).map(|_| NO_ID.into()))?;
        let (stride, reciprocal) = (class.stride(), u64::MAX / class.stride() as u64 + 1);
        let chunk = Self { memory, class, stride, reciprocal, ids };
        for index in 0..chunk.ids.len() {
            // SAFETY: each stride has room for a header before its object, and the memory is new.
            unsafe { Object::write_vacant_header(chunk.address_of(index)) };
        }
        Ok(chunk)
    }

    #[inline]
    fn address_of(&self, index: usize) -> *mut u8 {
        let end = (index + 1) * self.stride;
        self.memory.start().wrapping_add(end - self.class.layout().size())
    }

    /// The number of the stride that an address lies in.
    #[inline]
    fn index_of(&self, address: usize) -> Option<usize> {
        let offset = address.wrapping_sub(self.memory.start().addr());
        // The quotient is exact, since the offset and the stride are at most 2^32.
        let index = (offset as u128 * u128::from(self.reciprocal)) >> u64::BITS;
        (offset < self.memory.size()).then_some(index as usize)
    }

    #[inline]
    fn place(&'static self, index: usize) -> Place {
        // SAFETY: `new` wrote a header for each index that the callers in this file give.
        Place { chunk: self, object: unsafe { Object::at(self.address_of(index)) } }
    }

    pub fn addresses(&self) -> Range<usize> {
        let start = self.memory.start().addr();
        start..start + self.memory.size()
    }

    pub fn places(&'static self) -> impl ExactSizeIterator<Item = Place> {
        (0..self.ids.len()).map(|index| self.place(index))
    }

    /// The place that an address lies in.
    #[inline]
    pub fn place_at(&'static self, address: usize) -> Option<Place> {
        self.index_of(address).map(|index| self.place(index))
    }

    /// Whether the host may still read one of its objects.
    pub fn is_in_use(&'static self) -> bool {
        !self.places().all(|place| matches!(place.object.life(), Life::Vacant | Life::Destroyed))
    }
}

/// Room for one object. It is valid for as long as the store that gave it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    chunk: &'static Chunk,
    object: Object,
}

impl Place {
    #[inline]
    pub fn class(self) -> &'static Class {
        &self.chunk.class
    }

    #[inline]
    pub fn object(self) -> Object {
        self.object
    }

    fn id_cell(self) -> &'static AtomicI32 {
        let index = self.chunk.index_of(self.object.address().addr());
        &self.chunk.ids[index.expect("a place lies in its chunk")]
    }

    #[inline]
    pub fn id(self) -> Option<i32> {
        self.object.has_id().then(|| self.id_cell().load(Relaxed))
    }

    /// Begins a new object's life in a vacant place that only the caller has. Its bytes are zeroed,
    /// so that what a constructor leaves out does not depend on who had the place before.
    #[inline]
    pub fn occupy(self, id: i32) {
        assert!(self.object.life() == Life::Vacant);
        if id != NO_ID {
            self.id_cell().store(id, Relaxed);
        }
        self.object.begin_life(id != NO_ID);
        // SAFETY: the bytes lie in the chunk, and no object was in them.
        unsafe { self.object.address().write_bytes(0, self.class().layout().size()) };
    }

    #[cold]
    pub fn was_freed(self) -> Error {
        Error::new(ErrorKind::NotFound, format!("{self} was used after it was freed"))
    }

    #[cold]
    pub fn was_freed_twice(self) -> Error {
        Error::new(ErrorKind::NotFound, format!("{self} was freed twice"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let id = self.id().map(|id| format!("pid {id}, ")).unwrap_or_default();
        let (name, address) = (self.class().name(), self.object.address());
        write!(formatter, "an agent of type {name} ({id}at {address:p})")
    }
}
