//! Ends a change: the new cells take over from the old, or the change is dropped.

use super::change::{PendingChange, TickContext};
use super::policy::{Change, Reason};
use super::situation::wanted_areas;
use super::spares::Spare;
use super::{Lifecycle, Tree};
use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::live_cell::{LiveCell, OutOfBoundsRows};
use crate::fallible::{CELL_BYTES, check_headroom, try_collect_set, try_insert, try_push};
use rustc_hash::{FxHashMap, FxHashSet};

impl Lifecycle {
    /// Completes those of the ready `changes` that still make sense, and drops the rest.
    pub(super) fn hand_over(
        &mut self,
        round: &mut TickContext,
        changes: &[PendingChange],
    ) -> Result {
        if changes.is_empty() {
            return Ok(());
        }
        let wanted = wanted_areas(round.tree)?;
        let (mut sound, mut unclaimed, mut moot) = (Vec::new(), Vec::new(), Vec::new());
        for &pending in changes {
            let fate = match pending.change {
                _ if self.makes_sense(round.tree, &pending, &wanted) => &mut sound,
                Change::NewArea => &mut unclaimed,
                _ => &mut moot,
            };
            try_push(fate, pending)?;
        }
        self.keep_unclaimed(round, &unclaimed)?;
        self.discard(round, &moot)?;
        if sound.is_empty() {
            return Ok(());
        }
        round.rewind()?;
        self.replace_cells(round, &sound)?;
        if sound.iter().any(|pending| pending.change == Change::NewArea) {
            let holders = round.tree.cells.iter_mut().filter(|cell| cell.strays > 0);
            holders.for_each(|cell| cell.survey = OutOfBoundsRows::Unknown);
        }
        round.route()?;

        for pending in sound.iter().filter(|pending| !pending.was_activated) {
            for area in pending.new_areas(round.tree) {
                let index = round.tree.index_of(area).expect("the cell is new");
                let LiveCell { worker, info, .. } = &mut round.tree.cells[index];
                if let Some(worker) = worker {
                    round.driver.serial(|| worker.activate_cell(info))?;
                }
            }
        }
        self.send_back();
        Ok(())
    }

    /// Puts the new cells of some changes in the place of the old. Their workers stay in the pool
    /// until nothing more can fail, so that each is deinitialised whatever happens.
    fn replace_cells(&mut self, round: &mut TickContext, changes: &[PendingChange]) -> Result {
        let (tree, mut heirs, mut new) = (&mut *round.tree, FxHashMap::default(), Vec::new());
        for pending in changes {
            let load = pending.guessed_load(tree);
            for (area, rank, info) in pending.new_cells(tree) {
                check_headroom(CELL_BYTES)?;
                let mut cell =
                    LiveCell { rank, ..LiveCell::new(area, info, None, load, &tree.schema) };
                // A cell that only moves is the same cell to the policy.
                if let Some(old) = tree.index_of(area).map(|index| &tree.cells[index]) {
                    (cell.load, cell.empty_ticks) = (old.load, old.empty_ticks);
                }
                try_push(&mut new, cell)?;
            }
            for old in pending.old_areas(tree) {
                try_insert(&mut heirs, old, pending.area)?;
            }
        }
        self.leaving.try_reserve(heirs.len())?;
        let retire =
            |old: LiveCell| self.leaving.extend(old.worker.map(|worker| (worker, old.info)));
        tree.replace(|area| heirs.get(&area).copied(), new, retire)?;

        for pending in changes {
            let workers = self.background.update(|pool| pool.collect(pending.ticket));
            let cells = pending.new_areas(tree).into_iter().zip(pending.ranks);
            let own = cells.filter(|&(_, rank)| rank == round.communicator.rank());
            for ((area, _), (worker, _)) in own.zip(workers) {
                let index = tree.index_of(area).expect("the cell is new");
                tree.cells[index].worker = Some(worker);
            }
        }
        changes.iter().try_for_each(|pending| self.count(round, pending))
    }

