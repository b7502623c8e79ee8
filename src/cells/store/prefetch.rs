//! A parallel loop that fetches each table into the cache while it works on the one before.
//!
//! The processor does not do that by itself, because a small table's columns end before it has
//! noticed that they are read in order.

use super::table::Table;
use crate::Result;
use crate::advice::prefetch_start;
use crate::world::{Disjoint, Driver};

/// Only this many columns are fetched, so that very many fields cannot flush the cache.
const COLUMNS: usize = 16;

/// As [`Driver::for_each`], for items that each have a table.
#[track_caller]
pub(crate) fn for_each_table<T: Send>(
    driver: &Driver,
    items: &mut [T],
    table_of: impl Fn(&T) -> &Table + Sync,
    body: impl Fn(u32, &mut T) -> Result + Sync,
) -> Result {
    let count = items.len();
    let items = Disjoint::new(items);
    driver.parallel_for(count, |worker, range| {
        // SAFETY: a loop hands out each index once.
        let mut rest = unsafe { items.slice_mut(range.start, range.len()) };
        while let Some(item) = rest.split_off_first_mut() {
            // The list of a table's columns must be in the cache before their values can be asked
            // for.
            if let Some(after_next) = rest.get(1) {
                prefetch_start(table_of(after_next).columns());
            }
            if let Some(next) = rest.first() {
                for column in table_of(next).columns().iter().take(COLUMNS) {
                    prefetch_start(column.values::<u8>());
                }
            }
            body(worker, item)?;
        }
        Ok(())
    })
}
