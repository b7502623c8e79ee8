//! One tick, from start to end: settle the cells, index the entities, tick, and gather the effects.

use super::directory::Directory;
use super::forecast::Forecaster;
use super::geometry::Geometry;
use super::host_order::HostOrder;
use super::live_cell::LiveCell;
use super::partition::{Lifecycle, Tree};
use super::search::Index;
use super::store::{Schema, for_each_table};
use super::tick::{Deliveries, Outbox, Tick, WorkerScratch};
use super::{CellInfo, Field, Model, OctreeParams, Stats, Total, check};
use crate::Result;
use crate::cluster::{Communicator, Traffic};
use crate::fallible::try_collect;
use crate::random::{Branch, Streams};
use crate::sync::Monitor;
use crate::trace::replay_log::ReplayLog;
use crate::world::{Driver, Guarded, SeedInstance, SeedUser, World};
use crossbeam_utils::CachePadded;
use std::sync::Arc;
use std::time::Instant;

/// For each worker, the cell that it is ticking.
pub(super) type Whereabouts = [CachePadded<Monitor<Option<CellInfo>>>];

pub(super) struct Engine {
    pub params: OctreeParams,
    pub tree: Tree,
    pub lifecycle: Lifecycle,
    /// `None` unless areas are initialised before entities arrive.
    forecaster: Option<Forecaster>,
    pub index: Option<Index>,
    /// Entities have come, gone or moved too far since the index was built.
    pub index_is_stale: bool,
    pub directory: Directory,
    /// The messages for the next tick.
    pub outbox: Outbox,
    pub host_order: HostOrder,
    pub twin: SeedInstance,
    pub totals: Vec<Total>,
    /// The counters that are the same on all ranks.
    pub stats: Stats,
    /// What the other ranks held after the last tick.
    pub elsewhere: Stats,
    pub communicator: Communicator,
    pub recruits_are_ready: bool,
    pub scratches: Box<[CachePadded<Guarded<WorkerScratch>>]>,
    pub replay_log: Option<Arc<Monitor<ReplayLog>>>,
}

impl Engine {
    /// It takes the communicator only if it succeeds.
    pub fn new(
        world: &World,
        params: OctreeParams,
        fields: Vec<Field>,
        model: Arc<dyn Model>,
        communicator: &mut Communicator,
    ) -> Result<Self> {
        let params = params.for_model(model.has_area_state());
        let schema = Schema::new(params.dimensions, fields, params.radius > 0.0)?;
        let lifecycle = Lifecycle::new(world.state(), model, &params, communicator.roster())?;
        let looks_ahead = lifecycle.looks_ahead();
        Ok(Self {
            index: schema.indexed.then(|| Index::new(&params, &schema, world.threads())),
            index_is_stale: true,
            tree: Tree::new(Geometry::new(&params), schema, params.simd),
            lifecycle,
            forecaster: looks_ahead.then(|| Forecaster::new(&params, world.threads())).flatten(),
            directory: Directory::default(),
            outbox: Outbox::default(),
            host_order: HostOrder::default(),
            twin: SeedInstance::new(world, SeedUser::Space, params.seed),
            totals: Vec::new(),
            stats: Stats::default(),
            elsewhere: Stats::default(),
            communicator: std::mem::take(communicator),
            recruits_are_ready: false,
            replay_log: None,
            scratches: (0..world.threads())
                .map(|_| Guarded::new(WorkerScratch::default()).into())
                .collect(),
            params,
        })
    }

