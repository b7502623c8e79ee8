//! Everything that one rank's recorder held at one moment.

use super::phase_log::PhaseLog;
use super::replay_log::ReplayLog;
use super::track_log::{Activity, Sum, TrackLog};
use super::{Nanos, Recorder, RunStats, SlowStep, WorkerStats, seconds};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RunInfo {
    pub threads: usize,
    pub cores: usize,
    pub rank: usize,
    /// By the system's clock, which is all that ranks have in common.
    pub began: Nanos,
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Recording {
    pub info: RunInfo,
    pub now: Nanos,
    pub phase_log: PhaseLog,
    pub busy: Vec<Nanos>,
    pub track_logs: Vec<TrackLog>,
    pub replay_logs: Vec<ReplayLog>,
}

pub(super) fn worker_stats(
    worker: usize,
    busy: Nanos,
    phase_log: &PhaseLog,
    track_log: &TrackLog,
) -> WorkerStats {
    let locked = track_log.sum(Activity::LockWait).total;
    WorkerStats {
        busy_seconds: seconds(busy.saturating_sub(locked)),
        lock_wait_seconds: seconds(locked),
        waiting_seconds: seconds(phase_log.together().saturating_sub(busy)),
        held_up_seconds: seconds(phase_log.held_up[worker]),
    }
}

impl Recording {
    pub fn sum(&self, activity: Activity) -> Sum {
        self.track_logs
            .iter()
            .map(|track_log| track_log.sum(activity))
            .fold(Sum::default(), Sum::plus)
    }

    /// Over all threads, the greatest total first.
    pub fn by_name(&self, activity: Activity) -> Vec<(&str, Sum)> {
        let mut sums = BTreeMap::<_, Sum>::new();
        let label_totals = self.track_logs.iter().flat_map(|track_log| &track_log.label_totals);
        for label_total in label_totals.filter(|label_total| label_total.activity == activity) {
            let sum = sums.entry(&*label_total.name).or_default();
            *sum = sum.plus(label_total.sum);
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.total));
        sums
    }

    pub fn track_name(&self, track_log: usize) -> String {
        match track_log.checked_sub(self.info.threads) {
            None => format!("worker {track_log}"),
            Some(0) => "serial phase".into(),
            Some(1) => "background thread".into(),
            Some(_) => "host thread".into(),
        }
    }

    pub fn stats(&self) -> RunStats {
        let PhaseLog { steps, loops, driven, between_runs, .. } = &self.phase_log;
        let serial = driven.saturating_sub(self.phase_log.together());
        let serially = |activity| seconds(self.track_logs[self.info.threads].sum(activity).total);
        let (locks, initialised) =
            (self.sum(Activity::LockWait), self.sum(Activity::InitialiseCell));
        RunStats {
            steps: steps.sum.count,
            loops: loops.sum.count,
            run_seconds: seconds(*driven),
            step_seconds: seconds(steps.sum.total),
            loop_seconds: seconds(loops.sum.total),
            serial_seconds: seconds(serial),
            serial_share: serial as f64 / (*driven).max(1) as f64,
            between_runs_seconds: seconds(*between_runs),
            lock_waits: locks.count,
            lock_wait_seconds: seconds(locks.total),
            initialisations: initialised.count,
            initialisation_seconds: seconds(initialised.total),
            longest_initialisation_seconds: seconds(initialised.longest),
            cell_wait_seconds: serially(Activity::CellWait),
            rank_wait_seconds: serially(Activity::RankWait),
            pacing_seconds: serially(Activity::Pacing),
        }
    }

    pub fn workers(&self) -> Vec<WorkerStats> {
        let stats = |worker| {
            worker_stats(worker, self.busy[worker], &self.phase_log, &self.track_logs[worker])
        };
        (0..self.info.threads).map(stats).collect()
    }

    pub fn slowest_steps(&self) -> Vec<SlowStep> {
        let longest = self.phase_log.steps.sample.longest().into_iter();
        Vec::from_iter(longest.map(|step| SlowStep {
            iteration: step.event.revision[0],
            sub_iteration: step.event.revision[1],
            seconds: seconds(step.length),
            worker: step.event.slowest_worker().into(),
        }))
    }
}

impl Recorder {
    pub fn stats(&self) -> RunStats {
        self.recording(false).stats()
    }

    pub fn slowest_steps(&self) -> Vec<SlowStep> {
        self.recording(false).slowest_steps()
    }
}
