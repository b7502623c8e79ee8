//! Another Rust archive in the same host, with its own copy of Rust's runtime.

#[no_mangle]
pub extern "C" fn other_catches_a_panic() -> bool {
    std::panic::catch_unwind(|| panic!()).is_err()
}
