//! Tells apart the cell spaces, or the event engines, that live on one World with the same seed.
//!
//! They would draw the same random numbers, so each gets the lowest *instance number* that no other
//! living one has. Number 0 draws from the seed itself. A number is chosen only when it is first
//! needed, so a replicate that is made just before its predecessor is dropped still gets 0.

use crate::sync::Monitor;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What draws from a seed. A space and an engine never have a stream in common.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SeedUser {
    Space,
    Engine,
}

/// Entries are counted in the order in which they were added.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EntryId(u64);

#[derive(Clone, Copy)]
struct Entry {
    user: SeedUser,
    seed: u64,
    number: Option<u64>,
}

/// The living spaces and engines of a World.
#[derive(Default)]
pub(super) struct SeedRegistry {
    entries: Monitor<BTreeMap<EntryId, Entry>>,
    next_id: AtomicU64,
}

impl SeedRegistry {
    pub fn add(&self, user: SeedUser, seed: u64) -> EntryId {
        let id = EntryId(self.next_id.fetch_add(1, Relaxed));
        self.entries.with(|entries| entries.insert(id, Entry { user, seed, number: None }));
        id
    }

    /// Numbers an entry, after those with its seed that were added before it. So it does not matter
    /// which of them runs or is saved first.
    #[cold]
    pub fn number(&self, id: EntryId) -> u64 {
        self.entries.with(|entries| {
            let own = entries[&id];
            let shares_seed = |entry: &Entry| entry.user == own.user && entry.seed == own.seed;
            let with_seed = entries.values().filter(|entry| shares_seed(entry));
            let taken = BTreeSet::from_iter(with_seed.filter_map(|entry| entry.number));
            let mut free = (0..=u64::MAX).filter(|number| !taken.contains(number));
            for (_, entry) in entries.range_mut(..=id) {
                if shares_seed(entry) && entry.number.is_none() {
                    entry.number = free.next();
                }
            }
            entries[&id].number.unwrap_or(0)
        })
    }

    pub fn change(&self, id: EntryId, seed: u64, number: Option<u64>) {
        self.entries.with(|entries| {
            if let Some(entry) = entries.get_mut(&id) {
                entry.seed = seed;
                entry.number = number;
            }
        });
    }

    pub fn remove(&self, id: EntryId) {
        self.entries.with(|entries| entries.remove(&id));
    }
}
