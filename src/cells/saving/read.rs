//! Reads a space, and puts each rank's share aside until the whole checkpoint has been read.

use super::batches::{entity_bytes, get_entities, get_message, get_rows, put_message, send_next};
use super::head::{Head, check_model};
use super::{MessageTypes, PIECE_BYTES, agree};
use crate::Result;
use crate::cells::directory::Directory;
use crate::cells::engine::Engine;
use crate::cells::geometry::Geometry;
use crate::cells::store::{Column, Schema, Table, check_entity_count};
use crate::cells::tick::Outbox;
use crate::checkpoint::{Reader, Resume, Section, Sink, Source, expect};
use crate::cluster::Communicator;

/// In place of a number of rows: the piece holds messages.
const MESSAGES: u64 = 0;
/// No message adds more to a piece than this and its content.
const LONGEST_ENVELOPE: usize = 80;

/// One rank's part of what has been read.
pub(super) struct Share {
    head: Head,
    geometry: Geometry,
    entity_bytes: usize,
    entities: Table,
    outbox: Outbox,
}

impl Engine {
    pub(super) fn read(
        &mut self,
        mut reader: Option<&mut Reader>,
        types: &MessageTypes,
        resume: Resume,
    ) -> Result<Result<Share>> {
        let head = reader.as_deref_mut().map(|reader| self.read_head(reader)).transpose();
        let head = match agree(&mut self.communicator, "reading a cell space", head)? {
            Ok(heads) => heads.into_iter().flatten().next().expect("rank 0 has a reader"),
            Err(error) => return Ok(Err(error)),
        };
        let checked = types.check_saved(&head.message_types, resume);
        if let Err(error) =
            agree(&mut self.communicator, "comparing the types of messages", checked)?
        {
            return Ok(Err(error));
        }
        let schema = &self.tree.schema;
        let schema =
            Schema { carries_anchors: head.anchored, fields: schema.fields.clone(), ..*schema };
        let mut share = Share {
            geometry: self.tree.geometry,
            entity_bytes: entity_bytes(&schema, head.anchored),
            entities: Table::new(&schema),
            outbox: Outbox::default(),
            head,
        };
        let read = match reader {
            Some(reader) => share.deal(reader, &mut self.communicator)?,
            None => share.take(&mut self.communicator)?,
        };
        Ok(agree(&mut self.communicator, "having read a cell space", read)?.map(|_| share))
    }

    pub(super) fn is_new(&self) -> bool {
        self.stats.ticks == 0 && self.tree.entities() == 0 && self.outbox.is_empty()
    }

    fn read_head(&self, reader: &mut Reader) -> Result<Head> {
        reader.section(Section::Space)?;
        check_model(reader, &self.params, &self.tree.schema.fields)?;
        let head = Head::get(reader, entity_bytes(&self.tree.schema, false))?;
        expect(self.index.is_some() || !head.anchored, "having anchors").map(|()| head)
    }

    /// The entities are arrivals, so the next tick lays out cells as the first tick of a run does.
    pub(super) fn adopt(&mut self, share: Share, resume: Resume, types: &MessageTypes) {
        let Share { head, entities, outbox, .. } = share;
        types.restore(head.message_types, head.ticks);
        self.elsewhere.entities = (head.entities - entities.len()) as u64;
        (self.tree.arrivals, self.outbox, self.totals) = (entities, outbox, head.totals);
        (self.tree.schema.carries_anchors, self.index_is_stale) = (head.anchored, !head.anchored);
        self.directory = Directory::default();
        self.directory.settle(head.next_id);
        let (seed, twin) = head.streams.resumed(self.params.seed, resume);
        self.params.seed = seed;
        self.twin.resume(seed, twin);
        self.stats.ticks = head.ticks;
        self.stats.messages_delivered = head.messages_delivered;
        self.stats.messages_undelivered = head.messages_undelivered;
    }
}

