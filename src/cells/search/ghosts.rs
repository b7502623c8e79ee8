//! The table of ghosts, and copying entities into it.

use super::LANES;
use super::halo::Halo;
use super::images::{Image, Images};
use super::sort::Sorter;
use super::strips::{StripGrid, Strips};
use crate::Result;
use crate::cells::OctreeParams;
use crate::cells::geometry::Geometry;
use crate::cells::live_cell::LiveCell;
use crate::cells::store::{ColumnLease, Fields, Schema, Table, for_each_table};
use crate::sync::Monitor;
use crate::world::{Disjoint, Driver};
use crossbeam_utils::CachePadded;
use fearless_simd::Level;
use std::sync::OnceLock;

/// Covers the rounding of a distance, by us or by a kernel that sums in another order.
const SLACK: f64 = 1.0 + 1e-9;

/// What every entity looked like before this tick. Each column is indexed by slot.
///
/// An entity near the edge of a periodic box also has *images*: ghosts with its id, shifted by the
/// period. So the offset to a neighbour is always a plain difference.
#[derive(Clone, Copy, Default)]
pub struct Ghosts<'a> {
    /// The entities' ids.
    pub ids: &'a [u64],
    /// One column for each axis. In 2D the last is empty.
    pub position: [&'a [f64]; 3],
    /// Every field. Those that are not shared are empty.
    pub fields: &'a Fields,
}

pub(crate) struct Index {
    pub(super) geometry: Geometry,
    pub(super) level: Level,
    pub(super) radius: f64,
    pub(super) skin: f64,
    pub(super) query_reach: f64,
    /// Two ghosts whose anchors are further apart than this are not neighbours.
    pub(super) reach: f64,
    pub(super) grid: StripGrid,
    pub(super) rows: Strips,
    /// It has [`LANES`] spare rows, so that a vector can be loaded from any slot.
    pub(super) table: Table,
    /// With a skin: the positions at the last rebuild.
    pub(super) anchors: [Vec<f64>; 3],
    /// First those of this rank's entities, and then those of the halo.
    pub(super) images: Vec<Images>,
    pub(super) own_images: usize,
    /// Every image, by ascending slot. It is made when first needed after a rebuild.
    pub(super) images_by_slot: OnceLock<Result<Vec<Image>>>,
    pub(super) halo: Halo,
    pub(super) sorters: Box<[CachePadded<Monitor<Sorter>>]>,
}

impl Index {
    pub fn new(params: &OctreeParams, schema: &Schema, workers: usize) -> Self {
        // Shifting by a period rounds a position to the period's precision.
        let coarsest = params.period.into_iter().fold(0.0, f64::max) * f64::EPSILON;
        Self {
            geometry: Geometry::new(params),
            level: params.simd.level(),
            radius: params.radius,
            skin: params.skin,
            query_reach: params.query_reach,
            reach: params.reach() * SLACK + 16.0 * coarsest,
            grid: StripGrid::new(params.reach()),
            rows: Strips::default(),
            table: Table::for_ghosts(schema, LANES as u8),
            anchors: Default::default(),
            images: Vec::new(),
            own_images: 0,
            images_by_slot: OnceLock::new(),
            halo: Halo::default(),
            sorters: (0..workers).map(|_| CachePadded::default()).collect(),
        }
    }

    pub(super) fn has_skin(&self) -> bool {
        self.skin > 0.0
    }

    pub fn ghosts(&self) -> Ghosts<'_> {
        let len = self.table.len().saturating_sub(LANES);
        let position = self.table.position().map(|axis| &axis[..len.min(axis.len())]);
        Ghosts { ids: &self.table.ids()[..len], position, fields: Fields::of(self.table.fields()) }
    }

    /// Leaves the ghosts' columns to those who have shares of them.
    pub fn grant(&mut self, shares: &mut Vec<(usize, ColumnLease)>) -> Result {
        self.table.grant(shares)
    }

    /// The positions that the order rests on, with the spare rows.
    #[inline]
    pub fn anchors(&self) -> [&[f64]; 3] {
        if self.has_skin() {
            let [x, y, z] = &self.anchors;
            [x, y, z]
        } else {
            self.table.position()
        }
    }

    /// Whether the index still serves these entities, after a tick that removed none of them.
    #[inline(always)]
    pub fn still_covers(&self, table: &Table) -> bool {
        if !self.has_skin() {
            return false;
        }
        let limit = (self.skin / 2.0).powi(2);
        let ([x, y, z], [ax, ay, az]) = (table.position(), self.anchors());
        table.slots().iter().enumerate().fold(true, |covered, (row, &slot)| {
            let slot = slot as usize;
            let dz = if z.is_empty() { 0.0 } else { z[row] - az[slot] };
            covered & ((x[row] - ax[slot]).powi(2) + (y[row] - ay[slot]).powi(2) + dz * dz <= limit)
        })
    }

    /// Copies what ticks can change of every entity to its slot, and then to its images.
    pub fn publish(&mut self, driver: &Driver, cells: &mut [LiveCell]) -> Result {
        self.publish_columns(driver, cells, Table::FIRST_CHANGING)
    }

    pub(super) fn publish_columns(
        &mut self,
        driver: &Driver,
        cells: &mut [LiveCell],
        first: usize,
    ) -> Result {
        let targets = open(&mut self.table);
        for_each_table(
            driver,
            cells,
            |cell| &cell.table,
            |_, cell| {
                for (column, (_, target)) in cell.table.columns().iter().zip(&targets).skip(first) {
                    // SAFETY: no two entities have the same slot.
                    unsafe { column.scatter(target, cell.table.slots()) };
                }
                Ok(())
            },
        )?;
        self.refresh_images(driver, 0..self.own_images, first)
    }
}

/// Each column's width and bytes, for workers that write different slots.
pub(super) fn open(table: &mut Table) -> Vec<(usize, Disjoint<'_, u8>)> {
    let columns = table.columns_mut().iter_mut();
    columns.map(|column| (column.width(), Disjoint::new(column.values_mut()))).collect()
}
