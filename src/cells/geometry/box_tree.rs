//! Finds, among many boxes, those that meet a given one.
//!
//! It does the job of an R-tree that is built once. Those of other crates abort the process if
//! they are refused memory.

use super::bounds::{Bounds, Point};
use crate::Result;
use std::ops::Range;

/// The most boxes in a leaf.
const LEAF: usize = 8;

/// Boxes with finite corners, each with a value.
pub(crate) struct BoxTree<T> {
    /// Those of one leaf lie together.
    boxes: Vec<(Bounds, T)>,
    /// Each node comes just before its descendants.
    nodes: Vec<Node>,
}

struct Node {
    /// They hold every box below the node.
    bounds: Bounds,
    /// A leaf's boxes. Other nodes have none of their own.
    boxes: Range<usize>,
    /// The first node after its descendants.
    after: usize,
}

fn centre(bounds: &Bounds, axis: usize) -> f64 {
    (bounds.min[axis] + bounds.max[axis]) / 2.0
}

fn squared_gap(Bounds { min, max }: &Bounds, point: Point) -> f64 {
    let gap = |axis: usize| (min[axis] - point[axis]).max(point[axis] - max[axis]).max(0.0);
    (0..3).map(|axis| gap(axis).powi(2)).sum()
}

impl<T> BoxTree<T> {
    pub fn new(boxes: Vec<(Bounds, T)>) -> Result<Self> {
        let mut tree = Self { boxes, nodes: Vec::new() };
        let centres = tree
            .boxes
            .iter()
            .map(|(bounds, _)| Bounds::of_point(std::array::from_fn(|axis| centre(bounds, axis))));
        if let Some(centres) = centres.reduce(Bounds::union) {
            tree.nodes.try_reserve_exact(2 * tree.boxes.len().div_ceil(LEAF) - 1)?;
            tree.add_node(0..tree.boxes.len(), centres);
        }
        Ok(tree)
    }

    /// Halves some boxes along the axis on which their `centres` may lie furthest apart, until they
    /// fit in a leaf. Gives the bounds of them all.
    fn add_node(&mut self, boxes: Range<usize>, centres: Bounds) -> Bounds {
        let node = self.nodes.len();
        let own = &mut self.boxes[boxes.clone()];
        if own.len() <= LEAF {
            let bounds = own.iter().fold(own[0].0, |all, each| all.union(each.0));
            self.nodes.push(Node { bounds, boxes, after: node + 1 });
            return bounds;
        }
        let side = |axis: &usize| centres.max[*axis] - centres.min[*axis];
        let axis = (0..3).max_by(|a, b| side(a).total_cmp(&side(b))).unwrap_or(0);
        // Every leaf but the last is full.
        let half = own.len().div_ceil(LEAF) / 2 * LEAF;
        let along_axis =
            |a: &(Bounds, T), b: &(Bounds, T)| centre(&a.0, axis).total_cmp(&centre(&b.0, axis));
        let cut = centre(&own.select_nth_unstable_by(half, along_axis).1.0, axis);
        let (mut below, mut above) = (centres, centres);
        (below.max[axis], above.min[axis]) = (cut, cut);

        self.nodes.push(Node { bounds: centres, boxes: 0..0, after: 0 });
        let middle = boxes.start + half;
        let lower = self.add_node(boxes.start..middle, below);
        let bounds = lower.union(self.add_node(middle..boxes.end, above));
        self.nodes[node] = Node { bounds, boxes: 0..0, after: self.nodes.len() };
        bounds
    }

    pub fn is_empty(&self) -> bool {
        self.boxes.is_empty()
    }

    /// The boxes that overlap `bounds`, or share a face with them.
    #[inline]
    pub fn meeting(&self, bounds: Bounds) -> impl Iterator<Item = &(Bounds, T)> {
        let mut next = 0;
        let leaves = std::iter::from_fn(move || {
            loop {
                let node = self.nodes.get(next)?;
                let meets = node.bounds.meets(&bounds);
                next = if meets { next + 1 } else { node.after };
                if meets && !node.boxes.is_empty() {
                    return Some(&self.boxes[node.boxes.clone()]);
                }
            }
        });
        leaves.flatten().filter(move |each| each.0.meets(&bounds))
    }

    /// The value of a box that is nearest to a point, if there is any box.
    pub fn nearest(&self, point: Point) -> Option<&T> {
        let first = self.boxes.first()?;
        let mut best = (squared_gap(&first.0, point), &first.1);
        self.seek_nearer(0, point, &mut best);
        Some(best.1)
    }

    fn seek_nearer<'a>(&'a self, node: usize, point: Point, best: &mut (f64, &'a T)) {
        let own = &self.boxes[self.nodes[node].boxes.clone()];
        for (bounds, value) in own {
            let distance = squared_gap(bounds, point);
            if distance < best.0 {
                *best = (distance, value);
            }
        }
        if own.is_empty() {
            let [a, b] = [node + 1, self.nodes[node + 1].after]
                .map(|child| (squared_gap(&self.nodes[child].bounds, point), child));
            for (distance, child) in if a.0 <= b.0 { [a, b] } else { [b, a] } {
                if distance < best.0 {
                    self.seek_nearer(child, point, best);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn bounds() -> impl Strategy<Value = Bounds> {
        ([-20..20, -20..20, -2..2], 0..6).prop_map(|(corner, reach)| {
            Bounds::of_point(corner.map(f64::from)).widened(f64::from(reach))
        })
    }

    proptest! {
        #[test]
        fn it_agrees_with_a_look_at_every_box(
            boxes in prop::collection::vec(bounds(), 0..200),
            query in bounds(),
        ) {
            let tree = BoxTree::new(boxes.iter().copied().zip(0..).collect()).unwrap();
            let mut found = Vec::from_iter(tree.meeting(query).map(|each| each.1));
            found.sort_unstable();
            let expected = Vec::from_iter((0..boxes.len()).filter(|&at| boxes[at].meets(&query)));
            prop_assert_eq!(found, expected);

            let distance = |at: usize| squared_gap(&boxes[at], query.min);
            let least = (0..boxes.len()).map(distance).reduce(f64::min);
            prop_assert_eq!(tree.nearest(query.min).map(|&at| distance(at)), least);
        }
    }
}
