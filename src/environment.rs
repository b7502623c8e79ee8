//! Settings from the environment. `docs/environment.md` lists them.

use crate::{Error, Result};
use std::ffi::OsString;

/// A variable that is empty counts as not set.
pub(crate) fn raw(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// `parse` gets the value in lower case, without the spaces around it.
pub(crate) fn read<T>(
    name: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let Some(value) = raw(name) else { return Ok(None) };
    let refusal = || Error::invalid(format!("{name} is {value:?}, but must be {expected}"));
    parse(&value.to_string_lossy().trim().to_lowercase()).map(Some).ok_or_else(refusal)
}

pub(crate) fn switch(name: &str) -> Result<bool> {
    let parse = |word: &str| match word {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    };
    Ok(read(name, "1 or 0", parse)?.unwrap_or(false))
}
