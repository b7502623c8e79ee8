//! What is stored before the entities: the model, and the state of the whole space.

use super::message_types::MessageType;
use crate::Result;
use crate::cells::effects::{MAX_TOTALS, Total, Totals};
use crate::cells::model::{Definition, Field};
use crate::cells::store::Scalar;
use crate::checkpoint::{DataType, Reader, Sink, Source, Streams, expect, refusal, require_same};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// It is the same on all ranks.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub streams: Streams,
    pub ticks: u64,
    pub first_fresh_id: u128,
    pub messages_delivered: u64,
    pub messages_undelivered: u64,
    /// The order of neighbours still rests on earlier positions, so each entity is stored with its
    /// anchor.
    pub has_anchors: bool,
    pub totals: Totals,
    /// The types that its messages may have.
    pub message_types: BTreeSet<MessageType>,
    pub entities: usize,
    pub messages: usize,
}

impl Head {
    pub fn put(&self, sink: &mut impl Sink) {
        self.streams.put(sink);
        sink.put_u64(self.ticks);
        sink.put(&self.first_fresh_id.to_le_bytes());
        sink.put_u64(self.messages_delivered);
        sink.put_u64(self.messages_undelivered);
        sink.put_u32(self.has_anchors.into());
        sink.put_u64(self.totals.all().len() as u64);
        for total in self.totals.all() {
            sink.put_f64s(&[total.sum, total.min, total.max]);
            sink.put_u64(total.count);
        }
        sink.put_u64(self.message_types.len() as u64);
        self.message_types.iter().for_each(|each| sink.put_string(each.text().as_bytes()));
        sink.put_u64(self.entities as u64);
        sink.put_u64(self.messages as u64);
    }

    /// An entity takes at least `entity_bytes`.
    pub fn get(source: &mut Reader, entity_bytes: usize) -> Result<Self> {
        let head = Self {
            streams: Streams::get(source)?,
            ticks: source.u64()?,
            first_fresh_id: u128::from_le_bytes(source.array()?),
            messages_delivered: source.u64()?,
            messages_undelivered: source.u64()?,
            has_anchors: source.u32()? != 0,
            totals: Totals::new(get_totals(source)?),
            message_types: get_message_types(source)?,
            entities: source.count(entity_bytes)?,
            messages: source.count(1)?,
        };
        let counters = head.ticks | head.messages_delivered | head.messages_undelivered;
        expect(counters < 1 << 63 && head.first_fresh_id <= 1 << 64, "a counter").map(|()| head)
    }
}

fn get_totals(source: &mut impl Source) -> Result<Vec<Total>> {
    let count = source.u64()?;
    expect(count <= MAX_TOTALS as u64, "the number of totals")?;
    let total = |_| {
        let [sum, min, max] = source.f64s()?;
        Ok(Total { sum, min, max, count: source.u64()? })
    };
    (0..count).map(total).collect()
}

fn get_message_types(reader: &mut Reader) -> Result<BTreeSet<MessageType>> {
    let count = if reader.version() == 1 { 0 } else { reader.count(size_of::<u64>())? };
    let malformed =
        |reason| refusal(format!("it is malformed: in the type of a message, {reason}"));
    (0..count).map(|_| MessageType::parse(&reader.text()?).map_err(malformed)).collect()
}

/// Stores every setting that a result can depend on.
pub(super) fn put_model(sink: &mut impl Sink, definition: &Definition) {
    let (params, fields) = (definition.params(), definition.fields());
    sink.put_u32(params.dimensions as u32);
    sink.put_f64s(&[params.radius, params.skin]);
    sink.put_f64s(&params.period);
    sink.put_u64(fields.len() as u64);
    for field in fields {
        let declaration = field.declaration();
        sink.put_string(declaration.name().as_bytes());
        declaration.put_type(sink);
        sink.put_u32(field.shared.into());
    }
}

pub(super) fn check_model(source: &mut Reader, definition: &Definition) -> Result {
    let (params, fields) = (definition.params(), definition.fields());
    require_same("the number of dimensions", source.u32()? as usize, params.dimensions)?;
    let [radius, skin] = source.f64s()?;
    require_same("the radius", radius, params.radius)?;
    require_same("the skin", skin, params.skin)?;
    require_same("the period", source.f64s()?, params.period)?;
    require_same("the number of fields", source.u64()?, fields.len() as u64)?;
    for (number, field) in fields.iter().enumerate() {
        let declaration = field.declaration();
        declaration.check_name(source, &format!("field {number}"), None)?;
        let of_field = |what: &str| format!("the {what} of field {:?}", declaration.name());
        if source.version() == 1 {
            check_version_1_scalars(source, field, of_field)?;
        }
        declaration.check_type(source, "field")?;
        require_same(&of_field("shared flag"), source.u32()? != 0, field.shared)?;
    }
    Ok(())
}

/// Version 1 has a scalar and a count in place of a type. There `u8` stands for any bytes.
fn check_version_1_scalars(
    reader: &mut Reader,
    field: &Field,
    of_field: impl Fn(&str) -> String,
) -> Result {
    let (scalar, count) = (reader.text()?, reader.u64()?);
    if scalar == Scalar::U8.name() || field.scalar == Scalar::U8 {
        let scalar_bytes = DataType::parse(&scalar).map_or(0, |it| it.size() as u64);
        let bytes = count.saturating_mul(scalar_bytes);
        return require_same(&of_field("size"), bytes, field.bytes() as u64);
    }
    require_same(&of_field("scalar"), &*scalar, field.scalar.name())?;
    require_same(&of_field("count"), count, field.count as u64)
}
