//! The World, locks and gates, through the C ABI and the C++ header.

mod common;

use common::Build;

/// Callbacks have fixed signatures, so most leave a parameter unused.
fn build(file: &str) -> Build {
    let source = format!("c_examples/tests/world/{file}");
    Build::new(&format!("world-{file}.out"), &[source]).flags(&["-Wno-unused-parameter"])
}

harness!(
    running,
    build("running.c"),
    [
        workers_keep_in_step_on_lasting_threads,
        a_world_goes_one_step_at_a_time,
        the_serial_phase_sets_the_clock_and_ends_the_run,
        ctrl_c_stops_the_run_and_it_can_go_on,
        a_stop_between_runs_ends_the_next_one,
        a_loop_covers_each_item_once_between_runs_and_in_the_serial_phase,
        a_long_loop_uses_every_worker,
        a_nested_loop_stays_on_its_worker,
        several_worlds_run_at_once
    ]
);

harness!(
    failing,
    build("failing.c"),
    [
        every_failure_is_kept_with_its_payload,
        a_thread_that_used_a_world_keeps_neither_its_handle_nor_its_payloads,
        giving_up_is_a_status_and_hides_no_failure,
        a_wait_within_the_grace_period_succeeds,
        other_threads_keep_waiting,
        a_failed_loop_is_one_failure,
        another_thread_can_fail_a_run_but_not_take_it_over,
        run_and_destroy_are_refused_inside_a_callback,
        a_stuck_worker_is_named_once
    ]
);

harness!(
    arguments,
    build("arguments.c"),
    [
        a_bad_setting_is_named,
        a_struct_from_an_older_header_works,
        a_struct_from_a_newer_header_works_until_it_asks_for_more,
        the_last_error_belongs_to_its_thread,
        the_version_has_three_numbers
    ]
);

harness!(
    locks,
    build("locks.c"),
    [
        try_lock_tells_busy_from_free,
        the_lock_excludes_64_threads_whose_holder_is_descheduled,
        nobody_starves,
        assigning_0_releases_a_sleeping_waiter,
        the_inline_path_sees_the_claims_that_the_library_stakes,
        a_lock_can_be_freed_right_after_its_release,
        a_gate_lets_its_waiters_pass_even_if_it_closes_at_once
    ]
);

harness!(
    machine,
    build("machine.c").flags(&["-frounding-math"]),
    [
        when_the_5th_thread_cannot_be_created_four_are_joined,
        the_default_count_follows_the_affinity_mask,
        the_default_count_follows_the_cpu_quota,
        omp_num_threads_caps_the_default_count,
        a_binding_by_openmp_does_not_confine_the_world,
        a_launcher_that_leaves_cores_idle_is_named_once,
        a_launcher_that_fills_the_cores_is_not_named,
        pinning_gives_each_library_worker_the_next_core,
        stacks_have_8_mib_follow_ulimit_and_can_be_set,
        idle_workers_use_under_2_percent_of_a_core,
        workers_compute_in_the_mode_of_the_host,
        a_mode_that_the_workers_set_lasts_through_a_loop
    ]
);

harness!(
    process,
    build("process.c"),
    [
        a_child_can_make_a_world_but_not_use_an_inherited_one,
        a_signal_waits_for_the_host_that_blocked_it_late,
        workers_take_only_faults_and_a_profilers_signals,
        a_suspension_is_not_taken_for_a_stuck_callback,
        a_standard_error_without_a_reader_raises_no_signal,
        a_standard_error_that_is_full_does_not_hang_the_host,
        a_timeline_can_go_to_a_pipe_whose_reader_may_leave,
        exit_works_from_any_worker,
        exit_works_with_an_idle_and_a_running_world
    ]
);

harness!(
    lambdas,
    build("lambdas.cpp").flags(&["-std=c++11", "-O0"]),
    [
        a_world_runs_steps_and_stops,
        a_loop_visits_each_index_once,
        the_destructor_joins_the_workers,
        a_bad_setting_throws,
        the_original_object_comes_back,
        an_exception_that_passes_through_loops_is_one_failure,
        only_the_callers_thread_throws_when_it_gives_up,
        workers_can_be_parked_inside_a_loop,
        a_loop_that_lost_a_worker_does_not_pass_for_complete,
        a_barrier_parts_the_phases_of_a_step,
        a_failure_breaks_the_barrier_at_once,
        a_barrier_that_a_worker_skips_is_a_failure,
        a_barrier_is_refused_outside_a_step,
        phases_leave_the_clock_alone,
        only_a_small_temporary_is_copied_to_the_workers,
        a_world_outlives_what_a_loop_throws_between_runs,
        a_lock_that_a_loop_left_held_fails_the_world,
        a_log_that_throws_does_no_harm,
        exit_from_a_worker_destroys_a_static_world_safely
    ]
);

#[test]
fn dlclose_is_safe_with_a_world_alive() {
    let program = build("unload.c").without_worldgate().flags(&["-Iinclude", "-ldl"]).compile();
    program.run(&[common::shared_library()]).success();
}

#[test]
fn the_static_library_works() {
    let library = common::library_dir().join("libworldgate.a");
    let sources = ["c_examples/tests/world/running.c".into(), library];
    let flags = ["-Iinclude", "-Wno-unused-parameter", "-ldl"];
    let program = Build::new("world-static", &sources).without_worldgate().flags(&flags).compile();
    program.run(&["workers_keep_in_step_on_lasting_threads"]).success();
}
