//! Makes a World stop at the same revision as those of other processes.

use super::state::State;
use std::sync::Arc;

/// While it lives, a request to stop is only a proposal. Its owner puts that to the other
/// processes, and then calls [`State::agree_to_stop`] on all of them at once.
pub(crate) struct SharedStops(Arc<State>);

impl SharedStops {
    pub fn new(world: &Arc<State>) -> Self {
        world.begin_sharing_stops();
        Self(Arc::clone(world))
    }
}

impl Drop for SharedStops {
    fn drop(&mut self) {
        self.0.end_sharing_stops();
    }
}
