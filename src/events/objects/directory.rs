//! Finds the place that any address lies in, without a lock and without reading the address.
//!
//! Addresses are divided into granules, and no chunk is smaller than one. A chunk is listed under
//! each granule whose first byte it holds, so an address is found under its own granule or the
//! next.

use super::class::SMALLEST_CHUNK;
use super::place::{Chunk, Place};
use crate::fallible::try_collect;
use crate::{Error, ErrorKind, Result};
use std::sync::OnceLock;

const GRANULE: usize = SMALLEST_CHUNK;
/// The granules of a page, which covers 1 GiB of addresses.
const PAGE: usize = 1 << 12;
const PAGES: usize = 1 << 12;

struct Page {
    number: usize,
    chunks: Vec<OnceLock<&'static Chunk>>,
}

/// A hash table of pages, from which nothing is removed.
pub(super) struct Directory(Vec<OnceLock<Page>>);

impl Directory {
    pub fn new() -> Result<Self> {
        try_collect((0..PAGES).map(|_| OnceLock::new())).map(Self)
    }

    /// The entry that has the page of this granule, or else the one that would get it.
    #[inline]
    fn entry(&self, granule: usize) -> Option<&OnceLock<Page>> {
        let number = granule / PAGE;
        let mut entries = (number..number + PAGES).map(|probe| &self.0[probe % PAGES]);
        entries.find(|entry| entry.get().is_none_or(|page| page.number == number))
    }

    /// One thread at a time may add.
    pub fn add(&self, chunk: &'static Chunk) -> Result {
        let addresses = chunk.addresses();
        for granule in addresses.start.div_ceil(GRANULE)..addresses.end.div_ceil(GRANULE) {
            let entry = self.entry(granule).ok_or_else(|| {
                let message = format!("agents can be spread over only {PAGES} GiB of addresses");
                Error::new(ErrorKind::OutOfResources, message)
            })?;
            let page = match entry.get() {
                Some(page) => page,
                None => {
                    let chunks = try_collect((0..PAGE).map(|_| OnceLock::new()))?;
                    entry.get_or_init(|| Page { number: granule / PAGE, chunks })
                }
            };
            page.chunks[granule % PAGE].get_or_init(|| chunk);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn find(&self, address: usize) -> Option<Place> {
        for granule in [address / GRANULE, address / GRANULE + 1] {
            let page = self.entry(granule).and_then(OnceLock::get);
            let chunk = page.and_then(|page| page.chunks[granule % PAGE].get());
            if let Some(place) = chunk.and_then(|chunk| chunk.place_at(address)) {
                return Some(place);
            }
        }
        None
    }
}
