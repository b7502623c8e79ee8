//! Sorts one table's entities into the global order.

use super::strips::{StripGrid, StripKey, sort_key};
use super::vectors::extent;
use crate::Result;
use crate::cells::store::{Column, Table, point_at};
use crate::fallible::{CELL_BYTES, check_headroom, refill, try_collect, try_sort_by};
use fearless_simd::Simd;
use std::cmp::Ordering;
use std::ops::Range;

/// A bucket with more entities than this is too large for an insertion sort.
const SMALL_BUCKET: usize = 24;
/// Scratch memory is kept from one sort to the next for tables up to this size.
const KEPT_ENTITIES: usize = 1 << 16;

/// The entities of one row in a sorted table. They begin where the segment before ends.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub end: u32,
}

/// The table's rows in one of its segments.
#[inline]
pub(super) fn span(segments: &[Segment], index: usize) -> Range<usize> {
    let start = index.checked_sub(1).map_or(0, |before| segments[before].end);
    start as usize..segments[index].end as usize
}

#[inline]
pub(super) fn spans(segments: &[Segment]) -> impl Iterator<Item = Range<usize>> {
    (0..segments.len()).map(|index| span(segments, index))
}

/// How a sorted table lies in the rows.
#[derive(Default)]
pub(super) struct StripSegments {
    pub segments: Vec<Segment>,
    /// The least and the greatest row number along each axis. `None` for an empty table.
    pub corners: Option<[StripKey; 2]>,
}

impl StripSegments {
    pub fn clear(&mut self) {
        self.segments.clear();
        self.corners = None;
    }

