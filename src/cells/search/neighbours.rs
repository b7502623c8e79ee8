//! The three ways to read neighbours: blocks, plain lists, and a query of any point.

use super::pick::Picked;
use super::scan::Scanner;
use super::seam::OneSided;
use super::vectors::{Axes, by_dimensions, extent, lanes};
use super::{CellLists, Index, LANES};
use crate::cells::Point;
use crate::cells::store::point_at;
use crate::error::require;
use crate::fallible::try_push;
use crate::{Error, Result};
use fearless_simd::Simd;
use std::ops::Range;

/// Up to [`LANES`] entities in a row of a cell, and the ghosts that may be near them.
///
/// A kernel gives each entity a lane, and takes the candidates in order. A candidate is a lane's
/// neighbour if it is within the radius and is not the lane's own slot. Spare lanes repeat the last.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The row of the first entity.
    pub first: usize,
    /// How many lanes hold entities.
    pub count: usize,
    /// Each lane's own slot among the ghosts.
    pub slots: [u32; LANES],
    /// Each lane's position before this tick, by axis.
    pub position: [[f64; LANES]; 3],
    /// Ascending slots that include every lane's neighbours.
    pub candidates: &'a [u32],
}

/// One worker's scratch memory for searches.
#[derive(Default)]
pub(crate) struct SearchScratch {
    /// Each way of reading has its own, so that it leaves what the others gave valid.
    sweeps: [Sweep; 2],
    query: Scanner,
    /// The lists of one block, and its number and entities.
    picked: Picked,
    listed: (usize, Range<usize>),
    /// The images among one block's candidates, and its pairs with them that are one-sided.
    images: Vec<u32>,
    one_sided: Vec<OneSided>,
    /// If any block is handed out one entity at a time: all that is handed out, in order.
    parts: Vec<Part>,
    /// The candidates of the last such entity.
    alone: Vec<u32>,
}

/// A block of the cell's lists, or only one lane of it.
#[derive(Clone, Copy)]
struct Part {
    block: usize,
    lane: Option<usize>,
}

/// What candidates are sought for.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Block,
    List,
}

/// A scanner, and the blocks that it is open for.
#[derive(Default)]
struct Sweep {
    scanner: Scanner,
    blocks: Range<usize>,
}

/// Finds the ghosts near a cell's entities. Every result is ascending slots.
pub struct Neighbours<'a> {
    index: Option<&'a Index>,
    position: Axes<'a>,
    anchors: Axes<'a>,
    slots: &'a [u32],
    lists: &'a mut CellLists,
    searcher: &'a mut SearchScratch,
    /// Once it has, making a list must not move the candidates that are kept.
    has_lent_block: bool,
    /// How many blocks are handed out in this tick, once that is known.
    block_count: Option<usize>,
}

impl<'a> Neighbours<'a> {
    pub(crate) fn new(
        index: Option<&'a Index>,
        slots: &'a [u32],
        lists: &'a mut CellLists,
        searcher: &'a mut SearchScratch,
    ) -> Self {
        searcher.sweeps.iter_mut().for_each(|sweep| sweep.blocks = 0..0);
        searcher.listed = (0, 0..0);
        lists.prefetch();
        let axes = index.map(|index| (index.table.position(), index.anchors()));
        let (position, anchors) = axes.unwrap_or_default();
        Self {
            index,
            position,
            anchors,
            slots,
            lists,
            searcher,
            has_lent_block: false,
            block_count: None,
        }
    }

