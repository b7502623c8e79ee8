//! What limited a run. Each cause is weighed by the share of the run that it cost.

use super::{MOST_IN_A_LINE, count, percent, plain, time};
use crate::trace::recording::Recording;
use crate::trace::seconds;
use crate::trace::track_log::Activity;

/// A cause that cost a smaller share is not named.
const WORTH_NAMING: f64 = 0.08;
/// Starting and ending a step takes far less between workers that are running.
const LATE_SECONDS: f64 = 10e-6;

/// Seconds lost, and to what.
type Loss = (f64, String);

fn serial_work(recording: &Recording) -> Loss {
    let (stats, threads) = (recording.stats(), recording.info.threads as f64);
    let waits = stats.cell_wait_seconds + stats.rank_wait_seconds + stats.pacing_seconds;
    let alone = stats.serial_seconds - waits;
    let ticking: f64 =
        recording.replay_logs.iter().map(|replay_log| seconds(replay_log.tick_time())).sum();
    let cells = recording
        .replay_logs
        .iter()
        .map(|replay_log| replay_log.counters().peak_cells)
        .max()
        .unwrap_or(0);
    let why = if ticking - stats.loop_seconds - waits > alone / 2.0 {
        format!("mostly in ticks with too little to share out (at most {})", count(cells, "cell"))
    } else {
        "in the serial phase, while the others had nothing to do".into()
    };
    let share = percent(alone / stats.run_seconds);
    (alone * (threads - 1.0) / threads, format!("One thread worked alone for {share}, {why}."))
}

fn uneven_work(recording: &Recording) -> Loss {
    let held_up = &recording.phase_log.held_up;
    let all: u64 = held_up.iter().sum();
    let (worker, &most) =
        held_up.iter().enumerate().max_by_key(|(_, time)| **time).unwrap_or((0, &0));
    let share = most as f64 / all.max(1) as f64;
    // With even chances, each worker has one part in as many as there are.
    let text = if !recording.replay_logs.is_empty()
        && recording.phase_log.loops.sum.total > recording.phase_log.steps.sum.total
    {
        "Work was uneven in shared loops. If a few cells hold most of the load, lower split_at."
            .into()
    } else if share > (2.0 / held_up.len() as f64).min(0.75) {
        format!("Work was uneven: worker {worker} held up the others ({} of that).", percent(share))
    } else {
        "Work was uneven, and different workers were the slowest at different times.".into()
    };
    (seconds(all), text)
}

fn locks(recording: &Recording) -> Loss {
    let waited: f64 = recording.workers().iter().map(|worker| worker.lock_wait_seconds).sum();
    let sites = recording.by_name(Activity::LockWait);
    let hottest = plain(sites.first().map_or("", |site| site.0));
    let text = format!("Workers waited for locks, most of all at {hottest}.");
    (waited / recording.info.threads as f64, text)
}

fn gates(recording: &Recording) -> Loss {
    let (stats, info) = (recording.stats(), &recording.info);
    let (lost, phases) =
        (seconds(recording.phase_log.overhead), (stats.steps + stats.loops).max(1) as f64);
    let text = if info.threads > info.cores {
        "Workers waited for a core, since there are more workers than cores.".into()
    } else if lost / phases > LATE_SECONDS {
        "Workers came late: they were asleep, or other threads or programs had their cores.".into()
    } else {
        let mean = time((stats.step_seconds + stats.loop_seconds) / phases);
        format!("Starting and ending steps and loops, which last only {mean} on average.")
    };
    (lost, text)
}

pub(super) fn verdict(recording: &Recording) -> Vec<String> {
    let stats = recording.stats();
    if stats.run_seconds == 0.0 {
        return vec!["Nothing has run.".into()];
    }
    let mut losses = vec![
        serial_work(recording),
        uneven_work(recording),
        locks(recording),
        gates(recording),
        (stats.cell_wait_seconds, "Ticks waited for initialise_cell to make new cells.".into()),
        (stats.rank_wait_seconds, "This rank waited for other ranks.".into()),
        (stats.pacing_seconds, "Ticks waited for their time, as tick_seconds asks.".into()),
    ];
    losses.retain(|(lost, _)| lost / stats.run_seconds >= WORTH_NAMING);
    losses.sort_by(|a, b| b.0.total_cmp(&a.0));
    losses.truncate(MOST_IN_A_LINE);
    let mut lines = vec![match (losses.is_empty(), recording.info.threads) {
        (true, 1) => "The work itself limited the run, and one worker did all of it.".into(),
        (true, _) => "The work itself limited the run: the workers were kept busy.".into(),
        (false, _) => "What limited the run, and the share of its time that each cost:".into(),
    }];
    let line = |(lost, text): &Loss| format!("{:>6}  {text}", percent(lost / stats.run_seconds));
    lines.extend(losses.iter().map(line));
    let starved: u64 =
        recording.replay_logs.iter().map(|replay_log| replay_log.counters().starved_ticks).sum();
    if starved > 0 {
        let ticks = count(starved, "tick");
        lines.push(format!("In {ticks}, cells could not change because max_workers was reached."));
    }
    let paused: u64 =
        recording.replay_logs.iter().map(|replay_log| replay_log.counters().paused_ticks).sum();
    if paused > 0 {
        lines.push(format!("{} waited for cells that were not ready.", count(paused, "tick")));
    }
    lines
}
