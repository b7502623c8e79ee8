//! Where the driver's time goes: steps, loops that are shared out, and the serial rest.

use super::Nanos;
use super::lane::Sum;
use super::thinned::Thinned;
use crossbeam_utils::CachePadded;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Reading a worker's times costs a cache miss. So of the phases that last less than this for
/// each worker, only one in `SAMPLE` is examined, and stands for the others.
const WORTH_EXAMINING: Nanos = 10_000;
/// A prime, so that it does not keep step with a host's sub-iterations.
const SAMPLE: u64 = 31;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum PhaseKind {
    Step,
    Loop,
}

/// A worker's last share of work, and the sum of all. Only that worker writes it.
#[derive(Default)]
pub(super) struct Timecard {
    start: AtomicU64,
    end: AtomicU64,
    busy: AtomicU64,
}

impl Timecard {
    #[inline]
    pub fn stamp(&self, start: Nanos, end: Nanos) {
        self.start.store(start, Relaxed);
        self.end.store(end, Relaxed);
        self.busy.store(self.busy() + end.saturating_sub(start), Relaxed);
    }

    #[inline]
    pub fn busy(&self) -> Nanos {
        self.busy.load(Relaxed)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Share {
    pub worker: u32,
    pub start: Nanos,
    pub length: Nanos,
}

/// The workers that took part in the phase that began at `since`.
fn shares(cards: &[CachePadded<Timecard>], since: Nanos) -> impl Iterator<Item = Share> {
    cards.iter().zip(0..).filter_map(move |(card, worker)| {
        let (start, end) = (card.start.load(Relaxed), card.end.load(Relaxed));
        (start >= since).then_some(Share { worker, start, length: end.saturating_sub(start) })
    })
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Phase {
    pub revision: [i64; 2],
    pub shares: Vec<Share>,
}

impl Phase {
    pub fn slowest_worker(&self) -> u32 {
        self.shares.iter().max_by_key(|share| share.length).map_or(0, |share| share.worker)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Account {
    pub sum: Sum,
    pub sample: Thinned<Phase>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub steps: Account,
    pub loops: Account,
    /// The stretches between steps.
    pub serial: Thinned<()>,
    /// The time inside runs.
    pub driven: Nanos,
    /// The time from the end of one run to the start of the next.
    pub between_runs: Nanos,
    /// For each worker, how long its greater share of work kept the others waiting.
    pub held_up: Vec<Nanos>,
    /// What else made phases longer than their work: workers that came late, or not at all.
    pub overhead: Nanos,
    /// The workers that can run at one time.
    width: u64,
    running_since: Option<Nanos>,
    last_run_ended: Option<Nanos>,
    serial_since: Nanos,
}

impl Ledger {
    pub fn new(threads: usize, cores: usize) -> Self {
        Self { held_up: vec![0; threads], width: threads.min(cores) as u64, ..Self::default() }
    }

    /// The time in steps and loops.
    pub fn together(&self) -> Nanos {
        self.steps.sum.total + self.loops.sum.total
    }

    pub fn begin_run(&mut self, now: Nanos) {
        self.between_runs += self.last_run_ended.map_or(0, |ended| now.saturating_sub(ended));
        (self.running_since, self.serial_since) = (Some(now), now);
    }

    pub fn end_run(&mut self, capacity: usize, now: Nanos) {
        if let Some(since) = self.running_since.take() {
            self.serial.offer(capacity, self.serial_since, now, || ());
            self.driven += now.saturating_sub(since);
            self.last_run_ended = Some(now);
        }
    }

    pub fn add(
        &mut self,
        capacity: usize,
        (kind, revision): (PhaseKind, [i64; 2]),
        (start, end): (Nanos, Nanos),
        cards: &[CachePadded<Timecard>],
    ) {
        let length = end.saturating_sub(start);
        let account = if kind == PhaseKind::Step {
            self.serial.offer(capacity, self.serial_since, start, || ());
            self.serial_since = end;
            &mut self.steps
        } else {
            &mut self.loops
        };
        account.sum = account.sum.plus(Sum::of(length));
        let phase = || Phase { revision, shares: shares(cards, start).collect() };
        account.sample.offer(capacity, start, end, phase);
        if length >= WORTH_EXAMINING * cards.len() as u64 {
            self.examine(1, length, shares(cards, start));
        } else if account.sum.count.is_multiple_of(SAMPLE) {
            self.examine(SAMPLE, length, shares(cards, start));
        }
    }

    fn examine(&mut self, weight: u64, length: Nanos, shares: impl Iterator<Item = Share>) {
        let end = |share: &Share| share.start + share.length;
        let (mut count, mut work, mut ends) = (0, 0, 0u128);
        let counted = shares.inspect(|share| {
            (count, work, ends) = (count + 1, work + share.length, ends + u128::from(end(share)));
        });
        let Some(last) = counted.max_by_key(end) else { return };
        // A worker that ends last only because it began late has held nobody up by its work.
        let after_others = end(&last) - (ends / u128::from(count)) as Nanos;
        let held_up = after_others.min(last.length.saturating_sub(work / count));
        self.held_up[last.worker as usize] += weight * held_up;
        self.overhead += weight * length.saturating_sub(work / self.width + held_up);
    }
}
