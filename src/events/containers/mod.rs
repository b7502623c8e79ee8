//! Containers and algorithms that know nothing of agents.
//!
//! | File | Job |
//! |---|---|
//! | `wheel`, `radix_heap` | Keep entries by their time: those of the next iterations, and any others |
//! | `pages` | Lists that grow by pages, and the pools that those come from |
//! | `bits` | Sets of small numbers, for one thread |
//! | `marks` | A set of slots that the workers of a loop fill together |
//! | `sorting` | Sorts by slot, and divides a sorted list among workers |
//! | `per_worker` | One value for each worker |
//! | `bytes` | The user's values as plain bytes |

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
