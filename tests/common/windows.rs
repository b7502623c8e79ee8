//! `scripts/cross` has the C and C++ programs built for Windows, and run under Wine. The tests
//! that build and run them stay on Linux.

use std::path::PathBuf;
use std::sync::LazyLock;

pub const TARGET: &str = "x86_64-pc-windows-gnu";

/// The folder of the DLL and its import library, if the programs are for Windows.
pub static LIBRARY_DIR: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os("WORLDGATE_DLL_DIR").map(PathBuf::from));

pub fn is_target() -> bool {
    LIBRARY_DIR.is_some()
}

/// MinGW has no sanitizers and no `libdl`.
pub fn lacks(flag: &str) -> bool {
    is_target() && (flag.contains("sanitize") || flag == "-ldl")
}