    /// The bar is halfway between the thresholds, so that a load which hovers at one of them does
    /// not waste one initialisation after another.
    fn makes_sense(&self, tree: &Tree, pending: &PendingChange, wanted: &FxHashSet<Area>) -> bool {
        let halfway = self.params.merge_at.midpoint(self.params.split_at);
        let load = || pending.old_load(tree, |cell| cell.load.value());
        match pending.change {
            Change::NewArea => wanted.contains(&pending.area),
            Change::Split => pending.old_load(tree, LiveCell::divisible_load) >= halfway,
            Change::Merge(Reason::LowLoad) => load() <= halfway,
            Change::Merge(Reason::Pressure) => load() <= self.params.split_at,
            Change::Merge(Reason::Necessity) | Change::Move => true,
        }
    }

    fn count(&mut self, round: &mut TickContext, pending: &PendingChange) -> Result {
        let stats = &mut *round.stats;
        match pending.change {
            Change::NewArea => stats.new_areas += 1,
            Change::Move => stats.moves += 1,
            Change::Split => {
                stats.splits += 1;
                self.damping.split(pending.area, stats.ticks);
            }
            Change::Merge(reason) => {
                stats.merges += 1;
                stats.forced_merges += u64::from(reason != Reason::LowLoad);
                self.damping.merged(pending.area, stats.ticks)?;
            }
        }
        Ok(())
    }

    /// Drops changes. Nothing moves.
    pub(super) fn discard(&mut self, round: &mut TickContext, changes: &[PendingChange]) -> Result {
        for pending in changes {
            self.background.update(|pool| pool.cancel(pending.ticket));
            pending.mark_cells(round.tree, false);
            round.stats.discarded += 1;
            if !matches!(pending.change, Change::NewArea | Change::Move) {
                self.damping.dropped(pending.area, round.stats.ticks)?;
            }
        }
        Ok(())
    }

    /// Keeps new areas ready whose entities have left before they were.
    fn keep_unclaimed(&mut self, round: &mut TickContext, changes: &[PendingChange]) -> Result {
        self.spares.make_room(changes.len())?;
        for &PendingChange { area, ranks: [rank, ..], ticket, began, was_activated, .. } in changes
        {
            let wanted_until = round.stats.ticks;
            let spare = Spare { rank, ticket, requested_tick: began, was_activated, wanted_until };
            self.spares.insert(area, spare);
            round.stats.discarded += 1;
        }
        if changes.is_empty() { Ok(()) } else { self.trim_spares(round) }
    }

    /// Makes spare areas of largest cells that are empty.
    pub(super) fn release(&mut self, round: &mut TickContext, areas: &[Area]) -> Result {
        if areas.is_empty() {
            return Ok(());
        }
        let (areas, mut released) = (try_collect_set(areas)?, Vec::new());
        released.try_reserve_exact(areas.len())?;
        if self.has_area_state {
            self.spares.make_room(areas.len())?;
            self.background.update(|pool| pool.make_room_for_orders(areas.len()))?;
        } else {
            self.leaving.try_reserve(areas.len())?;
        }
        let heir = |area| areas.contains(&area).then_some(area);
        round.tree.replace(heir, Vec::new(), |cell| {
            released.push((cell.area, cell.rank, cell.worker, cell.info));
        })?;
        round.stats.releases += released.len() as u64;
        if !self.has_area_state {
            let workers =
                released.into_iter().filter_map(|(.., worker, info)| Some((worker?, info)));
            self.leaving.extend(workers);
            self.send_back();
            return Ok(());
        }
        self.background.update(|pool| {
            for (area, rank, worker, info) in released {
                let spare = Spare {
                    rank,
                    ticket: pool.keep(worker, info),
                    requested_tick: info.requested_tick,
                    was_activated: true,
                    wanted_until: round.stats.ticks,
                };
                self.spares.insert(area, spare);
            }
        });
        Ok(())
    }

    /// Has the workers of replaced cells deinitialised.
    pub(super) fn send_back(&mut self) {
        let leaving = &mut self.leaving;
        self.background.update(|pool| leaving.drain(..).for_each(|(w, info)| pool.retire(w, info)));
    }
}
