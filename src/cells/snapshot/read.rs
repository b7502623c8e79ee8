//! Reads a space, and keeps each rank's part aside until the whole checkpoint has been read.

use super::batches::{PIECE_BYTES, get_entities, get_message, get_rows, place_bytes, put_message};
use super::grid::read_layers;
use super::head::{Head, StoredKind};
use super::id_check::check_ids;
use super::link_ends::{end_bytes, get_end};
use super::message_types::MessageTypes;
use super::translation::Translation;
use crate::Result;
use crate::cells::claims::{NoticeList, Waiting};
use crate::cells::effects::{Changes, Outbox, home_rank};
use crate::cells::grid::Layers;
use crate::cells::model::Definition;
use crate::cells::store::{Column, Table, check_entity_count};
use crate::checkpoint::{Reader, Resume, Sink, Source, expect};
use crate::cluster::Communicator;

/// A piece begins with the kind and the number of its entities, or with this if it holds messages.
const MESSAGES: u64 = u64::MAX;
/// It begins with one of these if it holds one of the lists of notices.
const NOTICES: [u64; 2] = [u64::MAX - 1, u64::MAX - 2];
/// It begins with this plus the number of a type if it holds ends of links.
const LINKS: u64 = 1 << 32;
/// No message adds more to a piece than this and its content.
const LONGEST_ENVELOPE: usize = 80;

/// One rank's part of what has been read.
pub(crate) struct LoadedSpace {
    pub head: Head,
    /// One table for each kind.
    pub entities: Vec<Table>,
    pub outbox: Outbox,
    pub notices: Waiting,
    /// For each type.
    pub link_ends: Vec<Changes>,
    /// This rank's sites of each layer that is stored.
    pub sites: Vec<Vec<u8>>,
}

/// Only rank 0 has a `file`. Its reader has just read the stored model, and with it comes the
/// translation from that, or else the error.
pub(crate) fn read(
    (definition, layers): (&Definition, Option<&mut Layers>),
    (types, resume): (&MessageTypes, Resume),
    communicator: &mut Communicator,
    file: Option<Result<(&mut Reader, Translation)>>,
) -> Result<Result<LoadedSpace>> {
    let (mut file, opened) = match file.transpose() {
        Ok(file) => (file, Ok(())),
        Err(error) => (None, Err(error)),
    };
    let read_head =
        |(reader, translation): &mut (&mut Reader, _)| read_head(reader, definition, translation);
    let head = opened.and_then(|()| file.as_mut().map(read_head).transpose());
    let head = match communicator.agree("reading a cell space", head)? {
        Ok(heads) => heads.into_iter().flatten().next().expect("rank 0 has a reader"),
        Err(error) => return Ok(Err(error)),
    };
    let checked = types.check_saved(&head.message_types, resume);
    if let Err(error) = communicator.agree("comparing the types of messages", checked)? {
        return Ok(Err(error));
    }
    let mut loader = Loader {
        definition,
        ranks: communicator.roster().ranks,
        loaded: LoadedSpace {
            entities: (0..head.kinds.len())
                .map(|it| Table::new(definition.row_format(it)))
                .collect(),
            head,
            outbox: Outbox::default(),
            link_ends: definition.link_types().iter().map(Changes::new).collect(),
            notices: Waiting::new(definition.fields()),
            sites: Vec::new(),
        },
    };
    let mut loaded = match &mut file {
        Some((reader, translation)) => loader.distribute((reader, translation), communicator)?,
        None => loader.receive(communicator)?,
    };
    if let Some(layers) = layers {
        let sites = read_layers(layers, communicator, file.map(|(reader, _)| reader))?;
        loaded = loaded.and(sites.map(|sites| loader.loaded.sites = sites));
    }
    if let Err(error) = communicator.agree("having read a cell space", loaded)? {
        return Ok(Err(error));
    }
    let LoadedSpace { head, entities, link_ends, .. } = &loader.loaded;
    let checked = check_ids((entities, head.first_fresh_id), link_ends, communicator)?;
    Ok(communicator.agree("having checked the stored ids", checked)?.map(|_| loader.loaded))
}

fn read_head(
    reader: &mut Reader,
    definition: &Definition,
    translation: &Translation,
) -> Result<Head> {
    let least_bytes = |kind| place_bytes(definition, false) + translation.stored_bytes(kind);
    let least_bytes = Vec::from_iter((0..definition.kinds().len()).map(least_bytes));
    let head = Head::get(reader, &least_bytes, definition.link_types())?;
    // Only a space with a skin has anchors, but one without entities may be stored as having them.
    let lacks_anchors = |kind: &StoredKind| !kind.has_anchors || kind.entities == 0;
    let has_skin = definition.params().skin > 0.0;
    expect(has_skin || head.kinds.iter().all(lacks_anchors), "having anchors")?;
    Ok(head)
}

