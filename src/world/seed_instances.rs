//! Tells apart the cell spaces, or the event engines, that live on one World with the same seed.
//!
//! Such twins would draw the same random numbers, so each gets the lowest number that no living
//! twin has. Number 0 draws from the seed itself. A number is chosen only when it is first needed,
//! so a replicate that is made just before its predecessor is dropped still gets 0.

use super::World;
use crate::sync::Monitor;
use std::sync::Arc;

/// What draws from a seed. A space and an engine never have a stream in common.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SeedUser {
    Space,
    Engine,
}

struct Entry {
    ticket: u64,
    user: SeedUser,
    seed: u64,
    number: Option<u64>,
}

/// The living spaces and engines of a World, in the order in which they were made.
#[derive(Default)]
pub(super) struct SeedRegistry {
    entries: Vec<Entry>,
    next_ticket: u64,
}

impl SeedRegistry {
    /// Numbers the entry at `place`, after the twins that were made before it. So it does not
    /// matter which of them runs or is saved first.
    fn number(&mut self, place: usize) -> u64 {
        let Entry { user, seed, .. } = self.entries[place];
        let shares_seed = |entry: &Entry| entry.user == user && entry.seed == seed;
        for earlier in 0..=place {
            if shares_seed(&self.entries[earlier]) && self.entries[earlier].number.is_none() {
                let is_taken = |number| {
                    self.entries
                        .iter()
                        .any(|entry| shares_seed(entry) && entry.number == Some(number))
                };
                self.entries[earlier].number = (0..=u64::MAX).find(|&number| !is_taken(number));
            }
        }
        self.entries[place].number.unwrap_or(0)
    }
}

/// One space's or engine's entry in its World's register.
#[derive(Default)]
pub(crate) struct SeedInstance {
    /// The register and the entry's ticket, until it retires.
    entry: Option<(Arc<Monitor<SeedRegistry>>, u64)>,
    number: Option<u64>,
}

impl SeedInstance {
    pub fn new(world: &World, user: SeedUser, seed: u64) -> Self {
        let ticket = world.shared.seed_instances.with(|register| {
            let ticket = register.next_ticket;
            register.next_ticket += 1;
            register.entries.push(Entry { ticket, user, seed, number: None });
            ticket
        });
        Self { entry: Some((Arc::clone(&world.shared.seed_instances), ticket)), number: None }
    }

    /// Its number, which stays the same from now on.
    #[inline]
    pub fn number(&mut self) -> u64 {
        if self.number.is_none() {
            self.number = self.in_register(SeedRegistry::number);
        }
        self.number.unwrap_or(0)
    }

    /// Takes on the seed and the number of a run that it continues. Without a number, it is
    /// numbered as if it had been made with this seed.
    pub fn resume(&mut self, seed: u64, number: Option<u64>) {
        self.number = number;
        self.in_register(|register, place| {
            let entry = &mut register.entries[place];
            (entry.seed, entry.number) = (seed, number);
        });
    }

    /// Leaves its number to others, because it will draw no more.
    pub fn retire(&mut self) {
        self.in_register(|register, place| register.entries.remove(place));
        self.entry = None;
    }

    #[cold]
    fn in_register<T>(&self, body: impl FnOnce(&mut SeedRegistry, usize) -> T) -> Option<T> {
        let (register, ticket) = self.entry.as_ref()?;
        register.with(|register| {
            let place = register.entries.iter().position(|entry| entry.ticket == *ticket)?;
            Some(body(register, place))
        })
    }
}

impl Drop for SeedInstance {
    fn drop(&mut self) {
        self.retire();
    }
}
