//! Sends each message to the ranks that hold its receivers.

use super::outbox::Outbox;
use super::regions::Regions;
use crate::Result;
use crate::cells::exchange::{AddressBook, IdSet};
use crate::cells::octree::Octree;
use crate::cells::population::Population;
use crate::cluster::{Communicator, decode, encode};
use crate::fallible::{try_collect_results, try_extend, try_push};
use std::collections::BTreeMap;

/// What finds the ranks that a message is for.
pub(super) type Receivers<'a> = (&'a Octree, &'a Population, &'a mut AddressBook);

/// Gives the messages of all ranks that may concern this one. Every entity is within `slack` of
/// the zones of its cell.
pub(super) fn forward(
    outbox: &Outbox,
    (octree, population, address_book): Receivers,
    slack: f64,
    communicator: &mut Communicator,
) -> Result<Outbox> {
    let mut by_rank = BTreeMap::<usize, Vec<u32>>::new();
    let held = IdSet::of(population.ids())?;
    let (own_rank, sought) = (communicator.rank(), outbox.addressees().map(|(_, id)| id));
    let elsewhere = address_book.look_up(communicator, held, sought)?;
    for (message, id) in outbox.addressees() {
        // A message to an id that no entity has stays here too, where it finds nobody.
        let rank = elsewhere.get(&id).map_or(own_rank, |&rank| rank as usize);
        try_push(by_rank.entry(rank).or_default(), message)?;
    }
    let geometry = octree.geometry();
    let regions = Regions::new(geometry, outbox.regions())?;
    if !regions.is_empty() {
        for (number, cell) in octree.cells().iter().enumerate() {
            for zone in octree.zones_of(number, slack) {
                let copies = geometry.shifts().map(|shift| zone.shifted(shift));
                let messages = copies.flat_map(|copy| regions.touching(copy));
                try_extend(by_rank.entry(cell.rank).or_default(), messages)?;
            }
        }
    }
    exchange(outbox, by_rank, communicator)
}

/// A rank for an entity's messages that does not depend on where the entity is.
pub(crate) fn home_rank(source: u64, ranks: usize) -> usize {
    (source % ranks as u64) as usize
}

/// Gives the messages of all ranks whose sources have their home here.
pub(super) fn send_home(outbox: &Outbox, communicator: &mut Communicator) -> Result<Outbox> {
    let mut by_rank = BTreeMap::<usize, Vec<u32>>::new();
    for message in outbox.numbers() {
        let home = home_rank(outbox.source_of(message).unwrap_or(0), communicator.roster().ranks);
        try_push(by_rank.entry(home).or_default(), message)?;
    }
    exchange(outbox, by_rank, communicator)
}

/// Sends each rank the messages with some numbers, and gives those that have come for this one.
fn exchange(
    outbox: &Outbox,
    by_rank: BTreeMap<usize, Vec<u32>>,
    communicator: &mut Communicator,
) -> Result<Outbox> {
    let pack = |(rank, mut messages): (usize, Vec<u32>)| {
        messages.sort_unstable();
        messages.dedup();
        Ok((rank, encode(&outbox.select(&messages)?)?))
    };
    let outgoing = by_rank.into_iter().filter(|(_, messages)| !messages.is_empty()).map(pack);
    let mut incoming = Outbox::default();
    for (_, bytes) in
        communicator.exchange("forwarding messages", try_collect_results(outgoing)?)?
    {
        incoming.absorb(&mut decode(&bytes)?)?;
    }
    Ok(incoming)
}
