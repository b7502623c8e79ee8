//! The layout of a value: its scalars, arrays and records.

use super::scalars;
use std::fmt;

/// A type, or the reason why it is not known.
pub(crate) type Parsed<T = DataType> = Result<T, String>;

/// What each byte of a value means. It is displayed in the form that a checkpoint stores, which
/// gives every offset and size, and is the same for equal types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DataType {
    Scalar { name: String, size: usize },
    Array { element: Box<DataType>, length: usize },
    Record { members: Vec<Member>, size: usize },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub name: String,
    pub offset: usize,
    pub data_type: DataType,
}

impl DataType {
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar { size, .. } | Self::Record { size, .. } => *size,
            Self::Array { element, length } => element.size() * length,
        }
    }

    /// How many arrays and records lie within each other in it.
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Scalar { .. } => 0,
            Self::Array { element, .. } => 1 + element.depth(),
            Self::Record { members, .. } => {
                1 + members.iter().map(|member| member.data_type.depth()).max().unwrap_or(0)
            }
        }
    }

    /// Refuses a description that cannot be that of a value of this size.
    pub fn with_size(self, size: usize) -> Parsed<Self> {
        if self.size() == size {
            return Ok(self);
        }
        Err(format!("what is declared takes {} bytes, but a value takes {size}", self.size()))
    }

    /// The alignment that a C compiler gives a member of this type.
    pub(super) fn alignment(&self) -> usize {
        match self {
            Self::Scalar { size, .. } => 1 << size.trailing_zeros().min(4),
            Self::Array { element, .. } => element.alignment(),
            Self::Record { members, .. } => alignment_of(members),
        }
    }

    /// The places of the bytes that belong to no member.
    pub fn padding(&self) -> Vec<usize> {
        let mut is_used = vec![false; self.size()];
        self.mark_used(&mut is_used);
        (0..is_used.len()).filter(|&place| !is_used[place]).collect()
    }

    fn mark_used(&self, is_used: &mut [bool]) {
        match self {
            Self::Scalar { name, size } => is_used[..scalars::used_bytes(name, *size)].fill(true),
            Self::Array { element, length } => {
                for bytes in is_used.chunks_mut(element.size().max(1)).take(*length) {
                    element.mark_used(bytes);
                }
            }
            Self::Record { members, .. } => {
                for member in members {
                    member.data_type.mark_used(&mut is_used[member.offset..]);
                }
            }
        }
    }
}

pub(super) fn alignment_of(members: &[Member]) -> usize {
    members.iter().map(|member| member.data_type.alignment()).max().unwrap_or(1)
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

impl fmt::Display for DataType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar { name, size } if scalars::size_of_scalar(name) == Some(*size) => {
                formatter.write_str(name)
            }
            Self::Scalar { name, size } => write!(formatter, "{}({size})", quoted(name)),
            Self::Array { .. } => {
                let mut innermost = self;
                let mut shape = String::new();
                while let Self::Array { element, length } = innermost {
                    shape += &format!("[{length}]");
                    innermost = element;
                }
                write!(formatter, "{innermost}{shape}")
            }
            Self::Record { members, size } => {
                let members = Vec::from_iter(members.iter().map(Member::to_string));
                write!(formatter, "{{{}}}({size})", members.join(" "))
            }
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, offset, data_type } = self;
        let is_word =
            !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        if is_word && !scalars::is_c_keyword(name) {
            write!(formatter, "{data_type} {name} @{offset};")
        } else {
            write!(formatter, "{data_type} {} @{offset};", quoted(name))
        }
    }
}
