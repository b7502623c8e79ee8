//! The list of spare areas, ordered by how long each is wanted.

use super::queue::Ticket;
use crate::Result;
use crate::cells::geometry::Area;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The most areas that are kept ready beside this many live cells.
pub(crate) fn most_spare_areas(live_cells: usize) -> usize {
    64 + live_cells
}

/// Entities are expected in an area that has no cell. The soonest visit sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ExpectedVisit {
    /// The first tick that they would have there.
    pub tick: u64,
    pub area: Area,
}

#[derive(Clone, Copy)]
pub(super) struct Spare {
    pub rank: usize,
    /// The pool's order for its worker, which may not be ready yet.
    pub ticket: Ticket,
    pub requested_tick: u64,
    /// It has been live, so its `activate_cell` has been called.
    pub was_activated: bool,
    /// Until this tick, it does not give way to another look-ahead.
    pub wanted_until: u64,
}

#[derive(Default)]
pub(super) struct SpareList {
    by_area: FxHashMap<Area, Spare>,
    /// The least wanted comes first.
    by_want: BTreeSet<(u64, Area)>,
}

impl SpareList {
    pub fn len(&self) -> usize {
        self.by_area.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_area.is_empty()
    }

    pub fn make_room(&mut self, count: usize) -> Result {
        Ok(self.by_area.try_reserve(count)?)
    }

    /// It needs [`Self::make_room`] first.
    pub fn insert(&mut self, area: Area, spare: Spare) {
        self.by_want.insert((spare.wanted_until, area));
        self.by_area.insert(area, spare);
    }

    pub fn remove(&mut self, area: Area) -> Option<Spare> {
        let spare = self.by_area.remove(&area)?;
        self.by_want.remove(&(spare.wanted_until, area));
        Some(spare)
    }

    /// All of them, the least wanted first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Area, Spare)> {
        self.by_want.iter().map(|&(_, area)| (area, self.by_area[&area]))
    }
}
