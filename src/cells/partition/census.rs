//! Tells every rank about every cell.
//!
//! All ranks keep the same octree and make the same decisions from the same census, so no
//! decision has to be sent.

use super::Tree;
use crate::Result;
use crate::cells::forecast::ExpectedArrival;
use crate::cells::geometry::Area;
use crate::cells::live_cell::{LiveCell, Load};
use crate::cluster::Communicator;
use crate::fallible::{deserialize_list, try_collect, try_collect_results, try_extend, try_filled};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// While the first cells are laid out, they split until each rank has about this many.
const FIRST_CELLS_PER_RANK: usize = 16;

#[derive(Serialize, Deserialize)]
struct Return {
    /// The rank's own cells, in order.
    #[serde(deserialize_with = "deserialize_list")]
    cells: Vec<Entry>,
    /// The largest areas of arrivals that are where no cell is.
    #[serde(deserialize_with = "deserialize_list")]
    unplaced: Vec<Area>,
    /// While arrivals are held back: how many are in each cell.
    #[serde(deserialize_with = "deserialize_list")]
    held: Vec<usize>,
    /// What the rank has foreseen since the last census.
    #[serde(deserialize_with = "deserialize_list")]
    forecast: Vec<ExpectedArrival>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    load: Load,
    population: usize,
    strays: usize,
    #[serde(deserialize_with = "deserialize_list")]
    wanted: Vec<Area>,
    empty_ticks: u32,
}

impl Tree {
    pub(super) fn take_census(&mut self, communicator: &mut Communicator) -> Result {
        let mut held = try_filled(0, if self.holding { self.cells.len() } else { 0 })?;
        let mut unplaced = FxHashSet::default();
        // Arrivals are left only while they are held back, or there is no cell to take them.
        for row in 0..self.arrivals.len() {
            match self.map.locate(&self.geometry, self.arrivals.point(row)) {
                Ok(cell) => held[cell as usize] += 1,
                Err(area) => {
                    unplaced.try_reserve(1)?;
                    unplaced.insert(area);
                }
            }
        }
        let entry = |cell: &LiveCell| {
            Ok(Entry {
                load: cell.load,
                population: cell.population(),
                strays: cell.strays,
                wanted: try_collect(cell.wanted.iter().copied())?,
                empty_ticks: cell.empty_ticks,
            })
        };
        let rank = communicator.rank();
        let own = self.cells.iter().filter(|cell| cell.rank == rank && !communicator.is_alone());
        let own = Return {
            cells: try_collect_results(own.map(entry))?,
            unplaced: try_collect(unplaced)?,
            held,
            forecast: std::mem::take(&mut self.own_forecast),
        };
        let returns = communicator.all_gather("the census of cells", own)?;

        self.unplaced = try_collect(returns.iter().flat_map(|from| &from.unplaced).copied())?;
        try_extend(&mut self.forecast, returns.iter().flat_map(|from| &from.forecast).copied())?;
        if self.holding {
            self.count_held(&returns);
            return Ok(());
        }
        let mut entries = try_collect(returns.into_iter().map(|from| from.cells.into_iter()))?;
        for cell in self.cells.iter_mut().filter(|cell| cell.rank != rank) {
            let entry = entries[cell.rank].next().expect("all ranks have the same cells");
            (cell.load, cell.elsewhere, cell.strays) = (entry.load, entry.population, entry.strays);
            (cell.wanted, cell.empty_ticks) = (entry.wanted, entry.empty_ticks);
        }
        Ok(())
    }

    /// Only a load that counts as measured can make a cell split.
    fn count_held(&mut self, returns: &[Return]) {
        let all: usize = returns.iter().flat_map(|from| &from.held).sum();
        for (index, cell) in self.cells.iter_mut().enumerate() {
            let count: usize = returns.iter().map(|from| from.held[index]).sum();
            let large = count > all / (FIRST_CELLS_PER_RANK * returns.len());
            cell.load =
                if large { Load::Measured(count as f64) } else { Load::Guessed(count as f64) };
        }
    }

    /// Lets the arrivals go to their cells at the next routing.
    pub(super) fn stop_holding(&mut self) {
        (self.holding, self.adoption_due) = (false, true);
        self.cells.iter_mut().for_each(|cell| cell.load = Load::Guessed(cell.load.value()));
    }
}
