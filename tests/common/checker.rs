//! The tool that `scripts/sanitize` has every C and C++ program built for and run under.

use std::process::Command;
use std::sync::LazyLock;

/// `valgrind`, or what follows `-fsanitize=`.
pub static CHECKER: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var("WORLDGATE_CHECKER").ok());

/// No program exits with this status of its own, so a finding fails whichever one a test expects.
const FINDING: i32 = 99;

pub fn is_valgrind() -> bool {
    CHECKER.as_deref() == Some("valgrind")
}

/// A program's compiler flags. The checker takes the place of any sanitizer among them.
pub fn flags(own: &[String]) -> Vec<String> {
    let Some(checker) = &*CHECKER else { return own.to_vec() };
    let mut flags = Vec::from_iter(own.iter().filter(|flag| !flag.contains("sanitize=")).cloned());
    // Valgrind cannot read all of DWARF 5.
    flags.extend(["-gdwarf-4", "-g1"].map(String::from));
    if !is_valgrind() {
        flags.extend([format!("-fsanitize={checker}"), "-fno-sanitize-recover=all".into()]);
    }
    flags
}

/// What runs a program, if it does not run by itself.
pub fn runner() -> Option<Command> {
    is_valgrind().then(|| {
        let mut valgrind = Command::new("valgrind");
        // It runs one thread at a time, and one that spins must not keep the others out.
        valgrind.args(["--quiet", "--fair-sched=yes", "--leak-check=full", "--vgdb=no"]);
        // A thread that is alive at exit has storage that counts as possibly lost.
        valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
        valgrind.arg(format!("--error-exitcode={FINDING}"));
        valgrind
    })
}

pub fn set_options(command: &mut Command) {
    if CHECKER.is_some() {
        let options = format!("exitcode={FINDING}:halt_on_error=1:allocator_may_return_null=1");
        command.env("ASAN_OPTIONS", format!("{options}:detect_stack_use_after_return=1"));
        command.env("UBSAN_OPTIONS", format!("{options}:print_stacktrace=1"));
        command.env("TSAN_OPTIONS", format!("{options}:atexit_sleep_ms=0"));
    }
}
