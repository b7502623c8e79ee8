//! Keeps the timing of threads out of what the host does to a space.
//!
//! The workers of a step, a loop or a revision reach the space in any order. Their messages are
//! sorted afterwards. A fresh id is given out at once, so it is refused where it would depend on
//! who came first.

use super::tick::Outbox;
use crate::fallible::{try_collect, try_push};
use crate::world::Caller;
use crate::{Error, Result};
use std::ops::Range;

#[derive(Default)]
pub(super) struct HostOrder {
    /// Who has the space now.
    caller: Caller,
    sendings: Vec<Sending>,
    spawning: Option<Spawning>,
}

/// Messages that one worker sent in a row.
struct Sending {
    phase: u64,
    /// The sender's place among those of the phase.
    place: usize,
    /// The numbers of the messages in the outbox.
    messages: Range<u32>,
}

/// The spawns of one step, loop or revision that can move the fresh ids.
#[derive(Clone, Copy)]
struct Spawning {
    phase: u64,
    /// The first fresh id when the phase began.
    first_fresh: u128,
    first_place: usize,
    has_other_places: bool,
    has_fresh_ids: bool,
}

impl HostOrder {
    #[inline]
    pub fn set_caller(&mut self, caller: Caller) {
        self.caller = caller;
    }

    #[inline]
    pub fn check_change(&self) -> Result {
        if matches!(self.caller, Caller::Cell) {
            return Err(Error::wrong_state(
                "a cell's callback cannot change another space, since the order would depend on \
                 the cells: do it in after_tick",
            ));
        }
        Ok(())
    }

    /// The caller's phase and its place among the workers of that, if other workers run beside it.
    #[inline]
    fn place_in_phase(&self) -> Option<(u64, usize)> {
        match self.caller {
            Caller::Step { phase, worker } => Some((phase, worker as usize)),
            Caller::Loop { phase, first_item } => Some((phase, first_item)),
            Caller::Alone | Caller::Cell => None,
        }
    }

    /// Checks a spawn with these ids, or else with fresh ones, which begin at `next_id`.
    #[inline]
    pub fn check_spawn(&mut self, ids: Option<&[u64]>, next_id: u128) -> Result {
        match self.place_in_phase() {
            Some((phase, place)) => self.check_spawn_in_phase(phase, place, ids, next_id),
            None => self.check_change(),
        }
    }

    fn check_spawn_in_phase(
        &mut self,
        phase: u64,
        place: usize,
        ids: Option<&[u64]>,
        next_id: u128,
    ) -> Result {
        let earlier = self.spawning.filter(|spawning| spawning.phase == phase);
        let mut spawning = earlier.unwrap_or(Spawning {
            phase,
            first_fresh: next_id,
            first_place: place,
            has_other_places: false,
            has_fresh_ids: false,
        });
        if ids.is_some_and(|ids| ids.iter().all(|&id| u128::from(id) < spawning.first_fresh)) {
            return Ok(());
        }
        spawning.has_other_places |= place != spawning.first_place;
        spawning.has_fresh_ids |= ids.is_none();
        if spawning.has_other_places && spawning.has_fresh_ids {
            return Err(Error::wrong_state(
                "whoever calls spawn_fresh must be the only one to spawn in its step, loop or \
                 revision, or the ids would follow the timing of threads: give ids of your own, \
                 or spawn in the serial phase or in after_tick",
            ));
        }
        self.spawning = Some(spawning);
        Ok(())
    }

    /// Notes that the caller has sent the messages with these numbers.
    #[inline]
    pub fn note_sent(&mut self, messages: Range<u32>) -> Result {
        let Some((phase, place)) = self.place_in_phase() else { return Ok(()) };
        if let Some(last) = self.sendings.last_mut()
            && (last.phase, last.place, last.messages.end) == (phase, place, messages.start)
        {
            last.messages.end = messages.end;
            return Ok(());
        }
        try_push(&mut self.sendings, Sending { phase, place, messages })
    }

    /// Puts the messages of each phase in the order of their senders. All others keep their places.
    pub fn sort(&mut self, outbox: &mut Outbox) -> Result {
        let key = |sending: &Sending| (sending.phase, sending.place, sending.messages.start);
        if !self.sendings.is_sorted_by_key(key) {
            let mut sorted = try_collect(self.sendings.iter())?;
            sorted.sort_unstable_by_key(|sending| key(sending));
            let places = self.sendings.iter().flat_map(|sending| sending.messages.clone());
            let messages = sorted.iter().flat_map(|sending| sending.messages.clone());
            let mut order = try_collect(0..outbox.count())?;
            places.zip(messages).for_each(|(place, message)| order[place as usize] = message);
            *outbox = outbox.select(&order)?;
        }
        self.sendings.clear();
        Ok(())
    }
}
