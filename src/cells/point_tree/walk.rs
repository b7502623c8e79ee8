//! Finds the points in some balls.
//!
//! All balls go down the tree together, one level at a time. Each level is one flat loop over pairs
//! of a ball and a node, which has no branch that depends on the points. So the processor never
//! guesses wrong, and can wait for many nodes at once.

use super::lists::Lists;
use super::tree::PointTree;
use crate::Result;
use crate::cells::geometry::Point;
use crate::cells::simd::LANES;
use crate::fallible::lengthen;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, mask32x8, u32x8};

/// Beyond this many pairs on a level, the later balls are left for another walk. That bounds the
/// memory, however many points each ball holds.
const MOST_PAIRS: usize = 4096;

/// A place to search.
#[derive(Clone, Copy)]
pub(crate) struct Ball {
    pub centre: Point,
    pub radius: f64,
    /// It is finite, so that nothing is found in a lane that is empty.
    pub(super) squared_radius: f64,
    /// The number of a point that is never found, or `NO_POINT`.
    pub left_out: u32,
}

impl Ball {
    #[inline]
    pub fn new(centre: Point, radius: f64, left_out: u32) -> Self {
        Self { centre, radius, squared_radius: (radius * radius).min(f64::MAX), left_out }
    }

    /// How far away each of eight things may be, squared.
    #[inline(always)]
    fn limits<S: Simd, const ADD_REACHES: bool>(&self, simd: S, reaches: &[f64]) -> f64x8<S> {
        if ADD_REACHES {
            let distances = f64x8::from_slice(simd, reaches) + self.radius;
            distances * distances
        } else {
            f64x8::splat(simd, self.squared_radius)
        }
    }
}

/// Balls, each with a node or a leaf that it meets. The balls' numbers ascend.
#[derive(Default)]
struct Pairs {
    balls: Vec<u32>,
    places: Vec<u32>,
    len: usize,
}

impl Pairs {
    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        let pairs = self.balls[..self.len].iter().zip(&self.places);
        pairs.map(|(&ball, &place)| (ball as usize, place as usize))
    }

    fn make_room(&mut self, len: usize) -> Result {
        lengthen(&mut self.balls, len)?;
        lengthen(&mut self.places, len)
    }
}

/// Scratch memory for walks.
#[derive(Default)]
pub(crate) struct Walker {
    pairs: Pairs,
    next: Pairs,
}

impl Walker {
    /// Makes a list for each of the first balls, and for at least one. It has the points in or on
    /// the ball, in any order. With `add_reaches`, the ball is wider by each point's reach.
    pub fn find(
        &mut self,
        level: Level,
        tree: &PointTree,
        (balls, add_reaches): (&[Ball], bool),
        lists: &mut Lists,
    ) -> Result {
        if add_reaches {
            dispatch!(level, simd => self.find_with::<_, true>(simd, tree, balls, lists))
        } else {
            dispatch!(level, simd => self.find_with::<_, false>(simd, tree, balls, lists))
        }
    }

    #[inline(always)]
    fn find_with<S: Simd, const ADD_REACHES: bool>(
        &mut self,
        simd: S,
        tree: &PointTree,
        balls: &[Ball],
        lists: &mut Lists,
    ) -> Result {
        let served = self.find_leaves::<S, ADD_REACHES>(simd, tree, balls)?;
        let (numbers, ends) = lists.overwrite(served, self.pairs.len * LANES)?;
        let leaves = tree.leaves();
        let mut len = 0;
        for (number, leaf) in self.pairs.iter() {
            let (ball, leaf) = (&balls[number], &leaves[leaf]);
            let limits = ball.limits::<S, ADD_REACHES>(simd, &leaf.reach);
            let is_near = leaf.squared_distances(simd, &ball.centre).simd_le(limits);
            let found = is_near.to_bitmask() & leaf.lanes_without(simd, ball.left_out);
            let all = u32x8::from_slice(simd, &leaf.numbers);
            let chosen = all.compress(mask32x8::from_bitmask(simd, found));
            chosen.store_slice(&mut numbers[len..len + LANES]);
            len += found.count_ones() as usize;
            ends[number] = len;
        }
        lists.close_gaps();
        Ok(())
    }

    /// The pairs of a ball and a leaf that [`Self::find_leaves`] has found.
    #[inline(always)]
    pub(super) fn pairs(&self) -> (impl Iterator<Item = (usize, usize)>, usize) {
        (self.pairs.iter(), self.pairs.len)
    }

    /// Finds the leaves that each of the first balls meets, and gives the number of those balls.
    #[inline(always)]
    pub(super) fn find_leaves<S: Simd, const ADD_REACHES: bool>(
        &mut self,
        simd: S,
        tree: &PointTree,
        balls: &[Ball],
    ) -> Result<usize> {
        let Self { pairs, next } = self;
        let mut served = balls.len();
        pairs.make_room(served)?;
        pairs.balls[..served].iter_mut().zip(0..).for_each(|(ball, number)| *ball = number);
        pairs.places[..served].fill(tree.root());
        pairs.len = served;

        let nodes = tree.nodes();
        let lanes = u32x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]);
        for _ in 0..tree.height() {
            let room = pairs.len * LANES;
            next.make_room(room)?;
            let (next_balls, next_places) = (&mut next.balls[..room], &mut next.places[..room]);
            let mut len = 0;
            for (number, node) in pairs.iter() {
                let (ball, node) = (&balls[number], &nodes[node]);
                let limits = ball.limits::<S, ADD_REACHES>(simd, node.reaches());
                let met = node.squared_gaps(simd, &ball.centre).simd_le(limits).to_bitmask();
                let children = lanes + node.children().start;
                let chosen = children.compress(mask32x8::from_bitmask(simd, met));
                chosen.store_slice(&mut next_places[len..len + LANES]);
                next_balls[len..len + LANES].fill(number as u32);
                len += met.count_ones() as usize;
            }
            if len > MOST_PAIRS {
                served = (next_balls[MOST_PAIRS] as usize).max(1);
                len = next_balls[..len].partition_point(|&ball| (ball as usize) < served);
            }
            next.len = len;
            std::mem::swap(pairs, next);
        }
        Ok(served)
    }
}
