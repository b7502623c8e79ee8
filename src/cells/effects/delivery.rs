//! Finds each entity's messages. It gets those of the host first, then the others by the id of
//! their source, and those of one source in the order in which they were sent.

use super::hash_chains::{HashChains, Hit};
use super::message::Message;
use super::outbox::Outbox;
use super::regions::{BATCH, Regions};
use crate::Result;
use crate::cells::geometry::{Bounds, Geometry};
use crate::cells::model::Definition;
use crate::cells::simd::SimdLevel;
use crate::cells::store::Table;
use crate::fallible::refill;
use fearless_simd::dispatch;

/// The messages that are due on this rank in one tick.
pub(crate) struct Deliveries {
    messages: Outbox,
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
    pub(super) fn new(
        (messages, by_id): (Outbox, HashChains),
        sent_to_ids: usize,
        definition: &Definition,
    ) -> Result<Self> {
        let geometry = *definition.geometry();
        Ok(Self {
            by_id,
            regions: Regions::new(&geometry, messages.regions())?,
            messages,
            sent_to_ids,
            geometry,
            simd: definition.params().simd,
        })
    }

    pub(super) fn into_parts(self) -> (Outbox, HashChains) {
        (self.messages, self.by_id)
    }

    /// How many messages to an id this rank has sent for this tick, to whichever rank.
    pub fn sent_to_ids(&self) -> usize {
        self.sent_to_ids
    }

    /// The messages to the entities of a table. If `bounds` are given, all of those are inside
    /// them.
    pub fn inbox_of(&self, table: &Table, bounds: Option<Bounds>) -> Result<Inbox<'_>> {
        let mut inbox = Inbox::default();
        if self.messages.is_empty() {
            return Ok(inbox);
        }
        // The messages of one source are numbered in the order in which it sent them.
        let order = |number: u32| (self.messages.source_of(number), number);
        let may_be_in_regions = !self.regions.is_empty()
            && bounds.is_none_or(|bounds| self.regions.touching(bounds).next().is_some());
        let mut finder = may_be_in_regions.then(|| self.regions.finder(&self.geometry));
        let (mut hits, mut sorted) = (Vec::new(), Vec::new());
        for (ids, first) in table.ids().chunks(BATCH).zip((0..).step_by(BATCH)) {
            hits.clear();
            self.by_id.find(&self.messages, ids, &mut hits)?;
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
            let open = |&(place, number): &Hit| self.messages.open(number, first + place as usize);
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
