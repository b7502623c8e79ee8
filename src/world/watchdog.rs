//! Names a worker that has been inside one callback for too long.

use super::attachment::Attachments;
use super::{Origin, State};
use crate::sync::Monitor;
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const WORKING: u64 = 1;
const SERIAL: u64 = 2;
const ACTIVITY: u64 = 3;
const ONE_BEAT: u64 = 4;

pub(super) struct Watchdog {
    /// For each worker, what it is doing, below a count of the callbacks it has begun and ended.
    /// Only that worker writes it, so a step pays two plain stores and reads no clock.
    beats: Box<[CachePadded<AtomicU64>]>,
    dismissed: Monitor<bool>,
}

impl Watchdog {
    pub fn new(threads: usize) -> Self {
        let beats = (0..threads).map(|_| CachePadded::default()).collect();
        Self { beats, dismissed: Monitor::default() }
    }

    /// Runs a callback of a worker or of the serial phase.
    #[inline]
    pub fn time<T>(&self, origin: Origin, callback: impl FnOnce() -> T) -> T {
        let (beat, activity) = match origin {
            Origin::Worker(worker) => (&self.beats[worker as usize], WORKING),
            _ => (&self.beats[0], SERIAL),
        };
        let mark = |activity| {
            let before = beat.load(Ordering::Relaxed);
            beat.store((before & !ACTIVITY) + ONE_BEAT + activity, Ordering::Relaxed);
            before & ACTIVITY
        };
        let outer = mark(activity);
        let result = callback();
        mark(outer);
        result
    }

    pub fn dismiss(&self) {
        self.dismissed.update(|dismissed| *dismissed = true);
    }

    /// The life of the watching thread.
    pub fn serve(&self, state: &State, attachments: &Attachments) {
        let limit = state.config.stuck_after;
        let period = (limit / 4).max(Duration::from_millis(1));
        // For each worker, its last beat, and since when that has stood without a report.
        let mut seen: Vec<(u64, Option<Instant>)> = vec![(0, None); self.beats.len()];
        while self.dismissed.wait_for(period, |dismissed| dismissed.then_some(())).is_none() {
            for (worker, (last, since)) in seen.iter_mut().enumerate() {
                let beat = self.beats[worker].load(Ordering::Relaxed);
                if std::mem::replace(last, beat) != beat {
                    *since = (beat & ACTIVITY != 0).then(Instant::now);
                } else if since.take_if(|since| since.elapsed() >= limit).is_some() {
                    let origin = match beat & ACTIVITY {
                        SERIAL => Origin::Serial,
                        _ => Origin::Worker(worker as u32),
                    };
                    let place = attachments.place_of(worker).unwrap_or("one callback".into());
                    let revision = state.revision();
                    state.warn(&format!(
                        "{origin} has spent over {limit:?} in {place} at revision {revision}"
                    ));
                }
            }
        }
    }
}
