//! Moves entities into cells, on this rank and on others.
//!
//! Everything that can fail here comes before anything moves, so a failure loses no entity.

use crate::Result;
use crate::cells::live_cell::LiveCell;
use crate::cells::store::{Schema, Table, for_each_table};
use crate::cluster::{Communicator, decode, encode};
use crate::fallible::{
    List, try_collect, try_collect_results, try_extend, try_extend_from_slice, try_filled,
    try_push, try_sort_by,
};
use crate::world::Driver;
use std::collections::BTreeMap;
use std::ops::Range;

/// Many entities move in this many batches, so that few are in memory twice.
const BATCHES: usize = 16;
/// Up to this many move at once.
const LEAST_BATCH: usize = 1 << 14;

/// Rows of one table, grouped by the cell that they go to.
#[derive(Default)]
pub(super) struct RowsByCell {
    rows: Vec<u32>,
    /// Each cell, and where its rows end.
    groups: Vec<(u32, usize)>,
}

impl RowsByCell {
    /// `cells` gives the destination of each row in turn.
    pub fn new(cells: &[u32]) -> Result<Self> {
        let lowest = cells.iter().copied().min().unwrap_or(0);
        let spread = (cells.iter().copied().max().unwrap_or(0) - lowest) as usize;
        if spread < cells.len() {
            return Self::count_out(cells, lowest, spread);
        }
        let mut rows = try_collect(0..cells.len() as u32)?;
        rows.sort_unstable_by_key(|&row| (cells[row as usize], row));
        let mut end = 0;
        let groups = rows.chunk_by(|&a, &b| cells[a as usize] == cells[b as usize]).map(|group| {
            end += group.len();
            (cells[group[0] as usize], end)
        });
        Ok(Self { groups: try_collect(groups)?, rows })
    }

    fn count_out(cells: &[u32], lowest: u32, spread: usize) -> Result<Self> {
        let mut next = try_filled(0, spread + 1)?;
        cells.iter().for_each(|cell| next[(cell - lowest) as usize] += 1);
        let mut rows = try_filled(0, cells.len())?;
        let (mut groups, mut end) = (Vec::new(), 0);
        for (next, cell) in next.iter_mut().zip(lowest..).filter(|(count, _)| **count > 0) {
            end += std::mem::replace(next, end);
            try_push(&mut groups, (cell, end))?;
        }
        for (cell, row) in cells.iter().zip(0..) {
            let next = &mut next[(cell - lowest) as usize];
            rows[*next] = row;
            *next += 1;
        }
        Ok(Self { rows, groups })
    }

    /// The same for only some rows of the table.
    fn part(&self, wanted: Range<usize>) -> Result<Self> {
        let mut part = Self::default();
        for (cell, rows) in self.parcels() {
            let [from, to] = [wanted.start, wanted.end]
                .map(|bar| rows.partition_point(|&row| (row as usize) < bar));
            try_extend_from_slice(&mut part.rows, &rows[from..to])?;
            try_extend(&mut part.groups, (from < to).then_some((cell, part.rows.len())))?;
        }
        Ok(part)
    }

    fn parcels(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let mut start = 0;
        let rows = move |end| &self.rows[std::mem::replace(&mut start, end)..end];
        self.groups.iter().map(|group| group.0).zip(self.groups.iter().map(|g| g.1).map(rows))
    }
}

/// Some rows of a table, on their way.
pub(super) type Shipment<'a> = (&'a Table, &'a RowsByCell);

/// Sends copies of the rows that go to other ranks' cells, and gives what has come for this rank's.
pub(super) fn exchange<'a>(
    communicator: &mut Communicator,
    cells: &[LiveCell],
    schema: &Schema,
    shipments: impl Iterator<Item = Shipment<'a>>,
) -> Result<Vec<(Table, RowsByCell)>> {
    if communicator.is_alone() {
        return Ok(Vec::new());
    }
    let mut outgoing = BTreeMap::<usize, (Table, Vec<(u32, usize)>)>::new();
    for (source, by_cell) in shipments {
        for (cell, rows) in by_cell.parcels() {
            let rank = cells[cell as usize].rank;
            if rank != communicator.rank() {
                let (table, groups) =
                    outgoing.entry(rank).or_insert_with(|| (Table::new(schema), Vec::new()));
                table.reserve(rows.len())?;
                table.append(source, rows);
                try_push(groups, (cell, table.len()))?;
            }
        }
    }
    let pack = |(rank, (table, groups)): (usize, (Table, _))| {
        let mut bytes = Vec::new();
        table.pack(&mut bytes)?;
        try_extend_from_slice(&mut bytes, &encode(&groups)?)?;
        Ok((rank, bytes))
    };
    let parcels = try_collect_results(outgoing.into_iter().map(pack))?;
    let unpack = |(_, bytes): (usize, Vec<u8>)| {
        let mut table = Table::new(schema);
        let List(groups) = decode(table.unpack(&bytes)?)?;
        let rows = try_collect(0..table.len() as u32)?;
        Ok((table, RowsByCell { rows, groups }))
    };
    try_collect_results(
        communicator.exchange("handing over entities", parcels)?.into_iter().map(unpack),
    )
}

