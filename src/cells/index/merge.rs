//! Merges sorted tables into the global order, which gives each entity its slot.
//!
//! It works on whole segments. Only where segments of one row overlap in x, as when a cell's face
//! cuts the row lengthwise, does it compare entities.

use super::rows::Rows;
use super::sort::{Segment, along_row};
use crate::Result;
use crate::cells::store::{Parts, check_entity_count};
use crate::world::{Disjoint, Driver};

/// A sorted table, and its segments.
pub(super) struct Source<'a> {
    ids: &'a [u64],
    x: &'a [f64],
    slots: Disjoint<'a, u32>,
    segments: Vec<Segment>,
}

impl<'a> Source<'a> {
    pub fn new(
        Parts { ids, slots, position: [x, ..], .. }: Parts<'a>,
        segments: Vec<Segment>,
    ) -> Self {
        Self { ids, x, slots: Disjoint::new(slots), segments }
    }
}

/// A segment of one source.
struct Piece {
    segment: Segment,
    source: u32,
    first_x: f64,
}

/// Pieces that overlap each other and no others, and their first slot.
struct Tangle<'a> {
    pieces: &'a [Piece],
    slot: u32,
}

pub(super) fn assign_slots(driver: &Driver, sources: &mut [Source], rows: &mut Rows) -> Result {
    check_entity_count(sources.iter().map(|source| source.ids.len()).sum())?;
    let mut pieces = Vec::new();
    pieces.try_reserve_exact(sources.iter().map(|source| source.segments.len()).sum())?;
    for (Source { x, segments, .. }, source) in sources.iter_mut().zip(0..) {
        let piece =
            |segment: Segment| Piece { segment, source, first_x: x[segment.start as usize] };
        pieces.extend(std::mem::take(segments).into_iter().map(piece));
    }
    pieces.sort_by(|a, b| a.segment.key.cmp(&b.segment.key).then(a.first_x.total_cmp(&b.first_x)));

    let sources = &*sources;
    let (mut tangles, mut slot) = (Vec::new(), 0);
    rows.keys.clear();
    rows.starts.clear();
    for mut row in pieces.chunk_by(|a, b| a.segment.key == b.segment.key) {
        rows.keys.push(row[0].segment.key);
        rows.starts.push(slot);
        while !row.is_empty() {
            let (first_slot, mut last_x) = (slot, row[0].first_x);
            let overlaps = |Piece { segment, source, first_x }: &&Piece| {
                let overlaps = *first_x <= last_x;
                if overlaps {
                    last_x = last_x.max(sources[*source as usize].x[segment.end as usize - 1]);
                    slot += segment.end - segment.start;
                }
                overlaps
            };
            let pieces;
            (pieces, row) = row.split_at(row.iter().take_while(overlaps).count());
            tangles.push(Tangle { pieces, slot: first_slot });
        }
    }
    rows.starts.push(slot);

    driver.parallel_for(tangles.len(), |_, range| {
        let mut entries = Vec::new();
        tangles[range].iter().for_each(|tangle| untangle(tangle, sources, &mut entries));
        Ok(())
    })
}

fn untangle(tangle: &Tangle, sources: &[Source], entries: &mut Vec<((f64, u64), u32, u32)>) {
    if let [Piece { segment, source, .. }] = tangle.pieces {
        let len = (segment.end - segment.start) as usize;
        // SAFETY: each row of each source is in one piece, and each piece in one tangle.
        let slots =
            unsafe { sources[*source as usize].slots.slice_mut(segment.start as usize, len) };
        return slots.iter_mut().zip(tangle.slot..).for_each(|(place, slot)| *place = slot);
    }
    entries.clear();
    for &Piece { segment, source, .. } in tangle.pieces {
        let Source { ids, x, .. } = sources[source as usize];
        let entry = |row: u32| ((x[row as usize], ids[row as usize]), source, row);
        entries.extend((segment.start..segment.end).map(entry));
    }
    entries.sort_by(|a, b| along_row(a.0, b.0));
    for (&(_, source, row), slot) in entries.iter().zip(tangle.slot..) {
        // SAFETY: as above.
        *unsafe { sources[source as usize].slots.get_mut(row as usize) } = slot;
    }
}
