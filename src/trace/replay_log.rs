//! What is kept of one cell space: its ticks, a curve of its counters, and frames for the replay.

use super::sample::BoundedSample;
use super::time::{Nanos, Sum};
use crate::Result;
use crate::fallible::try_extend_from_slice;
use serde::{Deserialize, Serialize};

const MOST_INTERVALS: usize = 512;
const MOST_FRAMES: usize = 128;
/// The most cells in all frames together, over all ranks.
const MOST_CELLS: u64 = 1 << 17;
/// These three are the most that one frame shows, over all ranks.
pub(crate) const CELLS_PER_FRAME: usize = 1 << 15;
pub(crate) const ENTITIES_PER_FRAME: usize = 1500;
pub(crate) const STRAYS_PER_FRAME: usize = 250;

/// The counters of a space after a tick, over all ranks.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub ticks: u64,
    pub entities: u64,
    pub strays: u64,
    pub live: u64,
    pub standby: u64,
    pub initialising: u64,
    pub deinitialising: u64,
    pub handovers: u64,
    pub splits: u64,
    pub merges: u64,
    pub new_areas: u64,
    pub peak_cells: u64,
    pub starved_ticks: u64,
    pub paused_ticks: u64,
}

/// Some ticks in a row, which are one point of the curve.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct TickInterval {
    /// The lengths of the ticks.
    pub ticks: Sum,
    pub most_strays: u64,
    /// When the last tick ended.
    pub end: Nanos,
    /// The counters after the last tick.
    pub last: Counters,
}

impl TickInterval {
    fn followed_by(self, next: Self) -> Self {
        let most_strays = self.most_strays.max(next.most_strays);
        Self { ticks: self.ticks.plus(next.ticks), most_strays, ..next }
    }
}

/// What is happening to a cell. `replay/data.js` has the same order.
#[derive(Clone, Copy)]
pub(crate) enum CellState {
    Live,
    Splitting,
    Merging,
    Moving,
    /// An area that has strays and no cell yet.
    Awaited,
}

/// A cell in a frame: its lowest corner, the side, the load, the entities, the strays held, and a [`CellState`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CellSample(pub [f64; 3], pub f64, pub f32, pub usize, pub usize, pub u8);

/// Entities, each as its id and then its offsets from `origin` as `f32`, all little-endian.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SampledPositions {
    origin: Option<[f64; 3]>,
    bytes: Vec<u8>,
}

impl SampledPositions {
    /// Adds an entity, unless its position is not finite.
    #[inline]
    pub fn push(&mut self, id: u64, point: [f64; 3], dimensions: usize) -> Result {
        if point.iter().all(|value| value.is_finite()) {
            let origin = *self.origin.get_or_insert(point);
            let mut record = [0; 20];
            record[..8].copy_from_slice(&id.to_le_bytes());
            for (axis, bytes) in record[8..].as_chunks_mut().0.iter_mut().enumerate() {
                *bytes = ((point[axis] - origin[axis]) as f32).to_le_bytes();
            }
            try_extend_from_slice(&mut self.bytes, &record)?;
            self.bytes.truncate(self.bytes.len() - 4 * (3 - dimensions));
        }
        Ok(())
    }

    pub(super) fn origin(&self) -> Option<[f64; 3]> {
        self.origin
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// One rank's part of a space after one tick.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub counters: Counters,
    pub cells: Vec<CellSample>,
    pub entities: SampledPositions,
    pub strays: SampledPositions,
}

/// The settings of a space that its replay needs.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct SpaceInfo {
    pub dimensions: usize,
    /// It is 0 on an axis that is not periodic.
    pub period: [f64; 3],
    pub split_at: f64,
    pub on_ranks: bool,
}

