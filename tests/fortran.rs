//! The Fortran module: it is in step with the C header, and it runs models.

mod common;
mod fortran_interfaces;

use common::{Build, Program};
use fortran_interfaces::header::{self, Declaration};
use std::fs;
use std::path::Path;

const INTERFACES: &str = "bindings/fortran/worldgate/c.f90";

/// The areas that must be complete in Fortran. Others come along with each `make header`.
const AREAS: [&str; 8] = [
    "wg_world_",
    "wg_lock_",
    "wg_gate_",
    "wg_space_",
    "wg_cell_",
    "wg_tile_",
    "wg_checkpoint_",
    "wg_span_",
];

fn declarations() -> Vec<Declaration> {
    header::parse(&fs::read_to_string("include/worldgate.h").unwrap())
}

#[test]
fn the_interfaces_are_current() {
    let all = declarations();
    let generated = fortran_interfaces::module(&all);
    if std::env::var_os("WORLDGATE_WRITE_HEADER").is_some() {
        fs::write(INTERFACES, &generated).unwrap();
    }
    let committed = fs::read_to_string(INTERFACES).unwrap();
    let advice = format!("{INTERFACES} is stale: run `make header`, and commit it");
    for part in committed.split("\n\n") {
        assert!(generated.contains(part), "{advice}. The header no longer has\n{part}");
    }
    let covered = all.iter().filter(|one| AREAS.iter().any(|area| one.name().starts_with(area)));
    for part in covered.filter_map(|one| fortran_interfaces::translate(one, &all)) {
        assert!(committed.contains(&part), "{advice}. It lacks\n{part}");
    }
}

/// Both compilers print each constant, and the place and size of each member.
#[test]
fn both_languages_agree_on_constants_and_layouts() {
    let committed = fs::read_to_string(INTERFACES).unwrap();
    let all = declarations();
    let mut variables = String::new();
    let mut facts = Vec::new();
    for declaration in &all {
        match declaration {
            Declaration::Constant { name, .. } if committed.contains(&format!(":: {name} =")) => {
                facts.push((name.clone(), name.clone()));
            }
            Declaration::Struct { name, members }
                if committed.contains(&format!(":: {name}\n")) =>
            {
                variables += &format!("type({name}), target :: a_{name}\n");
                facts.push((format!("sizeof({name})"), format!("sizeof(a_{name})")));
                for member in members.iter().map(|member| &member.name) {
                    let part = format!("a_{name}%{member}");
                    let offset = format!("loc({part}) - loc(a_{name})");
                    facts.push((format!("offsetof({name}, {member})"), offset));
                    facts.push((
                        format!("sizeof((({name}*)0)->{member})"),
                        format!("sizeof({part})"),
                    ));
                }
            }
            _ => {}
        }
    }
    assert!(facts.len() > 300, "only {} facts were found", facts.len());
    let print = |(c, fortran): (String, String)| {
        let label = format!("\"{c} ");
        (
            format!("printf({label}%lld\\n\", (long long){c});\n"),
            format!("print '(a, i0)', {label}\", {fortran}\n"),
        )
    };
    let (c, fortran): (String, String) = facts.into_iter().map(print).unzip();
    let folder = tempfile::tempdir().unwrap();
    let [c_file, fortran_file] = ["layouts.c", "layouts.f90"].map(|name| folder.path().join(name));
    let c = format!("#include <stdio.h>\n#include <worldgate.h>\nint main(void) {{\n{c}}}\n");
    fs::write(&c_file, c).unwrap();
    fs::write(&fortran_file, format!("use worldgate_c\n{variables}{fortran}end\n")).unwrap();
    let flags = ["-std=gnu", "-ffree-line-length-none"];
    let programs = [
        Build::new("layouts-c", &[c_file]).compile(),
        common::fortran("layouts", &[Path::new(INTERFACES), &fortran_file], &flags),
    ];
    let [c, fortran] = programs.map(|program| program.run(&[""]).success().stdout);
    for (c, fortran) in c.lines().zip(fortran.lines()) {
        assert_eq!(c, fortran);
    }
    assert_eq!(c.len(), fortran.len());
}

struct Cases;

impl Cases {
    fn compile(self) -> Program {
        let tests = ["checks", "worlds", "cells", "models", "grids", "records", "main"]
            .map(|n| format!("tests/fortran/{n}.f90"));
        let sources = [&[common::FORTRAN_MODULE.into()], &tests[..]].concat();
        common::fortran("cases", &sources, &["-Wno-unused-dummy-argument", "-Wno-compare-reals"])
    }
}

harness!(
    cases,
    Cases,
    [
        workers_share_a_lock_and_the_serial_phase_ends_the_run,
        a_gate_holds_workers_until_it_opens,
        a_loop_covers_1_to_n_once,
        workers_meet_at_a_barrier,
        every_failure_has_its_message,
        a_waiter_of_a_failed_world_gives_up,
        searches_agree_with_brute_force,
        each_kind_of_field_goes_in_and_out,
        entities_spawn_leave_and_send_messages,
        cell_callbacks_come_in_pairs,
        a_failed_initialise_cell_is_not_deinitialised,
        the_hosts_mistakes_are_refused,
        ids_are_listed_whole_while_another_worker_spawns,
        a_refused_schema_releases_its_transport,
        a_mistake_in_a_tick_fails_the_world,
        passes_run_in_their_groups,
        queries_agree_with_brute_force,
        births_have_a_kind_and_can_copy,
        a_wrong_kind_or_pass_is_named,
        a_grid_pass_agrees_with_a_plain_loop,
        entities_read_the_grid_and_deposit,
        a_wrong_layer_is_named,
        a_restored_run_ends_as_an_unbroken_one,
        several_spaces_and_their_messages_share_a_file,
        a_wrong_checkpoint_call_is_refused,
        an_observer_counts_steps_and_spans,
    ]
);

/// The benchmark compares it with the same model in C and C++.
#[test]
fn the_example_aligns_its_flock_alike_with_lists_and_blocks() {
    let example = ["flock", "boids"].map(|name| format!("bindings/fortran/example/{name}.f90"));
    let sources = [&[common::FORTRAN_MODULE.into()], &example[..]].concat();
    let boids = common::fortran("boids", &sources, &["-O2"]);
    let alignment = |arguments: &[&str]| {
        let output = boids.run(arguments).success().stdout;
        output.strip_prefix("alignment ").unwrap().trim().parse::<f64>().unwrap()
    };
    assert_eq!(alignment(&["5000", "20"]), alignment(&["5000", "20", "lists"]));
    assert!(alignment(&["100", "1"]) < 0.3 && alignment(&["100", "500"]) > 0.8);
    boids.run(&["many"]).failure(1, "usage");
}

#[test]
fn a_misspelt_callback_does_not_compile() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("misspelt.f90");
    let model = "type, abstract, extends(wg_model_t) :: model_t\ncontains\n\
                 procedure :: initialize_cell\nend type";
    let callback = "subroutine initialize_cell(self)\nclass(model_t) :: self\nend subroutine";
    fs::write(&source, format!("module m\nuse worldgate\n{model}\ncontains\n{callback}\nend\n"))
        .unwrap();
    let mut command = std::process::Command::new("gfortran");
    command
        .args(["-fsyntax-only", common::FORTRAN_MODULE])
        .arg(source)
        .arg("-J")
        .arg(folder.path());
    common::run(&mut command).failure(1, "has the same name as an inherited component");
}
