//! Merges sorted tables into the global order, which gives each entity its slot.
//!
//! The tables' segments are dealt into *bands* of adjacent rows, which workers lay out side by side.
//! Only where segments of one row overlap in x, as when a cell's face cuts the row lengthwise, are
//! entities compared.

use super::sort::{StripSegments, along_row, span, spans};
use super::strips::{StripGrid, StripKey, Strips, sort_key};
use crate::Result;
use crate::cells::store::{Columns, check_entity_count, point_at};
use crate::fallible::{refill, try_sort_by};
use crate::world::{Disjoint, Driver};
use std::ops::Range;

/// If the rows are evenly filled, a band has from this many segments to twice as many.
const BAND: usize = 4;

/// A sorted table.
pub(super) struct Source<'a> {
    ids: &'a [u64],
    position: [&'a [f64]; 3],
    slots: Disjoint<'a, u32>,
    outline: &'a StripSegments,
}

impl<'a> Source<'a> {
    pub fn new(
        Columns { ids, slots, position: [x, y, z], .. }: Columns<'a>,
        outline: &'a StripSegments,
    ) -> Self {
        Self { ids, position: [x, y, z], slots: Disjoint::new(slots), outline }
    }
}

/// A segment of one source. It is small, since each of very sparse entities has one.
#[derive(Clone, Copy, Default)]
struct Piece {
    key: StripKey,
    source: u32,
    segment: u32,
}

/// Where a band's pieces end, and where its slots begin.
#[derive(Clone, Copy, Default)]
struct Band {
    end: u32,
    slot: u32,
}

pub(super) fn assign_slots(
    driver: &Driver,
    grid: StripGrid,
    sources: &[Source],
    rows: &mut Strips,
) -> Result {
    check_entity_count(sources.iter().map(|source| source.ids.len()).sum())?;
    let (mut pieces, bands) = deal(grid, sources)?;
    // At each row's first piece, the slot after the row. Elsewhere 0.
    let mut ends = Vec::new();
    refill(&mut ends, pieces.len())?;
    let (all_pieces, all_ends) = (Disjoint::new(&mut pieces), Disjoint::new(&mut ends));
    driver.parallel_for(bands.len(), |_, range| {
        let mut layer = Layer { sources, stretches: Vec::new(), entries: Vec::new() };
        let mut at = range.start.checked_sub(1).map_or(0, |before| bands[before].end as usize);
        for &Band { end, mut slot } in &bands[range] {
            // SAFETY: a loop hands out each band once, and no two have a piece in common.
            let pieces = unsafe { all_pieces.slice_mut(at, end as usize - at) };
            pieces.sort_unstable_by_key(|piece| sort_key(piece.key));
            for row in pieces.chunk_by(|a, b| a.key == b.key) {
                slot = layer.lay_out(row, slot)?;
                // SAFETY: as above.
                *unsafe { all_ends.get_mut(at) } = slot;
                at += row.len();
            }
        }
        Ok(())
    })?;
    rows.fill(pieces.iter().zip(&ends).filter(|(_, end)| **end > 0).map(|(p, &end)| (p.key, end)))
}

/// A counting sort of all segments by band.
fn deal(grid: StripGrid, sources: &[Source]) -> Result<(Vec<Piece>, Vec<Band>)> {
    let (mut pieces, mut bands) = (Vec::new(), Vec::<Band>::new());
    let corners = sources.iter().filter_map(|source| source.outline.corners);
    let union = |[low, high]: [StripKey; 2], [from, to]: [StripKey; 2]| {
        [[low[0].min(from[0]), low[1].min(from[1])], [high[0].max(to[0]), high[1].max(to[1])]]
    };
    let Some([low, high]) = corners.reduce(union) else { return Ok((pieces, bands)) };
    refill(&mut pieces, sources.iter().map(|source| source.outline.segments.len()).sum())?;

    // The rows of the box that holds them all are numbered in order.
    let offset = |key: StripKey, axis: usize| u128::from(key[axis].abs_diff(low[axis]));
    let number = |key| offset(key, 0) * (offset(high, 1) + 1) + offset(key, 1);
    let rows_in_band = number(high) / (pieces.len() / BAND + 2) as u128;
    let shift = (u128::BITS - rows_in_band.leading_zeros()).min(u128::BITS - 1);
    let band_of = |key| (number(key) >> shift) as usize;
    refill(&mut bands, band_of(high) + 1)?;

    for_each_piece(grid, sources, |piece, entities| {
        let band = &mut bands[band_of(piece.key)];
        *band = Band { end: band.end + 1, slot: band.slot + entities };
    });
    bands.iter_mut().fold(Band::default(), |before, band| {
        let own = std::mem::replace(band, before);
        Band { end: before.end + own.end, slot: before.slot + own.slot }
    });
    for_each_piece(grid, sources, |piece, _| {
        let end = &mut bands[band_of(piece.key)].end;
        pieces[*end as usize] = piece;
        *end += 1;
    });
    Ok((pieces, bands))
}

