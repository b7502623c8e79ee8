//! Writes a space to a checkpoint, and changes nothing in it.

use super::batches::{PIECE_BYTES, Sender, entity_bytes, put_entities, put_message};
use super::grid::write_layers;
use super::head::{Head, StoredKind};
use super::link_ends::put_ends;
use super::message_types::{MessageType, MessageTypes, types_of_messages};
use super::stored_model::put_model;
use crate::Result;
use crate::cells::claims::{NoticeList, Waiting};
use crate::cells::effects::{History, Outbox, Totals};
use crate::cells::grid::Layers;
use crate::cells::links::Links;
use crate::cells::model::Definition;
use crate::cells::population::{KindEntities, Population, PopulationStatus};
use crate::cells::stats::Stats;
use crate::checkpoint::{Section, Sink, Streams, Writer};
use crate::cluster::Communicator;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The parts of a space that a checkpoint holds.
pub(crate) struct SavedSpace<'a> {
    pub definition: &'a Definition,
    pub population: &'a Population,
    pub outbox: &'a Outbox,
    pub message_types: &'a MessageTypes,
    pub notices: &'a Waiting,
    /// They are up to date.
    pub links: Option<&'a Links>,
    pub layers: Option<&'a Layers>,
    pub totals: &'a Totals,
    pub history: &'a History,
    pub stats: &'a Stats,
    pub seed_instance: u64,
}

/// What one rank has to save.
#[derive(Serialize, Deserialize)]
struct RankSummary {
    population: PopulationStatus,
    /// How many there are of each kind.
    entities: Vec<usize>,
    messages: usize,
    notices: [usize; 2],
    link_ends: Vec<usize>,
    message_types: BTreeSet<MessageType>,
}

/// The entities of all ranks come first, kind by kind, then their messages, and then what they
/// have yet to learn about claims. Their links come last, type by type.
#[derive(Clone, Copy)]
enum Content {
    Entities { kind: usize, has_anchors: bool },
    Messages { rank: usize },
    Notices(NoticeList),
    Links { link_type: usize },
}

/// Only rank 0 has a writer. An error of the file stays in that.
pub(crate) fn write(
    space: &SavedSpace,
    communicator: &mut Communicator,
    mut writer: Option<&mut Writer>,
) -> Result<Result> {
    let head = match agree_on_head(space, communicator)? {
        Ok(head) => head,
        Err(error) => return Ok(Err(error)),
    };
    if let Some(writer) = writer.as_deref_mut() {
        writer.section(Section::Space);
        put_model(writer, space.definition);
        head.put(writer);
    }
    let kinds = head.kinds.iter().enumerate();
    let entities = kinds.map(|(kind, it)| Content::Entities { kind, has_anchors: it.has_anchors });
    // A rank that cannot save an object goes on with the protocol, and tells the others after it.
    let mut saved = Ok(());
    let messages = Content::Messages { rank: communicator.rank() };
    let lists = NoticeList::ALL.into_iter().filter(|&list| head.notices[list as usize] > 0);
    let links = (0..head.link_ends.len()).map(|link_type| Content::Links { link_type });
    for content in entities.chain([messages]).chain(lists.map(Content::Notices)).chain(links) {
        if let Some(writer) = writer.as_deref_mut() {
            saved = saved.and_then(|()| put(space, writer, content));
            collect_from_other_ranks(communicator, writer)?;
        } else {
            let mut to_rank_0 = PieceSender { communicator, piece: Vec::new(), sent: Ok(()) };
            saved = saved.and_then(|()| put(space, &mut to_rank_0, content));
            to_rank_0.finish()?;
        }
    }
    if let Some(layers) = space.layers {
        write_layers(layers, communicator, writer)?;
    }
    Ok(communicator.agree("having written a cell space", saved)?.map(drop))
}