impl Share {
    /// On rank 0. An empty piece tells a rank that no more will come.
    fn deal(&mut self, reader: &mut Reader, communicator: &mut Communicator) -> Result<Result> {
        let dealt = self
            .deal_entities(reader, communicator)
            .and_then(|()| self.deal_messages(reader, communicator));
        (1..communicator.roster().ranks)
            .try_for_each(|rank| communicator.send(rank, Vec::new()))?;
        Ok(dealt)
    }

    /// Each rank gets one stretch of the file, whose entities mostly lie together.
    fn deal_entities(&mut self, reader: &mut Reader, communicator: &mut Communicator) -> Result {
        let (all, per_rank) = (self.head.entities, self.reserve(communicator)?);
        let mut done = 0;
        while done < all {
            let rows = get_rows(reader, self.entity_bytes, all - done)?;
            match (done + rows / 2) / per_rank {
                0 => get_entities(reader, rows, &mut self.entities, &self.head, &self.geometry)?,
                rank => {
                    let mut piece = Vec::new();
                    piece.try_reserve_exact(8 + rows * self.entity_bytes)?;
                    piece.put_u64(rows as u64);
                    piece.resize(8 + rows * self.entity_bytes, 0);
                    reader.fill(&mut piece[8..])?;
                    hand(communicator, rank, piece)?;
                }
            }
            done += rows;
        }
        Ok(())
    }

    fn deal_messages(&mut self, reader: &mut Reader, communicator: &mut Communicator) -> Result {
        let ranks = communicator.roster().ranks;
        let (mut pieces, mut data) = (vec![Vec::new(); ranks], Vec::new());
        for _ in 0..self.head.messages {
            let (sender, to) = get_message(reader, &mut data)?;
            let rank = sender.rank_among(ranks);
            if rank == 0 {
                self.outbox.send(sender.entity(), to, &data)?;
                continue;
            }
            let piece = &mut pieces[rank];
            piece.try_reserve(LONGEST_ENVELOPE + data.len())?;
            if piece.is_empty() {
                piece.put_u64(MESSAGES);
            }
            put_message(piece, sender, to, &data);
            if piece.len() >= PIECE_BYTES / ranks {
                hand(communicator, rank, std::mem::take(piece))?;
            }
        }
        let mut left = pieces.into_iter().enumerate().filter(|(_, piece)| !piece.is_empty());
        left.try_for_each(|(rank, piece)| hand(communicator, rank, piece))
    }

    /// On the other ranks. After an error it only lets rank 0 finish.
    fn take(&mut self, communicator: &mut Communicator) -> Result<Result> {
        let mut taken = self.reserve(communicator).map(drop);
        loop {
            let piece = communicator.receive(0)?;
            if piece.is_empty() {
                return Ok(taken);
            }
            communicator.send(0, Vec::new())?;
            taken = taken.and_then(|()| self.take_piece(&piece));
        }
    }

    fn take_piece(&mut self, mut piece: &[u8]) -> Result {
        let (rows, mut data) = (piece.u64()?, Vec::new());
        if rows != MESSAGES {
            let Self { entities, head, geometry, .. } = self;
            return get_entities(&mut piece, rows as usize, entities, head, geometry);
        }
        while !piece.is_empty() {
            send_next(&mut piece, &mut self.outbox, &mut data)?;
        }
        Ok(())
    }

    /// Makes room for an even share of the entities, and gives its size.
    fn reserve(&mut self, communicator: &Communicator) -> Result<usize> {
        let per_rank = self.head.entities.div_ceil(communicator.roster().ranks);
        check_entity_count(per_rank)?;
        self.entities.reserve(per_rank)?;
        self.entities.columns_mut().iter_mut().for_each(Column::prefer_huge_pages);
        Ok(per_rank)
    }
}

/// Waits until the rank has the piece, so that pieces do not pile up on rank 0.
fn hand(communicator: &mut Communicator, rank: usize, piece: Vec<u8>) -> Result {
    communicator.send(rank, piece)?;
    communicator.receive(rank).map(drop)
}
