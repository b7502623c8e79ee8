//! A revision as one ordered number: the iteration above 32 bits of sub-iteration.

use crate::events::time::{cannot_be_scheduled, missed};
use crate::world::Revision;
use crate::{Error, Result};
use std::fmt::Display;

pub(super) type Time = i64;

/// The time of an object that has no event pending. Any later time means the same.
pub(super) const ASLEEP: Time = (i32::MAX as Time) << 32;
/// Asks for an object to be freed.
pub(super) const FREE: Time = -1;

#[inline]
pub(super) fn revision_at(time: Time) -> Revision {
    Revision::new(time >> 32, (time as i32).into())
}

/// The first time that is not before `revision`.
#[inline]
pub(super) fn time_from(Revision { iteration, sub_iteration }: Revision) -> Time {
    match (iteration, i32::try_from(sub_iteration.max(0))) {
        (..0, _) => 0,
        (0x7fff_ffff.., _) => ASLEEP,
        (_, Ok(sub_iteration)) => iteration << 32 | Time::from(sub_iteration),
        (_, Err(_)) => (iteration + 1) << 32,
    }
}

/// The clock, and the first time at which an event can still run.
#[derive(Clone, Copy)]
pub(super) struct Present {
    clock: Revision,
    earliest: Time,
}

impl Present {
    /// Every time before `floor` has had its turn.
    #[inline]
    pub fn new(clock: Revision, floor: Time) -> Self {
        Self { clock, earliest: time_from(clock).max(floor) }
    }

    /// Whether an event can still run at this time.
    #[inline]
    pub fn allows(&self, time: Time) -> bool {
        time >= self.earliest && time < ASLEEP && time as i32 >= 0
    }

    /// Gives the time if it is allowed, or [`ASLEEP`] if it means that. The error names `who`.
    #[inline]
    pub fn check(&self, time: Time, who: impl Display) -> Result<Time> {
        match time {
            ASLEEP.. => Ok(ASLEEP),
            _ if self.allows(time) => Ok(time),
            _ => Err(self.refusal(time, &who)),
        }
    }

    #[cold]
    fn refusal(&self, time: Time, who: &dyn Display) -> Error {
        let (wanted, clock) = (revision_at(time), self.clock);
        let reason = match wanted.sub_iteration {
            ..0 => "a sub-iteration cannot be negative".into(),
            _ => format!("the earliest revision left is {}", revision_at(self.earliest)),
        };
        cannot_be_scheduled(who, wanted, clock, &reason)
    }

    /// The error for an event whose time has passed without its running.
    #[cold]
    pub fn missed(&self, time: Time, who: impl Display) -> Error {
        missed(who, revision_at(time), self.clock)
    }
}
