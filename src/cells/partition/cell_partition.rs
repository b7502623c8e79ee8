//! The steps by which a tick brings the cells up to date.
//!
//! A stop request or a lack of workers can end a tick between any two steps. The next attempt then
//! goes on from there.

use super::background::Background;
use super::balance::Balancer;
use super::cell_status::CellStatus;
use super::change::{PendingChange, Timing};
use super::handover::Handover;
use super::live_cells::LiveCells;
use super::pending_changes::PendingChanges;
use super::policy::{self, Change, PRESSURE_STEPS, Plan, Situation};
use super::pool::Pool;
use super::shared_pool::SharedPool;
use super::situation;
use super::spare_areas::SpareAreas;
use super::spare_list::ExpectedVisit;
use super::thresholds::{Thresholds, WorkerFit};
use crate::cells::callbacks::{CellWorker, SpawnWorker};
use crate::cells::context::TickContext;
use crate::cells::geometry::Area;
use crate::cells::model::{Definition, Flags, OctreeParams};
use crate::cells::octree::{ArrivalCounts, LiveCell, Occupancy, Octree};
use crate::cells::stats::Stats;
use crate::cells::voting::Wait;
use crate::cluster::{Communicator, Roster};
use crate::fallible::{try_collect, try_push};
use crate::world::State;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// What is due once a tick has waited for the changes that it needs.
pub(crate) enum Due {
    Nothing,
    Handover(Handover),
    /// A stop request has ended the wait.
    Stop,
}

/// What a tick must do after changes have begun.
pub(crate) enum Next {
    /// Some changes are due, or have been dropped, so the cells must be looked at again.
    LookAgain,
    /// The first cells have been laid out over the ranks, and can now be given their entities.
    RouteArrivals,
    /// Every entity has an owner, and the cells can tick.
    Tick,
    /// The tick needs more workers than the present ranks may have.
    OutOfWorkers(Error),
}

/// What a rank that joins a run is told of one cell.
#[derive(Serialize, Deserialize)]
pub(crate) struct CellBriefing {
    area: Area,
    rank: usize,
    requested_tick: u64,
}

pub(crate) struct Partition {
    /// Here `max_workers` is what the present ranks may have, and the flags and the thresholds are
    /// those in force.
    params: OctreeParams,
    worker_fit: Option<WorkerFit>,
    rank: usize,
    cells: LiveCells,
    pending: PendingChanges,
    spares: SpareAreas,
    balancer: Balancer,
    pool: Arc<SharedPool>,
    background: Background,
    /// The cells that have just been replaced, with their workers, until those are given up.
    replaced: Vec<(LiveCell, Option<CellWorker>)>,
    /// What this rank foresaw in the last tick, until the census has told the others.
    forecast: Vec<ExpectedVisit>,
    /// It rises in each tick that lacks workers, and falls in each other one.
    pressure: u32,
    /// Some change found no worker in this tick.
    is_starved: bool,
    /// This tick has had to wait for cells.
    has_paused: bool,
    /// The last ticks that were counted as starved, and as paused. A tick can lay out its cells
    /// again for a later pass.
    counted_as_starved: Option<u64>,
    counted_as_paused: Option<u64>,
}

// What other parts ask of it.
impl Partition {
    pub fn new(
        world: &Arc<State>,
        definition: &Definition,
        spawn_worker: SpawnWorker,
        roster: Roster,
    ) -> Result<Self> {
        let params = definition.params();
        let balancer = Balancer::new(params, roster);
        let pool = Arc::new(SharedPool::new(Pool::new(params, balancer.limit_of(roster.rank))));
        let flags = definition.flags_in_force();
        Ok(Self {
            params: OctreeParams { flags, max_workers: balancer.present_limit(), ..params.clone() },
            worker_fit: WorkerFit::new(params, world.loop_workers(), roster.max_ranks),
            rank: roster.rank,
            cells: LiveCells::new(Octree::new(*definition.geometry(), params.margin())),
            pending: PendingChanges::new(Arc::clone(&pool)),
            spares: SpareAreas::new(definition.has_area_state(), Arc::clone(&pool)),
            balancer,
            background: Background::start(
                world,
                Arc::clone(&pool),
                spawn_worker,
                params.init_threads,
            )?,
            pool,
            replaced: Vec::new(),
            forecast: Vec::new(),
            pressure: 0,
            is_starved: false,
            has_paused: false,
            counted_as_starved: None,
            counted_as_paused: None,
        })
    }

