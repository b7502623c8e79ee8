//! The tables of a live space.

use super::farm::{self, all_subjects, alone, names, populate, text_of, values};
use crate::ranks::{on_fixed_ranks, one_thread};
use crate::rig::{Script, assert_fails, plane};
use worldgate::ErrorKind::InvalidArgument;
use worldgate::bytemuck::cast_slice;
use worldgate::cells::*;
use worldgate::output::write_csv;

fn only(subject: Subject, fields: &[&str]) -> Selection {
    Selection { subject, fields: Some(fields.iter().map(|&name| name.into()).collect()) }
}

#[test]
fn entities_come_in_order_of_id_with_their_kinds_and_the_members_of_their_fields() {
    alone(|space| {
        populate(space)?;
        space.run(1)?;
        let table = space.table(Subject::Entities)?;
        assert_eq!(
            names(&table),
            ["id", "x", "y", "z", "kind", "mass", "diet.grain", "diet.meals"]
        );
        assert_eq!(values::<u64>(&table, "id"), [10, 20, 30, 31]);
        assert_eq!(values::<f64>(&table, "x"), [4.0, 6.5, 1.0, 1.0]);
        assert_eq!(values::<f64>(&table, "z"), [0.0; 4]);
        assert_eq!(values::<i16>(&table, "kind"), [0, 0, 0, 1]);
        assert_eq!(table.column("kind").unwrap().heading().labels, ["hen", "egg"]);
        assert_eq!(
            values::<f32>(&table, "diet.grain"),
            [0.5, 10.0, 0.5, 20.0, 0.5, 30.0, 0.0, 0.0]
        );
        assert_eq!(table.column("diet.meals").unwrap().presence(), Some(&[1, 1, 1, 0][..]));
        assert_eq!(table.column("mass").unwrap().presence(), None);

        let hens = space.table(only(Subject::Kind("hen".into()), &["diet", "mass"]))?;
        assert_eq!(names(&hens)[4..], ["diet.grain", "diet.meals", "mass"]);
        assert_eq!(values::<u32>(&hens, "diet.meals"), [11, 21, 31]);
        Ok(())
    });
}

#[test]
fn a_csv_file_spreads_lists_and_leaves_absent_values_empty() {
    alone(|space| {
        populate(space)?;
        space.run(1)?;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("farm.csv");
        let table = space.table(only(Subject::Entities, &["diet"]))?;
        write_csv(&table, &path)?;
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = Vec::from_iter(text.lines());
        assert_eq!(lines.len(), 5);
        assert_eq!(lines[0], "id,x,y,z,kind,diet.grain[0],diet.grain[1],diet.meals");
        assert!(lines[2].starts_with("20,6.5,") && lines[2].ends_with(",0.0,hen,0.5,20.0,21"));
        assert!(lines[4].starts_with("31,1.0,") && lines[4].ends_with(",egg,,,"));
        assert_fails(write_csv(&table, path.join("below")), worldgate::ErrorKind::Io, "below");
        Ok(())
    });
}

