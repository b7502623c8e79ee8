//! When the attachments tick, and when the ranks that share one vote on a stop.
//!
//! A request that every rank makes must end the run where it would end that of one process. The
//! ranks vote at the start and the end of each tick in any case. That leaves two gaps, and each
//! has a vote here: between `after_tick` and the work of its iteration, and at the end of a run.

use super::Driver;
use super::clock::Moment;
use super::lifetime::Shared;
use crate::Result;
use std::sync::atomic::Ordering::Relaxed;

/// What the attachments tick for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    /// A run without steps or events.
    TicksOnly,
    /// Steps or events follow, unless a stop comes first.
    Work,
    /// A step follows that the host has called, and no stop can put off.
    CalledStep,
}

impl Driver<'_> {
    /// Whether [`Self::tick_attachments`] may run the user's code.
    #[inline]
    pub fn has_attachments(&self) -> bool {
        self.shared.attachments.any()
    }

    /// Begins a round in the shortest way, if the World is healthy and has no stop request, no
    /// attachment and no interjection. Otherwise it does nothing, and gives false.
    #[inline(always)]
    pub(super) fn begin_plain_round(&self) -> bool {
        let state = self.state();
        let is_plain = state.is_running() && !self.has_attachments() && !self.has_interjection();
        if is_plain {
            self.shared.ticked.store(state.iteration(), Relaxed);
        }
        is_plain
    }

    /// Ticks the attachments once, if the clock is at a later iteration than at the last call.
    /// Call it just before that iteration's work. False means that the work must not begin: the
    /// tick is still owed, because of a stop request that the caller has yet to take.
    #[inline]
    pub fn tick_attachments(&self, occasion: Occasion) -> Result<bool> {
        // Every kind of run passes here once in each round that is not plain.
        self.allow_interjection();
        let Shared { ticked, attachments, .. } = self.shared;
        let (last, now) = (ticked.load(Relaxed), self.state().iteration());
        if now != last {
            // A host may set its clock back, as for another day, and ticks go on from there.
            ticked.store(now, Relaxed);
            if now > last && attachments.any() {
                return self.tick_each(last, now, occasion);
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn tick_each(&self, last: i64, now: i64, occasion: Occasion) -> Result<bool> {
        let mut all = self.shared.attachments.alive();
        all.retain(|each| !each.is_shut_down());
        let may_stop = occasion != Occasion::CalledStep;
        let has_ranks = all.iter().any(|each| each.shares_stops());
        let put_off = || {
            self.shared.ticked.store(last, Relaxed);
            Ok(false)
        };
        // Only the first can put the tick off, and this one cannot ask the other ranks.
        if may_stop && has_ranks && !all[0].shares_stops() {
            self.vote_on_stop()?;
            if self.state().is_stopping() {
                return put_off();
            }
        }
        self.shared.has_voted_at_end.store(false, Relaxed);
        for (each, number) in all.iter().zip(1..) {
            let moment = if number < all.len() { Moment::AmongTicks } else { Moment::BeforeStep };
            // Once one has ticked, all must: the clock, and so a checkpoint, has one tick for all.
            let tick = || each.tick(self, now.abs_diff(last), may_stop && number == 1);
            if !self.shared.during(moment, tick)? {
                return put_off();
            }
        }
        if has_ranks && occasion != Occasion::TicksOnly {
            self.vote_on_stop()?;
        }
        Ok(true)
    }

    fn vote_on_stop(&self) -> Result {
        for each in self.shared.attachments.alive().iter().filter(|each| each.shares_stops()) {
            let a_rank_has_gone_on = each.vote_on_stop(self)?;
            // That rank waits in this attachment's tick, and would never come to the next vote.
            if a_rank_has_gone_on {
                break;
            }
        }
        Ok(())
    }

    /// A vote at the end of a run that all ranks make together.
    pub fn vote_at_end_of_run(&self) -> Result {
        self.shared.has_voted_at_end.store(true, Relaxed);
        self.vote_on_stop()
    }

    /// Ends a run whose next work is at `iteration`, and says whether it was asked to stop.
    ///
    /// Within an iteration, each rank may have any number of runs. So they vote only when one
    /// leaves the iteration of the last tick, and only once for that tick.
    #[inline(always)]
    pub fn stops_before(&self, iteration: i64) -> Result<bool> {
        if self.has_attachments()
            && iteration > self.shared.ticked.load(Relaxed)
            && !self.shared.has_voted_at_end.load(Relaxed)
        {
            self.vote_at_end_of_run()?;
        }
        Ok(self.state().take_stop_request())
    }
}
