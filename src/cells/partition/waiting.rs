//! A tick's wait for cells or for ranks, which all ranks begin and end together.

use crate::Result;
use crate::cluster::Communicator;
use crate::sync::WaitTimer;
use crate::trace::Activity;
use crate::world::Driver;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How soon a wait notices a stop request, or a failure elsewhere.
const POLL: Duration = Duration::from_millis(50);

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
struct Vote {
    was_ready: bool,
    is_ready: bool,
    wants_stop: bool,
    may_stop: bool,
}

/// Waits until `ready_within` gives true on every rank. That gets a time limit, and is called
/// equally often on all ranks. The log and the errors name the wait by its `purpose`.
pub(crate) fn wait_together(
    driver: &Driver,
    communicator: &mut Communicator,
    may_stop: bool,
    purpose: &str,
    mut ready_within: impl FnMut(&mut Communicator, Duration) -> Result<bool>,
) -> Result<Wait> {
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
        let own =
            Vote { was_ready, is_ready, may_stop, wants_stop: communicator.wants_stop(world) };
        let votes = communicator.all_gather(purpose, own)?;
        let Some(slow) = votes.iter().position(|vote| !vote.is_ready) else {
            let was_needless = votes.iter().all(|vote| vote.was_ready);
            return Ok(if was_needless { Wait::Needless } else { Wait::Over });
        };
        if votes.iter().any(|vote| vote.wants_stop) && votes.iter().all(|vote| vote.may_stop) {
            world.agree_to_stop();
            return Ok(Wait::Stopped);
        }
        if unreported.take_if(|timer| timer.waited() >= limit).is_some() {
            let place = if votes.len() > 1 { format!(" on rank {slow}") } else { String::new() };
            let revision = world.revision();
            world.warn(&format!(
                "the tick at revision {revision} has waited over {limit:?} for {purpose}{place}"
            ));
            world.write_outputs_now();
        }
    }
}
