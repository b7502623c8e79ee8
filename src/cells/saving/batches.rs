//! Entities and messages as they are stored.

use super::head::Head;
use crate::Result;
use crate::cells::geometry::Geometry;
use crate::cells::search::Index;
use crate::cells::store::{Column, Schema, Table, check_entity_count};
use crate::cells::tick::{Outbox, bad_position};
use crate::cells::{Address, Field};
use crate::checkpoint::{Sink, Source, expect, refusal};

/// A batch has no more bytes than this, unless it is one entity.
const BATCH_BYTES: usize = 1 << 20;

const TO_ENTITY: u32 = 0;
const TO_BALL: u32 = 1;
const TO_BOX: u32 = 2;

pub(super) fn entity_bytes(schema: &Schema, anchored: bool) -> usize {
    let coordinates = schema.dimensions * (1 + usize::from(anchored));
    8 + 8 * coordinates + schema.fields.iter().map(Field::bytes).sum::<usize>()
}

fn most_rows(entity_bytes: usize) -> usize {
    (BATCH_BYTES / entity_bytes).max(1)
}

/// With `anchors`, a table that carries none has them looked up there. Making it carry them would
/// cost the next tick a rebuild.
pub(super) fn put_entities(
    sink: &mut impl Sink,
    table: &Table,
    schema: &Schema,
    anchors: Option<&Index>,
) {
    let (most, mut found) = (most_rows(entity_bytes(schema, anchors.is_some())), [0.0; 256]);
    for start in (0..table.len()).step_by(most) {
        let rows = start..table.len().min(start + most);
        let put = |sink: &mut _, column: &Column| {
            let width = column.width();
            Sink::put(sink, &column.values()[rows.start * width..rows.end * width]);
        };
        sink.put_u64(rows.len() as u64);
        sink.put(bytemuck::cast_slice(&table.ids()[rows.clone()]));
        let (position, carried) = table.changing_columns().split_at(3);
        position.iter().for_each(|column| put(sink, column));
        match anchors {
            Some(_) if schema.carries_anchors => {
                carried[..3].iter().for_each(|column| put(sink, column));
            }
            Some(index) => {
                for axis in &index.anchors()[..schema.dimensions] {
                    for slots in table.slots()[rows.clone()].chunks(found.len()) {
                        found.iter_mut().zip(slots).for_each(|(to, &at)| *to = axis[at as usize]);
                        sink.put(bytemuck::cast_slice::<f64, _>(&found[..slots.len()]));
                    }
                }
            }
            None => {}
        }
        table.fields().iter().for_each(|column| put(sink, column));
    }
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

/// Adds a batch to a table, which carries anchors if the checkpoint does.
pub(super) fn get_entities(
    source: &mut impl Source,
    rows: usize,
    table: &mut Table,
    head: &Head,
    geometry: &Geometry,
) -> Result {
    let first = table.len();
    check_entity_count(first + rows)?;
    table.resize(first + rows)?;
    let ids = &mut table.ids_mut()[first..];
    source.fill(bytemuck::cast_slice_mut(ids))?;
    expect(ids.iter().max().is_none_or(|&id| u128::from(id) < head.next_id), "an id")?;
    for column in table.changing_columns_mut() {
        let start = first * column.width();
        source.fill(&mut column.values_mut()[start..])?;
    }
    check_positions(table, first, geometry)?;
    let (position, anchors) = table.changing_columns_mut().split_at_mut(3);
    for (axis, period) in geometry.period.into_iter().enumerate().take(geometry.dimensions) {
        if head.anchored {
            let range = geometry.range();
            let inside = if period > 0.0 { 0.0..period } else { -range..range.next_up() };
            let anchors = &anchors[axis].values::<f64>()[first..];
            expect(anchors.iter().fold(true, |all, at| all & inside.contains(at)), "an anchor")?;
        } else if period > 0.0 {
            // The next rebuild would have wrapped them, and arrivals must be inside the box.
            for at in &mut position[axis].values_mut::<f64>()[first..] {
                *at = geometry.wrap([*at; 3])[axis];
            }
        }
    }
    Ok(())
}

/// The range follows from the cell size, which may be smaller than it was.
fn check_positions(table: &Table, first: usize, geometry: &Geometry) -> Result {
    let range = geometry.range();
    let in_range = |axis: &[f64]| axis.iter().fold(true, |all, at| all & (at.abs() <= range));
    if table.position()[..geometry.dimensions].iter().all(|axis| in_range(&axis[first..])) {
        return Ok(());
    }
    let row = (first..table.len()).find(|&row| !geometry.in_range(table.point(row))).unwrap_or(0);
    Err(bad_position(geometry, &format!("entity {}", table.ids()[row]), table.point(row)))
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

    /// The rank that holds the message after a restore. One sender's messages stay on one rank,
    /// and so in their order. The host's arrive in order of rank, so they go back to their own.
    pub fn rank_among(self, ranks: usize) -> usize {
        match self {
            Self::Entity(id) => id as usize % ranks,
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
    let (is_entity, number) = (source.u32()? != 0, source.u64()?);
    let sender = if is_entity { Sender::Entity(number) } else { Sender::Host { rank: number } };
    let to = match source.u32()? {
        TO_ENTITY => Address::Entity(source.u64()?),
        TO_BALL => Address::Ball { centre: source.f64s()?, radius: source.f64s::<1>()?[0] },
        TO_BOX => Address::Box { min: source.f64s()?, max: source.f64s()? },
        kind => return Err(refusal(format!("it is malformed: an address is of kind {kind}"))),
    };
    source.string_into(data).map(|()| (sender, to))
}

/// Adds the next message to an outbox. `data` is scratch space.
pub(super) fn send_next(
    source: &mut impl Source,
    outbox: &mut Outbox,
    data: &mut Vec<u8>,
) -> Result {
    let (sender, to) = get_message(source, data)?;
    outbox.send(sender.entity(), to, data)
}
