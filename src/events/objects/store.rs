//! The memory of all objects, and the places in it that are vacant.

use super::class::{Class, ObjectType};
use super::directory::Directory;
use super::object::Life;
use super::place::{Chunk, Place};
use crate::events::store::BulkAllocator;
use crate::fallible::{try_extend, try_push};
use crate::sync::Monitor;
use crate::{Error, Result};
use std::alloc::Layout;
use std::collections::VecDeque;
use std::ptr;
use std::sync::{Arc, LazyLock};

/// How many places a worker takes at a time.
const RESERVED: usize = 32;
/// A store is expected to grow to so many times its size. That decides when it takes huge pages.
const EXPECTED_GROWTH: u64 = 8;

/// The chunks of objects that outlived their store. A POLARIS host may read its agents after the
/// end, so they are kept for good. The list shows a leak checker that this is meant.
static OUTLIVING: LazyLock<Monitor<Vec<&'static Chunk>>> = LazyLock::new(Monitor::default);

struct Pool {
    class: Arc<Class>,
    /// The longest vacant comes first, so that a stale pointer can be detected for longest.
    vacant: VecDeque<Place>,
}

#[derive(Default)]
struct Stock {
    pools: Vec<Pool>,
    chunks: Vec<&'static Chunk>,
    allocator: BulkAllocator,
    bytes: u64,
}

pub(super) struct Store {
    stock: Monitor<Stock>,
    directory: Directory,
}

/// Vacant places that one worker has at hand, for each class.
#[derive(Default)]
pub(super) struct ReservedPlaces(Vec<Vec<Place>>);

impl Store {
    pub fn new() -> Result<Self> {
        Ok(Self { stock: Monitor::default(), directory: Directory::new()? })
    }

    /// Gives the number of the new class.
    pub fn add_class(&self, name: &str, layout: Layout, code: Box<dyn ObjectType>) -> Result<u32> {
        self.stock.with(|stock| {
            let number = stock.pools.len();
            let class = Arc::new(Class::new(number, name, layout, code));
            try_push(&mut stock.pools, Pool { class, vacant: VecDeque::new() })?;
            Ok(number as u32)
        })
    }

    /// A vacant place, which only the caller has.
    pub fn take(&self, class: usize) -> Result<Place> {
        self.stock.with(|stock| {
            Ok(self.vacant_places(stock, class)?.pop_front().expect("there is at least one"))
        })
    }

    /// As [`Self::take`], but it seldom needs the lock.
    #[inline]
    pub fn take_from(&self, reserved: &mut ReservedPlaces, class: usize) -> Result<Place> {
        loop {
            if let Some(place) = reserved.0.get_mut(class).and_then(Vec::pop) {
                return Ok(place);
            }
            self.refill(reserved, class)?;
        }
    }

    #[cold]
    fn refill(&self, reserved: &mut ReservedPlaces, class: usize) -> Result {
        self.stock.with(|stock| {
            reserved.0.resize_with(stock.pools.len(), Vec::new);
            let vacant = self.vacant_places(stock, class)?;
            let taken = vacant.drain(..vacant.len().min(RESERVED)).rev();
            try_extend(&mut reserved.0[class], taken)
        })?;
        reserved.0[class].iter().rev().for_each(|place| place.object().prefetch());
        Ok(())
    }

    /// The vacant places of a class, after a chunk has been added if there were none.
    fn vacant_places<'a>(
        &self,
        stock: &'a mut Stock,
        class: usize,
    ) -> Result<&'a mut VecDeque<Place>> {
        let Some(Pool { class, vacant }) = stock.pools.get_mut(class) else {
            return Err(Error::invalid(format!("type {class} is not defined")));
        };
        if vacant.is_empty() {
            let size = class.objects_per_chunk() * class.stride();
            let to_come = stock.bytes * EXPECTED_GROWTH;
            let memory = stock.allocator.obtain(size, class.layout().align(), to_come)?;
            let chunk = Chunk::new(Arc::clone(class), memory)?;
            vacant.try_reserve(class.objects_per_chunk())?;
            stock.chunks.try_reserve(1)?;
            let chunk = Box::leak(Box::new(chunk));
            stock.chunks.push(chunk);
            stock.bytes += size as u64;
            self.directory.add(chunk)?;
            vacant.extend(chunk.places());
        }
        Ok(vacant)
    }

    /// Takes back places whose objects were destroyed.
    pub fn give_back(&self, places: &[Place]) -> Result {
        self.stock.with(|stock| {
            for &place in places {
                let vacant = &mut stock.pools[place.class().number()].vacant;
                vacant.try_reserve(1)?;
                place.object().set_life(Life::Vacant);
                vacant.push_back(place);
            }
            Ok(())
        })
    }

    /// The place of an object, from the address of any part of it.
    #[inline(always)]
    pub fn find(&self, address: *const u8) -> Result<Place> {
        self.directory.find(address.addr()).ok_or_else(|| not_allocated_here(address))
    }
}

#[cold]
fn not_allocated_here(address: *const u8) -> Error {
    Error::invalid(format!("the object at {address:p} was not allocated by this engine"))
}

impl Drop for Store {
    fn drop(&mut self) {
        for &chunk in &self.stock.get_mut().chunks {
            if chunk.is_in_use() {
                // Without room in the list, the chunk is kept all the same.
                let _ = OUTLIVING.with(|chunks| try_push(chunks, chunk));
            } else {
                // SAFETY: `vacant_places` leaked this box, and no place is used after its store.
                drop(unsafe { Box::from_raw(ptr::from_ref(chunk).cast_mut()) });
            }
        }
    }
}
