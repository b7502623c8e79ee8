//! Makes a table from values that lie in any order.

use super::order::places_of;
use super::shape::Shape;
use super::table::Table;
use crate::Result;
use std::ops::Range;

/// The rows are known by their places in the list of keys that it was made with. They come out in
/// the order of those keys.
pub(crate) struct TableBuilder<'a> {
    shape: &'a Shape,
    /// Where each row goes.
    places: Vec<u32>,
    table: Table,
}

impl<'a> TableBuilder<'a> {
    pub fn new(shape: &'a Shape, keys: &[u64]) -> Result<Self> {
        let places = places_of(keys)?;
        Ok(Self { shape, places, table: Table::zeroed(shape.headings(), keys.len())? })
    }

    /// Gives some rows their values of one input. In `values` those begin `stride` bytes apart, so
    /// a stride of 0 gives all of them the same. What is never given is 0, or absent if it may be.
    pub fn put(&mut self, input: usize, rows: Range<usize>, values: &[u8], stride: usize) {
        let places = &self.places[rows];
        for (column, runs) in self.shape.columns_of(input) {
            let (target, presence) = self.table.column_mut(column).slices_mut();
            scatter(places, (values, stride), runs, target);
            if !presence.is_empty() {
                places.iter().for_each(|&place| presence[place as usize] = 1);
            }
        }
    }

    pub fn finish(self) -> Table {
        self.table
    }
}

/// A copy of a table, in the order of its keys.
pub(super) fn sorted(table: &Table) -> Result<Table> {
    let places = places_of(table.keys())?;
    let mut sorted = Table::zeroed(table.headings(), table.rows())?;
    for (number, column) in table.columns().iter().enumerate() {
        let (target, presence) = sorted.column_mut(number).slices_mut();
        let whole = 0..column.heading().bytes();
        scatter(&places, (column.values(), whole.end), std::slice::from_ref(&whole), target);
        for (&place, &is_present) in places.iter().zip(column.presence().unwrap_or_default()) {
            presence[place as usize] = is_present;
        }
    }
    Ok(sorted)
}

/// Copies the `runs` of each value, end to end, to that value's place in `target`.
fn scatter(places: &[u32], source: (&[u8], usize), runs: &[Range<usize>], target: &mut [u8]) {
    let (values, stride) = source;
    match runs {
        _ if places.is_empty() => {}
        [run] if run.len() == 8 => {
            scatter_numbers::<8>(places, &values[run.start..], stride, target)
        }
        [run] if run.len() == 4 => {
            scatter_numbers::<4>(places, &values[run.start..], stride, target)
        }
        [run] if run.len() == 2 => {
            scatter_numbers::<2>(places, &values[run.start..], stride, target)
        }
        [run] if run.len() == 1 => {
            scatter_numbers::<1>(places, &values[run.start..], stride, target)
        }
        _ => {
            let width: usize = runs.iter().map(Range::len).sum();
            for (row, &place) in places.iter().enumerate() {
                let (value, mut at) = (&values[row * stride..], place as usize * width);
                for run in runs {
                    target[at..at + run.len()].copy_from_slice(&value[run.clone()]);
                    at += run.len();
                }
            }
        }
    }
}

fn scatter_numbers<const N: usize>(
    places: &[u32],
    values: &[u8],
    stride: usize,
    target: &mut [u8],
) {
    let (target, _) = target.as_chunks_mut::<N>();
    for (row, &place) in places.iter().enumerate() {
        target[place as usize].copy_from_slice(&values[row * stride..][..N]);
    }
}
