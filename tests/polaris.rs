//! The drop-in for POLARIS hosts.

mod common;

use common::Build;

fn build(name: &str, file: &str) -> Build {
    let source = format!("c_examples/tests/polaris/{file}");
    let flags = ["-std=c++11", "-O0", "-Ic_examples/tests/polaris"];
    Build::new(&format!("polaris-{name}"), &[source]).flags(&flags)
}

harness!(
    threads,
    build("threads", "threads.cpp"),
    [
        each_macro_is_one_statement_and_evaluates_once,
        garbage_becomes_a_lock_in_three_ways,
        the_lock_has_no_owner_and_is_not_reentrant,
        lock_and_scoped_lock_are_the_same_lock,
        a_thread_gate_passes_whoever_was_waiting,
        the_thread_id_reads_and_assigns_per_thread,
        the_atomics_return_what_polaris_expects,
        sleep_takes_fractions
    ]
);

harness!(
    turning,
    build("turning", "turning.cpp"),
    [
        a_configuration_is_unset_until_its_setup,
        every_property_has_a_getter_a_setter_and_a_free_function,
        the_calls_come_in_order,
        each_worker_steps_once_with_a_lasting_revision_of_its_own,
        the_engine_owns_the_clock,
        there_is_a_step_even_if_the_clock_begins_past_the_end,
        the_host_can_move_the_end,
        an_end_beyond_the_clocks_range_is_its_last_iteration,
        a_stopped_run_goes_on_where_it_was,
        terminate_joins_the_workers,
        update_can_share_out_a_loop,
        calls_out_of_order_are_refused
    ]
);

harness!(
    throwing,
    build("throwing", "throwing.cpp"),
    [
        three_exceptions_are_kept_and_the_lowest_workers_is_rethrown,
        waiters_for_a_lost_lock_give_up_even_in_a_destructor,
        a_log_that_needs_the_lost_lock_does_not_hang,
        workers_that_poll_or_wait_at_a_gate_stop_too,
        update_can_throw,
        a_workers_initialisation_can_throw,
        a_failed_initialize_leaves_nothing_to_run,
        terminate_throws_a_failure_that_came_after_the_run,
        raise_names_the_worker_and_the_revision,
        raise_in_a_catch_block_keeps_the_exception,
        exit_from_a_step_can_destroy_a_static_world
    ]
);

macro_rules! beside_event_engines {
    ($module:ident, $flags:expr) => {
        harness!(
            $module,
            build(stringify!($module), "beside.cpp").flags($flags),
            [
                the_clock_visits_the_revisions_of_every_engine,
                the_clock_visits_delayed_messages_and_the_hook_sees_each,
                update_can_make_an_engine_and_schedule,
                an_event_can_wake_the_hosts_engine,
                an_event_before_the_first_step_can_wake_the_hosts_engine,
                stops_and_other_engines_change_nothing_in_an_engine,
                a_space_ticks_only_where_something_is_due,
                an_events_exception_ends_the_run
            ]
        );
    };
}

beside_event_engines!(beside_any_engine, &["-std=c++17"]);
beside_event_engines!(beside_polaris, &["-std=c++17", "-DENGINE_TELLS_ITS_NEXT_REVISION"]);

fn build_on_our_engine(folder: &str, name: &str) -> Build {
    let source = format!("{folder}/polaris_engine/{name}.cpp");
    let flags = ["-Ic_examples/polaris_engine", "-Iinclude/polaris/execution"];
    Build::new(&format!("polaris-{name}"), &[source]).flags(&flags)
}

harness!(
    agents,
    build_on_our_engine("c_examples/tests", "agents").flags(&["-O0"]),
    [
        events_see_the_clock_and_their_worker,
        end_is_after_the_run_however_long_that_is,
        a_run_without_events_ends,
        types_run_in_the_order_of_their_first_agents,
        every_agent_runs_at_its_last_time_and_no_other,
        the_last_request_wins,
        an_answer_replaces_the_time_that_an_event_set_for_itself,
        visiting_holds_all_through_a_revision,
        free_destroys_at_once_unless_the_agent_is_due,
        a_lazy_free_waits_for_the_end_of_the_revision,
        destructors_free_allocate_and_schedule,
        lookup_finds_an_agent_until_it_is_freed,
        any_class_can_be_an_agent,
        agents_outlive_the_simulation,
        a_time_in_the_past_names_the_agent,
        a_double_free_names_the_agent,
        a_stale_pointer_names_the_agent,
        a_missing_event_names_the_agent,
        an_events_exception_comes_back,
        a_stopped_run_goes_on,
        other_threads_and_engines_can_call,
        the_result_is_the_same_on_any_threads,
        the_last_to_hold_a_lock_wins,
        memory_is_logged
    ]
);

#[test]
fn the_ferries_give_one_result_on_any_threads() {
    let program = build_on_our_engine("c_examples", "ferries").flags(&["-std=c++11"]).compile();
    for threads in ["1", "3"] {
        let output = program.run(&[threads]).success();
        assert_eq!(output.stdout.trim(), "312396 trips took 7297812 minutes");
    }
}

#[test]
fn the_parts_of_a_split_host_share_one_world_and_one_id() {
    let shared = ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic"];
    let linked = build("linked.so", "part.cpp").flags(&shared).compile().path;
    let loaded = linked.with_file_name("polaris-loaded.so");
    std::fs::copy(&linked, &loaded).unwrap();
    let flags = ["-fvisibility=hidden", linked.to_str().unwrap(), "-ldl"];
    build("split", "split.cpp").flags(&flags).compile().run(&[loaded]).success();
}

#[test]
fn thread_sanitizer_reports_only_real_races() {
    for compiler in ["g++", "clang++"] {
        let build = build(&format!("sanitized-{compiler}"), "sanitized.cpp").compiler(compiler);
        let program = build.flags(&["-fsanitize=thread"]).compile();
        program.run(&["sound"]).success();
        program.run(&["race"]).failure(66, "unguarded");
    }
}