    #[inline]
    fn index(&self) -> Result<&'a Index> {
        self.index.ok_or_else(|| Error::invalid("there are no neighbours without a radius"))
    }

    /// Each entity's own slot among the ghosts. Empty without a radius.
    pub fn slots(&self) -> &'a [u32] {
        self.slots
    }

    /// How many blocks the cell's entities make.
    #[inline]
    pub fn blocks(&mut self) -> Result<usize> {
        self.block_count.map_or_else(|| self.count_blocks(), Ok)
    }

    fn count_blocks(&mut self) -> Result<usize> {
        let _mode = crate::float_mode::plain();
        let index = self.index()?;
        self.lists.divide(self.slots)?;
        self.searcher.parts.clear();
        if self.lists.is_at_seam {
            self.part_one_sided_blocks(index)?;
        }
        Ok(*self.block_count.insert(self.lists.blocks().max(self.searcher.parts.len())))
    }

    /// Fills the parts, if any block has a one-sided pair.
    fn part_one_sided_blocks(&mut self, index: &Index) -> Result {
        let (blocks, mut next_whole) = (self.lists.blocks(), 0);
        let add_whole = |parts: &mut Vec<Part>, mut blocks: Range<usize>| {
            blocks.try_for_each(|block| try_push(parts, Part { block, lane: None }))
        };
        for block in 0..blocks {
            self.find_one_sided(index, block, Way::Block, false)?;
            if !self.searcher.one_sided.is_empty() {
                add_whole(&mut self.searcher.parts, next_whole..block)?;
                for lane in 0..self.lists.entities(block).len() {
                    try_push(&mut self.searcher.parts, Part { block, lane: Some(lane) })?;
                }
                next_whole = block + 1;
            }
        }
        if next_whole > 0 {
            add_whole(&mut self.searcher.parts, next_whole..blocks)?;
        }
        Ok(())
    }

    /// One block. Taking them in order is fastest.
    #[inline]
    pub fn block(&mut self, number: usize) -> Result<Block<'_>> {
        let (index, blocks) = (self.index()?, self.blocks()?);
        require!(number < blocks, "there is no block {number}: the cell has {blocks}");
        let whole = Part { block: number, lane: None };
        let Part { block, lane } = self.searcher.parts.get(number).copied().unwrap_or(whole);
        let mut entities = self.lists.entities(block);
        // A C host's call comes here in its own floating-point mode, and a kept block needs no other.
        if self.lists.kept(block).is_none() {
            let _mode = crate::float_mode::plain();
            self.find_candidates(index, block, Way::Block)?;
        }
        if let Some(lane) = lane {
            self.find_candidates_alone(index, block, lane)?;
            entities = entities.start + lane..entities.start + lane + 1;
        }
        self.has_lent_block = true;
        let (own, mut slots) = (&self.slots[entities.clone()], [0; LANES]);
        (0..LANES).for_each(|lane| slots[lane] = own[lane.min(own.len() - 1)]);
        let position = by_dimensions!(index, simd, D => lanes::<_, D>(simd, self.position, own));
        let candidates = match lane {
            None => candidates_of(self.lists, &self.searcher.sweeps, block, Way::Block),
            Some(_) => &self.searcher.alone,
        };
        Ok(Block { first: entities.start, count: own.len(), slots, position, candidates })
    }

    /// Copies a block's candidates for one lane, but for those that do not find it in turn.
    #[cold]
    fn find_candidates_alone(&mut self, index: &Index, block: usize, lane: usize) -> Result {
        let _mode = crate::float_mode::plain();
        self.find_one_sided(index, block, Way::Block, true)?;
        let SearchScratch { sweeps, one_sided, alone, .. } = &mut *self.searcher;
        let candidates = candidates_of(self.lists, sweeps, block, Way::Block);
        let is_mutual = |&&slot: &&u32| one_sided.binary_search(&OneSided { lane, slot }).is_err();
        alone.clear();
        alone.try_reserve(candidates.len())?;
        alone.extend(candidates.iter().filter(is_mutual));
        Ok(())
    }

    /// Leaves a block's one-sided pairs in the searcher, in order. If it `has_candidates`, they
    /// have just been found in that way.
    #[inline]
    fn find_one_sided(
        &mut self,
        index: &Index,
        block: usize,
        way: Way,
        has_candidates: bool,
    ) -> Result {
        self.searcher.one_sided.clear();
        let own = &self.slots[self.lists.entities(block)];
        if self.lists.kept_images(block).is_none() {
            let edges = index.edges_near(own);
            self.searcher.images.clear();
            if edges.any() {
                if !has_candidates {
                    self.find_candidates(index, block, way)?;
                    self.keep_candidates(block, way);
                }
                let SearchScratch { sweeps, images, .. } = &mut *self.searcher;
                index.images_among(edges, candidates_of(self.lists, sweeps, block, way), images)?;
            }
            if index.has_skin() && self.may_keep(way) {
                self.lists.keep_images(block, &self.searcher.images);
            }
        }
        let SearchScratch { images, one_sided, .. } = &mut *self.searcher;
        let images = self.lists.kept_images(block).unwrap_or(images);
        if !images.is_empty()
            && by_dimensions!(index, simd, D => {
                index.any_in_doubt::<_, D>(simd, self.position, own, images)
            })
        {
            index.find_one_sided(own, images, one_sided)?;
        }
        Ok(())
    }

    /// Exactly the other entities within the radius of one. Taking rows in order is fastest.
    #[inline]
    pub fn of(&mut self, row: usize) -> Result<&[u32]> {
        if !self.searcher.listed.1.contains(&row) {
            self.list_block_of(row)?;
        }
        Ok(self.searcher.picked.list(row - self.searcher.listed.1.start))
    }

    fn list_block_of(&mut self, row: usize) -> Result {
        // A C host's call for one row comes here in its own floating-point mode.
        let _mode = crate::float_mode::plain();
        let (index, rows) = (self.index()?, self.slots.len());
        require!(row < rows, "there is no row {row}: the cell has {rows}");
        self.lists.divide(self.slots)?;
        let (last, entities) = std::mem::take(&mut self.searcher.listed);
        let block =
            if row > 0 && row == entities.end { last + 1 } else { self.lists.block_of(row) };
        self.find_candidates(index, block, Way::List)?;
        let entities = self.lists.entities(block);
        let SearchScratch { sweeps, picked, .. } = &mut *self.searcher;
        let candidates = candidates_of(self.lists, sweeps, block, Way::List);
        let own = &self.slots[entities.clone()];
        by_dimensions!(index, simd, D => {
            picked.pick::<_, D>(simd, self.position, own, candidates, index.radius)
        })?;
        if self.lists.is_at_seam {
            self.find_one_sided(index, block, Way::List, true)?;
            for &OneSided { lane, slot } in &self.searcher.one_sided {
                self.searcher.picked.remove(lane, slot);
            }
        }
        self.searcher.listed = (block, entities);
        Ok(())
    }

    /// Joins the lists of the rows from `first` on, for as long as they fit in `slots` and their
    /// ends fit in `ends`, and gives their number. The end of a list that did not fit is written too.
    pub fn of_rows(
        &mut self,
        first: usize,
        ends: &mut [usize],
        slots: &mut [u32],
    ) -> Result<usize> {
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
        let index = self.index()?;
        require!(
            (0.0..=index.radius).contains(&radius),
            "the radius of a query is {radius}, but must be from 0 to {}",
            index.radius
        );
        require!(point.iter().all(|c| c.is_finite()), "the point of a query is {point:?}");
        let point = index.geometry.wrap(point);
        index.check_query(&self.lists.horizon, point)?;
        let (scanner, position) = (&mut self.searcher.query, self.position);
        by_dimensions!(index, simd, D => {
            scanner.open(index, self.anchors[0], point, point);
            scanner.scan::<_, D, 1>(simd, self.anchors, &point.map(|c| [c]), index.reach)
        })?;
        scanner.retain(|slot| {
            let other = point_at(position, slot as usize);
            let square = |axis: usize| (other[axis] - point[axis]).powi(2);
            let along_z = if position[2].is_empty() { 0.0 } else { square(2) };
            square(0) + square(1) + along_z <= radius * radius
        });
        Ok((point, scanner.found()))
    }

    /// Unless the block's candidates are kept, leaves them in that way's scanner.
    #[inline]
    fn find_candidates(&mut self, index: &Index, block: usize, way: Way) -> Result {
        if self.lists.kept(block).is_some() {
            return Ok(());
        }
        by_dimensions!(index, simd, D => self.search::<_, D>(simd, index, block, way))
    }

    #[inline(always)]
    fn search<S: Simd, const D: usize>(
        &mut self,
        simd: S,
        index: &Index,
        block: usize,
        way: Way,
    ) -> Result {
        let (anchors @ [x, y, z], entities) = (self.anchors, self.lists.entities(block));
        let Sweep { scanner, blocks: swept } = &mut self.searcher.sweeps[way as usize];
        if swept.start != block || swept.end == block {
            swept.end = self.lists.end_of_run(block);
            let last = self.lists.entities(swept.end - 1).end - 1;
            // The ghosts between the run's ends are in its row, and are few more than its own.
            let run = self.slots[entities.start] as usize..self.slots[last] as usize + 1;
            let (x, y) = (x[run.start], extent(simd, &y[run.clone()]));
            let z = if D == 3 { extent(simd, &z[run]) } else { (0.0, 0.0) };
            scanner.open(index, anchors[0], [x, y.0, z.0], [x, y.1, z.1]);
        }
        swept.start = block + 1;
        if let [slot] = self.slots[entities.clone()] {
            let [x, y, z] = point_at(anchors, slot as usize);
            scanner.scan::<S, D, 1>(simd, anchors, &[[x], [y], [z]], index.reach)?;
        } else {
            let centres = lanes::<S, D>(simd, anchors, &self.slots[entities]);
            scanner.scan::<S, D, LANES>(simd, anchors, &centres, index.reach)?;
        }
        if index.has_skin() {
            self.keep_candidates(block, way);
        }
        Ok(())
    }

    /// Keeps the candidates that have just been found in that way, until the next rebuild.
    #[inline]
    fn keep_candidates(&mut self, block: usize, way: Way) {
        if self.may_keep(way) && self.lists.kept(block).is_none() {
            self.lists.keep(block, self.searcher.sweeps[way as usize].scanner.found());
        }
    }

    /// Keeping a list can move those that are kept, and a block's must stay until the next block.
    #[inline]
    fn may_keep(&self, way: Way) -> bool {
        way == Way::Block || !self.has_lent_block
    }
}

/// The candidates of a block, which are kept or have just been found in that way.
#[inline]
fn candidates_of<'a>(
    lists: &'a CellLists,
    sweeps: &'a [Sweep; 2],
    block: usize,
    way: Way,
) -> &'a [u32] {
    lists.kept(block).unwrap_or(sweeps[way as usize].scanner.found())
}
