//! Begins splits, merges and new areas, and decides when each must complete.

use super::background::Background;
use super::change::{PendingChange, TickContext};
use super::damping::Damping;
use super::policy::{self, Change, PRESSURE_STEPS, Plan};
use super::queue::Priority;
use super::situation::wanted_areas;
use super::spares::Spares;
use super::waiting::Wait;
use super::{CellWorker, Tree, placement};
use crate::cells::{CellInfo, Flags, Model, OctreeParams, Stats};
use crate::cluster::Roster;
use crate::fallible::{List, try_collect, try_push};
use crate::world::State;
use crate::{Error, ErrorKind, Result};
use std::sync::Arc;

/// How bringing the cells up to date ended. After any but the first, it can be tried again, and
/// goes on from there.
pub(crate) enum Settled {
    /// Every entity has an owner.
    Ready,
    /// A stop request ended a wait.
    Stopped,
    /// The tick needs more workers than the present ranks may have.
    OutOfWorkers(Error),
}

pub(crate) struct Lifecycle {
    /// Its `max_workers` is what the present ranks may have, and its flags are those in force.
    pub(super) params: OctreeParams,
    /// The user's limit, for all ranks that may come.
    pub(super) max_workers: usize,
    pub(super) has_area_state: bool,
    pub(super) background: Background,
    pub(super) pending: Vec<PendingChange>,
    pub(super) spares: Spares,
    /// Workers whose entities have left, on their way back to the pool.
    pub(super) leaving: Vec<(CellWorker, CellInfo)>,
    pub(super) damping: Damping,
    pub(super) pressure: u32,
    /// The tick of the next look at the ranks' loads.
    pub(super) balance_at: u64,
}

impl Lifecycle {
    pub fn new(
        world: &Arc<State>,
        model: Arc<dyn Model>,
        params: &OctreeParams,
        roster: Roster,
    ) -> Result<Self> {
        let share = placement::share_of(params.max_workers, roster.rank, roster.max_ranks);
        let has_area_state = model.has_area_state();
        let mut lifecycle = Self {
            params: OctreeParams { flags: params.flags.in_force(has_area_state), ..params.clone() },
            has_area_state,
            max_workers: params.max_workers,
            background: Background::new(world, model, params, share)?,
            pending: Vec::new(),
            spares: Spares::default(),
            leaving: Vec::new(),
            damping: Damping::default(),
            pressure: 0,
            balance_at: 0,
        };
        lifecycle.count_ranks(roster);
        Ok(lifecycle)
    }

    /// Brings the cells up to date before a tick.
    pub fn settle(&mut self, round: &mut TickContext) -> Result<Settled> {
        // Otherwise the first cell's rank would get every entity.
        round.tree.holding |= round.tree.cells.is_empty()
            && round.tree.adoption_due
            && !round.communicator.is_alone();
        round.route()?;
        if !self.is_awaiting() {
            self.complete_due(round)?;
            self.move_unseen(round)?;
        }
        let flags = self.params.flags;
        let plan = loop {
            if !self.complete_awaited(round)? {
                return Ok(Settled::Stopped);
            }
            // With no cell at all, nobody could look after a stray.
            let areas_block = flags.rule_out_strays() || round.tree.cells.is_empty();
            let situation = self.situation(round)?;
            let plan = policy::plan(&self.params, situation)?;
            let has_claimed_spares = self.carry_out(round, &plan)?;
            let all_block = flags.contains(Flags::DISABLE_ASYNC_CELLS) || round.tree.holding;
            let short = flags.rule_out_strays() && plan.areas_waiting > 0;
            let blocks = |pending: &PendingChange| match pending.change {
                _ if all_block => true,
                Change::NewArea => areas_block,
                Change::Merge(_) => short,
                Change::Split | Change::Move => false,
            };
            self.await_those(blocks);
            if self.is_awaiting() {
                continue;
            }
            if has_claimed_spares {
                // An area that is ready takes its entities at once, so that they never stray.
                self.complete_due(round)?;
            } else if short && !self.pending.is_empty() {
                // Only splits and moves are left. The outcome must not depend on whether they
                // had finished: a forced merge could undo them, and otherwise nothing could.
                if flags.contains(Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE) {
                    self.await_those(|_| true);
                } else {
                    let splits = std::mem::take(&mut self.pending);
                    self.discard(round, &splits)?;
                }
            } else if round.tree.holding {
                round.tree.stop_holding();
                round.route()?;
            } else {
                break plan;
            }
        };
        self.damping.age(round.stats.ticks);
        if let Some(error) = self.exhaustion(round, &plan) {
            return Ok(Settled::OutOfWorkers(error));
        }
        self.note_shortage(round, &plan);
        self.look_ahead(round)?;
        round.stats.spare_areas = self.spares.len() as u64;
        Ok(Settled::Ready)
    }

