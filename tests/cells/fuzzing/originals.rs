//! The whole files that damaged ones are made from.

use super::models::Design;
use std::fs;
use std::path::Path;

pub struct Originals {
    /// The first has members in its names.
    fixtures: [Vec<u8>; 4],
    pub pond: Vec<u8>,
    network: Vec<u8>,
    empty: Vec<u8>,
}

impl Originals {
    pub fn new(folder: &Path) -> Self {
        let fixture = |it| fs::read(format!("tests/fixtures/version-{it}.checkpoint")).unwrap();
        let path = folder.join("whole");
        let written = |design: Design, save: fn(&Design, &Path) -> worldgate::Result| {
            save(&design, &path).unwrap();
            fs::read(&path).unwrap()
        };
        Self {
            fixtures: ["1-members", "1", "2", "3"].map(fixture),
            pond: written(Design::pond(), Design::save_a_run),
            network: written(Design::network(), Design::save_a_run),
            empty: written(Design::network(), Design::save_empty),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &[u8]> {
        self.fixtures.iter().chain([&self.pond, &self.network, &self.empty]).map(Vec::as_slice)
    }

    /// A file in which this is the type of a field, and one of version 1 in which it ends a name.
    pub fn with_type(&self, text: &[u8]) -> [Vec<u8>; 2] {
        let name = [b"cargo ", text].concat();
        [
            with_string(&self.empty, b"f64", text),
            with_string(&self.fixtures[0], b"cargo {int items, price;}", &name),
        ]
    }
}

fn with_string(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let [old, new] = [old, new].map(|it| [&(it.len() as u64).to_le_bytes(), it].concat());
    replaced(file, &old, &new)
}

/// Replaces the first `old`, which must be there.
pub fn replaced(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = file.windows(old.len()).position(|it| it == old).unwrap();
    [&file[..start], new, &file[start + old.len()..]].concat()
}
