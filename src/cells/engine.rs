//! One tick, from start to end: settle the cells, index the entities, tick, and gather the effects.

use super::directory::Directory;
use super::geometry::Geometry;
use super::index::Index;
use super::layout::{Lifecycle, Round, Tree};
use super::live_cell::LiveCell;
use super::store::Schema;
use super::tick::{Desk, Outbox, Post, Tick};
use super::{CellInfo, Field, Model, OctreeParams, Stats, Total, check};
use crate::Result;
use crate::cluster::Link;
use crate::sync::Monitor;
use crate::trace::film::Film;
use crate::world::{Driver, Guarded, World};
use crossbeam_utils::CachePadded;
use serde::{Deserialize, Serialize};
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
    /// The counters that are the same on all ranks.
    pub stats: Stats,
    /// What the other ranks held after the last tick.
    pub elsewhere: Stats,
    pub link: Link,
    pub recruits_are_ready: bool,
    /// In the last tick, some rank of several had a stop request.
    pub stop_agreed: bool,
    pub desks: Box<[CachePadded<Guarded<Desk>>]>,
    pub film: Option<Arc<Monitor<Film>>>,
}

/// What the host has done on one rank since the last tick.
#[derive(Serialize, Deserialize)]
struct Opening {
    index_is_stale: bool,
    carries_anchors: bool,
    adoption_due: bool,
    has_mail: bool,
    next_id: u128,
    /// The lowest and the highest id that it spawned.
    spawned: Option<(u64, u64)>,
}

impl Engine {
    /// It takes the link only if it succeeds.
    pub fn new(
        world: &World,
        params: OctreeParams,
        fields: Vec<Field>,
        model: Arc<dyn Model>,
        link: &mut Link,
    ) -> Result<Self> {
        let schema = Schema::new(params.dimensions, fields, params.radius > 0.0)?;
        Ok(Self {
            index: schema.indexed.then(|| Index::new(&params, &schema, world.threads())),
            index_is_stale: true,
            tree: Tree::new(Geometry::new(&params), schema, params.simd),
            lifecycle: Lifecycle::new(world.state(), model, &params, link.roster())?,
            directory: Directory::default(),
            outbox: Outbox::default(),
            totals: Vec::new(),
            stats: Stats::default(),
            elsewhere: Stats::default(),
            link: std::mem::take(link),
            recruits_are_ready: false,
            stop_agreed: false,
            film: None,
            desks: (0..world.threads()).map(|_| Guarded::new(Desk::default()).into()).collect(),
            params,
        })
    }

    pub fn tick(&mut self, driver: &Driver, iterations: u64, whereabouts: &Whereabouts) -> Result {
        let (mut start, starting_up) = (Instant::now(), self.stats.peak_cells == 0);
        self.admit_recruits(driver, iterations)?;
        let has_mail = self.open()?;
        self.prepare(driver)?;
        if starting_up {
            start = Instant::now();
        }
        let mut outbox = std::mem::take(&mut self.outbox);
        let addressed = outbox.addressees().count();
        if has_mail && !self.link.is_alone() {
            outbox = outbox.forward(&mut self.link, &self.tree, self.params.skin)?;
        }
        let post = Post::new(outbox, self.tree.geometry)?;

        // Cells that need nothing from other ranks tick while the halo is on its way.
        let checking = self.params.check;
        let early = |cell: &LiveCell| !checking && !cell.lists.horizon.needs_halo;
        let mut before = None;
        let ticked = (|| {
            self.tick_cells(driver, iterations, post.as_ref(), whereabouts, early)?;
            if let Some(index) = &mut self.index {
                index.receive_halo(driver, &mut self.link)?;
            }
            before = checking.then(|| check::before_tick(self)).transpose()?;
            self.tick_cells(driver, iterations, post.as_ref(), whereabouts, |cell| !early(cell))
        })();
        let outcome = self.close(driver, ticked, addressed)?;
        let stats = &mut self.stats;
        stats.last_tick_seconds = start.elapsed().as_secs_f64();
        stats.longest_tick_seconds = stats.longest_tick_seconds.max(stats.last_tick_seconds);
        stats.total_tick_seconds += stats.last_tick_seconds;
        before.map_or(Ok(()), |before| check::after_tick(self, before, &outcome.0, outcome.1))
    }