    pub fn octree(&self) -> &Octree {
        self.cells.octree()
    }

    /// One for each cell of the octree.
    pub fn statuses(&self) -> &[CellStatus] {
        self.cells.statuses()
    }

    /// The area of each cell that is about to be replaced, with the change that will replace it.
    pub fn changing_cells(&self) -> impl Iterator<Item = (Area, Change)> {
        self.pending.list().iter().flat_map(|pending| {
            let areas = pending.old_areas(self.octree().geometry());
            areas.into_iter().map(|area| (area, pending.change))
        })
    }

    /// This rank's share of the counters of cell workers.
    pub fn stats(&self) -> Stats {
        let mut stats = self.pool.with(|pool| pool.stats());
        stats.live = self.own_cell_count() as u64;
        stats.deinitialising += self.replaced.iter().filter(|(_, it)| it.is_some()).count() as u64;
        stats
    }

    pub fn has_own_cells(&self) -> bool {
        self.statuses().iter().any(CellStatus::has_worker)
    }

    fn own_cell_count(&self) -> usize {
        self.statuses().iter().filter(|status| status.has_worker()).count()
    }

    /// Deinitialises every cell and ends every worker. The octree stays as it is.
    pub fn shut_down(&mut self) {
        self.pending.clear();
        let (octree, statuses) = self.cells.octree_and_statuses();
        let live =
            octree.cells().iter().copied().zip(statuses.iter_mut().map(CellStatus::retire_worker));
        // This is one update, since a thread that found the pool closed and empty would end.
        self.pool.update(|pool| {
            pool.close();
            retire_all(pool, self.replaced.drain(..).chain(live));
        });
        self.background.shut_down();
    }
}

// What a tick does, in the order in which it does it.
impl Partition {
    pub fn begin_tick(&mut self, has_arrivals: bool, communicator: &Communicator) {
        self.has_paused = false;
        if has_arrivals && self.cells.count() == 0 && !communicator.is_alone() {
            self.cells.hold_arrivals();
        }
    }

    /// Whether arrivals must stay where they are, because the first cells are still being laid out.
    pub fn holds_arrivals(&self) -> bool {
        self.cells.holds_arrivals()
    }

    /// As [`LiveCells::take_census`].
    pub fn take_census(
        &mut self,
        communicator: &mut Communicator,
        count: impl Fn(usize, &mut Occupancy) -> Result,
        arrivals: ArrivalCounts,
    ) -> Result {
        let forecast = std::mem::take(&mut self.forecast);
        let setting = (communicator, &self.params);
        self.spares.expect(&self.cells.take_census(setting, count, arrivals, forecast)?)
    }

    /// Whether the census has found entities where no cell is, and they may not stray.
    pub fn needs_new_areas(&self) -> bool {
        self.params.flags.rule_out_strays()
            && self.octree().occupancies().iter().any(|cell| cell.strays > 0)
    }

    /// Decides which of the changes that earlier ticks began are due in this one.
    pub fn mark_due_changes(&mut self, context: &mut TickContext) -> Result {
        // An attempt that was stopped has decided that already.
        if self.pending.is_awaiting() {
            return Ok(());
        }
        self.mark_finished(context)?;
        // If the layout can end the run, cells change ranks before the policy looks at them. So it
        // sees the same cells on any number of ranks.
        if self.params.flags.make_layout_fatal() && !self.cells.holds_arrivals() {
            let mut moves = self.find_moves(context)?;
            moves.iter_mut().for_each(|pending| pending.timing = Timing::Awaited);
            self.pending.begin(self.rank, &mut self.cells, moves)?;
            self.trim_spares()?;
        }
        Ok(())
    }

    fn find_moves(&mut self, context: &mut TickContext) -> Result<Vec<PendingChange>> {
        let now = (context.tick(), &mut *context.communicator);
        self.balancer.moves(now, &mut self.cells, self.pending.list())
    }

