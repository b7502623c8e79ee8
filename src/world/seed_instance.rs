//! One cell space or event engine among those of a World that have the same seed.

use super::interface::World;
use super::seed_registry::{EntryId, SeedRegistry, SeedUser};
use std::sync::Arc;

/// Holds an entry in the [`SeedRegistry`] of a World, which it may outlive.
#[derive(Default)]
pub(crate) struct SeedInstance {
    /// There is none once it has retired.
    entry: Option<(Arc<SeedRegistry>, EntryId)>,
    number: Option<u64>,
}

impl SeedInstance {
    pub fn new(world: &World, user: SeedUser, seed: u64) -> Self {
        let registry = Arc::clone(world.seeds());
        let id = registry.add(user, seed);
        Self { entry: Some((registry, id)), number: None }
    }

    /// Its instance number, which stays the same from now on.
    #[inline]
    pub fn number(&mut self) -> u64 {
        if self.number.is_none()
            && let Some((registry, id)) = &self.entry
        {
            self.number = Some(registry.number(*id));
        }
        self.number.unwrap_or(0)
    }

    /// Takes on the seed and the number of a run that it continues. Without a number, it is
    /// numbered as if it had been made with this seed.
    pub fn resume(&mut self, seed: u64, number: Option<u64>) {
        self.number = number;
        if let Some((registry, id)) = &self.entry {
            registry.change(*id, seed, number);
        }
    }

    /// Leaves its number to others, because it will draw no more.
    pub fn retire(&mut self) {
        if let Some((registry, id)) = self.entry.take() {
            registry.remove(id);
        }
    }
}

impl Drop for SeedInstance {
    fn drop(&mut self) {
        self.retire();
    }
}
