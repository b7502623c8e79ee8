//! Keeps a load that hovers at a threshold from splitting and merging the same cells for ever.
//!
//! Siblings merge only after their load has stayed low for a number of ticks. That number doubles
//! whenever a change of their area is dropped or soon undone, so such waste grows only with the
//! logarithm of the run's length.

use crate::Result;
use crate::cells::geometry::Area;
use crate::fallible::try_insert;
use rustc_hash::FxHashMap;

/// The patience of an area that has no record.
const FIRST_PATIENCE: u64 = 4;
/// An area that has been left alone for this many times its patience starts afresh.
const FORGIVEN_AFTER: u64 = 8;
/// Patience stays within this many times the length of the run so far.
const MOST_RUN_LENGTHS: u64 = 4;
/// The run counts as this many ticks longer than it is, so that patience can double at its start.
const HEAD_START: u64 = 4 * FIRST_PATIENCE;

#[derive(Default)]
pub(super) struct Damping {
    /// Areas that have lately merged or dropped a change.
    unsteady: FxHashMap<Area, Record>,
    /// For each family whose load is low, the first and the last tick that it was seen so.
    low: FxHashMap<Area, (u64, u64)>,
}

#[derive(Clone, Copy)]
struct Record {
    /// How many ticks the area's load must stay low before its cells merge.
    patience: u64,
    changed_at: u64,
    /// The first tick in which it may split.
    split_from: u64,
}

impl Damping {
    fn patience(&self, area: Area) -> u64 {
        self.unsteady.get(&area).map_or(FIRST_PATIENCE, |record| record.patience)
    }

    /// Notes that a family's load is below `merge_at`, and says whether it has been for long
    /// enough.
    pub fn has_stayed_low(&mut self, parent: Area, tick: u64) -> Result<bool> {
        self.low.try_reserve(1)?;
        let (first, last) = self.low.entry(parent).or_insert((tick, tick));
        *last = tick;
        // A load that keeps dipping has not settled, even if patience outlasts each dip.
        self.unsteady.entry(parent).and_modify(|record| record.changed_at = tick);
        Ok(tick - *first + 1 >= self.patience(parent))
    }

    pub fn may_split(&self, area: Area, tick: u64) -> bool {
        self.unsteady.get(&area).is_none_or(|record| tick >= record.split_from)
    }

    pub fn merged(&mut self, area: Area, tick: u64) -> Result {
        let patience = self.patience(area);
        try_insert(&mut self.unsteady, area, Record { patience, changed_at: tick, split_from: 0 })
    }

    pub fn split(&mut self, area: Area, tick: u64) {
        if let Some(record) = self.unsteady.get_mut(&area) {
            *record = Record {
                patience: doubled(record.patience, tick),
                changed_at: tick,
                split_from: 0,
            };
        }
    }

    pub fn dropped(&mut self, area: Area, tick: u64) -> Result {
        let patience = doubled(self.patience(area), tick);
        let split_from = tick + patience / 2;
        try_insert(&mut self.unsteady, area, Record { patience, changed_at: tick, split_from })
    }

    /// Forgets what no longer matters, at the end of planning.
    pub fn age(&mut self, tick: u64) {
        self.low.retain(|_, (_, last)| *last == tick);
        self.unsteady
            .retain(|_, record| tick - record.changed_at < FORGIVEN_AFTER * record.patience);
    }
}

/// Forced merges do not wait, so patience could double in every few ticks, and the area would never
/// merge again. It is kept in proportion to the run so far.
fn doubled(patience: u64, tick: u64) -> u64 {
    (2 * patience).min(MOST_RUN_LENGTHS * (tick + HEAD_START))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patience_follows_the_length_of_the_run_when_forced_merges_are_undone_again_and_again() {
        let (mut damping, area) = (Damping::default(), Area { depth: 0, index: [0; 3] });
        for tick in (0..200).step_by(2) {
            damping.merged(area, tick).unwrap();
            damping.split(area, tick + 1);
            damping.age(tick + 1);
        }
        assert_eq!(damping.patience(area), 4 * (199 + 16));
    }
}
