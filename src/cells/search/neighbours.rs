//! The ways to read neighbours: blocks, bundles, plain lists, and searches from any point.

use super::bundles::{Bundle, Bundler};
use super::candidates::{Candidates, Purpose, Searcher, Sweep};
use super::cell_lists::CellLists;
use super::index::{Ghosts, Index};
use super::pick::Picked;
use super::precision::{LANES_F32, LANES_F64, Precision};
use super::scan::Scanner;
use super::seam::{BlockPart, OneSided, Seam};
use super::tree_search::{KeptCandidates, TreeQuery, TreeScratch, TreeSearch, check_nearest};
use super::vectors::{Axes, by_dimensions, lanes};
use crate::cells::geometry::{Point, squared_distance};
use crate::cells::simd::LANES;
use crate::cells::store::point_at;
use crate::error::require;
use crate::{Error, Result, float_mode};
use std::ops::Range;

/// A search of a radius that is this many times less than the space's would scan its strips mostly in
/// vain. It takes a tree instead, if there is one.
const NARROW: f64 = 4.0;

/// Up to [`LANES`] adjacent entities of a cell, and the ghosts that may be near them.
///
/// A kernel gives each entity a lane, and takes the candidates in order. A candidate is a lane's
/// neighbour if it is within the radius and is not the lane's own slot. Spare lanes repeat the
/// last. Under any other [`Rule`](super::Rule) than the radius, a block is one entity, and its
/// candidates are exactly its list.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The row of the first entity.
    pub first: usize,
    /// How many lanes hold entities.
    pub count: usize,
    /// Each lane's own slot among the ghosts. Among those of another kind it is `u32::MAX`.
    pub slots: [u32; LANES],
    /// Each lane's position as its ghost has it, by axis.
    pub position: [[f64; LANES]; 3],
    /// Slots that include every lane's neighbours, in the order of their lists.
    pub candidates: &'a [u32],
}

/// The scratch memory of one search.
#[derive(Default)]
pub(super) struct NeighbourScratch {
    sweeps: [Sweep; 2],
    query: Scanner,
    picked: Picked,
    seam: Seam,
    tree: TreeScratch,
    bundler: Bundler,
}

/// Finds the ghosts near a cell's entities. Every result is slots. They ascend, but for the
/// nearest, which come nearest first.
pub struct Neighbours<'a> {
    /// A space without a radius has none.
    candidates: Option<Candidates<'a>>,
    /// Every rule but the radius has this, and finds its lists with it.
    in_tree: Option<TreeSearch<'a>>,
    tree_scratch: &'a mut TreeScratch,
    /// The positions of the ghosts that are searched, and of those of the cell's own kind.
    position: Axes<'a>,
    own_position: Axes<'a>,
    slots: &'a [u32],
    query: &'a mut Scanner,
    seam: &'a mut Seam,
    bundler: &'a mut Bundler,
    /// The lists of the entities of one block, with that block's number and rows.
    picked: &'a mut Picked,
    picked_block: usize,
    picked_rows: Range<usize>,
    /// The lists have shown that this many blocks, from the first on, have no one-sided pair.
    mutual_blocks: usize,
    /// How many blocks are handed out in this tick, once that is known.
    block_count: Option<usize>,
}

#[cold]
pub(super) fn no_radius() -> Error {
    Error::invalid("there are no neighbours without a radius")
}

