//! Merges sorted tables into the order of the ghosts, which gives each entity its slot.
//!
//! The strips are divided into *sections* with about equally many entities, which workers lay out
//! side by side. A section's segments are first sorted into *bands* of adjacent strips. Entities
//! are compared only where segments of one strip overlap in x, as they do when the face of a cell
//! cuts the strip lengthwise.

use super::sort::{StripSegments, along_strip};
use super::strips::{StripGrid, StripKey, Strips, sort_key};
use crate::Result;
use crate::cells::splitters::choose_splitters;
use crate::cells::store::{Columns, Table, check_entity_count, point_at};
use crate::fallible::{try_collect, try_filled, try_push, try_sort_by};
use crate::world::{Disjoint, Driver};
use std::ops::Range;

/// If the strips are evenly filled, a band has from this many segments to twice as many.
const SEGMENTS_PER_BAND: usize = 4;
/// Fewer entities than this are not worth a section of their own.
const LEAST_SECTION: usize = 1024;
/// Sections are only roughly even, so each worker gets several.
const SECTIONS_PER_WORKER: usize = 3;
/// A section with many more segments than this would not be sorted in the cache.
const MOST_SEGMENTS_IN_SECTION: usize = 1 << 15;

/// A sorted table that is not empty.
pub(super) type SortedTable<'a> = (&'a mut Table, &'a StripSegments);

/// The columns of a [`SortedTable`] that a merge uses.
struct Source<'a> {
    ids: &'a [u64],
    anchors: [&'a [f64]; 3],
    slots: Disjoint<'a, u32>,
    segments: &'a StripSegments,
}

impl<'a> Source<'a> {
    fn new((table, segments): &'a mut SortedTable) -> Self {
        let Columns { ids, slots, anchor, position, .. } = table.split_columns();
        let [x, y, z] = if anchor[0].is_empty() { position } else { anchor };
        Self { ids, anchors: [x, y, z], slots: Disjoint::new(slots), segments }
    }

    fn outline(&self) -> Outline {
        Outline {
            corners: self.segments.corners().expect("a source is not empty"),
            entities: self.ids.len() as u32,
            segments: self.segments.count() as u32,
        }
    }

    #[inline]
    fn strip_of(&self, grid: StripGrid, row: usize) -> StripKey {
        // A strip does not depend on x, so that column need not be read.
        let [_, y, z] = self.anchors;
        grid.key(point_at([y, y, z], row))
    }

    /// How many of its segments are in the strips before this one.
    fn segments_before(&self, grid: StripGrid, strip: StripKey) -> usize {
        self.segments.count_while(|last_row| self.strip_of(grid, last_row) < strip)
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

/// The box of strips that holds a source, and how many entities and segments that has.
#[derive(Clone, Copy)]
struct Outline {
    corners: [StripKey; 2],
    entities: u32,
    segments: u32,
}

/// Writes every table's slots, and replaces the `strips`.
pub(super) fn assign_slots(
    driver: &Driver,
    grid: StripGrid,
    tables: &mut [SortedTable],
    strips: &mut Strips,
) -> Result {
    // With very many small tables, even one look at each is worth sharing out.
    let mut sources = driver.map(tables, Source::new)?;
    let outlines = driver.map(&mut sources, |source| source.outline())?;
    let entities = outlines.iter().map(|outline| outline.entities as usize).sum();
    let segments: usize = outlines.iter().map(|outline| outline.segments as usize).sum();
    check_entity_count(entities)?;
    let union = |[low, high]: [StripKey; 2], [from, to]: [StripKey; 2]| {
        [[low[0].min(from[0]), low[1].min(from[1])], [high[0].max(to[0]), high[1].max(to[1])]]
    };
    let Some(corners) = outlines.iter().map(|outline| outline.corners).reduce(union) else {
        return strips.fill(std::iter::empty());
    };
    let merge = Merge { grid, sources: &sources, outlines: &outlines, corners };

    let for_workers = match driver.loop_workers() {
        1 => 1,
        workers => (entities / LEAST_SECTION).min(SECTIONS_PER_WORKER * workers),
    };
    let splitters = choose_splitters(
        for_workers.max(segments / MOST_SEGMENTS_IN_SECTION),
        outlines.iter().map(|outline| outline.entities as usize),
        |source, row| sources[source].strip_of(grid, row),
    )?;
    if splitters.is_empty() {
        return merge.lay_out(Section { first: corners[0], end: None }, strips);
    }
    let mut sections = try_collect((0..=splitters.len()).map(|_| Strips::default()))?;
    driver.for_each(&mut sections, |_, number, strips| {
        let first = number.checked_sub(1).map_or(corners[0], |before| splitters[before]);
        merge.lay_out(Section { first, end: splitters.get(number).copied() }, strips)
    })?;
    strips.join(driver, sections)
}

/// The strips from `first` on, up to but not including `end`.
#[derive(Clone, Copy)]
struct Section {
    first: StripKey,
    end: Option<StripKey>,
}

/// The numbers of the segments that one source has in a section.
struct Share {
    source: u32,
    segments: Range<usize>,
}

/// What all sections are laid out from.
struct Merge<'a> {
    grid: StripGrid,
    sources: &'a [Source<'a>],
    outlines: &'a [Outline],
    /// Those of the box that holds all sources.
    corners: [StripKey; 2],
}

