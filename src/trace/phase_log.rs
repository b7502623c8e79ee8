//! Where the driver's time goes: steps, loops that are shared out, and the serial rest.

use super::Nanos;
use super::sample::BoundedSample;
use super::track_log::Sum;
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
pub(super) struct WorkerTimes {
    start: AtomicU64,
    end: AtomicU64,
    busy: AtomicU64,
}

impl WorkerTimes {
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
pub(super) struct WorkerShare {
    pub worker: u32,
    pub start: Nanos,
    pub length: Nanos,
}

/// The workers that took part in the phase that began at `since`.
fn shares(
    worker_times: &[CachePadded<WorkerTimes>],
    since: Nanos,
) -> impl Iterator<Item = WorkerShare> {
    worker_times.iter().zip(0..).filter_map(move |(times, worker)| {
        let (start, end) = (times.start.load(Relaxed), times.end.load(Relaxed));
        (start >= since).then_some(WorkerShare { worker, start, length: end.saturating_sub(start) })
    })
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Phase {
    pub revision: [i64; 2],
    pub shares: Vec<WorkerShare>,
}

impl Phase {
    pub fn slowest_worker(&self) -> u32 {
        self.shares.iter().max_by_key(|share| share.length).map_or(0, |share| share.worker)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PhaseTotals {
    pub sum: Sum,
    pub sample: BoundedSample<Phase>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PhaseLog {
    pub steps: PhaseTotals,
    pub loops: PhaseTotals,
    /// The stretches between steps.
    pub serial: BoundedSample<()>,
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

impl PhaseLog {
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
        worker_times: &[CachePadded<WorkerTimes>],
    ) {
        let length = end.saturating_sub(start);
        let totals = if kind == PhaseKind::Step {
            self.serial.offer(capacity, self.serial_since, start, || ());
            self.serial_since = end;
            &mut self.steps
        } else {
            &mut self.loops
        };
        totals.sum = totals.sum.plus(Sum::of(length));
        let phase = || Phase { revision, shares: shares(worker_times, start).collect() };
        totals.sample.offer(capacity, start, end, phase);
        if length >= WORTH_EXAMINING * worker_times.len() as u64 {
            self.examine(1, length, shares(worker_times, start));
        } else if totals.sum.count.is_multiple_of(SAMPLE) {
            self.examine(SAMPLE, length, shares(worker_times, start));
        }
    }

    fn examine(&mut self, weight: u64, length: Nanos, shares: impl Iterator<Item = WorkerShare>) {
        let end = |share: &WorkerShare| share.start + share.length;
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
