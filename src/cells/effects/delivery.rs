//! Finds each entity's messages. It gets those of the host first, then the others by the id of
//! their source, and those of one source in the order in which they were sent.

use super::outbox::{Message, Outbox};
use super::regions::{BATCH, Regions};
use crate::Result;
use crate::cells::geometry::{Bounds, Geometry};
use crate::cells::model::Definition;
use crate::cells::simd::SimdLevel;
use crate::cells::store::Table;
use crate::fallible::{refill, try_extend_from_slice};
use fearless_simd::dispatch;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// With few messages, this many buckets let nearly every entity find its own empty.
const LEAST_BUCKETS: usize = 1024;

/// An entity's place in a batch of rows, and the number of a message that it gets.
type Hit = (u32, u32);

/// The messages that are due on this rank in one tick.
pub(crate) struct Deliveries {
    outbox: Outbox,
    by_id: HashChains,
    regions: Regions,
    sent_to_ids: usize,
    geometry: Geometry,
    simd: SimdLevel,
}

/// The messages to the entities of one cell.
#[derive(Default)]
pub(crate) struct Inbox<'a> {
    /// They are ordered by row.
    pub messages: Vec<Message<'a>>,
    /// How many of them were sent to an id.
    pub to_ids: usize,
}

impl Deliveries {
    pub(super) fn new(outbox: Outbox, sent_to_ids: usize, definition: &Definition) -> Result<Self> {
        let geometry = *definition.geometry();
        Ok(Self {
            by_id: HashChains::new(&outbox)?,
            regions: Regions::new(&geometry, outbox.regions())?,
            outbox,
            sent_to_ids,
            geometry,
            simd: definition.params().simd,
        })
    }

    /// How many messages to an id this rank has sent for this tick, to whichever rank.
    pub fn sent_to_ids(&self) -> usize {
        self.sent_to_ids
    }

    /// The messages to the entities of a table. If `bounds` are given, all of those are inside
    /// them.
    pub fn inbox_of(&self, table: &Table, bounds: Option<Bounds>) -> Result<Inbox<'_>> {
        let mut inbox = Inbox::default();
        if self.outbox.is_empty() {
            return Ok(inbox);
        }
        // The messages of one source are numbered in the order in which it sent them.
        let order = |number: u32| (self.outbox.source_of(number), number);
        let may_be_in_regions = !self.regions.is_empty()
            && bounds.is_none_or(|bounds| self.regions.touching(bounds).next().is_some());
        let mut finder = may_be_in_regions.then(|| self.regions.finder(&self.geometry));
        let (mut hits, mut sorted) = (Vec::new(), Vec::new());
        for (ids, first) in table.ids().chunks(BATCH).zip((0..).step_by(BATCH)) {
            hits.clear();
            self.by_id.find(&self.outbox, ids, &mut hits)?;
            inbox.to_ids += hits.len();
            if let Some(finder) = &mut finder {
                let batch = (table.position(), first..first + ids.len());
                dispatch!(self.simd.level(), simd => finder.find(simd, batch, order, &mut hits))?;
            }
            if hits.is_empty() {
                continue;
            }
            sort_by_place(&hits, &mut sorted)?;
            for to_one_entity in sorted.chunk_by_mut(|(place, _), (other, _)| place == other) {
                to_one_entity.sort_unstable_by_key(|&(_, number)| order(number));
            }
            // Several periodic copies of one region can hold the same entity.
            sorted.dedup();
            let open = |&(place, number): &Hit| self.outbox.open(number, first + place as usize);
            inbox.messages.try_reserve(sorted.len())?;
            inbox.messages.extend(sorted.iter().map(open));
        }
        Ok(inbox)
    }
}

/// A stable counting sort by the place in a batch.
fn sort_by_place(hits: &[Hit], sorted: &mut Vec<Hit>) -> Result {
    // It holds each place's count at first, and then where that place's next hit goes.
    let mut next = [0; BATCH];
    hits.iter().for_each(|&(place, _)| next[place as usize] += 1);
    let mut end = 0;
    next.iter_mut().for_each(|count| end += std::mem::replace(count, end));
    refill(sorted, hits.len())?;
    for &hit @ (place, _) in hits {
        sorted[next[place as usize]] = hit;
        next[place as usize] += 1;
    }
    Ok(())
}

/// The messages to ids, in one chain for each hash of an id. An entry is a message's number plus 1,
/// or 0 at the end of a chain.
///
/// A map would wait for memory at each look-up in turn. Here a batch of look-ups waits together.
#[derive(Default)]
struct HashChains {
    /// The first entry for each hash.
    first: Vec<u32>,
    /// The entry that follows each message.
    next: Vec<u32>,
}

impl HashChains {
    fn new(outbox: &Outbox) -> Result<Self> {
        let mut chains = Self::default();
        if outbox.count_to_ids() > 0 {
            let buckets = (2 * outbox.count_to_ids()).max(LEAST_BUCKETS).next_power_of_two();
            refill(&mut chains.first, buckets)?;
            refill(&mut chains.next, outbox.count() as usize)?;
            for (number, id) in outbox.addressees() {
                let bucket = chains.bucket(id);
                chains.next[number as usize] = chains.first[bucket];
                chains.first[bucket] = number + 1;
            }
        }
        Ok(chains)
    }

    #[inline]
    fn bucket(&self, id: u64) -> usize {
        FxBuildHasher.hash_one(id) as usize & (self.first.len() - 1)
    }

    /// Adds a hit for each message to one of a batch of ids.
    fn find(&self, outbox: &Outbox, ids: &[u64], found: &mut Vec<Hit>) -> Result {
        if self.first.is_empty() {
            return Ok(());
        }
        // The first `open` of these are the places whose chains go on, each with its next entry.
        let mut cursors = [(0, 0); BATCH];
        let mut open = 0;
        for (&id, place) in ids.iter().zip(0..) {
            let entry = self.first[self.bucket(id)];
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
                hit_count += usize::from(outbox.addressee_of(number) == Some(ids[place as usize]));
                let next = self.next[number as usize];
                cursors[open] = (place, next);
                open += usize::from(next != 0);
            }
            try_extend_from_slice(found, &hits[..hit_count])?;
        }
        Ok(())
    }
}
