//! Which ids have been used, and the checks that keep them unique and independent of timing.

use crate::cells::caller::PlaceInPhase;
use crate::cluster::Communicator;
use crate::error::require;
use crate::fallible::{try_collect, try_extend_from_slice, try_filled};
use crate::random::mix;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// A *fresh* id is one above all that were ever used.
#[derive(Default)]
pub(super) struct Ids {
    status: IdStatus,
    spawns_in_phase: Option<SpawnsInPhase>,
}

/// What one rank tells the others about its ids, or what several do.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct IdStatus {
    pub first_fresh: u128,
    /// The lowest and the highest id that the host has spawned since the last tick began.
    pub spawned: Option<(u64, u64)>,
    /// The first fresh id when the ranks last agreed on it. It is 0 on a rank that has just joined.
    agreed_first_fresh: u128,
    /// Two of the ranks may have spawned the same id.
    spawns_overlap: bool,
}

impl IdStatus {
    fn agreed(first_fresh: u128) -> Self {
        Self { first_fresh, agreed_first_fresh: first_fresh, ..Self::default() }
    }

    pub fn with(self, other: Self) -> Self {
        let both = self.spawned.zip(other.spawned);
        let overlap = both.is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1);
        let span = both.map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        Self {
            first_fresh: self.first_fresh.max(other.first_fresh),
            spawned: span.or(self.spawned).or(other.spawned),
            agreed_first_fresh: self.agreed_first_fresh.max(other.agreed_first_fresh),
            spawns_overlap: self.spawns_overlap || other.spawns_overlap || overlap,
        }
    }
}

/// The spawns of one step, loop or revision that can move the first fresh id.
#[derive(Clone, Copy)]
struct SpawnsInPhase {
    first_caller: PlaceInPhase,
    /// The first fresh id when the phase began.
    first_fresh: u128,
    has_other_callers: bool,
    has_fresh_ids: bool,
}

impl Ids {
    /// For a run in which no id from this one on has been used.
    pub fn starting_at(first_fresh: u128) -> Self {
        Self { status: IdStatus::agreed(first_fresh), spawns_in_phase: None }
    }

    pub fn status(&self) -> IdStatus {
        self.status
    }

    #[inline]
    pub fn is_fresh(&self, id: u64) -> bool {
        u128::from(id) >= self.status.first_fresh
    }

    /// The first of `count` fresh ids.
    pub fn first_of_fresh(&self, count: usize) -> Result<u64> {
        let first = self.status.first_fresh;
        require!(first + count as u128 <= 1 << 64, "no ids are left above {}", first - 1);
        Ok(first as u64)
    }

    /// Uses up `count` fresh ids, as every other rank does at the same time. It gives the first.
    pub fn take_fresh_together(&mut self, count: usize) -> Result<u64> {
        let first = self.first_of_fresh(count)?;
        self.status.first_fresh += count as u128;
        self.status.agreed_first_fresh = self.status.first_fresh;
        Ok(first)
    }

    /// Notes an id that the host has given to a new entity.
    #[inline]
    pub fn note_spawn(&mut self, id: u64) {
        let IdStatus { first_fresh, spawned, .. } = &mut self.status;
        *first_fresh = (*first_fresh).max(u128::from(id) + 1);
        let (lowest, highest) = spawned.unwrap_or((id, id));
        *spawned = Some((lowest.min(id), highest.max(id)));
    }

    /// Checks a spawn with these ids, or else with fresh ones, by a caller that does not run alone.
    /// Fresh ids are given out at once, so they are refused if they would depend on who came first.
    pub fn check_spawn_in_phase(&mut self, caller: PlaceInPhase, ids: Option<&[u64]>) -> Result {
        let earlier = self.spawns_in_phase.filter(|it| it.first_caller.phase == caller.phase);
        let mut spawns = earlier.unwrap_or(SpawnsInPhase {
            first_caller: caller,
            first_fresh: self.status.first_fresh,
            has_other_callers: false,
            has_fresh_ids: false,
        });
        if ids.is_some_and(|ids| ids.iter().all(|&id| u128::from(id) < spawns.first_fresh)) {
            return Ok(());
        }
        spawns.has_other_callers |= caller != spawns.first_caller;
        spawns.has_fresh_ids |= ids.is_none();
        if spawns.has_other_callers && spawns.has_fresh_ids {
            return Err(Error::wrong_state(
                "whoever calls spawn_fresh must be the only one to spawn in its step, loop or \
                 revision, or the ids would follow the timing of threads: give ids of your own, \
                 or spawn in the serial phase or in after_tick",
            ));
        }
        self.spawns_in_phase = Some(spawns);
        Ok(())
    }

    /// Collective. Counts the ids that other ranks have spawned as used. Whether any of them repeat
    /// is still checked when the next tick begins.
    pub fn learn_first_fresh(&mut self, communicator: &mut Communicator) -> Result {
        let own = self.status.first_fresh;
        let first_fresh = communicator.all_reduce("gathering", own, |a, b| Ok(a.max(b)))?;
        (self.status.first_fresh, self.status.agreed_first_fresh) = (first_fresh, first_fresh);
        Ok(())
    }

    /// Takes in the status of all ranks. It says whether two of them may now have the same id.
    pub fn agree(&mut self, all: IdStatus) -> bool {
        self.status = IdStatus::agreed(all.first_fresh);
        let was_used = |(lowest, _)| u128::from(lowest) < all.agreed_first_fresh;
        all.spawns_overlap || all.spawned.is_some_and(was_used)
    }
}

/// Refuses an id that two ranks both have.
pub(super) fn check_unique_on_ranks(
    own_ids: impl Iterator<Item = u64>,
    communicator: &mut Communicator,
) -> Result {
    match find_repeated_on_ranks(own_ids, communicator)? {
        Some(id) => Err(Error::invalid(format!("two ranks have an entity with id {id}"))),
        None => Ok(()),
    }
}

/// Collective. An id that is given more than once is found by the rank that it hashes to.
pub(crate) fn find_repeated_on_ranks(
    own_ids: impl Iterator<Item = u64>,
    communicator: &mut Communicator,
) -> Result<Option<u64>> {
    let ranks = communicator.roster().ranks;
    let mut outgoing = try_filled(Vec::new(), ranks)?;
    for id in own_ids {
        try_extend_from_slice(&mut outgoing[(mix(id) % ranks as u64) as usize], &id.to_ne_bytes())?;
    }
    let outgoing = outgoing.into_iter().enumerate().filter(|(_, ids)| !ids.is_empty());
    let incoming = communicator.exchange("checking ids", try_collect(outgoing)?)?;
    let ids = incoming.iter().flat_map(|(_, bytes)| bytes.as_chunks().0);
    try_collect(ids.map(|&id| u64::from_ne_bytes(id))).map(find_repeated)
}

pub(super) fn check_distinct(ids: &[u64]) -> Result {
    if ids.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    match find_repeated(try_collect(ids.iter().copied())?) {
        Some(id) => Err(Error::invalid(format!("id {id} is given twice"))),
        None => Ok(()),
    }
}

/// The lowest id that is in the list more than once.
pub(crate) fn find_repeated(mut ids: Vec<u64>) -> Option<u64> {
    ids.sort_unstable();
    ids.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
