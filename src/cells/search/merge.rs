//! Merges sorted tables into the order of the ghosts, which gives each entity its slot.
//!
//! The tables' segments are first sorted into *bands* of adjacent strips, which workers then lay
//! out side by side. Entities are compared only where segments of one strip overlap in x, as they
//! do when the face of a cell cuts the strip lengthwise.

use super::sort::{StripSegments, along_strip};
use super::strips::{StripGrid, StripKey, Strips, sort_key};
use crate::Result;
use crate::cells::store::{Columns, Table, check_entity_count, point_at};
use crate::fallible::{refill, try_filled, try_sort_by};
use crate::world::{Disjoint, Driver};
use std::ops::Range;

/// If the strips are evenly filled, a band has from this many segments to twice as many.
const SEGMENTS_PER_BAND: usize = 4;

/// A sorted table that is not empty.
pub(super) struct Source<'a> {
    ids: &'a [u64],
    anchors: [&'a [f64]; 3],
    slots: Disjoint<'a, u32>,
    segments: &'a StripSegments,
}

impl<'a> Source<'a> {
    pub fn new(table: &'a mut Table, segments: &'a StripSegments) -> Self {
        let Columns { ids, slots, anchor, position, .. } = table.split_columns();
        let [x, y, z] = if anchor[0].is_empty() { position } else { anchor };
        Self { ids, anchors: [x, y, z], slots: Disjoint::new(slots), segments }
    }
}

/// One segment of one source. It is small, since very sparse entities have one each.
#[derive(Clone, Copy, Default)]
struct Segment {
    strip: StripKey,
    source: u32,
    /// Its number among the segments of that source.
    number: u32,
}

#[derive(Clone, Copy, Default)]
struct Band {
    /// Where its segments end, among those of all bands.
    end: u32,
    first_slot: u32,
}

/// Writes every source's slots, and replaces the `strips`.
pub(super) fn assign_slots(
    driver: &Driver,
    grid: StripGrid,
    sources: &[Source],
    strips: &mut Strips,
) -> Result {
    check_entity_count(sources.iter().map(|source| source.ids.len()).sum())?;
    let (mut segments, bands) = sort_into_bands(grid, sources)?;
    // At the first segment of each strip, this gets the slot after that strip. Elsewhere it stays
    // 0.
    let mut ends = try_filled(0, segments.len())?;
    let (all_segments, all_ends) = (Disjoint::new(&mut segments), Disjoint::new(&mut ends));
    driver.parallel_for(bands.len(), |_, range| {
        let mut merger = StripMerger { sources, extents: Vec::new(), entities: Vec::new() };
        let mut at = range.start.checked_sub(1).map_or(0, |before| bands[before].end as usize);
        for band in &bands[range] {
            // SAFETY: a loop hands out each band once, and no two have a segment in common.
            let segments = unsafe { all_segments.slice_mut(at, band.end as usize - at) };
            segments.sort_unstable_by_key(|segment| sort_key(segment.strip));
            let mut slot = band.first_slot;
            for strip in segments.chunk_by(|a, b| a.strip == b.strip) {
                slot = merger.merge(strip, slot)?;
                // SAFETY: as above.
                *unsafe { all_ends.get_mut(at) } = slot;
                at += strip.len();
            }
        }
        Ok(())
    })?;
    let first_segments = segments.iter().zip(&ends).filter(|(_, end)| **end > 0);
    strips.fill(first_segments.map(|(segment, &end)| (segment.strip, end)))
}

