//! A loop over tables that fetches each while the one before is worked on.
//!
//! A small table's columns end before the processor has begun to fetch ahead in them.

use super::Table;
use crate::Result;
use crate::advice::prefetch_start;
use crate::world::{Disjoint, Driver};

/// The columns of a table that are fetched, so that very many fields cannot flush the cache.
const COLUMNS: usize = 16;

/// As [`Driver::for_each`], for items that each have a table.
#[track_caller]
pub(crate) fn for_each_table<T: Send>(
    driver: &Driver,
    items: &mut [T],
    table_of: impl Fn(&T) -> &Table + Sync,
    body: impl Fn(u32, &mut T) -> Result + Sync,
) -> Result {
    let (count, items) = (items.len(), Disjoint::new(items));
    driver.parallel_for(count, |worker, range| {
        // SAFETY: a loop hands out each index once.
        let mut rest = unsafe { items.slice_mut(range.start, range.len()) };
        while let Some(item) = rest.split_off_first_mut() {
            let columns = |ahead: usize| rest.get(ahead).map_or(&[][..], |t| table_of(t).columns());
            prefetch_start(columns(1));
            columns(0)
                .iter()
                .take(COLUMNS)
                .for_each(|column| prefetch_start(column.values::<u8>()));
            body(worker, item)?;
        }
        Ok(())
    })
}
