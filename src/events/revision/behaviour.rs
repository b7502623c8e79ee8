//! The user's callbacks for one type of agent, whatever their language.

use super::batch::{Batch, Call};
use crate::Result;
use crate::events::agent::Agent;
use crate::events::containers::Raw;

/// Both methods need calls for agents of this type, whose data no other thread is using.
pub(crate) trait Behaviour: Send + Sync {
    /// Runs events of one block, and sets the `next` of each.
    unsafe fn run(&self, batch: &mut Batch, calls: &mut [Call]) -> Result;

    /// Delivers one message, which must have been posted to an agent of this type.
    unsafe fn receive(
        &self,
        batch: &mut Batch,
        call: &mut Call,
        from: Agent,
        message: &Raw,
    ) -> Result;
}
