//! The effects that have been made so far in a pass.

use super::births::Births;
use super::discarded::DiscardedObjects;
use super::link_changes::LinkChanges;
use super::outbox::Outbox;
use super::totals::RunningTotals;
use crate::Result;
use crate::output::Emitted;

/// Each worker fills one, and all of them are then joined into one.
#[derive(Default)]
pub(crate) struct EffectBuffer {
    pub outbox: Outbox,
    pub totals: RunningTotals,
    pub births: Births,
    pub discarded: DiscardedObjects,
    pub link_changes: LinkChanges,
    pub records: Emitted,
}

impl EffectBuffer {
    /// Takes over what `other` holds, and leaves it empty.
    pub fn absorb(&mut self, other: &mut Self) -> Result {
        self.births.absorb(&mut other.births)?;
        self.outbox.absorb(&mut other.outbox)?;
        self.discarded.absorb(&mut other.discarded)?;
        self.link_changes.absorb(&mut other.link_changes)?;
        self.records.absorb(&mut other.records)?;
        self.totals.absorb(&mut other.totals)
    }
}
