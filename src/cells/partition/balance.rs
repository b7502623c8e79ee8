//! Gives new cells their ranks, and moves cells off ranks that have too much load.

use super::change::PendingChange;
use super::live_cells::LiveCells;
use super::placement;
use super::policy::Change;
use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::model::OctreeParams;
use crate::cluster::Roster;
use crate::fallible::{try_collect, try_collect_set, try_extend, try_filled, try_push};

/// The balance is looked at once in this many ticks.
const BALANCE_EVERY: u64 = 8;

/// The cells as they are, and the changes that have begun.
pub(super) type CellsAndChanges<'a> = (&'a LiveCells, &'a [PendingChange]);

pub(super) struct Balancer {
    /// The user's limit, for all ranks that may ever come.
    max_workers: usize,
    /// A rank stays on standby until there is this much load for it.
    least_load: f64,
    ranks: usize,
    max_ranks: usize,
    /// The tick of the next look at the ranks' loads.
    next_look: u64,
}

impl Balancer {
    pub fn new(params: &OctreeParams, Roster { ranks, max_ranks, .. }: Roster) -> Self {
        let max_workers = params.max_workers;
        Self { max_workers, least_load: params.split_at, ranks, max_ranks, next_look: 0 }
    }

    /// Starts again with this many ranks.
    pub fn restart(&mut self, ranks: usize) {
        self.ranks = ranks;
        self.next_look = 0;
    }

    /// The most workers that one rank may have. Those of all ranks that may come add up to the
    /// limit.
    pub fn limit_of(&self, rank: usize) -> usize {
        self.max_workers / self.max_ranks + usize::from(rank < self.max_workers % self.max_ranks)
    }

    /// The most workers that the present ranks may have together.
    pub fn present_limit(&self) -> usize {
        (0..self.ranks).map(|rank| self.limit_of(rank)).sum()
    }

    /// The workers that each rank has left for new cells.
    pub fn free_workers(&self, (cells, pending): CellsAndChanges) -> Result<Vec<usize>> {
        let mut free = try_collect((0..self.ranks).map(|rank| self.limit_of(rank)))?;
        let octree = cells.octree();
        for cell in octree.cells() {
            free[cell.rank] -= 1;
        }
        for change in pending {
            for &rank in &change.ranks[..change.new_cell_count(octree.geometry())] {
                free[rank] -= 1;
            }
        }
        Ok(free)
    }

    /// Chooses the ranks for the new cells of changes that the policy has found workers for.
    pub fn place(
        &self,
        layout @ (cells, pending): CellsAndChanges,
        changes: &mut [PendingChange],
    ) -> Result {
        if self.ranks == 1 || changes.is_empty() {
            return Ok(());
        }
        let geometry = cells.octree().geometry();
        let all_changes = changes.iter().chain(pending);
        let replaced = try_collect_set(all_changes.clone().flat_map(|it| it.old_areas(geometry)))?;
        // These are the cells as they will be, beginning with those that are to be placed.
        let mut future = Vec::new();
        for change in all_changes {
            let load = change.guessed_load(cells);
            try_extend(&mut future, change.new_areas(geometry).into_iter().map(|it| (it, load)))?;
        }
        try_extend(&mut future, cells.loads().filter(|(area, _)| !replaced.contains(area)))?;

        let mut free = self.free_workers(layout)?;
        let mut targets = placement::targets(&future, self.ranks, self.least_load)?.into_iter();
        for change in changes {
            let count = change.new_cell_count(geometry);
            for (rank, target) in change.ranks[..count].iter_mut().zip(&mut targets) {
                *rank = placement::take_nearest(&mut free, target).expect("the policy left room");
            }
        }
        Ok(())
    }

    /// The rank that each of some empty areas would be on, among the cells as they are.
    pub fn targets_of(
        &self,
        areas: impl ExactSizeIterator<Item = Area>,
        cells: &LiveCells,
    ) -> Result<Vec<usize>> {
        if self.ranks == 1 {
            return try_filled(0, areas.len());
        }
        let loads = try_collect(areas.map(|area| (area, 0.0)).chain(cells.loads()))?;
        placement::targets(&loads, self.ranks, self.least_load)
    }

    /// The moves that would even out the load, if it is time to look and they are worth making.
    pub fn moves(
        &mut self,
        tick: u64,
        layout @ (cells, pending): CellsAndChanges,
    ) -> Result<Vec<PendingChange>> {
        let is_moving = || pending.iter().any(|pending| pending.change == Change::Move);
        if self.ranks == 1 || tick < self.next_look || is_moving() {
            return Ok(Vec::new());
        }
        self.next_look = tick + BALANCE_EVERY;
        let loads = try_collect(cells.loads())?;
        let targets = placement::targets(&loads, self.ranks, self.least_load)?;
        let mut free = self.free_workers(layout)?;
        // One worker stays free for a merge.
        let most_moves = free.iter().sum::<usize>().saturating_sub(1);

        let now = try_collect(cells.iter().map(|view| view.cell.rank))?;
        let mut then = try_collect(now.iter().copied())?;
        let mut moves = Vec::new();
        for ((view, target), rank) in cells.iter().zip(targets).zip(&mut then) {
            let may_move = !view.status.is_changing() && moves.len() < most_moves;
            if target != *rank && may_move && free[target] > 0 {
                free[target] -= 1;
                *rank = target;
                try_push(
                    &mut moves,
                    PendingChange::new(Change::Move, view.cell.area, target, tick),
                )?;
            }
        }
        if !placement::is_worth_moving(&loads, &now, &then, self.ranks)? {
            moves.clear();
        }
        Ok(moves)
    }
}
