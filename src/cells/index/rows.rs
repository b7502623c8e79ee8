//! The rows that hold ghosts. Empty rows take no memory, however far apart the others are.

use crate::Result;
use crate::cells::Point;
use std::ops::Range;

/// A row's number along z, and along y.
pub(super) type RowKey = [i64; 2];

/// A number in the order of the keys, which compares without a branch.
#[inline(always)]
pub(super) fn rank([z, y]: RowKey) -> i128 {
    i128::from(z) << 64 | i128::from((y ^ i64::MIN) as u64)
}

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

/// A *plane* is the rows that have one number along z.
#[derive(Default)]
pub(super) struct Rows {
    /// Each plane's number and its first row, ascending.
    planes: Vec<(i64, usize)>,
    /// Each row's number along y, ascending within its plane.
    pub keys: Vec<i64>,
    /// The first slot of each row, and then the number of slots.
    pub starts: Vec<u32>,
}

/// Where the last search began, in each of a few planes. The next mostly begins just beyond.
#[derive(Default)]
pub(super) struct Hints {
    plane: usize,
    rows: [usize; 4],
}

impl Rows {
    /// Removes all rows, and makes room for `count`.
    pub fn clear(&mut self, count: usize) -> Result {
        self.planes.clear();
        self.keys.clear();
        self.starts.clear();
        self.keys.shrink_to(2 * count);
        self.starts.shrink_to(2 * count + 1);
        self.keys.try_reserve(count)?;
        self.starts.try_reserve(count + 1)?;
        self.starts.push(0);
        Ok(())
    }

    /// Adds a row after all others. Its slots reach up to `end`.
    pub fn push(&mut self, [z, y]: RowKey, end: u32) {
        if self.planes.last().is_none_or(|plane| plane.0 != z) {
            self.planes.push((z, self.keys.len()));
        }
        self.keys.push(y);
        self.starts.push(end);
    }

    /// Visits, in order, the slots of each row whose numbers are between `low` and `high`.
    #[inline]
    pub fn between(
        &self,
        [low, high]: [RowKey; 2],
        hints: &mut Hints,
        mut visit: impl FnMut(Range<u32>),
    ) {
        hints.plane = seek(&self.planes, hints.plane, |plane| plane.0 < low[0]);
        for plane in (hints.plane..self.planes.len()).take_while(|&p| self.planes[p].0 <= high[0]) {
            let first = self.planes[plane].1;
            let end = self.planes.get(plane + 1).map_or(self.keys.len(), |next| next.1);
            let hint = &mut hints.rows[plane % hints.rows.len()];
            *hint = first + seek(&self.keys[first..end], hint.wrapping_sub(first), |&y| y < low[1]);
            for row in (*hint..end).take_while(|&row| self.keys[row] <= high[1]) {
                visit(self.starts[row]..self.starts[row + 1]);
            }
        }
    }
}

/// `partition_point`, which is quick if the answer is at or soon after `hint`. Any hint is safe.
#[inline]
pub(super) fn seek<T>(items: &[T], hint: usize, before: impl Fn(&T) -> bool) -> usize {
    if hint > items.len() || (hint > 0 && !before(&items[hint - 1])) {
        return items.partition_point(before);
    }
    let (mut from, mut step) = (hint, 1);
    while items.get(from + step - 1).is_some_and(&before) {
        from += step;
        step *= 4;
    }
    from + items[from..items.len().min(from + step - 1)].partition_point(before)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_hint_never_changes_the_answer(len in 0..200usize, bar in 0..210usize, hint in 0..210usize) {
            let items = Vec::from_iter(0..len);
            prop_assert_eq!(super::seek(&items, hint, |&item| item < bar), bar.min(len));
        }
    }
}
