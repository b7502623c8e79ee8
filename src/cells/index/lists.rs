//! A cell's blocks, and the candidate lists that it keeps between rebuilds.

use super::LANES;
use super::halo::Horizon;
use super::rows::RowKey;
use super::sort::{Outline, spans};
use crate::Result;
use crate::advice::prefetch_start;
use std::ops::Range;

/// A run of blocks ends where this many ghosts of other cells lie between two entities. That
/// bounds what is scanned in vain for strays that are far apart.
const LONGEST_GAP: u32 = 32;
/// A search plans for this many blocks ahead at most, in case they are not taken in order.
const LONGEST_SWEEP: usize = 32;
/// Lists are kept up to this many candidates for each entity. Beyond that, as in a dense clump,
/// they are made again in every tick.
const KEPT_PER_ENTITY: usize = 96;
/// Marks the start of a run, whose blocks follow each other along one row. No row has this bit.
const NEW_RUN: u32 = 1 << 31;

#[derive(Default)]
pub(crate) struct Lists {
    pub horizon: Horizon,
    /// Entities have come or gone since the cell was in slot order.
    disordered: bool,
    /// What the last sort found. It has no segments if entities have come or gone since.
    pub(super) outline: Outline,
    /// The first entity of each block, and then the number of entities, some with [`NEW_RUN`].
    /// Empty until needed.
    starts: Vec<u32>,
    /// Where each block's list is in `candidates`, if it is kept.
    kept: Vec<Option<Range<u32>>>,
    candidates: Vec<u32>,
}

impl Lists {
    /// The cell has been sorted anew.
    pub(super) fn reset(&mut self) {
        self.disordered = false;
        self.outline.clear();
        self.starts.clear();
        self.kept.clear();
        if !self.candidates.is_empty() {
            self.candidates.shrink_to(self.candidates.len() * 2);
            self.candidates.clear();
        }
    }

    /// Entities have come or gone.
    pub fn forget(&mut self) {
        self.reset();
        self.disordered = true;
    }

    pub(super) fn take_disorder(&mut self) -> bool {
        std::mem::take(&mut self.disordered)
    }

    pub(super) fn prefetch(&self) {
        prefetch_start(&self.outline.segments);
        prefetch_start(&self.starts);
        prefetch_start(&self.kept);
        prefetch_start(&self.candidates);
    }

    /// Divides the entities into blocks, unless that is done.
    #[inline]
    pub(super) fn divide(&mut self, slots: &[u32], row_of: impl Fn(u32) -> RowKey) -> Result {
        if self.starts.is_empty() { self.divide_anew(slots, row_of) } else { Ok(()) }
    }

    #[inline(never)]
    fn divide_anew(&mut self, slots: &[u32], row_of: impl Fn(u32) -> RowKey) -> Result {
        if self.outline.segments.is_empty() {
            self.outline.trace(slots, |&a, &b| row_of(a) == row_of(b))?;
        }
        let runs = || {
            spans(&self.outline.segments).flat_map(|rows| {
                let mut rest = &slots[rows];
                std::iter::from_fn(move || {
                    let others = rest.last()? - rest[0] + 1 - rest.len() as u32;
                    let gap = |pair: &[u32]| pair[1] - pair[0] > LONGEST_GAP;
                    let gap = (others >= LONGEST_GAP).then(|| rest.windows(2).position(gap));
                    rest.split_off(..gap.flatten().map_or(rest.len(), |before| before + 1))
                })
            })
        };
        self.starts.try_reserve(runs().map(|run| run.len().div_ceil(LANES)).sum::<usize>() + 1)?;
        let mut first = 0;
        runs().for_each(|run| {
            self.starts.push(first | NEW_RUN);
            let later = 1..run.len().div_ceil(LANES) as u32;
            later.for_each(|block| self.starts.push(first + block * LANES as u32));
            first += run.len() as u32;
        });
        self.starts.push(first | NEW_RUN);
        Ok(())
    }

    #[inline]
    pub(super) fn blocks(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    fn start(&self, block: usize) -> usize {
        (self.starts[block] & !NEW_RUN) as usize
    }

    #[inline]
    pub(super) fn entities(&self, block: usize) -> Range<usize> {
        self.start(block)..self.start(block + 1)
    }

    pub(super) fn block_of(&self, entity: usize) -> usize {
        self.starts.partition_point(|&start| (start & !NEW_RUN) as usize <= entity) - 1
    }

    /// The block after the last one of this block's run, or of a good part of it.
    #[inline]
    pub(super) fn end_of_run(&self, block: usize) -> usize {
        let rest = self.starts[block + 1..].iter().take(LONGEST_SWEEP);
        block + 1 + rest.take_while(|&start| start & NEW_RUN == 0).count()
    }

    #[inline]
    pub(super) fn kept(&self, block: usize) -> Option<&[u32]> {
        let Range { start, end } = self.kept.get(block)?.as_ref()?;
        Some(&self.candidates[*start as usize..*end as usize])
    }

    /// Keeps a block's list, if there is room.
    pub(super) fn keep(&mut self, block: usize, list: &[u32]) {
        let (start, end) = (self.candidates.len(), self.candidates.len() + list.len());
        let entities = self.start(self.blocks());
        let budget = (KEPT_PER_ENTITY * (entities + LANES)).min(u32::MAX as usize);
        let blocks = self.blocks() - self.kept.len();
        if end <= budget
            && self.candidates.try_reserve(list.len()).is_ok()
            && self.kept.try_reserve_exact(blocks).is_ok()
        {
            self.candidates.extend_from_slice(list);
            self.kept.resize(self.blocks(), None);
            self.kept[block] = Some(start as u32..end as u32);
        }
    }
}
