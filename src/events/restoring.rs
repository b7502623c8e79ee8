//! A restore in two steps, so that a checkpoint of several parts is taken whole or not at all.

use super::engine::SavedState;
use super::locked::LockedEngine;
use crate::checkpoint::{Reader, Resume};
use crate::{Error, Result};
use scopeguard::ScopeGuard;

/// An engine that has been given the agents of a checkpoint. It loses them again unless this is kept.
pub(crate) struct RestoredEvents<'a> {
    engine: &'a LockedEngine,
    resume: Resume,
    /// [`Self::keep`] takes it.
    saved: Option<SavedState>,
}

impl<'a> RestoredEvents<'a> {
    /// Reads the next engine of a checkpoint into this one, which must be new.
    pub(super) fn read(
        engine: &'a LockedEngine,
        reader: &mut Reader,
        resume: Resume,
    ) -> Result<Self> {
        let saved = engine.with_user_code(|engine| {
            if engine.agents().slot_bound() > 0 {
                return Err(Error::wrong_state(
                    "the event engine must be new, and never have had an agent",
                ));
            }
            let mut engine = scopeguard::guard(engine, |engine| engine.clear_agents());
            let saved = engine.fill(reader)?;
            ScopeGuard::into_inner(engine);
            Ok(saved)
        })?;
        Ok(Self { engine, resume, saved: Some(saved) })
    }

    pub fn keep(mut self) -> Result {
        let Some(saved) = self.saved.take() else { return Ok(()) };
        self.engine.read(|engine| {
            engine.resume(saved, self.resume, self.engine.world());
            Ok(())
        })
    }
}

impl Drop for RestoredEvents<'_> {
    fn drop(&mut self) {
        if self.saved.is_some() {
            // This thread has just had the engine, so only a World that has failed can refuse it.
            let _ = self.engine.with_user_code(|engine| {
                engine.clear_agents();
                Ok(())
            });
        }
    }
}
