//! A stable sort that asks for its scratch memory without aborting.

use crate::Result;
use std::cmp::Ordering;

/// As `sort_by`, which is stable and fast on sorted runs, but which allocates for a long list.
#[inline]
pub(crate) fn try_sort_by<T: Copy>(
    list: &mut [T],
    compare: impl Fn(&T, &T) -> Ordering + Copy,
) -> Result {
    if sorts_on_the_stack(list) {
        list.sort_by(compare);
        return Ok(());
    }
    let mut scratch = Vec::new();
    scratch.try_reserve_exact(list.len() / 2)?;
    merge_sort(list, &mut scratch, compare);
    Ok(())
}

fn sorts_on_the_stack<T>(list: &[T]) -> bool {
    size_of_val(list) <= 4096
}

/// `left` has room for half of the list.
fn merge_sort<T: Copy>(
    list: &mut [T],
    left: &mut Vec<T>,
    compare: impl Fn(&T, &T) -> Ordering + Copy,
) {
    if sorts_on_the_stack(list) {
        return list.sort_by(compare);
    }
    let middle = list.len() / 2;
    merge_sort(&mut list[..middle], left, compare);
    merge_sort(&mut list[middle..], left, compare);
    // What belongs before the whole right half is in its place already.
    let settled = list[..middle].partition_point(|item| compare(item, &list[middle]).is_le());
    left.clear();
    left.extend_from_slice(&list[settled..middle]);
    let (mut from_left, mut from_right) = (0, middle);
    while from_left < left.len() && from_right < list.len() {
        let takes_right = compare(&list[from_right], &left[from_left]).is_lt();
        let next = if takes_right { list[from_right] } else { left[from_left] };
        list[settled + from_left + from_right - middle] = next;
        from_right += usize::from(takes_right);
        from_left += usize::from(!takes_right);
    }
    list[settled + from_left + from_right - middle..from_right].copy_from_slice(&left[from_left..]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn the_sort_agrees_with_the_standard_one(keys in prop::collection::vec(0..300_u32, 0..1500)) {
            let mut list = Vec::from_iter(keys.into_iter().enumerate());
            let mut expected = list.clone();
            expected.sort_by_key(|item| item.1);
            super::try_sort_by(&mut list, |a, b| a.1.cmp(&b.1)).unwrap();
            prop_assert_eq!(list, expected);
        }
    }
}
