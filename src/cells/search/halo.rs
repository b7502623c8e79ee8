//! Ghosts of entities that other ranks own.
//!
//! Each rebuild settles which entities go to which rank. Until the next, only their values are
//! sent, straight to those ranks, while the cells that need none of them tick.

use super::Index;
use crate::Result;
use crate::cells::Point;
use crate::cells::box_tree::BoxTree;
use crate::cells::geometry::Bounds;
use crate::cells::live_cell::LiveCell;
use crate::cells::store::{Column, Field, Scalar, Schema, Table, Values};
use crate::cluster::{Communicator, PeerMessage};
use crate::error::require;
use crate::fallible::{
    CELL_BYTES, check_headroom, try_collect, try_collect_results, try_extend, try_filled, try_push,
};
use crate::world::{Disjoint, Driver};
use fearless_simd::dispatch;
use std::collections::BTreeMap;

/// For each rank, the slots of the ghosts that are exchanged with it, in the order of their values.
#[derive(Default)]
pub(super) struct Halo {
    pub exports: Vec<(usize, Vec<u32>)>,
    pub imports: Vec<(usize, Vec<u32>)>,
}

/// With more zones than this near a cell, a search for each entity is faster than a pass for each.
const FEW_ZONES: usize = 256;

/// Bounds in a tree, each with a rank.
type Zones = BoxTree<usize>;

/// What a cell can see in a run on several ranks.
#[derive(Default)]
pub(crate) struct QueryBounds {
    /// Where queries have all their ghosts. `None` in a single process, where that is everywhere.
    zones: Option<Box<Zones>>,
    /// Some of the ghosts within reach are other ranks'.
    pub needs_halo: bool,
}

/// For each rank, the rows of some cells that it gets.
pub(super) type Exports = BTreeMap<usize, Vec<(usize, Vec<u32>)>>;

impl Index {
    /// Where a cell's entities were at the rebuild, and `margin` beyond.
    fn zones(&self, cell: &LiveCell, margin: f64) -> impl Iterator<Item = Bounds> {
        cell.zones(&self.geometry).map(move |zone| zone.widened(margin))
    }

    /// Refuses a query of a wrapped point whose ghosts this rank may lack.
    pub(super) fn check_query(&self, horizon: &QueryBounds, point: Point) -> Result {
        let Some(zones) = &horizon.zones else { return Ok(()) };
        let holds = |point: Point| zones.meeting(Bounds::of_point(point)).next().is_some();
        let shifted = |shift: Point| std::array::from_fn(|axis| point[axis] + shift[axis]);
        require!(
            holds(point) || self.geometry.shifts().map(shifted).any(holds),
            "the point {point:?} of a query is too far from its cell for a run on several ranks: \
             raise query_reach"
        );
        Ok(())
    }

    /// Picks the entities of this rank's sorted cells that are within reach of other ranks' cells.
    pub(super) fn choose_exports(
        &self,
        driver: &Driver,
        cells: &mut [LiveCell],
        rank: usize,
    ) -> Result<Exports> {
        let (width, shifts) =
            (self.reach + self.query_reach, Vec::from_iter(self.geometry.shifts()));
        let own = |cell: &&LiveCell| cell.rank == rank;
        let Some(extent) =
            cells.iter().filter(own).flat_map(|cell| self.zones(cell, 0.0)).reduce(Bounds::union)
        else {
            return Ok(Exports::new());
        };
        // Many cells of one rank can have strays in one area.
        let others = cells.iter().filter(|cell| !own(cell));
        let mut areas =
            try_collect(others.flat_map(|cell| cell.areas().map(|area| (area, cell.rank))))?;
        areas.sort_unstable();
        areas.dedup();
        let mut foreign = Vec::new();
        for (area, rank) in areas {
            let zone = self.geometry.bounds_in_box(area).widened(width);
            let copies = shifts.iter().map(|&shift| zone.shifted(shift));
            try_extend(
                &mut foreign,
                copies.filter(|copy| copy.meets(&extent)).map(|copy| (copy, rank)),
            )?;
        }
        let foreign = Zones::new(foreign)?;

        let own = cells.iter_mut().enumerate().filter(|(_, cell)| cell.rank == rank);
        let mut chosen = try_collect(own.map(|(index, cell)| (index, cell, Vec::new())))?;
        driver.for_each(&mut chosen, |_, _, (_, cell, chosen)| {
            check_headroom(CELL_BYTES)?;
            let mut near = BTreeMap::<usize, Vec<Bounds>>::new();
            // A little wider, so that rounding cannot hide from us a cell that sends us ghosts.
            let hits = self.zones(cell, width * 1e-6).flat_map(|zone| foreign.meeting(zone));
            for &(zone, rank) in hits.take(FEW_ZONES + 1) {
                try_push(near.entry(rank).or_default(), zone)?;
            }
            let zones = self.zones(cell, self.skin / 2.0 + self.query_reach);
            let zones = Zones::new(try_collect(zones.map(|zone| (zone, rank)))?)?;
            cell.lists.horizon =
                QueryBounds { zones: Some(zones.into()), needs_halo: !near.is_empty() };
            if near.values().map(Vec::len).sum::<usize>() > FEW_ZONES {
                return try_extend(chosen, rows_by_rank(&cell.table, &foreign)?);
            }
            let within =
                |zones: Vec<Bounds>| dispatch!(self.level, _ => rows_within(&cell.table, &zones));
            near.into_iter().try_for_each(|(rank, zones)| try_push(chosen, (rank, within(zones)?)))
        })?;
        let mut exports = Exports::new();
        for (index, _, chosen) in chosen {
            for (rank, rows) in chosen.into_iter().filter(|(_, rows)| !rows.is_empty()) {
                try_push(exports.entry(rank).or_default(), (index, rows))?;
            }
        }
        Ok(exports)
    }

