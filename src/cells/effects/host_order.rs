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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cells::effects::message::Address;
    use crate::cells::effects::page::PAGE;

    fn send(outbox: &mut Outbox, ids: Range<u64>) -> Range<u32> {
        let first = outbox.next_number();
        ids.for_each(|id| outbox.send(None, Address::Entity(id), &[]).unwrap());
        first..outbox.next_number()
    }

    #[test]
    fn sorting_passes_over_the_gaps_between_joined_outboxes() {
        let (mut outbox, mut joined) = (Outbox::default(), Outbox::default());
        let earlier = PAGE as u64 + 5;
        send(&mut outbox, 0..3);
        send(&mut joined, 3..earlier);
        outbox.absorb(&mut joined).unwrap();
        assert!(outbox.next_number() as usize > outbox.count());

        let mut order = HostOrder::default();
        for (place, ids) in [(1, earlier + 2..1000), (0, earlier..earlier + 2)] {
            order.note_sent(PlaceInPhase { phase: 0, place }, send(&mut outbox, ids)).unwrap();
        }
        order.sort(&mut outbox).unwrap();
        assert!(outbox.addressees().map(|(_, id)| id).eq(0..1000));
    }
}
