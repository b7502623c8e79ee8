//! The report: one screen that says what limited a run.

mod bottlenecks;

use super::recording::Recording;
use super::replay_log::ReplayLog;
use super::seconds;
use super::track_log::{Activity, Sum};

/// Rows of a table, so that the whole fits on a screen.
const MOST_ROWS: usize = 5;
const MOST_IN_A_LINE: usize = 3;
/// A wait that is shorter is no sign of being stuck.
const STUCK_SECONDS: f64 = 0.01;

/// With three digits.
fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| seconds >= *size) else {
        return "0".into();
    };
    let value = seconds / size;
    format!("{value:.*} {unit}", usize::from(value < 99.95) + usize::from(value < 9.995))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share.min(1.0) * 100.0)
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The user's text, without the characters that a terminal would obey.
fn plain(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

fn summary(recording: &Recording) -> Vec<String> {
    let (stats, info) = (recording.stats(), &recording.info);
    let mut lines = vec![format!(
        "{} in runs, on {} and {}",
        time(stats.run_seconds),
        count(info.threads as u64, "worker"),
        count(info.cores as u64, "core")
    )];
    lines.extend(info.failure.iter().map(|failure| format!("The run failed: {}", plain(failure))));
    lines
}

fn unfinished(recording: &Recording) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, track_log) in recording.track_logs.iter().enumerate() {
        for &(entry, start) in &track_log.open {
            let (label_total, length) =
                (&track_log.label_totals[entry.label_total], recording.now.saturating_sub(start));
            let doing = match label_total.activity {
                Activity::LockWait => "waiting for the lock at ",
                Activity::CellWait | Activity::RankWait | Activity::Pacing => "",
                _ => "in ",
            };
            if seconds(length) >= STUCK_SECONDS {
                let (who, name) = (recording.track_name(index), plain(&label_total.name));
                lines.push(format!("{who}: still {doing}{name}, after {}", time(seconds(length))));
            }
        }
    }
    lines.truncate(MOST_ROWS);
    lines
}

fn phases(recording: &Recording) -> Vec<String> {
    let stats = recording.stats();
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
    let slowest = recording.slowest_steps().into_iter().take(MOST_IN_A_LINE).map(|step| {
        let (length, worker) = (time(step.seconds), step.worker);
        format!("{length} at ({}, {}) by worker {worker}", step.iteration, step.sub_iteration)
    });
    let slowest = Vec::from_iter(slowest).join(", ");
    lines.extend((stats.steps > 0).then(|| format!("Slowest steps: {slowest}")));
    lines
}

fn row(cells: [String; 4], name: &str) -> String {
    let [a, b, c, d] = cells;
    format!("{a:>10}{b:>10}{c:>10}{d:>10}   {name}")
}

fn table(heads: [&str; 4], title: &str, rows: Vec<([String; 4], String)>) -> Vec<String> {
    let head = (!rows.is_empty()).then(|| row(heads.map(String::from), title));
    let more = (rows.len() > MOST_ROWS).then(|| format!("and {} more", rows.len() - MOST_ROWS));
    let shown = rows.into_iter().take(MOST_ROWS).map(|(cells, name)| row(cells, &plain(&name)));
    head.into_iter().chain(shown).chain(more.map(|more| row(Default::default(), &more))).collect()
}

fn workers(recording: &Recording) -> Vec<String> {
    let mut workers = Vec::from_iter(recording.workers().into_iter().enumerate());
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

fn totals_by_label(recording: &Recording, title: &str, activities: &[Activity]) -> Vec<String> {
    let sums = activities.iter().flat_map(|&activity| recording.by_name(activity));
    let rows = sums.map(|(name, Sum { count, total, longest })| {
        let [total, mean, longest] = [total, total / count.max(1), longest].map(seconds).map(time);
        ([total, count.to_string(), mean, longest], name.into())
    });
    table(["total", "times", "mean", "longest"], title, rows.collect())
}

fn space(replay_log: &ReplayLog) -> Vec<String> {
    let now = replay_log.counters();
    let slowest = replay_log.ticks.longest().into_iter().take(MOST_IN_A_LINE);
    let slowest = slowest.map(|t| format!("{} at tick {}", time(seconds(t.length)), t.event));
    let most_strays =
        replay_log.intervals.iter().map(|interval| interval.most_strays).max().unwrap_or(0);
    vec![
        format!(
            "Space {}: {} of {} on average; slowest {}",
            replay_log.number,
            count(replay_log.ticks.offered, "tick"),
            time(seconds(replay_log.tick_time() / replay_log.ticks.offered.max(1))),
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
fn ranks(recordings: &[Recording]) -> Vec<String> {
    let mut ranks = Vec::from_iter(recordings.iter().map(|each| (each.info.rank, each.stats())));
    ranks.retain(|_| recordings.len() > 1);
    ranks.sort_by(|a, b| a.1.rank_wait_seconds.total_cmp(&b.1.rank_wait_seconds));
    let rows = ranks.into_iter().map(|(rank, s)| {
        let times = [s.run_seconds, s.rank_wait_seconds, s.cell_wait_seconds, s.lock_wait_seconds];
        (times.map(time), format!("rank {rank}"))
    });
    table(["in runs", "for ranks", "for cells", "for locks"], "Waits of each rank", rows.collect())
}

/// The first recording in full, and a line on each of the others.
pub(super) fn text(recordings: &[Recording]) -> String {
    let own = &recordings[0];
    let mut head = summary(own);
    let whose = match (own.info.rank, recordings.len()) {
        (0, 1) => String::new(),
        (rank, _) => format!(" of rank {rank}"),
    };
    head[0] = format!("Worldgate report{whose}: {}", head[0]);
    let background = [Activity::InitialiseCell, Activity::DeinitialiseCell];
    let sections = [
        [head, unfinished(own)].concat(),
        bottlenecks::verdict(own),
        phases(own),
        workers(own),
        totals_by_label(own, "Waits for the lock at", &[Activity::LockWait]),
        totals_by_label(own, "Spans", &[Activity::Span]),
        own.replay_logs.iter().rev().take(2).rev().flat_map(space).collect(),
        totals_by_label(own, "In the background", &background),
        ranks(recordings),
    ];
    let sections = sections.iter().filter(|lines| !lines.is_empty());
    Vec::from_iter(sections.map(|lines| lines.join("\n") + "\n")).join("\n")
}
