//! The live cells of all ranks, and the *census* that tells every rank about every one of them.

use super::cell_status::{CellStatus, LoadHistory};
use super::spare_list::ExpectedVisit;
use crate::Result;
use crate::cells::callbacks::CellWorker;
use crate::cells::geometry::Area;
use crate::cells::octree::{ArrivalCounts, LiveCell, Occupancy, Octree, Replacement};
use crate::cluster::Communicator;
use crate::fallible::{deserialize_list, try_collect, try_collect_set, try_push};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// While the first cells are laid out, they split until each rank has about this many.
const FIRST_CELLS_PER_RANK: usize = 16;

/// What one rank tells the others in a census.
#[derive(Serialize, Deserialize)]
struct CensusEntry {
    /// Its own cells, in order.
    #[serde(deserialize_with = "deserialize_list")]
    cells: Vec<(LoadHistory, Occupancy)>,
    arrivals: ArrivalCounts,
    /// What it has foreseen since the last census.
    #[serde(deserialize_with = "deserialize_list")]
    forecast: Vec<ExpectedVisit>,
}

/// All that the partition knows of one cell.
#[derive(Clone, Copy)]
pub(super) struct CellView<'a> {
    pub cell: &'a LiveCell,
    pub occupancy: &'a Occupancy,
    pub status: &'a CellStatus,
}

impl CellView<'_> {
    /// The part of the load that a split would spread. The strays would all go to one child.
    pub fn divisible_load(self) -> f64 {
        let Occupancy { entities, strays, .. } = *self.occupancy;
        self.status.load() * (1.0 - strays as f64 / entities.max(strays).max(1) as f64)
    }
}

pub(super) struct LiveCells {
    octree: Octree,
    /// One for each cell of the octree.
    statuses: Vec<CellStatus>,
    /// The largest areas in which any rank has arrivals, and no cell is.
    arrival_areas: Vec<Area>,
    holds_arrivals: bool,
}

impl LiveCells {
    pub fn new(octree: Octree) -> Self {
        Self { octree, statuses: Vec::new(), arrival_areas: Vec::new(), holds_arrivals: false }
    }

    pub fn octree(&self) -> &Octree {
        &self.octree
    }

    pub fn count(&self) -> usize {
        self.statuses.len()
    }

    pub fn statuses(&self) -> &[CellStatus] {
        &self.statuses
    }

    pub fn octree_and_statuses(&mut self) -> (&Octree, &mut [CellStatus]) {
        (&self.octree, &mut self.statuses)
    }

