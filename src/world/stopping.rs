//! Stop requests in a World that must stop at the same revision as those of other processes.
//!
//! A request there is only a proposal, which the run does not see. Whoever shares the stops puts it
//! to the other processes, and makes it a stop on all of them at once.

use super::{State, World};
use crate::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

#[derive(Default)]
pub(super) struct Proposal {
    made: AtomicBool,
    sharers: AtomicU32,
}

/// Keeps requests as proposals for as long as it lives.
pub(crate) struct SharedStops(Arc<State>);

impl SharedStops {
    pub fn new(world: &Arc<State>) -> Self {
        let is_first = world.proposal.sharers.fetch_add(1, SeqCst) == 0;
        if is_first && world.take_stop_request() {
            world.proposal.made.store(true, SeqCst);
        }
        Self(Arc::clone(world))
    }
}

impl Drop for SharedStops {
    fn drop(&mut self) {
        self.0.proposal.sharers.fetch_sub(1, SeqCst);
        self.0.decide_if_alone();
    }
}

impl State {
    pub fn stop_is_proposed(&self) -> bool {
        self.proposal.made.load(SeqCst)
    }

    /// Ends the run before its next step, which answers any proposal.
    pub fn agree_to_stop(&self) {
        self.proposal.made.store(false, SeqCst);
        self.stop();
    }

    fn decide_if_alone(&self) {
        if self.proposal.sharers.load(SeqCst) == 0 && self.proposal.made.swap(false, SeqCst) {
            self.stop();
        }
    }
}

impl World {
    /// Ends the current run, or else the next, before its next step. With a cell space on several
    /// ranks, it ends theirs too, before the next tick. Safe in a signal handler.
    pub fn request_stop(&self) {
        self.state().proposal.made.store(true, SeqCst);
        self.state().decide_if_alone();
    }

    /// Between runs: withdraws a request to stop, unless other ranks have already agreed to it.
    pub fn cancel_stop(&self) -> Result {
        self.between_runs(|| {
            let state = self.state();
            state.proposal.made.store(false, SeqCst);
            if state.proposal.sharers.load(SeqCst) == 0 {
                state.take_stop_request();
            }
            Ok(())
        })
    }
}
