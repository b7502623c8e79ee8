//! The end of a tick: what all workers and all ranks did, put in one order.

use super::Stats;
use super::engine::Engine;
use super::store::{Table, check_entity_count};
use super::tick::{Report, Totals, bad_position};
use crate::Result;
use crate::fallible::{deserialize_list, try_collect, try_sort_by};
use crate::world::Driver;
use serde::{Deserialize, Serialize};

/// What one rank's cells did.
#[derive(Default, Serialize, Deserialize)]
struct Closing {
    report: Report,
    totals: Totals,
    /// The parent of each new entity, ascending.
    #[serde(deserialize_with = "deserialize_list")]
    parents: Vec<u64>,
    /// Messages to an id that were due in this tick.
    addressed: usize,
    stop_requested: bool,
    holdings: Option<Stats>,
}

impl Engine {
    /// Ends a tick whose cells gave `ticked`. Gives this rank's report, and its number of births.
    pub fn close(
        &mut self,
        driver: &Driver,
        ticked: Result,
        addressed: usize,
    ) -> Result<(Report, usize)> {
        let (mut own, mut births) = (Closing { addressed, ..Closing::default() }, Vec::new());
        for scratch in &self.scratches[..driver.loop_workers()] {
            scratch.with(|scratch| {
                own.report.absorb(std::mem::take(&mut scratch.report));
                own.totals.absorb(&mut scratch.effects.totals)?;
                births.extend(scratch.effects.births.take());
                self.outbox.absorb(&mut scratch.effects.outbox)
            })?;
        }
        let order = birth_order(&births)?;
        if !self.communicator.is_alone() {
            own.parents = try_collect(order.iter().map(|&(parent, _)| parent))?;
        }
        let (report, born) = (own.report, order.len());
        let all = ticked.and_then(|()| {
            if self.communicator.roster().max_ranks > 1 {
                own.stop_requested = self.communicator.wants_stop(driver.state());
                own.holdings = Some(Stats {
                    entities: (self.tree.entities() + born) as u64,
                    ..self.own_stats()
                });
            }
            self.communicator.all_gather("the end of a tick", own)
        });
        // Even after a failure, so that entities spawned by the cells that did tick are not lost.
        let others =
            all.iter().flatten().enumerate().filter(|(rank, _)| *rank != self.communicator.rank());
        let mut foreign =
            try_collect(others.clone().flat_map(|(_, other)| &other.parents).copied())?;
        try_sort_by(&mut foreign, u64::cmp)?;
        let holdings = try_collect(others.filter_map(|(_, other)| other.holdings))?;
        let registered = self.register(&mut births, &order, &foreign);
        let all = all?;
        if all.iter().any(|closing| closing.stop_requested) {
            driver.state().agree_to_stop();
        }
        self.count(all, born + foreign.len())?;
        self.elsewhere = Stats::default().with_shares_of(&holdings);
        self.recruits_are_ready = self.communicator.has_recruits()?;
        registered.map(|()| (report, born))
    }

    /// Gives new entities their ids. `foreign` are the other ranks' parents.
    fn register(
        &mut self,
        births: &mut [Table],
        order: &[(u64, usize)],
        foreign: &[u64],
    ) -> Result {
        let born = order.len();
        let Some(last) = (born + foreign.len()).checked_sub(1) else { return Ok(()) };
        check_entity_count(self.tree.entities() + born)?;
        self.tree.arrivals.reserve(born)?;
        let first = self.directory.fresh_ids(last + 1)?;
        self.directory.settle(u128::from(first) + last as u128 + 1);
        let mut ids = try_collect(std::iter::repeat_n(0, born))?;
        for (earlier, &(parent, place)) in order.iter().enumerate() {
            ids[place] =
                first + (earlier + foreign.partition_point(|&other| other < parent)) as u64;
        }
        births.iter_mut().flat_map(Table::ids_mut).zip(ids).for_each(|(slot, id)| *slot = id);
        for table in births {
            self.tree.arrivals.append(table, &try_collect(0..table.len() as u32)?);
        }
        Ok(())
    }

    fn count(&mut self, all: Vec<Closing>, born: usize) -> Result {
        let mut sum = Closing::default();
        for mut closing in all {
            sum.report.absorb(closing.report);
            sum.totals.absorb(&mut closing.totals)?;
            sum.addressed += closing.addressed;
        }
        self.totals = sum.totals.finish()?;
        self.index_is_stale = sum.report.index_is_stale || born > 0;
        self.stats.ticks += 1;
        self.stats.messages_delivered += sum.report.delivered as u64;
        self.stats.messages_undelivered += (sum.addressed - sum.report.delivered_by_id) as u64;
        let Some((id, point)) = sum.report.lost else { return Ok(()) };
        let entity = format!("after tick {}, entity {id}", self.stats.ticks - 1);
        Err(bad_position(&self.tree.geometry, &entity, point))
    }
}

/// The parent of each new entity and its place among all, ascending. One parent's children are in
/// one table, in the order in which it spawned them.
fn birth_order(births: &[Table]) -> Result<Vec<(u64, usize)>> {
    let mut order = Vec::new();
    order.try_reserve_exact(births.iter().map(Table::len).sum())?;
    order.extend(births.iter().flat_map(Table::ids).copied().zip(0..));
    order.sort_unstable();
    Ok(order)
}