    /// Marks the changes that are ready, or else those whose set number of ticks has passed.
    fn mark_finished(&mut self, context: &mut TickContext) -> Result {
        let (tick, delay) = (context.tick(), self.params.handover_after_ticks);
        if delay == 0 {
            return self.pending.mark_ready(context, &mut self.cells);
        }
        self.pending.await_those(|pending| tick - pending.began >= delay);
        Ok(())
    }

    /// Waits for the changes that are due, and plans the handover of those that still make sense.
    pub fn wait_for_due_changes(&mut self, context: &mut TickContext) -> Result<Due> {
        if self.pending.is_awaiting() {
            match self.pending.wait(context)? {
                Wait::Stopped => return Ok(Due::Stop),
                Wait::Over => self.has_paused = true,
                Wait::Needless => {}
            }
        }
        let due = self.pending.take_due()?;
        let sound = self.drop_pointless(context, due)?;
        if sound.is_empty() {
            return Ok(Due::Nothing);
        }
        let handover = Handover::of_changes(&mut self.cells, sound)?;
        self.replaced.try_reserve(handover.replacement().removed().len())?;
        Ok(Due::Handover(handover))
    }

    /// Drops the changes whose reason has gone, and gives the others.
    fn drop_pointless(
        &mut self,
        context: &mut TickContext,
        changes: Vec<PendingChange>,
    ) -> Result<Vec<PendingChange>> {
        if changes.is_empty() {
            return Ok(changes);
        }
        let wanted_areas = self.cells.wanted_areas()?;
        let (mut sound, mut unwanted_areas, mut pointless) = (Vec::new(), Vec::new(), Vec::new());
        for pending in changes {
            if pending.makes_sense(&self.cells, &self.params, &wanted_areas) {
                try_push(&mut sound, pending)?;
            } else if pending.change == Change::NewArea {
                try_push(&mut unwanted_areas, pending)?;
            } else {
                try_push(&mut pointless, pending)?;
            }
        }
        if !unwanted_areas.is_empty() {
            self.spares.keep_unwanted(context.tick(), &unwanted_areas)?;
            context.stats().discarded += unwanted_areas.len() as u64;
            self.trim_spares()?;
        }
        self.pending.discard(context, &mut self.cells, &pointless)?;
        Ok(sound)
    }

    /// Replaces the cells. Until now the new workers have been in the pool, so that each is
    /// deinitialised whatever fails.
    pub fn replace_cells(&mut self, handover: &Handover) {
        let replaced = &mut self.replaced;
        self.cells.replace(handover.replacement(), |cell, worker| replaced.push((cell, worker)));
        handover.equip_new_cells(&mut self.cells, self.rank, &self.pool);
    }

    /// Activates the new cells, which have their entities by now, and gives up the old cells'
    /// workers.
    pub fn finish_handover(&mut self, context: &mut TickContext, handover: Handover) -> Result {
        for change in handover.changes() {
            self.pending.note_completed(context, change)?;
        }
        handover.activate_new_cells(context.driver, &mut self.cells)?;
        self.pool.update(|pool| retire_all(pool, self.replaced.drain(..)));
        // A merge leaves fewer cells, and so lowers the limit.
        let has_merged = handover.changes().iter().any(|it| matches!(it.change, Change::Merge(_)));
        if has_merged { self.trim_spares() } else { Ok(()) }
    }

    /// Asks the policy what to do. It may *release* largest cells that are empty, which takes them
    /// out and puts in none. Their handover is planned too.
    pub fn plan(&mut self, context: &mut TickContext) -> Result<(Plan, Option<Handover>)> {
        if let Some(fit) = &self.worker_fit {
            let load = self.cells.iter().map(|view| view.status.history().load).sum();
            Thresholds { split_at: self.params.split_at, merge_at: self.params.merge_at } =
                fit.thresholds(load);
        }
        let (tick, Self { params, cells, pending, .. }) = (context.tick(), &mut *self);
        let mut situation = situation::describe(params, tick, cells, pending.list_and_damping())?;
        if !context.communicator.is_alone() && situation.may_need_any_merge(params) {
            cells.share_all_loads(context.communicator)?;
            situation = situation::describe(params, tick, cells, pending.list_and_damping())?;
        }
        let plan = policy::plan(&self.params, Situation { pressure: self.pressure, ..situation })?;
        if plan.releases.is_empty() {
            return Ok((plan, None));
        }
        self.replaced.try_reserve(plan.releases.len())?;
        self.spares.make_room_for_released(plan.releases.len())?;
        let release = Handover::without_changes(&mut self.cells, &plan.releases, Vec::new())?;
        Ok((plan, Some(release)))
    }

