//! The check of a set of flags.

use crate::Result;
use crate::error::require;
use std::fmt::Display;

/// Refuses bits other than the `known` ones, since a later version may give them a meaning.
pub(super) fn check_flags<T: Into<u64>>(name: impl Display, flags: T, known: T) -> Result {
    let unknown = flags.into() & !known.into();
    require!(unknown == 0, "{name} has the unknown bits {unknown:#x}");
    Ok(())
}
