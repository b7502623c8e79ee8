//! Keeps areas ready: those that entities are expected in, and those that they have left.

use super::change::{PendingChange, TickContext};
use super::policy::Change;
use super::queue::{Priority, Urgency};
use super::spares::Spare;
use super::{Lifecycle, Tree, placement};
use crate::Result;
use crate::cells::forecast::{ExpectedArrival, most_spare_areas};
use crate::cells::geometry::Area;
use crate::fallible::{try_collect, try_collect_set, try_filled, try_push};
use std::time::Duration;

impl Lifecycle {
    /// How long before its entities arrive an area should be asked for. It may have to wait for a
    /// job of each other kind, and for a new area next to each of this rank's `cells`.
    pub fn lead_time(&self, cells: usize) -> Duration {
        let jobs = 4 + 2 * cells.div_ceil(self.params.init_threads);
        self.background.read(|pool| pool.job_time()).saturating_mul(jobs as u32)
    }

    fn most_spares(&self, tree: &Tree) -> usize {
        if self.has_area_state { most_spare_areas(tree.cells.len()) } else { 0 }
    }

    /// Begins the change that makes a spare area live. False if the area is not spare.
    pub(super) fn claim_spare(&mut self, area: Area) -> Result<bool> {
        self.pending.try_reserve(1)?;
        let Some(spare) = self.spares.remove(area) else { return Ok(false) };
        self.background.update(|pool| pool.reschedule(spare.ticket, Priority::NewArea.into()));
        self.pending.push(PendingChange {
            ranks: [spare.rank; 8],
            ticket: spare.ticket,
            was_activated: spare.was_activated,
            ..PendingChange::new(Change::NewArea, area, spare.requested_tick)
        });
        Ok(true)
    }

    /// Gives up the least wanted spare areas where there are too many, and on each rank that needs
    /// their workers for changes.
    pub(super) fn trim_spares(&mut self, round: &TickContext) -> Result {
        if self.spares.is_empty() {
            return Ok(());
        }
        let mut room = self.room(round.tree, round.communicator.roster())?;
        let (mut places, mut surplus) = (self.most_spares(round.tree), Vec::new());
        for (area, spare) in self.spares.iter().rev() {
            if places > 0 && room[spare.rank] > 0 {
                places -= 1;
                room[spare.rank] -= 1;
            } else {
                try_push(&mut surplus, area)?;
            }
        }
        self.drop_spares(&surplus);
        Ok(())
    }

    pub(super) fn drop_spares(&mut self, areas: &[Area]) {
        if !areas.is_empty() {
            let spares = areas.iter().filter_map(|&area| self.spares.remove(area));
            self.background.update(|pool| spares.for_each(|spare| pool.cancel(spare.ticket)));
        }
    }

    /// Asks for the areas that entities are expected in, with workers that no change needs.
    pub(super) fn look_ahead(&mut self, round: &mut TickContext) -> Result {
        let mut arrivals = std::mem::take(&mut round.tree.forecast);
        if arrivals.is_empty() {
            return Ok(());
        }
        let tick = round.stats.ticks;
        // Several ranks may expect entities in one area, and the soonest arrival counts.
        arrivals.sort_unstable();
        let mut known = try_collect_set(self.pending.iter().map(|pending| pending.area))?;
        known.try_reserve(arrivals.len())?;
        arrivals
            .retain(|arrival| !round.tree.map.covers(arrival.area) && known.insert(arrival.area));
        self.background.update(|pool| pool.skip_overdue(tick));
        self.spares.make_room(arrivals.len())?;
        arrivals.retain(|arrival| !self.renew_spare(arrival, tick));
        if arrivals.is_empty() || round.stats.waiting_changes > 0 {
            return Ok(());
        }

        let mut room = self.room(round.tree, round.communicator.roster())?;
        self.spares.iter().for_each(|(_, spare)| room[spare.rank] -= 1);
        for (arrival, target) in arrivals.iter().zip(self.target_ranks(round, &arrivals)?) {
            // One worker stays free for a merge.
            let has_room = room.iter().sum::<usize>() > 1;
            if !has_room || self.spares.len() >= self.most_spares(round.tree) {
                let unwanted = self.spares.iter().next().filter(|(_, s)| s.wanted_until < tick);
                let Some((area, spare)) = unwanted else { break };
                self.drop_spares(&[area]);
                room[spare.rank] += 1;
            }
            let Some(rank) = placement::take_nearest(&mut room, target) else { break };
            let info = round.tree.geometry.info(arrival.area, tick);
            let own_cell = (rank == round.communicator.rank()).then_some(info);
            let ticket = self
                .background
                .update(|pool| pool.order(urgency(arrival), own_cell.into_iter()))?;
            let wanted_until = wanted_until(arrival, tick);
            let spare =
                Spare { rank, ticket, requested_tick: tick, was_activated: false, wanted_until };
            self.spares.insert(arrival.area, spare);
            round.stats.look_aheads += 1;
        }
        Ok(())
    }

    /// Notes that entities are expected in a spare area. False if the area is not spare.
    fn renew_spare(&mut self, arrival: &ExpectedArrival, tick: u64) -> bool {
        let Some(spare) = self.spares.remove(arrival.area) else { return false };
        self.background.update(|pool| pool.reschedule(spare.ticket, urgency(arrival)));
        let wanted_until = spare.wanted_until.max(wanted_until(arrival, tick));
        self.spares.insert(arrival.area, Spare { wanted_until, ..spare });
        true
    }

    /// The rank that each area would be on, among the cells as they are.
    fn target_ranks(
        &self,
        round: &TickContext,
        arrivals: &[ExpectedArrival],
    ) -> Result<Vec<usize>> {
        if round.communicator.is_alone() {
            return try_filled(0, arrivals.len());
        }
        let expected = arrivals.iter().map(|arrival| (arrival.area, 0.0));
        let live = round.tree.cells.iter().map(|cell| (cell.area, cell.load.value()));
        let cells = try_collect(expected.chain(live))?;
        placement::targets(&cells, round.communicator.roster().ranks, self.params.split_at)
    }
}

fn urgency(arrival: &ExpectedArrival) -> Urgency {
    Urgency { priority: Priority::LookAhead, due: arrival.tick }
}

/// The entities are given twice as long as they should need.
fn wanted_until(arrival: &ExpectedArrival, now: u64) -> u64 {
    arrival.tick + arrival.tick.saturating_sub(now)
}
