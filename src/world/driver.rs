//! What the one thread that drives a World can do: run steps, loops and serial callbacks, move the
//! clock, and tick what is attached to it.

use super::context::Context;
use super::loops::{Body, Disjoint, Loops};
use super::origin::Origin;
use super::revision::Revision;
use super::state::{Moment, State};
use super::weak_list::WeakList;
use super::workers::{CallbackKind, Dispatcher, Interjection, Work};
use crate::{Error, Result};
use std::ops::Range;
use std::panic::Location;
use std::ptr;

/// Something that ticks whenever a World's clock comes to a new iteration, such as a cell space.
pub(crate) trait Attachment: Send + Sync {
    /// The clock has moved on by this many iterations, and the new iteration is about to run.
    /// If it `may_stop`, it can leave the tick undone for a stop request, and then gives false.
    fn tick(&self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<bool>;

    /// Whether it lives on several ranks, which must agree on a stop.
    fn shares_stops(&self) -> bool;

    /// Makes a request on any of its ranks a stop on all of them. True if some rank has voted from
    /// the start of its next tick.
    fn vote_on_stop(&self, driver: &Driver) -> Result<bool>;

    /// Whether it has ticked or has been restored, so that its state belongs to the clock's time.
    fn depends_on_clock(&self) -> bool;

    /// Once it has been shut down, it gets no more ticks.
    fn is_shut_down(&self) -> bool;

    /// Where `worker` is inside this attachment, in words for the log.
    fn place_of(&self, worker: usize) -> Option<String>;

    /// A run is ending with this failure. It is called on the driving thread.
    fn run_failed(&self, failure: &Error);

    /// Adds the present moment to the replay, unless a tick is under way.
    fn record_frame_now(&self);

    /// The World is closing. Failures go to the World.
    fn shut_down(&self);
}

/// What follows a tick of the attachments.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    /// Nothing follows, since the run has neither steps nor events.
    TicksOnly,
    /// Steps or events follow, unless a stop comes first.
    Work,
    /// A step follows that the host has called, and that no stop can put off.
    CalledStep,
}

/// Proof of being in the serial phase of a World. It cannot leave its thread.
pub(crate) struct Driver<'a> {
    dispatcher: Dispatcher<'a>,
    loops: &'a Loops,
    attachments: &'a WeakList<dyn Attachment>,
    interjection: &'a Interjection,
}

// Steps, loops and the serial phase.
impl<'a> Driver<'a> {
    #[inline(always)]
    pub(super) fn new(
        dispatcher: Dispatcher<'a>,
        loops: &'a Loops,
        attachments: &'a WeakList<dyn Attachment>,
        interjection: &'a Interjection,
    ) -> Self {
        Self { dispatcher, loops, attachments, interjection }
    }

    #[inline]
    pub fn state(&self) -> &State {
        self.dispatcher.state()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.dispatcher.context()
    }

    /// The World's first failure, if it has one. The caller can pass it up with `?` without its
    /// being kept a second time.
    #[inline]
    pub fn check(&self) -> Result {
        self.state().result().inspect_err(|_| self.context().account_for_failure())
    }

    /// Calls `work` once on every worker, and waits for all of them.
    #[inline(always)]
    pub fn step(&self, work: impl Work) -> Result {
        // A failed World may have lost a worker, which a step would wait for.
        self.check()?;
        self.step_unchecked(work)
    }

    /// As [`Self::step`], if the caller has seen since the last job that the World has not failed.
    #[inline(always)]
    pub(super) fn step_unchecked(&self, work: impl Work) -> Result {
        self.dispatcher.step(work);
        self.check()
    }

    /// How many workers can take part in a loop. Their numbers are below this.
    pub fn loop_workers(&self) -> usize {
        self.loops.workers()
    }

    /// Calls `body(worker, range)` on ranges that cover `0..count` once, and waits for all. It goes
    /// on to the end unless one of its own items fails.
    #[track_caller]
    pub fn parallel_for(
        &self,
        count: usize,
        body: impl Fn(u32, Range<usize>) -> Result + Sync,
    ) -> Result {
        self.parallel_for_at(ptr::from_ref(Location::caller()).addr(), count, body)
    }

    /// `site` is any number that tells this loop from others.
    #[inline(always)]
    pub(super) fn parallel_for_at(&self, site: usize, count: usize, body: impl Body) -> Result {
        if self.loops.run(&self.dispatcher, site, count, body) { Ok(()) } else { self.check() }
    }

    /// Runs `body` on this thread as worker 0, like a loop of one item.
    #[inline(always)]
    pub fn run_alone(&self, body: impl FnOnce() -> Result) -> Result {
        self.dispatcher.acting_as(
            Origin::Worker(0),
            #[inline(always)]
            || self.dispatcher.attempt(CallbackKind::Loop, body),
        );
        self.check()
    }

    /// Calls `body(worker, index, item)` for every item.
    #[track_caller]
    pub fn for_each<T: Send>(
        &self,
        items: &mut [T],
        body: impl Fn(u32, usize, &mut T) -> Result + Sync,
    ) -> Result {
        let count = items.len();
        let items = Disjoint::new(items);
        // Behind a reference to a trait, all such loops share the code that deals out the ranges.
        let of_range: &dyn Body = &|worker, mut range: Range<usize>| {
            // SAFETY: a loop hands out each index once.
            range.try_for_each(|index| body(worker, index, unsafe { items.get_mut(index) }))
        };
        self.parallel_for(count, of_range)
    }

