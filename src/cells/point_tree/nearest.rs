//! Finds the points that are nearest to some centres, in three steps.
//!
//! 1. Each ball shrinks until it holds just enough of the points that lie around its centre in the
//!    tree. It then surely holds the nearest of all, and seldom many more.
//! 2. One walk finds all points in the balls.
//! 3. Those of each ball are ordered by distance, and then by id.

use super::lists::Lists;
use super::node::Leaf;
use super::tree::PointTree;
use super::walk::{Ball, Walker};
use crate::Result;
use crate::cells::simd::LANES;
use crate::fallible::{lengthen, refill, try_extend};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, mask32x8, mask64x8, u32x8};

/// Up to this many distances are ordered by comparing each with all others.
const FEW: usize = 8 * LANES;
/// The place of a ball that has lost its way down the tree.
const NOWHERE: u32 = u32::MAX;

/// Scratch memory for these searches.
#[derive(Default)]
pub(crate) struct NearestFinder {
    walker: Walker,
    /// The node that each ball has come to.
    places: Vec<u32>,
    /// The points in the balls, with their squared distances.
    found: Lists,
    distances: Vec<f64>,
    /// The bits of a squared distance, which sort as it does, with the point's id and number.
    keys: Vec<(u64, u64, u32)>,
}

impl NearestFinder {
    /// Makes a list for each of the first balls, and for at least one. It has the `wanted` points in
    /// the ball that are nearest to its centre, or all if there are fewer. They are ordered by
    /// distance, and then by their `ids`. The balls are left smaller.
    pub fn find(
        &mut self,
        level: Level,
        (tree, ids): (&PointTree, &[u64]),
        (balls, wanted): (&mut [Ball], usize),
        lists: &mut Lists,
    ) -> Result {
        dispatch!(level, simd => self.shrink(simd, tree, balls, wanted))?;
        dispatch!(level, simd => self.find_all(simd, tree, balls))?;
        dispatch!(level, simd => self.choose(simd, ids, wanted, lists))
    }

    #[inline(always)]
    fn shrink<S: Simd>(
        &mut self,
        simd: S,
        tree: &PointTree,
        balls: &mut [Ball],
        wanted: usize,
    ) -> Result {
        // Each ball goes to the nearest child on each level, down to a node of leaves.
        let (nodes, leaves) = (tree.nodes(), tree.leaves());
        refill(&mut self.places, balls.len())?;
        self.places.fill(tree.root());
        for _ in 1..tree.height() {
            for (place, ball) in self.places.iter_mut().zip(&*balls) {
                let Some(node) = nodes.get(*place as usize) else { continue };
                let gaps = node.squared_gaps(simd, &ball.centre);
                let least = gaps.reduce_min();
                let child =
                    node.children().start + gaps.simd_eq(least).to_bitmask().trailing_zeros();
                *place = if least < f64::INFINITY { child } else { NOWHERE };
            }
        }

        // The leaves before and after that node's own lie near it too.
        let spanned = (wanted / 2).max(LANES);
        for (&place, ball) in self.places.iter().zip(balls) {
            let Some(node) = nodes.get(place as usize) else { continue };
            let end = (node.children().end as usize + (spanned - LANES) / 2).min(leaves.len());
            let around = &leaves[end.saturating_sub(spanned)..end];
            let enough = match wanted {
                ..=8 => bound_from_lanes::<S, 2>(simd, around, ball, wanted),
                9..=24 => bound_from_lanes::<S, 4>(simd, around, ball, wanted),
                _ => bound_from_all(simd, around, ball, wanted, &mut self.distances)?,
            };
            ball.squared_radius = ball.squared_radius.min(enough);
        }
        Ok(())
    }

    #[inline(always)]
    fn find_all<S: Simd>(&mut self, simd: S, tree: &PointTree, balls: &[Ball]) -> Result {
        let served = self.walker.find_leaves::<S, false>(simd, tree, balls)?;
        let (pairs, count) = self.walker.pairs();
        let (numbers, ends) = self.found.overwrite(served, count * LANES)?;
        lengthen(&mut self.distances, count * LANES + FEW)?;
        let (leaves, all_distances) = (tree.leaves(), &mut self.distances[..]);
        let mut len = 0;
        for (number, leaf) in pairs {
            let (ball, leaf) = (&balls[number], &leaves[leaf]);
            let distances = leaf.squared_distances(simd, &ball.centre);
            let is_near = distances.simd_le(ball.squared_radius);
            let found = is_near.to_bitmask() & leaf.lanes_without(simd, ball.left_out);
            let chosen = distances.compress(mask64x8::from_bitmask(simd, found));
            chosen.store_slice(&mut all_distances[len..len + LANES]);
            let all = u32x8::from_slice(simd, &leaf.numbers);
            let chosen = all.compress(mask32x8::from_bitmask(simd, found));
            chosen.store_slice(&mut numbers[len..len + LANES]);
            len += found.count_ones() as usize;
            ends[number] = len;
        }
        self.found.close_gaps();
        Ok(())
    }