    pub fn iter(&self) -> impl Iterator<Item = CellView<'_>> + Clone {
        let cells = self.octree.cells().iter().zip(self.octree.occupancies()).zip(&self.statuses);
        cells.map(|((cell, occupancy), status)| CellView { cell, occupancy, status })
    }

    /// Each cell's area and load.
    pub fn loads(&self) -> impl Iterator<Item = (Area, f64)> {
        self.iter().map(|view| (view.cell.area, view.status.load()))
    }

    /// The cell that has exactly this area.
    pub fn get(&self, area: Area) -> Option<CellView<'_>> {
        let number = self.octree.number_of(area)?;
        let cell = &self.octree.cells()[number];
        let occupancy = &self.octree.occupancies()[number];
        Some(CellView { cell, occupancy, status: &self.statuses[number] })
    }

    pub fn status_mut(&mut self, area: Area) -> Option<&mut CellStatus> {
        Some(&mut self.statuses[self.octree.number_of(area)?])
    }

    /// The largest areas in which entities are and no cell is.
    pub fn wanted_areas(&self) -> Result<FxHashSet<Area>> {
        let stray_areas = self.octree.occupancies().iter().flat_map(|cell| &cell.stray_areas);
        try_collect_set(stray_areas.chain(&self.arrival_areas).copied())
    }

    /// Whether arrivals stay where they are, until the first cells have been laid out over the
    /// ranks. Otherwise the rank of the first cell would get every entity.
    pub fn holds_arrivals(&self) -> bool {
        self.holds_arrivals
    }

    pub fn hold_arrivals(&mut self) {
        self.holds_arrivals = true;
    }

    pub fn stop_holding_arrivals(&mut self) {
        self.holds_arrivals = false;
        for status in &mut self.statuses {
            status.set_history(LoadHistory { is_measured: false, ..status.history() });
        }
    }

    /// Learns what every cell holds. `count` writes that down for one of this rank's cells. It
    /// gives the forecasts of all ranks.
    pub fn take_census(
        &mut self,
        communicator: &mut Communicator,
        count: impl Fn(usize, &mut Occupancy) -> Result,
        arrivals: ArrivalCounts,
        forecast: Vec<ExpectedVisit>,
    ) -> Result<Vec<ExpectedVisit>> {
        let (rank, is_alone) = (communicator.rank(), communicator.is_alone());
        let mut cells = Vec::new();
        for (number, (cell, occupancy)) in self.octree.occupancies_mut().enumerate() {
            if cell.rank == rank {
                count(number, occupancy)?;
                if !is_alone {
                    let mut copy = Occupancy::default();
                    count(number, &mut copy)?;
                    try_push(&mut cells, (self.statuses[number].history(), copy))?;
                }
            }
        }
        let own = CensusEntry { cells, arrivals, forecast };
        let all = communicator.all_gather("the census of cells", own)?;

        let arrival_areas = all.iter().flat_map(|entry| &entry.arrivals.areas_without_cells);
        self.arrival_areas = try_collect(arrival_areas.copied())?;
        let forecast = try_collect(all.iter().flat_map(|entry| &entry.forecast).copied())?;
        if self.holds_arrivals {
            self.take_loads_from_arrivals(&all);
        } else if !is_alone {
            self.take_in_other_ranks(rank, all)?;
        }
        Ok(forecast)
    }

    fn take_in_other_ranks(&mut self, rank: usize, all: Vec<CensusEntry>) -> Result {
        let mut by_rank = try_collect(all.into_iter().map(|entry| entry.cells.into_iter()))?;
        for ((cell, occupancy), status) in self.octree.occupancies_mut().zip(&mut self.statuses) {
            if cell.rank != rank {
                let (history, told) =
                    by_rank[cell.rank].next().expect("all ranks have the same cells");
                status.set_history(history);
                *occupancy = told;
            }
        }
        Ok(())
    }

    /// Takes each cell's load to be the number of arrivals in it. Only a load that counts as
    /// measured can make a cell split, so that is how the large ones are marked.
    fn take_loads_from_arrivals(&mut self, all: &[CensusEntry]) {
        let by_rank = || all.iter().map(|entry| &entry.arrivals.by_cell);
        let fair_share = by_rank().flatten().sum::<usize>() / (FIRST_CELLS_PER_RANK * all.len());
        for (number, status) in self.statuses.iter_mut().enumerate() {
            let count: usize = by_rank().filter_map(|by_cell| by_cell.get(number)).sum();
            let is_measured = count > fair_share;
            status.set_history(LoadHistory { load: count as f64, is_measured, ..status.history() });
        }
    }

    /// As [`Octree::plan_replacement`].
    pub fn plan_replacement(
        &mut self,
        old: impl Iterator<Item = (Area, Area)>,
        new: Vec<LiveCell>,
    ) -> Result<Replacement> {
        self.statuses.try_reserve(new.len())?;
        self.octree.plan_replacement(old, new)
    }

    /// Carries out the replacement that was planned last. `retire` gets each cell that goes, with
    /// its worker if this rank has that. The new cells have no load and no worker yet.
    pub fn replace(
        &mut self,
        replacement: &Replacement,
        mut retire: impl FnMut(LiveCell, Option<CellWorker>),
    ) {
        replacement.apply(
            &mut self.statuses,
            |_| CellStatus::default(),
            |removed, mut status| {
                retire(self.octree.cells()[removed.number], status.retire_worker())
            },
        );
        self.octree.replace(replacement);
    }
}