/// Its memory is bounded. When the curve or the frames outgrow their limits, their resolution is
/// halved.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ReplayLog {
    space: SpaceInfo,
    /// It counts the World's spaces from 1.
    number: usize,
    /// It counts only the spaces that are on several ranks, and so is the same on all of those.
    number_on_ranks: Option<usize>,
    /// The event is the tick's number.
    ticks: BoundedSample<u64>,
    intervals: Vec<TickInterval>,
    /// An interval holds 2 to this power of ticks.
    interval_halvings: u32,
    frames: Vec<Frame>,
    /// One tick in 2 to this power has a frame.
    frame_halvings: u32,
    /// The latest state of the space, if that falls between two frames.
    closing_frame: Option<Frame>,
}

/// Whether there is a frame after this many ticks. It depends only on counters that all ranks agree
/// on, so they all have the same frames.
fn has_frame(ticks: u64, halvings: u32) -> bool {
    ticks.wrapping_sub(1).trailing_zeros() >= halvings
}

impl ReplayLog {
    pub(super) fn new(space: SpaceInfo, number: usize, number_on_ranks: Option<usize>) -> Self {
        Self { space, number, number_on_ranks, ..Self::default() }
    }

    /// `capacity` is that of the sample of single ticks.
    pub(super) fn add_tick(&mut self, capacity: usize, length: Nanos, end: Nanos, last: Counters) {
        // The space does not count a tick that failed, and neither does this.
        if last.ticks == self.counters().ticks {
            return;
        }
        self.ticks.offer(capacity, end.saturating_sub(length), end, || last.ticks - 1);
        let tick = TickInterval { ticks: Sum::of(length), most_strays: last.strays, end, last };
        match self.intervals.last_mut() {
            Some(interval) if interval.ticks.count < 1 << self.interval_halvings => {
                *interval = interval.followed_by(tick);
            }
            _ => self.intervals.push(tick),
        }
        if self.intervals.len() > MOST_INTERVALS {
            let join =
                |pair: &[TickInterval]| pair.iter().copied().reduce(TickInterval::followed_by);
            self.intervals = self.intervals.chunks(2).filter_map(join).collect();
            self.interval_halvings += 1;
        }
    }

    pub(super) fn add_frame_if_due(&mut self, ticks: u64, capture: impl FnOnce() -> Option<Frame>) {
        if !has_frame(ticks, self.frame_halvings) || !self.lacks_frame(ticks) {
            return;
        }
        self.closing_frame = None;
        self.frames.extend(capture());
        while self.frames.len() > MOST_FRAMES || self.cells_in_frames() > MOST_CELLS {
            self.frame_halvings += 1;
            self.frames.retain(|frame| has_frame(frame.counters.ticks, self.frame_halvings));
        }
    }

    pub(super) fn add_closing_frame(
        &mut self,
        ticks: u64,
        capture: impl FnOnce() -> Option<Frame>,
    ) {
        if self.lacks_frame(ticks) {
            self.closing_frame = capture();
        }
    }

    fn lacks_frame(&self, ticks: u64) -> bool {
        self.frames().next_back().is_none_or(|frame| frame.counters.ticks < ticks)
    }

    /// It counts those of all ranks.
    fn cells_in_frames(&self) -> u64 {
        self.frames.iter().map(|frame| frame.counters.live.min(CELLS_PER_FRAME as u64)).sum()
    }

    pub(super) fn space(&self) -> SpaceInfo {
        self.space
    }

    pub(super) fn number(&self) -> usize {
        self.number
    }

    /// Whether `other`, from another rank, is of the same space.
    pub(super) fn is_of_same_space(&self, other: &Self) -> bool {
        self.number_on_ranks.is_some() && self.number_on_ranks == other.number_on_ranks
    }

    /// The counters after the last tick.
    pub(super) fn counters(&self) -> Counters {
        self.intervals.last().map_or(Counters::default(), |interval| interval.last)
    }

    /// The time of all ticks.
    pub(super) fn tick_time(&self) -> Nanos {
        self.intervals.iter().map(|interval| interval.ticks.total).sum()
    }

    pub(super) fn ticks(&self) -> &BoundedSample<u64> {
        &self.ticks
    }

    pub(super) fn intervals(&self) -> &[TickInterval] {
        &self.intervals
    }

    pub(super) fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.frames.iter().chain(&self.closing_frame)
    }
}
