//! What every phase of a tick works with.

use super::stats::{Counters, Stats};
use crate::cluster::Communicator;
use crate::world::Driver;

pub(crate) struct TickContext<'a> {
    pub driver: &'a Driver<'a>,
    pub communicator: &'a mut Communicator,
    pub counters: &'a mut Counters,
    /// Whether a stop request may leave this tick undone.
    pub may_stop: bool,
}

impl TickContext<'_> {
    /// The number of this tick.
    pub fn tick(&self) -> u64 {
        self.counters.common().ticks
    }

    /// The counters that are the same on all ranks.
    pub fn stats(&mut self) -> &mut Stats {
        self.counters.common_mut()
    }
}