#[test]
fn names_stay_text_in_a_csv_file_and_floats_keep_their_digits() {
    let mut schema = Schema::from(vec![Field::private("=1+1", Scalar::F64)]);
    let kinds = ["@a,\"b\"", " -c", "'d", "e-f"];
    for name in kinds {
        schema.add_kind(Kind::new(name, [0]));
    }
    let world = one_thread();
    let space = Space::new(&world, plane(), schema, Script::default().into_model()).unwrap();
    for (kind, value) in [-0.0, 0.1 + 0.2, 5e-324, f64::NAN].into_iter().enumerate() {
        let values = Values { positions: None, fields: &[Some(&value.to_ne_bytes())] };
        space.access(|all| all.spawn_kind(kind, &[kind as u64], values)).unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    write_csv(&space.table(Subject::Entities).unwrap(), &file).unwrap();
    let expected = r#"id,x,y,z,kind,'=1+1
0,0.0,0.0,0.0,"'@a,""b""",-0.0
1,0.0,0.0,0.0,' -c,0.30000000000000004
2,0.0,0.0,0.0,''d,5e-324
3,0.0,0.0,0.0,e-f,NaN
"#;
    assert_eq!(std::fs::read_to_string(&file).unwrap(), expected);
}

#[test]
fn links_sites_and_totals_have_tables() {
    alone(|space| {
        populate(space)?;
        space.run(2)?;
        let links = space.table(Subject::Links("laid/by".into()))?;
        assert_eq!(values::<u64>(&links, "source"), [31, 32]);
        assert_eq!(
            (values::<u64>(&links, "target"), values::<u32>(&links, "tick")),
            (vec![30, 20], vec![0, 1])
        );

        let sites = space.table(Subject::Sites)?;
        let dung = values::<i32>(&sites, "dung");
        assert_eq!(
            Vec::from_iter((0..32).filter(|&site| dung[site] == 1)),
            [10, 12, 21, 22, 25, 31]
        );
        assert_eq!([values::<f64>(&sites, "x")[10], values::<f64>(&sites, "y")[10]], [2.5, 1.5]);

        let totals = space.table(Subject::Totals)?;
        assert_eq!(names(&totals), ["tick", "weight", "weight.min", "weight.max", "weight.count"]);
        assert_eq!(
            (values::<i64>(&totals, "tick"), values::<u64>(&totals, "weight.count")),
            (vec![1, 2], vec![3, 4])
        );
        assert_eq!(values::<f64>(&totals, "weight"), [60.0, space.access(|all| all.total(0))?.sum]);
        Ok(())
    });
}

#[test]
fn a_name_that_collides_gets_a_prefix_and_a_wide_field_is_read_where_it_lies() {
    let mut fields =
        Vec::from(["x", "field_x", "kind"].map(|name| Field::private(name, Scalar::U16)));
    fields.push(Field::of::<[u32; 100]>("wide"));
    let rig = Script::default().start_with(1, plane(), fields);
    let wide = Vec::from_iter(0..200u32);
    let fields = &[
        Some(cast_slice(&[1u16, 2])),
        Some(cast_slice(&[3u16, 4])),
        None,
        Some(cast_slice(&wide)),
    ];
    rig.with(|all| all.spawn(&[u64::MAX, 0], Values { positions: None, fields }));
    rig.run(20);
    let table = rig.space.table(Subject::Entities).unwrap();
    assert_eq!(names(&table)[4..], ["field_field_x", "field_x", "kind", "wide"]);
    assert_eq!(values::<u16>(&table, "field_field_x"), [2, 1]);
    assert_eq!(values::<u32>(&table, "wide"), [&wide[100..], &wide[..100]].concat());
}

#[test]
fn a_bad_selection_is_refused_on_every_rank_and_the_run_goes_on() {
    farm::on_ranks((2, 1), &farm::schema(), |space| {
        for (selection, cause) in [
            (Subject::Kind("fox".into()).into(), r#"no kind "fox", only ["hen", "egg"]"#),
            (Subject::Links("bond".into()).into(), "no link type"),
            (only(Subject::Kind("egg".into()), &["diet"]), r#"no plain field "diet""#),
            (only(Subject::Entities, &["mass", "mass"]), "chosen twice"),
            (only(Subject::Sites, &["mass"]), "no layer"),
            (only(Subject::Totals, &["mass"]), "no named total"),
        ] {
            assert_fails(space.table(selection), InvalidArgument, cause);
        }
        space.run(1)
    });
}

#[test]
fn rank_0_gets_the_same_tables_on_any_ranks_and_no_entity_moves() {
    let tables = |machine| {
        farm::on_ranks(machine, &farm::schema(), |space| {
            populate(space)?;
            space.run(12)?;
            let own = || space.access(|all| Ok(Vec::from_iter(all.ids()?))).unwrap();
            let (before, tables) = (own(), all_subjects().map(|it| space.table(it).unwrap()));
            assert_eq!(own(), before);
            assert!(tables.iter().all(|table| (table.rows() > 0) == (space.roster().rank == 0)));
            Ok(tables.map(text_of))
        })
        .remove(0)
    };
    assert_eq!(tables((3, 2)), tables((1, 1)));
}

#[test]
fn a_large_table_goes_to_rank_0_in_pieces() {
    // Rank 0 has a stretch of ids to itself, and then the two take turns.
    let ids_of =
        |rank| Vec::from_iter((0..6000).filter(|id| u64::from(*id > 2000 && id % 2 == 1) == rank));
    on_fixed_ranks(2, |transport| {
        let (fields, model) =
            (vec![Field::of::<[u64; 500]>("cargo")], Script::default().into_model());
        let space = Space::on_ranks(&one_thread(), plane(), fields, model, transport).unwrap();
        let ids = ids_of(space.roster().rank as u64);
        let cargo = Vec::from_iter(ids.iter().map(|&id| [id; 500]));
        let fields = &[Some(cast_slice(cargo.as_flattened()))];
        space.access(|all| all.spawn(&ids, Values { positions: None, fields })).unwrap();
        let table = space.table(Subject::Entities).unwrap();
        let all = 0..if space.roster().rank == 0 { 6000 } else { 0 };
        assert!(values::<u64>(&table, "id").into_iter().eq(all.clone()));
        assert!(values::<u64>(&table, "cargo").into_iter().eq(all.flat_map(|id| [id; 500])));
    });
}
