//! The step loop.

use super::clock::Moment;
use super::{Driver, Occasion, Revision, Work, World};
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

    /// Calls `body` once on every worker, all at the same time, and waits for all. The clock stays,
    /// and no cell space ticks.
    ///
    /// It can be called between runs or in the serial phase. Between runs, a failure of `body` ends
    /// this call alone, and the World can go on.
    pub fn for_each_worker(&self, body: impl Fn(u32) -> Result + Sync) -> Result {
        self.for_each_worker_by_value(&body)
    }

    /// Each worker gets a copy of `body`, and need not fetch it from the caller's stack.
    #[inline(always)]
    pub(crate) fn for_each_worker_by_value(&self, body: impl Work + Send) -> Result {
        self.fork_and_join(move |driver| driver.step(body))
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
        serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.step_by_value(&step, serial)
    }

    /// Each worker gets a copy of `step`, and need not fetch it from the caller's stack.
    #[inline(always)]
    pub(crate) fn step_by_value(
        &self,
        step: impl Work + Send,
        mut serial: impl FnMut(&mut Turn) -> Result + Send,
    ) -> Result<Outcome> {
        self.drive(
            #[inline(always)]
            |driver| driver.called_round(step, &mut serial),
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
        let stopped = !finished && self.rounds(step, &mut serial)?;
        Ok(outcome_of_round(stopped || self.stops_before(self.state().iteration())?, true))
    }

    /// A host that calls each step counts on it, so a stop only shows in the outcome.
    #[inline(always)]
    fn called_round(
        &self,
        step: impl Work,
        serial: &mut impl FnMut(&mut Turn) -> Result,
    ) -> Result<Outcome> {
        let state = self.state();
        let stopped_before = !self.begin_plain_round() && self.begin_called_round()?;
        self.step_unchecked(step)?;
        let finished = self.turn(self.next_iteration(), serial)?;
        let stopped_after = self.stops_before(state.iteration())?;
        Ok(outcome_of_round(stopped_before || stopped_after, finished))
    }

    /// Goes on until `serial` ends the run or a stop is requested. True for a stop.
    #[inline(always)]
    fn rounds(
        &self,
        step: &(impl Fn(u32) -> Result + Sync),
        serial: &mut impl FnMut(&mut Turn) -> Result,
    ) -> Result<bool> {
        while self.begin_plain_round() || !self.begin_round()? {
            self.step_unchecked(step)?;
            if self.turn(self.next_iteration(), &mut *serial)? {
                return Ok(self.state().take_stop_request());
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn next_iteration(&self) -> Revision {
        Revision::new(self.state().iteration(), 0).next_iteration()
    }

    /// Does what comes before a step of a run. True if a stop comes first.
    #[inline(never)]
    fn begin_round(&self) -> Result<bool> {
        if self.state().take_stop_request() {
            return Ok(true);
        }
        self.tick_attachments(Occasion::Work)?;
        // A paced run spends most of its time in the tick. Workers that poll for a stop would
        // skip the whole of a step that began after it.
        if self.state().take_stop_request() {
            return Ok(true);
        }
        self.check().map(|()| false)
    }

    /// Does what comes before a step that the host has called. True if a stop was requested.
    #[inline(never)]
    fn begin_called_round(&self) -> Result<bool> {
        self.tick_attachments(Occasion::CalledStep)?;
        self.check()?;
        // Workers that poll for a stop must not see one that came before their step.
        Ok(self.state().take_stop_request())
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
