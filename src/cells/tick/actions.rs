//! What a cell's entities can do to others. All of it takes effect when the tick ends.

use super::{Address, Outbox, Total, Totals};
use crate::cells::geometry::Geometry;
use crate::cells::store::{ColumnLease, Schema, Table};
use crate::cells::{Field, Point, Values};
use crate::error::require;
use crate::fallible::try_push;
use crate::random::{Asks, Branch};
use crate::{Error, ErrorKind, Random, Result};

/// What one worker's cells have done in this tick.
#[derive(Default)]
pub(crate) struct Effects {
    pub outbox: Outbox,
    pub totals: Totals,
    /// New entities. Until they get ids, each has its parent's.
    pub births: Option<Table>,
    /// Rows of the cell that is ticking.
    pub removed: Vec<u32>,
    /// Shares that have yet to be granted, each with the address of its column.
    pub shares: Vec<(usize, ColumnLease)>,
    /// What the cell that is ticking has drawn by row, and the streams that it has drawn as columns.
    pub asks: Asks,
    pub column_streams: Vec<u64>,
}

impl Effects {
    pub fn begin_cell(&mut self) {
        self.removed.clear();
        self.asks.clear();
        self.column_streams.clear();
    }
}

/// Acts in the name of a cell's entities, which it knows by their rows.
pub struct Actions<'a> {
    pub(super) ids: &'a [u64],
    pub(super) tick: &'a super::Tick<'a>,
    pub(super) effects: &'a mut Effects,
}

impl<'a> Actions<'a> {
    /// The fields that every entity has.
    pub fn fields(&self) -> &'a [Field] {
        &self.tick.schema.fields
    }

    #[inline]
    fn id(&self, row: usize) -> Result<u64> {
        let rows = self.ids.len();
        require!(row < rows, "there is no row {row}: the cell has {rows}");
        Ok(self.ids[row])
    }

    /// A random stream of the entity's. Each call in a tick gives new numbers.
    #[inline]
    pub fn random(&mut self, row: usize) -> Result<Random> {
        let id = self.id(row)?;
        let drawn = &self.effects.column_streams;
        if !drawn.is_empty() && drawn.contains(&0) {
            return Err(drawn_twice(0));
        }
        self.effects.asks.next(&self.tick.streams, row, id)
    }

    /// Fills whole columns: the first with each entity's first [`Random::uniform`], and so on.
    /// These are the numbers of [`random`](Self::random), so a tick can use only one of the two,
    /// and this one only once.
    pub fn random_columns(&mut self, columns: &mut [f64]) -> Result {
        self.random_columns_of(0, columns)
    }

    /// As [`random_columns`](Self::random_columns), which is stream 0. Each stream has numbers of
    /// its own, and can be drawn once in a tick.
    pub fn random_columns_of(&mut self, stream: u64, columns: &mut [f64]) -> Result {
        const BATCH: usize = 64;
        let (rows, len) = (self.ids.len(), columns.len());
        require!(len.is_multiple_of(rows), "{len} numbers are not whole columns of {rows} rows");
        if self.effects.column_streams.contains(&stream)
            || stream == 0 && self.effects.asks.end() > 0
        {
            return Err(drawn_twice(stream));
        }
        try_push(&mut self.effects.column_streams, stream)?;
        let streams = self.tick.streams.branch(Branch::Named, stream);
        self.tick.params.simd.run(
            #[inline(always)]
            || {
                // The halves of the streams lie apart, so that the loops vectorise.
                let (mut left, mut right) = ([0; BATCH], [0; BATCH]);
                for (ids, first) in self.ids.chunks(BATCH).zip((0..).step_by(BATCH)) {
                    for ((left, right), &id) in left.iter_mut().zip(&mut right).zip(ids) {
                        [*left, *right] = streams.of(id).state;
                    }
                    for column in columns.chunks_exact_mut(rows) {
                        let streams = left.iter_mut().zip(&mut right);
                        for ((left, right), value) in streams.zip(&mut column[first..]) {
                            let mut random = Random { state: [*left, *right] };
                            *value = random.uniform();
                            [*left, *right] = random.state;
                        }
                    }
                }
            },
        );
        Ok(())
    }

    /// Removes an entity when the tick ends.
    pub fn remove(&mut self, row: usize) -> Result {
        self.id(row)?;
        self.effects.removed.try_reserve(1)?;
        self.effects.removed.push(row as u32);
        Ok(())
    }

    /// Adds one entity for each of `parents` when the tick ends. The new ones get the ids above
    /// all that were ever used, in order of their parents' ids and then of these calls.
    pub fn spawn(&mut self, parents: &[u32], values: Values) -> Result {
        let super::Tick { schema, geometry, number, .. } = self.tick;
        parents.iter().try_for_each(|&row| self.id(row as usize).map(drop))?;
        let id = |index: usize| self.ids[parents[index] as usize];
        let name = |index: usize| format!("the entity that {} spawns in tick {number}", id(index));
        let points = read_positions(schema, geometry, parents.len(), values, &name)?;
        let births = self.effects.births.get_or_insert_with(|| Table::new(schema));
        births.push((0..parents.len()).map(id), points, values)
    }

    /// Sends a message, which arrives in the next tick.
    #[inline]
    pub fn send(&mut self, row: usize, to: Address, data: &[u8]) -> Result {
        let source = self.id(row)?;
        self.effects.outbox.send(Some(source), to, data)
    }

    /// Runs `body`, and takes back its removals and messages if it fails.
    pub(crate) fn all_or_none(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let (removals, messages) = (self.effects.removed.len(), self.effects.outbox.count());
        body(self).inspect_err(|_| {
            self.effects.removed.truncate(removals);
            self.effects.outbox.truncate(messages);
        })
    }

    /// Adds values to one of this tick's totals.
    #[inline]
    pub fn add_to_total(&mut self, number: usize, values: &[f64]) -> Result {
        self.effects.totals.add(self.tick.params.simd, number, values)
    }

    /// A share of the cell's column or the ghosts' column that begins at `address`.
    pub(crate) fn share(&mut self, address: usize) -> ColumnLease {
        let share = ColumnLease::default();
        self.effects.shares.push((address, share.clone()));
        share
    }

    /// One of the totals of the tick before.
    pub fn last_total(&self, number: usize) -> Result<Total> {
        Total::of(self.tick.last_totals, number)
    }
}

