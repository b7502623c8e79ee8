//! What is kept of one cell space: its ticks, a curve of its counters, and frames for the replay.

use super::Nanos;
use super::sample::BoundedSample;
use crate::Result;
use crate::fallible::try_extend_from_slice;
use serde::{Deserialize, Serialize};

const MOST_INTERVALS: usize = 512;
const MOST_FRAMES: usize = 128;
/// In all frames together, over all ranks.
const MOST_CELLS: u64 = 1 << 17;
/// In one frame, over all ranks.
pub(crate) const CELLS_PER_FRAME: usize = 1 << 15;
pub(crate) const ENTITIES_PER_FRAME: usize = 1500;
pub(crate) const STRAYS_PER_FRAME: usize = 250;

/// A space after a tick, over all ranks.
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

/// Ticks in a row.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct TickInterval {
    pub count: u64,
    pub total: Nanos,
    pub longest: Nanos,
    pub most_strays: u64,
    pub end: Nanos,
    pub last: Counters,
}

impl TickInterval {
    fn then(self, next: Self) -> Self {
        Self {
            count: self.count + next.count,
            total: self.total + next.total,
            longest: self.longest.max(next.longest),
            most_strays: self.most_strays.max(next.most_strays),
            ..next
        }
    }
}

/// `replay/data.js` has the same order.
#[derive(Clone, Copy)]
pub(crate) enum CellState {
    Live,
    Splitting,
    Merging,
    Moving,
    /// An area that has strays and no cell yet.
    Awaited,
}

/// The lowest corner, the side, the load, the entities, the strays held, and a [`CellState`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CellSample(pub [f64; 3], pub f64, pub f32, pub usize, pub usize, pub u8);

/// Entities, each as its id and then its offsets from `origin` as `f32`, all little-endian.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SampledPositions {
    pub(super) origin: Option<[f64; 3]>,
    pub(super) bytes: Vec<u8>,
}

impl SampledPositions {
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
}

/// One rank's part of a space.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub counters: Counters,
    pub cells: Vec<CellSample>,
    pub entities: SampledPositions,
    pub strays: SampledPositions,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct SpaceInfo {
    pub dimensions: usize,
    /// 0 on an axis that is not periodic.
    pub period: [f64; 3],
    pub split_at: f64,
    pub on_ranks: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ReplayLog {
    pub(super) setting: SpaceInfo,
    /// Counts the World's spaces from 1.
    pub(super) number: usize,
    /// Counts only those that live on several ranks, and so is the same on all of them.
    pub(super) shared_number: Option<usize>,
    pub(super) ticks: BoundedSample<u64>,
    pub(super) intervals: Vec<TickInterval>,
    interval_halvings: u32,
    frames: Vec<Frame>,
    frame_halvings: u32,
    /// The end so far, if that falls between two frames.
    closing: Option<Frame>,
}

impl ReplayLog {
    pub(super) fn new(setting: SpaceInfo, number: usize, shared_number: Option<usize>) -> Self {
        Self { setting, number, shared_number, ..Self::default() }
    }

    pub(super) fn counters(&self) -> Counters {
        self.intervals.last().map_or(Counters::default(), |interval| interval.last)
    }

    pub(super) fn tick_time(&self) -> Nanos {
        self.intervals.iter().map(|interval| interval.total).sum()
    }

    pub(super) fn add_tick(&mut self, capacity: usize, length: Nanos, end: Nanos, last: Counters) {
        // A tick that failed has not been counted.
        if last.ticks == self.counters().ticks {
            return;
        }
        self.ticks.offer(capacity, end.saturating_sub(length), end, || last.ticks - 1);
        let tick = TickInterval {
            count: 1,
            total: length,
            longest: length,
            most_strays: last.strays,
            end,
            last,
        };
        match self.intervals.last_mut() {
            Some(interval) if interval.count < 1 << self.interval_halvings => {
                *interval = interval.then(tick);
            }
            _ => self.intervals.push(tick),
        }
        if self.intervals.len() > MOST_INTERVALS {
            let join = |pair: &[TickInterval]| pair.iter().copied().reduce(TickInterval::then);
            self.intervals = self.intervals.chunks(2).filter_map(join).collect();
            self.interval_halvings += 1;
        }
    }

    fn lacks_frame(&self, ticks: u64) -> bool {
        self.frames().next_back().is_none_or(|frame| frame.counters.ticks < ticks)
    }

    /// Which ticks are recorded follows from counters that all ranks agree on.
    pub(super) fn add_frame_if_due(
        &mut self,
        ticks: u64,
        capture_frame: impl FnOnce() -> Option<Frame>,
    ) {
        let due = |ticks: u64, halvings| ticks.wrapping_sub(1).trailing_zeros() >= halvings;
        if !(due(ticks, self.frame_halvings) && self.lacks_frame(ticks)) {
            return;
        }
        self.closing = None;
        self.frames.extend(capture_frame());
        let cells = |frame: &Frame| frame.counters.live.min(CELLS_PER_FRAME as u64);
        while self.frames.len() > MOST_FRAMES
            || self.frames.iter().map(cells).sum::<u64>() > MOST_CELLS
        {
            self.frame_halvings += 1;
            self.frames.retain(|frame| due(frame.counters.ticks, self.frame_halvings));
        }
    }

    pub(super) fn add_closing_frame(
        &mut self,
        ticks: u64,
        capture_frame: impl FnOnce() -> Option<Frame>,
    ) {
        if self.lacks_frame(ticks) {
            self.closing = capture_frame();
        }
    }

    pub(super) fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.frames.iter().chain(&self.closing)
    }
}
