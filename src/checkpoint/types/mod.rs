//! The types of what is stored as its bytes: fields, agents and messages.
//!
//! Every language describes a type as text, in the form of C declarations, which
//! docs/checkpoints.md defines. Only this module understands that text.
//!
//! | File | Job |
//! |---|---|
//! | `scalars` | The scalar types, and their names in C and C++ |
//! | `data_type` | A type's layout, and the form in which it is stored |
//! | `parser` | Reads the text |
//! | `described` | Makes the text for a Rust type |
//! | `version_1` | Compares a type with the lists of members in a file of version 1 |
//! | `declaration` | A name with its type, and the checks of both against a file |

mod data_type;
mod declaration;
mod described;
mod parser;
mod scalars;
mod version_1;

pub(crate) use data_type::{DataType, Parsed};
pub(crate) use declaration::{Declaration, HOW_TO_DECLARE};
pub use described::Described;
