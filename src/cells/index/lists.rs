//! A cell's blocks, and the candidate lists that it keeps between rebuilds.

use super::LANES;
use super::halo::Horizon;
use super::rows::Rows;
use std::ops::Range;

/// A run of blocks ends where this many ghosts of other cells lie between two entities. That
/// bounds what is scanned in vain for strays that are far apart.
const LONGEST_GAP: u32 = 32;
/// Lists are kept up to this many candidates for each entity. Beyond that, as in a dense clump,
/// they are made again in every tick.
const KEPT_PER_ENTITY: usize = 96;

#[derive(Default)]
pub(crate) struct Lists {
    pub horizon: Horizon,
    /// Entities have come or gone since the cell was in slot order.
    disordered: bool,
    /// The first entity of each block, and then the number of entities. Empty until needed.
    starts: Vec<u32>,
    /// The first block of each run. A run's blocks follow each other along one row.
    runs: Vec<u32>,
    /// Where each block's list is in `candidates`, if it is kept.
    kept: Vec<Option<Range<u32>>>,
    candidates: Vec<u32>,
}

impl Lists {
    /// The cell has been sorted anew.
    pub(super) fn reset(&mut self) {
        self.disordered = false;
        self.starts.clear();
        self.runs.clear();
        self.kept.clear();
        self.candidates.shrink_to(self.candidates.len() * 2);
        self.candidates.clear();
    }

    /// Entities have come or gone.
    pub fn forget(&mut self) {
        if !self.starts.is_empty() {
            self.reset();
        }
        self.disordered = true;
    }

    pub(super) fn take_disorder(&mut self) -> bool {
        std::mem::take(&mut self.disordered)
    }

    /// Divides the entities into blocks, unless that is done.
    #[inline]
    pub(super) fn divide(&mut self, slots: &[u32], rows: &Rows) {
        if self.starts.is_empty() {
            self.divide_anew(slots, rows);
        }
    }

    fn divide_anew(&mut self, slots: &[u32], rows: &Rows) {
        let (mut first, mut row) = (0, 0);
        while let Some(&slot) = slots.get(first) {
            row = rows.row_of(slot, row);
            let row_end = rows.slots(row).end;
            let follows = |pair: &&[u32]| pair[1] < row_end && pair[1] - pair[0] <= LONGEST_GAP;
            let end = first + 1 + slots[first..].windows(2).take_while(follows).count();
            self.runs.push(self.starts.len() as u32);
            self.starts.extend((first as u32..end as u32).step_by(LANES));
            first = end;
        }
        self.starts.push(slots.len() as u32);
    }

    pub(super) fn blocks(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(super) fn entities(&self, block: usize) -> Range<usize> {
        self.starts[block] as usize..self.starts[block + 1] as usize
    }

    pub(super) fn block_of(&self, entity: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= entity) - 1
    }

    /// The block after the last one of this block's run.
    pub(super) fn end_of_run(&self, block: usize) -> usize {
        let next = self.runs.partition_point(|&first| first as usize <= block);
        self.runs.get(next).map_or(self.blocks(), |&first| first as usize)
    }

    #[inline]
    pub(super) fn kept(&self, block: usize) -> Option<&[u32]> {
        let Range { start, end } = self.kept.get(block)?.as_ref()?;
        Some(&self.candidates[*start as usize..*end as usize])
    }

    /// Keeps a block's list, if there is room.
    pub(super) fn keep(&mut self, block: usize, list: &[u32]) {
        let (start, end) = (self.candidates.len(), self.candidates.len() + list.len());
        let entities = self.starts[self.blocks()] as usize;
        let budget = (KEPT_PER_ENTITY * (entities + LANES)).min(u32::MAX as usize);
        if end <= budget && self.candidates.try_reserve(list.len()).is_ok() {
            self.candidates.extend_from_slice(list);
            self.kept.resize(self.blocks(), None);
            self.kept[block] = Some(start as u32..end as u32);
        }
    }
}
