//! The report: one screen that says what limited a run.
//!
//! | File | Job |
//! |---|---|
//! | this file | The sections, in their order |
//! | `bottlenecks` | The verdict on an ordinary run |
//! | `more_cores` | The verdict on a run that measures the bound |
//! | `format` | Numbers, names and tables as text |

mod bottlenecks;
mod format;
mod more_cores;

use super::capture::Capture;
use super::replay_log::ReplayLog;
use super::time::seconds;
use super::track_log::Activity;
use format::{MOST_RANKED, MOST_ROWS, count, escaped, percent, table, time};

/// A wait that is shorter is no sign of being stuck.
const STUCK_SECONDS: f64 = 0.01;
/// Only the latest spaces are described.
const MOST_SPACES: usize = 2;

/// The first capture in full, and a line on each of the others.
pub(super) fn text(captures: &[Capture]) -> String {
    let own = &captures[0];
    let background = [Activity::InitialiseCell, Activity::DeinitialiseCell];
    let latest_spaces = &own.replay_logs[own.replay_logs.len().saturating_sub(MOST_SPACES)..];
    // While one thread plays all workers, their times say nothing about a real run.
    let (verdict, workers) = if own.info.measures_bound {
        (more_cores::verdict(own), Vec::new())
    } else {
        (bottlenecks::verdict(own), workers(own))
    };
    let sections = [
        [summary(captures), unfinished(own)].concat(),
        verdict,
        phases(own),
        workers,
        totals_by_label(own, "Waits for the lock at", &[Activity::LockWait]),
        totals_by_label(own, "Spans", &[Activity::Span]),
        latest_spaces.iter().flat_map(space).collect(),
        totals_by_label(own, "In the background", &background),
        ranks(captures),
    ];
    let sections = sections.iter().filter(|lines| !lines.is_empty());
    Vec::from_iter(sections.map(|lines| lines.join("\n") + "\n")).join("\n")
}

fn summary(captures: &[Capture]) -> Vec<String> {
    let info = &captures[0].info;
    let is_on_ranks = info.rank > 0 || captures.len() > 1;
    let whose = if is_on_ranks { format!(" of rank {}", info.rank) } else { String::new() };
    let mut lines = vec![format!(
        "Worldgate report{whose}: {} in runs, on {} and {}",
        time(captures[0].stats().run_seconds),
        count(info.threads as u64, "worker"),
        count(info.cores as u64, "core")
    )];
    if let Some(failure) = &info.failure {
        lines.push(format!("The run failed: {}", escaped(failure)));
    }
    lines
}

/// What threads have been doing for a long time, and are still doing.
fn unfinished(capture: &Capture) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, track) in capture.tracks.iter().enumerate() {
        for (label, start) in track.open_spans() {
            let length = seconds(capture.now.saturating_sub(start));
            if length < STUCK_SECONDS {
                continue;
            }
            let doing = match label.activity {
                Activity::LockWait => "waiting for the lock at ",
                Activity::CellWait | Activity::RankWait | Activity::Pacing => "",
                _ => "in ",
            };
            let who = capture.track_name(index);
            let name = escaped(&label.name);
            lines.push(format!("{who}: still {doing}{name}, after {}", time(length)));
        }
    }
    lines.truncate(MOST_ROWS);
    lines
}

fn phases(capture: &Capture) -> Vec<String> {
    let stats = capture.stats();
    let share = |part: f64| percent(part / stats.run_seconds.max(f64::MIN_POSITIVE));
    let mut lines = vec![format!(
        "Time: {} in {}, {} in {}, {} serial; {} more between runs",
        share(stats.step_seconds),
        count(stats.steps, "step"),
        share(stats.loop_seconds),
        count(stats.loops, "shared loop"),
        share(stats.serial_seconds),
        time(stats.between_runs_seconds)
    )];
    let slowest = capture.slowest_steps().into_iter().take(MOST_RANKED).map(|step| {
        let (length, worker) = (time(step.seconds), step.worker);
        format!("{length} at ({}, {}) by worker {worker}", step.iteration, step.sub_iteration)
    });
    let slowest = Vec::from_iter(slowest).join(", ");
    if stats.steps > 0 {
        lines.push(format!("Slowest steps: {slowest}"));
    }
    lines
}

fn workers(capture: &Capture) -> Vec<String> {
    let mut workers = Vec::from_iter(capture.workers().into_iter().enumerate());
    workers.retain(|(_, worker)| worker.busy_seconds + worker.waiting_seconds > 0.0);
    if workers.len() > MOST_ROWS {
        workers.sort_by(|a, b| b.1.held_up_seconds.total_cmp(&a.1.held_up_seconds));
    }
    let rows = workers.into_iter().map(|(index, w)| {
        let times = [w.busy_seconds, w.waiting_seconds, w.lock_wait_seconds, w.held_up_seconds];
        (times.map(time), format!("worker {index}"))
    });
    table(["busy", "waiting", "locks", "held up"], "In steps and shared loops", rows.collect())
}

fn totals_by_label(capture: &Capture, title: &str, activities: &[Activity]) -> Vec<String> {
    let sums = activities.iter().flat_map(|&activity| capture.sums_by_name(activity));
    let rows = sums.map(|(name, sum)| {
        let [total, mean, longest] = [sum.total, sum.mean(), sum.longest].map(seconds).map(time);
        ([total, sum.count.to_string(), mean, longest], name.into())
    });
    table(["total", "times", "mean", "longest"], title, rows.collect())
}

fn space(log: &ReplayLog) -> Vec<String> {
    let now = log.counters();
    let slowest = log.ticks().longest().into_iter().take(MOST_RANKED);
    let slowest = slowest.map(|t| format!("{} at tick {}", time(seconds(t.length)), t.event));
    let most_strays =
        log.intervals().iter().map(|interval| interval.most_strays).max().unwrap_or(0);
    vec![
        format!(
            "Space {}: {} of {} on average; slowest {}",
            log.number(),
            count(log.ticks().offered(), "tick"),
            time(seconds(log.tick_time() / log.ticks().offered().max(1))),
            Vec::from_iter(slowest).join(", ")
        ),
        format!(
            "  at the end {} live, {} initialising, {} deinitialising, {} on standby; at most {} live",
            now.live, now.initialising, now.deinitialising, now.standby, now.peak_cells
        ),
        format!(
            "  {}, {}, {}, {}; at most {}",
            count(now.splits, "split"),
            count(now.merges, "merge"),
            count(now.new_areas, "new area"),
            count(now.handovers, "handover"),
            count(most_strays, "stray")
        ),
    ]
}

/// The ranks that waited least come first, since the others waited for them.
fn ranks(captures: &[Capture]) -> Vec<String> {
    if captures.len() == 1 {
        return Vec::new();
    }
    let mut ranks = Vec::from_iter(captures.iter().map(|each| (each.info.rank, each.stats())));
    ranks.sort_by(|a, b| a.1.rank_wait_seconds.total_cmp(&b.1.rank_wait_seconds));
    let rows = ranks.into_iter().map(|(rank, s)| {
        let times = [s.run_seconds, s.rank_wait_seconds, s.cell_wait_seconds, s.lock_wait_seconds];
        (times.map(time), format!("rank {rank}"))
    });
    table(["in runs", "for ranks", "for cells", "for locks"], "Waits of each rank", rows.collect())
}
