//! Hands each entity to the cell that it is in.

use super::Tree;
use super::shipping::{RowsByCell, deliver, exchange, unload};
use super::tree::Map;
use crate::Result;
use crate::cells::Point;
use crate::cells::box_tree::BoxTree;
use crate::cells::geometry::{Bounds, Geometry};
use crate::cells::live_cell::{LiveCell, OutOfBoundsRows};
use crate::cells::out_of_bounds::rows_outside;
use crate::cells::store::{Schema, Table, for_each_table};
use crate::cluster::Communicator;
use crate::fallible::{CELL_BYTES, check_headroom, try_collect, try_extend, try_filled, try_push};
use crate::sync::Monitor;
use crate::world::Driver;

/// Tables up to this size are emptied and used again, to spare the allocator.
const REUSED_ROWS: usize = 4096;

/// Copies of the entities that leave the cells that one worker has looked at.
pub(super) struct OutgoingRows {
    table: Table,
    owners: Vec<u32>,
    by_cell: RowsByCell,
}

fn empty(table: &mut Table, schema: &Schema) -> Result {
    if table.len() > REUSED_ROWS {
        *table = Table::new(schema);
    }
    table.resize(0)
}

impl Tree {
    /// Gives an owner to every entity that lacks one, and hands over those that have left their
    /// cell. It wraps positions, so the index must be built again afterwards.
    pub(super) fn route(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        if self.cells.is_empty() || self.holding {
            return Ok(());
        }
        if std::mem::take(&mut self.adoption_due) {
            self.adopt(driver, communicator)?;
        }
        self.hand_over(driver, communicator)
    }

    fn hand_over(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        let Self { cells, map, geometry, schema, simd, outgoing_rows, .. } = self;
        let outgoing = || OutgoingRows {
            table: Table::new(schema),
            owners: Vec::new(),
            by_cell: RowsByCell::default(),
        };
        outgoing_rows.resize_with(driver.loop_workers(), || Monitor::new(outgoing()).into());
        let due = |cell: &&mut LiveCell| match cell.survey {
            OutOfBoundsRows::Unknown => true,
            OutOfBoundsRows::Outside(ref rows) => !rows.is_empty() || cell.strays > 0,
            OutOfBoundsRows::Routed => false,
        };
        let sources = cells.iter_mut().zip(0..).filter(|(cell, _)| due(cell));
        let mut sources = try_collect(sources.map(|(cell, index)| (cell, index, Vec::new())))?;
        for_each_table(
            driver,
            &mut sources,
            |source| &source.0.table,
            |worker, (cell, index, rows)| {
                *rows = match std::mem::replace(&mut cell.survey, OutOfBoundsRows::Routed) {
                    OutOfBoundsRows::Outside(rows) => rows,
                    _ => rows_outside(cell, geometry, *simd)?,
                };
                outgoing_rows[worker as usize].with(|outgoing| {
                    outgoing.owners.try_reserve(rows.len())?;
                    sort_out(cell, *index, rows, map, geometry, &mut outgoing.owners)?;
                    outgoing
                        .table
                        .reserve(rows.len())
                        .map(|()| outgoing.table.append(&cell.table, rows))
                })
            },
        )?;
        let leaving = try_collect(sources.into_iter().map(|(_, index, rows)| (index, rows)))?;
        let mut outgoing_rows: Vec<_> =
            outgoing_rows.iter_mut().map(|outgoing| outgoing.get_mut()).collect();
        driver.for_each(&mut outgoing_rows, |_, _, outgoing| {
            outgoing.by_cell = RowsByCell::new(&outgoing.owners)?;
            Ok(())
        })?;
        let shipments = outgoing_rows.iter().map(|outgoing| (&outgoing.table, &outgoing.by_cell));
        let foreign = exchange(communicator, cells, schema, shipments.clone())?;
        let shipments = shipments.chain(foreign.iter().map(|(table, by_cell)| (table, by_cell)));
        let leaving = leaving
            .iter()
            .filter(|(_, rows)| !rows.is_empty())
            .map(|(index, rows)| (*index, &rows[..]));
        let routed = |cell: &mut LiveCell, _| cell.survey = OutOfBoundsRows::Routed;
        self.handovers += deliver(driver, cells, shipments, leaving, routed)?;
        outgoing_rows.into_iter().try_for_each(|outgoing| {
            outgoing.owners.clear();
            outgoing.owners.shrink_to(REUSED_ROWS);
            outgoing.by_cell = RowsByCell::default();
            empty(&mut outgoing.table, schema)
        })
    }

