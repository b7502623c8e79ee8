//! Gives new cells their ranks, and moves cells off overloaded ones.

use super::change::{PendingChange, TickContext};
use super::placement;
use super::policy::Change;
use super::{Lifecycle, Tree};
use crate::Result;
use crate::cells::Stats;
use crate::cells::live_cell::LiveCell;
use crate::cluster::Roster;
use crate::fallible::{try_collect, try_collect_set, try_extend};

/// Ticks between two looks at the balance.
const BALANCE_EVERY: u64 = 8;

impl Lifecycle {
    /// The workers that each rank has left for new cells.
    pub(super) fn room(
        &self,
        tree: &Tree,
        Roster { ranks, max_ranks, .. }: Roster,
    ) -> Result<Vec<usize>> {
        let mut room = try_collect(
            (0..ranks).map(|rank| placement::share_of(self.max_workers, rank, max_ranks)),
        )?;
        tree.cells.iter().for_each(|cell| room[cell.rank] -= 1);
        for pending in &self.pending {
            pending.ranks[..pending.new_areas(tree).len()].iter().for_each(|&rank| room[rank] -= 1);
        }
        Ok(room)
    }

    /// Chooses the ranks for the new cells of changes that the pool has room for.
    pub(super) fn place(&self, round: &TickContext, changes: &mut [PendingChange]) -> Result {
        if round.communicator.is_alone() || changes.is_empty() {
            return Ok(());
        }
        // The cells as they will be, the new ones first.
        let (tree, mut future) = (&*round.tree, Vec::new());
        let all = changes.iter().chain(&self.pending);
        let replaced = try_collect_set(all.clone().flat_map(|pending| pending.old_areas(tree)))?;
        for pending in all {
            let load = pending.guessed_load(tree);
            try_extend(&mut future, pending.new_areas(tree).into_iter().map(|area| (area, load)))?;
        }
        let staying = tree.cells.iter().filter(|cell| !replaced.contains(&cell.area));
        try_extend(&mut future, staying.map(|cell| (cell.area, cell.load.value())))?;
        let mut room = self.room(tree, round.communicator.roster())?;
        let mut targets =
            placement::targets(&future, room.len(), self.params.split_at)?.into_iter();
        for pending in changes {
            let count = pending.new_areas(tree).len();
            for (rank, target) in pending.ranks[..count].iter_mut().zip(&mut targets) {
                *rank = placement::take_nearest(&mut room, target).expect("the policy left room");
            }
        }
        Ok(())
    }

    /// Moves that would even out the load, if it is time to look.
    pub(super) fn rebalance(&mut self, round: &TickContext) -> Result<Vec<PendingChange>> {
        let (tick, cells) = (round.stats.ticks, &round.tree.cells);
        let moving = || self.pending.iter().any(|pending| pending.change == Change::Move);
        if round.communicator.is_alone() || tick < self.balance_at || moving() {
            return Ok(Vec::new());
        }
        self.balance_at = tick + BALANCE_EVERY;
        let mut room = self.room(round.tree, round.communicator.roster())?;
        let present = try_collect(cells.iter().map(|cell| (cell.area, cell.load.value())))?;
        let targets = placement::targets(&present, room.len(), self.params.split_at)?;
        // One worker stays free for a merge.
        let mut spare = room.iter().sum::<usize>().saturating_sub(1);
        let choose = |(cell, target): (&LiveCell, usize)| {
            if target == cell.rank || cell.changing || spare == 0 || room[target] == 0 {
                return cell.rank;
            }
            (spare, room[target]) = (spare - 1, room[target] - 1);
            target
        };
        let then = try_collect(cells.iter().zip(targets).map(choose))?;
        let now = try_collect(cells.iter().map(|cell| cell.rank))?;
        let loads = try_collect(cells.iter().map(|cell| cell.load.value()))?;
        if !placement::is_worth_moving(&loads, &now, &then, room.len())? {
            return Ok(Vec::new());
        }
        let moves = cells.iter().zip(then).filter(|(cell, rank)| cell.rank != *rank);
        try_collect(moves.map(|(cell, rank)| PendingChange {
            ranks: [rank; 8],
            ..PendingChange::new(Change::Move, cell.area, tick)
        }))
    }

    /// Sets the pool's limit to what the present ranks may have.
    pub fn count_ranks(&mut self, Roster { ranks, max_ranks, .. }: Roster) {
        self.params.max_workers =
            (0..ranks).map(|rank| placement::share_of(self.max_workers, rank, max_ranks)).sum();
    }

    /// Whether fewer workers are free than the pool should have on standby.
    pub fn runs_low(&self, tree: &Tree, roster: Roster, stats: &Stats) -> Result<bool> {
        let free = self.room(tree, roster)?.into_iter().sum::<usize>() as f64;
        let wanted = self.params.available_worker_target_ratio * self.params.max_workers as f64;
        Ok(stats.waiting_changes > 0 || free < wanted)
    }

    /// Forgets all that recruits could not know, so that every rank decides alike again.
    pub fn start_afresh(&mut self, round: &mut TickContext) -> Result {
        let pending = std::mem::take(&mut self.pending);
        self.discard(round, &pending)?;
        round.tree.forecast.clear();
        self.drop_spares(&try_collect(self.spares.iter().map(|(area, _)| area))?);
        (self.damping, self.pressure, self.balance_at) = Default::default();
        Ok(())
    }
}