    /// Sends the ids and positions of the exports, and gives those that other ranks have sent. The
    /// one field of each table is the row in which an entity came.
    pub(super) fn exchange_anchors(
        &self,
        communicator: &mut Communicator,
        cells: &[LiveCell],
        exports: &Exports,
    ) -> Result<Vec<(usize, Table)>> {
        let dimensions = self.geometry.dimensions;
        let pack = |(&rank, lists): (&usize, &Vec<(usize, Vec<u32>)>)| {
            let mut table = Table::new(&Schema::bare(dimensions, Vec::new()));
            for (cell, rows) in lists {
                table.reserve(rows.len())?;
                table.append(&cells[*cell].table, rows);
            }
            let mut bytes = Vec::new();
            table.pack(&mut bytes).map(|()| (rank, bytes))
        };
        let unpack = |(rank, bytes): PeerMessage| {
            let mut bare = Table::new(&Schema::bare(dimensions, Vec::new()));
            bare.unpack(&bytes)?;
            let mut table =
                Table::new(&Schema::bare(dimensions, vec![Field::private("", Scalar::U32)]));
            let (rows, points) =
                (try_collect(0..bare.len() as u32)?, (0..bare.len()).map(|row| bare.point(row)));
            let values = Values { positions: None, fields: &[Some(bytemuck::cast_slice(&rows))] };
            table.push(bare.ids().iter().copied(), points, values).map(|()| (rank, table))
        };
        let parcels = try_collect_results(exports.iter().map(pack))?;
        try_collect_results(
            communicator.exchange("choosing ghosts", parcels)?.into_iter().map(unpack),
        )
    }

    /// Begins to send this tick's values to the ranks that need them.
    pub fn send_halo(&self, communicator: &mut Communicator) -> Result {
        for (rank, slots) in &self.halo.exports {
            let mut bytes = Vec::new();
            for column in self.table.changing_columns() {
                let mut values = Column::new(column.width());
                values.reserve(slots.len())?;
                values.set_len(slots.len());
                values.gather(0, column, slots);
                bytes.try_reserve(values.values::<u8>().len())?;
                bytes.extend_from_slice(values.values());
            }
            communicator.send(*rank, bytes)?;
        }
        Ok(())
    }

    /// Waits for this tick's values of other ranks' entities, and puts them in their slots.
    pub fn receive_halo(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        if self.halo.imports.is_empty() {
            return Ok(());
        }
        for (rank, slots) in &self.halo.imports {
            let bytes = communicator.receive(*rank)?;
            let mut rest = &bytes[..];
            for column in self.table.changing_columns_mut() {
                let mut values = Column::new(column.width());
                rest = values.unpack(slots.len(), rest)?;
                // SAFETY: no other thread has the column.
                unsafe { values.scatter(&Disjoint::new(column.values_mut()), slots) };
            }
        }
        self.refresh_images(driver, self.own_images..self.images.len(), Table::FIRST_CHANGING)
    }
}

/// For each rank, the rows that are in or on any of its zones.
fn rows_by_rank(table: &Table, zones: &Zones) -> Result<BTreeMap<usize, Vec<u32>>> {
    let mut by_rank = BTreeMap::<usize, Vec<u32>>::new();
    for row in 0..table.len() as u32 {
        let point = Bounds::of_point(table.point(row as usize));
        for &(_, rank) in zones.meeting(point) {
            let rows = by_rank.entry(rank).or_default();
            if rows.last() != Some(&row) {
                try_push(rows, row)?;
            }
        }
    }
    Ok(by_rank)
}

/// The rows that are in or on any of the zones.
#[inline(always)]
fn rows_within(table: &Table, zones: &[Bounds]) -> Result<Vec<u32>> {
    let [x, y, z] = table.position();
    let (mut within, flat) =
        (try_filled(false, table.len())?, try_filled(0.0, table.len() - z.len())?);
    let z = if z.is_empty() { &flat } else { z };
    for Bounds { min, max } in zones {
        let between = |value: f64, axis: usize| (min[axis] <= value) & (value <= max[axis]);
        for (((within, &x), &y), &z) in within.iter_mut().zip(x).zip(y).zip(z) {
            *within |= between(x, 0) & between(y, 1) & between(z, 2);
        }
    }
    try_collect((0..).zip(within).filter_map(|(row, within)| within.then_some(row)))
}
