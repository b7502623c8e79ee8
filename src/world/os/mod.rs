//! What the World needs from the operating system: threads, cores, signals and notice of a `fork`.
//!
//! | Part | Job |
//! |---|---|
//! | `process` | notices that the library's threads are gone |
//! | `thread` | starts and joins a library thread |
//! | `openmp` | the cores that the process had before an OpenMP runtime bound it |
//! | `unix`, `windows` | stacks, signals and `fork`, on each kind of system |
//! | `linux`, `fallback` | what only Linux has, and what stands in for it elsewhere |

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
