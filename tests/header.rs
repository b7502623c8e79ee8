//! The committed C header matches the source and the library.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

const HEADER: &str = "include/worldgate.h";

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder = cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/ffi/mod.rs")
        .with_src("src/cells/stats.rs")
        .with_src("src/trace/stats.rs");
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("WORLDGATE_WRITE_HEADER").is_some() {
        fs::write(HEADER, &generated).unwrap();
    }
    assert!(fs::read(HEADER).unwrap() == generated, "{HEADER} is stale: run `make header`");
}

#[test]
fn the_library_exports_exactly_what_the_header_declares() {
    let header = fs::read_to_string(HEADER).unwrap();
    let declared: BTreeSet<&str> = header
        .lines()
        .filter(|line| line.starts_with(char::is_alphabetic) && !line.starts_with("typedef"))
        .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next())
        .chain(["wg_lock_claims", "wg_polaris_world"])
        .collect();
    let library = common::library_dir().join("libworldgate.so");
    let symbols = common::run(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(library));
    assert_eq!(symbols.success().stdout.lines().collect::<BTreeSet<_>>(), declared);
}
