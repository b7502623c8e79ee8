//! Keeps the timing of threads out of the order of the host's messages.
//!
//! The workers of a step, a loop or a revision send in any order. So the sender of each message is
//! noted, and the messages are sorted before anyone reads them.

use super::outbox::Outbox;
use crate::Result;
use crate::cells::caller::PlaceInPhase;
use crate::fallible::{try_collect, try_push};
use std::ops::Range;

#[derive(Default)]
pub(super) struct HostOrder {
    sendings: Vec<Sending>,
}

/// Messages that one worker sent without another's between them.
struct Sending {
    sender: PlaceInPhase,
    /// Their numbers in the outbox.
    messages: Range<u32>,
}

impl HostOrder {
    /// Notes who has sent the messages with these numbers.
    #[inline]
    pub fn note_sent(&mut self, sender: PlaceInPhase, messages: Range<u32>) -> Result {
        if let Some(last) = self.sendings.last_mut()
            && last.sender == sender
            && last.messages.end == messages.start
        {
            last.messages.end = messages.end;
            return Ok(());
        }
        try_push(&mut self.sendings, Sending { sender, messages })
    }

    /// Puts the messages of each phase in the order of their senders. All others keep their places.
    pub fn sort(&mut self, outbox: &mut Outbox) -> Result {
        let key = |sending: &Sending| (sending.sender, sending.messages.start);
        if !self.sendings.is_sorted_by_key(key) {
            let mut sorted = try_collect(self.sendings.iter())?;
            sorted.sort_unstable_by_key(|sending| key(sending));
            let places = self.sendings.iter().flat_map(|sending| sending.messages.clone());
            let messages = sorted.iter().flat_map(|sending| sending.messages.clone());
            let mut order = try_collect(0..outbox.next_number())?;
            for (place, message) in places.zip(messages) {
                order[place as usize] = message;
            }
            order.retain(|&number| outbox.has(number));
            *outbox = outbox.select(&order)?;
        }
        self.sendings.clear();
        Ok(())
    }
}
