//! A message as the user gives it.

use super::letter::{Envelope, SOON};
use super::outbox::Outbox;
use crate::Result;
use crate::events::agent::Agent;
use crate::events::containers::{Raw, raw};
use crate::events::store::Agents;
use crate::events::time::{Next, Present};
use std::any::TypeId;

#[derive(Clone, Copy)]
pub(crate) struct Post<'a> {
    to: Agent,
    /// If there is none, the message arrives in the first revision that has not run.
    arrival: Option<Next>,
    message: &'a Raw,
    /// The type of the message, if it comes from Rust.
    rust_type: Option<TypeId>,
}

impl<'a> Post<'a> {
    #[inline]
    pub fn of_bytes(to: Agent, arrival: Option<Next>, message: &'a Raw) -> Self {
        Self { to, arrival, message, rust_type: None }
    }

    #[inline]
    pub fn of_value<M: Copy + 'static>(to: Agent, arrival: Option<Next>, message: &'a M) -> Self {
        Self { to, arrival, message: raw(message), rust_type: Some(TypeId::of::<M>()) }
    }

    /// Puts the message in an outbox. It refuses a receiver that is not alive or takes other
    /// messages, and a time that is over.
    #[inline(always)]
    pub(in crate::events) fn send(
        self,
        from: Agent,
        agents: &Agents,
        present: &Present,
        outbox: &mut Outbox,
    ) -> Result {
        let Self { to, arrival, message, rust_type } = self;
        agents.type_of(agents.get(to)?).check_message(message, rust_type)?;
        let time = match arrival {
            Some(arrival) => present.check_arrival(arrival, to)?,
            None => SOON,
        };
        // Letters for one revision keep their order, whether or not they name it.
        let time = if time == present.earliest() { SOON } else { time };
        outbox.post(Envelope { from, to, time }, message)
    }
}
