//! One tick, from start to end: settle the cells, index the entities, tick, and gather the effects.

use super::directory::Directory;
use super::geometry::Geometry;
use super::index::Index;
use super::layout::{Lifecycle, Round, Tree};
use super::store::{Schema, Table, check_entity_count};
use super::tick::{Desk, Outbox, Post, Report, Tick, Totals, bad_position};
use super::{CellInfo, Field, Model, OctreeParams, Stats, Total, check};
use crate::Result;
use crate::sync::Monitor;
use crate::world::{Driver, Guarded, World};
use crossbeam_utils::CachePadded;
use std::sync::Arc;
use std::time::Instant;

/// For each worker, the cell that it is ticking.
pub(super) type Whereabouts = [CachePadded<Monitor<Option<CellInfo>>>];

pub(super) struct Engine {
    pub params: OctreeParams,
    pub tree: Tree,
    pub lifecycle: Lifecycle,
    pub index: Option<Index>,
    /// Entities have come, gone or moved too far since the index was built.
    pub index_is_stale: bool,
    pub directory: Directory,
    /// The messages for the next tick.
    pub outbox: Outbox,
    pub totals: Vec<Total>,
    pub stats: Stats,
    desks: Box<[CachePadded<Guarded<Desk>>]>,
}

impl Engine {
    pub fn new(
        world: &World,
        params: OctreeParams,
        fields: Vec<Field>,
        model: Arc<dyn Model>,
    ) -> Result<Self> {
        let schema = Schema::new(params.dimensions, fields, params.radius > 0.0)?;
        Ok(Self {
            index: schema.indexed.then(|| Index::new(&params, &schema, world.threads())),
            index_is_stale: true,
            tree: Tree::new(Geometry::new(&params), schema, params.simd),
            lifecycle: Lifecycle::new(world.state(), model, &params)?,
            directory: Directory::default(),
            outbox: Outbox::default(),
            totals: Vec::new(),
            stats: Stats::default(),
            desks: (0..world.threads()).map(|_| Guarded::new(Desk::default()).into()).collect(),
            params,
        })
    }

    pub fn tick(&mut self, driver: &Driver, iterations: u64, whereabouts: &Whereabouts) -> Result {
        let (mut start, starting_up) = (Instant::now(), self.stats.peak_cells == 0);
        self.prepare(driver)?;
        if starting_up {
            start = Instant::now();
        }
        let before = self.params.check.then(|| check::before_tick(self)).transpose()?;

        let post = Post::new(std::mem::take(&mut self.outbox), self.tree.geometry)?;
        let tick = Tick {
            number: self.stats.ticks,
            iterations,
            params: &self.params,
            schema: &self.tree.schema,
            geometry: &self.tree.geometry,
            index: self.index.as_ref(),
            post: post.as_ref(),
            last_totals: &self.totals,
        };
        let desks = &self.desks;
        let ticked = driver.for_each(&mut self.tree.cells, |worker, _, cell| {
            let mark = |info| whereabouts[worker as usize].with(|place| *place = info);
            mark(Some(cell.info));
            let result = desks[worker as usize].with(|desk| tick.run(cell, desk));
            mark(None);
            result
        });
        // Even after a failure, so that entities spawned by the cells that did tick are not lost.
        let gathered = self.gather(driver);
        ticked?;
        let (report, births) = gathered?;
        self.count(&report, post.as_ref(), start);
        if let Some((id, point)) = report.lost {
            let entity = format!("after tick {}, entity {id}", self.stats.ticks - 1);
            return Err(bad_position(&self.tree.geometry, &entity, point));
        }
        before.map_or(Ok(()), |before| check::after_tick(self, before, &report, births))
    }

    /// Gives every entity its owner and its ghost.
    fn prepare(&mut self, driver: &Driver) -> Result {
        self.directory.forget();
        let Self { tree, stats, index_is_stale: rebuilding, .. } = self;
        self.lifecycle.settle(&mut Round { driver, tree, stats, rebuilding: *rebuilding })?;
        stats.peak_cells = stats.peak_cells.max(tree.cells.len() as u64);
        stats.entities = tree.entities() as u64;
        stats.strays = tree.cells.iter().map(|cell| cell.strays as u64).sum();
        match &mut self.index {
            Some(index) if *rebuilding => {
                stats.rebuilds += 1;
                index.rebuild(driver, &mut tree.cells)
            }
            Some(index) => index.publish(driver, &mut tree.cells),
            None => Ok(()),
        }
    }

    /// Takes what the workers hold. Also gives the number of new entities.
    fn gather(&mut self, driver: &Driver) -> Result<(Report, usize)> {
        let (mut report, mut totals, mut births) =
            (Report::default(), Totals::default(), Vec::new());
        for desk in &self.desks[..driver.loop_workers()] {
            desk.with(|desk| {
                report.absorb(std::mem::take(&mut desk.report));
                totals.absorb(&mut desk.effects.totals);
                births.extend(desk.effects.births.take());
                self.outbox.absorb(&mut desk.effects.outbox)
            })?;
        }
        self.totals = totals.finish();
        let born = births.iter().map(Table::len).sum();
        self.index_is_stale = report.index_is_stale || born > 0;
        if born > 0 {
            self.register(&mut births, born)?;
        }
        Ok((report, born))
    }

    /// Gives new entities their ids, in order of their parents' ids. One parent's children are in
    /// one table, in the order in which it spawned them.
    fn register(&mut self, births: &mut [Table], born: usize) -> Result {
        check_entity_count(self.tree.entities() + born)?;
        self.tree.arrivals.reserve(born)?;
        let first = self.directory.fresh_ids(born)?;
        self.directory.record(first + (born as u64 - 1), None);
        let mut ids: Vec<&mut u64> = births.iter_mut().flat_map(Table::ids_mut).collect();
        ids.sort_by_key(|parent| **parent);
        ids.into_iter().zip(0..).for_each(|(id, offset)| *id = first + offset);
        for table in births {
            self.tree.arrivals.append(table, &Vec::from_iter(0..table.len() as u32));
        }
        Ok(())
    }

    fn count(&mut self, report: &Report, post: Option<&Post>, start: Instant) {
        let stats = &mut self.stats;
        stats.ticks += 1;
        stats.messages_delivered += report.delivered as u64;
        stats.messages_undelivered +=
            (post.map_or(0, Post::addressed) - report.delivered_by_id) as u64;
        stats.last_tick_seconds = start.elapsed().as_secs_f64();
        stats.longest_tick_seconds = stats.longest_tick_seconds.max(stats.last_tick_seconds);
        stats.total_tick_seconds += stats.last_tick_seconds;
    }

    pub fn stats(&self) -> Stats {
        let live = self.tree.cells.iter().filter(|cell| cell.worker.is_some()).count() as u64;
        let (entities, handovers) = (self.tree.entities() as u64, self.tree.handovers);
        let mut stats = Stats { entities, handovers, live, ..self.stats };
        self.lifecycle.report(&mut stats);
        stats
    }
}
