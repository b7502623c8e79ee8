//! Entities and messages as they are stored.

use super::head::Head;
use crate::Result;
use crate::cells::effects::{Address, home_rank};
use crate::cells::geometry::Geometry;
use crate::cells::model::Definition;
use crate::cells::store::{Columns, Coordinates, FieldColumn, Table, check_entity_count};
use crate::checkpoint::{Sink, Source, expect, refusal};
use std::ops::Range;

/// A batch of entities has no more bytes than this, unless it is one entity.
const BATCH_BYTES: usize = 1 << 20;
/// About this much goes between two ranks at a time.
pub(super) const PIECE_BYTES: usize = 1 << 20;

const TO_ENTITY: u32 = 0;
const TO_BALL: u32 = 1;
const TO_BOX: u32 = 2;

/// The stored size of one entity's id and coordinates.
pub(super) fn place_bytes(definition: &Definition, has_anchors: bool) -> usize {
    let points = if has_anchors { 2 } else { 1 };
    size_of::<u64>() + points * definition.geometry().dimensions() * size_of::<f64>()
}

/// The stored size of one entity of a kind, without its objects.
pub(super) fn entity_bytes(definition: &Definition, kind: usize, has_anchors: bool) -> usize {
    let fields = definition.row_format(kind).fields.iter().map(FieldColumn::stored_width);
    place_bytes(definition, has_anchors) + fields.sum::<usize>()
}

fn most_rows(entity_bytes: usize) -> usize {
    (BATCH_BYTES / entity_bytes).max(1)
}

/// The columns that a batch has after its ids, by their numbers in the table.
fn stored_columns(table: &Table, has_anchors: bool) -> impl Iterator<Item = usize> + use<> {
    let position = table.columns_of(Coordinates::Position);
    let anchor = if has_anchors { table.columns_of(Coordinates::Anchor) } else { 0..0 };
    let fields = position.end..table.columns().len();
    position.chain(anchor).chain(fields)
}

/// Stores a table in batches. Each has its number of rows, and then one column after another. If
/// the kind has objects, a string with those follows.
pub(super) fn put_entities(
    sink: &mut impl Sink,
    table: &Table,
    entity_bytes: usize,
    has_anchors: bool,
) -> Result {
    let mut objects = Vec::new();
    let mut start = 0;
    while start < table.len() {
        let mut end = table.len().min(start + most_rows(entity_bytes));
        if table.has_objects() {
            end = save_objects(table, start..end, &mut objects)?;
        }
        sink.put_u64((end - start) as u64);
        sink.put(bytemuck::cast_slice(&table.ids()[start..end]));
        for number in stored_columns(table, has_anchors) {
            table.columns()[number].put_rows(start..end, sink);
        }
        if table.has_objects() {
            sink.put_string(&objects);
        }
        start = end;
    }
    Ok(())
}

/// Replaces `bytes` with the objects of as many of the rows as make a batch, and gives where those
/// rows end.
fn save_objects(table: &Table, rows: Range<usize>, bytes: &mut Vec<u8>) -> Result<usize> {
    bytes.clear();
    let mut scratch = Vec::new();
    for row in rows.clone() {
        if bytes.len() >= BATCH_BYTES {
            return Ok(row);
        }
        table.save_objects(row, bytes, &mut scratch)?;
    }
    Ok(rows.end)
}

/// The number of rows in the next batch, when `left` entities are still to come.
pub(super) fn get_rows(
    source: &mut impl Source,
    entity_bytes: usize,
    left: usize,
) -> Result<usize> {
    let rows = source.u64()?;
    let most = most_rows(entity_bytes).min(left);
    expect((1..=most as u64).contains(&rows), "the size of a batch").map(|()| rows as usize)
}