    /// Keeps the released cells' areas as spare ones, or else gives up their workers.
    pub fn finish_release(&mut self, context: &mut TickContext) {
        context.stats().releases += self.replaced.len() as u64;
        if self.spares.are_useful() {
            self.spares.keep_released(context.tick(), self.replaced.drain(..));
        } else {
            self.pool.update(|pool| retire_all(pool, self.replaced.drain(..)));
        }
    }

    /// Begins the changes of a plan, and decides which of them this tick must wait for.
    pub fn begin_changes(&mut self, context: &mut TickContext, plan: Plan) -> Result<Next> {
        let has_taken_spares = self.order_workers(context, &plan)?;
        let flags = self.params.flags;
        let awaits_all = flags.contains(Flags::DISABLE_ASYNC_CELLS) || self.cells.holds_arrivals();
        // With no cell at all, nobody could look after a stray.
        let awaits_areas = flags.rule_out_strays() || self.cells.count() == 0;
        let lacks_workers = flags.rule_out_strays() && plan.areas_waiting > 0;
        self.pending.await_those(|pending| match pending.change {
            _ if awaits_all => true,
            Change::NewArea => awaits_areas,
            Change::Merge(_) => lacks_workers,
            Change::Split | Change::Move => false,
        });
        if self.pending.is_awaiting() {
            return Ok(Next::LookAgain);
        }
        if has_taken_spares {
            // An area that is ready takes its entities at once, so that they never stray.
            self.mark_finished(context)?;
            return Ok(Next::LookAgain);
        }
        if lacks_workers && !self.pending.list().is_empty() {
            // Only splits and moves are left, and the outcome must not depend on whether they have
            // finished. If a forced merge could undo them they are dropped, and otherwise awaited.
            if flags.contains(Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE) {
                self.pending.await_those(|_| true);
            } else {
                self.pending.discard_all(context, &mut self.cells)?;
            }
            return Ok(Next::LookAgain);
        }
        if self.cells.holds_arrivals() {
            self.cells.stop_holding_arrivals();
            return Ok(Next::RouteArrivals);
        }
        self.finish_layout(context, &plan)
    }

    /// Orders the workers for a plan's changes, and for any moves. It says whether some of the
    /// plan's new areas were spare.
    fn order_workers(&mut self, context: &mut TickContext, plan: &Plan) -> Result<bool> {
        let (tick, rank) = (context.tick(), self.rank);
        let pending_before = self.pending.list().len();
        let mut changes = Vec::new();
        for &(change, area) in &plan.begin {
            let was_spare =
                change == Change::NewArea && self.pending.add_ordered(|| self.spares.take(area))?;
            if !was_spare {
                try_push(&mut changes, PendingChange::new(change, area, 0, tick))?;
            }
        }
        let has_taken_spares = changes.len() < plan.begin.len();
        if !changes.is_empty() {
            self.balancer.survey_for_places((tick, context.communicator), &mut self.cells)?;
        }
        self.balancer.place((&self.cells, self.pending.list()), &mut changes)?;
        self.pending.begin(rank, &mut self.cells, changes)?;

        let may_move = if self.cells.holds_arrivals() {
            self.pending.list().is_empty()
        } else {
            !self.params.flags.make_layout_fatal()
        };
        if may_move && plan.waiting() == 0 {
            let moves = self.find_moves(context)?;
            self.pending.begin(rank, &mut self.cells, moves)?;
        }
        if self.pending.list().len() > pending_before || !plan.releases.is_empty() {
            self.trim_spares()?;
        }
        Ok(has_taken_spares)
    }

    fn trim_spares(&mut self) -> Result {
        self.spares.trim(&self.balancer, (&self.cells, self.pending.list()))
    }

