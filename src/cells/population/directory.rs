//! Finds entities by id, between ticks.
//!
//! Ticks move entities about all the time, and keeping a map up to date would slow every one of
//! them. So the first few searches scan the ids. Only after many is a sorted list made, and the
//! next tick drops it.

use crate::Result;
use crate::cells::model::MAX_KINDS;
use crate::cells::store::Table;
use crate::fallible::try_collect;
use rustc_hash::FxHashMap;

/// Sorting all ids costs about as much as this many scans for one id.
const SCANS_PER_SORT: usize = 64;
/// A scan for a set of ids costs about as much as this many scans for one.
const SCANS_PER_SET: usize = 8;

/// Where an entity is.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// Its kind is in the lowest bits, and the number of its table among that kind's is above them.
    kind_and_table: u32,
    row: u32,
}

impl Place {
    #[inline]
    pub(super) fn new(kind: usize, table: usize, row: usize) -> Self {
        Self { kind_and_table: (table * MAX_KINDS + kind) as u32, row: row as u32 }
    }

    #[inline]
    pub fn kind(self) -> usize {
        self.kind_and_table as usize % MAX_KINDS
    }

    #[inline]
    pub(super) fn table(self) -> usize {
        self.kind_and_table as usize / MAX_KINDS
    }

    #[inline]
    pub(super) fn row(self) -> usize {
        self.row as usize
    }
}

/// Every table that holds entities, each with the place of its first row.
pub(super) trait Tables<'a>: Iterator<Item = (Place, &'a Table)> + Clone {}

impl<'a, T: Iterator<Item = (Place, &'a Table)> + Clone> Tables<'a> for T {}

#[derive(Default)]
pub(super) struct Directory {
    /// What the scans since the last tick have cost, in scans for one id.
    scans: usize,
    sorted: Option<Vec<(u64, Place)>>,
    /// What has changed since `sorted` was made. An entity that has been removed has no place.
    changes: FxHashMap<u64, Option<Place>>,
    /// The entry of `sorted` that the last search has found. It is only a hint.
    last_found: usize,
}

impl Directory {
    /// Makes room to [`record`](Self::record) this many changes.
    pub fn reserve(&mut self, changes: usize) -> Result {
        if self.sorted.is_some() {
            self.changes.try_reserve(changes)?;
        }
        Ok(())
    }

    /// Notes that an entity has been added, moved or removed.
    #[inline]
    pub fn record(&mut self, id: u64, place: Option<Place>) {
        if self.sorted.is_some() {
            self.changes.insert(id, place);
        }
    }

    /// Every entity, by ascending id.
    pub fn all<'a>(&mut self, tables: impl Tables<'a>) -> Result<&[(u64, Place)]> {
        if self.sorted.is_none() || !self.changes.is_empty() {
            let mut sorted = Vec::new();
            sorted.try_reserve_exact(count(tables.clone()))?;
            sorted.extend(entries(tables));
            sorted.sort_unstable_by_key(|&(id, _)| id);
            self.sorted = Some(sorted);
            self.changes = FxHashMap::default();
        }
        Ok(self.sorted.as_deref().unwrap_or_default())
    }

    /// Where each of these entities is, if it is anywhere.
    pub fn find<'a>(&mut self, tables: impl Tables<'a>, ids: &[u64]) -> Result<Vec<Option<Place>>> {
        if self.sorted.is_none() {
            self.scans += ids.len().min(SCANS_PER_SET);
            if self.scans <= SCANS_PER_SORT && ids.len() <= count(tables.clone()) / SCANS_PER_SET {
                return if let [id] = ids { scan_for_one(tables, *id) } else { scan(tables, ids) };
            }
            self.all(tables)?;
        }
        let sorted = self.sorted.as_deref().unwrap_or_default();
        let mut search = |id: u64| {
            let entry = entry_of(sorted, id, self.last_found)?;
            self.last_found = entry;
            Some(sorted[entry].1)
        };
        let place_of = |id: &u64| self.changes.get(id).copied().unwrap_or_else(|| search(*id));
        try_collect(ids.iter().map(place_of))
    }
}

/// Hosts mostly go through their ids in order, with one call or with several for each, or else have
/// ids without gaps. None of those needs a binary search.
fn entry_of(sorted: &[(u64, Place)], id: u64, last_found: usize) -> Option<usize> {
    let without_gaps = id.wrapping_sub(sorted.first()?.0) as usize;
    [last_found + 1, last_found, without_gaps]
        .into_iter()
        .find(|&guess| sorted.get(guess).is_some_and(|&(guessed, _)| guessed == id))
        .or_else(|| sorted.binary_search_by_key(&id, |&(id, _)| id).ok())
}

fn count<'a>(tables: impl Tables<'a>) -> usize {
    tables.map(|(_, table)| table.len()).sum()
}

fn entries<'a>(tables: impl Tables<'a>) -> impl Iterator<Item = (u64, Place)> {
    tables.flat_map(|(first, table)| {
        table.ids().iter().zip(0..).map(move |(&id, row)| (id, Place { row, ..first }))
    })
}

fn scan_for_one<'a>(mut tables: impl Tables<'a>, id: u64) -> Result<Vec<Option<Place>>> {
    // `contains` uses vectors, so it passes over the other tables faster than `position` would.
    let holder = tables.find(|(_, table)| table.ids().contains(&id));
    let place = holder.and_then(|(first, table)| {
        let row = table.ids().iter().position(|&other| other == id)?;
        Some(Place { row: row as u32, ..first })
    });
    try_collect([place])
}

fn scan<'a>(tables: impl Tables<'a>, ids: &[u64]) -> Result<Vec<Option<Place>>> {
    let mut found = FxHashMap::default();
    found.try_reserve(ids.len())?;
    found.extend(ids.iter().map(|&id| (id, None)));
    entries(tables).for_each(|(id, place)| {
        if let Some(sought) = found.get_mut(&id) {
            *sought = Some(place);
        }
    });
    try_collect(ids.iter().map(|id| found[id]))
}
