//! A few hundred messages, packed tightly. An outbox grows by a page at a time, so making room
//! copies at most one page, and leaves little to spare.

use super::message::{Address, Message};
use crate::Result;
use crate::error::require;
use crate::fallible::{deserialize_list, make_room};
use serde::{Deserialize, Serialize};

/// A page holds up to this many messages.
pub(super) const PAGE: usize = 256;
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// A new page makes room for no more words than this before it needs them.
const MOST_WORDS_AHEAD: usize = 16 * PAGE;

/// All of a message but its content.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Envelope {
    /// The low half of the sender's id.
    source: u32,
    /// The low half of the receiver's id, or an index into the page's regions.
    to: u32,
    /// The lowest bits are the flags. The others give the byte of the page's words at which the
    /// content ends. A message begins at the first whole word after the end of the one before.
    details: u32,
}

impl Envelope {
    const FROM_HOST: u32 = 1;
    const TO_REGION: u32 = 2;
    /// A word before the content holds the high halves of the two ids. Without it, both are 0.
    const HAS_HIGH_HALVES: u32 = 4;
    const END_SHIFT: u32 = 3;

    #[inline]
    fn has(self, flag: u32) -> bool {
        self.details & flag != 0
    }

    #[inline]
    fn end(self) -> usize {
        (self.details >> Self::END_SHIFT) as usize
    }
}

const _: () = assert!(PAGE * (MAX_MESSAGE_BYTES + 8) < 1 << (u32::BITS - Envelope::END_SHIFT));

/// Messages in the order in which they were sent. Each is known by its place in that order.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Page {
    #[serde(deserialize_with = "deserialize_list")]
    envelopes: Vec<Envelope>,
    #[serde(deserialize_with = "deserialize_list")]
    regions: Vec<Address>,
    #[serde(deserialize_with = "deserialize_list")]
    words: Vec<u64>,
}

impl Page {
    /// An empty page with room for messages like this one's.
    pub(super) fn successor(&self) -> Result<Self> {
        let mut page = Self::default();
        page.envelopes.try_reserve_exact(self.envelopes.len())?;
        page.regions.try_reserve_exact(self.regions.len())?;
        page.words.try_reserve_exact(self.words.len().min(MOST_WORDS_AHEAD))?;
        Ok(page)
    }

    /// Drops all messages. It keeps room for at most twice their regions and their content.
    pub(super) fn emptied(mut self) -> Self {
        self.regions.shrink_to(2 * self.regions.len());
        self.words.shrink_to(2 * self.words.len());
        self.truncate(0);
        self
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.envelopes.len()
    }

    pub(super) fn count_to_ids(&self) -> usize {
        self.envelopes.len() - self.regions.len()
    }

    /// Keeps only the first `len` messages.
    pub(super) fn truncate(&mut self, len: usize) {
        if let Some(first_region) =
            self.envelopes[len..].iter().find(|it| it.has(Envelope::TO_REGION))
        {
            self.regions.truncate(first_region.to as usize);
        }
        self.words.truncate(self.first_word_of(len));
        self.envelopes.truncate(len);
    }

    /// Adds a message to a page that is not full. After an error the page is as it was.
    #[inline]
    pub(super) fn push(&mut self, source: Option<u64>, to: Address, data: &[u8]) -> Result {
        let bytes = data.len();
        require!(
            bytes <= MAX_MESSAGE_BYTES,
            "a message has {bytes} bytes, but the limit is {MAX_MESSAGE_BYTES}"
        );
        let mut flags = if source.is_none() { Envelope::FROM_HOST } else { 0 };
        let source = source.unwrap_or(0);
        let to_number = if let Address::Entity(id) = to { id } else { self.regions.len() as u64 };
        let high_halves = (source >> 32) | (to_number >> 32 << 32);
        make_room(&mut self.envelopes, 1)?;
        make_room(&mut self.words, usize::from(high_halves != 0) + bytes.div_ceil(8))?;
        if !matches!(to, Address::Entity(_)) {
            to.check()?;
            make_room(&mut self.regions, 1)?;
            self.regions.push(to);
            flags |= Envelope::TO_REGION;
        }
        if high_halves != 0 {
            self.words.push(high_halves);
            flags |= Envelope::HAS_HIGH_HALVES;
        }
        let end = (8 * self.words.len() + bytes) as u32;
        let (words, rest) = data.as_chunks();
        self.words.extend(words.iter().map(|&word| u64::from_ne_bytes(word)));
        if !rest.is_empty() {
            let mut word = [0; 8];
            word[..rest.len()].copy_from_slice(rest);
            self.words.push(u64::from_ne_bytes(word));
        }
        let details = end << Envelope::END_SHIFT | flags;
        self.envelopes.push(Envelope { source: source as u32, to: to_number as u32, details });
        Ok(())
    }

    /// The id that sent a message, or `None` for the host.
    #[inline]
    pub(super) fn source_of(&self, place: usize) -> Option<u64> {
        let envelope = self.envelopes[place];
        let id = self.high_halves_of(place) << 32 | u64::from(envelope.source);
        (!envelope.has(Envelope::FROM_HOST)).then_some(id)
    }

    /// The id that a message is to, or `None` for a region.
    #[inline]
    pub(super) fn addressee_of(&self, place: usize) -> Option<u64> {
        let envelope = self.envelopes[place];
        let id = (self.high_halves_of(place) >> 32 << 32) | u64::from(envelope.to);
        (!envelope.has(Envelope::TO_REGION)).then_some(id)
    }

    pub(super) fn address_of(&self, place: usize) -> Address {
        let region = || self.regions[self.envelopes[place].to as usize];
        self.addressee_of(place).map_or_else(region, Address::Entity)
    }

    /// The place and the region of each message to a region.
    pub(super) fn regions(&self) -> impl Iterator<Item = (usize, Address)> {
        let places =
            (0..self.len()).filter(|&place| self.envelopes[place].has(Envelope::TO_REGION));
        self.regions.iter().zip(places).map(|(&region, place)| (place, region))
    }

    #[inline]
    pub(super) fn data_of(&self, place: usize) -> &[u8] {
        let envelope = self.envelopes[place];
        let first_word =
            self.first_word_of(place) + usize::from(envelope.has(Envelope::HAS_HIGH_HALVES));
        &bytemuck::cast_slice(&self.words)[8 * first_word..envelope.end()]
    }

    /// A message as the entity in a row sees it.
    #[inline]
    pub(super) fn open(&self, place: usize, row: usize) -> Message<'_> {
        Message { row, source: self.source_of(place), data: self.data_of(place) }
    }

    /// The upper 32 bits of a message's two ids. The sender's are in the low half of the result.
    #[inline]
    fn high_halves_of(&self, place: usize) -> u64 {
        if self.envelopes[place].has(Envelope::HAS_HIGH_HALVES) {
            self.words[self.first_word_of(place)]
        } else {
            0
        }
    }

    #[inline]
    fn first_word_of(&self, place: usize) -> usize {
        place.checked_sub(1).map_or(0, |before| self.envelopes[before].end().div_ceil(8))
    }
}
