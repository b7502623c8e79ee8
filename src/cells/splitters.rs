//! Divides keys into ranges that hold about equally many, so that workers can sort them side by
//! side. A *splitter* is the least key of a range.

use crate::Result;
use crate::fallible::{try_collect, try_push};
use crate::random::mix;

/// More would make the ranges more even, but the samples are taken and sorted on one thread.
const SAMPLES_PER_RANGE: usize = 4;

/// The ascending splitters of at most so many ranges, without that of the first. The keys are in
/// lists of these `lengths`, and `key_at(list, index)` reads one.
pub(super) fn choose_splitters<K: Ord + Copy>(
    ranges: usize,
    lengths: impl Iterator<Item = usize> + Clone,
    key_at: impl Fn(usize, usize) -> K,
) -> Result<Vec<K>> {
    let mut samples = Vec::new();
    if ranges <= 1 {
        return Ok(samples);
    }
    let step = lengths.clone().sum::<usize>().div_ceil(ranges * SAMPLES_PER_RANGE).max(1);
    // One key is taken from each stretch of `step` keys, as if all lists were one. Its place there
    // is scattered, since lists that are alike would otherwise all be sampled at the same places.
    let places = (0..).map(|stretch| stretch * step + mix(stretch as u64) as usize % step);
    let mut places = places.peekable();
    let mut start = 0;
    for (list, length) in lengths.enumerate() {
        while let Some(place) = places.next_if(|&place| place < start + length) {
            try_push(&mut samples, key_at(list, place - start))?;
        }
        start += length;
    }
    samples.sort_unstable();
    let mut splitters = try_collect(samples.into_iter().step_by(SAMPLES_PER_RANGE).skip(1))?;
    splitters.dedup();
    Ok(splitters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_that_are_alike_are_divided_evenly() {
        let splitters = choose_splitters(16, [1000; 64].into_iter(), |_, index| index).unwrap();
        assert_eq!(splitters.len(), 15);
        let bounds = [&[0][..], &splitters, &[1000]].concat();
        assert!(bounds.windows(2).all(|range| range[1] - range[0] < 200), "{bounds:?}");
    }

    #[test]
    fn the_ends_of_short_lists_are_not_favoured() {
        let splitters = choose_splitters(128, [100; 9999].into_iter(), |list, index| (index, list));
        let splitters = splitters.unwrap();
        let (middle, _) = splitters[splitters.len() / 2];
        assert!((40..60).contains(&middle), "{middle}");
    }

    #[test]
    fn equal_keys_and_empty_lists_give_no_more_ranges_than_there_are_keys() {
        assert_eq!(choose_splitters(8, [0, 500, 0].into_iter(), |_, _| 7).unwrap(), [7]);
        assert_eq!(choose_splitters(8, [0, 0].into_iter(), |_, _| 7).unwrap(), [0; 0]);
    }
}
