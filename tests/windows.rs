//! What only Windows has. Only `scripts/cross` runs these, since they need MinGW and Wine.

mod common;

use common::Build;

fn machine(stack_mib: usize) -> Build {
    let stack = [format!("-DLINKED_MIB={stack_mib}"), format!("-Wl,--stack,{}", stack_mib << 20)];
    Build::new(&format!("windows-machine-{stack_mib}"), &["c_examples/tests/windows/machine.c"])
        .flags(&["-Wno-unused-parameter", &stack[0], &stack[1]])
}

harness!(
    small_stack,
    machine(1),
    [
        the_default_count_follows_the_affinity_mask,
        pinning_gives_each_library_worker_the_next_core,
        stacks_have_8_mib_follow_the_program_and_can_be_set,
        idle_workers_sleep_and_wake
    ]
);

#[test]
fn workers_get_the_large_stack_of_their_program() {
    machine(24).compile().run(&["stacks_have_8_mib_follow_the_program_and_can_be_set"]).success();
}
