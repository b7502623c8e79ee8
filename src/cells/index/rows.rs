//! The rows that hold ghosts. Empty rows take no memory, however far apart the others are.

use crate::cells::Point;
use std::ops::Range;

/// A row's number along z, and along y.
pub(super) type RowKey = [i64; 2];

/// Gives each position its row.
#[derive(Clone, Copy)]
pub(super) struct RowGrid {
    rows_per_length: f64,
}

impl RowGrid {
    pub fn new(side: f64) -> Self {
        Self { rows_per_length: side.recip() }
    }

    /// It never falls as the coordinate rises, however it rounds or saturates. The search relies
    /// on nothing else.
    #[inline(always)]
    pub fn number(self, coordinate: f64) -> i64 {
        let scaled = coordinate * self.rows_per_length;
        (scaled as i64).saturating_sub(i64::from(scaled < 0.0))
    }

    #[inline(always)]
    pub fn key(self, [_, y, z]: Point) -> RowKey {
        [self.number(z), self.number(y)]
    }
}

#[derive(Default)]
pub(super) struct Rows {
    /// Ascending.
    pub keys: Vec<RowKey>,
    /// The first slot of each row, and then the number of slots.
    pub starts: Vec<u32>,
}

impl Rows {
    pub fn slots(&self, row: usize) -> Range<u32> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The row of a slot, which must not lie before row `from`.
    pub fn row_of(&self, slot: u32, from: usize) -> usize {
        gallop(&self.starts, from, |&start| start <= slot) - 1
    }

    /// Visits, in order, the rows whose numbers are between `low` and `high` on both axes.
    #[inline]
    pub fn between(&self, low: RowKey, high: RowKey, mut visit: impl FnMut(usize)) {
        let mut row = self.keys.partition_point(|key| *key < low);
        while let Some(&[z, y]) = self.keys.get(row).filter(|key| **key <= high) {
            if y < low[1] {
                row = gallop(&self.keys, row, |key| *key < [z, low[1]]);
            } else if y > high[1] {
                row = gallop(&self.keys, row, |key| key[0] <= z);
            } else {
                visit(row);
                row += 1;
            }
        }
    }
}

/// `partition_point`, for an answer that is at or soon after `from`.
#[inline]
fn gallop<T>(items: &[T], mut from: usize, before: impl Fn(&T) -> bool) -> usize {
    let mut step = 4;
    while items.get(from + step).is_some_and(&before) {
        from += step;
        step *= 4;
    }
    from + items[from..items.len().min(from + step)].partition_point(before)
}
