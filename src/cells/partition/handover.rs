//! The cells that some finished changes take out of the octree, and those that they put in.

use super::cell_status::LoadHistory;
use super::change::PendingChange;
use super::live_cells::LiveCells;
use super::shared_pool::SharedPool;
use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::octree::{LiveCell, Replacement};
use crate::fallible::{try_extend, try_push};
use crate::world::Driver;

/// It has been planned, and the octree has room for it.
pub(crate) struct Handover {
    replacement: Replacement,
    changes: Vec<PendingChange>,
    /// What each new cell's load is taken to be.
    histories: Vec<(Area, LoadHistory)>,
}

impl Handover {
    pub(super) fn of_changes(cells: &mut LiveCells, changes: Vec<PendingChange>) -> Result<Self> {
        let (mut old, mut new, mut histories) = (Vec::new(), Vec::new(), Vec::new());
        for pending in &changes {
            let old_areas = pending.old_areas(cells.octree().geometry());
            try_extend(&mut old, old_areas.into_iter().map(|area| (area, pending.area)))?;
            let guess = LoadHistory::guessed(pending.guessed_load(cells));
            for cell in pending.new_cells(cells.octree()) {
                // A cell that only moves to another rank is still the same cell to the policy.
                let history = cells.get(cell.area).map_or(guess, |old| old.status.history());
                try_push(&mut histories, (cell.area, history))?;
                try_push(&mut new, cell)?;
            }
        }
        Ok(Self { replacement: cells.plan_replacement(old.into_iter(), new)?, changes, histories })
    }

    /// Takes out cells that are empty, and puts in cells that are on other ranks.
    pub(super) fn without_changes(
        cells: &mut LiveCells,
        empty: &[Area],
        new: Vec<LiveCell>,
    ) -> Result<Self> {
        let replacement = cells.plan_replacement(empty.iter().map(|&area| (area, area)), new)?;
        Ok(Self { replacement, changes: Vec::new(), histories: Vec::new() })
    }

    pub fn replacement(&self) -> &Replacement {
        &self.replacement
    }

    pub(super) fn changes(&self) -> &[PendingChange] {
        &self.changes
    }

    /// Gives the new cells, which are in the octree by now, their loads and their workers.
    pub(super) fn equip_new_cells(&self, cells: &mut LiveCells, rank: usize, pool: &SharedPool) {
        for &(area, history) in &self.histories {
            cells.status_mut(area).expect("the cell is new").set_history(history);
        }
        for pending in &self.changes {
            let workers = pool.update(|pool| pool.collect(pending.ticket));
            let areas = pending.new_areas(cells.octree().geometry()).into_iter().zip(pending.ranks);
            let own_areas = areas.filter(|&(_, cell_rank)| cell_rank == rank);
            for ((area, _), (worker, _)) in own_areas.zip(workers) {
                cells.status_mut(area).expect("the cell is new").set_worker(worker);
            }
        }
    }

    /// Calls `activate_cell` on this rank's new cells.
    pub(super) fn activate_new_cells(&self, driver: &Driver, cells: &mut LiveCells) -> Result {
        let (octree, statuses) = cells.octree_and_statuses();
        for pending in self.changes.iter().filter(|pending| !pending.was_activated) {
            for area in pending.new_areas(octree.geometry()) {
                let number = octree.number_of(area).expect("the cell is new");
                if let Some(state) = statuses[number].user_state() {
                    driver.serial(|| state.activate_cell(&octree.cells()[number].info))?;
                }
            }
        }
        Ok(())
    }
}
