//! What the World needs from the operating system: threads, cores, signals and notice of a `fork`.
//!
//! `unix` holds what all Unix systems share, and `windows` the same for Windows. `linux` holds what
//! only Linux has, and `fallback` stands in for it elsewhere.

#[cfg(not(target_os = "linux"))]
mod fallback;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod openmp;
mod process;
mod thread;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(target_os = "linux"))]
pub(super) use fallback::*;
#[cfg(target_os = "linux")]
pub(super) use linux::*;
#[cfg(target_os = "linux")]
pub(super) use openmp::cores_behind_openmp;
pub(super) use process::Process;
pub(crate) use thread::Thread;
#[cfg(unix)]
pub(super) use unix::*;
#[cfg(windows)]
pub(super) use windows::*;

const LEAST_DEFAULT_STACK: usize = 8 << 20;
