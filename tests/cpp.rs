//! The C++ interface: loops with clauses, the wrappers, and mistakes that must not compile.

mod common;

use common::Build;
use std::process::Command;

harness!(
    clauses,
    Build::new("clauses", &["c_examples/tests/clauses/clauses.cpp"])
        .flags(&["-Ic_examples/tests/harness"]),
    [
        the_market_has_the_same_bits_on_any_threads,
        clauses_agree_with_a_plain_loop,
        a_sum_is_grouped_by_its_length_alone,
        a_loop_can_read_the_vector_that_it_appends_to,
        a_failed_loop_changes_no_target,
        wrong_loops_are_refused_and_the_world_goes_on,
        the_lock_works_with_the_standard_guards,
        a_derived_state_gets_its_callbacks,
    ]
);

harness!(
    wrappers,
    Build::new("wrappers", &["c_examples/tests/wrappers/wrappers.cpp"]).flags(&[
        "-std=c++11",
        "-O0",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
    ]),
    [
        an_agents_destructor_that_throws_fails_the_world,
        after_tick_can_replace_itself,
        links_are_read_whole_while_another_thread_changes_them,
        the_host_can_ask_for_any_number_of_the_nearest,
        a_column_of_bytes_is_not_read_as_another_type,
        a_part_that_is_refused_is_not_added,
        the_host_can_fail_a_world_that_has_outlived_a_loop,
    ]
);

/// Members of a state, and words of the error that they must cause.
const STATES: [(&str, &str); 8] = [
    ("void initialize_cell(const CellInfo&);", "initialize_cell is never called: use initialise_"),
    ("private: void deinitialize_cell(int);", "deinitialize_cell is never called"),
    ("void activateCell(const CellInfo&);", "activateCell is never called"),
    ("void after_tick();", "after_tick is never called: use CellSpace::after_tick"),
    ("void initialise_cell();", "as void initialise_cell(const CellInfo&)"),
    ("private: void activate_cell(const CellInfo&);", "in public, as void activate_cell("),
    ("void estimate_load(const CellInfo&, size_t);", "as double estimate_load("),
    ("void deinitialise_cell(CellInfo&);", "as void deinitialise_cell("),
];

const STATEMENTS: [(&str, &str); 14] = [
    ("world.run([] {}, [](Turn&) {})", "a step must take (unsigned worker)"),
    ("world.run([](unsigned) {}, [] {})", "a serial phase must take (worldgate::Turn&)"),
    ("world.run([](unsigned) {}, [](Turn) {})", "its Turn by reference"),
    ("world.run([](unsigned) {}, [](auto) {})", "its Turn by reference"),
    ("world.step([](unsigned) {}, [](Turn) mutable {})", "its Turn by reference"),
    (r#"Schema().add_pass("", [x](Cell&) mutable { ++x; })"#, "cannot be mutable"),
    ("world.init_workers([] {})", "init must take"),
    ("world.parallel_for(1, [](unsigned, size_t) {})", "pass a PerWorker"),
    ("world.parallel_for_ranges(1, [](size_t, size_t) {})", "size_t begin, size_t end"),
    ("world.parallel_for(1, [](size_t, int&) {}, sum_into(x))", "a reference of the right type"),
    ("world.parallel_for(1, [](size_t, double) {}, sum_into(x))", "its work is lost"),
    ("world.parallel_for(1, [](size_t, auto&, auto) {}, sum_into(x), min_into(x))", "work is lost"),
    (
        "struct A { std::string save(); }; detail::choose_storage<A>(type, detail::IsSaved<A>())",
        "save() const",
    ),
    (
        "struct A { static A load(const std::string&); }; detail::choose_storage<A>(type, detail::IsSaved<A>())",
        "save() const",
    ),
];

/// One file holds them all, and each must fail an assertion of its own.
#[test]
fn mistakes_get_an_error_that_names_them() {
    let states = STATES.map(|(members, words)| {
        let state = format!("struct S {{ void cell_tick(Cell&); {members} }}");
        (format!("{state}; CellSpace<S> space(world, octree_params(), Schema())"), words)
    });
    let statements = STATEMENTS.map(|(code, words)| (code.to_owned(), words));
    let mistakes = [&states[..], &statements[..]].concat();
    let body: String = mistakes.iter().flat_map(|(code, _)| ["{ ", code, "; }\n"]).collect();
    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    let head = "#include <worldgate.hpp>\nusing namespace worldgate;";
    let function = "void wrong(World& world, double x, wg_agent_type& type)";
    std::fs::write(&source, format!("{head}\n{function} {{\n{body}}}\n")).unwrap();

    for (compiler, no_limit) in [("g++", "-fmax-errors=0"), ("clang++", "-ferror-limit=0")] {
        let flags = ["-std=c++14", "-fsyntax-only", "-Iinclude", no_limit];
        let errors = common::run(Command::new(compiler).args(flags).arg(source.path())).stderr;
        let mut failed = Vec::from_iter(errors.lines().filter(|l| l.contains("error: static")));
        for (code, words) in &mistakes {
            let found = failed.iter().position(|line| line.contains(words));
            failed.remove(found.unwrap_or_else(|| panic!("{compiler} on {code}:\n{errors}")));
        }
    }
}
