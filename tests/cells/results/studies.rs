//! Checkpoints that are opened without their model, or restored into one whose fields differ.

use super::farm::{self, EGG, HEN, all_subjects, alone, names, populate, text_of, values};
use crate::ranks::one_thread;
use crate::rig::{Script, assert_fails, plane};
use std::path::Path;
use worldgate::ErrorKind::{BadCheckpoint, InvalidArgument};
use worldgate::bytemuck::bytes_of;
use worldgate::cells::*;
use worldgate::{Parts, Result, Simulation};

/// It was written by the farm after five ticks, and must never be written again.
pub const VERSION_3: &str = "tests/fixtures/version-3.checkpoint";

fn tables_after(ticks: u64) -> [String; 5] {
    alone(|space| {
        populate(space)?;
        space.run(ticks)?;
        Ok(all_subjects().map(|subject| text_of(space.table(subject).unwrap())))
    })
}

#[test]
fn a_checkpoint_opens_with_the_tables_that_its_space_had_and_resumes() {
    let expected = tables_after(5);
    let checkpoint = Checkpoint::open(VERSION_3).unwrap();
    let stored = &checkpoint.spaces()[0];
    assert_eq!((stored.tick(), stored.params().period), (5, [8.0, 4.0, 0.0]));
    assert_eq!((checkpoint.revision().iteration, checkpoint.user()), (5, &b"the farm's own"[..]));
    assert_eq!(all_subjects().map(|subject| text_of(stored.table(subject).unwrap())), expected);

    let resumed = farm::on_ranks((2, 1), &farm::schema(), |space| {
        Simulation::from(space).restore(VERSION_3)?;
        space.run(4)?;
        Ok(all_subjects().map(|subject| text_of(space.table(subject).unwrap())))
    });
    assert_eq!(resumed[0], tables_after(9));
}

#[test]
fn the_earlier_versions_open_with_the_same_entities() {
    let [first, second] = [1, 2].map(|version| {
        let checkpoint =
            Checkpoint::open(format!("tests/fixtures/version-{version}.checkpoint")).unwrap();
        assert_eq!((checkpoint.spaces().len(), checkpoint.spaces()[0].tick()), (1, 5));
        checkpoint.spaces()[0].table(Subject::Entities).unwrap()
    });
    assert!(first.rows() > 0 && first.columns().len() > 4);
    assert_eq!(text_of(first), text_of(second));
}

/// The farm, whose hens have lost their diet and whose eggs have got an age before their mass.
fn changed_farm() -> Schema {
    let mut schema = farm::schema();
    schema.fields = vec![Field::shared("age", Scalar::U16), Field::shared("mass", Scalar::F64)];
    (schema.kinds[HEN].fields, schema.kinds[EGG].fields) = (vec![1], vec![0, 1]);
    schema.total_names = vec!["weight".into(), "new".into()];
    schema
}

