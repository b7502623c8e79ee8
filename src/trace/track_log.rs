//! Spans and waits: a sum for each label, and a sample of the single events.

use super::sample::{BoundedSample, Timed};
use super::time::{Nanos, Sum};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Labels past this many on one track are summed as one.
const MOST_LABELS: usize = 512;
const LONGEST_NAME: usize = 200;
/// A shorter wait is counted, but left out of the timeline.
const LONG_WAIT: Nanos = 20_000;

/// Where something happens. All background threads share one track, and so do the host's threads.
#[derive(Clone, Copy)]
pub(crate) enum Track {
    Worker(u32),
    Serial,
    Background,
    Host,
}

impl Track {
    /// How many tracks a World with this many workers has.
    pub(super) fn count(workers: usize) -> usize {
        Self::Host.index(workers) + 1
    }

    /// Its place in a list of all tracks.
    pub(super) fn index(self, workers: usize) -> usize {
        match self {
            Self::Worker(worker) => worker as usize,
            Self::Serial => workers,
            Self::Background => workers + 1,
            Self::Host => workers + 2,
        }
    }

    /// What the outputs call the track with this [`Self::index`].
    pub(super) fn name(index: usize, workers: usize) -> String {
        match index.checked_sub(workers) {
            None => format!("worker {index}"),
            Some(0) => "serial phase".into(),
            Some(1) => "background thread".into(),
            Some(_) => "host thread".into(),
        }
    }

    /// A number that tells the calling thread from the others on this track.
    pub(super) fn thread_number(self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        thread_local!(static NUMBER: u32 = NEXT.fetch_add(1, Relaxed));
        match self {
            Self::Worker(_) | Self::Serial => 0,
            Self::Background | Self::Host => NUMBER.with(|number| *number),
        }
    }
}

/// What a thread spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Activity {
    /// A part of its own code that the host has named.
    Span,
    LockWait,
    CreateState,
    InitialiseCell,
    DeinitialiseCell,
    DestroyState,
    /// A tick waits for new cells.
    CellWait,
    RankWait,
    /// A tick waits for its time to come.
    Pacing,
}

/// An activity, and which one it is among those of its kind.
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
    fn hash(self) -> u64 {
        xxh3_64_with_seed(self.name, self.number << 4 | self.activity as u64)
    }

    fn text(self) -> String {
        // A name that is too long keeps its start, but the end of a path tells more.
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

/// All the time that one track has spent under one label.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LabelTotal {
    pub activity: Activity,
    pub name: String,
    pub sum: Sum,
}

/// What a span was, and who ran it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Span {
    /// The index of its [`LabelTotal`].
    label: usize,
    /// See [`Track::thread_number`].
    thread: u32,
}

impl Span {
    pub fn thread(self) -> u32 {
        self.thread
    }
}

/// A span that has begun and not ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenSpan {
    span: Span,
    start: Nanos,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TrackLog {
    /// The index in `totals` for the hash of each label.
    #[serde(skip)]
    index_by_hash: FxHashMap<u64, usize>,
    totals: Vec<LabelTotal>,
    sample: BoundedSample<Span>,
    /// They show where a run is stuck.
    open: Vec<OpenSpan>,
}

impl TrackLog {
    /// Records a span that has ended. `capacity` is that of the sample.
    pub fn add(&mut self, capacity: usize, label: Label, thread: u32, time: Range<Nanos>) {
        let span = Span { label: self.index_of(label), thread };
        self.count(capacity, span, time);
    }

    pub fn open(&mut self, label: Label, thread: u32, start: Nanos) -> OpenSpan {
        let open = OpenSpan { span: Span { label: self.index_of(label), thread }, start };
        self.open.push(open);
        open
    }

    pub fn close(&mut self, capacity: usize, open: OpenSpan, end: Nanos) {
        self.open.retain(|&other| other != open);
        self.count(capacity, open.span, open.start..end);
    }

    fn index_of(&mut self, mut label: Label) -> usize {
        if let Some(&index) = self.index_by_hash.get(&label.hash()) {
            return index;
        }
        if self.totals.len() >= MOST_LABELS {
            label = Label { name: b"(others)", number: 0, ..label };
        }
        *self.index_by_hash.entry(label.hash()).or_insert_with(|| {
            let activity = label.activity;
            self.totals.push(LabelTotal { activity, name: label.text(), sum: Sum::default() });
            self.totals.len() - 1
        })
    }

    fn count(&mut self, capacity: usize, span: Span, time: Range<Nanos>) {
        let length = time.end.saturating_sub(time.start);
        let total = &mut self.totals[span.label];
        total.sum = total.sum.plus(Sum::of(length));
        let is_wait = matches!(total.activity, Activity::LockWait | Activity::RankWait);
        if !is_wait || length >= LONG_WAIT {
            self.sample.offer(capacity, time.start, time.end, || span);
        }
    }

    /// A copy in which whatever is open counts up to `now`.
    pub fn copy_at(&self, now: Nanos) -> Self {
        let mut copy = self.clone();
        for open in &self.open {
            copy.count(usize::MAX, open.span, open.start..now);
        }
        copy
    }

    pub fn totals_of(&self, activity: Activity) -> impl Iterator<Item = &LabelTotal> {
        self.totals.iter().filter(move |total| total.activity == activity)
    }

    pub fn sum(&self, activity: Activity) -> Sum {
        self.totals_of(activity).map(|total| total.sum).fold(Sum::default(), Sum::plus)
    }

    /// The spans that the sample has kept, each with its label.
    pub fn sampled_spans(&self) -> impl Iterator<Item = (&LabelTotal, &Timed<Span>)> {
        self.sample.kept().iter().map(|timed| (&self.totals[timed.event.label], timed))
    }

    /// The label and the start of each span that has not ended.
    pub fn open_spans(&self) -> impl Iterator<Item = (&LabelTotal, Nanos)> {
        self.open.iter().map(|open| (&self.totals[open.span.label], open.start))
    }
}
