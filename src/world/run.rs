//! The step loop.

use super::clock::Moment;
use super::{Driver, Occasion, Revision, World};
use crate::Result;

/// What the serial phase decides.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// The revision of the next step. It comes preset to the start of the next iteration.
    pub next: Revision,
    /// Set it to end the run.
    pub finished: bool,
}

/// Why a run returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The run reached its end.
    Finished,
    /// A stop was requested. The World can run again.
    Stopped,
    /// One step is done, and the run has not reached its end.
    Stepped,
}

impl World {
    /// Calls `init` once on every worker's own thread, and waits for all. The clock stays.
    pub fn init_workers(&self, init: impl Fn(u32) -> Result + Sync) -> Result {
        self.drive(|driver| driver.step(&init))
    }

    /// Repeats `step` on every worker and then `serial` on one, until `serial` ends the run.
    pub fn run(
        &self,
        step: impl Fn(u32) -> Result + Sync,
        serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.run_from(|_| Ok(()), step, serial)
    }

    /// As [`run`](Self::run), after one serial phase that can set the first revision.
    pub fn run_from(
        &self,
        begin: impl FnOnce(&mut Turn) -> Result + Send,
        step: impl Fn(u32) -> Result + Sync,
        serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.drive(|driver| driver.run(begin, &step, serial))
    }

    /// One round of [`run`](Self::run). It runs even if a stop has been requested, and then gives
    /// [`Outcome::Stopped`].
    pub fn step(
        &self,
        step: impl Fn(u32) -> Result + Sync,
        mut serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.drive(
            #[inline(always)]
            |driver| driver.called_round(&step, &mut serial),
        )
    }
}

impl Driver<'_> {
    /// One copy, whichever thread drives, so that the callbacks are inlined into the loop.
    #[inline(never)]
    fn run(
        &self,
        begin: impl FnOnce(&mut Turn) -> Result,
        step: &(impl Fn(u32) -> Result + Sync),
        mut serial: impl FnMut(&mut Turn) -> Result,
    ) -> Result<Outcome> {
        let first = || self.turn(self.state().revision(), begin);
        let finished = self.shared.during(Moment::Beginning, first)?;
        let mut outcome = if finished { Outcome::Finished } else { Outcome::Stepped };
        while outcome == Outcome::Stepped {
            outcome = self.round(step, &mut serial)?;
        }
        if outcome == Outcome::Finished && self.stops_before(self.state().revision().iteration)? {
            outcome = Outcome::Stopped;
        }
        Ok(outcome)
    }

    /// A host that calls each step counts on it, so a stop only shows in the outcome.
    #[inline(always)]
    fn called_round(
        &self,
        step: &(impl Fn(u32) -> Result + Sync),
        serial: &mut impl FnMut(&mut Turn) -> Result,
    ) -> Result<Outcome> {
        let state = self.state();
        self.tick_attachments(Occasion::CalledStep)?;
        // Workers that poll for a stop must not see one that came before their step.
        let stopped_before = state.take_stop_request();
        self.step(step)?;
        let finished = self.turn(state.revision().next_iteration(), serial)?;
        let stopped_after = self.stops_before(state.revision().iteration)?;
        Ok(outcome_of_round(stopped_before || stopped_after, finished))
    }

    #[inline(always)]
    fn round(
        &self,
        step: &(impl Fn(u32) -> Result + Sync),
        serial: &mut impl FnMut(&mut Turn) -> Result,
    ) -> Result<Outcome> {
        let state = self.state();
        if state.take_stop_request() {
            return Ok(Outcome::Stopped);
        }
        self.tick_attachments(Occasion::Work)?;
        // A paced run spends most of its time in the tick. Workers that poll for a stop would
        // skip the whole of a step that began after it.
        if state.take_stop_request() {
            return Ok(Outcome::Stopped);
        }
        self.step(step)?;
        let finished = self.turn(state.revision().next_iteration(), serial)?;
        Ok(outcome_of_round(state.take_stop_request(), finished))
    }

    /// Lets `serial` move the clock, by default to `next`. True if it ended the run.
    #[inline(always)]
    fn turn(&self, next: Revision, serial: impl FnOnce(&mut Turn) -> Result) -> Result<bool> {
        let mut turn = Turn { next, finished: false };
        self.serial(|| serial(&mut turn))?;
        self.shared.next_revision.announce(turn.next)?;
        self.set_revision(turn.next);
        Ok(turn.finished)
    }
}

/// A stop comes first: workers that poll for it may have cut the last step short.
#[inline(always)]
fn outcome_of_round(stopped: bool, finished: bool) -> Outcome {
    match (stopped, finished) {
        (true, _) => Outcome::Stopped,
        (false, true) => Outcome::Finished,
        (false, false) => Outcome::Stepped,
    }
}
