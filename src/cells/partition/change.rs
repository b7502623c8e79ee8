//! A change of cells that has begun, and what a round of changes works on.

use super::policy::Change;
use super::queue::Ticket;
use super::{Lifecycle, Tree};
use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::live_cell::LiveCell;
use crate::cells::search::Index;
use crate::cells::{CellInfo, Stats};
use crate::cluster::Communicator;
use crate::fallible::try_insert;
use crate::trace::replay_log::CellState;
use crate::world::Driver;
use rustc_hash::FxHashMap;

/// A change whose new cells are being initialised.
#[derive(Clone, Copy)]
pub(super) struct PendingChange {
    pub change: Change,
    pub area: Area,
    /// The rank of each new cell.
    pub ranks: [usize; 8],
    /// The order for those of them that are on this rank.
    pub ticket: Ticket,
    pub began: u64,
    /// The next tick cannot begin before it is complete.
    pub awaited: bool,
    /// Its cell was live before and has stayed ready since, so it is not activated again.
    pub was_activated: bool,
}

impl PendingChange {
    pub fn new(change: Change, area: Area, began: u64) -> Self {
        Self { change, area, ranks: [0; 8], ticket: 0, began, awaited: false, was_activated: false }
    }

    pub fn is_merge(&self) -> bool {
        matches!(self.change, Change::Merge(_))
    }

    pub fn old_areas(&self, tree: &Tree) -> Vec<Area> {
        match self.change {
            Change::NewArea => Vec::new(),
            Change::Split | Change::Move => vec![self.area],
            Change::Merge(_) => tree.geometry.children(self.area).collect(),
        }
    }

    pub fn new_areas(&self, tree: &Tree) -> Vec<Area> {
        match self.change {
            Change::Split => tree.geometry.children(self.area).collect(),
            _ => vec![self.area],
        }
    }

    /// Each new cell's area, its rank, and what its worker is told.
    pub fn new_cells(&self, tree: &Tree) -> impl Iterator<Item = (Area, usize, CellInfo)> {
        let cell = |(area, rank)| (area, rank, tree.geometry.info(area, self.began));
        self.new_areas(tree).into_iter().zip(self.ranks).map(cell)
    }

    /// The combined load of the cells that it would replace.
    pub fn old_load(&self, tree: &Tree, load: impl Fn(&LiveCell) -> f64) -> f64 {
        let cells = self.old_areas(tree).into_iter().filter_map(|area| tree.index_of(area));
        cells.map(|index| load(&tree.cells[index])).sum()
    }

    /// What each new cell's load is taken to be until it has ticked.
    pub fn guessed_load(&self, tree: &Tree) -> f64 {
        self.old_load(tree, |cell| cell.load.value()) / self.new_areas(tree).len() as f64
    }

    pub fn mark_cells(&self, tree: &mut Tree, changing: bool) {
        for area in self.old_areas(tree) {
            if let Some(index) = tree.index_of(area) {
                tree.cells[index].changing = changing;
            }
        }
    }
}

impl Lifecycle {
    /// What is happening to each cell that is about to be replaced.
    pub fn changing_cells(&self, tree: &Tree) -> Result<FxHashMap<Area, CellState>> {
        let cells = |pending: &PendingChange| {
            let state = match pending.change {
                Change::Split => CellState::Splitting,
                Change::Merge(_) => CellState::Merging,
                Change::Move => CellState::Moving,
                Change::NewArea => CellState::Awaited,
            };
            pending.old_areas(tree).into_iter().map(move |area| (area, state))
        };
        let mut states = FxHashMap::default();
        for (area, state) in self.pending.iter().flat_map(cells) {
            try_insert(&mut states, area, state)?;
        }
        Ok(states)
    }
}

pub(crate) struct TickContext<'a> {
    pub driver: &'a Driver<'a>,
    pub tree: &'a mut Tree,
    pub stats: &'a mut Stats,
    pub communicator: &'a mut Communicator,
    pub index: Option<&'a Index>,
    /// Whether the index is built again for this tick, so that positions may be wrapped.
    pub rebuilding: bool,
    /// Whether a stop request may end a wait for cells.
    pub may_stop: bool,
    /// Whether the tick has had to wait for cells.
    pub has_paused: bool,
}

impl<'a> TickContext<'a> {
    /// A round in which the index is kept, and no stop request ends a wait.
    pub fn new(
        driver: &'a Driver<'a>,
        tree: &'a mut Tree,
        stats: &'a mut Stats,
        communicator: &'a mut Communicator,
    ) -> Self {
        let (index, rebuilding, may_stop, has_paused) = Default::default();
        Self { driver, tree, stats, communicator, index, rebuilding, may_stop, has_paused }
    }

    pub(super) fn route(&mut self) -> Result {
        // An entity belongs to the cell of its anchor, which stays until the index is rebuilt.
        if self.rebuilding {
            self.tree.route(self.driver, self.communicator)?;
        }
        self.tree.take_census(self.communicator)
    }

    /// Has the index built again in the order that it has now, so that entities can change cells.
    pub fn rewind(&mut self) -> Result {
        if let Some(index) = self.index.filter(|_| !self.rebuilding) {
            self.tree.carry_anchors(index)?;
            self.tree.rewind();
        }
        self.rebuilding = true;
        Ok(())
    }
}
