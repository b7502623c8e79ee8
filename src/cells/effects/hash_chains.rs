//! Finds the messages to an id. They are in one chain for each hash of an id.
//!
//! A map would wait for memory at each look-up in turn. Here a batch of look-ups waits together.

use super::outbox::Outbox;
use super::page::PAGE;
use super::regions::BATCH;
use crate::Result;
use crate::advice::prefetch;
use crate::fallible::{set_len, try_collect, try_extend_from_slice};
use crate::world::Driver;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// With few messages, this many buckets let nearly every entity find its own empty.
const LEAST_BUCKETS: usize = 1024;
/// A worker takes this many pages of messages at a time.
const PAGES_PER_PIECE: usize = 8;

/// An entity's place in a batch of rows, and the number of a message that it gets.
pub(super) type Hit = (u32, u32);

/// An entry is a message's number plus 1, or 0 at the end of a chain. The order within a chain
/// follows the timing of the workers.
#[derive(Default)]
pub(super) struct HashChains {
    /// The first entry for each hash. Nobody reads a chain before the loop that builds it has
    /// ended, so these need no ordering of their own.
    first: Vec<AtomicU32>,
    /// The entry that follows each message.
    next: Vec<u32>,
}

#[inline]
fn bucket_of(id: u64, buckets: usize) -> usize {
    FxBuildHasher.hash_one(id) as usize & (buckets - 1)
}

impl HashChains {
    /// Makes them hold these messages, and no others.
    pub fn rebuild(&mut self, driver: &Driver, messages: &Outbox) -> Result {
        let count = messages.count_to_ids();
        if count == 0 {
            *self = Self::default();
            return Ok(());
        }
        let buckets = (2 * count).max(LEAST_BUCKETS).next_power_of_two();
        set_len(&mut self.first, buckets)?;
        set_len(&mut self.next, messages.page_count() * PAGE)?;
        let mut pieces = try_collect(self.first.chunks_mut(PAGES_PER_PIECE * PAGE))?;
        driver.for_each(&mut pieces, |_, _, piece| {
            piece.fill_with(AtomicU32::default);
            Ok(())
        })?;

        let first = &self.first[..];
        let mut pieces = try_collect(self.next.chunks_mut(PAGES_PER_PIECE * PAGE))?;
        let is_alone = driver.loop_workers() == 1 || pieces.len() == 1;
        driver.for_each(&mut pieces, |_, piece, next| {
            for (next, page) in next.chunks_mut(PAGE).zip(piece * PAGES_PER_PIECE..) {
                // An atomic swap waits for its memory, so a page's buckets are all fetched first.
                let head_of = |id| &first[bucket_of(id, buckets)];
                messages.addressees_on(page).for_each(|(_, id)| prefetch(head_of(id)));
                for (number, id) in messages.addressees_on(page) {
                    next[number as usize % PAGE] = replace(head_of(id), number + 1, is_alone);
                }
            }
            Ok(())
        })
    }

    /// Adds a hit for each message to one of a batch of ids.
    pub fn find(&self, messages: &Outbox, ids: &[u64], found: &mut Vec<Hit>) -> Result {
        if self.first.is_empty() {
            return Ok(());
        }
        // The first `open` of these are the places whose chains go on, each with its next entry.
        let mut cursors = [(0, 0); BATCH];
        let mut open = 0;
        for (&id, place) in ids.iter().zip(0..) {
            let entry = self.first[bucket_of(id, self.first.len())].load(Relaxed);
            cursors[open] = (place, entry);
            open += usize::from(entry != 0);
        }
        // Each turn takes one step along every chain, and has no branch that depends on memory.
        let mut hits = [(0, 0); BATCH];
        while open > 0 {
            let mut hit_count = 0;
            for at in 0..std::mem::take(&mut open) {
                let (place, entry) = cursors[at];
                let number = entry - 1;
                hits[hit_count] = (place, number);
                hit_count +=
                    usize::from(messages.addressee_of(number) == Some(ids[place as usize]));
                let next = self.next[number as usize];
                cursors[open] = (place, next);
                open += usize::from(next != 0);
            }
            try_extend_from_slice(found, &hits[..hit_count])?;
        }
        Ok(())
    }
}

/// As `swap`, but faster if no other thread uses the place.
#[inline]
fn replace(place: &AtomicU32, value: u32, is_alone: bool) -> u32 {
    if !is_alone {
        return place.swap(value, Relaxed);
    }
    let old = place.load(Relaxed);
    place.store(value, Relaxed);
    old
}
