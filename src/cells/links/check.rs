//! The checking mode. It compares every link with the entities and the links of all ranks.

use super::lists::Lists;
use super::partners::Partners;
use super::slots::{Slots, Tables};
use crate::cells::model::{Definition, Linking};
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_collect_set, try_extend};
use crate::{Error, ErrorKind, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Collective. Each entity's links are in order, lead to living entities, and show those as they
/// are. Each two-way link has both of its ends.
pub(super) fn check_links(
    communicator: &mut Communicator,
    (definition, tables): (&Definition, &Tables),
    (slots, all_lists): (&Slots, &[Vec<Lists>]),
    partners: Partners,
) -> Result {
    let own_entities = digests_of_entities(definition, tables, partners)?;
    let entities = try_collect_set(communicator.concatenate("checking links", own_entities)?)?;
    for (number, link_type) in definition.link_types().iter().enumerate() {
        let failure = |(owner, partner), fault| {
            let link = format!("the {:?} link from {owner} to {partner}", link_type.name);
            Err(Error::new(ErrorKind::CheckFailed, format!("{link} {fault}")))
        };
        let mut ends = Vec::new();
        for ((_, table), lists) in tables.iter().zip(all_lists) {
            let lists = &lists[number];
            let slot_of = |end: usize| lists.slots()[end] as usize;
            let pair = |(row, end): (usize, usize)| (table.ids()[row], slots.ids()[slot_of(end)]);
            try_extend(&mut ends, lists.ends().map(|it| (pair(it), slot_of(it.1))))?;
        }
        // The ranks fail only after the exchange, so that none is left waiting in it.
        let pairs = try_collect(ends.iter().map(|&(pair, _)| pair))?;
        let all_pairs = try_collect_set(communicator.concatenate("checking links", pairs)?)?;
        let mut last = None;
        for (pair @ (owner, partner), slot) in ends {
            if last.replace(pair).is_some_and(|last| last.0 == owner && last.1 >= partner) {
                return failure(pair, "is out of order");
            }
            if !entities.contains(&(partner, digest_of_partner(definition, partners, slot))) {
                return failure(pair, "shows a partner that has changed or gone");
            }
            if link_type.linking != Linking::OneWay && !all_pairs.contains(&(partner, owner)) {
                return failure(pair, "has lost its other end");
            }
        }
    }
    Ok(())
}

fn digest<'a>(kind: usize, values: impl Iterator<Item = &'a [u8]>) -> u64 {
    values.fold(kind as u64, |digest, value| xxh3_64_with_seed(value, digest))
}

/// The numbers of the shared fields that a kind has.
fn shared_fields(definition: &Definition, kind: usize) -> impl Iterator<Item = usize> {
    definition.kinds()[kind].fields.iter().copied().filter(|&it| definition.fields()[it].shared)
}

/// Each entity's id, with a digest of what it should show.
fn digests_of_entities(
    definition: &Definition,
    tables: &Tables,
    partners: Partners,
) -> Result<Vec<(u64, u64)>> {
    let axes = partners.position.iter().filter(|axis| !axis.is_empty()).count();
    try_collect(tables.iter().flat_map(|&(kind, table)| {
        table.ids().iter().enumerate().map(move |(row, &id)| {
            let position = table.position().into_iter().take(axes);
            let position = position.map(|axis| bytemuck::bytes_of(&axis[row]));
            let fields = shared_fields(definition, kind).map(|it| table.fields()[it].value(row));
            (id, digest(kind, position.chain(fields)))
        })
    }))
}

fn digest_of_partner(definition: &Definition, partners: Partners, slot: usize) -> u64 {
    let kind = usize::from(partners.kinds[slot]);
    let position = partners.position.into_iter().filter_map(|axis| axis.get(slot));
    let columns = partners.fields.columns();
    let fields = shared_fields(definition, kind).map(|field| columns[field].value(slot));
    digest(kind, position.map(bytemuck::bytes_of).chain(fields))
}
