//! Begins splits, merges and new areas, and decides when each must complete.

use super::background::Background;
use super::damping::Damping;
use super::policy::{self, Change, Family, PRESSURE_STEPS, Plan, Situation};
use super::pool::{Priority, Ticket};
use super::{Tree, Worker};
use crate::cells::geometry::{Area, Bounds};
use crate::cells::{CellInfo, Flags, Model, OctreeParams, Stats};
use crate::world::{Driver, State};
use crate::{Error, ErrorKind, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// A largest cell is released once it has been empty for this many ticks.
const RELEASE_AFTER: u32 = 8;

pub(crate) struct Lifecycle {
    pub(super) params: OctreeParams,
    pub(super) background: Background,
    pub(super) pending: Vec<Pending>,
    /// Workers whose entities have left, on their way back to the pool.
    pub(super) leaving: Vec<(Worker, CellInfo)>,
    pub(super) damping: Damping,
    pressure: u32,
}

/// A change whose new cells are being initialised.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub change: Change,
    pub area: Area,
    pub ticket: Ticket,
    began: u64,
}

/// What one round of changes works on.
pub(crate) struct Round<'a> {
    pub driver: &'a Driver<'a>,
    pub tree: &'a mut Tree,
    pub stats: &'a mut Stats,
    /// Whether the index is rebuilt for this tick, so that positions may be wrapped.
    pub rebuilding: bool,
}

impl Pending {
    pub fn old_areas(&self, tree: &Tree) -> Vec<Area> {
        match self.change {
            Change::NewArea => Vec::new(),
            Change::Split => vec![self.area],
            Change::Merge(_) => tree.geometry.children(self.area).collect(),
        }
    }

    pub fn new_areas(&self, tree: &Tree) -> Vec<Area> {
        match self.change {
            Change::Split => tree.geometry.children(self.area).collect(),
            _ => vec![self.area],
        }
    }

    fn is_merge(&self) -> bool {
        matches!(self.change, Change::Merge(_))
    }
}

impl Lifecycle {
    pub fn new(world: &Arc<State>, model: Arc<dyn Model>, params: &OctreeParams) -> Result<Self> {
        Ok(Self {
            params: params.clone(),
            background: Background::new(world, model, params)?,
            pending: Vec::new(),
            leaving: Vec::new(),
            damping: Damping::default(),
            pressure: 0,
        })
    }

    /// Brings the cells up to date before a tick. Afterwards every entity has an owner.
    pub fn settle(&mut self, round: &mut Round) -> Result {
        round.tree.route(round.driver, round.rebuilding)?;
        self.complete_due(round)?;
        let flags = self.params.flags;
        let plan = loop {
            // With no cell at all, nobody could look after a stray.
            let areas_block = flags.rule_out_strays() || round.tree.cells.is_empty();
            let situation = self.situation(round);
            let plan = policy::plan(&self.params, situation);
            self.begin(round, &plan)?;
            let short = flags.rule_out_strays() && plan.areas_waiting > 0;
            let blocks = |pending: &Pending| match pending.change {
                _ if flags.contains(Flags::DISABLE_ASYNC_CELLS) => true,
                Change::NewArea => areas_block,
                Change::Merge(_) => short,
                Change::Split => false,
            };
            let blocking = self.take(blocks);
            if !blocking.is_empty() {
                self.await_and_hand_over(round, &blocking)?;
            } else if short && !self.pending.is_empty() {
                // Only splits are left, and new areas are served before them.
                let splits = self.take(|_| true);
                self.discard(round, &splits);
            } else {
                break plan;
            }
        };
        self.damping.age(round.stats.ticks);
        self.note_shortage(round, &plan)
    }

    fn take(&mut self, which: impl Fn(&Pending) -> bool) -> Vec<Pending> {
        self.pending.extract_if(.., |pending| which(pending)).collect()
    }

    fn await_and_hand_over(&mut self, round: &mut Round, changes: &[Pending]) -> Result {
        let tickets: Vec<_> = changes.iter().map(|pending| pending.ticket).collect();
        self.background.wait_for(round.driver, &tickets)?;
        self.hand_over(round, changes)
    }

    /// Completes the changes that have run their course in the background.
    fn complete_due(&mut self, round: &mut Round) -> Result {
        if self.pending.is_empty() {
            return Ok(());
        }
        let (tick, delay) = (round.stats.ticks, self.params.handover_after_ticks);
        if delay > 0 {
            let due = self.take(|pending| tick - pending.began >= delay);
            return if due.is_empty() { Ok(()) } else { self.await_and_hand_over(round, &due) };
        }
        // Fast entities ask for areas faster than they can be initialised, and then leave them.
        let wanted = wanted_areas(round.tree);
        let abandoned = |p: &Pending| p.change == Change::NewArea && !wanted.contains(&p.area);
        let pending = &mut self.pending;
        let [ready, unwanted]: [Vec<_>; 2] = self.background.read(|pool| {
            let ready = pending.extract_if(.., |p| pool.is_ready(p.ticket)).collect();
            [ready, pending.extract_if(.., |p| abandoned(p) && !pool.has_begun(p.ticket)).collect()]
        });
        self.discard(round, &unwanted);
        self.hand_over(round, &ready)
    }

