//! Messages that wait for the next revision.

use super::agents::Agent;
use super::memory::{Parcel, Parcels, Raw, bytes_of, try_push};
use crate::Result;

pub(super) struct Letter {
    pub to: Agent,
    pub from: Agent,
    pub message: Parcel,
}

#[derive(Default)]
pub(super) struct Mail {
    pub letters: Vec<Letter>,
    pub parcels: Parcels,
}

impl Mail {
    #[inline]
    pub fn post(&mut self, from: Agent, to: Agent, message: &Raw) -> Result {
        let message = self.parcels.push(message)?;
        try_push(&mut self.letters, Letter { to, from, message })
    }

    /// Orders the letters by receiver, and then as they were posted.
    pub fn sort(&mut self) {
        self.letters.sort_unstable_by_key(|letter| (letter.to, letter.message));
    }

    pub fn clear(&mut self) {
        self.letters.clear();
        self.parcels.clear();
    }

    pub fn bytes(&self) -> usize {
        bytes_of(&self.letters) + self.parcels.bytes()
    }
}
