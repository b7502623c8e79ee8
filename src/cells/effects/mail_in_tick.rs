//! The messages that are due in the tick that is running. Each kind gets its own in the first pass
//! that runs for it.

use super::delivery::Deliveries;
use super::mail::Mail;
use super::message::Address;
use super::outbox::Outbox;
use crate::Result;
use crate::cells::model::KindSet;
use crate::cells::population::Population;

#[derive(Default)]
pub(crate) struct MailInTick {
    /// There are none if no rank has mail.
    deliveries: Option<Deliveries>,
    /// The kinds that have passes, and have had none in this tick.
    waiting: KindSet,
    due_to_ids: usize,
}

impl MailInTick {
    pub fn new(deliveries: Deliveries, receivers: KindSet) -> Self {
        let due_to_ids = deliveries.sent_to_ids();
        Self { deliveries: Some(deliveries), waiting: receivers, due_to_ids }
    }

    /// How many messages this rank has addressed to ids for this tick.
    pub fn due_to_ids(&self) -> usize {
        self.due_to_ids
    }

    /// The messages, unless this kind has had its own.
    pub fn take_for(&mut self, kind: usize) -> Option<&Deliveries> {
        let is_waiting = self.waiting.contains(kind);
        self.waiting = self.waiting.without(KindSet::from_iter([kind]));
        self.deliveries.as_ref().filter(|_| is_waiting)
    }

    /// Addresses each message that still waits to the id of each of its receivers, because
    /// entities are about to be born and to change ranks. All ranks get some mail or none, and must
    /// [go on with](Self::go_on_with) its deliveries afterwards.
    pub fn readdress(&mut self, population: &Population) -> Result<Option<Mail>> {
        let Some(deliveries) = self.deliveries.take().filter(|_| !self.waiting.is_empty()) else {
            return Ok(None);
        };
        let mut outbox = Outbox::default();
        for cell in self.waiting.iter().flat_map(|kind| population.kind(kind).cells()) {
            let inbox = deliveries.inbox_of(cell.table(), None)?;
            self.due_to_ids += inbox.messages.len() - inbox.to_ids;
            for message in inbox.messages {
                let receiver = Address::Entity(cell.table().ids()[message.row]);
                outbox.send(message.source, receiver, message.data)?;
            }
        }
        Ok(Some(Mail::new(outbox)))
    }

    /// What is left when the tick has ended.
    pub fn into_deliveries(self) -> Option<Deliveries> {
        self.deliveries
    }

    pub fn go_on_with(&mut self, deliveries: Deliveries) {
        self.deliveries = Some(deliveries);
    }
}
