//! One worker's log of what its callbacks asked for.

use super::agent::Agent;
use super::agents::Agents;
use super::mail::Outbox;
use super::memory::bytes_of;
use super::parcels::{Parcel, Parcels};
use super::time::{Next, Present, Time};
use crate::Result;
use crate::random::Asks;
use std::ptr;

/// An agent to be made.
#[derive(Clone, Copy)]
pub(crate) struct Birth {
    pub agent_type: u32,
    pub callback: u32,
    pub first: Next,
}

impl Birth {
    /// The time and the callback that the agent begins with.
    #[inline(always)]
    pub(super) fn check(self, agents: &Agents, present: &Present) -> Result<(Time, u8)> {
        let agent_type = agents.agent_type(self.agent_type)?;
        let time = present.check(self.first, Agent::NULL, &agent_type.name)?;
        Ok((time, agent_type.check_callback(self.callback)?))
    }
}

/// Tells an agent the handle of one that it asked for, by `tell(place, handle)`.
#[derive(Clone, Copy)]
pub(crate) struct Notify {
    pub place: *mut u8,
    pub tell: unsafe fn(*mut u8, Agent),
}

// SAFETY: the place is in an agent's data, which any thread of the World may use in its turn.
unsafe impl Send for Notify {}

/// An agent that a callback has asked for.
pub(super) struct NewAgent {
    pub agent_type: u32,
    pub time: Time,
    pub callback: u8,
    pub argument: Parcel,
    /// The argument is used up.
    pub is_spent: bool,
    /// It is set when the revision ends.
    pub slot: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Reschedule { slot: u32, time: Time },
    SwapCallback { slot: u32, callback: u8 },
}

#[derive(Default)]
pub(super) struct Effects {
    pub list: Vec<Effect>,
    pub births: Vec<NewAgent>,
    /// Whom to tell of which birth, in the order of those.
    pub notices: Vec<(usize, Notify)>,
    pub parcels: Parcels,
    pub outbox: Outbox,
    /// Slots, whose order does not matter.
    pub frees: Vec<u32>,
    /// The agent that is receiving has answered with a time, which may equal its pending one.
    pub has_answered: bool,
    /// Who has asked for random streams, in the batch with this time, turn and first agent.
    pub asks: Asks,
    pub asking_batch: (Time, u64, u64),
}

impl Effects {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.len() | self.births.len() | self.frees.len() == 0
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.births.clear();
        self.notices.clear();
        self.parcels.clear();
        self.frees.clear();
    }

    /// After a failure, lets go of the arguments of agents that will never be made.
    pub fn discard(&mut self, agents: &Agents) {
        for birth in self.births.drain(..).filter(|birth| !birth.is_spent) {
            let argument = self.parcels.get(birth.argument);
            // The failure that led here is the one to report.
            let _ = agents.agent_type(birth.agent_type).and_then(|agent_type| {
                // SAFETY: the argument was given for this type, and has left the list.
                unsafe { agent_type.behaviour.construct(ptr::null_mut(), Agent::NULL, argument) }
            });
        }
        self.clear();
    }

    /// Gives back the memory of empty logs that have more than this.
    pub fn shrink_to(&mut self, bytes: usize) {
        if self.bytes_of_logs() > bytes {
            (self.list, self.births, self.notices, self.parcels, self.frees) = Default::default();
        }
        self.outbox.shrink_to(bytes);
    }

    fn bytes_of_logs(&self) -> usize {
        bytes_of(&self.list)
            + bytes_of(&self.births)
            + bytes_of(&self.notices)
            + self.parcels.bytes()
            + bytes_of(&self.frees)
    }

    pub fn bytes(&self) -> usize {
        self.bytes_of_logs() + self.outbox.bytes()
    }
}
