//! Finds entities by id, between ticks.
//!
//! Ticks move entities about all the time, and keeping a map current would slow every one of
//! them. So a few searches scan the ids, and only many build an index, which the next tick drops.

use super::partition::Tree;
use crate::Result;
use crate::error::require;
use crate::fallible::try_collect;
use rustc_hash::FxHashMap;

/// Sorting all ids costs about as much as this many scans for one.
const SCANS_PER_SORT: usize = 64;
/// Scanning for a set of ids costs about as much as this many scans for one.
const SCANS_PER_SET: usize = 8;

/// An index into [`Tree::tables`], and a row.
pub(super) type Place = (u32, u32);

#[derive(Default)]
pub(super) struct Directory {
    /// Above every id that was ever used.
    next_id: u128,
    /// The same for all ranks, as of the last tick.
    settled: u128,
    /// The lowest and the highest id that the host has spawned here since then.
    spawned: Option<(u64, u64)>,
    scans: usize,
    sorted: Option<Vec<(u64, Place)>>,
    /// What has changed since `sorted` was made.
    changes: FxHashMap<u64, Option<Place>>,
}

fn entries(tree: &Tree) -> impl Iterator<Item = (u64, Place)> {
    let tables = tree.tables().zip(0..);
    tables.flat_map(|(table, index)| {
        table.ids().iter().zip(0..).map(move |(&id, row)| (id, (index, row)))
    })
}

impl Directory {
    /// Entities are about to move.
    pub fn forget(&mut self) {
        (self.scans, self.sorted, self.changes) = Default::default();
    }

    pub fn next_id(&self) -> u128 {
        self.next_id
    }

    /// All ranks agree that no id from this one on was ever used.
    pub fn settle(&mut self, next_id: u128) {
        (self.next_id, self.settled) = (next_id, next_id);
    }

    pub fn has_spawned(&self) -> bool {
        self.spawned.is_some()
    }

    /// What was last settled, and the range of ids that the host has spawned since.
    pub fn spawned(&self) -> (u128, Option<(u64, u64)>) {
        (self.settled, self.spawned)
    }

    pub fn forget_spawned(&mut self) {
        self.spawned = None;
    }

    #[inline]
    pub fn record_spawn(&mut self, id: u64, place: Place) {
        self.next_id = self.next_id.max(u128::from(id) + 1);
        self.spawned =
            Some(self.spawned.map_or((id, id), |(low, high)| (low.min(id), high.max(id))));
        self.record(id, Some(place));
    }

    /// The first of `count` ids that were never used.
    pub fn fresh_ids(&self, count: usize) -> Result<u64> {
        let first = self.next_id;
        require!(first + count as u128 <= 1 << 64, "no ids are left above {}", first - 1);
        Ok(first as u64)
    }

    pub fn was_never_used(&self, id: u64) -> bool {
        u128::from(id) >= self.next_id
    }

    /// Makes room to [`record`](Self::record) this many changes.
    pub fn reserve(&mut self, changes: usize) -> Result {
        Ok(self.changes.try_reserve(if self.sorted.is_some() { changes } else { 0 })?)
    }

    /// Notes that an entity has been added, moved or removed.
    #[inline]
    pub fn record(&mut self, id: u64, place: Option<Place>) {
        if self.sorted.is_some() {
            self.changes.insert(id, place);
        }
    }

    /// Every entity, by ascending id.
    pub fn all(&mut self, tree: &Tree) -> Result<&[(u64, Place)]> {
        if self.sorted.is_none() || !self.changes.is_empty() {
            let mut sorted = Vec::new();
            sorted.try_reserve_exact(tree.entities())?;
            sorted.extend(entries(tree));
            sorted.sort_unstable_by_key(|&(id, _)| id);
            (self.sorted, self.changes) = (Some(sorted), FxHashMap::default());
        }
        Ok(self.sorted.as_deref().unwrap_or_default())
    }

    /// Where each of these entities is, if anywhere.
    pub fn find(&mut self, tree: &Tree, ids: &[u64]) -> Result<Vec<Option<Place>>> {
        if self.sorted.is_none() {
            self.scans += ids.len().min(SCANS_PER_SET);
            if self.scans <= SCANS_PER_SORT && ids.len() <= tree.entities() / SCANS_PER_SET {
                return scan(tree, ids);
            }
            self.all(tree)?;
        }
        let (sorted, mut guess) = (self.sorted.as_deref().unwrap_or_default(), 0);
        let mut search = |id: u64| {
            // Ids are often asked for in order.
            if sorted.get(guess).is_none_or(|entry| entry.0 != id) {
                guess = sorted.binary_search_by_key(&id, |entry| entry.0).ok()?;
            }
            guess += 1;
            Some(sorted[guess - 1].1)
        };
        try_collect(
            ids.iter().map(|id| self.changes.get(id).copied().unwrap_or_else(|| search(*id))),
        )
    }
}

fn scan(tree: &Tree, ids: &[u64]) -> Result<Vec<Option<Place>>> {
    if let [id] = ids {
        let holder = tree.tables().zip(0..).find(|(table, _)| table.ids().contains(id));
        let place = holder.and_then(|(table, index)| {
            Some((index, table.ids().iter().position(|other| other == id)? as u32))
        });
        return Ok(vec![place]);
    }
    let mut found = FxHashMap::default();
    found.try_reserve(ids.len())?;
    found.extend(ids.iter().map(|&id| (id, None)));
    entries(tree).for_each(|(id, place)| {
        found.get_mut(&id).into_iter().for_each(|slot| *slot = Some(place))
    });
    try_collect(ids.iter().map(|id| found[id]))
}