fn agree_on_head(space: &SavedSpace, communicator: &mut Communicator) -> Result<Result<Head>> {
    let SavedSpace { definition, population, outbox, stats, .. } = *space;
    let sizes = outbox.messages().map(|(_, _, data)| data.len());
    // A message can wait on a rank that has never sent one of its type.
    let known = space.message_types.known_in(stats.ticks);
    let known = communicator.all_gather("the types of messages", known)?;
    let own =
        types_of_messages(sizes, &known.into_iter().flatten().collect()).map(|message_types| {
            RankSummary {
                population: population.status(),
                entities: population.kinds().iter().map(KindEntities::count).collect(),
                messages: outbox.count(),
                notices: NoticeList::ALL.map(|list| space.notices.count(list)),
                link_ends: space.links.map(Links::count_ends).unwrap_or_default(),
                message_types,
            }
        });
    let all = match communicator.agree("writing a cell space", own)? {
        Ok(all) => all,
        Err(error) => return Ok(Err(error)),
    };
    let populations = || all.iter().map(|rank| rank.population);
    // The next tick would find an id that two ranks have, but a resumed run would not look for one.
    if all.len() > 1 && populations().any(|rank| rank.has_spawned()) {
        let checked = population.check_ids_are_unique(communicator);
        if let Err(error) = communicator.agree("having checked ids", checked)? {
            return Ok(Err(error));
        }
    }
    let stored_kind = |kind| StoredKind {
        has_anchors: definition.row_format(kind).has_anchors
            && populations().all(|rank| rank.anchors_hold(kind)),
        entities: all.iter().map(|rank| rank.entities[kind]).sum(),
    };
    Ok(Ok(Head {
        streams: Streams { seed: definition.params().seed, instance: space.seed_instance },
        ticks: stats.ticks,
        first_fresh_id: populations().map(|rank| rank.first_fresh_id()).max().unwrap_or(0),
        messages_delivered: stats.messages_delivered,
        messages_undelivered: stats.messages_undelivered,
        kinds: (0..definition.kinds().len()).map(stored_kind).collect(),
        totals: space.totals.clone(),
        history: space.history.clone(),
        messages: all.iter().map(|rank| rank.messages).sum(),
        notices: [0, 1].map(|list| all.iter().map(|rank| rank.notices[list]).sum()),
        link_ends: (0..definition.link_types().len())
            .map(|it| all.iter().map(|rank| rank.link_ends[it]).sum())
            .collect(),
        message_types: all.into_iter().flat_map(|rank| rank.message_types).collect(),
    }))
}

fn put(space: &SavedSpace, sink: &mut impl Sink, content: Content) -> Result {
    match content {
        Content::Entities { kind, has_anchors } => {
            let entity_bytes = entity_bytes(space.definition, kind, has_anchors);
            for table in space.population.kind(kind).tables() {
                put_entities(sink, table, entity_bytes, has_anchors)?;
            }
        }
        Content::Notices(list) => space.notices.put(list, sink),
        Content::Links { link_type } => {
            space.links.map_or(Ok(()), |links| put_ends(sink, links, link_type))?;
        }
        Content::Messages { rank } => {
            let host = Sender::Host { rank: rank as u64 };
            for (source, to, data) in space.outbox.messages() {
                put_message(sink, source.map_or(host, Sender::Entity), to, data);
            }
        }
    }
    Ok(())
}

/// On rank 0, asks each other rank for piece after piece, until it sends an empty one.
fn collect_from_other_ranks(communicator: &mut Communicator, writer: &mut Writer) -> Result {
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

/// The other end of [`collect_from_other_ranks`]. It sends each piece when rank 0 asks for one.
struct PieceSender<'a> {
    communicator: &'a mut Communicator,
    piece: Vec<u8>,
    sent: Result,
}

impl PieceSender<'_> {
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
        // An empty piece marks the end.
        self.send();
        self.sent
    }
}

impl Sink for PieceSender<'_> {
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
