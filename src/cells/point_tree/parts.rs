//! Divides points into *parts*: boxes that do not overlap, and hold about equally many.
//!
//! The cuts between the parts are chosen from a small sample, so that all the rest can be done on
//! every worker at once.

use super::for_each;
use crate::Result;
use crate::cells::geometry::{Bounds, Point};
use crate::fallible::{lengthen, refill, try_collect, try_filled};
use crate::world::Driver;
use std::ops::Range;

/// The mean size of a part is at most this. It then fits in the cache, and is unlikely to need more
/// than four levels of nodes.
const LARGEST_PART: usize = 24_576;
/// Parts that are smaller than this are not worth another worker.
const SMALLEST_PART: usize = 1024;
const SAMPLES_PER_PART: usize = 64;
/// Each part looks into every chunk, so their number has a bound.
const MOST_CHUNKS: usize = 256;

/// A plane that cuts a box in two. Points on it belong to the upper half.
#[derive(Clone, Copy, Default)]
struct Cut {
    axis: usize,
    at: f64,
}

/// Points with adjacent numbers, which one worker sorts by part.
#[derive(Default)]
struct Chunk {
    points: Range<usize>,
    /// The points' numbers, by part.
    numbers: Vec<u32>,
    /// Where each part begins among those, and then where the last one ends.
    starts: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Parts {
    count: usize,
    chunks: Vec<Chunk>,
}

impl Parts {
    /// Divides the points that `point_at` gives for the numbers below `points`.
    pub fn divide(
        &mut self,
        driver: Option<&Driver>,
        points: usize,
        point_at: &(impl Fn(usize) -> Point + Sync),
    ) -> Result {
        let workers = driver.map_or(1, Driver::loop_workers);
        let for_workers = (2 * workers - 1).min(points / SMALLEST_PART);
        let parts = points.div_ceil(LARGEST_PART).max(for_workers).next_power_of_two();
        self.count = parts;
        // Cut 1 halves everything, and the cuts 2n and 2n + 1 halve the halves of cut n.
        let mut cuts = try_filled(Cut::default(), parts)?;
        if parts > 1 {
            let mut sample = try_collect(spread(points, parts * SAMPLES_PER_PART).map(point_at))?;
            choose_cuts(&mut sample, &mut cuts, 1);
        }

        let chunks = parts.min(MOST_CHUNKS);
        self.chunks.resize_with(chunks, Chunk::default);
        for (number, chunk) in self.chunks.iter_mut().enumerate() {
            chunk.points = points * number / chunks..points * (number + 1) / chunks;
        }
        for_each(driver, &mut self.chunks, |_, chunk| chunk.sort(&cuts, point_at))
    }

    /// It is a power of two. Parts that follow each other lie together, as the leaves of a k-d tree
    /// do.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The numbers of one part's points, in some pieces.
    pub fn numbers_in(&self, part: usize) -> impl Iterator<Item = &[u32]> + Clone {
        self.chunks.iter().map(move |Chunk { numbers, starts, .. }| {
            &numbers[starts[part] as usize..starts[part + 1] as usize]
        })
    }
}

/// One number from each of `count` equal stretches of `0..points`. Its place in the stretch varies,
/// or it could always be the same column of a lattice.
fn spread(points: usize, count: usize) -> impl Iterator<Item = usize> {
    let stretch = points / count;
    let scrambled = |number: usize| (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (0..count).map(move |number| points * number / count + scrambled(number) as usize % stretch)
}

/// Halves the sample along its longest side, and then each of the halves.
fn choose_cuts(sample: &mut [Point], cuts: &mut [Cut], number: usize) {
    if number >= cuts.len() {
        return;
    }
    let boxes = sample.iter().copied().map(Bounds::of_point);
    let Bounds { min, max } = boxes.fold(Bounds::of_point(sample[0]), Bounds::union);
    let side = |axis: &usize| max[*axis] - min[*axis];
    let axis = (0..3).max_by(|a, b| side(a).total_cmp(&side(b))).unwrap_or(0);
    let half = sample.len() / 2;
    let (_, median, _) = sample.select_nth_unstable_by(half, |a, b| a[axis].total_cmp(&b[axis]));
    cuts[number] = Cut { axis, at: median[axis] };
    let (lower, upper) = sample.split_at_mut(half);
    choose_cuts(lower, cuts, 2 * number);
    choose_cuts(upper, cuts, 2 * number + 1);
}

impl Chunk {
    fn sort(&mut self, cuts: &[Cut], point_at: impl Fn(usize) -> Point) -> Result {
        let parts = cuts.len();
        let part_of = |number: usize| {
            let point = point_at(number);
            let mut cut = 1;
            for _ in 0..parts.ilog2() {
                let Cut { axis, at } = cuts[cut];
                cut = 2 * cut + usize::from(point[axis] >= at);
            }
            (cut - parts) as u32
        };
        let part_of_each = try_collect(self.points.clone().map(part_of))?;

        // This is a counting sort. Each part's count becomes its end, and is then lowered to its
        // start.
        refill(&mut self.starts, parts + 1)?;
        lengthen(&mut self.numbers, self.points.len())?;
        let (starts, numbers) = (&mut self.starts[..], &mut self.numbers[..]);
        part_of_each.iter().for_each(|&part| starts[part as usize] += 1);
        (0..parts).for_each(|part| starts[part + 1] += starts[part]);
        for (&part, number) in part_of_each.iter().zip(self.points.clone()).rev() {
            starts[part as usize] -= 1;
            numbers[starts[part as usize] as usize] = number as u32;
        }
        Ok(())
    }
}
