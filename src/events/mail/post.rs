//! A message as the user gives it.

use super::letter::{Envelope, SOON};
use crate::Result;
use crate::events::agents::Agents;
use crate::events::memory::raw;
use crate::events::time::Present;
use crate::events::{Agent, Next, Raw};
use std::any::TypeId;

#[derive(Clone, Copy)]
pub(crate) struct Post<'a> {
    to: Agent,
    /// Without one, it arrives in the first revision that has not run.
    arrival: Option<Next>,
    message: &'a Raw,
    /// What the message is, if it comes from Rust.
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

    /// Refuses a receiver that is not alive or takes other messages, and a time that is over.
    #[inline(always)]
    pub(in crate::events) fn check(
        self,
        from: Agent,
        agents: &Agents,
        present: &Present,
    ) -> Result<(Envelope, &'a Raw)> {
        let Self { to, arrival, message, rust_type } = self;
        agents.type_of(agents.get(to)?).check_message(message, rust_type)?;
        let time = match arrival {
            Some(arrival) => present.check_arrival(arrival, to)?,
            None => SOON,
        };
        // Letters for one revision keep their order, whether or not they name it.
        let time = if time == present.earliest { SOON } else { time };
        Ok((Envelope { from, to, time }, message))
    }
}