/// As [`deliver`], for tables that give up all their rows and are of no more use.
pub(super) fn unload(
    driver: &Driver,
    cells: &mut [LiveCell],
    mut cargo: Vec<(&mut Table, RowsByCell)>,
    after: impl Fn(&mut LiveCell, usize) + Sync,
) -> Result {
    let total: usize = cargo.iter().map(|(table, _)| table.len()).sum();
    if total <= LEAST_BATCH {
        let shipments = cargo.iter().map(|(table, by_cell)| (&**table, by_cell));
        return deliver(driver, cells, shipments, std::iter::empty(), after).map(drop);
    }
    let mut coming = try_filled(0, cells.len())?;
    for (cell, rows) in cargo.iter().flat_map(|(_, by_cell)| by_cell.parcels()) {
        coming[cell as usize] += rows.len();
    }
    for (cell, coming) in cells.iter_mut().zip(coming).filter(|(cell, _)| cell.worker.is_some()) {
        cell.table.reserve(coming)?;
    }
    while !cargo.is_empty() {
        // The last rows of the last tables.
        let (mut room, mut batch) = (LEAST_BATCH.max(total / BATCHES), Vec::new());
        for (table, by_cell) in cargo.iter_mut().rev() {
            let kept = table.len().saturating_sub(room);
            room -= table.len() - kept;
            try_push(&mut batch, (by_cell.part(kept..table.len())?, kept, table))?;
            if room == 0 {
                break;
            }
        }
        let shipments = batch.iter().map(|(by_cell, _, table)| (&***table, by_cell));
        deliver(driver, cells, shipments, std::iter::empty(), &after)?;
        batch.into_iter().for_each(|(_, kept, table)| table.release_after(kept));
        cargo.retain(|(table, _)| !table.is_empty());
    }
    Ok(())
}

/// Removes the `leaving` rows from their cells, adds what is shipped to this rank's cells, and
/// counts the rows added. `after` gets each cell that has changed, and its former length.
pub(super) fn deliver<'a>(
    driver: &Driver,
    cells: &mut [LiveCell],
    shipments: impl Iterator<Item = Shipment<'a>>,
    leaving: impl Iterator<Item = (u32, &'a [u32])>,
    after: impl Fn(&mut LiveCell, usize) + Sync,
) -> Result<u64> {
    // For each cell, the rows to remove come first, and then the rows to add.
    let mut moves: Vec<(u32, Option<&Table>, &[u32])> =
        try_collect(leaving.map(|(cell, rows)| (cell, None, rows)))?;
    for (table, by_cell) in shipments {
        let own = by_cell.parcels().filter(|&(cell, _)| cells[cell as usize].worker.is_some());
        try_extend(&mut moves, own.map(|(cell, rows)| (cell, Some(table), rows)))?;
    }
    try_sort_by(&mut moves, |a, b| a.0.cmp(&b.0))?;
    let (mut touched, mut added) = (Vec::new(), 0);
    let mut cells = cells.iter_mut().zip(0..);
    for steps in moves.chunk_by(|a, b| a.0 == b.0) {
        let (cell, _) = cells.find(|&(_, index)| index == steps[0].0).expect("moves are in order");
        let coming = steps.iter().filter(|step| step.1.is_some()).map(|step| step.2.len()).sum();
        cell.table.reserve(coming)?;
        added += coming as u64;
        try_push(&mut touched, (cell, steps))?;
    }
    for_each_table(
        driver,
        &mut touched,
        |(cell, _)| &cell.table,
        |_, (cell, steps)| {
            let before = cell.table.len();
            for &(_, source, rows) in *steps {
                match source {
                    None => cell.table.swap_remove(rows),
                    Some(source) => cell.table.append(source, rows),
                }
            }
            if steps[0].1.is_none() {
                cell.table.trim();
            }
            after(cell, before);
            Ok(())
        },
    )?;
    Ok(added)
}