struct Loader<'a> {
    definition: &'a Definition,
    ranks: usize,
    loaded: LoadedSpace,
}

impl Loader<'_> {
    /// On rank 0, reads everything and sends the other ranks their parts. An empty piece tells a
    /// rank that no more will come.
    fn distribute(
        &mut self,
        (reader, translation): (&mut Reader, &Translation),
        communicator: &mut Communicator,
    ) -> Result<Result> {
        let mut kinds = 0..self.loaded.entities.len();
        let distributed = self
            .make_room()
            .and_then(|()| {
                kinds.try_for_each(|it| {
                    self.distribute_kind(it, (reader, translation), communicator)
                })
            })
            .and_then(|()| self.distribute_messages(reader, communicator))
            .and_then(|()| self.distribute_notices((reader, translation), communicator))
            .and_then(|()| self.distribute_links(reader, communicator));
        for rank in 1..communicator.roster().ranks {
            communicator.send(rank, Vec::new())?;
        }
        Ok(distributed)
    }

    /// Each rank gets one stretch of the file, whose entities mostly lie together.
    fn distribute_kind(
        &mut self,
        kind: usize,
        (reader, translation): (&mut Reader, &Translation),
        communicator: &mut Communicator,
    ) -> Result {
        let StoredKind { has_anchors, entities: all } = self.loaded.head.kinds[kind];
        let place_bytes = place_bytes(self.definition, has_anchors);
        let mut done = 0;
        while done < all {
            let rows = get_rows(reader, place_bytes + translation.stored_bytes(kind), all - done)?;
            let rank = (done + rows / 2) / all.div_ceil(self.ranks);
            if rank == 0 && translation.changes_nothing(kind) {
                self.add_entities(reader, kind, rows)?;
            } else {
                let start = 2 * size_of::<u64>();
                let end = start + rows * place_bytes;
                let mut piece = Vec::new();
                piece.try_reserve_exact(end + rows * translation.stored_bytes(kind))?;
                piece.put_u64(kind as u64);
                piece.put_u64(rows as u64);
                piece.resize(end, 0);
                reader.fill(&mut piece[start..])?;
                translation.translate_fields(reader, (kind, rows), &mut piece)?;
                match rank {
                    0 => self.add_piece(&piece)?,
                    _ => send_and_wait(communicator, rank, piece)?,
                }
            }
            done += rows;
        }
        Ok(())
    }

    fn distribute_messages(
        &mut self,
        reader: &mut Reader,
        communicator: &mut Communicator,
    ) -> Result {
        let mut pieces = Pieces::new(MESSAGES, self.ranks);
        let mut data = Vec::new();
        for _ in 0..self.loaded.head.messages {
            let (sender, to) = get_message(reader, &mut data)?;
            match sender.rank_among(self.ranks) {
                0 => self.loaded.outbox.send(sender.entity(), to, &data)?,
                rank => {
                    let piece =
                        pieces.with_room(communicator, rank, LONGEST_ENVELOPE + data.len())?;
                    put_message(piece, sender, to, &data);
                }
            }
        }
        pieces.finish(communicator)
    }

    /// All notices of one entity go to one rank. The next tick brings them to the entity.
    fn distribute_notices(
        &mut self,
        (reader, translation): (&mut Reader, &Translation),
        communicator: &mut Communicator,
    ) -> Result {
        let LoadedSpace { head, notices, .. } = &mut self.loaded;
        let mut stored = Vec::new();
        for list in NoticeList::ALL {
            let mut pieces = Pieces::new(NOTICES[list as usize], self.ranks);
            for _ in 0..head.notices[list as usize] {
                let (entity, has_values) = list.read_start(reader, &mut stored)?;
                if has_values {
                    translation.translate_shared(reader, &mut stored)?;
                }
                match home_rank(entity, self.ranks) {
                    0 => notices.get(list, &mut &stored[..])?,
                    rank => pieces.with_room(communicator, rank, stored.len())?.put(&stored),
                }
            }
            pieces.finish(communicator)?;
        }
        Ok(())
    }

    /// Each rank gets one stretch of the ends. The next update brings them to their owners.
    fn distribute_links(&mut self, reader: &mut Reader, communicator: &mut Communicator) -> Result {
        let LoadedSpace { head, link_ends, .. } = &mut self.loaded;
        for (number, link_type) in self.definition.link_types().iter().enumerate() {
            let (all, bytes) = (head.link_ends[number], end_bytes(link_type));
            let mut pieces = Pieces::new(LINKS + number as u64, self.ranks);
            for end in 0..all {
                match end / all.div_ceil(self.ranks) {
                    0 => get_end(reader, &mut link_ends[number])?,
                    rank => {
                        let piece = pieces.with_room(communicator, rank, bytes)?;
                        let start = piece.len();
                        piece.resize(start + bytes, 0);
                        reader.fill(&mut piece[start..])?;
                    }
                }
            }
            pieces.finish(communicator)?;
        }
        Ok(())
    }

    /// On the other ranks, takes the pieces that rank 0 sends. After an error it still takes them,
    /// so that rank 0 can finish.
    fn receive(&mut self, communicator: &mut Communicator) -> Result<Result> {
        let mut added = self.make_room();
        loop {
            let piece = communicator.receive(0)?;
            if piece.is_empty() {
                return Ok(added);
            }
            communicator.send(0, Vec::new())?;
            added = added.and_then(|()| self.add_piece(&piece));
        }
    }

    fn add_piece(&mut self, mut piece: &[u8]) -> Result {
        let kind = piece.u64()?;
        if let Some(list) = NOTICES.iter().position(|&tag| tag == kind) {
            while !piece.is_empty() {
                self.loaded.notices.get(NoticeList::ALL[list], &mut piece)?;
            }
            return Ok(());
        }
        if let Some(ends) = self.loaded.link_ends.get_mut(kind.wrapping_sub(LINKS) as usize) {
            while !piece.is_empty() {
                get_end(&mut piece, ends)?;
            }
            return Ok(());
        }
        if kind != MESSAGES {
            let rows = piece.u64()?;
            return self.add_entities(&mut piece, kind as usize, rows as usize);
        }
        let mut data = Vec::new();
        while !piece.is_empty() {
            let (sender, to) = get_message(&mut piece, &mut data)?;
            self.loaded.outbox.send(sender.entity(), to, &data)?;
        }
        Ok(())
    }

    fn add_entities(&mut self, source: &mut impl Source, kind: usize, rows: usize) -> Result {
        let LoadedSpace { head, entities, .. } = &mut self.loaded;
        get_entities(source, rows, (kind, &mut entities[kind]), head, self.definition.geometry())
    }

    /// Makes room for an even share of the entities.
    fn make_room(&mut self) -> Result {
        let LoadedSpace { head, entities, .. } = &mut self.loaded;
        let shares = || head.kinds.iter().map(|kind| kind.entities.div_ceil(self.ranks));
        check_entity_count(shares().sum())?;
        for (table, share) in entities.iter_mut().zip(shares()) {
            table.reserve(share)?;
            table.columns_mut().iter_mut().for_each(Column::prefer_huge_pages);
        }
        Ok(())
    }
}

