//! The C and C++ interfaces, and the example.

use crate::common::{self, Build};
use crate::harness;

harness!(
    c,
    Build::new("events_c", &["c_examples/tests/events/plain.c"]),
    [
        callbacks_messages_and_children,
        a_batch_is_all_the_due_agents_of_a_block,
        bad_types_are_refused,
        bad_calls_are_refused,
        a_callback_cannot_call_the_engine,
        a_call_for_many_that_fails_changes_nothing,
        the_workers_of_a_constructor_cannot_call_the_engine,
        a_host_learns_of_work_that_a_destructor_gives_to_an_earlier_engine,
        asking_again_gives_new_random_numbers_on_any_threads,
        running_out_of_memory_is_an_error,
    ]
);

harness!(
    cpp,
    Build::new("events_cpp", &["c_examples/tests/events/typed.cpp"]).flags(&[
        "-std=c++11",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all"
    ]),
    [
        objects_are_aligned_and_never_move,
        callbacks_can_be_swapped_and_batched,
        random_streams_differ_and_repeat,
        another_thread_gets_an_error_and_no_stream,
        an_answer_that_equals_the_pending_time_counts,
        an_exception_comes_back_and_nothing_leaks,
        a_constructor_may_throw,
        events_and_cells_share_one_clock,
        a_hook_sees_each_delayed_message_coming,
        a_child_can_be_due_before_a_cancelled_event_that_a_host_has_looked_past,
        a_host_cannot_pass_what_it_added_after_looking_ahead,
        a_constructor_that_throws_leaves_later_handles_as_they_were,
        constructors_on_all_workers_give_the_same_agents_and_leak_nothing,
    ]
);

/// The example's exit status says whether theory lies within each confidence interval.
#[test]
fn the_queueing_network_matches_the_textbook_on_any_threads() {
    let program = Build::new("queueing", &["c_examples/queueing.cpp"]).compile();
    let [one, seven] = ["1", "7"].map(|threads| program.run(&[threads]).success().stdout);
    assert_eq!(one, seven);
    assert_eq!(one.lines().count(), 4, "{one}");
}

/// On few cores the driver may take most of a loop. With `WORLDGATE_BOUND` it plays every worker,
/// so all their calendars, logs and outboxes are sure to be in use.
#[test]
fn crowded_revisions_give_the_same_results_on_any_workers() {
    let program = Build::new("events_crowds", &["c_examples/tests/events/crowds.cpp"]).compile();
    for clock in ["own", "hook", "host"] {
        let run = |workers, is_played| {
            let mut command = program.command();
            command.args([workers, clock]).env("WORLDGATE_BOUND", is_played);
            common::run(&mut command).success().stdout
        };
        let expected = run("1", "0");
        for (workers, is_played) in [("2", "0"), ("64", "0"), ("3", "1"), ("64", "1")] {
            assert_eq!(run(workers, is_played), expected, "{workers} {is_played} {clock}");
        }
    }
}

#[test]
fn a_type_is_known_to_every_shared_library_of_a_host() {
    let build = |name| {
        Build::new(name, &["c_examples/tests/events/split.cpp"])
            .flags(&["-O0", "-fvisibility=hidden"])
    };
    let part = build("events_part.so").flags(&["-DPART", "-shared", "-fPIC"]).compile().path;
    let host = build("events_split").flags(&[part.to_str().unwrap()]).compile();
    host.run(&["both_parts_know_a_type"]).success();
}