impl<'a> Neighbours<'a> {
    /// The `search` says who looks, in which index, and with which lists.
    #[inline]
    pub(super) fn new(
        search: Option<(Searcher<'a>, &'a Index, &'a mut CellLists)>,
        NeighbourScratch { sweeps, query, picked, seam, tree, bundler }: &'a mut NeighbourScratch,
    ) -> Self {
        let (position, own_position, slots) = search
            .as_ref()
            .map(|(searcher, index, _)| {
                (index.position(), searcher.index.position(), searcher.slots)
            })
            .unwrap_or_default();
        bundler.begin_search();
        Self {
            candidates: search
                .map(|(searcher, index, lists)| Candidates::new(searcher, index, lists, sweeps)),
            in_tree: None,
            tree_scratch: tree,
            position,
            own_position,
            slots,
            query,
            seam,
            bundler,
            picked,
            picked_block: 0,
            picked_rows: 0..0,
            mutual_blocks: 0,
            block_count: None,
        }
    }

    /// The same search, by a rule that needs a tree.
    pub(super) fn in_tree(mut self, query: TreeQuery<'a>, kept: &'a mut KeptCandidates) -> Self {
        self.in_tree = Some(TreeSearch::new(query, kept, self.tree_scratch));
        self.block_count = Some(self.slots.len());
        self
    }

    /// No neighbour is further away than this, so a block's kernel can take it as the radius.
    pub fn greatest_distance(&self) -> f64 {
        let radius = self.candidates.as_ref().map_or(0.0, |it| it.index().params().radius);
        self.in_tree.as_ref().map_or(radius, TreeSearch::greatest_distance)
    }

    /// The ghosts that are searched.
    #[inline]
    pub fn ghosts(&self) -> Ghosts<'a> {
        self.candidates.as_ref().map(|candidates| candidates.index().ghosts()).unwrap_or_default()
    }

