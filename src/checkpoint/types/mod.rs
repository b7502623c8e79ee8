//! The types of what is stored as its bytes: fields, agents and messages.
//!
//! Every language describes a type as text, in the form of C declarations, which
//! docs/checkpoints.md defines. Only this module understands that text.

mod declaration;
mod described;
mod parser;
mod scalars;
mod version_1;

pub(crate) use declaration::{Declaration, HOW_TO_DECLARE};
pub use described::Described;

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
    name: String,
    offset: usize,
    data_type: DataType,
}

impl DataType {
    /// Reads a type. A name may stand before its braces, as `WG_STRUCT` gives it.
    pub fn parse(text: &str) -> Parsed<Self> {
        parser::whole(text).or_else(|reason| match text.find(" {") {
            Some(start) if !text[..start].contains('{') => parser::whole(&text[start..]),
            _ => Err(reason),
        })
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar { size, .. } | Self::Record { size, .. } => *size,
            Self::Array { element, length } => element.size() * length,
        }
    }

    /// Refuses a description that cannot be that of a value of this size.
    pub fn with_size(self, size: usize) -> Parsed<Self> {
        if self.size() == size {
            return Ok(self);
        }
        Err(format!("what is declared takes {} bytes, but a value takes {size}", self.size()))
    }

    /// Where a C compiler puts a member of this type.
    fn alignment(&self) -> usize {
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
                let elements = is_used.chunks_mut(element.size().max(1)).take(*length);
                elements.for_each(|bytes| element.mark_used(bytes));
            }
            Self::Record { members, .. } => {
                for member in members {
                    member.data_type.mark_used(&mut is_used[member.offset..]);
                }
            }
        }
    }
}

fn alignment_of(members: &[Member]) -> usize {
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
                let (mut innermost, mut shape) = (self, String::new());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_laid_out_as_a_compiler_does_and_their_stored_form_reads_back() {
        for (text, stored) in [
            ("unsigned long long int", "u64"),
            ("{float[2][3]}", "f32[2][3]"),
            ("{{f32[3]}[2]}", "f32[2][3]"),
            ("walker {double x, y; int age;}", "{f64 x @0; f64 y @8; i32 age @16;}(24)"),
            (
                "{private: char mark = ';'; const std::array<short, 2> pair{{1, 2}}, more[3];}",
                "{char mark @0; i16[2] pair @2; i16[3][2] more @6;}(18)",
            ),
            (
                "{bool on = f(1, 2); struct at { float x; } at; worldgate::Agent<Bus<1>> bus;}",
                "{bool on @0; {f32 x @0;}(4) at @4; agent bus @8;}(16)",
            ),
            (
                r#"{"datetime64[s]"(8) "a \"b\"" @1; char "long" @0;}(12)"#,
                r#"{"datetime64[s]"(8) "a \"b\"" @1; char "long" @0;}(12)"#,
            ),
            ("{}(1)", "{}(1)"),
        ] {
            let parsed = DataType::parse(text).unwrap();
            assert_eq!(parsed.to_string(), stored);
            assert_eq!(DataType::parse(stored), Ok(parsed));
        }
    }

    #[test]
    fn what_cannot_be_seen_into_is_refused_with_its_cause() {
        for (text, cause) in [
            ("{Vector at;}", "does not know the type Vector"),
            ("{float weights[COUNT];}", "a number, and not COUNT"),
            ("{int* next;}", "pointer"),
            ("{int flags : 3;}", "expected ;"),
            ("{int a;}(8)", "takes 4 bytes, but a value takes 8"),
            ("{int a @6;}(8)", "lies outside"),
            ("u64[4294967296][4294967296]", "too large"),
            ("{int a = (", "ends too soon"),
            (&"{".repeat(1000), "nested too deeply"),
            (&format!("u8{}", "[1]".repeat(1000)), "nested too deeply"),
        ] {
            let reason = DataType::parse(text).unwrap_err();
            assert!(reason.contains(cause), "{text}: {reason}");
        }
    }

    #[test]
    fn padding_is_found_between_members_after_them_and_in_every_element() {
        let padding = |text| DataType::parse(text).unwrap().padding();
        assert_eq!(padding("{char a; short b; char c;}[2]"), [1, 5, 7, 11]);
        assert_eq!(padding("{{u8 a @1;}(2)[1] inner @1; u8 last @4;}(5)"), [0, 1, 3]);
        assert!(padding("f64[3]").is_empty());
    }
}
