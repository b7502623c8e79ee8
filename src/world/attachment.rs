//! Things that follow a World's clock, such as cell spaces.

use super::event_sources::EventSources;
use super::{Driver, State};
use crate::sync::Monitor;
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

pub(crate) trait Attachment: Send + Sync {
    /// The clock has moved on by this many iterations, and the new iteration is about to run.
    /// If it `may_stop`, it can leave the tick undone for a stop request, and then gives false.
    fn tick(&self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<bool>;

    /// Whether it lives on several ranks, which must agree on a stop.
    fn shares_stops(&self) -> bool;

    /// Makes a request on any of its ranks a stop on all of them. True if some rank has voted from
    /// the start of its next tick.
    fn vote_on_stop(&self, driver: &Driver) -> Result<bool>;

    /// Whether it has ticked or has been restored, so that its state belongs to the clock's time.
    fn depends_on_clock(&self) -> bool;

    /// Once it has been, it gets no more ticks.
    fn is_shut_down(&self) -> bool;

    /// Where `worker` is inside this attachment, in words for the log.
    fn place_of(&self, worker: usize) -> Option<String>;

    /// A run is ending with this failure. It is called on the driving thread.
    fn run_failed(&self, failure: &Error);

    /// Adds the present moment to the replay, unless a tick is under way.
    fn record_frame_now(&self) {}

    /// The World is closing. Failures go to the World.
    fn shut_down(&self);
}

#[derive(Default)]
pub(super) struct Attachments {
    list: Monitor<Vec<Weak<dyn Attachment>>>,
    /// Spares a World without attachments the mutex.
    any: AtomicBool,
    event_sources: EventSources,
}

impl Attachments {
    pub fn add(&self, attachment: Weak<dyn Attachment>) {
        self.list.with(|list| {
            list.retain(|kept| kept.strong_count() > 0);
            list.push(attachment);
        });
        self.any.store(true, Ordering::Relaxed);
    }

    pub fn event_sources(&self) -> &EventSources {
        &self.event_sources
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Ordering::Relaxed)
    }

    /// Those that are alive, in the order in which they were added.
    pub fn alive(&self) -> Vec<Arc<dyn Attachment>> {
        self.list.with(|list| list.iter().filter_map(Weak::upgrade).collect())
    }

    #[cold]
    pub fn run_failed(&self, state: &State) {
        let failures = state.failures();
        self.alive().iter().for_each(|attachment| attachment.run_failed(&failures[0].error));
    }

    pub fn place_of(&self, worker: usize) -> Option<String> {
        self.alive().iter().find_map(|attachment| attachment.place_of(worker))
    }
}
