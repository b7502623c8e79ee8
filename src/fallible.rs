//! Lists whose length the user decides. Where `collect` would abort the host, these give an error.

use crate::Result;

/// Collects as many items as the iterator says that it has.
pub(crate) fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(items.len())?;
    list.extend(items);
    Ok(list)
}

/// Makes a list of `len` default values, in the memory that it has if that is enough.
pub(crate) fn refill<T: Clone + Default>(list: &mut Vec<T>, len: usize) -> Result {
    list.clear();
    list.try_reserve(len)?;
    list.resize(len, T::default());
    Ok(())
}

#[inline]
pub(crate) fn try_push<T>(list: &mut Vec<T>, item: T) -> Result {
    list.try_reserve(1)?;
    list.push(item);
    Ok(())
}
