//! Which columns a table has, and where their bytes are in the values that it is made from.
//!
//! A number becomes one column, and an array becomes one column of lists. Each member of a struct
//! becomes a column of its own, named `field.member`. Anything else becomes a list of its bytes.

use super::column::Heading;
use super::element::Element;
use crate::checkpoint::{DataType, Declaration};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// Comes before the name of a field's column, if another column has that name.
const PREFIX: &str = "field_";
/// A name that still clashes after this many prefixes gets its column's number, so that many equal
/// names do not grow ever longer. It is enough for a name that every kind has.
const MOST_PREFIXES: usize = 80;

/// Something that each row has a value of, such as an id or a field.
#[derive(Clone, PartialEq)]
pub(crate) struct Input {
    name: String,
    data_type: DataType,
    labels: Vec<String>,
    may_be_absent: bool,
}

impl Input {
    /// `scalar` is a name such as `f64`.
    pub fn scalar(name: &str, scalar: &str) -> Self {
        let size = Element::of_scalar(scalar).map_or(0, Element::bytes);
        Self::of_type(name, DataType::Scalar { name: scalar.into(), size })
    }

    /// Each value is the number of a label, as an `i16`.
    pub fn labelled(name: &str, labels: Vec<String>) -> Self {
        Self { labels, ..Self::scalar(name, "i16") }
    }

    pub fn declared(declaration: &Declaration, size: usize) -> Self {
        let unknown = DataType::Scalar { name: String::new(), size };
        Self::of_type(declaration.name(), declaration.data_type().cloned().unwrap_or(unknown))
    }

    fn of_type(name: &str, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, labels: Vec::new(), may_be_absent: false }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The members of a struct then have their bare names, and anything else is named `value`.
    pub fn unnamed(self) -> Self {
        let is_struct = matches!(self.data_type, DataType::Record { .. });
        Self { name: if is_struct { "" } else { "value" }.into(), ..self }
    }

    pub fn absent_if(self, may_be_absent: bool) -> Self {
        Self { may_be_absent, ..self }
    }
}

/// One column, which is a part of an input.
struct Leaf {
    heading: Heading,
    /// The bytes of the input's value that make up the column's, in order.
    runs: Vec<Range<usize>>,
}

pub(crate) struct Shape {
    leaves: Vec<Leaf>,
    /// The numbers of each input's columns.
    columns_of_inputs: Vec<Range<usize>>,
}

impl Shape {
    /// The library's `own` inputs come first, and keep their names. No field's column takes one of
    /// those, or one of the `reserved` names.
    pub fn new(own: Vec<Input>, fields: Vec<Input>, reserved: &[&str]) -> Self {
        let (mut leaves, mut columns_of_inputs) = (Vec::new(), Vec::new());
        for Input { name, data_type, labels, may_be_absent } in own.iter().chain(&fields) {
            let first = leaves.len();
            for mut leaf in leaves_of(name, data_type) {
                (leaf.heading.labels, leaf.heading.may_be_absent) =
                    (labels.clone(), *may_be_absent);
                leaves.push(leaf);
            }
            columns_of_inputs.push(first..leaves.len());
        }
        let wanted = FxHashSet::from_iter(leaves.iter().map(|leaf| leaf.heading.name.clone()));
        let mut taken = FxHashSet::from_iter(reserved.iter().map(|&name| name.to_owned()));
        for (column, name) in leaves.iter_mut().map(|leaf| &mut leaf.heading.name).enumerate() {
            let mut clashes = 0;
            while taken.contains(name) || (clashes > 0 && wanted.contains(name)) {
                clashes += 1;
                match clashes {
                    ..=MOST_PREFIXES => name.insert_str(0, PREFIX),
                    _ => *name = format!("{name}_{column}"),
                }
            }
            taken.insert(name.clone());
        }
        Self { leaves, columns_of_inputs }
    }

    pub(super) fn headings(&self) -> impl Iterator<Item = Heading> {
        self.leaves.iter().map(|leaf| leaf.heading.clone())
    }

    /// The number of each column of an input, with the bytes of a value that it takes.
    pub(super) fn columns_of(
        &self,
        input: usize,
    ) -> impl Iterator<Item = (usize, &[Range<usize>])> {
        self.columns_of_inputs[input].clone().map(|column| (column, &self.leaves[column].runs[..]))
    }
}

fn leaves_of(name: &str, data_type: &DataType) -> Vec<Leaf> {
    // An array of length 0 may have an element that is far too large to be gone through.
    if data_type.size() == 0 {
        return Vec::new();
    }
    match data_type {
        DataType::Scalar { name: scalar, size } => {
            let element = Element::of_scalar(scalar).filter(|element| element.bytes() == *size);
            let heading = Heading {
                name: name.into(),
                element: element.unwrap_or(Element::U8),
                list_length: element.is_none().then_some(*size),
                labels: Vec::new(),
                may_be_absent: false,
            };
            vec![Leaf { heading, runs: Vec::from_iter(Some(0..*size)) }]
        }
        DataType::Array { element, length } => {
            let repeated = |leaf: Leaf| leaf.repeated(*length, element.size());
            leaves_of(name, element).into_iter().map(repeated).collect()
        }
        DataType::Record { members, .. } => {
            let dot = if name.is_empty() { "" } else { "." };
            let of_members = members.iter().flat_map(|member| {
                let leaves = leaves_of(&format!("{name}{dot}{}", member.name), &member.data_type);
                leaves.into_iter().map(|leaf| leaf.moved_by(member.offset))
            });
            of_members.collect()
        }
    }
}

impl Leaf {
    fn moved_by(mut self, offset: usize) -> Self {
        self.runs.iter_mut().for_each(|run| *run = run.start + offset..run.end + offset);
        self
    }

    /// The leaf of an array whose elements are `stride` bytes apart, and each have this leaf.
    fn repeated(mut self, times: usize, stride: usize) -> Self {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for start in (0..times).map(|element| element * stride) {
            for run in &self.runs {
                match runs.last_mut() {
                    Some(last) if last.end == start + run.start => last.end = start + run.end,
                    _ => runs.push(start + run.start..start + run.end),
                }
            }
        }
        self.heading.list_length = Some(self.heading.elements() * times);
        Self { runs, ..self }
    }
}
