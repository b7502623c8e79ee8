//! The C ABI as a whole: misuse of each function, each limit, and compatibility.

mod baseline;
#[path = "../common/mod.rs"]
mod common;

use common::Build;
use std::fs::read_to_string;
use std::sync::LazyLock;

static HEADER: LazyLock<String> = LazyLock::new(|| read_to_string("include/worldgate.h").unwrap());

fn build(name: &str) -> Build {
    let flags = ["-O0", "-Wno-unused-function"];
    Build::new(&format!("abi-{name}"), &[format!("c_examples/tests/abi/{name}.cpp")]).flags(&flags)
}

harness!(
    misuse,
    build("misuse"),
    [
        between_runs,
        in_a_step,
        in_the_serial_phase,
        in_a_loop,
        in_cell_tick,
        in_tile_tick,
        in_activate_cell,
        in_after_tick,
        in_the_background,
        in_an_event,
        in_a_constructor,
        beside_a_step,
        beside_a_tick,
        beside_an_event,
        after_closing,
        after_a_failure,
        after_a_fork
    ]
);

harness!(
    limits,
    build("limits"),
    [
        of_a_process,
        of_handles,
        of_a_space,
        of_a_schema,
        of_an_engine,
        memory_for_engines,
        memory_for_entities,
        memory_for_a_checkpoint
    ]
);

harness!(
    allocations,
    build("allocations"),
    [
        in_one_cell,
        in_many_cells,
        with_objects,
        with_kinds_and_passes,
        with_a_grid_and_links,
        in_an_engine,
        while_spreading,
        while_spreading_on_rank_0,
        while_spreading_on_rank_1,
        while_grazing,
        while_grazing_on_rank_0,
        while_grazing_on_rank_1
    ]
);

#[test]
fn every_limit_in_the_first_table_of_the_docs_is_tried() {
    let [page, source] = ["docs/limits.md", "c_examples/tests/abi/limits.cpp"]
        .map(|path| read_to_string(path).unwrap());
    let table = page.lines().skip_while(|line| !line.starts_with("|---")).skip(1);
    let rows = Vec::from_iter(table.map_while(|row| row.split('|').nth(1)).map(str::trim));
    assert!(rows.len() > 20, "{rows:?}");
    for row in rows {
        assert!(source.contains(&format!("limit(\"{row}\",")), "{row} is not tried");
    }
}

#[test]
fn every_function_of_the_header_is_misused() {
    let calls = read_to_string("c_examples/tests/abi/calls.h").unwrap();
    let table = calls.split_once("calls[] = {").unwrap().1;
    let facts = baseline::header_facts(&HEADER);
    let functions = facts.iter().filter(|fact| !fact.contains("(*"));
    let names = Vec::from_iter(
        functions.filter_map(|fact| fact.split_once('(')?.0.rsplit([' ', '*']).next()),
    );
    let missing = Vec::from_iter(names.iter().filter(|name| !table.contains(&format!("{name}("))));
    assert!(
        names.len() > 100 && missing.is_empty(),
        "add {missing:?} to c_examples/tests/abi/calls.h"
    );
}
