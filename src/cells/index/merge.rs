//! Merges sorted tables into the global order, which gives each entity its slot.
//!
//! It works on whole segments. Only where segments of one row overlap in x, as when a cell's face
//! cuts the row lengthwise, does it compare entities.

use super::rows::{RowGrid, RowKey, Rows, rank};
use super::sort::{Segment, along_row, span, spans};
use crate::Result;
use crate::cells::store::{Parts, check_entity_count};
use crate::world::{Disjoint, Driver};
use std::ops::Range;

/// A sorted table, and its segments.
pub(super) struct Source<'a> {
    ids: &'a [u64],
    position: [&'a [f64]; 3],
    slots: &'a mut [u32],
    segments: Vec<Segment>,
}

impl<'a> Source<'a> {
    pub fn new(Parts { ids, slots, position, .. }: Parts<'a>, segments: Vec<Segment>) -> Self {
        Self { ids, position: position.map(|axis| &*axis), slots, segments }
    }
}

/// A segment of one source. It is small, since each of very sparse entities has one.
#[derive(Clone, Copy)]
struct Piece {
    key: RowKey,
    source: u32,
    segment: u32,
}

/// A piece's rows in its source, and the least and the greatest x among them.
#[derive(Clone)]
struct Stretch {
    source: usize,
    rows: Range<usize>,
    x: [f64; 2],
}

/// Groups of stretches that overlap each other and no others.
#[derive(Default)]
struct Tangles {
    stretches: Vec<Stretch>,
    /// Each group's stretches, and its first slot.
    groups: Vec<(Range<usize>, u32)>,
}

pub(super) fn assign_slots(
    driver: &Driver,
    grid: RowGrid,
    sources: &mut [Source],
    rows: &mut Rows,
) -> Result {
    check_entity_count(sources.iter().map(|source| source.ids.len()).sum())?;
    let pieces = sorted_pieces(grid, sources)?;
    let by_row = || pieces.chunk_by(|a, b| a.key == b.key);
    rows.clear(by_row().count())?;
    let (mut tangles, mut stretches, mut slot) = (Tangles::default(), Vec::new(), 0);
    for row in by_row() {
        if let [Piece { source, segment, .. }] = *row {
            let Source { slots, segments, .. } = &mut sources[source as usize];
            slot = begin(&mut slots[span(segments, segment as usize)], slot);
        } else {
            stretches.clear();
            stretches.extend(row.iter().map(|piece| piece.stretch(sources)));
            stretches.sort_by(|a, b| a.x[0].total_cmp(&b.x[0]));
            slot = lay_out(&stretches, sources, slot, &mut tangles);
        }
        rows.push(row[0].key, slot);
    }
    drop(pieces);

    driver.for_each(sources, |_, _, Source { slots, segments, .. }| {
        for rows in spans(segments) {
            let first = slots[rows.start];
            slots[rows].iter_mut().zip(first..).for_each(|(place, slot)| *place = slot);
        }
        Ok(())
    })?;
    tangles.untangle(driver, sources)
}

fn sorted_pieces(grid: RowGrid, sources: &[Source]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    pieces.try_reserve_exact(sources.iter().map(|source| source.segments.len()).sum())?;
    for (Source { position, segments, .. }, source) in sources.iter().zip(0..) {
        pieces.extend(spans(segments).zip(0..).map(|(rows, segment)| {
            let point = position.map(|axis| axis.get(rows.start).copied().unwrap_or(0.0));
            Piece { key: grid.key(point), source, segment }
        }));
    }
    pieces.sort_unstable_by_key(|piece| rank(piece.key));
    Ok(pieces)
}

impl Piece {
    fn stretch(&self, sources: &[Source]) -> Stretch {
        let Source { position: [x, ..], segments, .. } = &sources[self.source as usize];
        let rows = span(segments, self.segment as usize);
        Stretch { source: self.source as usize, x: [x[rows.start], x[rows.end - 1]], rows }
    }
}

/// Gives a segment its first slot, and returns the one after its last.
fn begin(slots: &mut [u32], first: u32) -> u32 {
    slots[0] = first;
    first + slots.len() as u32
}

/// Begins each of one row's stretches, which ascend in x, and notes those that overlap.
fn lay_out(
    mut row: &[Stretch],
    sources: &mut [Source],
    mut slot: u32,
    tangles: &mut Tangles,
) -> u32 {
    while let [first, ..] = row {
        let (first_slot, mut last_x) = (slot, first.x[0]);
        let overlaps = |Stretch { source, rows, x }: &&Stretch| {
            let overlaps = x[0] <= last_x;
            if overlaps {
                last_x = last_x.max(x[1]);
                slot = begin(&mut sources[*source].slots[rows.clone()], slot);
            }
            overlaps
        };
        let group;
        (group, row) = row.split_at(row.iter().take_while(overlaps).count());
        if group.len() > 1 {
            let start = tangles.stretches.len();
            tangles.groups.push((start..start + group.len(), first_slot));
            tangles.stretches.extend_from_slice(group);
        }
    }
    slot
}

impl Tangles {
    /// Deals out each group's slots again, in the order of its entities.
    fn untangle(&self, driver: &Driver, sources: &mut [Source]) -> Result {
        if self.groups.is_empty() {
            return Ok(());
        }
        let sources: Vec<_> =
            sources.iter_mut().map(|s| (s.position[0], s.ids, Disjoint::new(s.slots))).collect();
        driver.parallel_for(self.groups.len(), |_, range| {
            let mut entries = Vec::new();
            for (group, first_slot) in &self.groups[range] {
                entries.clear();
                for Stretch { source, rows, .. } in &self.stretches[group.clone()] {
                    let (x, ids, _) = sources[*source];
                    let entry = |row: usize| ((x[row], ids[row]), *source as u32, row as u32);
                    entries.extend(rows.clone().map(entry));
                }
                entries.sort_by(|a, b| along_row(a.0, b.0));
                for (&(_, source, row), slot) in entries.iter().zip(*first_slot..) {
                    // SAFETY: each row of each source is in one stretch, and that in one group.
                    *unsafe { sources[source as usize].2.get_mut(row as usize) } = slot;
                }
            }
            Ok(())
        })
    }
}
