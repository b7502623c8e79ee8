//! Spans and waits: a sum for each label, and a sample of the single events.

use super::Nanos;
use super::sample::BoundedSample;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Labels past this many on one track_log are summed as one.
const MOST_LABELS: usize = 512;
const LONGEST_NAME: usize = 200;
/// A shorter wait is counted, but left out of the timeline.
const LONG_WAIT: Nanos = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Activity {
    Span,
    LockWait,
    CreateState,
    InitialiseCell,
    DeinitialiseCell,
    DestroyState,
    CellWait,
    RankWait,
    Pacing,
}

#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub activity: Activity,
    /// A span's name, or the file where a lock is taken.
    pub name: &'a [u8],
    /// The line in that file, or with no file the lock's address.
    pub number: u64,
}

impl From<Activity> for Label<'_> {
    fn from(activity: Activity) -> Self {
        Self { activity, name: b"", number: 0 }
    }
}

impl Label<'_> {
    fn text(self) -> String {
        // The end of a path tells more than its start.
        let excess = self.name.len().saturating_sub(LONGEST_NAME);
        let name = String::from_utf8_lossy(match self.activity {
            Activity::LockWait => &self.name[excess..],
            _ => &self.name[..self.name.len() - excess],
        });
        match (self.activity, self.number) {
            (Activity::LockWait, address) if name.is_empty() => format!("address {address:#x}"),
            (Activity::Span, _) | (Activity::LockWait, 0) => name.into(),
            (Activity::LockWait, line) => format!("{name}:{line}"),
            (Activity::CreateState, _) => "create_state".into(),
            (Activity::InitialiseCell, _) => "initialise_cell".into(),
            (Activity::DeinitialiseCell, _) => "deinitialise_cell".into(),
            (Activity::DestroyState, _) => "destroy_state".into(),
            (Activity::CellWait, _) => "waiting for new cells".into(),
            (Activity::RankWait, _) => "waiting for another rank".into(),
            (Activity::Pacing, _) => "pacing".into(),
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Sum {
    pub count: u64,
    pub total: Nanos,
    pub longest: Nanos,
}

impl Sum {
    pub fn of(length: Nanos) -> Self {
        Self { count: 1, total: length, longest: length }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            total: self.total.saturating_add(other.total),
            longest: self.longest.max(other.longest),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LabelTotal {
    pub activity: Activity,
    pub name: String,
    pub sum: Sum,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub label_total: usize,
    /// Tells apart the threads that share a track_log.
    pub thread: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TrackLog {
    #[serde(skip)]
    by_hash: FxHashMap<u64, usize>,
    pub label_totals: Vec<LabelTotal>,
    pub events: BoundedSample<Entry>,
    /// What has begun and not ended, and since when. It shows where a run is stuck.
    pub open: Vec<(Entry, Nanos)>,
}

impl TrackLog {
    pub fn entry(&mut self, mut label: Label, thread: u32) -> Entry {
        let hash = |l: Label| xxh3_64_with_seed(l.name, l.number << 4 | l.activity as u64);
        if let Some(&label_total) = self.by_hash.get(&hash(label)) {
            return Entry { label_total, thread };
        }
        if self.label_totals.len() >= MOST_LABELS {
            label = Label { name: b"(others)", number: 0, ..label };
        }
        let label_total = *self.by_hash.entry(hash(label)).or_insert_with(|| {
            let (activity, name) = (label.activity, label.text());
            self.label_totals.push(LabelTotal { activity, name, sum: Sum::default() });
            self.label_totals.len() - 1
        });
        Entry { label_total, thread }
    }

    pub fn add(&mut self, capacity: usize, entry: Entry, start: Nanos, end: Nanos) {
        let (label_total, length) =
            (&mut self.label_totals[entry.label_total], end.saturating_sub(start));
        label_total.sum = label_total.sum.plus(Sum::of(length));
        if length >= LONG_WAIT
            || !matches!(label_total.activity, Activity::LockWait | Activity::RankWait)
        {
            self.events.offer(capacity, start, end, || entry);
        }
    }

    /// A copy in which whatever is open counts up to `now`.
    pub fn copy_at(&self, now: Nanos) -> Self {
        let mut copy = self.clone();
        self.open.iter().for_each(|&(entry, start)| copy.add(usize::MAX, entry, start, now));
        copy
    }

    pub fn sum(&self, activity: Activity) -> Sum {
        let chosen =
            self.label_totals.iter().filter(|label_total| label_total.activity == activity);
        chosen.map(|label_total| label_total.sum).fold(Sum::default(), Sum::plus)
    }
}
