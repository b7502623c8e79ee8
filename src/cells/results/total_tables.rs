//! The two tables of totals: the history that the host asks for, and the log of a recording.

use super::selection::Selection;
use crate::Result;
use crate::cells::effects::{History, Total};
use crate::fallible::{try_collect, try_extend_from_slice};
use crate::output::{Input, Shape, Table, TableBuilder};
use bytemuck::cast_slice;

const WORD: usize = size_of::<u64>();

/// The names of the parts of a [`Total`], in order, and their types.
const PARTS_OF_A_TOTAL: [(&str, &str); 4] =
    [("sum", "f64"), ("min", "f64"), ("max", "f64"), ("count", "u64")];

/// One row for each tick up to the last, with columns for each name. It has at most `most_rows`.
pub(super) fn history(
    history: &History,
    (last_tick, most_rows): (u64, usize),
    selection: &Selection,
) -> Result<Table> {
    let named = history.lists().map(|(name, totals)| (Input::scalar(name, "f64"), totals));
    let (sums, lists) = selection.choose("named total", named.collect())?;
    let longest = lists.iter().map(|totals| totals.len()).max().unwrap_or(0);
    let mut inputs = Vec::new();
    for (sum, totals) in sums.iter().zip(&lists) {
        for (part, scalar) in PARTS_OF_A_TOTAL {
            let name =
                if part == "sum" { sum.name().into() } else { format!("{}.{part}", sum.name()) };
            inputs.push(Input::scalar(&name, scalar).absent_if(totals.len() < longest));
        }
    }
    let shape = Shape::new(vec![Input::scalar("tick", "i64")], inputs, &[]);
    let rows = longest.min(most_rows);
    let ticks = try_collect(last_tick + 1 - rows as u64..last_tick + 1)?;
    let mut builder = TableBuilder::new(&shape, &ticks)?;
    builder.put(0, 0..rows, cast_slice(&ticks), WORD);
    for (totals, first_input) in lists.iter().zip((1..).step_by(PARTS_OF_A_TOTAL.len())) {
        let totals = &totals[totals.len().saturating_sub(rows)..];
        put_totals(&mut builder, first_input, rows - totals.len(), totals);
    }
    Ok(builder.finish())
}

fn put_totals(builder: &mut TableBuilder, first_input: usize, first_row: usize, totals: &[Total]) {
    for part in 0..PARTS_OF_A_TOTAL.len() {
        let values = cast_slice::<Total, u8>(totals).get(part * WORD..).unwrap_or_default();
        builder.put(
            first_input + part,
            first_row..first_row + totals.len(),
            values,
            size_of::<Total>(),
        );
    }
}

/// Totals with one row each, as a recording has them. A model can add to a new total in any tick,
/// and the columns stay the same.
#[derive(Default)]
pub(super) struct TotalRows {
    ticks: Vec<u64>,
    numbers: Vec<i16>,
    totals: Vec<Total>,
}

impl TotalRows {
    /// Adds the totals that have a name, and those others that have been added to.
    pub fn add(&mut self, tick: u64, totals: &[Total], named: usize) -> Result {
        for number in 0..totals.len().max(named) {
            let total = totals.get(number).copied().unwrap_or_default();
            if number < named || total.count > 0 {
                try_extend_from_slice(&mut self.ticks, &[tick])?;
                try_extend_from_slice(&mut self.numbers, &[number as i16])?;
                try_extend_from_slice(&mut self.totals, &[total])?;
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.totals[..])
    }

    /// A total without a name is called by its number.
    pub fn take_table(&mut self, names: &[String]) -> Result<Table> {
        let Self { ticks, numbers, totals } = std::mem::take(self);
        let label =
            |number: usize| names.get(number).cloned().unwrap_or_else(|| number.to_string());
        let labels = (0..=numbers.iter().max().copied().unwrap_or(0) as usize).map(label).collect();
        let mut own = vec![Input::scalar("tick", "i64"), Input::labelled("total", labels)];
        own.extend(PARTS_OF_A_TOTAL.map(|(part, scalar)| Input::scalar(part, scalar)));
        let shape = Shape::new(own, Vec::new(), &[]);
        let mut builder = TableBuilder::new(&shape, &ticks)?;
        builder.put(0, 0..ticks.len(), cast_slice(&ticks), WORD);
        builder.put(1, 0..ticks.len(), cast_slice(&numbers), size_of::<i16>());
        put_totals(&mut builder, 2, 0, &totals);
        Ok(builder.finish())
    }
}
