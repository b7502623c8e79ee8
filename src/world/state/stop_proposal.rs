//! Stop requests in a World that must stop at the same revision as those of other processes.
//!
//! Every request begins as a proposal, which the run does not see. If nothing shares the World's
//! stops, it becomes a stop at once. Otherwise it waits until the ranks have agreed to it.

use super::status::Status;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

#[derive(Default)]
pub struct StopProposal {
    is_made: AtomicBool,
    /// How many connections to other ranks share the World's stops.
    sharers: AtomicU32,
}

impl StopProposal {
    pub fn is_made(&self) -> bool {
        self.is_made.load(SeqCst)
    }

    /// It is safe in a signal handler.
    pub fn make(&self, status: &Status) {
        self.is_made.store(true, SeqCst);
        self.accept_if_alone(status);
    }

    pub fn accept(&self, status: &Status) {
        self.is_made.store(false, SeqCst);
        status.request_stop();
    }

    /// Withdraws the proposal, and also a stop to which no other rank has agreed.
    pub fn withdraw(&self, status: &Status) {
        self.is_made.store(false, SeqCst);
        if self.sharers.load(SeqCst) == 0 {
            status.take_stop_request();
        }
    }

    /// A stop that was requested before the first sharer came becomes a proposal again.
    pub fn add_sharer(&self, status: &Status) {
        let is_first = self.sharers.fetch_add(1, SeqCst) == 0;
        if is_first && status.take_stop_request() {
            self.is_made.store(true, SeqCst);
        }
    }

    pub fn remove_sharer(&self, status: &Status) {
        self.sharers.fetch_sub(1, SeqCst);
        self.accept_if_alone(status);
    }

    fn accept_if_alone(&self, status: &Status) {
        if self.sharers.load(SeqCst) == 0 && self.is_made.swap(false, SeqCst) {
            status.request_stop();
        }
    }
}
