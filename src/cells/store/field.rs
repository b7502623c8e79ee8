//! The fields that the user declares, and values for them on their way in or out.

use crate::Result;
use crate::checkpoint::{DataType, Declaration, Described};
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
    /// Its name in a checkpoint, whatever the variants come to be called.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::U64 => "u64",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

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
    /// Unique in its space. It may end in braces that declare the type, as a struct needs for a
    /// checkpoint.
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

    /// A struct or an array that only its entity reads.
    pub fn of<T: Described>(name: &str) -> Self {
        let name = format!("{name} {{{}}}", T::description());
        Self { name, scalar: Scalar::U8, count: size_of::<T>(), shared: false }
    }

    /// Its name without the braces, and its type.
    pub(crate) fn declaration(&self) -> Declaration {
        let (declared, _) = Declaration::from_name(&self.name, self.bytes());
        // Several bytes may be any struct.
        let may_be_struct =
            self.scalar == Scalar::U8 && (self.count > 1 || self.name.contains('{'));
        if declared.data_type().is_some() || may_be_struct {
            return declared;
        }
        let shape = if self.count == 1 { String::new() } else { format!("[{}]", self.count) };
        Declaration::new(&self.name, DataType::parse(&format!("{}{shape}", self.scalar.name())))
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
            let (name, bytes) = (field.declaration().name().to_owned(), field.bytes());
            require!(names.insert(name.clone()), "two fields are named {name:?}");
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

    /// The places of the bytes that are known to be padding, in one entity's fields laid end to end.
    pub fn padding(&self) -> Vec<usize> {
        let (mut places, mut start) = (Vec::new(), 0);
        for field in &self.fields {
            let own = field.declaration().data_type().map(DataType::padding).unwrap_or_default();
            places.extend(own.into_iter().map(|place| start + place));
            start += field.bytes();
        }
        places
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
