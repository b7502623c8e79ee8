//! Collections whose size the user decides. Where Rust's own would abort the host, these give an
//! error.
//!
//! Boxes, strings and the nodes of a B-tree cannot be asked for in that way. They are small, so
//! code that makes some for each cell calls [`check_headroom`] instead.

mod decoding;
mod headroom;
mod sort;

pub(crate) use decoding::{List, deserialize_list};
pub(crate) use headroom::{CELL_BYTES, check_headroom, release_reserve};
pub(crate) use sort::try_sort_by;

use crate::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;

/// As `collect`. An iterator that knows its length gets exactly that much memory.
#[inline]
pub(crate) fn try_collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let (items, mut list) = (items.into_iter(), Vec::new());
    list.try_reserve_exact(items.size_hint().0)?;
    try_extend(&mut list, items).map(|()| list)
}

/// The same for items that can fail themselves.
pub(crate) fn try_collect_results<T>(items: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut list = Vec::new();
    items.into_iter().try_for_each(|item| try_push(&mut list, item?)).map(|()| list)
}

pub(crate) fn try_collect_set<T: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
) -> Result<FxHashSet<T>> {
    let mut set = FxHashSet::default();
    for item in items {
        set.try_reserve(1)?;
        set.insert(item);
    }
    Ok(set)
}

pub(crate) fn try_insert<K: Eq + Hash, V>(map: &mut FxHashMap<K, V>, key: K, value: V) -> Result {
    map.try_reserve(1)?;
    map.insert(key, value);
    Ok(())
}

/// After an error, the list may have some of the items.
#[inline]
pub(crate) fn try_extend<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Result {
    let mut items = items.into_iter();
    let (least, most) = items.size_hint();
    list.try_reserve(least)?;
    if most == Some(least) {
        list.extend(items);
        return Ok(());
    }
    items.try_for_each(|item| try_push(list, item))
}

pub(crate) fn try_extend_from_slice<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Result {
    list.try_reserve(items.len())?;
    list.extend_from_slice(items);
    Ok(())
}

/// As `vec![value; len]`.
pub(crate) fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    try_collect(std::iter::repeat_n(value, len))
}

/// Makes a list of `len` default values, in the memory that it has if that is enough.
pub(crate) fn refill<T: Clone + Default>(list: &mut Vec<T>, len: usize) -> Result {
    list.clear();
    list.try_reserve(len)?;
    list.resize(len, T::default());
    Ok(())
}

/// As `try_reserve`, for hot paths. It makes no call if there is room already.
#[inline(always)]
pub(crate) fn make_room<T>(list: &mut Vec<T>, more: usize) -> Result {
    #[cold]
    #[inline(never)]
    fn grow<T>(list: &mut Vec<T>, more: usize) -> Result {
        Ok(list.try_reserve(more)?)
    }
    if list.capacity() - list.len() < more { grow(list, more) } else { Ok(()) }
}

#[inline]
pub(crate) fn try_push<T>(list: &mut Vec<T>, item: T) -> Result {
    list.try_reserve(1)?;
    list.push(item);
    Ok(())
}
