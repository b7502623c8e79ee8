//! The three ways to read neighbours: blocks, plain lists, and a query of any point.

use super::pick::Picked;
use super::scan::Scanner;
use super::vectors::{Axes, by_dimensions, extent, lanes};
use super::{Index, LANES, Lists};
use crate::cells::Point;
use crate::cells::store::point_at;
use crate::error::require;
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
pub(crate) struct Searcher {
    /// Each way of reading has its own, so that it leaves what the others gave valid.
    sweeps: [Sweep; 2],
    query: Scanner,
    /// The lists of one block, and its number and entities.
    picked: Picked,
    listed: (usize, Range<usize>),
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
    lists: &'a mut Lists,
    searcher: &'a mut Searcher,
    /// Once it has, making a list must not move the candidates that are kept.
    has_lent_block: bool,
}

impl<'a> Neighbours<'a> {
    pub(crate) fn new(
        index: Option<&'a Index>,
        slots: &'a [u32],
        lists: &'a mut Lists,
        searcher: &'a mut Searcher,
    ) -> Self {
        searcher.sweeps.iter_mut().for_each(|sweep| sweep.blocks = 0..0);
        searcher.listed = (0, 0..0);
        lists.prefetch();
        let axes = index.map(|index| (index.table.position(), index.anchors()));
        let (position, anchors) = axes.unwrap_or_default();
        Self { index, position, anchors, slots, lists, searcher, has_lent_block: false }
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
        let (grid, anchors) = (self.index()?.grid, &self.anchors);
        self.lists.divide(self.slots, |slot| grid.key(point_at(*anchors, slot as usize)))?;
        Ok(self.lists.blocks())
    }

    /// One block. Taking them in order is fastest.
    #[inline]
    pub fn block(&mut self, block: usize) -> Result<Block<'_>> {
        let (index, blocks) = (self.index()?, self.blocks()?);
        require!(block < blocks, "there is no block {block}: the cell has {blocks}");
        let entities = self.lists.entities(block);
        let (own, mut slots) = (&self.slots[entities.clone()], [0; LANES]);
        (0..LANES).for_each(|lane| slots[lane] = own[lane.min(own.len() - 1)]);
        let position = by_dimensions!(index, simd, D => lanes::<_, D>(simd, self.position, own));
        self.has_lent_block = true;
        self.find_candidates(index, block, Way::Block)?;
        let found = self.searcher.sweeps[Way::Block as usize].scanner.found();
        let candidates = self.lists.kept(block).unwrap_or(found);
        Ok(Block { first: entities.start, count: own.len(), slots, position, candidates })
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
        let (index, rows) = (self.index()?, self.slots.len());
        require!(row < rows, "there is no row {row}: the cell has {rows}");
        self.blocks()?;
        let (last, entities) = std::mem::take(&mut self.searcher.listed);
        let block =
            if row > 0 && row == entities.end { last + 1 } else { self.lists.block_of(row) };
        self.find_candidates(index, block, Way::List)?;
        let (entities, Searcher { sweeps, picked, listed, .. }) =
            (self.lists.entities(block), &mut *self.searcher);
        let candidates =
            self.lists.kept(block).unwrap_or(sweeps[Way::List as usize].scanner.found());
        let own = &self.slots[entities.clone()];
        by_dimensions!(index, simd, D => {
            picked.pick::<_, D>(simd, self.position, own, candidates, index.radius)
        })?;
        *listed = (block, entities);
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
        if index.has_skin() && (way == Way::Block || !self.has_lent_block) {
            self.lists.keep(block, scanner.found());
        }
        Ok(())
    }
}
