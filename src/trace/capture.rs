//! Everything that one rank's recorder held at one moment, and the statistics that follow from it.

use super::bound::RunStart;
use super::phase_log::{PhaseKind, PhaseLog};
use super::replay_log::ReplayLog;
use super::stats::{RunStats, SlowStep, WorkerStats};
use super::time::{Nanos, Sum, seconds};
use super::track_log::{Activity, Track, TrackLog};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RunInfo {
    pub threads: usize,
    pub cores: usize,
    /// Whether the driver plays every worker of a loop, to measure the bound.
    pub measures_bound: bool,
    pub start: RunStart,
    pub rank: usize,
    /// When the recorder was made, by the system's clock, which is all that ranks have in common.
    pub began: Nanos,
    pub failure: Option<String>,
}

/// Plain data, which nothing changes once the recorder has made it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Capture {
    pub info: RunInfo,
    /// When the copy was made.
    pub now: Nanos,
    pub phases: PhaseLog,
    /// Each worker's time in its shares of phases.
    pub busy: Vec<Nanos>,
    /// They are in the order of [`Track::index`].
    pub tracks: Vec<TrackLog>,
    pub replay_logs: Vec<ReplayLog>,
}

pub(super) fn worker_stats(
    worker: usize,
    busy: Nanos,
    phases: &PhaseLog,
    track: &TrackLog,
) -> WorkerStats {
    let lock_wait = track.sum(Activity::LockWait).total;
    WorkerStats {
        busy_seconds: seconds(busy.saturating_sub(lock_wait)),
        lock_wait_seconds: seconds(lock_wait),
        waiting_seconds: seconds(phases.parallel_time().saturating_sub(busy)),
        held_up_seconds: seconds(phases.held_up()[worker]),
    }
}

impl Capture {
    /// The sum over all threads.
    fn sum(&self, activity: Activity) -> Sum {
        self.tracks.iter().map(|track| track.sum(activity)).fold(Sum::default(), Sum::plus)
    }

    /// The sum over all threads for each label, with the greatest total first.
    pub fn sums_by_name(&self, activity: Activity) -> Vec<(&str, Sum)> {
        let mut sums = BTreeMap::<_, Sum>::new();
        for total in self.tracks.iter().flat_map(|track| track.totals_of(activity)) {
            let sum = sums.entry(&*total.name).or_default();
            *sum = sum.plus(total.sum);
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.total));
        sums
    }

    pub fn track_name(&self, index: usize) -> String {
        Track::name(index, self.info.threads)
    }

    pub fn stats(&self) -> RunStats {
        let steps = self.phases.sum(PhaseKind::Step);
        let loops = self.phases.sum(PhaseKind::Loop);
        let run_time = self.phases.run_time();
        let serial_time = run_time.saturating_sub(self.phases.parallel_time());
        let lock_waits = self.sum(Activity::LockWait);
        let initialisations = self.sum(Activity::InitialiseCell);
        let serial_track = &self.tracks[Track::Serial.index(self.info.threads)];
        let serial_seconds_in = |activity| seconds(serial_track.sum(activity).total);
        RunStats {
            steps: steps.count,
            loops: loops.count,
            run_seconds: seconds(run_time),
            step_seconds: seconds(steps.total),
            loop_seconds: seconds(loops.total),
            serial_seconds: seconds(serial_time),
            serial_share: serial_time as f64 / run_time.max(1) as f64,
            between_runs_seconds: seconds(self.phases.between_runs()),
            lock_waits: lock_waits.count,
            lock_wait_seconds: seconds(lock_waits.total),
            initialisations: initialisations.count,
            initialisation_seconds: seconds(initialisations.total),
            longest_initialisation_seconds: seconds(initialisations.longest),
            cell_wait_seconds: serial_seconds_in(Activity::CellWait),
            rank_wait_seconds: serial_seconds_in(Activity::RankWait),
            pacing_seconds: serial_seconds_in(Activity::Pacing),
            least_loop_seconds: seconds(self.phases.least_loop_time()),
        }
    }

    pub fn workers(&self) -> Vec<WorkerStats> {
        let stats =
            |worker| worker_stats(worker, self.busy[worker], &self.phases, &self.tracks[worker]);
        (0..self.info.threads).map(stats).collect()
    }

    pub fn slowest_steps(&self) -> Vec<SlowStep> {
        let longest = self.phases.sample(PhaseKind::Step).longest().into_iter();
        Vec::from_iter(longest.map(|step| SlowStep {
            iteration: step.event.revision[0],
            sub_iteration: step.event.revision[1],
            seconds: seconds(step.length),
            worker: step.event.slowest_worker().into(),
        }))
    }
}
