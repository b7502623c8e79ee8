//! The C interface, the C++ layer, and a space that is attached to a drop-in World.

use crate::common::{self, Build};
use crate::harness;

fn attached(name: &str) -> Build {
    let flags = ["-std=c++11", "-O0", "-Ic_examples/tests/polaris"];
    Build::new(name, &["c_examples/tests/cells/attached.cpp"]).flags(&flags)
}

harness!(
    abi,
    Build::new("cells-abi", &["c_examples/tests/cells/abi.c"]).flags(&["-Wno-unused-parameter"]),
    [
        values_pass_in_and_out,
        bad_settings_are_refused,
        a_struct_from_an_older_header_works,
        bad_handles_and_arguments_are_refused,
        a_call_for_many_that_fails_changes_nothing,
        a_status_from_a_callback_fails_the_run,
        a_dense_clump_keeps_stored_lists_bounded
    ]
);

harness!(
    drop_in,
    attached("cells-attached"),
    [
        it_ticks_before_the_first_step_of_each_later_iteration,
        ticks_go_on_after_the_clock_is_set_back,
        a_stop_during_a_tick_comes_before_the_step,
        only_the_worlds_threads_have_an_id,
        get_tick_advances_during_initialise_cell,
        the_original_exception_comes_out_of_each_callback,
        a_cell_tick_throws_with_a_lock_that_others_wait_for,
        an_initialise_cell_throws_with_a_lock_that_ticks_wait_for,
        the_exception_of_a_look_ahead_waits_for_an_arrival,
        only_a_state_that_learns_of_its_area_needs_its_own_cell,
        the_list_of_a_probe_outlasts_the_next_probe,
        a_field_of_another_schema_is_refused,
        passes_call_their_members_in_nested_groups,
        passes_can_be_plain_functions_and_need_no_state,
        an_aggregate_state_moves_whole_points_in_3d,
        values_come_from_plain_arrays_and_from_vectors_of_bool,
        each_entity_acts_in_one_round,
        a_query_has_the_neighbours_of_another_kind,
        births_have_a_kind_and_can_copy,
        calls_for_many_entities_do_all_or_nothing,
        a_wrong_kind_field_or_pass_is_named,
        entities_read_and_change_the_hosts_array,
        a_grid_pass_writes_only_its_layers_and_throws_its_own_exception,
        each_rule_finds_its_own_neighbours_of_another_kind,
        claims_are_granted_by_priority_and_all_or_nothing,
        passes_and_the_host_make_read_and_break_links,
        only_callbacks_compute_in_the_mode_of_the_host,
        draws_are_the_same_in_any_mode_of_the_host,
        typed_fields_and_messages_survive_a_busy_run
    ]
);

harness!(
    objects,
    Build::new("cells-objects", &["c_examples/tests/cells/objects.cpp"]).flags(&["-O0"]),
    [
        a_legacy_class_crosses_cells_ranks_and_a_checkpoint,
        the_host_gives_reads_replaces_and_removes_objects,
        a_call_that_fails_destroys_what_it_was_given,
        a_class_that_cannot_be_saved_is_refused_early,
        a_derived_object_keeps_its_class_or_is_refused,
        the_original_exception_comes_out_of_save_load_and_copy,
        an_exception_between_ranks_ends_the_run,
        c_keeps_its_objects_when_a_call_fails,
        the_checking_mode_finds_misused_addresses,
        any_thread_of_a_pass_can_ask_for_a_wide_column
    ]
);

harness!(
    results,
    Build::new("cells-results", &["c_examples/tests/cells/results.cpp"]).flags(&["-O0"]),
    [
        a_table_outlives_its_space_and_names_what_is_wrong,
        a_checkpoint_opens_and_restores_into_other_fields,
        the_environment_records_a_host_that_exits_without_closing,
        an_engine_records_what_its_events_emit,
        the_check_of_layouts_finds_a_result_that_depends_on_the_row
    ]
);

#[test]
fn thread_sanitizer_is_quiet_on_a_host_with_cells() {
    let build = attached("cells-sanitized").compiler("clang++").flags(&["-fsanitize=thread"]);
    let program = build.compile();
    for case in [
        "typed_fields_and_messages_survive_a_busy_run",
        "only_the_worlds_threads_have_an_id",
        "get_tick_advances_during_initialise_cell",
        "the_original_exception_comes_out_of_each_callback",
    ] {
        program.run(&[case]).success();
    }
}
