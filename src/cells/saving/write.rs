//! Writes a space, and changes nothing in it.

use super::batches::{put_entities, put_message};
use super::head::{Head, put_model};
use super::{PIECE_BYTES, SPACE, agree};
use crate::Result;
use crate::cells::engine::Engine;
use crate::checkpoint::{Sink, Writer};
use crate::cluster::Link;
use serde::{Deserialize, Serialize};

/// What one rank has.
#[derive(Serialize, Deserialize)]
struct Holding {
    index_is_stale: bool,
    has_spawned: bool,
    next_id: u128,
    entities: usize,
    messages: usize,
}

/// The entities of all ranks come first, and then their messages.
#[derive(Clone, Copy)]
enum Part {
    Entities { anchored: bool },
    Messages,
}

impl Engine {
    pub(super) fn write(&mut self, writer: Result<Option<Writer>>) -> Result<Result> {
        let mut opened = None;
        let ready = writer.map(|writer| opened = writer);
        if let Err(error) = agree(&mut self.link, "beginning a checkpoint", ready)? {
            return Ok(Err(error));
        }
        let mut writer = opened;
        let head = self.agree_on_head()?;
        if let Some(writer) = &mut writer {
            writer.section(SPACE);
            put_model(writer, &self.params, &self.tree.schema.fields);
            head.put(writer);
        }
        for part in [Part::Entities { anchored: head.anchored }, Part::Messages] {
            if let Some(writer) = &mut writer {
                self.put(writer, part);
                collect(&mut self.link, writer)?;
            } else {
                let mut link = std::mem::take(&mut self.link);
                let mut uplink = Uplink { link: &mut link, piece: Vec::new(), sent: Ok(()) };
                self.put(&mut uplink, part);
                let sent = uplink.finish();
                self.link = link;
                sent?;
            }
        }
        let written = writer.map_or(Ok(()), Writer::finish);
        Ok(agree(&mut self.link, "having written a checkpoint", written)?.map(drop))
    }

    fn agree_on_head(&mut self) -> Result<Head> {
        let own = Holding {
            index_is_stale: self.index_is_stale,
            has_spawned: self.directory.has_spawned(),
            next_id: self.directory.next_id(),
            entities: self.tree.entities(),
            messages: self.outbox.messages().len(),
        };
        let all = self.link.share("writing a checkpoint", own)?;
        // The next tick would find an id that two ranks have, but a resumed run would not look.
        if all.len() > 1 && all.iter().any(|rank| rank.has_spawned) {
            self.audit_ids()?;
        }
        Ok(Head {
            seed: self.params.seed,
            ticks: self.stats.ticks,
            next_id: all.iter().map(|rank| rank.next_id).max().unwrap_or(0),
            messages_delivered: self.stats.messages_delivered,
            messages_undelivered: self.stats.messages_undelivered,
            anchored: self.index.is_some() && !all.iter().any(|rank| rank.index_is_stale),
            totals: self.totals.clone(),
            entities: all.iter().map(|rank| rank.entities).sum(),
            messages: all.iter().map(|rank| rank.messages).sum(),
        })
    }

    fn put(&self, sink: &mut impl Sink, part: Part) {
        match part {
            Part::Entities { anchored } => {
                let (schema, anchors) =
                    (&self.tree.schema, self.index.as_ref().filter(|_| anchored));
                self.tree.tables().for_each(|table| put_entities(sink, table, schema, anchors));
            }
            Part::Messages => {
                self.outbox
                    .messages()
                    .for_each(|(from, to, data)| put_message(sink, from, to, data));
            }
        }
    }
}

/// On rank 0: asks each other rank for piece after piece, until it sends an empty one.
fn collect(link: &mut Link, writer: &mut Writer) -> Result {
    for rank in 1..link.roster().ranks {
        link.send(rank, Vec::new())?;
        loop {
            let piece = link.receive(rank)?;
            if piece.is_empty() {
                break;
            }
            link.send(rank, Vec::new())?;
            writer.put(&piece);
        }
    }
    Ok(())
}

/// The other end of [`collect`].
struct Uplink<'a> {
    link: &'a mut Link,
    piece: Vec<u8>,
    sent: Result,
}

impl Uplink<'_> {
    fn send(&mut self) {
        let piece = std::mem::take(&mut self.piece);
        if self.sent.is_ok() {
            self.sent = self.link.receive(0).and_then(|_| self.link.send(0, piece));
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
        self.piece.put(bytes);
        if self.piece.len() >= PIECE_BYTES {
            self.send();
        }
    }
}