/// A counting sort of all segments by band.
fn sort_into_bands(grid: StripGrid, sources: &[Source]) -> Result<(Vec<Segment>, Vec<Band>)> {
    let mut segments = Vec::new();
    let mut bands = Vec::<Band>::new();
    let corners = sources.iter().filter_map(|source| source.segments.corners());
    let union = |[low, high]: [StripKey; 2], [from, to]: [StripKey; 2]| {
        [[low[0].min(from[0]), low[1].min(from[1])], [high[0].max(to[0]), high[1].max(to[1])]]
    };
    let Some([low, high]) = corners.reduce(union) else { return Ok((segments, bands)) };
    refill(&mut segments, sources.iter().map(|source| source.segments.count()).sum())?;

    // The strips of the box that holds all sources are numbered in order. A band is those whose
    // numbers differ only in their lowest bits.
    let offset = |strip: StripKey, axis: usize| u128::from(strip[axis].abs_diff(low[axis]));
    let number = |strip| offset(strip, 0) * (offset(high, 1) + 1) + offset(strip, 1);
    let strips_in_band = number(high) / (segments.len() / SEGMENTS_PER_BAND + 2) as u128;
    let shift = (u128::BITS - strips_in_band.leading_zeros()).min(u128::BITS - 1);
    let band_of = |strip| (number(strip) >> shift) as usize;
    refill(&mut bands, band_of(high) + 1)?;

    // Each band first counts its segments and entities, and then takes the sums of those before it.
    for_each_segment(grid, sources, |segment, entities| {
        let band = &mut bands[band_of(segment.strip)];
        band.end += 1;
        band.first_slot += entities;
    });
    let mut sums = Band::default();
    for band in &mut bands {
        let counts = std::mem::replace(band, sums);
        sums.end += counts.end;
        sums.first_slot += counts.first_slot;
    }
    for_each_segment(grid, sources, |segment, _| {
        let end = &mut bands[band_of(segment.strip)].end;
        segments[*end as usize] = segment;
        *end += 1;
    });
    Ok((segments, bands))
}

/// Visits each segment with its number of entities.
#[inline]
fn for_each_segment(grid: StripGrid, sources: &[Source], mut visit: impl FnMut(Segment, u32)) {
    for (&Source { anchors: [_, y, z], segments, .. }, source) in sources.iter().zip(0..) {
        for (rows, number) in segments.spans().zip(0..) {
            // A strip does not depend on x, so that column need not be read.
            let strip = grid.key(point_at([y, y, z], rows.start));
            visit(Segment { strip, source, number }, rows.len() as u32);
        }
    }
}

/// A segment's rows in its source, and how far they reach along x.
struct SegmentExtent {
    source: u32,
    rows: Range<usize>,
    low_x: f64,
    high_x: f64,
}

/// One entity of a segment that overlaps another.
#[derive(Clone, Copy)]
struct Entity {
    x_and_id: (f64, u64),
    source: u32,
    row: u32,
}

/// Gives out the slots of one strip after another.
struct StripMerger<'a> {
    sources: &'a [Source<'a>],
    extents: Vec<SegmentExtent>,
    entities: Vec<Entity>,
}

impl StripMerger<'_> {
    /// Gives the segments of one strip the slots from `slot` on, and returns the one after their
    /// last.
    #[inline]
    fn merge(&mut self, strip: &[Segment], mut slot: u32) -> Result<u32> {
        let Self { sources, extents, entities } = self;
        let mut give_slots = |source: u32, rows: Range<usize>| {
            // SAFETY: each row of each source is in one segment, and that is merged once.
            let slots = unsafe { sources[source as usize].slots.slice_mut(rows.start, rows.len()) };
            slots.iter_mut().zip(slot..).for_each(|(place, slot)| *place = slot);
            slot += rows.len() as u32;
        };
        let rows_of = |it: &Segment| sources[it.source as usize].segments.span(it.number as usize);
        if let [segment] = strip {
            give_slots(segment.source, rows_of(segment));
            return Ok(slot);
        }
        extents.clear();
        extents.try_reserve(strip.len())?;
        extents.extend(strip.iter().map(|segment @ &Segment { source, .. }| {
            let x = sources[source as usize].anchors[0];
            let rows = rows_of(segment);
            SegmentExtent { source, low_x: x[rows.start], high_x: x[rows.end - 1], rows }
        }));
        extents.sort_unstable_by(|a, b| a.low_x.total_cmp(&b.low_x));
        let mut furthest = f64::NEG_INFINITY;
        let overlaps = |before: &SegmentExtent, next: &SegmentExtent| {
            furthest = furthest.max(before.high_x);
            next.low_x <= furthest
        };
        for group in extents.chunk_by(overlaps) {
            if let [SegmentExtent { source, rows, .. }] = group {
                give_slots(*source, rows.clone());
                continue;
            }
            entities.clear();
            for &SegmentExtent { source, ref rows, .. } in group {
                let Source { ids, anchors: [x, ..], .. } = sources[source as usize];
                let entity = |row| Entity { x_and_id: (x[row], ids[row]), source, row: row as u32 };
                entities.try_reserve(rows.len())?;
                entities.extend(rows.clone().map(entity));
            }
            try_sort_by(entities, |a, b| along_strip(a.x_and_id, b.x_and_id))?;
            for &Entity { source, row, .. } in entities.iter() {
                give_slots(source, row as usize..row as usize + 1);
            }
        }
        Ok(slot)
    }
}
