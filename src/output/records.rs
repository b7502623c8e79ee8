//! Records, which passes and events emit for a recording.

use super::builder::TableBuilder;
use super::shape::{Input, Shape};
use super::table::Table;
use crate::checkpoint::{Declaration, Described, HOW_TO_DECLARE};
use crate::error::require;
use crate::fallible::{make_room, try_collect, try_extend_from_slice, try_sort_by};
use crate::{Error, Result};
use bytemuck::{Pod, Zeroable};

const MAX_RECORD_TYPES: usize = 64;
const MAX_RECORD_BYTES: usize = 1 << 20;

/// What all records of one table have in common. A type is known by its place in the list.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordType {
    /// It is unique, and ends in braces that declare the type.
    pub name: String,
    /// The size of one record.
    pub size: usize,
}

impl RecordType {
    /// Records that are each one `T`.
    pub fn of<T: Described>(name: &str) -> Self {
        Self { name: format!("{name} {{{}}}", T::description()), size: size_of::<T>() }
    }

    pub(crate) fn declaration(&self) -> Declaration {
        Declaration::from_name(&self.name, self.size)
    }

    fn stride(&self) -> usize {
        size_of::<Stamp>() + self.size
    }
}

pub(crate) fn check_record_types(types: &[RecordType]) -> Result {
    let count = types.len();
    require!(
        count <= MAX_RECORD_TYPES,
        "there are {count} types of record, but the limit is {MAX_RECORD_TYPES}"
    );
    let declarations = Vec::from_iter(types.iter().map(RecordType::declaration));
    for (number, (record_type, declaration)) in types.iter().zip(&declarations).enumerate() {
        let (name, size) = (declaration.name(), record_type.size);
        require!(
            size <= MAX_RECORD_BYTES,
            "a record {name:?} has {size} bytes, but the limit is {MAX_RECORD_BYTES}"
        );
        if let Some(reason) = declaration.why_unknown() {
            let message =
                format!("a table cannot hold records {name:?}: {reason}. {HOW_TO_DECLARE}");
            return Err(Error::invalid(message));
        }
        // Each name becomes that of a folder, and some systems ignore the case of those.
        let is_alike = |earlier: &Declaration| earlier.name().to_lowercase() == name.to_lowercase();
        require!(
            !declarations[..number].iter().any(is_alike),
            "two types of record are named {name:?}"
        );
    }
    Ok(())
}

/// When a record was emitted, and by whom. Records are put in the order of their stamps. Those with
/// equal stamps come from one callback after another on one worker, and stay in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Stamp {
    pub time: u64,
    /// It orders the parts of one tick or revision.
    pub phase: u64,
    pub emitter: u64,
}

/// Records that have yet to be written. For each type it has the bytes of each stamp and its content.
#[derive(Clone, Default)]
pub(crate) struct Emitted(Vec<Vec<u8>>);

impl Emitted {
    /// Adds one record for each stamp, or none. `contents` has them end to end.
    pub fn push(
        &mut self,
        (types, number): (&[RecordType], usize),
        stamps: impl ExactSizeIterator<Item = Stamp>,
        contents: &[u8],
    ) -> Result {
        let count = types.len();
        require!(number < count, "there is no type of record {number}: there are {count}");
        let (size, needed) = (types[number].size, stamps.len().saturating_mul(types[number].size));
        let given = contents.len();
        require!(given == needed, "the records must take {needed} bytes, and not {given}");
        let list = self.list(number);
        make_room(list, stamps.len().saturating_mul(types[number].stride()))?;
        for (record, stamp) in stamps.enumerate() {
            list.extend_from_slice(bytemuck::bytes_of(&stamp));
            list.extend_from_slice(&contents[record * size..][..size]);
        }
        Ok(())
    }

    fn list(&mut self, number: usize) -> &mut Vec<u8> {
        if self.0.len() <= number {
            self.0.resize_with(number + 1, Vec::new);
        }
        &mut self.0[number]
    }

    /// Takes over what `other` holds, and leaves it its memory.
    #[inline]
    pub fn absorb(&mut self, other: &mut Self) -> Result {
        for (number, list) in other.0.iter_mut().enumerate() {
            self.append(number, list)?;
            list.clear();
        }
        Ok(())
    }

    /// Takes out the records of one type, as bytes.
    pub fn take(&mut self, number: usize) -> Vec<u8> {
        std::mem::take(self.list(number))
    }

    /// Adds what [`Self::take`] has given.
    pub fn append(&mut self, number: usize, bytes: &[u8]) -> Result {
        try_extend_from_slice(self.list(number), bytes)
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// Takes out the records of one type, as a table. Its first columns are the inputs `own`, each
    /// of 8 bytes, whose values `of_stamp` gives.
    pub fn take_table<const N: usize>(
        &mut self,
        (types, number): (&[RecordType], usize),
        own: [Input; N],
        of_stamp: impl Fn(Stamp) -> [u64; N],
    ) -> Result<Table> {
        let (bytes, record_type) = (self.take(number), &types[number]);
        let stride = record_type.stride();
        let stamp = |record: &[u8]| bytemuck::pod_read_unaligned(&record[..size_of::<Stamp>()]);
        let stamps: Vec<Stamp> = try_collect(bytes.chunks_exact(stride).map(stamp))?;
        let rows = 0..stamps.len();
        let mut order = try_collect(rows.clone())?;
        try_sort_by(&mut order, |&a, &b| stamps[a].cmp(&stamps[b]))?;
        let mut keys = try_collect(rows.clone().map(|_| 0))?;
        order.into_iter().zip(0..).for_each(|(row, place)| keys[row] = place);

        let content = Input::declared(&record_type.declaration(), record_type.size).unnamed();
        let shape = Shape::new(own.into(), vec![content], &[]);
        let mut builder = TableBuilder::new(&shape, &keys)?;
        for input in 0..N {
            let values = try_collect(stamps.iter().map(|&stamp| of_stamp(stamp)[input]))?;
            builder.put(input, rows.clone(), bytemuck::cast_slice(&values), size_of::<u64>());
        }
        builder.put(N, rows, bytes.get(size_of::<Stamp>()..).unwrap_or_default(), stride);
        Ok(builder.finish())
    }
}