#[test]
fn a_restore_matches_fields_by_name_and_needs_a_word_on_each_that_differs() {
    let unchanged = alone(|space| {
        Simulation::from(space).restore(VERSION_3)?;
        space.run(2)?;
        space.table(Subject::Entities)
    });
    for ranks in [1, 3] {
        let tables = farm::on_ranks((ranks, 1), &changed_farm(), |space| {
            let restore = || Simulation::from(space).restore(VERSION_3);
            assert_fails(restore(), BadCheckpoint, r#""diet" of kind "hen" is there and not here"#);
            space.drop_stored_field("diet");
            assert_fails(restore(), BadCheckpoint, r#""age" of kind "egg" is here and not there"#);
            assert_fails(space.set_restore_default(0, &[7]), InvalidArgument, "must take 2 bytes");
            space.set_restore_default(0, bytes_of(&7u16))?;
            // Neither has any effect on a field that both have.
            space.set_restore_default(1, bytes_of(&-1.0))?;
            space.drop_stored_field("mass");
            restore()?;
            space.run(2)?;
            Ok((space.table(Subject::Entities)?, space.table(Subject::Totals)?))
        });
        let (entities, totals) = &tables[0];
        assert_eq!(values::<f64>(entities, "mass"), values::<f64>(&unchanged, "mass"));
        assert_eq!(values::<u16>(entities, "age"), [0, 0, 0, 7, 7, 7, 7, 7, 0, 0]);
        assert_eq!(totals.column("new").unwrap().presence(), Some(&[0, 0, 0, 0, 0, 1, 1][..]));
    }
}

fn with_texts(names: &[&str], path: &Path, body: impl FnOnce(&Space, &Path) -> Result) {
    let mut schema = Schema::from(vec![Field::private("plain", Scalar::U8)]);
    for name in names {
        let save = |text: &String, bytes: &mut Vec<u8>| {
            bytes.extend(text.bytes());
            Ok(())
        };
        let load = |bytes: &[u8]| Ok(String::from_utf8_lossy(bytes).into_owned());
        schema.add_object(name, ObjectType::default().saved_by(save, load));
    }
    body(&Script::default().start_with(1, plane(), schema).space, path).unwrap();
}

#[test]
fn objects_are_matched_by_name_too_and_a_table_leaves_them_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("run");
    with_texts(&["old", "kept"], path, |space, path| {
        let texts = |field, texts: [&str; 2]| (field, texts.map(String::from));
        let [(old, olds), (kept, kepts)] = [texts(1, ["a", "b"]), texts(2, ["c", "d"])];
        let values = Values { positions: None, fields: &[Some(&[5, 6])] };
        space.access(|all| {
            all.spawn(&[0, 1], values.with_objects(old, olds).with_objects(kept, kepts))
        })?;
        Simulation::from(space).save(path, &[])
    });
    with_texts(&["kept", "new"], path, |space, path| {
        space.drop_stored_field("old");
        space.set_restore_default(2, &[])?;
        Simulation::from(space).restore(path)?;
        let text = |field| space.access(|all| Ok(all.object::<String>(1, field)?.cloned()));
        assert_eq!((text(1)?, text(2)?), (Some("d".into()), None));
        Ok(())
    });
    let table = Checkpoint::open(path).unwrap().spaces()[0].table(Subject::Entities).unwrap();
    assert_eq!((names(&table).len(), values::<u8>(&table, "plain")), (5, vec![5, 6]));
}

#[test]
fn each_space_of_a_file_opens_and_a_network_has_no_coordinates() {
    let (world, folder) = (one_thread(), tempfile::tempdir().unwrap());
    let mut network = Schema::default();
    network.has_no_positions = true;
    let first =
        Space::new(&world, OctreeParams::default(), network, Script::default().into_model())
            .unwrap();
    let second =
        Space::new(&world, farm::params(), farm::schema(), farm::script().into_model()).unwrap();
    first
        .access(|all| all.spawn(&[9], Values::default()))
        .and_then(|()| populate(&second))
        .unwrap();
    let path = folder.path().join("run");
    Parts::default().with_space(&first).with_space(&second).save(&path, &[]).unwrap();
    let checkpoint = Checkpoint::open(path).unwrap();
    let [network, farm] =
        [0, 1].map(|it| checkpoint.spaces()[it].table(Subject::Entities).unwrap());
    assert_eq!((names(&network), network.rows(), farm.rows()), (vec!["id"], 1, 3));
}

#[test]
fn the_last_totals_follow_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    alone(|space| {
        populate(space)?;
        space.run(1)?;
        Simulation::from(space).save(&path, &[])
    });
    let sums = |names: &[&str]| {
        let mut schema = farm::schema();
        schema.total_names = names.iter().map(|&name| name.into()).collect();
        farm::on_ranks((1, 1), &schema, |space| {
            Simulation::from(space).restore(&path)?;
            space.access(|all| Ok([all.total(0)?.sum, all.total(1)?.sum]))
        })[0]
    };
    assert_eq!(sums(&["weight"]), [60.0, 0.0]);
    assert_eq!(sums(&["new", "weight"]), [0.0, 60.0]);
    assert_eq!(sums(&[]), [60.0, 0.0]);
}