    fn await_those(&mut self, which: impl Fn(&PendingChange) -> bool) {
        self.pending.iter_mut().for_each(|pending| pending.awaited |= which(pending));
    }

    fn is_awaiting(&self) -> bool {
        self.pending.iter().any(|pending| pending.awaited)
    }

    /// False if a stop request came first.
    fn complete_awaited(&mut self, round: &mut TickContext) -> Result<bool> {
        if !self.is_awaiting() {
            return Ok(true);
        }
        let awaited = self.pending.iter().filter(|pending| pending.awaited);
        match self.background.wait_for(round, awaited.map(|pending| pending.ticket))? {
            Wait::Stopped => return Ok(false),
            Wait::Over => round.has_paused = true,
            Wait::Needless => {}
        }
        let ready = try_collect(self.pending.extract_if(.., |pending| pending.awaited))?;
        self.hand_over(round, &ready).map(|()| true)
    }

    /// Where the layout can end the run, cells change ranks before the policy looks at them.
    fn move_unseen(&mut self, round: &mut TickContext) -> Result {
        if self.params.flags.make_layout_fatal() && !round.tree.holding {
            let mut moves = self.rebalance(round)?;
            moves.iter_mut().for_each(|each| each.awaited = true);
            self.begin(round, moves)?;
            self.trim_spares(round)?;
        }
        Ok(())
    }

    /// Completes the changes that are ready, or awaits those whose set time is up.
    fn complete_due(&mut self, round: &mut TickContext) -> Result {
        if self.pending.is_empty() {
            return Ok(());
        }
        let (tick, delay) = (round.stats.ticks, self.params.handover_after_ticks);
        if delay > 0 {
            self.await_those(|pending| tick - pending.began >= delay);
            return Ok(());
        }
        // Fast entities ask for areas faster than they can be initialised, and then leave them.
        let wanted = wanted_areas(round.tree)?;
        let abandoned =
            |p: &PendingChange| p.change == Change::NewArea && !wanted.contains(&p.area);
        let progress = self.background.read(|pool| {
            try_collect(
                self.pending.iter().map(|p| (pool.is_ready(p.ticket), pool.has_begun(p.ticket))),
            )
        })?;
        let progress = round.communicator.all_gather("the progress of changes", List(progress))?;
        let (mut ready, mut unwanted) = (Vec::new(), Vec::new());
        for (index, pending) in std::mem::take(&mut self.pending).into_iter().enumerate() {
            if progress.iter().all(|List(rank)| rank[index].0) {
                try_push(&mut ready, pending)?;
            } else if abandoned(&pending) && !progress.iter().any(|List(rank)| rank[index].1) {
                try_push(&mut unwanted, pending)?;
            } else {
                try_push(&mut self.pending, pending)?;
            }
        }
        self.discard(round, &unwanted)?;
        self.hand_over(round, &ready)
    }

