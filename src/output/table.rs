//! Named columns of one length.

use super::column::{Column, Heading};
use super::element::Element;
use crate::Result;
use crate::fallible::{try_collect_results, try_extend_from_slice};
use std::ops::Range;

/// A copy of some results, such as the entities of a space. It never changes.
#[derive(Debug)]
pub struct Table {
    rows: usize,
    columns: Vec<Column>,
}

impl Table {
    pub(super) fn zeroed(headings: impl Iterator<Item = Heading>, rows: usize) -> Result<Self> {
        let columns = try_collect_results(headings.map(|it| Column::zeroed(it, rows)))?;
        Ok(Self { rows, columns })
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Its columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with this name, if there is one.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.heading().name == name)
    }

    pub(super) fn column_mut(&mut self, number: usize) -> &mut Column {
        &mut self.columns[number]
    }

    pub(super) fn headings(&self) -> impl Iterator<Item = Heading> {
        self.columns.iter().map(|column| column.heading().clone())
    }

    /// The values of the first column, by which the rows are ordered.
    pub(super) fn keys(&self) -> &[u64] {
        self.columns[0].values()
    }

    pub(super) fn row_bytes(&self) -> usize {
        self.columns.iter().map(|column| column.heading().bytes()).sum()
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.rows * self.row_bytes() + self.columns.len() * 2 * size_of::<Column>()
    }

    /// The same table, after a first column `tick` that has one value.
    pub(crate) fn at_tick(mut self, tick: u64) -> Result<Self> {
        let heading = Heading {
            name: "tick".into(),
            element: Element::I64,
            list_length: None,
            labels: Vec::new(),
            may_be_absent: false,
        };
        let mut ticks = Column::zeroed(heading, self.rows)?;
        bytemuck::cast_slice_mut(ticks.slices_mut().0).fill(tick);
        self.columns.insert(0, ticks);
        Ok(self)
    }

    /// Adds the rows of a table that has the same headings, though its lists of labels may be longer
    /// or shorter.
    pub(crate) fn append(&mut self, other: &Self) -> Result {
        for (own, more) in self.columns.iter_mut().zip(&other.columns) {
            own.add_labels_of(more);
            own.append(other.rows, more.slices_of(0..other.rows))?;
        }
        self.rows += other.rows;
        Ok(())
    }

    /// Some rows as bytes, for another rank.
    pub(super) fn pack(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = rows.len().to_ne_bytes().to_vec();
        for (values, presence) in self.columns.iter().map(|it| it.slices_of(rows.clone())) {
            try_extend_from_slice(&mut bytes, values)?;
            try_extend_from_slice(&mut bytes, presence)?;
        }
        Ok(bytes)
    }

    /// Adds what [`Self::pack`] has given for a table with the same headings.
    pub(super) fn append_packed(&mut self, bytes: &[u8]) -> Result {
        let (count, mut rest) = bytes.split_at(size_of::<usize>());
        let rows: usize = bytemuck::pod_read_unaligned(count);
        for column in &mut self.columns {
            let (values, presence);
            (values, rest) = rest.split_at(rows * column.heading().bytes());
            (presence, rest) = rest.split_at(column.presence().map_or(0, |_| rows));
            column.append(rows, (values, presence))?;
        }
        self.rows += rows;
        Ok(())
    }
}