    /// If it `may_stop`, a stop request ends a wait for cells, and it gives false without ticking.
    pub fn tick(
        &mut self,
        driver: &Driver,
        iterations: u64,
        may_stop: bool,
        whereabouts: &Whereabouts,
    ) -> Result<bool> {
        let (mut start, starting_up) = (Instant::now(), self.stats.peak_cells == 0);
        let Some(has_mail) = self.get_ready(driver, iterations, may_stop)? else {
            return Ok(false);
        };
        if starting_up {
            start = Instant::now();
        }
        let mut outbox = std::mem::take(&mut self.outbox);
        let addressed = outbox.addressed();
        if has_mail && !self.communicator.is_alone() {
            outbox = outbox.forward(&mut self.communicator, &self.tree, self.params.skin)?;
        }
        let post = Deliveries::new(outbox, self.tree.geometry)?;
        if let Some(forecaster) = &mut self.forecaster {
            let own_cells = self.tree.cells.iter().filter(|cell| cell.worker.is_some());
            forecaster.begin_tick(self.stats.ticks, || self.lifecycle.lead_time(own_cells.count()));
        }

        // Cells that need nothing from other ranks tick while the halo is on its way.
        let checking = self.params.check;
        let early = |cell: &LiveCell| !checking && !cell.lists.horizon.needs_halo;
        let mut before = None;
        let ticked = (|| {
            self.tick_cells(driver, iterations, post.as_ref(), whereabouts, early)?;
            if let Some(index) = &mut self.index {
                index.receive_halo(driver, &mut self.communicator)?;
            }
            before = checking.then(|| check::before_tick(self)).transpose()?;
            self.tick_cells(driver, iterations, post.as_ref(), whereabouts, |cell| !early(cell))
        })();
        drop(post);
        let outcome = self.close(driver, ticked, addressed)?;
        if let Some(forecaster) = &mut self.forecaster {
            self.tree.own_forecast = forecaster.end_tick(self.tree.cells.len())?;
        }
        let stats = &mut self.stats;
        stats.last_tick_seconds = start.elapsed().as_secs_f64();
        stats.longest_tick_seconds = stats.longest_tick_seconds.max(stats.last_tick_seconds);
        stats.total_tick_seconds += stats.last_tick_seconds;
        before.map_or(Ok(()), |before| check::after_tick(self, before, &outcome.0, outcome.1))?;
        Ok(true)
    }

    /// Ticks those of this rank's cells that are `chosen`.
    fn tick_cells(
        &mut self,
        driver: &Driver,
        iterations: u64,
        post: Option<&Deliveries>,
        whereabouts: &Whereabouts,
        chosen: impl Fn(&LiveCell) -> bool,
    ) -> Result {
        let seed = Branch::Twin.of(self.params.seed, self.twin.number());
        let tick = Tick {
            number: self.stats.ticks,
            streams: Streams::new(seed, self.stats.ticks),
            iterations,
            params: &self.params,
            schema: &self.tree.schema,
            geometry: &self.tree.geometry,
            index: self.index.as_ref(),
            post,
            last_totals: &self.totals,
        };
        let own = self.tree.cells.iter_mut().filter(|cell| cell.worker.is_some() && chosen(cell));
        let (scratches, communicator) = (
            &self.scratches,
            (!self.communicator.is_alone()).then(|| Monitor::new(&mut self.communicator)),
        );
        let ghost_shares = Monitor::new(Vec::new());
        let forecaster = self.forecaster.as_ref().filter(|forecaster| forecaster.is_looking());
        let has_cell = |area| self.tree.map.covers(area);
        let ticked = for_each_table(
            driver,
            &mut try_collect(own)?,
            |cell| &cell.table,
            |worker, cell| {
                forecaster.map_or(Ok(()), |it| it.before_cell(worker, &cell.table))?;
                let mark = |info| whereabouts[worker as usize].with(|place| *place = info);
                mark(Some(cell.info));
                let result = scratches[worker as usize].with(|scratch| {
                    let result = tick.run(cell, scratch);
                    if !scratch.effects.shares.is_empty() {
                        ghost_shares.with(|shares| shares.append(&mut scratch.effects.shares));
                    }
                    result
                });
                mark(None);
                result?;
                forecaster.map_or(Ok(()), |it| it.after_cell(worker, &cell.table, has_cell))?;
                // Worker 0 is the driving thread, which alone may use the transport.
                let communicator = communicator.as_ref().filter(|_| worker == 0);
                communicator.map_or(Ok(()), |communicator| {
                    communicator.with(|communicator| communicator.poll())
                })
            },
        );
        // All cells read the same ghosts, so those cannot move any sooner.
        let granted = ghost_shares.with(|shares| match &mut self.index {
            Some(index) if !shares.is_empty() => index.grant(shares),
            _ => Ok(()),
        });
        ticked.and(granted)
    }

    /// What this rank holds.
    pub fn own_stats(&self) -> Stats {
        let live = self.tree.cells.iter().filter(|cell| cell.worker.is_some()).count() as u64;
        let (entities, handovers) = (self.tree.entities() as u64, self.tree.handovers);
        let mut stats = Stats { entities, handovers, live, ..Stats::default() };
        self.lifecycle.report(&mut stats);
        stats
    }

    pub fn stats(&self) -> Stats {
        let Traffic { ranks, bytes, pieces } = self.communicator.traffic();
        Stats { ranks: ranks as u64, bytes_sent: bytes, pieces_sent: pieces, ..self.stats }
            .with_shares_of(&[self.own_stats(), self.elsewhere])
    }
}
