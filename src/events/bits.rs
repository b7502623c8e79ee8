//! Sets of small numbers, whose cost follows their members and not their range.

use crate::Result;

/// The numbers of the set bits, from the lowest.
#[inline]
pub(super) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

/// A set of numbers below [`Self::RANGE`].
#[derive(Clone)]
pub(super) struct SmallSet {
    /// Which words are not zero.
    summary: u64,
    words: [u64; 64],
}

impl SmallSet {
    pub const RANGE: usize = 64 * 64;
    pub const EMPTY: Self = Self { summary: 0, words: [0; 64] };

    #[inline]
    pub fn insert(&mut self, number: usize) {
        self.insert_word(number / 64, 1 << (number % 64));
    }

    #[inline]
    pub fn insert_word(&mut self, word: usize, mask: u64) {
        self.words[word] |= mask;
        self.summary |= 1 << word;
    }

    #[inline]
    pub fn remove(&mut self, number: usize) {
        let word = &mut self.words[number / 64];
        *word &= !(1 << (number % 64));
        self.summary &= !(u64::from(*word == 0) << (number / 64));
    }

    /// Removes the lowest number, and gives it.
    #[inline]
    pub fn pop_first(&mut self) -> Option<usize> {
        let word = ones(self.summary).next()?;
        let bits = self.words[word];
        let rest = bits & bits.wrapping_sub(1);
        self.words[word] = rest;
        self.summary &= self.summary - u64::from(rest == 0);
        Some(word * 64 + bits.trailing_zeros() as usize)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        ones(self.summary).flat_map(|word| ones(self.words[word]).map(move |bit| word * 64 + bit))
    }

    #[inline]
    pub fn first(&self) -> Option<usize> {
        let word = ones(self.summary).next()?;
        Some(word * 64 + self.words[word].trailing_zeros() as usize)
    }
}

/// A set of numbers below a bound that can be raised.
#[derive(Default)]
pub(super) struct BitSet {
    /// Which parts are not empty.
    summary: Vec<u64>,
    parts: Vec<SmallSet>,
}

impl BitSet {
    /// Makes room for the numbers below `bound`.
    #[inline]
    pub fn cover(&mut self, bound: usize) -> Result {
        let parts = bound.div_ceil(SmallSet::RANGE);
        if parts > self.parts.len() {
            self.summary.try_reserve(parts.div_ceil(64) - self.summary.len())?;
            self.parts.try_reserve(parts - self.parts.len())?;
            self.summary.resize(parts.div_ceil(64), 0);
            self.parts.resize(parts, SmallSet::EMPTY);
        }
        Ok(())
    }

    /// False if the number was there already.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        let (word, mask) = (number / 64, 1 << (number % 64));
        let new = self.parts[word / 64].words[word % 64] & mask == 0;
        self.insert_word(word, mask);
        new
    }

    /// Adds `64 * word + bit` for each bit of `mask`, which is not zero.
    #[inline]
    pub fn insert_word(&mut self, word: usize, mask: u64) {
        let part = word / 64;
        self.parts[part].insert_word(word % 64, mask);
        self.summary[part / 64] |= 1 << (part % 64);
    }

    pub fn remove(&mut self, number: usize) {
        let part = number / SmallSet::RANGE;
        self.parts[part].remove(number % SmallSet::RANGE);
        self.summary[part / 64] &= !(u64::from(self.parts[part].summary == 0) << (part % 64));
    }

    #[inline]
    pub fn first(&self) -> Option<usize> {
        let top = self.summary.iter().position(|&word| word != 0)?;
        let part = top * 64 + self.summary[top].trailing_zeros() as usize;
        Some(part * SmallSet::RANGE + self.parts[part].first()?)
    }

    /// Empties the set, and gives each of its words as `(word, mask)`, from the lowest.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(usize, u64)) {
        for (top, summary) in self.summary.iter_mut().enumerate() {
            for number in ones(std::mem::take(summary)).map(|bit| top * 64 + bit) {
                let part = &mut self.parts[number];
                for word in ones(std::mem::take(&mut part.summary)) {
                    visit(number * 64 + word, std::mem::take(&mut part.words[word]));
                }
            }
        }
    }
}
