//! The headers compile without a warning, alone and together, in every supported dialect.

mod common;

use common::Build;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

fn headers_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file())
}

/// Compiles each header as the only line of a source file.
fn check_alone(headers: &[PathBuf], extension: &str, compiler: &'static str, standard: &str) {
    let folder = tempfile::tempdir().unwrap();
    let write_source = |(index, header): (usize, &PathBuf)| {
        let source = folder.path().join(format!("{index}.{extension}"));
        fs::write(&source, format!("#include {:?}\n", header.canonicalize().unwrap())).unwrap();
        source
    };
    let sources: Vec<_> = headers.iter().enumerate().map(write_source).collect();
    let flags = [standard, "-pedantic", "-Ic_examples/tests/polaris"];
    Build::new("alone", &sources).compiler(compiler).flags(&flags).check_syntax();
}

#[test]
fn the_c_headers_are_c99_and_c11() {
    let headers = ["include/worldgate.h".into(), "include/worldgate/lock_inline.h".into()];
    for compiler in ["gcc", "clang"] {
        for standard in ["-std=c99", "-std=c11"] {
            check_alone(&headers, "c", compiler, standard);
        }
    }
}

#[test]
fn each_header_stands_alone() {
    let folders = ["include/worldgate", "include/polaris"];
    let headers: Vec<_> = folders.into_iter().flat_map(headers_in).collect();
    check_alone(&headers, "cpp", "g++", "-std=c++11");
}

#[test]
fn the_engine_for_polaris_is_quiet_in_the_oldest_and_the_newest_dialect() {
    for (compiler, standard) in [("clang++", "-std=c++11"), ("g++", "-std=c++20")] {
        let build = Build::new("ferries", &["c_examples/polaris_engine/ferries.cpp"]);
        let folders = ["-Ic_examples/polaris_engine", "-Iinclude/polaris/execution"];
        build.compiler(compiler).flags(&[standard, "-pedantic"]).flags(&folders).check_syntax();
    }
}

fn check_every_dialect(compiler: &'static str) {
    for standard in ["-std=c++11", "-std=c++14", "-std=c++17", "-std=c++20"] {
        let build =
            Build::new("crowded", &["c_examples/tests/polaris/crowded.cpp"]).compiler(compiler);
        build.flags(&[standard, "-pedantic", "-Ic_examples/tests/polaris"]).check_syntax();
    }
}

#[test]
fn gcc_is_quiet_from_cpp11_to_cpp20() {
    check_every_dialect("g++");
}

#[test]
fn clang_is_quiet_from_cpp11_to_cpp20() {
    check_every_dialect("clang++");
}

#[test]
fn without_exceptions_there_is_one_error_that_says_so() {
    for compiler in ["g++", "clang++"] {
        for header in ["worldgate.hpp", "polaris/World.h", "polaris/Threads.h"] {
            let mut command = Command::new(compiler);
            command.args(["-fno-exceptions", "-fsyntax-only", "-xc++"]);
            let output = common::run(command.arg(format!("include/{header}")));
            let errors = Vec::from_iter(output.stderr.lines().filter(|l| l.contains("error:")));
            assert!(matches!(errors[..], [only] if only.contains("need exceptions")), "{errors:?}");
        }
    }
}
