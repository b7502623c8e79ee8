//! Delivers a tick's messages. Each entity gets its own in order of (source, sequence).

use super::region::{BATCH, Regions};
use super::{Message, Outbox};
use crate::Result;
use crate::cells::SimdLevel;
use crate::cells::geometry::Geometry;
use crate::cells::live_cell::LiveCell;
use crate::fallible::refill;
use fearless_simd::dispatch;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// With few messages, nearly every entity then finds its bucket empty.
const LEAST_BUCKETS: usize = 1024;

/// The messages that are due in one tick.
pub(crate) struct Deliveries {
    outbox: Outbox,
    chains: Chains,
    regions: Regions,
    geometry: Geometry,
}

/// The envelopes to ids, in chains by the hash of the id. A link is a envelope's number plus 1, or 0.
///
/// A map would wait for memory at each look-up in turn. Here a batch of them waits together.
#[derive(Default)]
struct Chains {
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Chains {
    fn new(outbox: &Outbox) -> Result<Self> {
        let mut chains = Self::default();
        if outbox.addressed() > 0 {
            refill(
                &mut chains.first,
                (2 * outbox.addressed()).max(LEAST_BUCKETS).next_power_of_two(),
            )?;
            refill(&mut chains.next, outbox.envelopes.len())?;
            for (number, id) in outbox.addressees() {
                let bucket = chains.bucket(id);
                chains.next[number as usize] =
                    std::mem::replace(&mut chains.first[bucket], number + 1);
            }
        }
        Ok(chains)
    }

    #[inline]
    fn bucket(&self, id: u64) -> usize {
        FxBuildHasher.hash_one(id) as usize & (self.first.len() - 1)
    }

    /// Adds each entity's place in a batch with each envelope to it.
    fn find(&self, outbox: &Outbox, ids: &[u64], found: &mut Vec<(u32, u32)>) -> Result {
        if self.first.is_empty() {
            return Ok(());
        }
        let (mut links, mut hits, mut len) = ([(0, 0); BATCH], [(0, 0); BATCH], 0);
        for (&id, place) in ids.iter().zip(0..) {
            links[len] = (place, self.first[self.bucket(id)]);
            len += usize::from(links[len].1 != 0);
        }
        // Each round takes one step along every chain, and has no branch that depends on memory.
        while len > 0 {
            let (round, mut hit_count) = (std::mem::take(&mut len), 0);
            for at in 0..round {
                let (place, number) = (links[at].0, links[at].1 - 1);
                let addressee = outbox.envelopes[number as usize].addressee();
                hits[hit_count] = (place, number);
                hit_count += usize::from(addressee == Some(ids[place as usize]));
                links[len] = (place, self.next[number as usize]);
                len += usize::from(links[len].1 != 0);
            }
            found.try_reserve(hit_count)?;
            found.extend_from_slice(&hits[..hit_count]);
        }
        Ok(())
    }
}

impl Deliveries {
    /// `None` if there is nothing to deliver.
    pub fn new(outbox: Outbox, geometry: Geometry) -> Result<Option<Self>> {
        if outbox.is_empty() {
            return Ok(None);
        }
        let (chains, regions) = (Chains::new(&outbox)?, Regions::new(&geometry, outbox.regions())?);
        Ok(Some(Self { outbox, chains, regions, geometry }))
    }

    /// A cell's messages, ordered by row, and how many of them were to an id. With `in_bounds`,
    /// every entity is known to be inside the cell.
    pub fn deliver(
        &self,
        cell: &LiveCell,
        in_bounds: bool,
        simd: SimdLevel,
    ) -> Result<(Vec<Message<'_>>, usize)> {
        let (envelopes, position) = (&self.outbox.envelopes, cell.table.position());
        // One source's envelopes are numbered in the order in which it sent them.
        let order = |number: u32| (envelopes[number as usize].source(), number);
        let in_reach = !self.regions.is_empty()
            && (!in_bounds || self.regions.touching(cell.bounds()).next().is_some());
        let mut finder = in_reach.then(|| self.regions.finder(&self.geometry));
        let (mut inbox, mut addressed, mut found, mut sorted) = (vec![], 0, vec![], vec![]);
        for (ids, first) in cell.table.ids().chunks(BATCH).zip((0..).step_by(BATCH)) {
            found.clear();
            self.chains.find(&self.outbox, ids, &mut found)?;
            addressed += found.len();
            if let Some(finder) = &mut finder {
                let batch = (position, first..first + ids.len());
                dispatch!(simd.level(), simd => finder.find(simd, batch, order, &mut found))?;
            }
            if found.is_empty() {
                continue;
            }
            sort_by_place(&found, &mut sorted)?;
            for mail in sorted.chunk_by_mut(|a, b| a.0 == b.0) {
                mail.sort_unstable_by_key(|&(_, number)| order(number));
            }
            sorted.dedup();
            inbox.try_reserve(sorted.len())?;
            inbox.extend(sorted.iter().map(|&(place, number)| {
                let (row, envelope) = (first + place as usize, &envelopes[number as usize]);
                Message { row, source: envelope.source(), data: self.outbox.data(envelope) }
            }));
        }
        Ok((inbox, addressed))
    }
}

/// A stable counting sort by the place in a batch.
fn sort_by_place(found: &[(u32, u32)], sorted: &mut Vec<(u32, u32)>) -> Result {
    let (mut next, mut end) = ([0; BATCH], 0);
    found.iter().for_each(|&(place, _)| next[place as usize] += 1);
    next.iter_mut().for_each(|count| end += std::mem::replace(count, end));
    refill(sorted, found.len())?;
    for &entry in found {
        sorted[next[entry.0 as usize]] = entry;
        next[entry.0 as usize] += 1;
    }
    Ok(())
}
