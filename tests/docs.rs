//! Compiles and runs every `c`, `cpp` and `fortran` code block of README.md and docs/*.md.
//!
//! - A block whose first line is only a comment with a header's name, such as `// model.h`, is
//!   that header for the later blocks of its page.
//! - A block with a `main`, and any Fortran block, is run, in an empty folder, and must succeed.
//!   If the next block is marked `output`, standard output must equal it.
//! - One that includes `worldgate_mpi.h` is built with Open MPI, and is run on three ranks.
//! - One that includes `Core.h` is a POLARIS host on our engine, with the examples' small core.
//! - Any other block must compile.
//!
//! `PAGE=threading cargo test --test docs` checks only the pages whose path holds that word.

mod common;

use common::Build;
use common::mpi::Mpi;
use std::fs;
use std::path::{Path, PathBuf};

struct Block {
    language: String,
    line: usize,
    text: String,
}

impl Block {
    fn header_name(&self) -> Option<&str> {
        let name = self.text.lines().next()?.strip_prefix("// ")?;
        (!name.contains(' ') && (name.ends_with(".h") || name.ends_with(".hpp"))).then_some(name)
    }
}

fn blocks_of(page: &str) -> Vec<Block> {
    let mut lines = page.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((line, number)) = lines.next() {
        if let Some(language) = line.trim().strip_prefix("```") {
            let body = lines.by_ref().take_while(|(line, _)| line.trim() != "```");
            let text = body.flat_map(|(line, _)| [line, "\n"]).collect();
            blocks.push(Block { language: language.into(), line: number, text });
        }
    }
    blocks
}

/// Returns how many blocks it compiled.
fn check_page(page: &Path) -> usize {
    let blocks = blocks_of(&fs::read_to_string(page).unwrap());
    let headers = tempfile::tempdir().unwrap();
    let include = format!("-I{}", headers.path().display());
    let mut compiled = 0;
    for (index, block) in blocks.iter().enumerate() {
        let name = format!("docs-{}-{}", page.file_stem().unwrap().display(), block.line);
        let mpi = block.text.contains("<worldgate_mpi.h>").then_some(Mpi::OpenMpi);
        let run = |program: common::Program| {
            let folder = tempfile::tempdir().unwrap();
            let mut command = mpi.map_or_else(|| program.command(), |mpi| mpi.start(3, &program));
            let output = common::run(command.current_dir(&folder));
            let place = format!("{}:{}", page.display(), block.line);
            assert_eq!(output.code, Some(0), "{place} failed:\n{}", output.stderr);
            if let Some(expected) = blocks.get(index + 1).filter(|next| next.language == "output") {
                assert_eq!(output.stdout, expected.text, "{place} prints something else");
            }
        };
        if block.language == "fortran" {
            let source = headers.path().join(format!("{name}.f90"));
            fs::write(&source, &block.text).unwrap();
            let sources = [common::FORTRAN_MODULE.into(), source];
            run(common::fortran(&name, &sources, &["-Wno-unused-dummy-argument"]));
            compiled += 1;
        }
        if !["c", "cpp"].contains(&&*block.language) {
            continue;
        }
        // The compiler's messages then point into the page.
        let text = format!("#line {} {page:?}\n{}", block.line + 1, block.text);
        if let Some(name) = block.header_name() {
            fs::write(headers.path().join(name), text).unwrap();
            continue;
        }
        let source = headers.path().join(format!("{name}.{}", block.language));
        fs::write(&source, text).unwrap();
        let build = match mpi {
            Some(mpi) => mpi.build(&name, &[source]),
            None => Build::new(&name, &[source]),
        };
        let mut build = build.flags(&["-O0", &include]);
        if block.text.contains("\"Core.h\"") {
            build = build.flags(&["-Ic_examples/polaris_engine", "-Iinclude/polaris/execution"]);
        }
        compiled += 1;
        if block.text.contains("int main(") { run(build.compile()) } else { build.check_syntax() }
    }
    compiled
}

#[test]
fn the_code_in_the_docs_works() {
    let wanted = std::env::var("PAGE").unwrap_or_default();
    let files = [".", "docs"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages: Vec<PathBuf> = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.to_str().is_some_and(|p| p.ends_with(".md") && p.contains(&wanted)))
        .collect();
    let compiled: usize = std::thread::scope(|scope| {
        let checks: Vec<_> = pages.iter().map(|page| scope.spawn(|| check_page(page))).collect();
        checks.into_iter().map(|check| check.join().unwrap()).sum()
    });
    assert!(compiled > 0, "no code was found in {pages:?}");
}
