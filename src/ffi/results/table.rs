//! Tables.

use super::arrow::Stream;
use super::selection::{read_selection, wg_selection};
use crate::Result;
use crate::error::require;
use crate::ffi::cells::{code_of_element, wg_scalar, wg_space};
use crate::ffi::handle::{self, Handle};
use crate::ffi::pointer::{output, path as to_path};
use crate::ffi::status::{c_string, guard, wg_status};
use crate::output::{Column, Element, Table, write_csv, write_parquet};
use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

/// A copy of some results, in named columns. It never changes, needs neither its space nor its
/// World, and can be used on any threads at once.
pub struct wg_table;

impl Handle for wg_table {
    type Object = HeldTable;
    const NAME: &str = "wg_table";
}

pub(in crate::ffi) struct HeldTable {
    table: Arc<Table>,
    /// For each column, its name and then its labels.
    texts: Vec<Vec<CString>>,
}

/// One column of a table. Its pointers are valid for as long as the table.
#[repr(C)]
pub struct wg_column {
    /// Unique in its table.
    pub name: *const c_char,
    /// What its values are made of.
    pub scalar: wg_scalar,
    /// If not 0, each is a `WG_U8` that stands for false or true.
    pub is_bool: u32,
    /// If each value is a list, the length of the lists. Otherwise 0.
    pub list_length: usize,
    /// The values, row after row. Those that are absent are 0.
    pub values: *const c_void,
    /// If values may be absent, 1 for each row that has one and 0 for each other. Otherwise null.
    pub presence: *const u8,
    /// If not 0, each value is the number of one of this many labels.
    pub label_count: usize,
}

/// Sets `*table` to a handle for what `make` gives, or else to null. `make` is called even if there is
/// no such place, and gets that error, since other ranks may be waiting.
pub(super) unsafe fn give_table(
    table: *mut *mut wg_table,
    make: impl FnOnce(Result) -> Result<Table>,
) -> Result {
    // SAFETY: promised by the caller.
    let place = unsafe { output(table, "table") }.map(|place| place.write(std::ptr::null_mut()));
    let table = Arc::new(make(place.as_ref().map(drop).map_err(Clone::clone))?);
    let texts = |column: &Column| {
        let heading = column.heading();
        [&heading.name].into_iter().chain(&heading.labels).map(|text| c_string(text)).collect()
    };
    let texts = table.columns().iter().map(texts).collect();
    *place? = handle::insert(HeldTable { table, texts })?;
    Ok(())
}

/// Sets `*table` to a copy of some of the space's results, which the caller must destroy. `selection`
/// may be null. Call it between ticks. On several ranks all call it: rank 0 gets all rows, the others
/// get none, and no entity moves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_space_table(
    space: *const wg_space,
    selection: *const wg_selection,
    table: *mut *mut wg_table,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        give_table(table, |place| {
            handle::get(space)?.table_or_refuse(place.and_then(|()| read_selection(selection)))
        })
    })
}

/// Sets `*rows` and `*columns` to how many it has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_table_size(
    table: *const wg_table,
    rows: *mut usize,
    columns: *mut usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let held = handle::get(table)?;
        output(rows, "rows")?.write(held.table.rows());
        output(columns, "columns")?.write(held.texts.len());
        Ok(())
    })
}

fn check_column(held: &HeldTable, number: usize) -> Result {
    let count = held.texts.len();
    require!(number < count, "there is no column {number}: the table has {count}");
    Ok(())
}

/// Sets `*column` to the column with this number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_table_column(
    table: *const wg_table,
    number: usize,
    column: *mut wg_column,
) -> wg_status {
    guard(|| {
        let held = handle::get(table)?;
        check_column(&held, number)?;
        let own = &held.table.columns()[number];
        let heading = own.heading();
        // SAFETY: promised by the caller.
        unsafe { output(column, "column") }?.write(wg_column {
            name: held.texts[number][0].as_ptr(),
            scalar: code_of_element(heading.element),
            is_bool: (heading.element == Element::Bool).into(),
            list_length: heading.list_length.unwrap_or(0),
            values: own.values::<u8>().as_ptr().cast(),
            presence: own.presence().map_or(std::ptr::null(), <[u8]>::as_ptr),
            label_count: heading.labels.len(),
        });
        Ok(())
    })
}

/// Sets `*text` to one of a column's labels. It is valid for as long as the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_table_label(
    table: *const wg_table,
    column: usize,
    label: usize,
    text: *mut *const c_char,
) -> wg_status {
    guard(|| {
        let held = handle::get(table)?;
        check_column(&held, column)?;
        let labels = &held.texts[column][1..];
        require!(
            label < labels.len(),
            "there is no label {label}: the column has {}",
            labels.len()
        );
        // SAFETY: promised by the caller.
        unsafe { output(text, "text") }?.write(labels[label].as_ptr());
        Ok(())
    })
}

/// Fills in `stream`, which is a `struct ArrowArrayStream` of the Arrow C data interface. The caller
/// must release it. It shares the table's memory, and stays valid if the table is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_table_export(table: *const wg_table, stream: *mut c_void) -> wg_status {
    guard(|| {
        let held = handle::get(table)?;
        // SAFETY: promised by the caller.
        unsafe { output(stream.cast(), "stream") }?.write(Stream::of_table(&held.table)?);
        Ok(())
    })
}

/// Writes the table to one Parquet file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_table_write_parquet(
    table: *const wg_table,
    path: *const c_char,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| write_parquet(&handle::get(table)?.table, unsafe { to_path(path) }?))
}

/// Writes the table to one CSV file, whose first line has the names of the columns. A float has the
/// fewest digits that read back as the same number. A column of lists becomes the columns `name[0]`,
/// `name[1]` and so on, and an absent value is left empty. A name that a spreadsheet would take for a
/// formula gets an apostrophe before it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_table_write_csv(
    table: *const wg_table,
    path: *const c_char,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| write_csv(&handle::get(table)?.table, unsafe { to_path(path) }?))
}

/// Ends the handle. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wg_table_destroy(table: *mut wg_table) -> wg_status {
    guard(|| if table.is_null() { Ok(()) } else { handle::get(table).map(|held| held.remove()) })
}
