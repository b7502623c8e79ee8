//! Names a worker that has been inside one callback for too long.

use super::attachment::Attachments;
use super::{Origin, State};
use crate::sync::{Monitor, WaitTimer};
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

const IDLE: u32 = 0;

/// The sort of callback that a worker is in.
#[derive(Clone, Copy)]
pub(super) enum Task {
    Step = 1,
    Loop,
    Serial,
}

/// Only its own worker writes it, so a callback costs three plain stores and reads no clock.
#[derive(Default)]
pub(super) struct Heartbeat {
    callbacks: AtomicU32,
    activity: AtomicU32,
}

impl Heartbeat {
    /// A callback of a worker or of the serial phase runs until the result is dropped.
    #[inline(always)]
    pub fn time(&self, task: Task) -> impl Drop {
        let (begun, outer) = self.read();
        self.callbacks.store(begun.wrapping_add(1), Relaxed);
        self.activity.store(task as u32, Relaxed);
        scopeguard::guard((), move |()| self.activity.store(outer, Relaxed))
    }

    /// Only its own worker may ask.
    #[inline]
    pub fn is_in(&self, task: Task) -> bool {
        self.activity.load(Relaxed) == task as u32
    }

    pub fn rest(&self) {
        self.activity.store(IDLE, Relaxed);
    }

    #[inline(always)]
    fn read(&self) -> (u32, u32) {
        (self.callbacks.load(Relaxed), self.activity.load(Relaxed))
    }
}

pub(super) struct Watchdog {
    heartbeats: Box<[CachePadded<Heartbeat>]>,
    dismissed: Monitor<bool>,
}

impl Watchdog {
    pub fn new(threads: usize) -> Self {
        let heartbeats = (0..threads).map(|_| CachePadded::default()).collect();
        Self { heartbeats, dismissed: Monitor::default() }
    }

    #[inline]
    pub fn heartbeat(&self, worker: u32) -> &Heartbeat {
        &self.heartbeats[worker as usize]
    }

    pub fn dismiss(&self) {
        self.dismissed.update(|dismissed| *dismissed = true);
    }

    /// The life of the watching thread.
    pub fn serve(&self, state: &State, attachments: &Attachments) {
        let limit = state.config.stuck_after;
        let period = (limit / 4).clamp(Duration::from_millis(1), Duration::from_secs(1));
        let is_over = |timer: &mut WaitTimer| timer.waited_with_gaps_of(period) >= limit;
        // For each worker, its last beat, and for how long that has stood without a report.
        let mut seen: Vec<(_, Option<WaitTimer>)> =
            self.heartbeats.iter().map(|_| ((0, IDLE), None)).collect();
        while self.dismissed.wait_for(period, |dismissed| dismissed.then_some(())).is_none() {
            let mut stuck = false;
            for (worker, (last, timer)) in seen.iter_mut().enumerate() {
                let beat @ (_, activity) = self.heartbeats[worker].read();
                if std::mem::replace(last, beat) != beat {
                    *timer = (activity != IDLE).then(WaitTimer::start);
                } else if timer.take_if(is_over).is_some() {
                    let origin = if activity == Task::Serial as u32 {
                        Origin::Serial
                    } else {
                        Origin::Worker(worker as u32)
                    };
                    let place = attachments.place_of(worker).unwrap_or("one callback".into());
                    let revision = state.revision();
                    state.warn(&format!(
                        "{origin} has spent over {limit:?} in {place} at revision {revision}"
                    ));
                    stuck = true;
                }
            }
            if stuck {
                state.write_outputs_now();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::world::{Config, World};

    #[test]
    fn a_parked_worker_is_not_taken_for_stuck() {
        let log = std::sync::Arc::new(|_, _: &str| {});
        let world = World::new(Config { log, ..Config::with_threads(2) }).unwrap();
        let fail_and_park = |_| {
            world.fail(Error::callback("a lock is lost"));
            State::park_this_thread();
            Ok(())
        };
        world.init_workers(fail_and_park).unwrap_err();
        world.close().unwrap();
        assert_eq!(world.shared.watchdog.heartbeat(1).read(), (1, IDLE));
    }
}
