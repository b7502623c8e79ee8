//! How the ranks agree to stop before a tick, and how they wait for something together.

use super::context::TickContext;
use crate::Result;
use crate::cluster::Communicator;
use crate::sync::WaitTimer;
use crate::trace::Activity;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A wait notices a stop request, or a failure elsewhere, within this time.
const POLL: Duration = Duration::from_millis(50);

/// One rank's vote on leaving a tick undone.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StopVote {
    pub wants_stop: bool,
    pub may_stop: bool,
}

impl StopVote {
    /// The ranks stop if any of them wants to, and all of them may.
    pub fn is_carried(mut votes: impl Iterator<Item = Self> + Clone) -> bool {
        votes.clone().any(|vote| vote.wants_stop) && votes.all(|vote| vote.may_stop)
    }
}

/// How a wait ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wait {
    /// Every rank was ready from the start.
    Needless,
    Over,
    /// A stop request came first.
    Stopped,
}

/// How one rank stands in a wait.
#[derive(Serialize, Deserialize)]
struct Readiness {
    was_ready: bool,
    is_ready: bool,
    vote: StopVote,
}

/// Waits until `ready_within` gives true on every rank. That function gets a time limit, and is
/// called equally often on all ranks. The log and the errors name the wait by its `purpose`.
pub(crate) fn wait_together(
    context: &mut TickContext,
    purpose: &str,
    mut ready_within: impl FnMut(&mut Communicator, Duration) -> Result<bool>,
) -> Result<Wait> {
    let TickContext { driver, communicator, may_stop, .. } = context;
    let world = driver.state();
    let limit = world.config().stuck_after;
    let mut unreported = (!limit.is_zero()).then(WaitTimer::start);
    let was_ready = ready_within(communicator, Duration::ZERO)?;
    let mut timeout = if communicator.wants_stop(world) { Duration::ZERO } else { POLL };
    loop {
        let waiting = world.doing(Activity::CellWait);
        let is_ready = ready_within(communicator, timeout)?;
        drop(waiting);
        timeout = POLL;
        driver.check()?;
        let vote = StopVote { wants_stop: communicator.wants_stop(world), may_stop: *may_stop };
        let all = communicator.all_gather(purpose, Readiness { was_ready, is_ready, vote })?;
        let Some(slow) = all.iter().position(|rank| !rank.is_ready) else {
            let was_needless = all.iter().all(|rank| rank.was_ready);
            return Ok(if was_needless { Wait::Needless } else { Wait::Over });
        };
        if StopVote::is_carried(all.iter().map(|rank| rank.vote)) {
            world.agree_to_stop();
            return Ok(Wait::Stopped);
        }
        if unreported.take_if(|timer| timer.waited() >= limit).is_some() {
            let place = if all.len() > 1 { format!(" on rank {slow}") } else { String::new() };
            let revision = world.revision();
            world.warn(&format!(
                "the tick at revision {revision} has waited over {limit:?} for {purpose}{place}"
            ));
            world.write_outputs_now();
        }
    }
}
