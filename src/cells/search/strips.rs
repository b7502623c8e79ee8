//! The rows that hold ghosts. Empty rows take no memory, however far apart the others are.

use crate::Result;
use crate::cells::Point;
use std::ops::Range;

/// A row's number along z, and along y.
pub(super) type StripKey = [i64; 2];

/// A number in the order of the keys, which compares without a branch.
#[inline(always)]
pub(super) fn sort_key([z, y]: StripKey) -> i128 {
    i128::from(z) << 64 | i128::from((y ^ i64::MIN) as u64)
}

/// Gives each position its row.
#[derive(Clone, Copy)]
pub(super) struct StripGrid {
    rows_per_length: f64,
}

impl StripGrid {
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
    pub fn key(self, [_, y, z]: Point) -> StripKey {
        [self.number(z), self.number(y)]
    }
}

/// Ascending numbers, each with a range of something else.
#[derive(Default)]
struct Tier {
    numbers: Vec<i64>,
    /// Where each range starts, and then where the last one ends.
    starts: Vec<u32>,
}

impl Tier {
    fn clear(&mut self, room: usize) -> Result {
        self.numbers.clear();
        self.starts.clear();
        self.numbers.shrink_to(2 * room);
        self.starts.shrink_to(2 * room + 1);
        self.numbers.try_reserve(room)?;
        self.starts.try_reserve(room + 1)?;
        self.starts.push(0);
        Ok(())
    }

    /// The borders of the ranges of those `among` the numbers that are from `low` to `high`.
    #[inline(always)]
    fn between(&self, among: Range<usize>, low: i64, high: i64) -> &[u32] {
        let numbers = &self.numbers[among.clone()];
        let first = count_below(numbers, low);
        let count = numbers[first..].iter().take_while(|&&number| number <= high).count();
        &self.starts[among.start + first..][..=count]
    }
}

/// The numbers are distinct and ascend, so only the gaps among them leave anything to search.
#[inline(always)]
fn count_below(numbers: &[i64], bar: i64) -> usize {
    let (Some(&first), Some(&last)) = (numbers.first(), numbers.last()) else { return 0 };
    let len = numbers.len() as i64;
    let most = bar.saturating_sub(first).clamp(0, len) as usize;
    let least = (len - 1 - last.saturating_sub(bar).clamp(-1, len - 1)) as usize;
    least + numbers[least..most].partition_point(|&number| number < bar)
}

#[derive(Default)]
pub(super) struct Strips {
    /// A *plane* is the rows that have one number along z.
    planes: Tier,
    /// Each row's number along y, and its slots.
    rows: Tier,
}

impl Strips {
    /// Replaces all rows with these, which ascend. Each comes with the slot after its last.
    pub fn fill(&mut self, rows: impl Iterator<Item = (StripKey, u32)> + Clone) -> Result {
        let count = |(planes, rows, last), ([z, _], _): (StripKey, u32)| {
            (planes + usize::from(last != Some(z)), rows + 1, Some(z))
        };
        let (plane_count, row_count, _) = rows.clone().fold((0, 0, None), count);
        self.planes.clear(plane_count)?;
        self.rows.clear(row_count)?;
        for ([z, y], end) in rows {
            if self.planes.numbers.last() == Some(&z) {
                self.planes.starts.pop();
            } else {
                self.planes.numbers.push(z);
            }
            self.rows.numbers.push(y);
            self.rows.starts.push(end);
            self.planes.starts.push(self.rows.numbers.len() as u32);
        }
        Ok(())
    }

    pub fn slots(&self) -> usize {
        self.rows.starts.last().map_or(0, |&end| end as usize)
    }

    /// For each plane, the slots at which its rows from `low` to `high` start and end.
    #[inline(always)]
    pub fn between(&self, low: StripKey, high: StripKey) -> impl Iterator<Item = &[u32]> {
        let planes = self.planes.between(0..self.planes.numbers.len(), low[0], high[0]);
        planes.windows(2).map(
            #[inline(always)]
            move |rows| self.rows.between(rows[0] as usize..rows[1] as usize, low[1], high[1]),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn number() -> impl Strategy<Value = i64> {
        prop_oneof![8 => -12..12i64, 1 => Just(i64::MIN), 1 => Just(i64::MAX)]
    }

    proptest! {
        #[test]
        fn the_shortened_search_finds_what_a_count_finds(
            numbers in prop::collection::btree_set(number(), 0..20),
            bar in number(),
        ) {
            let below = numbers.range(..bar).count();
            prop_assert_eq!(super::count_below(&Vec::from_iter(numbers), bar), below);
        }
    }
}
