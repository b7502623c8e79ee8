//! Refuses a file whose ids do not fit together. A run from it would silently merge two entities, or
//! lose links.

use crate::Result;
use crate::cells::effects::Changes;
use crate::cells::exchange::{AddressBook, IdSet};
use crate::cells::population::{find_repeated, find_repeated_on_ranks};
use crate::cells::store::Table;
use crate::checkpoint::refusal;
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_filled};

/// Collective. The inner result may differ between the ranks. All ids are below `first_fresh_id`.
pub(super) fn check_ids(
    (entities, first_fresh_id): (&[Table], u128),
    link_ends: &[Changes],
    communicator: &mut Communicator,
) -> Result<Result> {
    let repeated = match communicator.is_alone() {
        true => find_repeated_here(entities, first_fresh_id)?,
        false => find_repeated_on_ranks(ids_of(entities), communicator)?,
    };
    let cause = match (repeated, find_unknown(entities, link_ends, communicator)?) {
        (Some(id), _) => format!("two entities have id {id}"),
        (_, Some(id)) => format!("a link has id {id}, which no entity has"),
        (None, None) => return Ok(Ok(())),
    };
    Ok(Err(refusal(format!("it is malformed: {cause}"))))
}

fn ids_of(entities: &[Table]) -> impl Iterator<Item = u64> {
    entities.iter().flat_map(Table::ids).copied()
}

/// Sorting would take longer than the rest of a restore. So each id gets a bit, unless the bits
/// would need more memory than the ids do.
fn find_repeated_here(entities: &[Table], first_fresh_id: u128) -> Result<Option<u64>> {
    let words = first_fresh_id.div_ceil(64) as usize;
    if words > entities.iter().map(Table::len).sum() {
        return try_collect(ids_of(entities)).map(find_repeated);
    }
    let mut seen = try_filled(0u64, words)?;
    Ok(ids_of(entities).find(|&id| {
        let (word, bit) = (&mut seen[id as usize / 64], 1 << (id % 64));
        let was_seen = *word & bit != 0;
        *word |= bit;
        was_seen
    }))
}

/// Collective. An id that one of this rank's ends has, and no entity of any rank.
fn find_unknown(
    entities: &[Table],
    link_ends: &[Changes],
    communicator: &mut Communicator,
) -> Result<Option<u64>> {
    // Every rank has one list for each type of link.
    if link_ends.is_empty() {
        return Ok(None);
    }
    let held = IdSet::of(ids_of(entities))?;
    let ids = link_ends.iter().flat_map(Changes::iter).flat_map(|it| [it.actor(), it.partner()]);
    let mut not_held = ids.filter(|&id| !held.contains(id));
    if communicator.is_alone() {
        return Ok(not_held.next());
    }
    let sought = try_collect(not_held)?;
    let elsewhere = AddressBook::default().look_up(communicator, held, sought.iter().copied())?;
    Ok(sought.into_iter().find(|id| !elsewhere.contains_key(id)))
}
