//! Gives an ELF shared library its SONAME, and tells the tests that name and their target.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The number rises when a program that is already built could stop working.
    let soname = format!("libworldgate.so.{}", include_str!("ABI_VERSION").trim());
    println!("cargo::rustc-env=WORLDGATE_SONAME={soname}");
    let variable = |name| env::var(name).expect("Cargo sets it");
    println!("cargo::rustc-env=WORLDGATE_TARGET={}", variable("TARGET"));
    let is_unix = env::var_os("CARGO_CFG_UNIX").is_some();
    if is_unix && variable("CARGO_CFG_TARGET_VENDOR") != "apple" {
        // `rustc-cdylib-link-arg` would also rename the library of a crate that depends on this one.
        println!("cargo::rustc-link-arg=-Wl,-soname,{soname}");
        // Workers may still be asleep in this code when the host calls `dlclose`.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
}
