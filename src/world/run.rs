//! The step loop.
//!
//! Each *round* of it ticks the attachments if the iteration is new, runs the step on every worker,
//! and then runs the serial phase, which moves the clock.

use super::driver::{Driver, Occasion};
use super::revision::Revision;
use super::state::Moment;
use super::workers::Work;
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

/// A whole run: `begin`, and then rounds until `serial` ends the run or a stop is requested.
///
/// It has one copy, whichever thread drives, so that the callbacks are inlined into the loop.
#[inline(never)]
pub(super) fn to_the_end(
    driver: &Driver,
    begin: impl FnOnce(&mut Turn) -> Result,
    step: &(impl Fn(u32) -> Result + Sync),
    mut serial: impl FnMut(&mut Turn) -> Result,
) -> Result<Outcome> {
    let state = driver.state();
    let first_phase = || serial_phase(driver, state.revision(), begin);
    let mut is_finished = state.clock().at_moment(Moment::Beginning, first_phase)?;
    while !is_finished {
        if !driver.begin_plain_round() && tick_or_stop(driver)? {
            return Ok(Outcome::Stopped);
        }
        driver.step_unchecked(step)?;
        is_finished = serial_phase(driver, next_iteration(driver), &mut serial)?;
        // Workers that poll for a stop may have cut the last step short.
        if is_finished && state.take_stop_request() {
            return Ok(Outcome::Stopped);
        }
    }
    let is_stopped = driver.stops_before(state.iteration())?;
    Ok(if is_stopped { Outcome::Stopped } else { Outcome::Finished })
}

/// One round. A host that calls each step counts on it, so a stop only shows in the outcome.
#[inline(always)]
pub(super) fn one_round(
    driver: &Driver,
    step: impl Work,
    serial: &mut impl FnMut(&mut Turn) -> Result,
) -> Result<Outcome> {
    let stopped_before = !driver.begin_plain_round() && tick_despite_stop(driver)?;
    driver.step_unchecked(step)?;
    let is_finished = serial_phase(driver, next_iteration(driver), serial)?;
    let stopped_after = driver.stops_before(driver.state().iteration())?;
    Ok(if stopped_before || stopped_after {
        Outcome::Stopped
    } else if is_finished {
        Outcome::Finished
    } else {
        Outcome::Stepped
    })
}

/// Does what comes before a step of a whole run. True if a stop comes first.
#[inline(never)]
fn tick_or_stop(driver: &Driver) -> Result<bool> {
    if driver.state().take_stop_request() {
        return Ok(true);
    }
    driver.tick_attachments(Occasion::Work)?;
    // A paced run spends most of its time in the tick. Workers that poll for a stop would skip the
    // whole of a step that began after the request.
    if driver.state().take_stop_request() {
        return Ok(true);
    }
    driver.check()?;
    Ok(false)
}

/// Does what comes before a step that the host has called. True if a stop was requested.
#[inline(never)]
fn tick_despite_stop(driver: &Driver) -> Result<bool> {
    driver.tick_attachments(Occasion::CalledStep)?;
    driver.check()?;
    // Workers that poll for a stop must not see one that came before their step.
    Ok(driver.state().take_stop_request())
}

/// Lets `serial` move the clock, by default to `next`. True if it ended the run.
#[inline(always)]
fn serial_phase(
    driver: &Driver,
    next: Revision,
    serial: impl FnOnce(&mut Turn) -> Result,
) -> Result<bool> {
    let mut turn = Turn { next, finished: false };
    driver.serial(|| serial(&mut turn))?;
    driver.state().next_revision().announce(turn.next)?;
    driver.set_revision(turn.next);
    Ok(turn.finished)
}

#[inline(always)]
fn next_iteration(driver: &Driver) -> Revision {
    Revision::new(driver.state().iteration(), 0).next_iteration()
}
