//! Going on after a loop, or a call on each worker, that failed between runs.
//!
//! Such a call moves neither the clock nor an attachment, so its failure leaves the library whole.
//! It ends the call alone, and background threads never see the World as failed. The World does fail
//! for good if a wait was given up or a worker parked, or if other ranks must be told.

use super::{Driver, Origin, World};
use crate::Result;

impl World {
    /// Runs `body` as the driver. In the serial phase it is a part of the run that is under way.
    /// Between runs it is a call of its own, and the World outlives a failure of its workers.
    #[inline(always)]
    pub(super) fn fork_and_join(&self, body: impl FnOnce(&Driver) -> Result + Send) -> Result {
        if self.state().origin() == Origin::Serial {
            return self.drive_or_continue(body);
        }
        self.drive(
            #[inline(always)]
            |driver| driver.state().confining_failures(|| body(driver)),
        )
    }
}

impl Driver<'_> {
    /// Ends a call that has a failure, once all its workers have stopped.
    #[cold]
    pub(super) fn wind_up(&self) {
        let (state, attachments) = (self.state(), &self.shared.attachments);
        let has_ranks = attachments.alive().iter().any(|each| each.shares_stops());
        if has_ranks || state.alarm.has_lost_a_wait() {
            state.fail_for_good();
        }
        if state.has_failed() {
            attachments.run_failed(state);
        }
    }
}
