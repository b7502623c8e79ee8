//! Everything that one rank's recorder held at one moment.

use super::lane::{Activity, Lane, Sum};
use super::ledger::Ledger;
use super::replay_log::ReplayLog;
use super::{Nanos, Recorder, RunStats, SlowStep, WorkerStats, seconds};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Facts {
    pub threads: usize,
    pub cores: usize,
    pub rank: usize,
    /// By the system's clock, which is all that ranks have in common.
    pub began: Nanos,
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Recording {
    pub facts: Facts,
    pub now: Nanos,
    pub ledger: Ledger,
    pub busy: Vec<Nanos>,
    pub lanes: Vec<Lane>,
    pub replay_logs: Vec<ReplayLog>,
}

pub(super) fn worker_stats(
    worker: usize,
    busy: Nanos,
    ledger: &Ledger,
    lane: &Lane,
) -> WorkerStats {
    let locked = lane.sum(Activity::LockWait).total;
    WorkerStats {
        busy_seconds: seconds(busy.saturating_sub(locked)),
        lock_wait_seconds: seconds(locked),
        waiting_seconds: seconds(ledger.together().saturating_sub(busy)),
        held_up_seconds: seconds(ledger.held_up[worker]),
    }
}

impl Recording {
    pub fn sum(&self, activity: Activity) -> Sum {
        self.lanes.iter().map(|lane| lane.sum(activity)).fold(Sum::default(), Sum::plus)
    }

    /// Over all threads, the greatest total first.
    pub fn by_name(&self, activity: Activity) -> Vec<(&str, Sum)> {
        let mut sums = BTreeMap::<_, Sum>::new();
        let tallies = self.lanes.iter().flat_map(|lane| &lane.tallies);
        for tally in tallies.filter(|tally| tally.activity == activity) {
            let sum = sums.entry(&*tally.name).or_default();
            *sum = sum.plus(tally.sum);
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.total));
        sums
    }

    pub fn lane_name(&self, lane: usize) -> String {
        match lane.checked_sub(self.facts.threads) {
            None => format!("worker {lane}"),
            Some(0) => "serial phase".into(),
            Some(1) => "background thread".into(),
            Some(_) => "host thread".into(),
        }
    }

    pub fn stats(&self) -> RunStats {
        let Ledger { steps, loops, driven, between_runs, .. } = &self.ledger;
        let serial = driven.saturating_sub(self.ledger.together());
        let serially = |activity| seconds(self.lanes[self.facts.threads].sum(activity).total);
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
        let stats =
            |worker| worker_stats(worker, self.busy[worker], &self.ledger, &self.lanes[worker]);
        (0..self.facts.threads).map(stats).collect()
    }

    pub fn slowest_steps(&self) -> Vec<SlowStep> {
        let longest = self.ledger.steps.sample.longest().into_iter();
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