/// Adds a batch to a table, and checks it.
pub(super) fn get_entities(
    source: &mut impl Source,
    rows: usize,
    (kind, table): (usize, &mut Table),
    head: &Head,
    geometry: &Geometry,
) -> Result {
    let has_anchors = head.kinds[kind].has_anchors;
    let first = table.len();
    check_entity_count(first + rows)?;
    table.resize(first + rows)?;
    let ids = &mut table.ids_mut()[first..];
    source.fill(bytemuck::cast_slice_mut(ids))?;
    expect(ids.iter().max().is_none_or(|&id| u128::from(id) < head.first_fresh_id), "an id")?;
    for number in stored_columns(table, has_anchors) {
        source.fill(table.columns_mut()[number].stored_bytes_from(first))?;
    }
    if table.has_objects() {
        let mut objects = Vec::new();
        source.string_into(&mut objects)?;
        let mut rest = &objects[..];
        table.load_objects(first, &mut rest)?;
        expect(rest.is_empty(), "the length of a batch's objects")?;
    }
    check_positions(table, first, geometry)?;
    let Columns { anchor, position, .. } = table.split_columns();
    for axis in 0..geometry.dimensions() {
        if has_anchors {
            let inside = geometry.inside_along(axis);
            let anchors = anchor[axis][first..].iter();
            expect(anchors.fold(true, |all, at| all & inside.contains(at)), "an anchor")?;
        } else if geometry.period()[axis] > 0.0 {
            // The next tick would have wrapped them, and arrivals must be inside the box.
            for at in &mut position[axis][first..] {
                *at = geometry.wrap_along(axis, *at);
            }
        }
    }
    Ok(())
}

/// The range of positions follows from the cell size, which may be smaller than it was at the save.
fn check_positions(table: &Table, first: usize, geometry: &Geometry) -> Result {
    let in_range = |axis: usize| {
        let (lowest, largest) = geometry.range_along(axis).into_inner();
        let along = table.position()[axis][first..].iter();
        along.fold(true, |all, &at| all & (lowest <= at) & (at <= largest))
    };
    if (0..geometry.dimensions()).all(in_range) {
        return Ok(());
    }
    let row = (first..table.len()).find(|&row| !geometry.in_range(table.point(row))).unwrap_or(0);
    Err(geometry.bad_position(&format!("entity {}", table.ids()[row]), table.point(row)))
}

/// Who sent a stored message.
#[derive(Clone, Copy)]
pub(super) enum Sender {
    Entity(u64),
    Host { rank: u64 },
}

impl Sender {
    pub fn entity(self) -> Option<u64> {
        match self {
            Self::Entity(id) => Some(id),
            Self::Host { .. } => None,
        }
    }

    /// The rank that holds the message after a restore. All messages of one sender go to one rank,
    /// which keeps them in order. The host's messages arrive in order of rank, so they go back to
    /// the rank that sent them.
    pub fn rank_among(self, ranks: usize) -> usize {
        match self {
            Self::Entity(id) => home_rank(id, ranks),
            Self::Host { rank } => (rank as usize).min(ranks - 1),
        }
    }
}

pub(super) fn put_message(sink: &mut impl Sink, sender: Sender, to: Address, data: &[u8]) {
    let (Sender::Entity(number) | Sender::Host { rank: number }) = sender;
    sink.put_u32(sender.entity().is_some().into());
    sink.put_u64(number);
    match to {
        Address::Entity(id) => {
            sink.put_u32(TO_ENTITY);
            sink.put_u64(id);
        }
        Address::Ball { centre, radius } => {
            sink.put_u32(TO_BALL);
            sink.put_f64s(&centre);
            sink.put_f64s(&[radius]);
        }
        Address::Box { min, max } => {
            sink.put_u32(TO_BOX);
            sink.put_f64s([min, max].as_flattened());
        }
    }
    sink.put_string(data);
}

/// Gives a message's sender and address, and leaves its content in `data`.
pub(super) fn get_message(
    source: &mut impl Source,
    data: &mut Vec<u8>,
) -> Result<(Sender, Address)> {
    let is_entity = source.u32()? != 0;
    let number = source.u64()?;
    let sender = if is_entity { Sender::Entity(number) } else { Sender::Host { rank: number } };
    let to = match source.u32()? {
        TO_ENTITY => Address::Entity(source.u64()?),
        TO_BALL => Address::Ball { centre: source.f64s()?, radius: source.f64s::<1>()?[0] },
        TO_BOX => Address::Box { min: source.f64s()?, max: source.f64s()? },
        kind => return Err(refusal(format!("it is malformed: an address is of kind {kind}"))),
    };
    // Sending it checks this too, but would blame the caller and not the file.
    expect(to.check().is_ok(), "the region of a message")?;
    source.string_into(data).map(|()| (sender, to))
}
