//! The columns of a set of entities.

use super::{Column, ColumnLease, Schema, Values};
use crate::cells::Point;
use crate::{Error, ErrorKind, Result};

/// The most entities in a process, periodic images included.
pub const MAX_ENTITIES: usize = i32::MAX as usize;

const IDS: usize = 0;
const SLOTS: usize = 1;
const POSITION: usize = 2;
const ANCHOR: usize = 5;
const FIELDS: usize = 8;

pub(crate) fn check_entity_count(count: usize) -> Result {
    if count <= MAX_ENTITIES {
        return Ok(());
    }
    let message = format!("{count} entities are too many: the limit is {MAX_ENTITIES}");
    Err(Error::new(ErrorKind::OutOfResources, message))
}

/// One row of some columns of coordinates. In 2D the last column is empty.
#[inline(always)]
pub(crate) fn point_at([x, y, z]: [&[f64]; 3], row: usize) -> Point {
    [x[row], y[row], z.get(row).copied().unwrap_or(0.0)]
}

/// Every table of a space has its columns at the same places. Those that it lacks have width 0.
pub(crate) struct Table {
    columns: Box<[Column]>,
    len: usize,
}

/// A table whose positions and fields can be written while its ids and slots are read.
pub(crate) struct Columns<'a> {
    pub ids: &'a [u64],
    pub slots: &'a mut [u32],
    pub position: [&'a mut [f64]; 3],
    pub fields: &'a mut [Column],
}

impl Table {
    /// The first of the [`Self::columns`] that a tick can change.
    pub const FIRST_CHANGING: usize = POSITION;

    pub fn new(schema: &Schema) -> Self {
        Self::with(schema, schema.indexed, schema.carries_anchors, |_| true)
    }

    /// A table with only what neighbours may read. The model does not see its last `spare_rows`.
    pub fn for_ghosts(schema: &Schema, spare_rows: u8) -> Self {
        let mut table = Self::with(schema, false, false, |field| field.shared);
        table.columns.iter_mut().for_each(|column| column.spare_rows = spare_rows);
        table
    }

    fn with(
        schema: &Schema,
        slots: bool,
        anchors: bool,
        keep: impl Fn(&super::Field) -> bool,
    ) -> Self {
        let position = [8, 8, 8 * usize::from(schema.dimensions == 3)];
        let anchor = position.map(|width| width * usize::from(anchors));
        let fixed = [8, 4 * usize::from(slots)].into_iter().chain(position).chain(anchor);
        let fields = schema
            .fields
            .iter()
            .map(|field| Column::for_field(field.bytes() * usize::from(keep(field)), field.scalar));
        Self { columns: fixed.map(Column::new).chain(fields).collect(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn ids(&self) -> &[u64] {
        self.columns[IDS].values()
    }

    /// Each entity's place among the ghosts.
    #[inline]
    pub fn slots(&self) -> &[u32] {
        self.columns[SLOTS].values()
    }

    /// In 2D the last is empty.
    #[inline]
    pub fn position(&self) -> [&[f64]; 3] {
        let [_, _, x, y, z, ..] = &*self.columns else { unreachable!() };
        [x.values(), y.values(), z.values()]
    }

    pub fn fields(&self) -> &[Column] {
        &self.columns[FIELDS..]
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Which axis of the position one of the [`Self::columns`] holds.
    pub fn axis_of_column(column: usize) -> Option<usize> {
        (POSITION..ANCHOR).contains(&column).then(|| column - POSITION)
    }

    pub fn columns_mut(&mut self) -> &mut [Column] {
        &mut self.columns
    }

    /// The columns that a tick can change.
    pub fn changing_columns(&self) -> &[Column] {
        &self.columns[POSITION..]
    }

    pub fn changing_columns_mut(&mut self) -> &mut [Column] {
        &mut self.columns[POSITION..]
    }

    /// Gives each entity the anchor that is at its slot.
    pub fn carry_anchors(&mut self, anchors: [&[f64]; 3]) -> Result {
        for (axis, anchors) in anchors.into_iter().enumerate() {
            let mut column = Column::new(self.columns[POSITION + axis].width());
            column.reserve(self.len)?;
            column.set_len(self.len);
            let places = column.values_mut::<f64>().iter_mut().zip(self.slots());
            places.for_each(|(place, &slot)| *place = anchors[slot as usize]);
            self.columns[ANCHOR + axis] = column;
        }
        Ok(())
    }

    pub fn swap_anchors_and_positions(&mut self) {
        (0..3).for_each(|axis| self.columns.swap(POSITION + axis, ANCHOR + axis));
    }

    pub fn drop_anchors(&mut self) {
        for column in &mut self.columns[ANCHOR..FIELDS] {
            *column = Column::new(0);
            column.set_len(self.len);
        }
    }

    /// Adds the table to `bytes`, for a rank that has the same columns.
    pub fn pack(&self, bytes: &mut Vec<u8>) -> Result {
        bytes.try_reserve(8 + self.len * self.columns.iter().map(Column::width).sum::<usize>())?;
        bytes.extend_from_slice(&(self.len as u64).to_ne_bytes());
        self.columns.iter().for_each(|column| bytes.extend_from_slice(column.values()));
        Ok(())
    }

    /// Adds the rows of a packed table, and gives the bytes after it.
    pub fn unpack<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let (rows, mut rest) =
            bytes.split_first_chunk().expect("a packed table begins with its length");
        let rows = u64::from_ne_bytes(*rows) as usize;
        check_entity_count(self.len + rows)?;
        self.reserve(rows)?;
        for column in &mut self.columns {
            rest = column.unpack(rows, rest)?;
        }
        self.len += rows;
        Ok(rest)
    }

    #[inline]
    pub fn parts(&mut self) -> Columns<'_> {
        let [ids, slots, x, y, z, _, _, _, fields @ ..] = &mut *self.columns else {
            unreachable!()
        };
        let position = [x.values_mut(), y.values_mut(), z.values_mut()];
        Columns { ids: ids.values(), slots: slots.values_mut(), position, fields }
    }

    pub fn ids_mut(&mut self) -> &mut [u64] {
        self.columns[IDS].values_mut()
    }

    #[inline]
    pub fn point(&self, row: usize) -> Point {
        point_at(self.position(), row)
    }

    #[inline]
    pub fn set_point(&mut self, row: usize, point: Point) {
        for (axis, coordinate) in self.parts().position.into_iter().zip(point) {
            if let Some(place) = axis.get_mut(row) {
                *place = coordinate;
            }
        }
    }

    /// Makes room for `more` rows, so that adding them cannot fail halfway.
    pub fn reserve(&mut self, more: usize) -> Result {
        self.columns.iter_mut().try_for_each(|column| column.reserve(self.len + more))
    }

    /// New rows are unspecified.
    pub fn resize(&mut self, len: usize) -> Result {
        self.reserve(len.saturating_sub(self.len))?;
        self.set_len(len);
        Ok(())
    }

    fn set_len(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.set_len(len));
        self.len = len;
    }

    /// Keeps the first `len` rows, and gives the memory of the rest back at once.
    pub fn release_after(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.release_after(len));
        self.len = len;
    }

