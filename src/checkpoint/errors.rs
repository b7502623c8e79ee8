//! The errors that reading and writing a checkpoint give.

use crate::{Error, ErrorKind, Result};

/// The error for a file that cannot be used.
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

pub(super) fn io_error(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}