    fn situation(&mut self, round: &Round) -> Situation {
        let (tree, tick) = (&*round.tree, round.stats.ticks);
        let children = tree.geometry.children_per_cell();
        let mut situation = Situation {
            committed: tree.cells.len(),
            children_per_cell: children,
            pressure: self.pressure,
            ..Situation::default()
        };
        let mut wanted = wanted_areas(tree);
        for pending in &self.pending {
            situation.committed += if pending.change == Change::Split { children } else { 1 };
            situation.promised += if pending.is_merge() { children } else { 0 };
            wanted.remove(&pending.area);
        }
        situation.new_areas = wanted.into_iter().collect();
        situation.new_areas.sort_unstable();

        let mut families = FxHashMap::default();
        for cell in tree.cells.iter().filter(|cell| !cell.changing) {
            let measured = cell.load.is_measured();
            if measured
                && cell.divisible_load() > self.params.split_at
                && tree.geometry.can_split(cell.area)
                && self.damping.may_split(cell.area, tick)
            {
                situation.overloaded.push((cell.area, cell.load.value()));
            } else if cell.area.depth == 0 && measured && cell.table.is_empty() {
                situation.empty.push((cell.area, cell.empty_ticks >= RELEASE_AFTER));
            }
            if let Some(parent) = cell.area.parent() {
                let fresh = Family { parent, load: 0.0, measured: true, ripe: false };
                let (family, members) = families.entry(parent).or_insert((fresh, 0));
                family.load += cell.load.value();
                family.measured &= measured;
                *members += 1;
            }
        }
        for (mut family, _) in families.into_values().filter(|&(_, members)| members == children) {
            family.ripe = family.measured
                && family.load < self.params.merge_at
                && self.damping.has_stayed_low(family.parent, tick);
            situation.families.push(family);
        }
        situation
    }

    fn begin(&mut self, round: &mut Round, plan: &Plan) -> Result {
        let began = round.stats.ticks;
        let mut orders = Vec::new();
        for &(change, area) in &plan.begin {
            let pending = Pending { change, area, ticket: 0, began };
            let info = |area: Area| {
                let Bounds { min, max } = round.tree.geometry.bounds(area);
                CellInfo { min, max, depth: area.depth.into(), requested_tick: began }
            };
            let cells: Vec<_> = pending.new_areas(round.tree).into_iter().map(info).collect();
            mark_changing(round.tree, &pending, true);
            orders.push((pending, cells));
        }
        self.release(round, &plan.releases);
        if !orders.is_empty() {
            self.background.update(|pool| {
                for (pending, cells) in orders {
                    let priority = match pending.change {
                        Change::NewArea => Priority::NewArea,
                        Change::Merge(_) => Priority::Merge,
                        Change::Split => Priority::Split,
                    };
                    self.pending.push(Pending { ticket: pool.order(priority, &cells), ..pending });
                }
            });
        }
        Ok(())
    }

    /// Moves the pressure, and ends the run if the flags let nothing wait.
    fn note_shortage(&mut self, round: &mut Round, plan: &Plan) -> Result {
        let waiting = plan.areas_waiting + plan.others_waiting;
        round.stats.waiting_changes = waiting as u64;
        round.stats.starved_ticks += u64::from(waiting > 0);
        self.pressure = match waiting {
            0 => self.pressure.saturating_sub(1),
            _ => PRESSURE_STEPS.min(self.pressure + 1),
        };
        let flags = self.params.flags;
        let strict = Flags::DISABLE_ASYNC_CELLS | Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE;
        let need = if flags.rule_out_strays() && plan.areas_waiting > 0 {
            "a new area"
        } else if flags.contains(strict) && waiting > 0 {
            "a split or a merge"
        } else {
            return Ok(());
        };
        let (tick, max, live) =
            (round.stats.ticks, self.params.max_workers, round.tree.cells.len());
        Err(Error::new(
            ErrorKind::PoolExhausted,
            format!(
                "the pool of cell workers is exhausted before tick {tick}: {need} needs more, \
                 max_workers is {max}, live cells are {live}, and the flags do not let it wait"
            ),
        ))
    }

    /// Deinitialises every cell and ends every worker. The entities stay where they are.
    pub fn shut_down(&mut self, tree: &mut Tree) {
        self.pending.clear();
        let workers =
            tree.cells.iter_mut().filter_map(|cell| Some((cell.worker.take()?, cell.info)));
        self.leaving.extend(workers);
        self.background.update(|pool| pool.close());
        self.send_back();
        self.background.shut_down();
    }

    pub fn report(&self, stats: &mut Stats) {
        self.background.read(|pool| pool.report(stats));
        stats.deinitialising += self.leaving.len() as u64;
    }
}

pub(super) fn mark_changing(tree: &mut Tree, pending: &Pending, changing: bool) {
    for area in pending.old_areas(tree) {
        if let Some(index) = tree.index_of(area) {
            tree.cells[index].changing = changing;
        }
    }
}

/// The largest areas in which entities are and no cell is.
pub(super) fn wanted_areas(tree: &Tree) -> FxHashSet<Area> {
    // Arrivals are left only while there is no cell to take them.
    let arrivals =
        (0..tree.arrivals.len()).map(|row| tree.geometry.root_at(tree.arrivals.point(row)));
    let mut wanted = FxHashSet::default();
    let strays = tree.cells.iter().flat_map(|cell| cell.wanted.iter().copied());
    strays.chain(arrivals).for_each(|area| _ = wanted.insert(area));
    wanted
}
