//! The checking mode. Every rank grants the claims of all ranks one by one, and compares its own
//! notices with that.

use super::bid::Lottery;
use super::claim::{Target, TargetType};
use super::notices::Waiting;
use super::requests::Batch;
use super::residents::Residents;
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_collect_set, try_extend, try_push, try_sort_by};
use crate::{Error, ErrorKind, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt::Debug;

/// One target of a claim. They sort in order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Part {
    /// The place in line, the ticket, and the number of the claim on its rank.
    precedence: (u64, u64, usize),
    number: usize,
    claimant: u64,
    target: (u32, u64),
    capacity: u32,
}

impl Part {
    fn target(&self) -> Target {
        TargetType::from_code(self.target.0).with(self.target.1)
    }
}

/// An entity, the id of one that has won it, and the capacity of that claim.
type Claimed = (u64, u64, u32);

/// The notices that this rank should have once a pass has been decided.
pub(super) struct Expected {
    /// Each claimant with a target and whether it won, in the order of its claims.
    outcomes: Vec<(u64, Target, bool)>,
    claimed: Vec<Claimed>,
}

/// What has been granted so far.
#[derive(Default)]
struct Granted {
    /// The number of each target's winners, and the least of their capacities.
    targets: FxHashMap<Target, (u32, u32)>,
    winners: FxHashSet<u64>,
}

impl Granted {
    fn allows(&self, part: &Part, living: &FxHashSet<u64>) -> bool {
        let (count, least) = self.targets.get(&part.target()).copied().unwrap_or((0, u32::MAX));
        let can_be_won = match part.target() {
            Target::Key(_) => true,
            Target::Entity(id) => {
                id != part.claimant && living.contains(&id) && !self.winners.contains(&id)
            }
        };
        let is_claimed = self.targets.contains_key(&Target::Entity(part.claimant));
        can_be_won && !is_claimed && count < least.min(part.capacity)
    }

    fn add(&mut self, target: Target, capacity: u32) -> Result {
        self.targets.try_reserve(1)?;
        let (count, least) = self.targets.entry(target).or_insert((0, capacity));
        (*count, *least) = (*count + 1, capacity.min(*least));
        Ok(())
    }
}

impl Expected {
    /// Collective. `waiting` has the notices of earlier passes.
    pub fn work_out(
        communicator: &mut Communicator,
        (batches, lottery): (&[Batch], Lottery),
        tables: &[Residents],
        waiting: &Waiting,
    ) -> Result<Self> {
        let mut own_parts = Vec::new();
        for (claim, requests) in batches.iter().flat_map(|batch| batch.claims()) {
            let parts = requests.iter().zip(claim..).map(|(request, number)| Part {
                precedence: (request.place_in_line, lottery.ticket(request.claimant), claim),
                number,
                claimant: request.claimant,
                target: (request.target_type as u32, request.key),
                capacity: request.capacity,
            });
            try_extend(&mut own_parts, parts)?;
        }
        let own_ids = try_collect_set(tables.iter().flat_map(|residents| {
            let rows = residents.table.ids().iter().enumerate();
            rows.filter(|&(row, _)| !residents.is_removed(row)).map(|(_, &id)| id)
        }))?;
        let mut expected = Self::of(waiting)?;

        let living = try_collect_set(gather(communicator, own_ids.iter().copied())?)?;
        let winners = expected.outcomes.iter().filter(|(_, _, won)| *won).map(|(id, ..)| *id);
        let winners = try_collect_set(gather(communicator, winners)?)?;
        let mut granted = Granted { winners, ..Granted::default() };
        for (id, _, capacity) in gather(communicator, expected.claimed.iter().copied())? {
            granted.add(Target::Entity(id), capacity)?;
        }
        let mut parts = gather(communicator, own_parts.iter().copied())?;
        parts.sort_unstable();

        let mut won = Vec::new();
        for claim in parts.chunk_by(|one, other| one.precedence == other.precedence) {
            if !claim.iter().all(|part| granted.allows(part, &living)) {
                continue;
            }
            granted.winners.try_reserve(1)?;
            granted.winners.insert(claim[0].claimant);
            try_push(&mut won, claim[0].precedence)?;
            for part in claim {
                granted.add(part.target(), part.capacity)?;
                if let Target::Entity(id) = part.target()
                    && own_ids.contains(&id)
                {
                    try_push(&mut expected.claimed, (id, part.claimant, part.capacity))?;
                }
            }
        }
        let outcome = |part: &Part| {
            (part.claimant, part.target(), won.binary_search(&part.precedence).is_ok())
        };
        try_extend(&mut expected.outcomes, own_parts.iter().map(outcome))?;
        expected.sorted()
    }

    fn of(waiting: &Waiting) -> Result<Self> {
        let (outcomes, claimants) = waiting.all();
        Ok(Self {
            outcomes: try_collect(outcomes.map(|(id, it)| (id, it.target(), it.won())))?,
            claimed: try_collect(claimants.map(|(id, it)| (id, it.id, it.capacity)))?,
        })
    }

    fn sorted(mut self) -> Result<Self> {
        try_sort_by(&mut self.outcomes, |one, other| one.0.cmp(&other.0))?;
        self.claimed.sort_unstable();
        Ok(self)
    }

    pub fn compare(self, waiting: &Waiting) -> Result {
        let found = Self::of(waiting)?.sorted()?;
        require_same("a claimant, its target and its success", &found.outcomes, &self.outcomes)?;
        require_same("an entity, its winner and the capacity", &found.claimed, &self.claimed)
    }
}

/// The items of all ranks.
fn gather<T: Serialize + DeserializeOwned>(
    communicator: &mut Communicator,
    own: impl Iterator<Item = T>,
) -> Result<Vec<T>> {
    communicator.concatenate("checking claims", try_collect(own)?)
}

fn require_same<T: PartialEq + Debug>(what: &str, found: &[T], expected: &[T]) -> Result {
    let mut indices = 0..found.len().max(expected.len());
    let Some(index) = indices.find(|&index| found.get(index) != expected.get(index)) else {
        return Ok(());
    };
    let (found, expected) = (found.get(index), expected.get(index));
    let message = format!("after a pass with claims, {what} are {found:?}, not {expected:?}");
    Err(Error::new(ErrorKind::CheckFailed, message))
}
