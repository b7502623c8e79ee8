//! The stored format of a checkpoint. This layer knows neither cells nor events.
//!
//! A file is a list of sections. Each is a stream of little-endian values, cut into checksummed
//! chunks, so that neither writing nor reading needs more memory than one chunk.
//! docs/checkpoints.md gives every byte. Files of each earlier version must go on opening.

mod clock;
mod reader;
mod replacement;
mod resume;
mod types;
mod values;
mod writer;

pub(crate) use clock::StoredClock;
pub(crate) use reader::Reader;
pub(crate) use resume::{Resume, Streams};
pub use types::Described;
pub(crate) use types::{DataType, Declaration, HOW_TO_DECLARE, Parsed};
pub(crate) use values::{Sink, Source};
pub(crate) use writer::{Writer, check_path};

use crate::{Error, ErrorKind, Result};

/// The name of a section. A reader may skip one that it does not know only if it begins with a
/// small letter.
type Tag = [u8; 4];

/// The first and the last byte show a transfer as text.
const MAGIC: [u8; 8] = *b"\x89WGCKPT\n";
const VERSION: u32 = 2;
/// The most bytes in a chunk. It stays in the cache while it is summed and copied.
const CHUNK_BYTES: usize = 1 << 18;
const USER_BYTES: Tag = *b"WRLD";
const END: Tag = *b"END.";

/// A kind of section that holds a part of a simulation. A file may have several of each kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Events,
    Space,
}

impl Section {
    const ALL: [Self; 2] = [Self::Events, Self::Space];

    fn tag(self) -> Tag {
        match self {
            Self::Events => *b"EVNT",
            Self::Space => *b"SPAC",
        }
    }

    fn content(self) -> &'static str {
        match self {
            Self::Events => "event engine",
            Self::Space => "cell space",
        }
    }
}

/// The file cannot be used.
pub(crate) fn refusal(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::BadCheckpoint, cause)
}

/// Refuses a file whose checksums are right, but which no writer can have made.
#[inline]
pub(crate) fn expect(holds: bool, what: &str) -> Result {
    if holds { Ok(()) } else { Err(refusal(format!("it is malformed: {what} is not valid"))) }
}

/// Refuses a file that was written by another model.
pub(crate) fn require_same<T: PartialEq + std::fmt::Debug>(what: &str, saved: T, own: T) -> Result {
    if saved == own {
        return Ok(());
    }
    Err(refusal(format!("it is of another model: {what} is {saved:?} there, and {own:?} here")))
}

fn io_error(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

/// Columns and agents are stored as they lie in memory.
fn check_byte_order() -> Result {
    if cfg!(target_endian = "little") {
        return Ok(());
    }
    Err(Error::wrong_state("checkpoints need a little-endian processor"))
}
