//! The numbers in an entity's fields that a frame keeps.

use crate::cells::model::{Field, Kind};
use crate::cells::store::{Number, Scalar, Table, by_scalar};
use crate::checkpoint::DataType;
use std::collections::VecDeque;

/// The most numbers of one kind.
const MOST_NUMBERS: usize = 16;
/// A longer array is taken for a buffer or a history, whose elements would crowd out the rest.
const LONGEST_ARRAY: usize = 4;

/// A field that is one number, or a member or an element of one that has several.
pub(super) struct ShownNumber {
    /// It is written as in C, such as `car.velocity[1]`.
    name: String,
    field: usize,
    offset: usize,
    scalar: Scalar,
}

impl ShownNumber {
    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn read(&self, table: &Table, row: usize) -> f64 {
        let bytes = &table.fields()[self.field].value(row)[self.offset..];
        by_scalar!(T = self.scalar => {
            bytemuck::pod_read_unaligned::<T>(&bytes[..size_of::<T>()]).to_f64()
        })
    }
}

/// The first numbers of a kind. Those that are least deep inside their fields come first.
pub(super) fn numbers_of_kind(kind: &Kind, fields: &[Field]) -> Vec<ShownNumber> {
    let declarations = Vec::from_iter(kind.fields.iter().map(|&it| (it, fields[it].declaration())));
    let mut parts = VecDeque::from_iter(declarations.iter().filter_map(|(field, declaration)| {
        Some((declaration.name().to_owned(), *field, 0, declaration.data_type()?))
    }));
    let mut numbers = Vec::new();
    while numbers.len() < MOST_NUMBERS
        && let Some((name, field, offset, data_type)) = parts.pop_front()
    {
        match data_type {
            DataType::Scalar { name: type_name, size } => {
                let scalar = scalar_named(type_name).filter(|scalar| scalar.bytes() == *size);
                numbers.extend(scalar.map(|scalar| ShownNumber { name, field, offset, scalar }));
            }
            DataType::Array { length, .. } if *length > LONGEST_ARRAY => {}
            // A field's size does not bound how many empty elements its nested arrays have.
            DataType::Array { .. } if data_type.size() == 0 => {}
            DataType::Array { element, length } => parts.extend((0..*length).map(|index| {
                (format!("{name}[{index}]"), field, offset + index * element.size(), &**element)
            })),
            DataType::Record { members, .. } => parts.extend(members.iter().map(|it| {
                (format!("{name}.{}", it.name), field, offset + it.offset, &it.data_type)
            })),
        }
    }
    numbers
}

fn scalar_named(name: &str) -> Option<Scalar> {
    let name = if matches!(name, "bool" | "char") { Scalar::U8.name() } else { name };
    Scalar::NUMBERS.into_iter().find(|it| it.name() == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_arrays_of_nothing_are_not_gone_through() {
        let name = format!("car {{{{}} nothing{}; u8 gear;}}", "[4]".repeat(30));
        let numbers =
            numbers_of_kind(&Kind::new("entity", [0]), &[Field::private(&name, Scalar::U8)]);
        assert_eq!(Vec::from_iter(numbers.iter().map(ShownNumber::name)), ["car.gear"]);
    }
}