/// Going on with new numbers would make them depend on whether the cell took this path before,
/// which can depend on the other entities that it holds.
#[cold]
fn drawn_twice(stream: u64) -> Error {
    Error::wrong_state(format!(
        "random stream {stream} has been drawn in this tick, and would give the same numbers \
         again: give each random_columns a stream of its own, and leave 0 to random(row)"
    ))
}

/// Checks `values` for `count` entities, and gives their positions, wrapped.
pub(crate) fn read_positions<'a>(
    schema: &Schema,
    geometry: &'a Geometry,
    count: usize,
    values: Values<'a>,
    name: &dyn Fn(usize) -> String,
) -> Result<impl Iterator<Item = Point> + use<'a>> {
    schema.check_sizes(count, values.positions, values.fields)?;
    let (dimensions, positions) = (geometry.dimensions, values.positions.unwrap_or_default());
    let point = move |index: usize| -> Point {
        let coordinate =
            |axis| positions.get(index * dimensions + axis).filter(|_| axis < dimensions);
        std::array::from_fn(|axis| coordinate(axis).copied().unwrap_or(0.0))
    };
    let given = positions.len() / dimensions;
    if let Some(index) = (0..given).find(|&index| !geometry.in_range(point(index))) {
        return Err(bad_position(geometry, &name(index), point(index)));
    }
    Ok((0..count).map(move |index| geometry.wrap(point(index))))
}

pub(crate) fn bad_position(geometry: &Geometry, entity: &str, point: Point) -> Error {
    let (point, range) = (&point[..geometry.dimensions], geometry.range());
    let message = format!("{entity} is at {point:?}, but a coordinate must be within ±{range:e}");
    Error::new(ErrorKind::BadPosition, message)
}
