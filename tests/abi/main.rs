//! The C ABI as a whole: misuse of each function, each limit, and compatibility.

mod baseline;
#[path = "../common/mod.rs"]
mod common;

use std::fs::read_to_string;
use std::sync::LazyLock;

static HEADER: LazyLock<String> = LazyLock::new(|| read_to_string("include/worldgate.h").unwrap());
