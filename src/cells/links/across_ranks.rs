//! Sends ends and changes to the ranks of their owners, and finds the partners on other ranks.
//! Every function here that takes the communicator is collective.

use super::lists::Lists;
use super::partners::Trade;
use super::slots::{Slots, Tables};
use crate::cells::effects::{Author, Change, Changes};
use crate::cells::exchange::{AddressBook, IdSet, Parcels};
use crate::cells::model::LinkType;
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_filled, try_push};
use crate::{Error, ErrorKind, Result};

/// What a rank has before an update.
pub(super) struct Holdings<'a> {
    pub types: &'a [LinkType],
    /// The tables as they are now. The slots and the lists are those of the last update.
    pub tables: &'a Tables<'a>,
    pub slots: &'a Slots,
    pub lists: &'a [Vec<Lists>],
    pub changes: &'a [Changes],
}

/// What it has learnt from the others.
pub(super) struct News {
    /// For each type, all changes to ends of its entities, and the ends that have come with them.
    pub changes: Vec<Changes>,
    /// The ids of the entities that the host has removed, on any rank.
    pub ended: Vec<u64>,
    /// For each rank, the ids of the partners that are there.
    pub imports: Vec<Vec<u64>>,
}

impl Holdings<'_> {
    pub fn exchange(
        &self,
        communicator: &mut Communicator,
        book: &mut AddressBook,
        own_ended: Vec<u64>,
    ) -> Result<News> {
        let ended_here = IdSet::of(own_ended.iter().copied())?;
        let ended = communicator.concatenate("removed partners", own_ended)?;
        let (held, ended_anywhere) = (self.held()?, IdSet::of(ended.iter().copied())?);
        let changes = self.send(communicator, book, &held, (&ended_anywhere, &ended_here))?;
        let imports = self.find_partners(communicator, book, &held, &changes)?;
        Ok(News { changes, ended, imports })
    }

    fn held(&self) -> Result<IdSet> {
        IdSet::of(self.tables.iter().flat_map(|(_, table)| table.ids()).copied())
    }

    /// The id of each entity of the last update, with its lists of all types and its row in them.
    fn owners(&self) -> impl Iterator<Item = (u64, &[Lists], usize)> {
        self.lists.iter().enumerate().flat_map(|(table, lists)| {
            let ids = &self.slots.ids()[self.slots.of_table(table)];
            ids.iter().enumerate().map(move |(row, &id)| (id, &lists[..], row))
        })
    }

    /// A rank also sends to itself, so that both ends of a link get their changes in one order.
    fn send(
        &self,
        communicator: &mut Communicator,
        book: &mut AddressBook,
        held: &IdSet,
        (ended, ended_here): (&IdSet, &IdSet),
    ) -> Result<Vec<Changes>> {
        let leavers = try_collect(self.owners().filter(|&(id, ..)| !held.contains(id)))?;
        let changes = self.changes.iter().flat_map(Changes::iter);
        let sought = changes.flat_map(|change| [change.actor(), change.partner()]);
        let sought = sought.chain(leavers.iter().map(|&(id, ..)| id));
        let elsewhere = book.look_up(communicator, self.held()?, sought)?;
        let (own_rank, ranks) = (communicator.rank(), communicator.roster().ranks);
        let rank_of = |id| match held.contains(id) {
            true => Some(own_rank),
            false => elsewhere.get(&id).map(|&rank| rank as usize),
        };
        // Calls on different ranks have no order, so a link may have come before another rank's
        // removal. Those that came before this rank's own have been cancelled.
        let ended_elsewhere = |id| ended.contains(id) && !ended_here.contains(id);
        self.refuse_unknown_ids(communicator, |id| rank_of(id).is_some() || ended_elsewhere(id))?;
        let is_outdated = |change: Change| {
            change.author() == Author::Library
                && (ended.contains(change.actor()) || ended.contains(change.partner()))
        };

        let mut all_received = Vec::new();
        for (number, (link_type, changes)) in self.types.iter().zip(self.changes).enumerate() {
            let mut by_rank = try_collect((0..ranks).map(|_| Changes::new(link_type)))?;
            for &(id, lists, row) in &leavers {
                let (Some(rank), lists) = (rank_of(id), &lists[number]) else { continue };
                for end in lists.of_row(row) {
                    let partner = self.slots.ids()[lists.slots()[end] as usize];
                    let change = Change::of_one_end(id, partner);
                    if !is_outdated(change) {
                        lists.copy_values(end, by_rank[rank].push(change)?);
                    }
                }
            }
            for (at, change) in changes.iter().enumerate().filter(|&(_, it)| !is_outdated(it)) {
                let [one, other] = change.ends().map(|end| rank_of(end?.0));
                for rank in [one, other.filter(|_| other != one)].into_iter().flatten() {
                    by_rank[rank].push(change)?.copy_from_slice(changes.values(at));
                }
            }
            let outgoing = by_rank.into_iter().map(Changes::into_bytes).enumerate();
            let outgoing = try_collect(outgoing.filter(|(_, bytes)| !bytes.is_empty()))?;
            let mut received = Changes::new(link_type);
            for (_, bytes) in communicator.exchange("sending links", outgoing)? {
                received.append_bytes(&bytes)?;
            }
            try_push(&mut all_received, received)?;
        }
        Ok(all_received)
    }

    /// The host cannot know the ids of other ranks, so its links are checked only here.
    fn refuse_unknown_ids(
        &self,
        communicator: &mut Communicator,
        is_known: impl Fn(u64) -> bool,
    ) -> Result {
        let first_unknown = |(number, changes): (usize, &Changes)| {
            let mut made = changes.iter().filter(|it| it.author() == Author::Host && !it.breaks());
            made.find_map(|change| {
                let ids = [change.actor(), change.partner()];
                ids.into_iter().find(|&id| !is_known(id)).map(|unknown| (number, ids, unknown))
            })
        };
        let own = self.changes.iter().enumerate().find_map(first_unknown);
        let first = communicator.all_reduce("the host's links", own, |a, b| Ok(a.or(b)))?;
        let Some((number, [from, to], unknown)) = first else {
            return Ok(());
        };
        Err(unknown_id(&self.types[number], (from, to), unknown))
    }

    fn find_partners(
        &self,
        communicator: &mut Communicator,
        book: &mut AddressBook,
        held: &IdSet,
        changes: &[Changes],
    ) -> Result<Vec<Vec<u64>>> {
        let mut is_partner = try_filled(false, self.slots.ids().len())?;
        for (_, lists, row) in self.owners().filter(|&(id, ..)| held.contains(id)) {
            for lists in lists {
                let slots = &lists.slots()[lists.of_row(row)];
                slots.iter().for_each(|&slot| is_partner[slot as usize] = true);
            }
        }
        let old = self.slots.ids().iter().zip(is_partner).filter_map(|(&id, is)| is.then_some(id));
        let made = changes.iter().flat_map(Changes::iter).filter(|change| !change.breaks());
        let new = made.flat_map(|change| [change.actor(), change.partner()]);
        let mut imports = try_filled(Vec::new(), communicator.roster().ranks)?;
        for (id, rank) in book.look_up(communicator, self.held()?, old.chain(new))? {
            try_push(&mut imports[rank as usize], id)?;
        }
        imports.iter_mut().for_each(|ids| ids.sort_unstable());
        Ok(imports)
    }
}

/// The error for a link of the host's, one of whose ends is no entity.
pub(super) fn unknown_id(link_type: &LinkType, (from, to): (u64, u64), unknown: u64) -> Error {
    let name = &link_type.name;
    let message = format!("the {name:?} link from {from} to {to}: no entity has id {unknown}");
    Error::new(ErrorKind::NotFound, message)
}

/// Tells each rank which of its entities are partners here.
pub(super) fn agree_on_trade(
    communicator: &mut Communicator,
    slots: &Slots,
    imports: &[Vec<u64>],
) -> Result<Trade> {
    let wanted = Parcels::of_lists(imports)?.send(communicator, "asking for partners of links")?;
    let mut by_rank = try_filled(Vec::new(), imports.len())?;
    for (rank, &id) in wanted.with_ranks() {
        try_push(&mut by_rank[rank], slots.find(id))?;
    }
    Ok(Trade {
        exports: try_collect(by_rank.into_iter().enumerate().filter(|(_, it)| !it.is_empty()))?,
        imports: try_collect(imports.iter().map(Vec::len).enumerate().filter(|&(_, it)| it > 0))?,
    })
}
