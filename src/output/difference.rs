//! Finds where two tables with the same headings first differ.

use super::column::Column;
use super::element::{Element, by_element};
use super::table::Table;

/// What differs, as in `"heat" of id 17`, and what it is in each of the two tables.
pub(crate) fn first_difference(one: &Table, other: &Table) -> Option<(String, [String; 2])> {
    let rows = one.rows().min(other.rows());
    let first_in = |(own, others): (&Column, &Column)| {
        let differs = |&row: &usize| own.slices_of(row..row + 1) != others.slices_of(row..row + 1);
        (own.slices_of(0..rows) != others.slices_of(0..rows)).then(|| (0..rows).find(differs))?
    };
    let columns = one.columns().iter().zip(other.columns()).map(first_in);
    let found = columns.zip(0..).filter_map(|(row, column)| Some((row?, column))).min();
    let key_name = &one.columns()[0].heading().name;
    match found {
        Some((row, column)) if column > 0 => {
            let name = &one.columns()[column].heading().name;
            let values = [one, other].map(|table| shown(&table.columns()[column], row));
            Some((format!("{name:?} of {key_name} {}", one.keys()[row]), values))
        }
        _ => {
            // Up to this row both have the same keys. The lower key in it is missing from the other.
            let row = found.map_or(rows, |(row, _)| row);
            let keys = [one, other].map(|table| table.keys().get(row).copied());
            let lower = keys.into_iter().flatten().min()?;
            let words = keys.map(|key| if key == Some(lower) { "there" } else { "missing" }.into());
            Some((format!("a row of {key_name} {lower}"), words))
        }
    }
}

fn shown(column: &Column, row: usize) -> String {
    let heading = column.heading();
    let elements = row * heading.elements()..(row + 1) * heading.elements();
    if !heading.labels.is_empty() {
        return format!("{:?}", heading.labels[column.values::<i16>()[row] as usize]);
    }
    by_element!(T = heading.element => match &column.values::<T>()[elements] {
        [number] => format!("{number:?}"),
        list => format!("{list:?}"),
    })
}