    #[inline(always)]
    fn choose<S: Simd>(
        &mut self,
        simd: S,
        ids: &[u64],
        wanted: usize,
        lists: &mut Lists,
    ) -> Result {
        let (chosen, ends) = lists.overwrite(self.found.count(), self.found.joined().len())?;
        let (mut start, mut len) = (0, 0);
        for (list, end) in ends.iter_mut().enumerate() {
            let found = (self.found.get(list), &self.distances[start..]);
            let to = &mut chosen[len..];
            let is_ordered = match found.0.len() {
                ..=16 => order_by_counting::<S, 2>(simd, found, to),
                17..=32 => order_by_counting::<S, 4>(simd, found, to),
                33..=FEW => order_by_counting::<S, 8>(simd, found, to),
                _ => false,
            };
            let kept = wanted.min(found.0.len());
            if !is_ordered {
                order_with_ids(found, ids, &mut self.keys, &mut to[..kept])?;
            }
            start += found.0.len();
            len += kept;
            *end = len;
        }
        Ok(())
    }
}

/// The squared distances to a leaf's points. That to the point which is left out is infinite.
#[inline(always)]
fn distances_to_others<S: Simd>(simd: S, leaf: &Leaf, ball: &Ball) -> f64x8<S> {
    let is_other = mask64x8::from_bitmask(simd, leaf.lanes_without(simd, ball.left_out));
    is_other.select(leaf.squared_distances(simd, &ball.centre), f64x8::splat(simd, f64::INFINITY))
}

/// A squared distance within which some leaves have `wanted` points. It looks only at the `KEPT`
/// nearest in each lane.
#[inline(always)]
fn bound_from_lanes<S: Simd, const KEPT: usize>(
    simd: S,
    leaves: &[Leaf],
    ball: &Ball,
    wanted: usize,
) -> f64 {
    let infinite = f64x8::splat(simd, f64::INFINITY);
    let mut nearest = [infinite; KEPT];
    for leaf in leaves {
        let mut distances = distances_to_others(simd, leaf, ball);
        for kept in &mut nearest {
            (*kept, distances) = (kept.min(distances), kept.max(distances));
        }
    }
    let mut values = [[0.0; LANES]; KEPT];
    for (vector, values) in nearest.iter().zip(&mut values) {
        vector.store_slice(values);
    }
    let mut counts = [f64x8::splat(simd, 0.0); KEPT];
    for &value in values.as_flattened() {
        for (vector, count) in nearest.iter().zip(&mut counts) {
            *count = vector.simd_ge(value).select(*count + 1.0, *count);
        }
    }
    let mut bound = infinite;
    for (vector, count) in nearest.into_iter().zip(counts) {
        bound = bound.min(count.simd_ge(wanted as f64).select(vector, infinite));
    }
    bound.reduce_min()
}

/// The least squared distance within which some leaves have `wanted` points.
#[inline(always)]
fn bound_from_all<S: Simd>(
    simd: S,
    leaves: &[Leaf],
    ball: &Ball,
    wanted: usize,
    scratch: &mut Vec<f64>,
) -> Result<f64> {
    let count = leaves.len() * LANES;
    if count < wanted {
        return Ok(f64::INFINITY);
    }
    lengthen(scratch, count)?;
    for (leaf, distances) in leaves.iter().zip(scratch.chunks_exact_mut(LANES)) {
        distances_to_others(simd, leaf, ball).store_slice(distances);
    }
    Ok(*scratch[..count].select_nth_unstable_by_key(wanted - 1, |it| it.to_bits()).1)
}

/// Puts each point in the place that is the count of the nearer ones. It gives false, and no order,
/// if two are equally near.
#[inline(always)]
fn order_by_counting<S: Simd, const VECTORS: usize>(
    simd: S,
    (numbers, distances): (&[u32], &[f64]),
    to: &mut [u32],
) -> bool {
    let (distances, to, len) = (&distances[..FEW], &mut to[..FEW], numbers.len());
    let lanes = f64x8::from_slice(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    let mut vectors = [f64x8::splat(simd, f64::INFINITY); VECTORS];
    for (number, vector) in vectors.iter_mut().enumerate() {
        let first = number * LANES;
        let is_in_list = (lanes + first as f64).simd_lt(len as f64);
        *vector = is_in_list.select(f64x8::from_slice(simd, &distances[first..][..LANES]), *vector);
    }
    let mut sum_of_places = 0;
    for (&number, &distance) in numbers.iter().zip(distances) {
        let mut nearer = 0;
        for vector in vectors {
            nearer += vector.simd_lt(distance).to_bitmask().count_ones() as usize;
        }
        to[nearer % FEW] = number;
        sum_of_places += nearer;
    }
    2 * sum_of_places + len == len * len
}

/// Fills `to` with the first points in the order of distance and id.
fn order_with_ids(
    (numbers, distances): (&[u32], &[f64]),
    ids: &[u64],
    keys: &mut Vec<(u64, u64, u32)>,
    to: &mut [u32],
) -> Result {
    let key =
        |(&number, distance): (&u32, &f64)| (distance.to_bits(), ids[number as usize], number);
    keys.clear();
    try_extend(keys, numbers.iter().zip(distances).map(key))?;
    if to.len() < keys.len() {
        keys.select_nth_unstable(to.len());
    }
    keys[..to.len()].sort_unstable();
    to.iter_mut().zip(keys).for_each(|(to, (_, _, number))| *to = *number);
    Ok(())
}