    /// The cells stay as they are for this tick, and `plan` is the last that was made for it.
    fn finish_layout(&mut self, context: &mut TickContext, plan: &Plan) -> Result<Next> {
        let tick = context.tick();
        let (_, damping) = self.pending.list_and_damping();
        damping.age(tick);
        if let Some(error) = plan.exhaustion(&self.params, tick, self.cells.count()) {
            return Ok(Next::OutOfWorkers(error));
        }
        self.is_starved = plan.waiting() > 0;
        let is_first_tick = context.counters.is_before_first_cell();
        let stats = context.stats();
        stats.waiting_changes = plan.waiting() as u64;
        if self.is_starved {
            stats.starved_ticks += u64::from(self.counted_as_starved.replace(tick) != Some(tick));
            self.pressure = PRESSURE_STEPS.min(self.pressure + 1);
        } else {
            self.pressure = self.pressure.saturating_sub(1);
        }
        if self.has_paused && !is_first_tick {
            stats.paused_ticks += u64::from(self.counted_as_paused.replace(tick) != Some(tick));
        }
        stats.peak_cells = stats.peak_cells.max(self.cells.count() as u64);
        stats.strays = self.octree().occupancies().iter().map(|cell| cell.strays as u64).sum();
        if self.spares.expects_visits() {
            self.balancer.survey_for_places((tick, context.communicator), &mut self.cells)?;
        }
        let layout = (&self.cells, self.pending.list());
        self.spares.look_ahead(context, &self.balancer, layout, self.is_starved)?;
        context.stats().spare_areas = self.spares.count() as u64;
        Ok(Next::Tick)
    }

    /// Whether the present ranks have fewer free workers than the pool should have on standby.
    pub fn runs_low(&self) -> Result<bool> {
        let free = self.balancer.free_workers((&self.cells, self.pending.list()))?;
        let wanted = self.params.available_worker_target_ratio * self.params.max_workers as f64;
        Ok(self.is_starved || (free.into_iter().sum::<usize>() as f64) < wanted)
    }

    /// The cells, with the workers and the loads that their ticks use and update.
    pub fn cells_to_tick(&mut self) -> (&Octree, &mut [CellStatus]) {
        self.cells.octree_and_statuses()
    }

    /// How long before its entities arrive an area should be asked for. It may have to wait for a
    /// job of each other kind, and for a new area next to each of this rank's cells.
    pub fn lead_time(&self) -> Duration {
        let jobs = 4 + 2 * self.own_cell_count().div_ceil(self.params.init_threads);
        self.pool.with(|pool| pool.job_time()).saturating_mul(jobs as u32)
    }

    /// Notes where this rank expects its entities to go.
    pub fn set_forecast(&mut self, forecast: Vec<ExpectedVisit>) {
        self.forecast = forecast;
    }
}

// How a run takes in more ranks.
impl Partition {
    /// Forgets all that new ranks could not know, so that every rank decides alike again. It gives
    /// what they must be told.
    pub fn brief_new_ranks(&mut self, context: &mut TickContext) -> Result<Vec<CellBriefing>> {
        self.pending.discard_all(context, &mut self.cells)?;
        self.pending.clear();
        self.spares.clear()?;
        self.cells.forget_census();
        self.pressure = 0;
        try_collect(self.octree().cells().iter().map(|&LiveCell { area, rank, info }| {
            CellBriefing { area, rank, requested_tick: info.requested_tick }
        }))
    }

    /// Goes on with this many ranks, now that new ones have joined.
    pub fn set_rank_count(&mut self, ranks: usize) {
        self.balancer.restart(ranks);
        self.params.max_workers = self.balancer.present_limit();
    }

    /// On a new rank, plans to put in the cells of the others.
    pub fn plan_joining(&mut self, briefing: Vec<CellBriefing>) -> Result<Handover> {
        let octree = self.cells.octree();
        let cell = |it: CellBriefing| octree.new_cell(it.area, it.rank, it.requested_tick);
        let cells = try_collect(briefing.into_iter().map(cell))?;
        Handover::without_changes(&mut self.cells, &[], cells)
    }
}

/// Has the workers of some cells deinitialised.
fn retire_all(pool: &mut Pool, cells: impl Iterator<Item = (LiveCell, Option<CellWorker>)>) {
    for (cell, worker) in cells {
        if let Some(worker) = worker {
            pool.retire(worker, cell.info);
        }
    }
}