    /// Gives `make(item)` for every item. After a failure, what has been made is not dropped.
    #[track_caller]
    pub fn map<'i, T: Send, U: Send>(
        &self,
        items: &'i mut [T],
        make: impl Fn(&'i mut T) -> U + Sync,
    ) -> Result<Vec<U>> {
        let count = items.len();
        let items = Disjoint::new(items);
        let mut made = Vec::new();
        made.try_reserve_exact(count)?;
        self.for_each(&mut made.spare_capacity_mut()[..count], |_, index, place| {
            // SAFETY: a loop hands out each index once.
            place.write(make(unsafe { items.get_mut(index) }));
            Ok(())
        })?;
        // SAFETY: a loop that has not failed has visited every place.
        unsafe { made.set_len(count) };
        Ok(made)
    }

    /// Runs one of the user's callbacks here, in the serial phase.
    #[inline(always)]
    pub fn serial(&self, callback: impl FnOnce() -> Result) -> Result {
        self.dispatcher.attempt(CallbackKind::Serial, callback);
        self.check()
    }

    /// As [`Self::serial`], at another moment than after a step.
    pub fn serial_at(&self, moment: Moment, callback: impl FnOnce() -> Result) -> Result {
        self.state().clock().at_moment(moment, || self.serial(callback))
    }

    /// Moves the clock. Attachments follow at the next [`Self::tick_attachments`].
    #[inline]
    pub fn set_revision(&self, revision: Revision) {
        self.state().clock().set_revision(revision);
    }

    /// Makes the interjection that is waiting, if this thread is the caller of the run.
    #[inline(always)]
    pub fn allow_interjection(&self) {
        if self.interjection.is_waiting() {
            self.make_interjection();
        }
    }

    #[cold]
    #[inline(never)]
    fn make_interjection(&self) {
        if !self.state().config().own_driver {
            // It comes at no fixed point of the run, so it has only the rights of another thread.
            self.dispatcher.acting_as(Origin::Outside, || self.interjection.run());
        }
    }
}

// When the attachments tick, and when the ranks that share one vote on a stop.
//
// A request that every rank makes must end the run where it would end that of one process. The
// ranks vote at the start and the end of each tick in any case. That leaves two gaps, and each has
// a vote here: between `after_tick` and the work of its iteration, and at the end of a run.
impl Driver<'_> {
    /// Whether [`Self::tick_attachments`] may run the user's code.
    #[inline]
    pub fn has_attachments(&self) -> bool {
        self.attachments.was_used()
    }

    /// Begins a round of the step loop in the shortest way, if the World is healthy and has no stop
    /// request, no attachment and no interjection. Otherwise it does nothing, and gives false.
    #[inline(always)]
    pub(super) fn begin_plain_round(&self) -> bool {
        let state = self.state();
        let is_plain =
            state.is_running() && !self.has_attachments() && !self.interjection.is_waiting();
        if is_plain {
            state.clock().set_ticked(state.iteration());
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
        let clock = self.state().clock();
        let (last, now) = (clock.ticked(), clock.iteration());
        if now == last {
            return Ok(true);
        }
        // A host may set its clock back, as for another day, and ticks then go on from there.
        clock.set_ticked(now);
        if now < last || !self.has_attachments() {
            return Ok(true);
        }
        let has_ticked = self.tick_each(now.abs_diff(last), occasion)?;
        if !has_ticked {
            clock.set_ticked(last);
        }
        Ok(has_ticked)
    }

    /// False if a stop request came before the first of them ticked.
    #[inline(never)]
    fn tick_each(&self, iterations: u64, occasion: Occasion) -> Result<bool> {
        let clock = self.state().clock();
        let mut attachments = self.attachments.alive();
        attachments.retain(|attachment| !attachment.is_shut_down());
        let may_stop = occasion != Occasion::CalledStep;
        let has_ranks = attachments.iter().any(|attachment| attachment.shares_stops());
        // Only the first attachment can put the tick off. If it cannot ask the other ranks itself,
        // they are asked before it ticks.
        if may_stop && has_ranks && !attachments[0].shares_stops() {
            self.vote_on_stop()?;
            if self.state().is_stopping() {
                return Ok(false);
            }
        }
        clock.set_voted_at_end(false);
        for (index, attachment) in attachments.iter().enumerate() {
            let is_last = index + 1 == attachments.len();
            let moment = if is_last { Moment::BeforeStep } else { Moment::AmongTicks };
            // Once one has ticked, all must: the clock, and so a checkpoint, has one tick for all.
            let tick = || attachment.tick(self, iterations, may_stop && index == 0);
            if !clock.at_moment(moment, tick)? {
                return Ok(false);
            }
        }
        if has_ranks && occasion != Occasion::TicksOnly {
            self.vote_on_stop()?;
        }
        Ok(true)
    }

    fn vote_on_stop(&self) -> Result {
        let attachments = self.attachments.alive();
        for attachment in attachments.iter().filter(|attachment| attachment.shares_stops()) {
            let a_rank_has_gone_on = attachment.vote_on_stop(self)?;
            // That rank waits in this attachment's tick, and would never come to the next vote.
            if a_rank_has_gone_on {
                break;
            }
        }
        Ok(())
    }

    /// A vote at the end of a run that all ranks make together.
    pub fn vote_at_end_of_run(&self) -> Result {
        self.state().clock().set_voted_at_end(true);
        self.vote_on_stop()
    }

    /// Ends a run whose next work is at `iteration`, and says whether it was asked to stop.
    ///
    /// Within an iteration, each rank may have any number of runs. So they vote only when a run
    /// leaves the iteration of the last tick, and only once for that tick.
    #[inline(always)]
    pub fn stops_before(&self, iteration: i64) -> Result<bool> {
        let clock = self.state().clock();
        if self.has_attachments() && iteration > clock.ticked() && !clock.has_voted_at_end() {
            self.vote_at_end_of_run()?;
        }
        Ok(self.state().take_stop_request())
    }
}
