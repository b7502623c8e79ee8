//! Messages that wait for the next revision.

use super::agent::Agent;
use super::memory::{Raw, bytes_of};
use super::parcels::{Parcel, Parcels};
use crate::Result;
use crate::fallible::try_push;

/// Fewer letters than this are sorted by comparison.
const FEW: usize = 32;
/// The most bits that one pass sorts by. With more, the places that it writes to leave the cache.
const DIGIT_BITS: u32 = 10;

#[derive(Clone, Copy)]
pub(super) struct Letter {
    pub to: Agent,
    pub from: Agent,
    pub message: Parcel,
    /// Which bag has the message.
    pub bag: usize,
}

#[derive(Default)]
pub(super) struct Mail {
    pub letters: Vec<Letter>,
    /// One for each lane, whose own parcels it was. So a message is copied only once.
    bags: Vec<Parcels>,
    scratch: Vec<Letter>,
}

impl Mail {
    /// Adds a letter between revisions.
    pub fn post(&mut self, from: Agent, to: Agent, message: &Raw) -> Result {
        let message = self.bag(0)?.push(message)?;
        try_push(&mut self.letters, Letter { to, from, message, bag: 0 })
    }

    pub fn bag(&mut self, number: usize) -> Result<&mut Parcels> {
        while self.bags.len() <= number {
            try_push(&mut self.bags, Parcels::default())?;
        }
        Ok(&mut self.bags[number])
    }

    #[inline]
    pub fn message(&self, letter: &Letter) -> &Raw {
        self.bags[letter.bag].get(letter.message)
    }

    /// Orders the letters by receiver, and then as they were posted. The slot is enough to go by,
    /// because all letters to its last agent were posted before any to the next.
    pub fn sort(&mut self) -> Result {
        let slot = |letter: &Letter| letter.to.slot();
        let Self { letters, scratch, .. } = self;
        if letters.len() < FEW {
            letters.sort_by_key(slot);
        }
        if letters.is_sorted_by_key(slot) {
            return Ok(());
        }
        scratch.try_reserve(letters.len().saturating_sub(scratch.len()))?;
        scratch.resize(letters.len(), letters[0]);
        let bits = letters.iter().map(slot).fold(1, |all, slot| all | slot).ilog2() + 1;
        let width = bits.div_ceil(bits.div_ceil(letters.len().ilog2().min(DIGIT_BITS)));
        let places = &mut [0; 1 << DIGIT_BITS][..1 << width];
        for shift in (0..bits).step_by(width as usize) {
            let digit = |letter: &Letter| (slot(letter) >> shift) as usize % (1 << width);
            places.fill(0);
            letters.iter().for_each(|letter| places[digit(letter)] += 1);
            places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
            for letter in &*letters {
                let place = &mut places[digit(letter)];
                scratch[*place] = *letter;
                *place += 1;
            }
            std::mem::swap(letters, scratch);
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.letters.clear();
        self.bags.iter_mut().for_each(Parcels::clear);
    }

    pub fn bytes(&self) -> usize {
        let bags: usize = self.bags.iter().map(Parcels::bytes).sum();
        bytes_of(&self.letters) + bytes_of(&self.scratch) + bags
    }
}
