//! Gives an ELF shared library its SONAME, and tells the tests which target they build C for.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).expect("Cargo sets it");
    println!("cargo::rustc-env=WORLDGATE_TARGET={}", variable("TARGET"));
    let is_unix = env::var_os("CARGO_CFG_UNIX").is_some();
    if is_unix && variable("CARGO_CFG_TARGET_VENDOR") != "apple" {
        let major = variable("CARGO_PKG_VERSION_MAJOR");
        // `rustc-cdylib-link-arg` would also rename the library of a crate that depends on this one.
        println!("cargo::rustc-link-arg=-Wl,-soname,libworldgate.so.{major}");
        // Workers may still be asleep in this code when the host calls `dlclose`.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
}
