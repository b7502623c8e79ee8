//! The fields that the user declares, and values for them on their way in or out.

use crate::Result;
use crate::error::require;
use rustc_hash::FxHashSet;

const MAX_FIELDS: usize = 1024;
const MAX_FIELD_BYTES: usize = 1 << 20;

/// What a field's value is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl Scalar {
    fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

/// Plain data that every entity has. A field is known by its place in the list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Unique in its space.
    pub name: String,
    /// What the value is made of. A struct is a number of [`Scalar::U8`].
    pub scalar: Scalar,
    /// Scalars in one value.
    pub count: usize,
    /// Whether neighbours may read it. Only such fields are copied to ghosts.
    pub shared: bool,
}

impl Field {
    /// One scalar that only its entity reads.
    pub fn private(name: &str, scalar: Scalar) -> Self {
        Self { name: name.into(), scalar, count: 1, shared: false }
    }

    /// One scalar that neighbours may read.
    pub fn shared(name: &str, scalar: Scalar) -> Self {
        Self { shared: true, ..Self::private(name, scalar) }
    }

    /// The size of one value.
    pub fn bytes(&self) -> usize {
        self.scalar.bytes().saturating_mul(self.count)
    }
}

/// Values for some entities. What is `None` or left off is 0 for a new entity, and otherwise stays.
#[derive(Clone, Copy, Default)]
pub struct Values<'a> {
    /// Two or three coordinates for each entity, one entity after another.
    pub positions: Option<&'a [f64]>,
    /// For each field, one value for each entity.
    pub fields: &'a [Option<&'a [u8]>],
}

/// Room for the values of some entities, laid out as in [`Values`].
#[derive(Default)]
pub struct ValuesMut<'a, 'b> {
    /// Two or three coordinates for each entity.
    pub positions: Option<&'a mut [f64]>,
    /// For each field, one value for each entity.
    pub fields: &'a mut [Option<&'b mut [u8]>],
}

pub(crate) fn check_field_count(count: usize) -> Result {
    require!(count <= MAX_FIELDS, "there are {count} fields, but the limit is {MAX_FIELDS}");
    Ok(())
}

/// The columns that the tables of one space have.
pub(crate) struct Schema {
    pub dimensions: usize,
    pub fields: Vec<Field>,
    /// Whether entities have a slot among the ghosts.
    pub indexed: bool,
    /// Whether entities carry their positions at the last rebuild of the index, as they do on
    /// their way to another rank or through a checkpoint.
    pub carries_anchors: bool,
}

impl Schema {
    pub fn new(dimensions: usize, fields: Vec<Field>, indexed: bool) -> Result<Self> {
        check_field_count(fields.len())?;
        let mut names = FxHashSet::default();
        for field in &fields {
            let (name, bytes) = (&field.name, field.bytes());
            require!(names.insert(name), "two fields are named {name:?}");
            require!(
                (1..=MAX_FIELD_BYTES).contains(&bytes),
                "field {name:?} has {bytes} bytes, but must have from 1 to {MAX_FIELD_BYTES}"
            );
        }
        Ok(Self { indexed, ..Self::bare(dimensions, fields) })
    }

    /// For a table of the library's own.
    pub fn bare(dimensions: usize, fields: Vec<Field>) -> Self {
        Self { dimensions, fields, indexed: true, carries_anchors: false }
    }

    /// Checks the sizes of arrays that should hold `count` entities.
    pub fn check_sizes(
        &self,
        count: usize,
        positions: Option<&[f64]>,
        fields: &[Option<impl AsRef<[u8]>>],
    ) -> Result {
        let (given, needed) = (positions.map(<[f64]>::len), count * self.dimensions);
        require!(given.is_none_or(|n| n == needed), "positions must hold {needed} coordinates");
        let declared = self.fields.len();
        require!(fields.len() <= declared, "the space has only {declared} fields");
        for (field, values) in self.fields.iter().zip(fields) {
            let needed = count * field.bytes();
            require!(
                values.as_ref().is_none_or(|values| values.as_ref().len() == needed),
                "the values of field {:?} must take {needed} bytes",
                field.name
            );
        }
        Ok(())
    }
}