    /// Each entity's slot among the ghosts of its own kind. Empty without a radius.
    pub fn slots(&self) -> &'a [u32] {
        self.slots
    }

    /// How many blocks the cell's entities make.
    #[inline]
    pub fn blocks(&mut self) -> Result<usize> {
        self.block_count.map_or_else(|| self.count_blocks(), Ok)
    }

    fn count_blocks(&mut self) -> Result<usize> {
        let _mode = float_mode::plain();
        let candidates = self.candidates.as_mut().ok_or_else(no_radius)?;
        candidates.divide_into_blocks()?;
        let count = self.seam.count_parts(candidates)?;
        self.block_count = Some(count);
        Ok(count)
    }

    /// One block. Taking them in order is fastest.
    #[inline]
    pub fn block(&mut self, number: usize) -> Result<Block<'_>> {
        self.with_block(number, |block| block)
    }

    /// Gives a block to `take`, which is compiled with the search's vector instructions. So it can
    /// store the block in its final place, which is faster than returning one and copying that.
    #[inline]
    pub(crate) fn with_block<'s, T>(
        &'s mut self,
        number: usize,
        take: impl FnOnce(Block<'s>) -> T,
    ) -> Result<T> {
        let blocks = self.blocks()?;
        require!(number < blocks, "there is no block {number}: the cell has {blocks}");
        if self.in_tree.is_some() {
            return self.block_of_one(number).map(take);
        }
        let candidates = self.candidates.as_mut().ok_or_else(no_radius)?;
        let BlockPart { block, lane } = self.seam.part(number);
        // A C host's call comes here in its own floating-point mode, and only a search needs
        // another.
        if !candidates.are_known(block, Purpose::Block) {
            let _mode = float_mode::plain();
            candidates.find(block, Purpose::Block)?;
        }
        let params = candidates.index().params();
        let is_own_kind = candidates.is_own_kind();
        let rows = candidates.lists().rows_of(block);
        let (rows, candidates) = match lane {
            None => (rows, candidates.hand_out(block)),
            Some(lane) => {
                let row = rows.start + lane;
                (row..row + 1, self.seam.candidates_of_lane(candidates, block, lane)?)
            }
        };
        let (first, own, own_position) = (rows.start, &self.slots[rows], self.own_position);
        Ok(by_dimensions!(params, simd, D => take(Block {
            first,
            count: own.len(),
            slots: if is_own_kind { slots_of_lanes(own) } else { [u32::MAX; LANES] },
            position: lanes::<_, D>(simd, own_position, own),
            candidates,
        })))
    }

    /// The block of one row, for a rule that needs a tree.
    #[inline(never)]
    fn block_of_one(&mut self, row: usize) -> Result<Block<'_>> {
        let own = self.slots[row];
        let search = self.in_tree.as_mut().ok_or_else(no_radius)?;
        let is_own_kind = self.candidates.as_ref().is_some_and(Candidates::is_own_kind);
        Ok(Block {
            first: row,
            count: 1,
            slots: [if is_own_kind { own } else { u32::MAX }; LANES],
            position: point_at(self.own_position, own as usize).map(|along| [along; LANES]),
            candidates: search.of((row, Purpose::Block), self.tree_scratch)?,
        })
    }

    /// The bundle in `f32` whose first row is `first`, which is a multiple of [`LANES_F32`]. Taking
    /// them in order is fastest.
    pub fn bundle_f32(&mut self, first: usize) -> Result<Bundle<'_, f32, LANES_F32>> {
        self.bundle(first)
    }

    /// The same in `f64`, where `first` is a multiple of [`LANES_F64`].
    pub fn bundle_f64(&mut self, first: usize) -> Result<Bundle<'_, f64, LANES_F64>> {
        self.bundle(first)
    }

    /// Whether the model has lately read bundles of these ghosts, in `f32` and in `f64`.
    pub(crate) fn has_read_bundles(&self) -> [bool; 2] {
        self.candidates.as_ref().map_or([false; 2], |it| it.index().has_packed())
    }

    #[inline]
    fn bundle<T: Precision<W>, const W: usize>(
        &mut self,
        first: usize,
    ) -> Result<Bundle<'_, T, W>> {
        // A C host's call comes here in its own floating-point mode.
        let _mode = float_mode::plain();
        let candidates = self.candidates.as_mut().ok_or_else(no_radius)?;
        let in_tree = self.in_tree.as_mut().map(|search| (search, &mut *self.tree_scratch));
        self.bundler.bundle(candidates, in_tree, first)
    }

    /// Exactly the neighbours of one entity. Taking rows in order is fastest.
    #[inline]
    pub fn of(&mut self, row: usize) -> Result<&[u32]> {
        if !self.picked_rows.contains(&row) {
            if self.in_tree.is_some() {
                return self.of_in_tree(row);
            }
            self.pick_block_of(row)?;
        }
        Ok(self.picked.list(row - self.picked_rows.start))
    }

    #[inline]
    fn of_in_tree(&mut self, row: usize) -> Result<&[u32]> {
        let search = self.in_tree.as_mut().ok_or_else(no_radius)?;
        search.of((row, Purpose::List), self.tree_scratch)
    }

    /// Makes the lists of all entities in the block of a row.
    fn pick_block_of(&mut self, row: usize) -> Result {
        // A C host's call for one row comes here in its own floating-point mode.
        let _mode = float_mode::plain();
        let candidates = self.candidates.as_mut().ok_or_else(no_radius)?;
        let rows = self.slots.len();
        require!(row < rows, "there is no row {row}: the cell has {rows}");
        candidates.divide_into_blocks()?;
        let last_rows = std::mem::take(&mut self.picked_rows);
        let is_next = row > 0 && row == last_rows.end;
        let block = if is_next { self.picked_block + 1 } else { candidates.lists().block_of(row) };

        candidates.find(block, Purpose::List)?;
        let params = candidates.index().params();
        let (own, found) = (candidates.slots_of(block), candidates.of(block, Purpose::List));
        let left_out = if candidates.is_own_kind() { own } else { &[] };
        by_dimensions!(params, simd, D => {
            let centres = lanes::<_, D>(simd, self.own_position, own);
            self.picked.pick::<_, D>(simd, self.position, (&centres, left_out), found, params.radius)
        })?;
        if candidates.may_be_one_sided() {
            let one_sided = self.seam.one_sided_pairs(candidates, block, Purpose::List)?;
            for &OneSided { lane, slot } in one_sided {
                self.picked.remove(lane, slot);
            }
            self.mutual_blocks += usize::from(one_sided.is_empty() && block == self.mutual_blocks);
            if self.mutual_blocks == candidates.lists().block_count() {
                candidates.note_all_mutual();
            }
        }
        self.picked_block = block;
        self.picked_rows = candidates.lists().rows_of(block);
        Ok(())
    }

    /// Joins the lists of the rows from `first` on, for as long as they fit in `slots` and their
    /// ends fit in `ends`, and gives their number. The end of a list that did not fit is written
    /// too.
    pub fn of_rows(
        &mut self,
        first: usize,
        ends: &mut [usize],
        slots: &mut [u32],
    ) -> Result<usize> {
        if let Some(search) = &mut self.in_tree {
            return search.of_rows(first, (ends, slots), self.tree_scratch);
        }
        let mut start = 0;
        for (done, end) in ends.iter_mut().enumerate() {
            let list = self.of(first.saturating_add(done))?;
            *end = start + list.len();
            let Some(place) = slots.get_mut(start..*end) else { return Ok(done) };
            place.copy_from_slice(list);
            start = *end;
        }
        Ok(ends.len())
    }

    /// Exactly the entities within `radius` of a point, which is at most the space's radius. It
    /// also gives the point wrapped into the periodic box, which is what the ghosts are near.
    pub fn around(&mut self, point: Point, radius: f64) -> Result<(Point, &[u32])> {
        let candidates = self.candidates.as_ref().ok_or_else(no_radius)?;
        let (index, anchors) = (candidates.index(), candidates.anchors());
        let params = index.params();
        require!(
            (0.0..=params.radius).contains(&radius),
            "the radius of a query is {radius}, but must be from 0 to {}",
            params.radius
        );
        let point = checked_point(candidates, point)?;
        if radius * NARROW <= params.radius && index.trees().has_tree_of_anchors() {
            return Ok((point, self.tree_scratch.around(index, point, radius)?));
        }
        let reach = params.reach_of_query(radius);
        by_dimensions!(params, simd, D => {
            self.query.open(index, anchors[0], [point, point], reach);
            self.query.scan::<_, D, 1>(simd, anchors, &point.map(|c| [c]), reach)
        })?;
        let position = self.position;
        self.query.retain(|slot| {
            squared_distance(point, point_at(position, slot as usize)) <= radius * radius
        });
        Ok((point, self.query.found()))
    }

    /// Up to `count` entities that are `within` a distance of a point, which is at most the space's
    /// radius. The nearest come first, and of those that are equally near, the lowest ids. It also
    /// gives the wrapped point, as [`around`](Self::around) does.
    pub fn nearest_to(
        &mut self,
        point: Point,
        count: usize,
        within: f64,
    ) -> Result<(Point, &[u32])> {
        let candidates = self.candidates.as_ref().ok_or_else(no_radius)?;
        let index = candidates.index();
        check_nearest(index, count, within)?;
        let point = checked_point(candidates, point)?;
        Ok((point, self.tree_scratch.nearest_to(index, point, (count, within))?))
    }
}

/// The slots of a block's entities. Spare lanes repeat the last.
#[inline(always)]
fn slots_of_lanes(own: &[u32]) -> [u32; LANES] {
    own.try_into().unwrap_or_else(|_| std::array::from_fn(|lane| own[lane.min(own.len() - 1)]))
}

/// Wraps the point of a search into the periodic box. It refuses one whose ghosts may be missing.
/// In 2D the third coordinate does not count, and becomes 0.
#[inline]
fn checked_point(candidates: &Candidates, point: Point) -> Result<Point> {
    require!(point.iter().all(|c| c.is_finite()), "the point of a query is {point:?}");
    let geometry = &candidates.index().params().geometry;
    let [x, y, z] = geometry.wrap(point);
    let point = [x, y, if geometry.dimensions() == 2 { 0.0 } else { z }];
    candidates.searcher().order.query_bounds.check(geometry, point).map(|()| point)
}
