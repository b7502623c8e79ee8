//! Revisions packed into one word, and what a callback answers.

use super::agent::Agent;
use crate::world::Revision;
use crate::{Error, Result};
use std::fmt;

/// A revision as one number, with the iteration in the upper bits and the sub-iteration in the lower.
pub(super) type Time = u64;

const SUB_BITS: u32 = 18;
const SUB_ITERATIONS: i64 = 1 << SUB_BITS;
const ITERATIONS: i64 = 1 << (63 - SUB_BITS);

/// A time that is later than any event.
pub(super) const END: Time = 1 << 63;
/// The time of an agent without an event. It is late, so that any event wins over it.
pub(super) const ASLEEP: Time = END;
/// The time of a slot without an agent.
pub(super) const FREED: Time = Time::MAX;

/// `Event::pending` adds this to its sub-iteration, so that it can be told from an answer with the
/// same time. It is far from any value that a mistake would give.
const PENDING_MARK: i64 = 0x5eed << 40;

/// The first time that is not before `revision`.
#[inline]
pub(super) fn time_from(Revision { iteration, sub_iteration }: Revision) -> Time {
    match iteration {
        ..0 => 0,
        ITERATIONS.. => END,
        _ => ((iteration as Time) << SUB_BITS) + sub_iteration.clamp(0, SUB_ITERATIONS) as Time,
    }
}

#[inline]
pub(super) fn iteration_of(time: Time) -> u64 {
    time >> SUB_BITS
}

#[inline]
pub(super) fn revision_at(time: Time) -> Revision {
    Revision::new((time >> SUB_BITS) as i64, time as i64 & (SUB_ITERATIONS - 1))
}

/// What comes next for an agent: an event at some revision, sleep, or its end.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Next {
    iteration: i64,
    sub_iteration: i64,
}

impl Next {
    /// No event, until the agent is rescheduled.
    pub const SLEEP: Self = Self::at(i64::MAX, 0);
    /// The agent is freed.
    pub const FREE: Self = Self::at(i64::MAX - 1, 0);

    /// An event at an iteration below 2^45 and a sub-iteration below 2^18.
    #[inline]
    pub const fn at(iteration: i64, sub_iteration: i64) -> Self {
        Self { iteration, sub_iteration }
    }

    /// The two numbers, which for sleep and free are beyond the last iteration.
    pub const fn revision(self) -> Revision {
        Revision::new(self.iteration, self.unmarked().sub_iteration)
    }

    #[inline]
    pub(super) fn marked_as_pending(self) -> Self {
        Self::at(self.iteration, self.sub_iteration | PENDING_MARK)
    }

    #[inline]
    pub(super) const fn is_marked_as_pending(self) -> bool {
        self.sub_iteration >> SUB_BITS == PENDING_MARK >> SUB_BITS
    }

    #[inline]
    pub(super) const fn unmarked(self) -> Self {
        if self.is_marked_as_pending() {
            Self::at(self.iteration, self.sub_iteration - PENDING_MARK)
        } else {
            self
        }
    }

    /// Unlike `==`, this tells a time that is marked as pending from the same time without the mark.
    #[inline]
    pub(super) fn is_identical(self, other: Self) -> bool {
        self.iteration == other.iteration && self.sub_iteration == other.sub_iteration
    }

    /// The time of an event, or `None` for sleep, free and numbers that are out of range.
    #[inline]
    fn exact_time(self) -> Option<Time> {
        let is_in_range = (0..ITERATIONS).contains(&self.iteration)
            && (0..SUB_ITERATIONS).contains(&self.sub_iteration);
        is_in_range.then_some((self.iteration << SUB_BITS | self.sub_iteration) as Time)
    }

    #[inline]
    pub(super) fn of(time: Time) -> Self {
        if time < END { revision_at(time).into() } else { Self::SLEEP }
    }
}

impl PartialEq for Next {
    fn eq(&self, other: &Self) -> bool {
        self.revision() == other.revision()
    }
}

impl Eq for Next {}

impl fmt::Debug for Next {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Next").field(&self.revision()).finish()
    }
}

impl From<Revision> for Next {
    fn from(revision: Revision) -> Self {
        Self::at(revision.iteration, revision.sub_iteration)
    }
}

/// The clock, and the first time at which an event can still run.
#[derive(Clone, Copy)]
pub(crate) struct Present {
    clock: Revision,
    earliest: Time,
}

impl Present {
    /// The present between revisions, when every time before `floor` has run.
    #[inline]
    pub(super) fn between_revisions(clock: Revision, floor: Time) -> Self {
        Self { clock, earliest: time_from(clock).max(floor) }
    }

