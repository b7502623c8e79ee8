//! The claims that one worker's cells have made in a pass.

use super::claim::{Claim, Target, TargetType};
use crate::error::require;
use crate::fallible::{make_room, try_extend, try_push, try_sort_by};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// One target of a claim.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub claimant: u64,
    pub key: u64,
    /// The priority, as a number that is lower for a claim that is served earlier.
    pub place_in_line: u64,
    pub row: u32,
    pub capacity: u32,
    pub target_type: TargetType,
    /// The next request belongs to the same claim.
    pub continues: bool,
}

impl Request {
    #[inline]
    pub fn is_for_entity(&self) -> bool {
        self.target_type == TargetType::Entity
    }

    /// It has lost whatever the others claim, so it makes no bid.
    #[inline]
    pub fn is_hopeless(&self) -> bool {
        self.capacity == 0 || self.is_for_entity() && self.key == self.claimant
    }
}

/// How many requests a pass has made, on one worker at first, and then on all ranks.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ClaimCounts {
    pub requests: usize,
    pub for_entities: usize,
}

impl ClaimCounts {
    #[inline]
    pub fn absorb(&mut self, other: Self) {
        self.requests += other.requests;
        self.for_entities += other.for_entities;
    }
}

/// The requests of one table, by row and then in the order in which they were made.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub table: usize,
    /// The requests of a rank are numbered in one sequence, and this is the number of the first.
    pub first: usize,
    pub requests: &'a [Request],
}

impl<'a> Batch<'a> {
    /// The requests of each claim, and the number of the first of them.
    #[inline]
    pub fn claims(self) -> impl Iterator<Item = (usize, &'a [Request])> {
        let mut next = self.first;
        self.requests.split_inclusive(|request| !request.continues).map(move |claim| {
            next += claim.len();
            (next - claim.len(), claim)
        })
    }
}

#[derive(Default)]
pub(crate) struct Requests {
    list: Vec<Request>,
    /// Each table that has made any, and where its requests end.
    tables: Vec<(usize, usize)>,
    /// Scratch for finding a target that a claim names twice.
    sorted_targets: Vec<Target>,
}

impl Requests {
    #[inline]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Takes back all but the first `len`.
    pub fn truncate(&mut self, len: usize) {
        self.list.truncate(len);
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.tables.clear();
    }

    #[inline]
    pub fn push(&mut self, (row, claimant): (usize, u64), claim: Claim) -> Result {
        let place_in_line = place_in_line(claimant, claim.priority)?;
        let (target_type, key) = claim.target.split();
        make_room(&mut self.list, 1)?;
        self.list.push(Request {
            claimant,
            key,
            place_in_line,
            row: row as u32,
            capacity: claim.capacity,
            target_type,
            continues: false,
        });
        Ok(())
    }

    /// Adds one claim of several targets, each with its capacity.
    pub fn push_together(
        &mut self,
        (row, claimant): (usize, u64),
        priority: f64,
        targets: impl ExactSizeIterator<Item = (Target, u32)> + Clone,
    ) -> Result {
        require!(targets.len() > 0, "entity {claimant} makes a claim that has no target");
        self.sorted_targets.clear();
        try_extend(&mut self.sorted_targets, targets.clone().map(|(target, _)| target))?;
        self.sorted_targets.sort_unstable();
        if let Some(twice) = self.sorted_targets.windows(2).find(|pair| pair[0] == pair[1]) {
            let message = format!("entity {claimant} names {:?} twice in one claim", twice[0]);
            return Err(Error::invalid(message));
        }
        make_room(&mut self.list, targets.len())?;
        let first = self.list.len();
        for (target, capacity) in targets {
            self.push((row, claimant), Claim { target, priority, capacity })?;
        }
        self.list[first..].iter_mut().rev().skip(1).for_each(|request| request.continues = true);
        Ok(())
    }

    /// Ends the requests of one table, and drops those of its ascending `removed` rows.
    #[inline]
    pub fn end_table(&mut self, table: usize, removed: &[u32]) -> Result<ClaimCounts> {
        let first = self.tables.last().map_or(0, |&(_, end)| end);
        if first == self.list.len() {
            return Ok(ClaimCounts::default());
        }
        self.put_in_order(first, removed)?;
        if self.list.len() > first {
            try_push(&mut self.tables, (table, self.list.len()))?;
        }
        let requests = &self.list[first..];
        let for_entities = requests.iter().filter(|request| request.is_for_entity()).count();
        Ok(ClaimCounts { requests: requests.len(), for_entities })
    }

    fn put_in_order(&mut self, first: usize, mut removed: &[u32]) -> Result {
        if !self.list[first..].is_sorted_by_key(|request| request.row) {
            try_sort_by(&mut self.list[first..], |one, other| one.row.cmp(&other.row))?;
        }
        if removed.is_empty() {
            return Ok(());
        }
        let mut kept = first;
        for index in first..self.list.len() {
            let request = self.list[index];
            while removed.first().is_some_and(|&row| row < request.row) {
                removed = &removed[1..];
            }
            self.list[kept] = request;
            kept += usize::from(removed.first() != Some(&request.row));
        }
        self.list.truncate(kept);
        Ok(())
    }
}

/// The batches of all workers, with their requests numbered.
pub(super) fn batches_of(workers: &[Requests]) -> Result<Vec<Batch<'_>>> {
    let mut batches = Vec::new();
    batches.try_reserve_exact(workers.iter().map(|worker| worker.tables.len()).sum())?;
    let mut first = 0;
    for worker in workers {
        let mut start = 0;
        for &(table, end) in &worker.tables {
            batches.push(Batch { table, first, requests: &worker.list[start..end] });
            first += end - start;
            start = end;
        }
    }
    Ok(batches)
}

/// The number of requests in these batches.
pub(super) fn count_of(batches: &[Batch]) -> usize {
    batches.last().map_or(0, |last| last.first + last.requests.len())
}

/// It works on the bits alone, so it does not depend on the host's floating-point mode.
#[inline]
fn place_in_line(claimant: u64, priority: f64) -> Result<u64> {
    const SIGN: u64 = 1 << 63;
    let bits = priority.to_bits();
    let size = bits & !SIGN;
    require!(
        size <= f64::INFINITY.to_bits(),
        "entity {claimant} makes a claim whose priority is not a number"
    );
    Ok(if bits & SIGN == 0 { SIGN - size } else { SIGN + size })
}
