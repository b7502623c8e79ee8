//! What stands in for `linux` on other systems.

use std::io;

#[cfg(not(windows))]
pub fn allowed_cores() -> crate::Result<Vec<usize>> {
    Err(crate::Error::invalid("pinning is available only on Linux and Windows"))
}

pub fn count_allowed_cores() -> Option<usize> {
    None
}

pub fn parents_cores() -> Option<Vec<usize>> {
    None
}

pub fn cores_behind_openmp() -> Option<Vec<usize>> {
    None
}

#[cfg(not(windows))]
pub fn restrict_to(_cores: &[usize]) {}

pub fn current_core() -> usize {
    usize::MAX
}

pub fn join_ending_thread(handle: std::thread::JoinHandle<()>) {
    // Callbacks run under `catch_panic`, so there is no panic to pass on.
    let _ = handle.join();
}

pub fn check_room(_stack_bytes: usize) -> io::Result<()> {
    Ok(())
}

/// These systems keep thread-local data apart from the stack.
pub fn thread_local_bytes() -> usize {
    0
}