    /// Gives each arrival and each orphan to a cell. One that is where no cell is becomes a stray:
    /// an orphan of the nearest successor, and an arrival of the nearest cell.
    fn adopt(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        let Self { cells, map, geometry, schema, arrivals, orphans, .. } = self;
        let bounds = try_collect(cells.iter().map(LiveCell::bounds))?;
        let orphaned: usize = orphans.iter().map(|(table, _)| table.len()).sum();
        let mut sources = try_collect(
            orphans.iter_mut().map(|(table, heir)| (table, *heir, RowsByCell::default())),
        )?;
        driver.for_each(&mut sources, |_, _, (table, heir, by_cell)| {
            let area = geometry.bounds(*heir);
            *by_cell = plan(table, geometry, &bounds, |point| {
                let successor = || map.descend(geometry, *heir, area.clamp(point));
                let owner = map.locate(geometry, point).or_else(|_| successor());
                Ok(owner.expect("successors cover the area"))
            })?;
            Ok(())
        })?;
        let mut outlines = None;
        let arriving = plan(arrivals, geometry, &bounds, |point| {
            map.locate(geometry, point).or_else(|_| {
                if outlines.is_none() {
                    outlines = Some(BoxTree::new(try_collect(bounds.iter().copied().zip(0..))?)?);
                }
                Ok(*outlines.as_ref().and_then(|all| all.nearest(point)).expect("there is a cell"))
            })
        })?;
        drop(outlines);
        let cargo = sources.into_iter().map(|(table, _, by_cell)| (table, by_cell));
        let mut cargo = try_collect(cargo.chain([(&mut *arrivals, arriving)]))?;
        let shipments = cargo.iter().map(|(table, by_cell)| (&**table, by_cell));
        let mut foreign = exchange(communicator, cells, schema, shipments)?;
        let foreign = foreign.iter_mut().map(|(table, by_cell)| (table, std::mem::take(by_cell)));
        try_extend(&mut cargo, foreign)?;
        // The new rows may be strays.
        unload(driver, cells, cargo, |cell, first| {
            if let OutOfBoundsRows::Outside(rows) = &mut cell.survey
                && rows.try_reserve(cell.table.len() - first).is_ok()
            {
                rows.extend(first as u32..cell.table.len() as u32);
            } else {
                cell.survey = OutOfBoundsRows::Unknown;
            }
        })?;
        self.handovers += orphaned as u64;
        self.orphans.clear();
        empty(&mut self.arrivals, &self.schema)
    }
}

/// Sends every row of a table to the cell that `owner` names for its position.
fn plan(
    table: &Table,
    geometry: &Geometry,
    cells: &[Bounds],
    mut owner: impl FnMut(Point) -> Result<u32>,
) -> Result<RowsByCell> {
    let (position, mut last) = (table.position(), 0);
    check_headroom(CELL_BYTES)?;
    let mut owners = try_filled(0, table.len())?;
    for (row, place) in owners.iter_mut().enumerate() {
        let point = geometry.wrap(position.map(|axis| axis.get(row).copied().unwrap_or(0.0)));
        // Rows that follow each other mostly go to one cell.
        if !cells[last as usize].holds(point, geometry.dimensions) {
            last = owner(point)?;
        }
        *place = last;
    }
    RowsByCell::new(&owners)
}

/// Counts the strays among the rows `outside` a cell. It keeps only those that leave, and adds
/// their new `owners`.
fn sort_out(
    cell: &mut LiveCell,
    index: u32,
    outside: &mut Vec<u32>,
    map: &Map,
    geometry: &Geometry,
    owners: &mut Vec<u32>,
) -> Result {
    cell.wanted.clear();
    let (bounds, mut noted) = (cell.bounds(), Ok(()));
    outside.retain(|&row| {
        let point = geometry.wrap(cell.table.point(row as usize));
        cell.table.set_point(row as usize, point);
        if bounds.holds(point, geometry.dimensions) {
            return false;
        }
        let before = owners.len();
        match map.locate(geometry, point) {
            Ok(owner) => owners.extend((owner != index).then_some(owner)),
            Err(area) if noted.is_ok() => noted = try_push(&mut cell.wanted, area),
            Err(_) => {}
        }
        owners.len() > before
    });
    cell.strays = cell.wanted.len();
    cell.wanted.sort_unstable();
    cell.wanted.dedup();
    cell.wanted.shrink_to_fit();
    noted
}