    /// Adds the segments of items that are in order.
    pub fn trace<T>(&mut self, items: &[T], same_row: impl Fn(&T, &T) -> bool) -> Result {
        let mut end = 0;
        for row in items.chunk_by(same_row) {
            end += row.len() as u32;
            self.segments.try_reserve(1)?;
            self.segments.push(Segment { end });
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Sorter {
    order: Vec<u32>,
    buckets: Vec<u32>,
    counts: Vec<u32>,
    column: Column,
}

/// The order within a row. Coordinates are finite, and -0.0 equals 0.0.
#[inline(always)]
pub(super) fn along_row((x, id): (f64, u64), (other_x, other_id): (f64, u64)) -> Ordering {
    x.partial_cmp(&other_x).unwrap_or(Ordering::Equal).then(id.cmp(&other_id))
}

/// More buckets leave less to sort within each, but for a large table they cost too much memory.
fn buckets_for(entities: usize) -> usize {
    (3 * entities.min(KEPT_ENTITIES)).max(entities)
}

impl Sorter {
    /// Sorts a table, and fills its empty outline.
    #[inline(always)]
    pub fn sort<S: Simd>(
        &mut self,
        simd: S,
        grid: StripGrid,
        table: &mut Table,
        outline: &mut StripSegments,
    ) -> Result {
        if table.is_empty() {
            return Ok(());
        }
        if outline.segments.capacity() == 0 {
            check_headroom(CELL_BYTES)?;
        }
        refill(&mut self.order, table.len())?;
        let [_, y, z] = table.position();
        let ((y_low, y_high), (z_low, z_high)) = (extent(simd, y), extent(simd, z));
        let (low, high) = (grid.key([0.0, y_low, z_low]), grid.key([0.0, y_high, z_high]));
        outline.corners = Some([low, high]);
        let across = |axis: usize| high[axis].abs_diff(low[axis]).saturating_add(1);
        if across(0).saturating_mul(across(1)) <= buckets_for(table.len()) as u64 {
            let rows = [across(0) as usize, across(1) as usize];
            self.count_out(simd, grid, table, (low, rows), &mut outline.segments)?;
        } else {
            self.compare(grid, table, outline)?;
        }
        self.apply(table)
    }

    fn apply(&mut self, table: &mut Table) -> Result {
        if table.len() <= KEPT_ENTITIES {
            return table.permute(&self.order, &mut self.column);
        }
        let order = std::mem::take(self).order;
        table.permute(&order, &mut Column::default())
    }

    /// For entities that fill their box of rows: a counting sort by row and rough x.
    #[inline(always)]
    fn count_out<S: Simd>(
        &mut self,
        simd: S,
        grid: StripGrid,
        table: &Table,
        (low, [planes, rows_along_y]): (StripKey, [usize; 2]),
        segments: &mut Vec<Segment>,
    ) -> Result {
        let (ids, [x, y, z], rows) = (table.ids(), table.position(), planes * rows_along_y);
        let per_row = buckets_for(ids.len()) / rows;
        let (x_low, x_high) = extent(simd, x);
        let (scale, last) = (per_row as f64 / (x_high - x_low), per_row as u32 - 1);
        refill(&mut self.buckets, ids.len())?;
        for ((bucket, x), y) in self.buckets.iter_mut().zip(x).zip(y) {
            // NaN, where all x are equal, converts to 0.
            let along = (((x - x_low) * scale) as u32).min(last);
            *bucket = (grid.number(*y) - low[1]) as u32 * per_row as u32 + along;
        }
        for (bucket, z) in self.buckets.iter_mut().zip(z) {
            *bucket += (grid.number(*z) - low[0]) as u32 * (rows_along_y * per_row) as u32;
        }

        refill(&mut self.counts, rows * per_row)?;
        let (counts, order) = (&mut self.counts[..], &mut self.order[..]);
        self.buckets.iter().for_each(|&bucket| counts[bucket as usize] += 1);
        let largest = counts.iter().copied().max().unwrap_or(0) as usize;
        let mut end = 0;
        segments.try_reserve(rows.min(ids.len()))?;
        for counts in counts.chunks_exact_mut(per_row) {
            let start = end;
            counts.iter_mut().for_each(|count| end += std::mem::replace(count, end));
            segments.extend((end > start).then_some(Segment { end }));
        }
        for (&bucket, row) in self.buckets.iter().zip(0..) {
            order[counts[bucket as usize] as usize] = row;
            counts[bucket as usize] += 1;
        }

        let key = |row: u32| (x[row as usize], ids[row as usize]);
        for span in spans(segments) {
            let rows = &mut order[span];
            if largest > SMALL_BUCKET {
                try_sort_by(rows, |&a, &b| along_row(key(a), key(b)))?;
            } else {
                insertion_sort(rows, x, ids);
            }
        }
        Ok(())
    }

    /// For entities that are scattered over many rows.
    fn compare(&mut self, grid: StripGrid, table: &Table, outline: &mut StripSegments) -> Result {
        let (ids, position @ [x, ..]) = (table.ids(), table.position());
        let row_of = |row: usize| grid.key(point_at(position, row));
        let mut keyed = try_collect((0..ids.len()).map(|row| (row_of(row), row as u32)))?;
        let key = |row: u32| (x[row as usize], ids[row as usize]);
        keyed.sort_unstable_by(|a, b| {
            sort_key(a.0).cmp(&sort_key(b.0)).then_with(|| along_row(key(a.1), key(b.1)))
        });
        self.order.iter_mut().zip(&keyed).for_each(|(place, entry)| *place = entry.1);
        outline.trace(&keyed, |a, b| a.0 == b.0)
    }
}

/// Finishes a row in which every entity is already near its place.
#[inline(always)]
fn insertion_sort(rows: &mut [u32], x: &[f64], ids: &[u64]) {
    let key = |row: u32| (x[row as usize], ids[row as usize]);
    for sorted in 1..rows.len() {
        let row = rows[sorted];
        if x[rows[sorted - 1] as usize] < x[row as usize] {
            continue;
        }
        let mut place = sorted;
        while place > 0 && along_row(key(rows[place - 1]), key(row)).is_gt() {
            rows[place] = rows[place - 1];
            place -= 1;
        }
        rows[place] = row;
    }
}
