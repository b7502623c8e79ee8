//! The scalars that the library knows, and what C and C++ call them.

use std::ffi::{c_int, c_long, c_longlong, c_short};

const LONG_DOUBLE: &str = "long double";
const LONG_DOUBLE_IS_DOUBLE: bool = cfg!(target_env = "msvc")
    || cfg!(all(target_arch = "aarch64", any(windows, target_vendor = "apple")));

/// The size of a scalar whose name means the same on every platform.
pub(super) fn size_of_scalar(name: &str) -> Option<usize> {
    Some(match name {
        "u8" | "i8" | "bool" | "char" => 1,
        "u16" | "i16" => 2,
        "u32" | "i32" | "f32" => 4,
        "u64" | "i64" | "f64" | "agent" => 8,
        "u128" | "i128" => 16,
        _ => return None,
    })
}

/// How many of a scalar's bytes hold its value. The x87 format has ten.
pub(super) fn used_bytes(name: &str, size: usize) -> usize {
    if name == LONG_DOUBLE && cfg!(target_arch = "x86_64") { size.min(10) } else { size }
}

/// Whether a word can join others to name a type, as in `unsigned long`.
pub(super) fn is_c_keyword(word: &str) -> bool {
    matches!(word, "signed" | "unsigned" | "short" | "long" | "int" | "char" | "double")
}

/// The library's name and the size of the scalar that some C keywords name together.
pub(super) fn from_c_keywords(words: &[&str]) -> (String, usize) {
    let count = |keyword| words.iter().filter(|&&word| word == keyword).count();
    if count("double") > 0 {
        let is_long = count("long") > 0 && !LONG_DOUBLE_IS_DOUBLE;
        return if is_long { (LONG_DOUBLE.into(), 16) } else { ("f64".into(), 8) };
    }
    if words == ["char"] {
        return ("char".into(), 1);
    }
    let size = match (count("char"), count("short"), count("long")) {
        (1.., _, _) => 1,
        (_, 1.., _) => size_of::<c_short>(),
        (_, _, 0) => size_of::<c_int>(),
        (_, _, 1) => size_of::<c_long>(),
        _ => size_of::<c_longlong>(),
    };
    (format!("{}{}", if count("unsigned") > 0 { 'u' } else { 'i' }, 8 * size), size)
}

/// The description of a type that a standard header or one of the library's defines.
pub(super) fn definition_of(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("std::").unwrap_or(name) {
        "uint8_t" | "byte" => "u8",
        "int8_t" => "i8",
        "uint16_t" => "u16",
        "int16_t" => "i16",
        "uint32_t" => "u32",
        "int32_t" => "i32",
        "uint64_t" | "size_t" => "u64",
        "int64_t" | "ptrdiff_t" => "i64",
        "float" => "f32",
        "_Bool" => "bool",
        "wg_agent" => "agent",
        "worldgate::Point" => "f64[3]",
        "wg_revision" | "worldgate::Next" => "{i64 iteration, sub_iteration;}",
        _ => return None,
    })
}
