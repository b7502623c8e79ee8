//! The three ways to read neighbours: blocks, plain lists, and a query of any point.

use super::rows::Hints;
use super::scan::{Probe, Shortlist, Slots};
use super::sort::extent;
use super::{Index, LANES, Lists};
use crate::cells::Point;
use crate::error::require;
use crate::{Error, Result};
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
    /// What is left of the rows around a run, for the blocks in `swept`.
    windows: Windows,
    swept: Range<usize>,
    candidates: Slots,
    /// The block whose candidates are in `shortlist`, and its entities.
    shortlisted: (usize, Range<usize>),
    shortlist: Shortlist,
    list: Slots,
    /// Apart from the rest, so that a query can be made while a list is being read.
    query: (Windows, Slots, Shortlist),
}

/// Finds the ghosts near a cell's entities. Every result is ascending slots.
pub struct Neighbours<'a> {
    index: Option<&'a Index>,
    slots: &'a [u32],
    lists: &'a mut Lists,
    searcher: &'a mut Searcher,
}

impl<'a> Neighbours<'a> {
    pub(crate) fn new(
        index: Option<&'a Index>,
        slots: &'a [u32],
        lists: &'a mut Lists,
        searcher: &'a mut Searcher,
    ) -> Self {
        (searcher.swept, searcher.shortlisted) = (0..0, (0, 0..0));
        Self { index, slots, lists, searcher }
    }

    #[inline]
    fn index(&mut self) -> Result<&'a Index> {
        let index =
            self.index.ok_or_else(|| Error::invalid("there are no neighbours without a radius"))?;
        self.lists.divide(self.slots, |slot| index.grid.key(index.anchor(slot)));
        Ok(index)
    }

    /// Each entity's own slot among the ghosts. Empty without a radius.
    pub fn slots(&self) -> &'a [u32] {
        self.slots
    }

    /// How many blocks the cell's entities make.
    pub fn blocks(&mut self) -> Result<usize> {
        self.index().map(|_| self.lists.blocks())
    }

    /// One block. Taking them in order is fastest.
    pub fn block(&mut self, block: usize) -> Result<Block<'_>> {
        let (index, blocks) = (self.index()?, self.lists.blocks());
        require!(block < blocks, "there is no block {block}: the cell has {blocks}");
        let entities = self.lists.entities(block);
        let slots = lanes(&self.slots[entities.clone()]);
        let position = gather(index.table.position(), &slots);
        self.find_candidates(index, block);
        let candidates = self.lists.kept(block).unwrap_or(self.searcher.candidates.as_slice());
        Ok(Block { first: entities.start, count: entities.len(), slots, position, candidates })
    }

    /// Exactly the other entities within the radius of one. Taking rows in order is fastest.
    pub fn of(&mut self, row: usize) -> Result<&[u32]> {
        let (index, rows) = (self.index()?, self.slots.len());
        require!(row < rows, "there is no row {row}: the cell has {rows}");
        let (last, entities) = self.searcher.shortlisted.clone();
        if !entities.contains(&row) {
            let block =
                if row > 0 && row == entities.end { last + 1 } else { self.lists.block_of(row) };
            self.find_candidates(index, block);
            let Searcher { candidates, shortlist, shortlisted, .. } = self.searcher;
            shortlist.fill(
                self.lists.kept(block).unwrap_or(candidates.as_slice()),
                index.table.position(),
            );
            *shortlisted = (block, self.lists.entities(block));
        }
        let (slot, Searcher { shortlist, list, .. }) = (self.slots[row], &mut *self.searcher);
        shortlist.pick(index.simd, index.table.point(slot as usize), index.radius, slot, list);
        Ok(list.as_slice())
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
        let (windows, found, shortlist) = &mut self.searcher.query;
        windows.open(index, point, point);
        let probe = Probe { centres: point.map(|coordinate| [coordinate]), reach: index.reach };
        probe.scan(index.simd, index.anchors(), &mut windows.slots, found);
        shortlist.fill(found.as_slice(), index.table.position());
        shortlist.pick(index.simd, point, radius, u32::MAX, found);
        Ok((point, found.as_slice()))
    }

    /// Unless the block's candidates are kept, leaves them in the searcher.
    #[inline]
    fn find_candidates(&mut self, index: &Index, block: usize) {
        if self.lists.kept(block).is_none() {
            self.search(index, block);
        }
    }

    fn search(&mut self, index: &Index, block: usize) {
        let (anchors, entities) = (index.anchors(), self.lists.entities(block));
        let Searcher { windows, swept, candidates, .. } = self.searcher;
        if swept.start != block || swept.end == block {
            swept.end = self.lists.end_of_run(block);
            let run = &self.slots[entities.start..self.lists.entities(swept.end - 1).end];
            // The ghosts between the run's ends are in its row, and are few more than its own.
            let between = run[0] as usize..run[run.len() - 1] as usize + 1;
            let [y, z] =
                [1, 2].map(|axis| extent(anchors[axis].get(between.clone()).unwrap_or(&[])));
            let x = anchors[0][run[0] as usize];
            windows.open(index, [x, y.0, z.0], [x, y.1, z.1]);
        }
        swept.start = block + 1;
        let (reach, windows) = (index.reach, &mut windows.slots);
        if let [slot] = self.slots[entities.clone()] {
            let centres = index.anchor(slot).map(|coordinate| [coordinate]);
            Probe { centres, reach }.scan(index.simd, anchors, windows, candidates);
        } else {
            let centres = gather(anchors, &lanes(&self.slots[entities]));
            Probe { centres, reach }.scan(index.simd, anchors, windows, candidates);
        }
        if index.has_skin() {
            self.lists.keep(block, candidates.as_slice());
        }
    }
}

/// Parts of rows that a search has yet to scan.
#[derive(Default)]
struct Windows {
    slots: Vec<Range<u32>>,
    hints: Hints,
}

impl Windows {
    /// Takes the rows within reach of a box, each from where it comes within reach.
    fn open(&mut self, index: &Index, low: Point, high: Point) {
        let (low, high) = (low.map(|c| c - index.reach), high.map(|c| c + index.reach));
        let (x, keys) = (index.anchors()[0], [index.grid.key(low), index.grid.key(high)]);
        self.slots.clear();
        index.rows.between(keys, &mut self.hints, |Range { start, end }| {
            let row = &x[start as usize..end as usize];
            // A scan passes over one vector at no cost.
            let behind = if row.len() > LANES { row.partition_point(|&x| x < low[0]) } else { 0 };
            self.slots.push(start + behind as u32..end);
        });
    }
}

#[inline]
fn lanes(slots: &[u32]) -> [u32; LANES] {
    let padded = || std::array::from_fn(|lane| slots[lane.min(slots.len() - 1)]);
    slots.try_into().unwrap_or_else(|_| padded())
}

/// The slots ascend, and only the last can be repeated.
#[inline(always)]
fn gather(axes: [&[f64]; 3], slots: &[u32; LANES]) -> [[f64; LANES]; 3] {
    let first = slots[0] as usize;
    let adjacent =
        slots[LANES - 1] as usize == first + LANES - 1 && slots[LANES - 2] < slots[LANES - 1];
    let mut values = [[0.0; LANES]; 3];
    for (values, axis) in values.iter_mut().zip(axes).filter(|(_, axis)| !axis.is_empty()) {
        if adjacent {
            values.copy_from_slice(&axis[first..first + LANES]);
        } else {
            *values = slots.map(|slot| axis[slot as usize]);
        }
    }
    values
}
