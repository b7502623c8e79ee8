//! The memory of all objects, and the places in it that are vacant.

use super::class::Class;
use super::directory::{Directory, GRANULE};
use super::place::{Chunk, Life, Place};
use crate::advice::prefetch;
use crate::events::memory::Slabs;
use crate::fallible::try_push;
use crate::sync::Monitor;
use crate::{Error, Result};
use std::collections::VecDeque;
use std::ptr;
use std::sync::{Arc, LazyLock};

/// How many places a thread takes at a time.
const HANDFUL: usize = 32;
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
    slabs: Slabs,
    bytes: u64,
}

pub(super) struct Store {
    stock: Monitor<Stock>,
    directory: Directory,
}

/// Vacant places that one thread has at hand, for each class.
#[derive(Default)]
pub(super) struct Handfuls(Vec<Vec<Place>>);

impl Store {
    pub fn new() -> Result<Self> {
        Ok(Self { stock: Monitor::default(), directory: Directory::new()? })
    }

    /// Classes must be added in the order of their numbers.
    pub fn add_class(&self, class: Arc<Class>) {
        self.stock.with(|stock| stock.pools.push(Pool { class, vacant: VecDeque::new() }));
    }

    /// A vacant place, which only the caller has.
    #[inline]
    pub fn take(&self, class: u32, handfuls: &mut Handfuls) -> Result<Place> {
        loop {
            if let Some(handful) = handfuls.0.get_mut(class as usize)
                && let Some(place) = handful.pop()
            {
                if let Some(&next) = handful.last() {
                    next.prefetch();
                    prefetch(next.object());
                }
                return Ok(place);
            }
            self.stock.with(|stock| self.refill(stock, class as usize, handfuls))?;
        }
    }

    #[cold]
    fn refill(&self, stock: &mut Stock, class: usize, handfuls: &mut Handfuls) -> Result {
        let pool = stock.pools.get(class);
        let pool = pool.ok_or_else(|| Error::invalid(format!("type {class} is not defined")))?;
        if pool.vacant.is_empty() {
            self.add_chunk(stock, class)?;
        }
        handfuls.0.resize_with(stock.pools.len(), Vec::new);
        let vacant = &mut stock.pools[class].vacant;
        handfuls.0[class].extend(vacant.drain(..vacant.len().min(HANDFUL)).rev());
        Ok(())
    }

    fn add_chunk(&self, stock: &mut Stock, class: usize) -> Result {
        let Pool { class, vacant } = &mut stock.pools[class];
        let size = GRANULE.next_multiple_of(class.layout.size());
        let memory = stock.slabs.cut(size, class.layout.align(), stock.bytes * EXPECTED_GROWTH)?;
        let chunk = Chunk::new(Arc::clone(class), memory)?;
        vacant.try_reserve(size / class.layout.size())?;
        stock.chunks.try_reserve(1)?;
        let chunk = Box::leak(Box::new(chunk));
        stock.chunks.push(chunk);
        stock.bytes += size as u64;
        self.directory.add(chunk)?;
        vacant.extend(chunk.places());
        Ok(())
    }

    /// Takes back places whose objects were destroyed.
    pub fn give_back(&self, places: &[Place]) -> Result {
        self.stock.with(|stock| {
            for &place in places {
                let vacant = &mut stock.pools[place.class().number as usize].vacant;
                vacant.try_reserve(1)?;
                place.set_life(Life::Vacant);
                vacant.push_back(place);
            }
            Ok(())
        })
    }

    /// The place of an object, from the address of any part of it.
    #[inline]
    pub fn find(&self, address: *const u8) -> Result<Place> {
        self.directory.find(address.addr()).ok_or_else(|| {
            Error::invalid(format!("the object at {address:p} was not allocated by this engine"))
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        for &chunk in &self.stock.get_mut().chunks {
            if chunk.is_in_use() {
                // Without room in the list, the chunk is kept all the same.
                let _ = OUTLIVING.with(|chunks| try_push(chunks, chunk));
            } else {
                // SAFETY: `add_chunk` leaked this box, and no place is used after its store.
                drop(unsafe { Box::from_raw(ptr::from_ref(chunk).cast_mut()) });
            }
        }
    }
}
