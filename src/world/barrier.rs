//! The barrier inside a step.

use super::watchdog::Task;
use super::{Origin, World};
use crate::sync::{BarrierError, Waiter};
use crate::{Error, ErrorKind, Result};
use std::cell::Cell;

thread_local! {
    /// What this thread has learnt from its waits at barriers.
    static WAITER: Cell<Waiter> = const { Cell::new(Waiter::yielding()) };
}

impl World {
    /// In a step: waits until every worker has called it, and then sees what each wrote before.
    ///
    /// A failure ends the wait at once, with an error that the step should pass on. It is a failure
    /// too if a worker leaves the step while others wait.
    pub fn barrier(&self) -> Result {
        let (state, pool) = (self.state(), &self.shared.pool);
        state.check_process()?;
        let is_in_step = match state.origin() {
            Origin::Worker(worker) => self.shared.watchdog.heartbeat(worker).is_in(Task::Step),
            _ => false,
        };
        if !is_in_step {
            return Err(Error::wrong_state("only the workers of a step can wait at a barrier"));
        }
        // Arrivals at a broken barrier are not counted, so that their count cannot overflow.
        if state.is_failing() {
            return Err(self.give_up(BarrierError::Broken));
        }
        let mut waiter = WAITER.get();
        waiter.allow_spinning(pool.fits());
        let has_left = || pool.has_anyone_finished_step();
        let met = state.barrier.wait(self.threads() as u32, &mut waiter, has_left);
        WAITER.set(waiter);
        met.map_err(|cause| self.give_up(cause))
    }

    #[cold]
    fn give_up(&self, cause: BarrierError) -> Error {
        if cause == BarrierError::PartyLeft && !self.state().is_failing() {
            self.fail(Error::wrong_state(
                "a worker has left the step while others wait at a barrier: \
                 every worker must call it equally often",
            ));
        }
        Error::new(ErrorKind::GaveUp, "gave up waiting at the barrier, because of a failure")
    }
}
