//! What stands in for `linux` and `unix` on other systems.

use crate::{Error, Result};
use std::io;

pub fn allowed_cores() -> Result<Vec<usize>> {
    Err(Error::invalid("pinning is available only on Linux"))
}

pub fn parents_cores() -> Option<Vec<usize>> {
    None
}

pub fn cores_behind_openmp() -> Option<Vec<usize>> {
    None
}

pub fn restrict_to(_cores: &[usize]) {}

pub fn current_core() -> usize {
    usize::MAX
}

pub fn check_room(_stack_bytes: usize) -> io::Result<()> {
    Ok(())
}

/// These systems keep thread-local data apart from the stack.
pub fn thread_local_bytes() -> usize {
    0
}

#[cfg(not(unix))]
pub fn default_stack_bytes() -> usize {
    super::LEAST_DEFAULT_STACK
}

#[cfg(not(unix))]
pub fn on_fork(_in_child: extern "C" fn()) {}

/// Only Unix has signal masks.
#[cfg(not(unix))]
#[derive(Clone, Copy)]
pub struct SignalMask;

#[cfg(not(unix))]
impl SignalMask {
    pub fn current() -> Self {
        Self
    }

    pub fn block_process_signals() -> Self {
        Self
    }

    pub fn apply(&self) -> Self {
        Self
    }
}