/// Small items on their way to the other ranks.
struct Pieces {
    /// What each piece begins with.
    tag: u64,
    by_rank: Vec<Vec<u8>>,
}

impl Pieces {
    fn new(tag: u64, ranks: usize) -> Self {
        Self { tag, by_rank: vec![Vec::new(); ranks] }
    }

    /// A rank's piece, with room for this many more bytes. If it was full, it has been sent.
    fn with_room(
        &mut self,
        communicator: &mut Communicator,
        rank: usize,
        bytes: usize,
    ) -> Result<&mut Vec<u8>> {
        let full = PIECE_BYTES / self.by_rank.len();
        let piece = &mut self.by_rank[rank];
        if piece.len() >= full {
            send_and_wait(communicator, rank, std::mem::take(piece))?;
        }
        piece.try_reserve(size_of::<u64>() + bytes)?;
        if piece.is_empty() {
            piece.put_u64(self.tag);
        }
        Ok(piece)
    }

    fn finish(self, communicator: &mut Communicator) -> Result {
        let mut unsent =
            self.by_rank.into_iter().enumerate().filter(|(_, piece)| !piece.is_empty());
        unsent.try_for_each(|(rank, piece)| send_and_wait(communicator, rank, piece))
    }
}

/// Waits until the rank has the piece, so that pieces do not pile up on rank 0.
fn send_and_wait(communicator: &mut Communicator, rank: usize, piece: Vec<u8>) -> Result {
    communicator.send(rank, piece)?;
    communicator.receive(rank).map(drop)
}