    /// Agrees with the other ranks on what this tick needs. True if any has mail.
    fn open(&mut self) -> Result<bool> {
        let (settled, spawned) = self.directory.take_spawned();
        let own = Opening {
            index_is_stale: self.index_is_stale,
            carries_anchors: self.tree.schema.carries_anchors,
            adoption_due: self.tree.adoption_due || !self.tree.arrivals.is_empty(),
            has_mail: !self.outbox.is_empty(),
            next_id: self.directory.next_id(),
            spawned,
        };
        let all = self.link.share("the start of a tick", own)?;
        let any = |flag: fn(&Opening) -> bool| all.iter().any(flag);
        (self.index_is_stale, self.tree.adoption_due) =
            (any(|o| o.index_is_stale), any(|o| o.adoption_due));
        if self.index_is_stale {
            self.tree.drop_anchors();
        } else if any(|opening| opening.carries_anchors) {
            self.keep_anchors()?;
        }
        self.directory.settle(all.iter().map(|opening| opening.next_id).max().unwrap_or(0));

        let mut ranges: Vec<_> = all.iter().filter_map(|opening| opening.spawned).collect();
        ranges.sort_unstable();
        let reused = ranges.first().is_some_and(|range| u128::from(range.0) < settled);
        let doubtful = reused || ranges.windows(2).any(|pair| pair[1].0 <= pair[0].1);
        // A recruit does not know which ids were used, so rank 0 decides.
        if !ranges.is_empty() && !self.link.is_alone() && self.link.share("new ids", doubtful)?[0] {
            self.audit_ids()?;
        }
        Ok(any(|opening| opening.has_mail))
    }

    /// Gives every entity its owner and its ghost.
    fn prepare(&mut self, driver: &Driver) -> Result {
        self.directory.forget();
        let Self { tree, stats, link, index, lifecycle, index_is_stale, .. } = self;
        let mut round =
            Round { driver, tree, stats, link, index: index.as_ref(), rebuilding: *index_is_stale };
        if round.tree.schema.carries_anchors {
            round.rewind()?;
        }
        let settled = lifecycle.settle(&mut round);
        let (rebuilding, roster) = (round.rebuilding, round.link.roster());
        if settled.is_ok() && roster.max_ranks > roster.ranks && lifecycle.runs_low(&round) {
            link.recruit();
        }
        let rebuilt = settled.and_then(|()| match index {
            Some(index) if rebuilding => index.rebuild(driver, &mut tree.cells, link),
            _ => Ok(()),
        });
        let rewound = tree.fast_forward();
        rebuilt?;
        if let Some(index) = index {
            if rewound || !rebuilding {
                index.publish(driver, &mut tree.cells)?;
            }
            index.send_halo(link)?;
            stats.rebuilds += u64::from(*index_is_stale);
        }
        stats.peak_cells = stats.peak_cells.max(tree.cells.len() as u64);
        stats.entities = tree.entities() as u64;
        stats.strays = tree.cells.iter().map(|cell| cell.strays as u64).sum();
        link.set_standby(tree.cells.iter().all(|cell| cell.worker.is_none()));
        Ok(())
    }

    /// Ticks those of this rank's cells that are `chosen`.
    fn tick_cells(
        &mut self,
        driver: &Driver,
        iterations: u64,
        post: Option<&Post>,
        whereabouts: &Whereabouts,
        chosen: impl Fn(&LiveCell) -> bool,
    ) -> Result {
        let tick = Tick {
            number: self.stats.ticks,
            iterations,
            params: &self.params,
            schema: &self.tree.schema,
            geometry: &self.tree.geometry,
            index: self.index.as_ref(),
            post,
            last_totals: &self.totals,
        };
        let own = self.tree.cells.iter_mut().filter(|cell| cell.worker.is_some() && chosen(cell));
        let (desks, link) =
            (&self.desks, (!self.link.is_alone()).then(|| Monitor::new(&mut self.link)));
        let ghost_shares = Monitor::new(Vec::new());
        let ticked = driver.for_each(&mut Vec::from_iter(own), |worker, _, cell| {
            let mark = |info| whereabouts[worker as usize].with(|place| *place = info);
            mark(Some(cell.info));
            let result = desks[worker as usize].with(|desk| {
                let result = tick.run(cell, desk);
                if !desk.effects.shares.is_empty() {
                    ghost_shares.with(|shares| shares.append(&mut desk.effects.shares));
                }
                result
            });
            mark(None);
            // Worker 0 is the driving thread, which alone may use the transport.
            result.and_then(|()| {
                link.as_ref()
                    .filter(|_| worker == 0)
                    .map_or(Ok(()), |link| link.with(|link| link.poll()))
            })
        });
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

    pub fn with_traffic(&self, stats: Stats) -> Stats {
        let (bytes, messages) = self.link.traffic();
        Stats {
            ranks: stats.ranks.max(self.link.roster().ranks as u64),
            bytes_sent: stats.bytes_sent.max(bytes),
            pieces_sent: stats.pieces_sent.max(messages),
            ..stats
        }
    }

    pub fn stats(&self) -> Stats {
        self.with_traffic(self.stats).with_shares_of(&[self.own_stats(), self.elsewhere])
    }
}
