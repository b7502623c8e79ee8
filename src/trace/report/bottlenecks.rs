//! What limited a run. Each cause is weighed by the share of the run that it cost.

use super::format::{MOST_RANKED, count, escaped, percent, time};
use crate::trace::capture::Capture;
use crate::trace::phase_log::PhaseKind;
use crate::trace::time::seconds;
use crate::trace::track_log::Activity;

/// A cause that cost a smaller share is not named.
const WORTH_NAMING: f64 = 0.08;
/// Starting and ending a step takes far less between workers that are running.
const LATE_SECONDS: f64 = 10e-6;

struct Loss {
    seconds: f64,
    cause: String,
}

impl Loss {
    fn new(seconds: f64, cause: impl Into<String>) -> Self {
        Self { seconds, cause: cause.into() }
    }
}

pub(super) fn verdict(capture: &Capture) -> Vec<String> {
    let stats = capture.stats();
    if stats.run_seconds == 0.0 {
        return vec!["Nothing has run.".into()];
    }
    let mut losses = vec![
        serial_work(capture),
        uneven_work(capture),
        locks(capture),
        overhead(capture),
        Loss::new(stats.cell_wait_seconds, "Ticks waited for initialise_cell to make new cells."),
        Loss::new(stats.rank_wait_seconds, "This rank waited for other ranks."),
        Loss::new(stats.pacing_seconds, "Ticks waited for their time, as tick_seconds asks."),
    ];
    losses.retain(|loss| loss.seconds / stats.run_seconds >= WORTH_NAMING);
    losses.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    losses.truncate(MOST_RANKED);

    let heading = if !losses.is_empty() {
        "What limited the run, and the share of its time that each cost:"
    } else if capture.info.threads == 1 {
        "The work itself limited the run, and one worker did all of it."
    } else {
        "The work itself limited the run: the workers were kept busy."
    };
    let mut lines = vec![heading.to_owned()];
    for loss in losses {
        lines.push(format!("{:>6}  {}", percent(loss.seconds / stats.run_seconds), loss.cause));
    }

    let spaces = &capture.replay_logs;
    let starved: u64 = spaces.iter().map(|log| log.counters().starved_ticks).sum();
    if starved > 0 {
        let ticks = count(starved, "tick");
        lines.push(format!("In {ticks}, cells could not change because max_workers was reached."));
    }
    let paused: u64 = spaces.iter().map(|log| log.counters().paused_ticks).sum();
    if paused > 0 {
        lines.push(format!("{} waited for cells that were not ready.", count(paused, "tick")));
    }
    lines
}

fn serial_work(capture: &Capture) -> Loss {
    let stats = capture.stats();
    let spaces = &capture.replay_logs;
    let waits = stats.wait_seconds();
    let alone = stats.serial_seconds - waits;
    let in_ticks: f64 = spaces.iter().map(|log| seconds(log.tick_time())).sum();
    let alone_in_ticks = in_ticks - stats.loop_seconds - waits;
    let why = if alone_in_ticks > alone / 2.0 {
        let cells = spaces.iter().map(|log| log.counters().peak_cells).max().unwrap_or(0);
        format!("mostly in ticks with too little to share out (at most {})", count(cells, "cell"))
    } else {
        "in the serial phase, while the others had nothing to do".into()
    };
    // Even if it were shared out, the work would take one worker's part of this time.
    let threads = capture.info.threads as f64;
    let lost = alone * (threads - 1.0) / threads;
    let share = percent(alone / stats.run_seconds);
    Loss::new(lost, format!("One thread worked alone for {share}, {why}."))
}

fn uneven_work(capture: &Capture) -> Loss {
    let phases = &capture.phases;
    let held_up = phases.held_up();
    let lost: u64 = held_up.iter().sum();
    let (worker, &most) =
        held_up.iter().enumerate().max_by_key(|(_, time)| **time).unwrap_or((0, &0));
    let share = most as f64 / lost.max(1) as f64;
    // One worker is named if it has twice the share that chance would give it.
    let stands_out = share > (2.0 / held_up.len() as f64).min(0.75);
    let is_mostly_loops = phases.sum(PhaseKind::Loop).total > phases.sum(PhaseKind::Step).total;
    let cause = if !capture.replay_logs.is_empty() && is_mostly_loops {
        "Work was uneven in shared loops. If a few cells hold most of the load, lower split_at."
            .into()
    } else if stands_out {
        format!("Work was uneven: worker {worker} held up the others ({} of that).", percent(share))
    } else {
        "Work was uneven, and different workers were the slowest at different times.".into()
    };
    Loss::new(seconds(lost), cause)
}

fn locks(capture: &Capture) -> Loss {
    let waited: f64 = capture.workers().iter().map(|worker| worker.lock_wait_seconds).sum();
    let sites = capture.sums_by_name(Activity::LockWait);
    let hottest = escaped(sites.first().map_or("", |(name, _)| name));
    let cause = format!("Workers waited for locks, most of all at {hottest}.");
    Loss::new(waited / capture.info.threads as f64, cause)
}

fn overhead(capture: &Capture) -> Loss {
    let stats = capture.stats();
    let lost = seconds(capture.phases.overhead());
    let phases = (stats.steps + stats.loops).max(1) as f64;
    let cause = if capture.info.threads > capture.info.cores {
        "Workers waited for a core, since there are more workers than cores.".into()
    } else if lost / phases > LATE_SECONDS {
        "Workers came late: they were asleep, or other threads or programs had their cores.".into()
    } else {
        let mean = time((stats.step_seconds + stats.loop_seconds) / phases);
        format!("Starting and ending steps and loops, which last only {mean} on average.")
    };
    Loss::new(lost, cause)
}
