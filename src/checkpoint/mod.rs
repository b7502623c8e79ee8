//! The stored format of a checkpoint. This layer knows neither cells nor events.
//!
//! A file is a list of sections. Each is a stream of little-endian values, cut into checksummed
//! chunks, so that neither writing nor reading needs more memory than one chunk.
//! docs/checkpoints.md gives every byte. Files of each earlier version must go on opening.
//!
//! Each file uses only those above it.
//!
//! | File | Job |
//! |---|---|
//! | `format`, `errors` | The format's constants, and the errors for a file that cannot be used |
//! | `values` | Numbers and strings as bytes |
//! | `clock` | The World's clock, which can be corrected in a finished file |
//! | `replacement` | Replaces the old file only when the new one is whole |
//! | `writer`, `reader` | Sections, chunks and checksums |
//! | `resume` | Whether a restored part goes on exactly, or starts a new branch |
//! | `types` | The types of fields, agents and messages, to refuse the file of another model |

mod clock;
mod errors;
mod format;
mod reader;
mod replacement;
mod resume;
mod types;
mod values;
mod writer;

pub(crate) use clock::StoredClock;
pub(crate) use errors::{expect, refusal, require_same};
pub(crate) use format::Section;
pub(crate) use reader::Reader;
pub(crate) use resume::{Resume, Streams};
pub use types::Described;
pub(crate) use types::{DataType, Declaration, HOW_TO_DECLARE, Parsed};
pub(crate) use values::{Sink, Source};
pub(crate) use writer::{Writer, check_path};
