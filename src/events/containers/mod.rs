//! Containers and algorithms that know nothing of agents.

mod bits;
mod bytes;
mod marks;
mod pages;
mod per_worker;
mod radix_heap;
mod sorting;
mod wheel;

pub(super) use bits::{BitSet, SmallSet, append_ones, ones};
pub(crate) use bytes::Raw;
pub(super) use bytes::{Unit, bytes_of, copy_fresh, raw, units_for};
pub(super) use marks::{Marker, Marks};
pub(super) use pages::{PagePool, PagedList, SharedPages};
pub(super) use per_worker::PerWorker;
pub(super) use radix_heap::{DIGIT_BITS, RadixHeap, Span};
pub(super) use sorting::{between_borders, sort_by_slot};
pub(super) use wheel::Wheel;
