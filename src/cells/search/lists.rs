//! A cell's blocks, and the candidate lists that it keeps between rebuilds.

use super::LANES;
use super::halo::QueryBounds;
use super::sort::{StripSegments, spans};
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
pub(crate) struct CellLists {
    pub horizon: QueryBounds,
    /// Some of the entities are within reach of the edge of a periodic box.
    pub(super) is_at_seam: bool,
    /// What the last sort found.
    pub(super) outline: StripSegments,
    /// The first entity of each block, and then the number of entities, some with [`NEW_RUN`].
    /// Empty until needed.
    starts: Vec<u32>,
    /// Where each block's list is in `candidates`, if it is kept.
    kept: Vec<Option<Range<u32>>>,
    /// The same for those of each block's candidates that are images.
    kept_images: Vec<Option<Range<u32>>>,
    candidates: Vec<u32>,
}

impl CellLists {
    /// The cell has been sorted anew.
    pub(super) fn reset(&mut self) {
        self.outline.clear();
        self.starts.clear();
        self.kept.clear();
        self.kept_images.clear();
        if !self.candidates.is_empty() {
            self.candidates.shrink_to(self.candidates.len() * 2);
            self.candidates.clear();
        }
    }

    pub(super) fn prefetch(&self) {
        prefetch_start(&self.outline.segments);
        prefetch_start(&self.starts);
        prefetch_start(&self.kept);
        prefetch_start(&self.candidates);
    }

    /// Divides the entities into blocks, unless that is done.
    #[inline]
    pub(super) fn divide(&mut self, slots: &[u32]) -> Result {
        if self.starts.is_empty() { self.divide_anew(slots) } else { Ok(()) }
    }

    #[inline(never)]
    fn divide_anew(&mut self, slots: &[u32]) -> Result {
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
        self.stored(self.kept.get(block)?)
    }

    #[inline]
    pub(super) fn kept_images(&self, block: usize) -> Option<&[u32]> {
        self.stored(self.kept_images.get(block)?)
    }

    #[inline]
    fn stored(&self, place: &Option<Range<u32>>) -> Option<&[u32]> {
        let Range { start, end } = place.as_ref()?;
        Some(&self.candidates[*start as usize..*end as usize])
    }

    /// Keeps a block's list, if there is room.
    pub(super) fn keep(&mut self, block: usize, list: &[u32]) {
        let (blocks, place) = (self.blocks(), self.store(list));
        note_place(&mut self.kept, blocks, block, place);
    }

    /// Keeps the images among a block's candidates, if there is room.
    pub(super) fn keep_images(&mut self, block: usize, images: &[u32]) {
        let (blocks, place) = (self.blocks(), self.store(images));
        note_place(&mut self.kept_images, blocks, block, place);
    }

    fn store(&mut self, list: &[u32]) -> Option<Range<u32>> {
        let (start, end) = (self.candidates.len(), self.candidates.len() + list.len());
        let entities = self.start(self.blocks());
        let budget = (KEPT_PER_ENTITY * (entities + LANES)).min(u32::MAX as usize);
        if end > budget || self.candidates.try_reserve(list.len()).is_err() {
            return None;
        }
        self.candidates.extend_from_slice(list);
        Some(start as u32..end as u32)
    }
}

/// Without memory for the places of all `blocks`, the list is simply not kept.
fn note_place(
    places: &mut Vec<Option<Range<u32>>>,
    blocks: usize,
    block: usize,
    place: Option<Range<u32>>,
) {
    if place.is_some() && places.try_reserve_exact(blocks - places.len()).is_ok() {
        places.resize(blocks, None);
        places[block] = place;
    }
}