    /// The present while the revision of `now` runs.
    #[inline]
    pub(super) fn during(now: Time) -> Self {
        Self { clock: revision_at(now), earliest: now + 1 }
    }

    #[inline]
    pub(super) fn clock(&self) -> Revision {
        self.clock
    }

    #[inline]
    pub(super) fn earliest(&self) -> Time {
        self.earliest
    }

    /// The time that `next` stands for, or `None` if no agent can have it.
    #[inline]
    pub(super) fn time(self, next: Next) -> Option<Time> {
        let next = next.unmarked();
        if let Some(time) = next.exact_time() {
            (time >= self.earliest).then_some(time)
        } else if next.iteration == Next::SLEEP.iteration {
            Some(ASLEEP)
        } else if next.iteration == Next::FREE.iteration {
            Some(FREED)
        } else {
            None
        }
    }

    /// The time of `next`, if that is an event which can still run. Most requests are.
    #[inline(always)]
    pub(super) fn usual_time(self, next: Next) -> Option<Time> {
        next.exact_time().filter(|&time| time >= self.earliest)
    }

    // Each check below leaves all other cases to a function that is not inlined. That takes plain
    // values, so that the usual path need not write them to memory.

    /// As [`Self::time`], with an error that names the agent. A null `agent` is a new one.
    #[inline(always)]
    pub(super) fn check(self, next: Next, agent: Agent, type_name: &str) -> Result<Time> {
        match self.usual_time(next) {
            Some(time) => Ok(time),
            None => self.check_unusual(next.iteration, next.sub_iteration, agent, type_name),
        }
    }

    #[inline(never)]
    fn check_unusual(
        self,
        iteration: i64,
        sub_iteration: i64,
        agent: Agent,
        type_name: &str,
    ) -> Result<Time> {
        let next = Next::at(iteration, sub_iteration);
        let time = self.time(next).filter(|&time| time != FREED || agent != Agent::NULL);
        time.ok_or_else(|| self.refusal(next, agent, type_name))
    }

    /// The time of a letter to `to` that is to arrive at `arrival`.
    #[inline(always)]
    pub(super) fn check_arrival(self, arrival: Next, to: Agent) -> Result<Time> {
        match self.usual_time(arrival) {
            Some(time) => Ok(time),
            None => self.check_unusual_arrival(arrival.iteration, arrival.sub_iteration, to),
        }
    }

    #[cold]
    #[inline(never)]
    fn check_unusual_arrival(self, iteration: i64, sub_iteration: i64, to: Agent) -> Result<Time> {
        let arrival = Next::at(iteration, sub_iteration);
        let time = self.time(arrival).filter(|&time| time < END);
        time.ok_or_else(|| self.out_of_range(&format!("a message to {to}"), arrival))
    }

    #[cold]
    #[inline(never)]
    fn refusal(self, next: Next, agent: Agent, type_name: &str) -> Error {
        let who = match agent {
            Agent::NULL => format!("a new agent of type {type_name}"),
            _ => format!("{agent} of type {type_name}"),
        };
        if next.iteration == Next::FREE.iteration {
            return Error::invalid(format!("{who} cannot begin by being freed"));
        }
        self.out_of_range(&who, next)
    }

    #[cold]
    fn out_of_range(&self, who: &str, next: Next) -> Error {
        let (wanted, clock) = (next.revision(), self.clock);
        let reason = if wanted.iteration >= ITERATIONS {
            format!("the last iteration is {}", ITERATIONS - 1)
        } else if !(0..SUB_ITERATIONS).contains(&wanted.sub_iteration) {
            format!("sub-iterations go from 0 to {}", SUB_ITERATIONS - 1)
        } else {
            format!("the earliest revision left is {}", revision_at(self.earliest))
        };
        cannot_be_scheduled(who, wanted, clock, &reason)
    }
}

/// The error for a request that names a revision which it cannot have.
#[cold]
pub(super) fn cannot_be_scheduled(
    who: impl fmt::Display,
    wanted: Revision,
    clock: Revision,
    reason: &str,
) -> Error {
    Error::invalid(format!("{who} cannot be scheduled for {wanted} at {clock}: {reason}"))
}

/// The error for an event or a message whose revision has passed without its running.
#[cold]
pub(super) fn missed(what: impl fmt::Display, due: Revision, clock: Revision) -> Error {
    Error::wrong_state(format!(
        "{what} is due at {due}, but something else has moved the clock to {clock}"
    ))
}
