//! Loops that use the workers if there is a driver. There is none when links are updated between
//! ticks.

use crate::Result;
use crate::fallible::try_collect;
use crate::world::Driver;

/// A loop over a long list hands out this many of its items at a time.
pub(super) const CHUNK: usize = 1 << 14;

/// Calls `body(index, item)` for every item.
#[track_caller]
pub(super) fn for_each<T: Send>(
    driver: Option<&Driver>,
    items: &mut [T],
    body: impl Fn(usize, &mut T) -> Result + Sync,
) -> Result {
    match driver {
        Some(driver) if items.len() > 1 => driver.for_each(items, |_, at, item| body(at, item)),
        _ => items.iter_mut().enumerate().try_for_each(|(at, item)| body(at, item)),
    }
}

/// The list of `make(index)` for each index below `count`.
#[track_caller]
pub(super) fn make_all<T: Send>(
    driver: Option<&Driver>,
    count: usize,
    make: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut made = try_collect((0..count).map(|_| None))?;
    for_each(driver, &mut made, |index, place| make(index).map(|it| *place = Some(it)))?;
    try_collect(made.into_iter().flatten())
}

/// Calls `body(first, chunk)` for each chunk of a long list.
#[track_caller]
pub(super) fn for_each_chunk<T: Send>(
    driver: Option<&Driver>,
    items: &mut [T],
    body: impl Fn(usize, &mut [T]) + Sync,
) -> Result {
    for_each(driver, &mut try_collect(items.chunks_mut(CHUNK))?, |number, chunk| {
        body(number * CHUNK, chunk);
        Ok(())
    })
}