impl Merge<'_> {
    /// Gives the entities of a section their slots, and replaces `strips` with the section's.
    fn lay_out(&self, section: Section, strips: &mut Strips) -> Result {
        let (shares, mut slot) = self.shares_in(section)?;
        let mut segments = self.sort_segments(section, &shares)?;
        let mut merger =
            StripMerger { sources: self.sources, extents: Vec::new(), entities: Vec::new() };
        let mut ends = Vec::new();
        ends.try_reserve_exact(segments.len())?;
        for strip in segments.chunk_by(|a, b| a.strip == b.strip) {
            slot = merger.merge(strip, slot)?;
            ends.push(slot);
        }
        segments.dedup_by_key(|segment| segment.strip);
        strips.fill(segments.iter().map(|segment| segment.strip).zip(ends.iter().copied()))
    }

    /// The share of each source that has one, and the number of entities before the section.
    fn shares_in(&self, Section { first, end }: Section) -> Result<(Vec<Share>, u32)> {
        let mut shares = Vec::new();
        let mut entities_before = 0;
        for (outline, number) in self.outlines.iter().zip(0..) {
            let Outline { corners: [low, high], entities, .. } = *outline;
            if sort_key(high) < sort_key(first) {
                entities_before += entities;
            } else if end.is_none_or(|end| sort_key(low) < sort_key(end)) {
                let source = &self.sources[number as usize];
                let from = if first > low { source.segments_before(self.grid, first) } else { 0 };
                let to = match end {
                    Some(end) if end <= high => source.segments_before(self.grid, end),
                    _ => source.segments.count(),
                };
                entities_before += source.segments.rows_before(from) as u32;
                if from < to {
                    try_push(&mut shares, Share { source: number, segments: from..to })?;
                }
            }
        }
        Ok((shares, entities_before))
    }

    /// The segments of a section, by strip. It is a counting sort by band, and then a sort of each
    /// band.
    fn sort_segments(&self, section: Section, shares: &[Share]) -> Result<Vec<Segment>> {
        let count = shares.iter().map(|share| share.segments.len()).sum();
        // The strips of the box that holds all sources are numbered in order, from the section's
        // first. A band is those whose numbers differ only in their lowest bits.
        let [low, high] = self.corners;
        let offset = |strip: StripKey, axis: usize| u128::from(strip[axis].abs_diff(low[axis]));
        let in_box = |strip| offset(strip, 0) * (offset(high, 1) + 1) + offset(strip, 1);
        let first = in_box(section.first);
        let last = in_box(section.end.unwrap_or(high)) - first;
        let strips_in_band = last / (count / SEGMENTS_PER_BAND + 2) as u128;
        let shift = (u128::BITS - strips_in_band.leading_zeros()).min(u128::BITS - 1);
        let band_of = |strip| ((in_box(strip) - first) >> shift) as usize;

        // This holds each band's count at first, and then the place of its next segment.
        let mut next = try_filled(0_u32, (last >> shift) as usize + 1)?;
        self.for_each_segment(shares, |segment| next[band_of(segment.strip)] += 1);
        let mut end = 0;
        next.iter_mut().for_each(|count| end += std::mem::replace(count, end));
        let mut segments = try_filled(Segment::default(), count)?;
        self.for_each_segment(shares, |segment| {
            let next = &mut next[band_of(segment.strip)];
            segments[*next as usize] = segment;
            *next += 1;
        });
        let mut start = 0;
        for end in next {
            let band = std::mem::replace(&mut start, end) as usize..end as usize;
            segments[band].sort_unstable_by_key(|segment| sort_key(segment.strip));
        }
        Ok(segments)
    }

    #[inline]
    fn for_each_segment(&self, shares: &[Share], mut visit: impl FnMut(Segment)) {
        for &Share { source, ref segments } in shares {
            let rows = &self.sources[source as usize];
            for number in segments.clone() {
                let strip = rows.strip_of(self.grid, rows.segments.rows_before(number));
                visit(Segment { strip, source, number: number as u32 });
            }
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
