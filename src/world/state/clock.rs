//! A World's clock, and what a checkpoint needs to know of it.

use crate::world::revision::Revision;
use crate::{Error, Result};
use crossbeam_utils::CachePadded;
use crossbeam_utils::atomic::AtomicCell;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

/// The clock as a checkpoint holds it: where a run goes on from.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub revision: Revision,
    /// The iteration up to which the attachments have ticked.
    pub ticked: i64,
}

/// Each restored event engine holds one. While any lives, its World refuses to restore a checkpoint
/// of another moment.
#[derive(Clone, Default)]
pub struct ClockDependant(Arc<()>);

/// What has happened at the clock's revision, when the driving thread runs the user's code.
#[derive(Clone, Copy, Default)]
pub enum Moment {
    /// The revision has had its step.
    #[default]
    AfterStep,
    /// A run is choosing the revision of its first step.
    Beginning,
    /// The revision's step is still to come.
    BeforeStep,
    /// The revision's step is still to come, and so is the tick of some attachment.
    AmongTicks,
    /// The host moves the clock, and the revision has had its step but not its events.
    BeforeEvents,
}

/// The clock of a living World. Only the driving thread writes it, while no worker runs.
#[derive(Default)]
pub struct LiveClock {
    /// The iteration and the sub-iteration.
    revision: CachePadded<[AtomicI64; 2]>,
    /// The iteration up to which the attachments have ticked.
    ticked: CachePadded<AtomicI64>,
    /// The ranks have voted on a stop at the end of a run, and nothing has ticked since.
    has_voted_at_end: CachePadded<AtomicBool>,
    moment: CachePadded<AtomicCell<Moment>>,
    dependants: ClockDependant,
}

impl LiveClock {
    #[inline]
    pub fn iteration(&self) -> i64 {
        self.revision[0].load(Relaxed)
    }

    #[inline]
    pub fn revision(&self) -> Revision {
        Revision::new(self.iteration(), self.revision[1].load(Relaxed))
    }

    #[inline]
    pub fn set_revision(&self, revision: Revision) {
        self.revision[0].store(revision.iteration, Relaxed);
        self.revision[1].store(revision.sub_iteration, Relaxed);
    }

    #[inline]
    pub fn ticked(&self) -> i64 {
        self.ticked.load(Relaxed)
    }

    #[inline]
    pub fn set_ticked(&self, iteration: i64) {
        self.ticked.store(iteration, Relaxed);
    }

    #[inline]
    pub fn has_voted_at_end(&self) -> bool {
        self.has_voted_at_end.load(Relaxed)
    }

    pub fn set_voted_at_end(&self, has_voted: bool) {
        self.has_voted_at_end.store(has_voted, Relaxed);
    }

    pub fn moment(&self) -> Moment {
        self.moment.load()
    }

    /// Runs `body` at another moment than the usual one. A step and its serial phase set none.
    pub fn at_moment<T>(&self, moment: Moment, body: impl FnOnce() -> T) -> T {
        let usual = self.moment.swap(moment);
        scopeguard::defer!(self.moment.store(usual));
        body()
    }

    /// The clock as it stands.
    pub fn current(&self) -> Clock {
        Clock { revision: self.revision(), ticked: self.ticked() }
    }

    /// In the serial phase: the clock that a resumed run must begin with. `next` is the revision
    /// that the phase has chosen so far, if that is known.
    pub fn resume_point(&self, next: Option<Revision>) -> Result<Clock> {
        let revision = match self.moment() {
            Moment::AfterStep => next.unwrap_or(self.revision().next_iteration()),
            Moment::Beginning => next.unwrap_or(self.revision()),
            Moment::BeforeStep => self.revision(),
            Moment::BeforeEvents => {
                return Err(Error::wrong_state(
                    "this revision has had its step but not its events: do it after them",
                ));
            }
            Moment::AmongTicks => {
                return Err(Error::wrong_state(
                    "a cell space has yet to tick: do it in the after_tick of the last one made",
                ));
            }
        };
        Ok(Clock { revision, ticked: self.ticked() })
    }

    pub fn restore(&self, saved: Clock) {
        self.set_revision(saved.revision);
        self.set_ticked(saved.ticked);
        self.set_voted_at_end(true);
    }

    pub fn new_dependant(&self) -> ClockDependant {
        self.dependants.clone()
    }

    pub fn has_dependants(&self) -> bool {
        Arc::strong_count(&self.dependants.0) > 1
    }
}