/// Each comes with its number of entities.
#[inline]
fn for_each_piece(grid: StripGrid, sources: &[Source], mut visit: impl FnMut(Piece, u32)) {
    for (&Source { position: [_, y, z], outline, .. }, source) in sources.iter().zip(0..) {
        for (rows, segment) in spans(&outline.segments).zip(0..) {
            let key = grid.key(point_at([y, y, z], rows.start));
            visit(Piece { key, source, segment }, rows.len() as u32);
        }
    }
}

/// A piece's rows in its source, and the least and the greatest x among them.
struct Stretch {
    source: u32,
    rows: Range<usize>,
    x: [f64; 2],
}

/// Gives out the slots of one row after another.
struct Layer<'a> {
    sources: &'a [Source<'a>],
    stretches: Vec<Stretch>,
    /// The entities of stretches that overlap: x and id, source, and row.
    entries: Vec<((f64, u64), u32, u32)>,
}

impl Layer<'_> {
    /// Gives a row the slots from `slot` on, and returns the one after its last.
    #[inline]
    fn lay_out(&mut self, row: &[Piece], mut slot: u32) -> Result<u32> {
        let Self { sources, stretches, entries } = self;
        let mut give = |source: u32, rows: Range<usize>| {
            // SAFETY: each row of each source is in one piece, and that is laid out once.
            let slots = unsafe { sources[source as usize].slots.slice_mut(rows.start, rows.len()) };
            slots.iter_mut().zip(slot..).for_each(|(place, slot)| *place = slot);
            slot += rows.len() as u32;
        };
        let rows_of = |&Piece { source, segment, .. }: &Piece| {
            span(&sources[source as usize].outline.segments, segment as usize)
        };
        if let [piece] = row {
            give(piece.source, rows_of(piece));
            return Ok(slot);
        }
        stretches.clear();
        stretches.try_reserve(row.len())?;
        stretches.extend(row.iter().map(|piece| {
            let (x, rows) = (sources[piece.source as usize].position[0], rows_of(piece));
            Stretch { source: piece.source, x: [x[rows.start], x[rows.end - 1]], rows }
        }));
        stretches.sort_unstable_by(|a, b| a.x[0].total_cmp(&b.x[0]));
        let mut last_x = f64::NEG_INFINITY;
        let overlaps = |before: &Stretch, next: &Stretch| {
            last_x = last_x.max(before.x[1]);
            next.x[0] <= last_x
        };
        for group in stretches.chunk_by(overlaps) {
            if let [Stretch { source, rows, .. }] = group {
                give(*source, rows.clone());
                continue;
            }
            entries.clear();
            for Stretch { source, rows, .. } in group {
                let Source { ids, position: [x, ..], .. } = sources[*source as usize];
                entries.try_reserve(rows.len())?;
                entries.extend(rows.clone().map(|row| ((x[row], ids[row]), *source, row as u32)));
            }
            try_sort_by(entries, |a, b| along_row(a.0, b.0))?;
            entries
                .iter()
                .for_each(|&(_, source, row)| give(source, row as usize..row as usize + 1));
        }
        Ok(slot)
    }
}
