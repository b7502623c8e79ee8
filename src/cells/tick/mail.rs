//! Messages: sent in one tick, and delivered in the next in order of (source, sequence).

use super::region::Regions;
use crate::Result;
use crate::cells::Point;
use crate::cells::geometry::Geometry;
use crate::cells::live_cell::LiveCell;
use crate::error::require;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_MESSAGES: usize = i32::MAX as usize;
const NONE: u32 = u32::MAX;

/// Who gets a message. A region is judged by the positions at the start of the next tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Address {
    /// The entity with this id, wherever it is.
    Entity(u64),
    /// Everything at most `radius` from `centre`.
    #[allow(missing_docs)]
    Ball { centre: Point, radius: f64 },
    /// Everything from `min` up to but not including `max`. The corners may be infinite.
    #[allow(missing_docs)]
    Box { min: Point, max: Point },
}

/// A message as its receiver sees it.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    /// The receiver's row in its cell.
    pub row: usize,
    /// The sender's id, or `None` for the host.
    pub source: Option<u64>,
    /// The content, aligned to 8 bytes.
    pub data: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct Letter {
    source: Option<u64>,
    /// An id, or an index into the regions.
    to: std::result::Result<u64, u32>,
    /// In words.
    start: usize,
    bytes: u32,
}

/// Messages in the order in which they were sent.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Outbox {
    letters: Vec<Letter>,
    regions: Vec<Address>,
    words: Vec<u64>,
}

impl Address {
    fn check(self) -> Result {
        let valid = match self {
            Self::Entity(_) => true,
            Self::Ball { centre, radius } => radius >= 0.0 && centre.iter().all(|c| c.is_finite()),
            Self::Box { min, max } => (0..3).all(|axis| min[axis] <= max[axis]),
        };
        require!(valid, "{self:?} is not a region");
        Ok(())
    }
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    /// The number and the receiver of each message to an id.
    pub fn addressees(&self) -> impl Iterator<Item = (u32, u64)> {
        (0..).zip(&self.letters).filter_map(|(number, letter)| Some((number, letter.to.ok()?)))
    }

    /// The region and the number of each other message.
    pub(super) fn regions(&self) -> impl Iterator<Item = (Address, u32)> {
        let numbered = self.letters.iter().zip(0..);
        numbered
            .filter_map(|(letter, number)| Some((self.regions[letter.to.err()? as usize], number)))
    }

    /// Each message's source, address and content.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = (Option<u64>, Address, &[u8])> {
        self.letters.iter().map(|letter| {
            let to = letter.to.map_or_else(|region| self.regions[region as usize], Address::Entity);
            (letter.source, to, self.data(letter))
        })
    }

    /// Copies of some messages.
    pub(super) fn select(&self, numbers: &[u32]) -> Result<Self> {
        let mut selection = Self::default();
        for letter in numbers.iter().map(|&number| &self.letters[number as usize]) {
            let to = letter.to.map_or_else(|region| self.regions[region as usize], Address::Entity);
            selection.send(letter.source, to, self.data(letter))?;
        }
        Ok(selection)
    }

    fn data(&self, letter: &Letter) -> &[u8] {
        &bytemuck::cast_slice(&self.words[letter.start..])[..letter.bytes as usize]
    }

    pub fn send(&mut self, source: Option<u64>, to: Address, data: &[u8]) -> Result {
        to.check()?;
        let (bytes, start) = (data.len(), self.words.len());
        require!(
            bytes <= MAX_MESSAGE_BYTES,
            "a message has {bytes} bytes, but the limit is {MAX_MESSAGE_BYTES}"
        );
        self.letters.try_reserve(1)?;
        self.words.try_reserve(bytes.div_ceil(8))?;
        let to = match to {
            Address::Entity(id) => Ok(id),
            region => {
                self.regions.try_reserve(1)?;
                self.regions.push(region);
                Err(self.regions.len() as u32 - 1)
            }
        };
        self.words.resize(start + bytes.div_ceil(8), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes].copy_from_slice(data);
        self.letters.push(Letter { source, to, start, bytes: bytes as u32 });
        Ok(())
    }

    /// Takes over the messages of `other`.
    pub fn absorb(&mut self, other: &mut Self) -> Result {
        let count = self.letters.len() + other.letters.len();
        require!(count <= MAX_MESSAGES, "a tick can send only {MAX_MESSAGES} messages");
        self.letters.try_reserve(other.letters.len())?;
        self.words.try_reserve(other.words.len())?;
        self.regions.try_reserve(other.regions.len())?;
        let (words, regions) = (self.words.len(), self.regions.len() as u32);
        self.letters.extend(other.letters.drain(..).map(|letter| Letter {
            to: letter.to.map_err(|region| region + regions),
            start: letter.start + words,
            ..letter
        }));
        self.words.append(&mut other.words);
        self.regions.append(&mut other.regions);
        Ok(())
    }
}

/// The messages that are due in one tick.
pub(crate) struct Post {
    outbox: Outbox,
    /// For each id, one of its letters. Each letter names another to the same id.
    first: FxHashMap<u64, u32>,
    next: Vec<u32>,
    regions: Regions,
    geometry: Geometry,
}

impl Post {
    /// `None` if there is nothing to deliver.
    pub fn new(outbox: Outbox, geometry: Geometry) -> Result<Option<Self>> {
        let Outbox { letters, regions, .. } = &outbox;
        if letters.is_empty() {
            return Ok(None);
        }
        let (mut first, mut next) = (FxHashMap::default(), Vec::new());
        first.try_reserve(letters.len() - regions.len())?;
        next.try_reserve_exact(letters.len())?;
        let numbered = || letters.iter().map(|letter| letter.to).zip(0..);
        next.extend(
            numbered().map(|(to, n)| to.ok().and_then(|id| first.insert(id, n)).unwrap_or(NONE)),
        );
        let regions = Regions::new(&geometry, outbox.regions());
        Ok(Some(Self { outbox, first, next, regions, geometry }))
    }

    /// A cell's messages, ordered by row, and how many of them were to an id. With `in_bounds`,
    /// every entity is known to be inside the cell.
    pub fn deliver(&self, cell: &LiveCell, in_bounds: bool) -> Result<(Vec<Message<'_>>, usize)> {
        let letters = &self.outbox.letters;
        let in_reach = !self.regions.is_empty()
            && (!in_bounds || self.regions.touching(cell.bounds()).next().is_some());
        let (mut inbox, mut addressed, mut found) = (Vec::new(), 0, Vec::new());
        let mut finder = self.regions.finder(&self.geometry, &cell.table);
        for (row, id) in cell.table.ids().iter().enumerate() {
            let chain =
                |&letter: &u32| Some(self.next[letter as usize]).filter(|&next| next != NONE);
            found.extend(std::iter::successors(self.first.get(id).copied(), chain));
            addressed += found.len();
            if in_reach {
                finder.find(row, &mut found);
            }
            // One source's letters are numbered in the order in which it sent them.
            found.sort_unstable_by_key(|&letter| (letters[letter as usize].source, letter));
            found.dedup();
            inbox.try_reserve(found.len())?;
            inbox.extend(found.drain(..).map(|letter| {
                let letter = &letters[letter as usize];
                Message { row, source: letter.source, data: self.outbox.data(letter) }
            }));
        }
        Ok((inbox, addressed))
    }
}
