//! One cell's tick.

use super::{Actions, Deliveries, Effects, Message, Total};
use crate::cells::geometry::Geometry;
use crate::cells::live_cell::{LiveCell, Load, OutOfBoundsRows};
use crate::cells::out_of_bounds::rows_outside;
use crate::cells::search::{Index, SearchScratch};
use crate::cells::store::{Columns, Schema};
use crate::cells::{CellInfo, Fields, Ghosts, Neighbours, OctreeParams, Point};
use crate::fallible::{CELL_BYTES, check_headroom};
use crate::random::Streams;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// What `cell_tick` works on. Entity `i` is row `i` of every column, for this tick only.
#[non_exhaustive]
pub struct Cell<'a> {
    /// The cell's area. Strays are outside it, and with a skin so may others be by half of that.
    pub info: &'a CellInfo,
    /// The number of this tick, from 0.
    pub tick: u64,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    /// The entities' ids.
    pub ids: &'a [u64],
    /// One column for each axis. In 2D the last is empty.
    pub position: [&'a mut [f64]; 3],
    /// The entities' fields.
    pub fields: &'a mut Fields,
    /// The messages to these entities: by row, then the host's, then by source and sequence.
    pub inbox: &'a [Message<'a>],
    /// Every entity as it was before this tick.
    pub ghosts: Ghosts<'a>,
    /// Which ghosts are near which entity.
    pub neighbours: Neighbours<'a>,
    /// Spawning, removal, messages, totals and random numbers.
    pub actions: Actions<'a>,
    /// The settings of the space, with its defaults filled in.
    pub params: &'a OctreeParams,
}

/// What all cells share in one tick.
pub(crate) struct Tick<'a> {
    pub number: u64,
    pub streams: Streams,
    pub iterations: u64,
    pub params: &'a OctreeParams,
    pub schema: &'a Schema,
    pub geometry: &'a Geometry,
    pub index: Option<&'a Index>,
    pub post: Option<&'a Deliveries>,
    pub last_totals: &'a [Total],
}

/// What one worker uses and gathers while it ticks cells.
#[derive(Default)]
pub(crate) struct WorkerScratch {
    pub searcher: SearchScratch,
    pub effects: Effects,
    pub report: Report,
}

/// What the driver must know of the cells that one worker ticked.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub stepped: usize,
    pub removed: usize,
    pub delivered: usize,
    pub delivered_by_id: usize,
    pub index_is_stale: bool,
    /// The lowest id that is out of range.
    pub lost: Option<(u64, Point)>,
}

impl Report {
    pub fn absorb(&mut self, other: Self) {
        self.stepped += other.stepped;
        self.removed += other.removed;
        self.delivered += other.delivered;
        self.delivered_by_id += other.delivered_by_id;
        self.index_is_stale |= other.index_is_stale;
        self.lose(other.lost);
    }

    fn lose(&mut self, lost: impl IntoIterator<Item = (u64, Point)>) {
        self.lost = lost.into_iter().chain(self.lost).min_by_key(|&(id, _)| id);
    }
}

impl Tick<'_> {
    pub fn run(&self, cell: &mut LiveCell, scratch: &mut WorkerScratch) -> Result {
        if !cell.load.is_measured() {
            // A cell's first tick makes the small lists that it keeps.
            check_headroom(CELL_BYTES)?;
        }
        let in_bounds = cell.strays == 0 && self.params.skin == 0.0;
        let mail =
            self.post.map(|post| post.deliver(cell, in_bounds, self.params.simd)).transpose()?;
        let (inbox, by_id) = mail.unwrap_or_default();
        let LiveCell { worker: Some(worker), info, table, lists, .. } = cell else { return Ok(()) };
        let WorkerScratch { searcher, effects, report } = scratch;
        report.stepped += table.len();
        report.delivered += inbox.len();
        report.delivered_by_id += by_id;

        effects.begin_cell();
        let Columns { ids, slots, position, fields } = table.parts();
        let ticked = worker.cell_tick(&mut Cell {
            info,
            tick: self.number,
            iterations: self.iterations,
            ids,
            position,
            fields: Fields::of_mut(fields),
            inbox: &inbox,
            ghosts: self.index.map(Index::ghosts).unwrap_or_default(),
            neighbours: Neighbours::new(self.index, slots, lists, searcher),
            actions: Actions { ids, tick: self, effects },
            params: self.params,
        });
        let granted =
            if effects.shares.is_empty() { Ok(()) } else { table.grant(&mut effects.shares) };
        granted?;

        // Also after a failure, whose births are kept: a parent must not outlive its replacement.
        if !effects.removed.is_empty() {
            effects.removed.sort_unstable();
            effects.removed.dedup();
            table.swap_remove(&effects.removed);
            table.trim();
            report.removed += effects.removed.len();
        }
        ticked?;
        let load = worker.estimate_load(info, table.len())?;
        if !(0.0..f64::INFINITY).contains(&load) {
            return Err(Error::callback(format!("estimate_load gave {load}, which is not a load")));
        }
        cell.load = Load::Measured(load);
        cell.empty_ticks =
            if cell.table.is_empty() { cell.empty_ticks.saturating_add(1) } else { 0 };
        self.survey(cell, report)
    }

    /// Looks at the new positions while they are still in the cache.
    fn survey(&self, cell: &mut LiveCell, report: &mut Report) -> Result {
        let (table, simd) = (&cell.table, self.params.simd);
        let outside = rows_outside(cell, self.geometry, simd)?;
        let entities =
            outside.iter().map(|&row| (table.ids()[row as usize], table.point(row as usize)));
        report.lose(entities.filter(|&(_, point)| !self.geometry.in_range(point)));
        report.index_is_stale = report.index_is_stale
            || report.removed > 0
            || self.index.is_none_or(|index| {
                !simd.run(
                    #[inline(always)]
                    || index.still_covers(table),
                )
            });
        cell.survey = OutOfBoundsRows::Outside(outside);
        Ok(())
    }
}
