//! What is stored before the entities: the model, and the state of the whole space.

use crate::Result;
use crate::cells::{Field, MAX_TOTALS, OctreeParams, Scalar, Total};
use crate::checkpoint::{Sink, Source, expect, require_same};
use serde::{Deserialize, Serialize};

/// The same on all ranks.
#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    pub seed: u64,
    pub ticks: u64,
    pub next_id: u128,
    pub messages_delivered: u64,
    pub messages_undelivered: u64,
    /// The order of neighbours still rests on earlier positions, so each entity has its anchor.
    pub anchored: bool,
    pub totals: Vec<Total>,
    pub entities: usize,
    pub messages: usize,
}

impl Head {
    pub fn put(&self, sink: &mut impl Sink) {
        sink.put_u64(self.seed);
        sink.put_u64(self.ticks);
        sink.put(&self.next_id.to_le_bytes());
        sink.put_u64(self.messages_delivered);
        sink.put_u64(self.messages_undelivered);
        sink.put_u32(self.anchored.into());
        sink.put_u64(self.totals.len() as u64);
        for total in &self.totals {
            sink.put_f64s(&[total.sum, total.min, total.max]);
            sink.put_u64(total.count);
        }
        sink.put_u64(self.entities as u64);
        sink.put_u64(self.messages as u64);
    }

    /// An entity takes at least `entity_bytes`.
    pub fn get(source: &mut impl Source, entity_bytes: usize) -> Result<Self> {
        let head = Self {
            seed: source.u64()?,
            ticks: source.u64()?,
            next_id: u128::from_le_bytes(source.array()?),
            messages_delivered: source.u64()?,
            messages_undelivered: source.u64()?,
            anchored: source.u32()? != 0,
            totals: get_totals(source)?,
            entities: source.count(entity_bytes)?,
            messages: source.count(1)?,
        };
        let counters = head.ticks | head.messages_delivered | head.messages_undelivered;
        expect(counters < 1 << 63 && head.next_id <= 1 << 64, "a counter").map(|()| head)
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

/// Stores every setting that a result can depend on.
pub(super) fn put_model(sink: &mut impl Sink, params: &OctreeParams, fields: &[Field]) {
    sink.put_u32(params.dimensions as u32);
    sink.put_f64s(&[params.radius, params.skin]);
    sink.put_f64s(&params.period);
    sink.put_u64(fields.len() as u64);
    for field in fields {
        sink.put_string(field.name.as_bytes());
        sink.put_string(name_of(field.scalar).as_bytes());
        sink.put_u64(field.count as u64);
        sink.put_u32(field.shared.into());
    }
}

pub(super) fn check_model(
    source: &mut impl Source,
    params: &OctreeParams,
    fields: &[Field],
) -> Result {
    require_same("the number of dimensions", source.u32()? as usize, params.dimensions)?;
    let [radius, skin] = source.f64s()?;
    require_same("the radius", radius, params.radius)?;
    require_same("the skin", skin, params.skin)?;
    require_same("the period", source.f64s()?, params.period)?;
    require_same("the number of fields", source.u64()?, fields.len() as u64)?;
    for (number, Field { name, scalar, count, shared }) in fields.iter().enumerate() {
        require_same(&format!("the name of field {number}"), &source.text()?, name)?;
        let of_field = |what| format!("the {what} of field {name:?}");
        require_same(&of_field("scalar"), &*source.text()?, name_of(*scalar))?;
        require_same(&of_field("count"), source.u64()?, *count as u64)?;
        require_same(&of_field("shared flag"), source.u32()? != 0, *shared)?;
    }
    Ok(())
}

/// Part of the format, whatever the variants come to be called.
fn name_of(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::U8 => "u8",
        Scalar::I8 => "i8",
        Scalar::U16 => "u16",
        Scalar::I16 => "i16",
        Scalar::U32 => "u32",
        Scalar::I32 => "i32",
        Scalar::U64 => "u64",
        Scalar::I64 => "i64",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}
