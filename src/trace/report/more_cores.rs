//! The most that a core for each worker could give, from a run in which one thread played them all.

use super::format::{count, time};
use crate::trace::bound::PlayedTimes;
use crate::trace::capture::Capture;

pub(super) fn verdict(capture: &Capture) -> Vec<String> {
    let whole = PlayedTimes::of(&capture.stats());
    let later = whole.since(capture.info.start.times());
    if later.work() <= 0.0 {
        return vec!["Nothing has run.".into()];
    }
    let workers = capture.info.threads as u64;
    vec![
        format!(
            "Bound: {} could be at most {:.1} times as fast as one, or {:.1} with the run's start.",
            count(workers, "core"),
            later.bound(),
            whole.bound()
        ),
        format!(
            "  After the start, one thread played all workers for {}, of which {:.1}% was serial.",
            time(later.work()),
            100.0 * later.serial / later.work()
        ),
        format!(
            "  The shared loops would take {}, or {} if their pieces were small enough.",
            time(later.least_loops),
            time(later.loops / workers as f64)
        ),
    ]
}
