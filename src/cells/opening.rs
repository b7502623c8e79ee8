//! The start of a tick: every entity gets its owner and its ghost.

use super::Stats;
use super::engine::Engine;
use super::partition::{Settled, TickContext, Wait};
use crate::fallible::try_collect;
use crate::world::Driver;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// What the host has done on one rank since the last tick.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Opening {
    /// The iterations of the tick before and of this one.
    clock: (i64, i64),
    twin: u64,
    index_is_stale: bool,
    carries_anchors: bool,
    adoption_due: bool,
    has_mail: bool,
    next_id: u128,
    /// The lowest and the highest id that it spawned.
    spawned: Option<(u64, u64)>,
}

fn require_same_clocks(all: &[Opening]) -> Result {
    let Some(rank) = all.iter().position(|opening| opening.clock != all[0].clock) else {
        return Ok(());
    };
    let moved = |rank: usize| {
        let (last, now) = all[rank].clock;
        format!("from iteration {last} to {now} on rank {rank}")
    };
    Err(Error::wrong_state(format!(
        "the ranks' clocks differ: for this tick the clock has moved {}, but {}",
        moved(0),
        moved(rank)
    )))
}

impl Engine {
    /// Agrees with the other ranks on what this tick needs. It says whether any has mail, and
    /// nothing if they have agreed to stop instead.
    fn open(&mut self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<Option<bool>> {
        self.host_order.sort(&mut self.outbox)?;
        let ((settled, spawned), now) =
            (self.directory.spawned(), driver.state().revision().iteration);
        let own = Opening {
            clock: (now.wrapping_sub_unsigned(iterations), now),
            twin: self.twin.number(),
            index_is_stale: self.index_is_stale,
            carries_anchors: self.tree.schema.carries_anchors,
            adoption_due: self.tree.adoption_due || !self.tree.arrivals.is_empty(),
            has_mail: !self.outbox.is_empty(),
            next_id: self.directory.next_id(),
            spawned,
        };
        let (all, stops) = loop {
            let vote = self.vote(driver, may_stop, Some(own.clone()))?;
            if vote.openings.len() == self.communicator.roster().ranks {
                break (vote.openings, vote.stops);
            }
            if vote.stops {
                return Ok(None);
            }
        };
        require_same_clocks(&all)?;
        // Other ranks may have other spaces on their Worlds, and a recruit knows of none.
        if own.twin != all[0].twin {
            self.twin.resume(self.params.seed, Some(all[0].twin));
        }
        self.directory.forget_spawned();
        let any = |flag: fn(&Opening) -> bool| all.iter().any(flag);
        (self.index_is_stale, self.tree.adoption_due) =
            (any(|o| o.index_is_stale), any(|o| o.adoption_due));
        if self.index_is_stale {
            self.tree.drop_anchors();
        } else if any(|opening| opening.carries_anchors) {
            self.keep_anchors()?;
        }
        self.directory.settle(all.iter().map(|opening| opening.next_id).max().unwrap_or(0));

        let mut ranges = try_collect(all.iter().filter_map(|opening| opening.spawned))?;
        ranges.sort_unstable();
        let reused = ranges.first().is_some_and(|range| u128::from(range.0) < settled);
        let doubtful = reused || ranges.windows(2).any(|pair| pair[1].0 <= pair[0].1);
        // A recruit does not know which ids were used, so rank 0 decides.
        if !ranges.is_empty()
            && !self.communicator.is_alone()
            && self.communicator.all_gather("new ids", doubtful)?[0]
        {
            self.audit_ids()?;
        }
        if stops {
            return self.postpone().map(|()| None);
        }
        Ok(Some(any(|opening| opening.has_mail)))
    }

    /// Does all that comes before the cells tick, with more ranks if it needs their workers. It
    /// says whether any rank has mail, and nothing if a stop request came first.
    pub fn get_ready(
        &mut self,
        driver: &Driver,
        iterations: u64,
        may_stop: bool,
    ) -> Result<Option<bool>> {
        loop {
            let Some(has_mail) = self.open(driver, iterations, may_stop)? else { return Ok(None) };
            // Until the tick is open, another rank may still be voting on a stop.
            if std::mem::take(&mut self.recruits_are_ready) {
                self.admit_recruits(driver, iterations)?;
                continue;
            }
            let is_stopped = match self.prepare(driver, may_stop)? {
                Settled::Ready => return Ok(Some(has_mail)),
                Settled::Stopped => true,
                Settled::OutOfWorkers(error) => {
                    self.await_recruits(driver, may_stop, error)? == Wait::Stopped
                }
            };
            if is_stopped {
                return self.postpone().map(|()| None);
            }
        }
    }

    /// Settles the cells, and if they are ready, brings the index up to date.
    fn prepare(&mut self, driver: &Driver, may_stop: bool) -> Result<Settled> {
        self.directory.forget();
        let laid_out = self.lay_out(driver, may_stop);
        // Whatever came of it, the host must find the entities where they are.
        let rewound = self.tree.fast_forward();
        let settled = laid_out?;
        if !matches!(settled, Settled::Ready) {
            return Ok(settled);
        }
        self.tree.drop_anchors();
        if let Some(index) = &mut self.index {
            if rewound || !self.index_is_stale {
                index.publish(driver, &mut self.tree.cells)?;
            }
            index.send_halo(&mut self.communicator)?;
            self.stats.rebuilds += u64::from(self.index_is_stale);
        }
        self.take_stock().map(|()| settled)
    }

    /// The part that may have entities at their anchors.
    fn lay_out(&mut self, driver: &Driver, may_stop: bool) -> Result<Settled> {
        let Self { tree, stats, communicator, index, lifecycle, index_is_stale, .. } = self;
        let mut round = TickContext {
            index: index.as_ref(),
            rebuilding: *index_is_stale,
            may_stop,
            ..TickContext::new(driver, tree, stats, communicator)
        };
        if round.tree.schema.carries_anchors {
            round.rewind()?;
        }
        let settled = lifecycle.settle(&mut round)?;
        let TickContext { rebuilding, has_paused, .. } = round;
        if matches!(settled, Settled::Ready) {
            let is_first_tick = stats.peak_cells == 0;
            stats.paused_ticks += u64::from(has_paused && !is_first_tick);
            if let Some(index) = index.as_mut().filter(|_| rebuilding) {
                index.rebuild(driver, &mut tree.cells, communicator)?;
            }
        }
        Ok(settled)
    }

    /// Notes the cells that this tick has, and asks for more ranks if they leave few workers.
    fn take_stock(&mut self) -> Result {
        let Self { tree, stats, communicator, lifecycle, .. } = self;
        stats.peak_cells = stats.peak_cells.max(tree.cells.len() as u64);
        stats.entities = tree.entities() as u64;
        stats.strays = tree.cells.iter().map(|cell| cell.strays as u64).sum();
        communicator.set_standby(tree.cells.iter().all(|cell| cell.worker.is_none()));
        let roster = communicator.roster();
        if roster.max_ranks > roster.ranks && lifecycle.runs_low(tree, roster, stats)? {
            communicator.recruit()?;
        }
        Ok(())
    }

    /// Leaves a tick that stopped before any cell ran. Entities may have changed ranks by then.
    fn postpone(&mut self) -> Result {
        let mut holdings = self.communicator.all_gather("stopping", self.own_stats())?;
        holdings.remove(self.communicator.rank());
        self.elsewhere = Stats::default().with_shares_of(&holdings);
        Ok(())
    }
}
