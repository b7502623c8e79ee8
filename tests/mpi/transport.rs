//! The cases of c_examples/tests/mpi, and the header itself.

use crate::common::mpi::Mpi;
use crate::common::{self, Output, Program};
use std::process::Command;
use std::sync::LazyLock;

static CASES: LazyLock<[Program; 2]> = LazyLock::new(|| {
    let flags = ["-std=c++11", "-pedantic", "-O0", "-Ic_examples/tests/polaris"];
    Mpi::BOTH
        .map(|mpi| mpi.build("cases", &["c_examples/tests/mpi/cases.cpp"]).flags(&flags).compile())
});

fn run(mpi: Mpi, ranks: usize, slots: usize, case: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = mpi.with_slots(ranks, slots, &CASES[mpi as usize]);
    common::run(command.arg(case).current_dir(&folder)).success()
}

macro_rules! on_three_ranks {
    ($($case:ident),+) => {$(
        #[test]
        fn $case() {
            for mpi in Mpi::BOTH {
                run(mpi, 3, 3, stringify!($case));
            }
        }
    )+};
}

on_three_ranks!(
    a_callback_fails_on_one_rank,
    kinds_and_passes_give_the_hash_of_one_process,
    one_rank_is_refused_its_space,
    a_null_pointer_on_one_rank_leaves_no_other_waiting,
    a_slow_rank_is_named_and_waited_for,
    a_long_exchange_goes_in_pieces,
    standby_ranks_sleep,
    a_drop_in_world_drives_the_ranks,
    a_drop_in_world_needs_more_than_funneled,
    misuse_is_an_error_and_the_host_keeps_its_communicator
);

#[test]
fn a_run_grows_from_one_rank_to_four() {
    run(Mpi::OpenMpi, 1, 4, "a_run_grows");
}

#[test]
fn a_slow_recruit_is_named_and_sent_home() {
    let output = run(Mpi::OpenMpi, 1, 4, "a_slow_recruit_is_named_and_sent_home");
    assert_eq!(output.stdout, "sent home\n");
}

#[test]
fn a_spawn_that_never_returns_ends_the_job_at_finalize() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Mpi::OpenMpi.with_slots(1, 4, &CASES[Mpi::OpenMpi as usize]);
    let output = common::run(command.arg("a_spawn_never_returns").current_dir(&folder));
    assert!(output.stderr.contains("MPI_Comm_spawn has not returned"), "{}", output.stderr);
    // The launcher adds lines of its own.
    assert!(output.stdout.contains("the results\n") && output.code != Some(0));
    assert!(!output.stderr.contains("time limit"), "{}", output.stderr);
}

#[test]
fn a_run_that_cannot_grow_goes_on_and_says_why() {
    run(Mpi::OpenMpi, 1, 4, "growth_needs_thread_multiple");
    run(Mpi::OpenMpi, 1, 4, "growth_needs_its_program");
    run(Mpi::OpenMpi, 1, 1, "growth_needs_slots");
    // Debian builds MPICH on UCX, where it cannot spawn.
    run(Mpi::Mpich, 1, 4, "a_spawn_fails");
}

#[test]
fn the_header_is_quiet_c99() {
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&source, "#include <worldgate_mpi.h>\n").unwrap();
    for mpi in Mpi::BOTH {
        mpi.build("header", &[&source]).flags(&["-std=c99", "-pedantic"]).check_syntax();
    }
}

#[test]
fn the_library_links_no_mpi() {
    let library = common::library_dir().join("libworldgate.so");
    let needs = common::run(Command::new("nm").args(["-D", "--undefined-only"]).arg(library));
    let needs = needs.success().stdout;
    assert!(needs.contains("malloc") && !needs.contains("MPI_"), "{needs}");
}
