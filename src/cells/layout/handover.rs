//! Ends a change: the new cells take over from the old, or the change is dropped.

use super::change::{Pending, Round};
use super::policy::{Change, Reason};
use super::situation::wanted_areas;
use super::spares::Spare;
use super::{Lifecycle, Tree};
use crate::Result;
use crate::cells::geometry::Area;
use crate::cells::live_cell::{LiveCell, Survey};
use rustc_hash::{FxHashMap, FxHashSet};

impl Lifecycle {
    /// Completes those of the ready `changes` that still make sense, and drops the rest.
    pub(super) fn hand_over(&mut self, round: &mut Round, changes: &[Pending]) -> Result {
        if changes.is_empty() {
            return Ok(());
        }
        let wanted = wanted_areas(round.tree);
        let (sound, moot): (Vec<_>, Vec<_>) =
            changes.iter().partition(|pending| self.makes_sense(round.tree, pending, &wanted));
        let (unclaimed, moot): (Vec<Pending>, Vec<_>) =
            moot.into_iter().partition(|pending: &Pending| pending.change == Change::NewArea);
        self.keep_unclaimed(round, &unclaimed);
        self.discard(round, &moot);
        if sound.is_empty() {
            return Ok(());
        }
        round.rewind()?;

        let (mut heirs, mut new, mut fresh) = (FxHashMap::default(), Vec::new(), Vec::new());
        for pending in &sound {
            let load = pending.guessed_load(round.tree);
            let mut workers =
                self.background.update(|pool| pool.collect(pending.ticket)).into_iter();
            for (area, rank, info) in pending.new_cells(round.tree) {
                let worker = (rank == round.link.rank()).then(|| Some(workers.next()?.0)).flatten();
                let mut cell = LiveCell {
                    rank,
                    ..LiveCell::new(area, info, worker, load, &round.tree.schema)
                };
                // A cell that only moves is the same cell to the policy.
                if let Some(old) = round.tree.index_of(area).map(|index| &round.tree.cells[index]) {
                    (cell.load, cell.empty_ticks) = (old.load, old.empty_ticks);
                }
                new.push(cell);
                if !pending.was_activated {
                    fresh.push(area);
                }
            }
            heirs.extend(pending.old_areas(round.tree).into_iter().map(|old| (old, pending.area)));
            self.count(round, pending);
        }
        let retire =
            |old: LiveCell| self.leaving.extend(old.worker.map(|worker| (worker, old.info)));
        round.tree.replace(|area| heirs.get(&area).copied(), new, retire);
        if sound.iter().any(|pending| pending.change == Change::NewArea) {
            let holders = round.tree.cells.iter_mut().filter(|cell| cell.strays > 0);
            holders.for_each(|cell| cell.survey = Survey::Unknown);
        }
        round.route()?;

        for index in
            fresh.into_iter().filter_map(|area| round.tree.index_of(area)).collect::<Vec<_>>()
        {
            let LiveCell { worker, info, .. } = &mut round.tree.cells[index];
            if let Some(worker) = worker {
                round.driver.serial(|| worker.activate_cell(info))?;
            }
        }
        self.send_back();
        Ok(())
    }

    /// The bar is halfway between the thresholds, so that a load which hovers at one of them does
    /// not waste one initialisation after another.
    fn makes_sense(&self, tree: &Tree, pending: &Pending, wanted: &FxHashSet<Area>) -> bool {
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

    fn count(&mut self, round: &mut Round, pending: &Pending) {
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
                self.damping.merged(pending.area, stats.ticks);
            }
        }
    }

    /// Drops changes. Nothing moves.
    pub(super) fn discard(&mut self, round: &mut Round, changes: &[Pending]) {
        for pending in changes {
            self.background.update(|pool| pool.cancel(pending.ticket));
            pending.mark_cells(round.tree, false);
            round.stats.discarded += 1;
            if !matches!(pending.change, Change::NewArea | Change::Move) {
                self.damping.dropped(pending.area, round.stats.ticks);
            }
        }
    }

    /// Keeps new areas ready whose entities have left before they were.
    fn keep_unclaimed(&mut self, round: &mut Round, changes: &[Pending]) {
        for &Pending { area, ranks: [rank, ..], ticket, began, was_activated, .. } in changes {
            let wanted_until = round.stats.ticks;
            let spare = Spare { rank, ticket, requested_tick: began, was_activated, wanted_until };
            self.spares.insert(area, spare);
            round.stats.discarded += 1;
        }
        if !changes.is_empty() {
            self.trim_spares(round);
        }
    }

    /// Makes spare areas of largest cells that are empty.
    pub(super) fn release(&mut self, round: &mut Round, areas: &[Area]) {
        if areas.is_empty() {
            return;
        }
        let (areas, mut released) = (FxHashSet::from_iter(areas), Vec::new());
        let heir = |area| areas.contains(&area).then_some(area);
        round.tree.replace(heir, Vec::new(), |cell| {
            released.push((cell.area, cell.rank, cell.worker, cell.info));
        });
        round.stats.releases += released.len() as u64;
        if !self.has_area_state {
            let workers =
                released.into_iter().filter_map(|(.., worker, info)| Some((worker?, info)));
            self.leaving.extend(workers);
            return self.send_back();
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
    }

    /// Has the workers of replaced cells deinitialised.
    pub(super) fn send_back(&mut self) {
        let leaving = &mut self.leaving;
        self.background.update(|pool| leaving.drain(..).for_each(|(w, info)| pool.retire(w, info)));
    }
}
