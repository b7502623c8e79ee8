//! Tables as text, with commas between the values.

use super::column::{Column, Heading};
use super::element::{Element, by_element};
use super::table::Table;
use crate::host_io::{Output, unwritable};
use crate::{Result, float_mode};
use std::io::{self, Write};
use std::path::Path;

/// Writes a table to one CSV file, whose first line has the names of the columns.
///
/// A float has the fewest digits that read back as the same number. A column of lists becomes the
/// columns `name[0]`, `name[1]` and so on, and an absent value is left empty. A name that a
/// spreadsheet would take for a formula gets an apostrophe before it.
pub fn write_csv(table: &Table, path: impl AsRef<Path>) -> Result {
    let _mode = float_mode::plain();
    write_file(table, path.as_ref()).map_err(|error| unwritable(path.as_ref(), &error))
}

fn write_file(table: &Table, path: &Path) -> io::Result<()> {
    let mut file = csv::Writer::from_writer(Output::create(path)?);
    file.write_record(table.headings().flat_map(names_of))?;
    let mut text = Vec::new();
    for row in 0..table.rows() {
        for column in table.columns() {
            let elements = column.heading().elements();
            for index in row * elements..(row + 1) * elements {
                text.clear();
                if column.presence().is_none_or(|presence| presence[row] != 0) {
                    write_element(&mut text, column, index)?;
                }
                file.write_field(&text)?;
            }
        }
        // An empty record ends the line that the fields have begun.
        file.write_record(None::<&[u8]>)?;
    }
    file.flush()
}

fn names_of(Heading { name, list_length, .. }: Heading) -> Vec<String> {
    let name = format!("{}{name}", text_mark(&name));
    match list_length {
        None => vec![name],
        Some(length) => (0..length).map(|index| format!("{name}[{index}]")).collect(),
    }
}

/// What must stand before some text, so that a spreadsheet does not run it as a formula. Text that
/// begins with the mark gets it too, so a reader can always take one off.
fn text_mark(text: &str) -> &'static str {
    if text.trim_start().starts_with(['=', '+', '-', '@', '\'']) { "'" } else { "" }
}

fn write_element(text: &mut Vec<u8>, column: &Column, index: usize) -> io::Result<()> {
    let Heading { element, labels, .. } = column.heading();
    if !labels.is_empty() {
        let label = &labels[column.values::<i16>()[index] as usize];
        write!(text, "{}{label}", text_mark(label))
    } else if *element == Element::Bool {
        write!(text, "{}", column.values::<u8>()[index] != 0)
    } else {
        by_element!(T = *element => write!(text, "{:?}", column.values::<T>()[index]))
    }
}
