//! The notices that wait for the entities of one table.

use crate::Result;
use crate::checkpoint::{Sink, Source, refusal};
use crate::fallible::{make_room, refill};
use std::ops::Range;

/// A stored notice has this many bytes, and then its values if it has any.
pub(super) const NOTICE_BYTES: usize = 20;

/// Something that an entity will learn in its next pass.
pub(super) trait Notice: Copy + Send + Sync {
    fn row(&self) -> u32;
    fn in_row(self, row: u32) -> Self;
    /// Whether the shared fields of another entity come with it.
    fn has_values(&self) -> bool;
    /// All of it but the row, as it is stored.
    fn content(&self) -> (u64, u32);
    fn from_content(first: u64, second: u32) -> Option<Self>;
}

/// The notices of one entity follow each other. `width` is always the size of one notice's values.
pub(super) struct Sheet<T> {
    notices: Vec<T>,
    /// The id that each is for.
    entities: Vec<u64>,
    /// The values of one notice after another, with zeros for those that have none. It may end
    /// early, after the last that has some.
    values: Vec<u8>,
}

impl<T> Default for Sheet<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<T> Sheet<T> {
    pub const EMPTY: Self = Self { notices: Vec::new(), entities: Vec::new(), values: Vec::new() };
}

impl<T: Notice> Sheet<T> {
    #[inline]
    pub fn notices(&self) -> &[T] {
        &self.notices
    }

    #[inline]
    pub fn entities(&self) -> &[u64] {
        &self.entities
    }

    #[inline]
    pub fn values(&self, index: usize, width: usize) -> Option<&[u8]> {
        self.values.get(index * width..(index + 1) * width)
    }

    /// Empties it. It keeps its memory, unless that is much more than it has just needed.
    #[inline]
    pub fn clear(&mut self) {
        if self.notices.capacity() > 4 * self.notices.len().max(64) && !self.notices.is_empty() {
            *self = Self::EMPTY;
        }
        self.notices.clear();
        self.entities.clear();
        self.values.clear();
    }

    #[inline]
    pub fn push(&mut self, entity: u64, notice: T) -> Result {
        make_room(&mut self.notices, 1)?;
        make_room(&mut self.entities, 1)?;
        self.notices.push(notice);
        self.entities.push(entity);
        Ok(())
    }

    /// Adds notices that have no values yet.
    #[inline]
    pub fn extend(&mut self, notices: impl ExactSizeIterator<Item = (u64, T)> + Clone) -> Result {
        self.notices.try_reserve(notices.len())?;
        self.entities.try_reserve(notices.len())?;
        self.entities.extend(notices.clone().map(|(entity, _)| entity));
        self.notices.extend(notices.map(|(_, notice)| notice));
        Ok(())
    }

    /// The values of a notice, which are zeros until they are written.
    #[inline]
    pub fn values_mut(&mut self, index: usize, width: usize) -> Result<&mut [u8]> {
        if self.values.len() < (index + 1) * width {
            let more = self.notices.len() * width - self.values.len();
            make_room(&mut self.values, more)?;
            self.values.resize(self.notices.len() * width, 0);
        }
        Ok(&mut self.values[index * width..(index + 1) * width])
    }

    /// Where the notices of each entity are.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (u64, Range<usize>)> {
        let mut end = 0;
        self.entities.chunk_by(|one, other| one == other).map(move |run| {
            end += run.len();
            (run[0], end - run.len()..end)
        })
    }

    /// Whether every notice names the row that its entity has among these ids.
    pub fn matches(&self, ids: &[u64]) -> bool {
        let mut notices = self.notices.iter().zip(&self.entities);
        notices.all(|(notice, entity)| ids.get(notice.row() as usize) == Some(entity))
    }

    /// Adds copies of one entity's notices, which begin at `first` in another sheet.
    #[inline]
    pub fn copy_run(&mut self, from: &Self, first: usize, row: u32, width: usize) -> Result {
        let entity = from.entities[first];
        for index in (first..from.entities.len()).take_while(|&it| from.entities[it] == entity) {
            let notice = from.notices[index];
            self.push(entity, notice.in_row(row))?;
            if let Some(values) = from.values(index, width).filter(|_| notice.has_values()) {
                self.values_mut(self.notices.len() - 1, width)?.copy_from_slice(values);
            }
        }
        Ok(())
    }

    /// Sorts notices that have no values by row, and then by content. `ids` are the table's.
    pub fn sort(&mut self, ids: &[u64]) {
        self.notices.sort_unstable_by_key(|notice| notice.row());
        for of_one_row in self.notices.chunk_by_mut(|one, other| one.row() == other.row()) {
            of_one_row.sort_unstable_by_key(T::content);
        }
        for (entity, notice) in self.entities.iter_mut().zip(&self.notices) {
            *entity = ids[notice.row() as usize];
        }
    }

    /// Stores one notice, for a checkpoint, a hash or another rank.
    pub fn put(&self, sink: &mut impl Sink, index: usize, width: usize) {
        let notice = self.notices[index];
        let (first, second) = notice.content();
        sink.put_u64(self.entities[index]);
        sink.put_u64(first);
        sink.put_u32(second);
        if notice.has_values() {
            sink.put(self.values(index, width).unwrap_or_default());
        }
    }

    /// Adds a stored notice, whose row is not known.
    pub fn get(&mut self, source: &mut impl Source, width: usize) -> Result {
        let (entity, notice) = get_notice::<T>(source)?;
        self.push(entity, notice.in_row(u32::MAX))?;
        if notice.has_values() {
            source.fill(self.values_mut(self.notices.len() - 1, width)?)?;
        }
        Ok(())
    }
}

/// See [`NoticeList::read_start`](super::notices::NoticeList::read_start).
pub(super) fn read_start<T: Notice>(
    source: &mut impl Source,
    bytes: &mut Vec<u8>,
) -> Result<(u64, bool)> {
    refill(bytes, NOTICE_BYTES)?;
    source.fill(bytes)?;
    get_notice::<T>(&mut &bytes[..]).map(|(entity, notice)| (entity, notice.has_values()))
}

fn get_notice<T: Notice>(source: &mut impl Source) -> Result<(u64, T)> {
    let entity = source.u64()?;
    let notice = T::from_content(source.u64()?, source.u32()?);
    Ok((entity, notice.ok_or_else(|| refusal("it is malformed: in the outcome of a claim"))?))
}
