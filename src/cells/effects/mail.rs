//! The messages that wait on this rank for the next tick.

use super::delivery::Deliveries;
use super::forwarding::{Receivers, forward, send_home};
use super::hash_chains::HashChains;
use super::host_order::HostOrder;
use super::message::Address;
use super::outbox::Outbox;
use super::page::Page;
use crate::Result;
use crate::cells::caller::PlaceInPhase;
use crate::cells::model::Definition;
use crate::cluster::Communicator;
use crate::world::Driver;

#[derive(Default)]
pub(crate) struct Mail {
    /// It has the host's messages, and any that have been restored or joined.
    outbox: Outbox,
    host_order: HostOrder,
    /// What the passes have sent. It joins the end of `outbox` before anyone reads that.
    from_passes: Outbox,
    /// It is kept only for its memory.
    spare_chains: HashChains,
}

impl Mail {
    /// Mail that begins with some messages, such as those of a checkpoint.
    pub fn new(outbox: Outbox) -> Self {
        Self { outbox, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.outbox.is_empty() && self.from_passes.is_empty()
    }

    /// Sends every message from the host, or none if one is an error or cannot be sent.
    #[inline]
    pub fn send_from_host<'a>(
        &mut self,
        sender: Option<PlaceInPhase>,
        messages: impl IntoIterator<Item = Result<(Address, &'a [u8])>>,
    ) -> Result {
        let first = self.outbox.next_number();
        let send_all = || {
            for message in messages {
                let (to, data) = message?;
                self.outbox.send(None, to, data)?;
            }
            let Some(sender) = sender else { return Ok(()) };
            self.host_order.note_sent(sender, first..self.outbox.next_number())
        };
        send_all().inspect_err(|_| self.outbox.truncate(first))
    }

    /// Adds the messages of a pass. All ranks call it together, if any of them has some.
    pub fn add_from_pass(
        &mut self,
        mut sent: Outbox,
        definition: &Definition,
        communicator: &mut Communicator,
    ) -> Result {
        // The messages of one source keep their order only if they all wait on one rank.
        if !communicator.is_alone() && definition.routes_within_tick() {
            sent = send_home(&sent, communicator)?;
        }
        self.from_passes.absorb(&mut sent)?;
        self.outbox.check_room_for(&self.from_passes)
    }

    /// The messages, in an order that does not depend on the timing of the host's threads.
    pub fn in_order(&mut self) -> Result<&Outbox> {
        self.put_in_order().map(|()| &self.outbox)
    }

    /// Brings all messages into `outbox`: first the host's, and then those of the passes.
    fn put_in_order(&mut self) -> Result {
        self.host_order.sort(&mut self.outbox)?;
        self.outbox.absorb(&mut self.from_passes)
    }

    /// Sends the messages to the ranks of their receivers, and makes ready those for this rank. All
    /// ranks call it together, if any of them has mail.
    pub fn take_deliveries(
        &mut self,
        definition: &Definition,
        receivers: Receivers,
        (driver, communicator): (&Driver, &mut Communicator),
    ) -> Result<Deliveries> {
        self.put_in_order()?;
        let mut messages = std::mem::take(&mut self.outbox);
        // This counts what this rank has sent, so it comes before the messages change ranks.
        let sent_to_ids = messages.count_to_ids();
        if !communicator.is_alone() {
            messages = forward(&messages, receivers, definition.params().skin, communicator)?;
        }
        let mut by_id = std::mem::take(&mut self.spare_chains);
        by_id.rebuild(driver, &messages)?;
        Deliveries::new((messages, by_id), sent_to_ids, definition)
    }

    /// Keeps the memory of deliveries that have been made, and gives their pages for reuse.
    pub fn take_back(&mut self, deliveries: Deliveries) -> Vec<Page> {
        let (messages, by_id) = deliveries.into_parts();
        self.spare_chains = by_id;
        messages.into_pages()
    }
}
