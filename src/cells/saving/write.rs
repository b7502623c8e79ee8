//! Writes a space, and changes nothing in it.

use super::batches::{Sender, put_entities, put_message};
use super::head::{Head, put_model};
use super::message_types::{MessageType, MessageTypes};
use super::{PIECE_BYTES, agree};
use crate::Result;
use crate::cells::engine::Engine;
use crate::checkpoint::{Section, Sink, Streams, Writer};
use crate::cluster::Communicator;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What one rank has.
#[derive(Serialize, Deserialize)]
struct Holding {
    index_is_stale: bool,
    has_spawned: bool,
    next_id: u128,
    entities: usize,
    messages: usize,
    message_types: BTreeSet<MessageType>,
}

/// The entities of all ranks come first, and then their messages.
#[derive(Clone, Copy)]
enum Part {
    Entities { anchored: bool },
    Messages { rank: usize },
}

impl Engine {
    /// An error of the file stays in the writer.
    pub(super) fn write(
        &mut self,
        mut writer: Option<&mut Writer>,
        types: &MessageTypes,
    ) -> Result<Result> {
        let head = match self.agree_on_head(types)? {
            Ok(head) => head,
            Err(error) => return Ok(Err(error)),
        };
        if let Some(writer) = writer.as_deref_mut() {
            writer.section(Section::Space);
            put_model(writer, &self.params, &self.tree.schema.fields);
            head.put(writer);
        }
        let rank = self.communicator.rank();
        for part in [Part::Entities { anchored: head.anchored }, Part::Messages { rank }] {
            if let Some(writer) = writer.as_deref_mut() {
                self.put(writer, part);
                collect(&mut self.communicator, writer)?;
            } else {
                let mut communicator = std::mem::take(&mut self.communicator);
                let mut uplink =
                    Uplink { communicator: &mut communicator, piece: Vec::new(), sent: Ok(()) };
                self.put(&mut uplink, part);
                let sent = uplink.finish();
                self.communicator = communicator;
                sent?;
            }
        }
        Ok(Ok(()))
    }

    fn agree_on_head(&mut self, types: &MessageTypes) -> Result<Result<Head>> {
        let sizes = self.outbox.messages().map(|(_, _, data)| data.len());
        let own = types.of_messages(sizes, self.stats.ticks).map(|message_types| Holding {
            index_is_stale: self.index_is_stale,
            has_spawned: self.directory.has_spawned(),
            next_id: self.directory.next_id(),
            entities: self.tree.entities(),
            messages: self.outbox.messages().len(),
            message_types,
        });
        let all = match agree(&mut self.communicator, "writing a cell space", own)? {
            Ok(all) => all,
            Err(error) => return Ok(Err(error)),
        };
        // The next tick would find an id that two ranks have, but a resumed run would not look.
        if all.len() > 1 && all.iter().any(|rank| rank.has_spawned) {
            let audited = self.audit_ids();
            if let Err(error) = agree(&mut self.communicator, "having checked ids", audited)? {
                return Ok(Err(error));
            }
        }
        Ok(Ok(Head {
            streams: Streams { seed: self.params.seed, twin: self.twin.number() },
            ticks: self.stats.ticks,
            next_id: all.iter().map(|rank| rank.next_id).max().unwrap_or(0),
            messages_delivered: self.stats.messages_delivered,
            messages_undelivered: self.stats.messages_undelivered,
            anchored: self.index.is_some() && !all.iter().any(|rank| rank.index_is_stale),
            totals: self.totals.clone(),
            entities: all.iter().map(|rank| rank.entities).sum(),
            messages: all.iter().map(|rank| rank.messages).sum(),
            message_types: all.into_iter().flat_map(|rank| rank.message_types).collect(),
        }))
    }

    fn put(&self, sink: &mut impl Sink, part: Part) {
        match part {
            Part::Entities { anchored } => {
                let (schema, anchors) =
                    (&self.tree.schema, self.index.as_ref().filter(|_| anchored));
                self.tree.tables().for_each(|table| put_entities(sink, table, schema, anchors));
            }
            Part::Messages { rank } => {
                let host = Sender::Host { rank: rank as u64 };
                for (source, to, data) in self.outbox.messages() {
                    put_message(sink, source.map_or(host, Sender::Entity), to, data);
                }
            }
        }
    }
}

/// On rank 0: asks each other rank for piece after piece, until it sends an empty one.
fn collect(communicator: &mut Communicator, writer: &mut Writer) -> Result {
    for rank in 1..communicator.roster().ranks {
        communicator.send(rank, Vec::new())?;
        loop {
            let piece = communicator.receive(rank)?;
            if piece.is_empty() {
                break;
            }
            communicator.send(rank, Vec::new())?;
            writer.put(&piece);
        }
    }
    Ok(())
}

/// The other end of [`collect`].
struct Uplink<'a> {
    communicator: &'a mut Communicator,
    piece: Vec<u8>,
    sent: Result,
}

impl Uplink<'_> {
    fn send(&mut self) {
        let piece = std::mem::take(&mut self.piece);
        if self.sent.is_ok() {
            self.sent = self.communicator.receive(0).and_then(|_| self.communicator.send(0, piece));
        }
    }

    fn finish(mut self) -> Result {
        if !self.piece.is_empty() {
            self.send();
        }
        self.send();
        self.sent
    }
}

impl Sink for Uplink<'_> {
    fn put(&mut self, bytes: &[u8]) {
        if let Err(error) = self.piece.try_reserve(bytes.len()) {
            self.sent = Err(error.into());
            return;
        }
        self.piece.put(bytes);
        if self.piece.len() >= PIECE_BYTES {
            self.send();
        }
    }
}
