//! Damaged checkpoints whose checksums are right. `scripts/fuzz` makes the same attempts for longer.

mod attempt;
mod models;
mod originals;
pub mod sealing;

use crate::layouts::seeded;
use crate::rig::assert_fails;
use attempt::attempt;
use originals::{Originals, replaced};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use sealing::write_repaired;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use tempfile::tempdir;
use worldgate::ErrorKind::BadCheckpoint;
use worldgate::Result;
use worldgate::bytemuck::cast_slice;
use worldgate::cells::{Checkpoint, Subject};

static ORIGINALS: LazyLock<Originals> = LazyLock::new(|| Originals::new(tempdir().unwrap().path()));

fn outcome(bytes: &[u8], ranks: usize) -> Result {
    attempt(bytes, ranks, tempdir().unwrap().path())
}

#[test]
fn every_whole_file_gets_through_an_attempt() {
    for file in ORIGINALS.files() {
        outcome(file, 1).and_then(|()| outcome(file, 2)).unwrap();
    }
}

#[test]
fn ids_that_do_not_fit_together_and_a_bad_region_are_refused() {
    let changed =
        |file: &[u8], old: &[u64], new: &[u64]| replaced(file, cast_slice(old), cast_slice(new));
    let town = std::fs::read("tests/fixtures/version-2.checkpoint").unwrap();
    let twice = changed(&town, &[0, 1, 2, 3, 4, 5], &[0, 1, 2, 3, 4, 0]);
    // The next id follows the ticks. If it is far above the number of entities, the ids are sorted.
    let twice_and_sparse = changed(&twice, &[5, 6, 0], &[5, 1 << 40, 0]);
    // Entity 7 has a link to its mother.
    let dangling = changed(&ORIGINALS.pond, &[7, 1], &[7, 99]);
    let [half, less] = [0.5, -0.5].map(f64::to_bits);
    let ball = changed(&ORIGINALS.pond, &[0, half, 1], &[0, less, 1]);
    for ranks in [1, 3] {
        for file in [&twice, &twice_and_sparse] {
            assert_fails(outcome(file, ranks), BadCheckpoint, "two entities have id 0");
        }
        assert_fails(outcome(&dangling, ranks), BadCheckpoint, "a link has id 99");
        assert_fails(outcome(&ball, ranks), BadCheckpoint, "the region of a message");
    }
}

/// The names of the columns that a field of this type has, in a file that is opened.
fn columns_of_type(text: &str) -> Result<Vec<String>> {
    let ([file, _], folder) = (ORIGINALS.with_type(text.as_bytes()), tempdir().unwrap());
    let checkpoint = Checkpoint::open(write_repaired(&file, folder.path()))?;
    let table = checkpoint.spaces()[0].table(Subject::Entities)?;
    Ok(table.columns()[1..].iter().map(|column| column.heading().name.clone()).collect())
}

#[test]
fn a_short_type_cannot_take_much_time_or_memory() {
    let doubling = format!("{}u8{}", "{".repeat(40), " a @0, b @0;}".repeat(40));
    assert_fails(columns_of_type(&doubling), BadCheckpoint, "too many members");
    assert_eq!(columns_of_type("{u8 a; u8 none[0][1099511627776];}").unwrap(), ["size.a"]);
    let alike = columns_of_type(&format!("{{u8 {}a;}}", "a,".repeat(499))).unwrap();
    assert!(alike.iter().all(|name| name.len() < 500));
    assert_eq!(BTreeSet::from_iter(alike).len(), 500);
}

/// Some bytes to take out, and others to put in their place.
fn damage() -> impl Strategy<Value = (usize, Vec<u8>)> {
    let numbers =
        select(&[0, 1, 2, 3, 9, 1 << 31, 1 << 40, i64::MAX as u64, 1 << 63, u64::MAX][..]);
    let floats = select(&[-1.0, 1e-100, 1e15, 1e100, f64::INFINITY, f64::NAN][..]);
    let word = prop_oneof![numbers, floats.prop_map(f64::to_bits), any::<u64>()];
    let width = select(&[1, 4, 8][..]);
    prop_oneof![
        9 => (word, width).prop_map(|(word, width)| (width, word.to_le_bytes()[..width].to_vec())),
        1 => (0..24usize, prop::collection::vec(any::<u8>(), 0..24)),
    ]
}

proptest! {
    #![proptest_config(seeded(800))]

    #[test]
    fn nonsense_with_right_checksums_is_refused_or_opens_and_runs(
        file: Index,
        place: Index,
        (removed, added) in damage(),
        ranks in prop_oneof![7 => Just(1), 1 => Just(2)],
    ) {
        let mut bytes = file.get(&Vec::from_iter(ORIGINALS.files())).to_vec();
        let start = place.index(bytes.len() - removed);
        bytes.splice(start..start + removed, added);
        // The attempt makes most of the checks itself.
        let message = outcome(&bytes, ranks).err().map(|error| error.to_string());
        prop_assert_ne!(message, Some(String::new()));
    }
}
