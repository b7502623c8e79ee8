//! The changes that have begun, from the order of their workers until they are due or are dropped.

use super::change::{PendingChange, Timing};
use super::damping::Damping;
use super::live_cells::LiveCells;
use super::policy::{Change, Reason};
use super::queue::Priority;
use super::shared_pool::SharedPool;
use crate::Result;
use crate::cells::context::TickContext;
use crate::cells::voting::{Wait, wait_together};
use crate::fallible::{List, try_collect};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How far some ranks have come with their workers for one change.
#[derive(Serialize, Deserialize)]
struct Progress {
    /// It is true of any of them.
    has_begun: bool,
    /// It is true of all of them.
    is_ready: bool,
}

fn add_progress(mut sum: List<Progress>, more: List<Progress>) -> Result<List<Progress>> {
    for (sum, more) in sum.0.iter_mut().zip(more.0) {
        sum.has_begun |= more.has_begun;
        sum.is_ready &= more.is_ready;
    }
    Ok(sum)
}

pub(super) struct PendingChanges {
    list: Vec<PendingChange>,
    /// It remembers the changes that were dropped or soon undone.
    damping: Damping,
    pool: Arc<SharedPool>,
}

impl PendingChanges {
    pub fn new(pool: Arc<SharedPool>) -> Self {
        Self { list: Vec::new(), damping: Damping::default(), pool }
    }

    pub fn list(&self) -> &[PendingChange] {
        &self.list
    }

    pub fn list_and_damping(&mut self) -> (&[PendingChange], &mut Damping) {
        (&self.list, &mut self.damping)
    }

    /// Orders this rank's workers for some changes.
    pub fn begin(
        &mut self,
        rank: usize,
        cells: &mut LiveCells,
        changes: Vec<PendingChange>,
    ) -> Result {
        if changes.is_empty() {
            return Ok(());
        }
        self.list.try_reserve(changes.len())?;
        changes.iter().for_each(|pending| pending.mark_old_cells(cells, true));
        self.pool.update(|pool| {
            for pending in changes {
                let priority = match pending.change {
                    Change::NewArea => Priority::NewArea,
                    Change::Merge(_) => Priority::Merge,
                    Change::Split => Priority::Split,
                    Change::Move => Priority::Move,
                };
                let own_cells = pending.new_cells(cells.octree()).filter(|cell| cell.rank == rank);
                let ticket = pool.order(priority.into(), own_cells.map(|cell| cell.info))?;
                self.list.push(PendingChange { ticket, ..pending });
            }
            Ok(())
        })
    }

    /// Adds the change that `take` gives, if any. Its workers have been ordered already.
    pub fn add_ordered(&mut self, take: impl FnOnce() -> Option<PendingChange>) -> Result<bool> {
        self.list.try_reserve(1)?;
        let Some(pending) = take() else { return Ok(false) };
        self.list.push(pending);
        Ok(true)
    }

    /// Makes this tick wait for some of the changes.
    pub fn await_those(&mut self, which: impl Fn(&PendingChange) -> bool) {
        for pending in self.list.iter_mut().filter(|pending| which(pending)) {
            pending.timing = Timing::Awaited;
        }
    }

    pub fn is_awaiting(&self) -> bool {
        self.list.iter().any(|pending| pending.timing == Timing::Awaited)
    }

    /// Marks the changes whose workers are ready on all ranks. It also drops the new areas that
    /// their entities have left before any rank has begun on them, since fast entities can ask for
    /// areas faster than those are initialised.
    pub fn mark_ready(&mut self, context: &mut TickContext, cells: &mut LiveCells) -> Result {
        if self.list.is_empty() {
            return Ok(());
        }
        let own = self.pool.with(|pool| {
            try_collect(self.list.iter().map(|&PendingChange { ticket, .. }| Progress {
                has_begun: pool.has_begun(ticket),
                is_ready: pool.is_ready(ticket),
            }))
        })?;
        let List(all) =
            context.communicator.all_reduce("the progress of changes", List(own), add_progress)?;
        let wanted_areas = cells.wanted_areas()?;
        let mut all = all.into_iter();
        let abandoned = self.list.extract_if(.., |pending| {
            let progress = all.next().expect("all ranks have the same changes");
            if progress.is_ready {
                pending.timing = Timing::Ready;
                return false;
            }
            let is_unwanted =
                pending.change == Change::NewArea && !wanted_areas.contains(&pending.area);
            is_unwanted && !progress.has_begun
        });
        let abandoned = try_collect(abandoned)?;
        self.discard(context, cells, &abandoned)
    }

    /// Waits until all ranks have their workers ready for the awaited changes, or the World fails.
    pub fn wait(&self, context: &mut TickContext) -> Result<Wait> {
        self.pool.update(|pool| {
            for pending in self.list.iter().filter(|pending| pending.timing == Timing::Awaited) {
                pool.reschedule(pending.ticket, Priority::TickIsWaiting.into());
            }
        });
        let world = context.driver.state();
        wait_together(context, "new cells", |_, timeout| {
            let is_over = self.pool.wait_for(timeout, |pool| {
                (!pool.holds_up_a_tick() || world.has_failed()).then_some(())
            });
            Ok(is_over.is_some())
        })
    }

    /// Takes out the changes that have their handover in this tick.
    pub fn take_due(&mut self) -> Result<Vec<PendingChange>> {
        try_collect(self.list.extract_if(.., |pending| pending.timing != Timing::Later))
    }

    /// Counts a change that has had its handover.
    pub fn note_completed(&mut self, context: &mut TickContext, pending: &PendingChange) -> Result {
        let tick = context.tick();
        let stats = context.stats();
        match pending.change {
            Change::NewArea => stats.new_areas += 1,
            Change::Move => stats.moves += 1,
            Change::Split => {
                stats.splits += 1;
                self.damping.split(pending.area, tick);
            }
            Change::Merge(reason) => {
                stats.merges += 1;
                if reason != Reason::LowLoad {
                    stats.forced_merges += 1;
                }
                self.damping.merged(pending.area, tick)?;
            }
        }
        Ok(())
    }

    /// Drops changes that have been taken out. Their old cells go on.
    pub fn discard(
        &mut self,
        context: &mut TickContext,
        cells: &mut LiveCells,
        changes: &[PendingChange],
    ) -> Result {
        for pending in changes {
            self.pool.update(|pool| pool.cancel(pending.ticket));
            pending.mark_old_cells(cells, false);
            context.stats().discarded += 1;
            if !matches!(pending.change, Change::NewArea | Change::Move) {
                self.damping.dropped(pending.area, context.tick())?;
            }
        }
        Ok(())
    }

    pub fn discard_all(&mut self, context: &mut TickContext, cells: &mut LiveCells) -> Result {
        let all = std::mem::take(&mut self.list);
        self.discard(context, cells, &all)
    }

    /// Forgets every change and its history, without telling the pool.
    pub fn clear(&mut self) {
        self.list.clear();
        self.damping = Damping::default();
    }
}