    /// Takes those of the `shares` that have the address of one of its columns, and leaves that
    /// column's memory to them.
    #[cold]
    pub fn grant(&mut self, shares: &mut Vec<(usize, ColumnLease)>) -> Result {
        for column in &mut self.columns {
            let start = column.values::<u8>().as_ptr().addr();
            for (_, share) in shares.extract_if(.., |(address, _)| *address == start) {
                column.add_lease(share);
            }
        }
        self.columns.iter_mut().try_for_each(Column::copy_if_leased)
    }

    pub fn trim(&mut self) {
        self.columns.iter_mut().for_each(Column::trim);
    }

    /// Adds copies of some rows of `source`. It needs [`Self::reserve`] first.
    pub fn append(&mut self, source: &Self, rows: &[u32]) {
        let at = self.len;
        self.set_len(at + rows.len());
        for (column, from) in self.columns.iter_mut().zip(&source.columns) {
            column.gather(at, from, rows);
        }
    }

    /// Adds new entities, whose values have been checked.
    pub fn push(
        &mut self,
        ids: impl ExactSizeIterator<Item = u64>,
        points: impl Iterator<Item = Point>,
        values: Values,
    ) -> Result {
        let at = self.len;
        self.resize(at + ids.len())?;
        self.ids_mut()[at..].iter_mut().zip(ids).for_each(|(place, id)| *place = id);
        let Columns { mut position, fields, .. } = self.parts();
        for (row, point) in (at..).zip(points) {
            for (axis, coordinate) in position.iter_mut().zip(point).filter(|(a, _)| !a.is_empty())
            {
                axis[row] = coordinate;
            }
        }
        for (index, column) in fields.iter_mut().enumerate() {
            let start = at * column.width();
            let tail = &mut column.values_mut()[start..];
            match values.fields.get(index).copied().flatten() {
                Some(bytes) => tail.copy_from_slice(bytes),
                None => tail.fill(0u8),
            }
        }
        Ok(())
    }

    /// Removes ascending rows, and fills each hole from the end.
    pub fn swap_remove(&mut self, rows: &[u32]) {
        self.columns.iter_mut().for_each(|column| column.swap_remove(rows));
        self.len -= rows.len();
    }

    /// Puts row `order[i]` at `i`.
    pub fn permute(&mut self, order: &[u32], scratch: &mut Column) -> Result {
        scratch
            .reserve_scratch(self.columns.iter().map(Column::scratch_bytes).max().unwrap_or(0))?;
        self.columns.iter_mut().for_each(|column| column.permute(order, scratch));
        Ok(())
    }
}