    /// True if some of the plan's new areas were spare.
    fn carry_out(&mut self, round: &mut TickContext, plan: &Plan) -> Result<bool> {
        let pending_before = self.pending.len();
        self.release(round, &plan.releases)?;
        let mut changes = Vec::new();
        for &(change, area) in &plan.begin {
            if !(change == Change::NewArea && self.claim_spare(area)?) {
                try_push(&mut changes, PendingChange::new(change, area, round.stats.ticks))?;
            }
        }
        let has_claimed_spares = changes.len() < plan.begin.len();
        self.place(round, &mut changes)?;
        self.begin(round, changes)?;
        let may_move = match round.tree.holding {
            true => self.pending.is_empty(),
            false => !self.params.flags.make_layout_fatal(),
        };
        if may_move && plan.areas_waiting + plan.others_waiting == 0 {
            let moves = self.rebalance(round)?;
            self.begin(round, moves)?;
        }
        if self.pending.len() > pending_before || !plan.releases.is_empty() {
            self.trim_spares(round)?;
        }
        Ok(has_claimed_spares)
    }

    /// Orders this rank's workers for the changes.
    fn begin(&mut self, round: &mut TickContext, changes: Vec<PendingChange>) -> Result {
        if changes.is_empty() {
            return Ok(());
        }
        self.pending.try_reserve(changes.len())?;
        changes.iter().for_each(|pending| pending.mark_cells(round.tree, true));
        self.background.update(|pool| {
            for pending in changes {
                let priority = match pending.change {
                    Change::NewArea => Priority::NewArea,
                    Change::Merge(_) => Priority::Merge,
                    Change::Split => Priority::Split,
                    Change::Move => Priority::Move,
                };
                let cells = pending
                    .new_cells(round.tree)
                    .filter(|&(_, rank, _)| rank == round.communicator.rank());
                let ticket = pool.order(priority.into(), cells.map(|(_, _, info)| info))?;
                self.pending.push(PendingChange { ticket, ..pending });
            }
            Ok(())
        })
    }

    /// Counts the changes that found no worker, and moves the pressure.
    fn note_shortage(&mut self, round: &mut TickContext, plan: &Plan) {
        let waiting = plan.areas_waiting + plan.others_waiting;
        round.stats.waiting_changes = waiting as u64;
        round.stats.starved_ticks += u64::from(waiting > 0);
        self.pressure = match waiting {
            0 => self.pressure.saturating_sub(1),
            _ => PRESSURE_STEPS.min(self.pressure + 1),
        };
    }

    /// The error for a change that found no worker, if it cannot wait for one.
    fn exhaustion(&self, round: &TickContext, plan: &Plan) -> Option<Error> {
        let flags = self.params.flags;
        let strict = Flags::DISABLE_ASYNC_CELLS | Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE;
        let need = if flags.rule_out_strays() && plan.areas_waiting > 0 {
            "a new area"
        } else if flags.contains(strict) && plan.others_waiting > 0 {
            "a split or a merge"
        } else {
            return None;
        };
        let remedy = if flags.look_ahead() {
            "no merge can free one. Raise max_workers or cell_size, or set ALLOW_STRAYS if \
             entities may tick on another area's state"
        } else {
            "the flags do not let it wait"
        };
        let (tick, max, live) =
            (round.stats.ticks, self.params.max_workers, round.tree.cells.len());
        Some(Error::new(
            ErrorKind::PoolExhausted,
            format!(
                "the pool of cell workers is exhausted before tick {tick}: {need} needs more, \
                 max_workers is {max}, live cells are {live}, and {remedy}"
            ),
        ))
    }

    pub fn rules_out_strays(&self) -> bool {
        self.params.flags.rule_out_strays()
    }

    /// Whether areas are initialised before entities arrive.
    pub fn looks_ahead(&self) -> bool {
        self.params.flags.look_ahead()
    }

    /// Deinitialises every cell and ends every worker. The entities stay where they are.
    pub fn shut_down(&mut self, tree: &mut Tree) {
        self.pending.clear();
        let workers =
            tree.cells.iter_mut().filter_map(|cell| Some((cell.worker.take()?, cell.info)));
        // In one update: a thread that found the pool closed and empty would end.
        self.background.update(|pool| {
            pool.close();
            self.leaving
                .drain(..)
                .chain(workers)
                .for_each(|(worker, info)| pool.retire(worker, info));
        });
        self.background.shut_down();
    }

    pub fn report(&self, stats: &mut Stats) {
        self.background.read(|pool| pool.report(stats));
        stats.deinitialising += self.leaving.len() as u64;
    }
}
