//! The round in which the ranks agree on a stop.
//!
//! Every tick opens with this round, so a stop that was asked for since the last tick costs no
//! round of its own. A rank also calls it to vote alone, where the user's code would otherwise run
//! on past a request. Ranks need not do that equally often: those that have come to open a tick
//! repeat the round until all have.

use super::engine::Engine;
use super::opening::Opening;
use crate::Result;
use crate::fallible::try_collect;
use crate::world::Driver;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Ballot {
    wants_stop: bool,
    may_stop: bool,
    opening: Option<Opening>,
}

/// What came of one round.
pub(super) struct Vote {
    /// The ranks have agreed to stop, and the World has been told.
    pub stops: bool,
    /// The openings of the ranks that have come to open a tick.
    pub openings: Vec<Opening>,
}

impl Engine {
    pub fn vote(
        &mut self,
        driver: &Driver,
        may_stop: bool,
        opening: Option<Opening>,
    ) -> Result<Vote> {
        let wants_stop = self.communicator.roster().max_ranks > 1
            && self.communicator.wants_stop(driver.state());
        let own = Ballot { wants_stop, may_stop, opening };
        let all = self.communicator.all_gather("a tick's start or a run's end", own)?;
        let stops =
            all.iter().any(|ballot| ballot.wants_stop) && all.iter().all(|ballot| ballot.may_stop);
        if stops {
            driver.state().agree_to_stop();
        }
        let openings = try_collect(all.into_iter().filter_map(|ballot| ballot.opening))?;
        Ok(Vote { stops, openings })
    }
}
