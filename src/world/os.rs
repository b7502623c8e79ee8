//! What the World needs from the operating system: threads, cores, and notice of a `fork`.

use crate::sync::Monitor;
use crate::{Error, ErrorKind, Result};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const LEAST_DEFAULT_STACK: usize = 8 << 20;

/// A library thread, which either ends or parks for good.
pub(crate) struct Thread {
    handle: JoinHandle<()>,
    fate: Arc<Monitor<Option<Fate>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Ended,
    Parked,
}

impl Thread {
    /// Starts a thread that runs on the given cores only.
    pub(super) fn spawn(
        name: String,
        stack_bytes: usize,
        cores: Vec<usize>,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        let fate = Arc::new(Monitor::new(None));
        let shared = Arc::clone(&fate);
        let main = move || {
            restrict_to(&cores);
            let settle = |fate| shared.update(|slot| *slot = Some(fate));
            let _ended = scopeguard::guard(Fate::Ended, settle);
            super::context::with(|context| context.if_parked(&|| settle(Fate::Parked), body));
        };
        let builder = thread::Builder::new().name(name.clone()).stack_size(stack_bytes);
        let handle =
            check_room(stack_bytes).and_then(|()| builder.spawn(main)).map_err(|error| {
                let message = format!(
                    "cannot create thread {name} with a stack of {stack_bytes} bytes: {error}"
                );
                Error::new(ErrorKind::OutOfResources, message)
            })?;
        Ok(Self { handle, fate })
    }

    /// Waits until the thread has ended or parked.
    pub fn join(self) {
        if self.fate.wait_for(Duration::MAX, |fate| *fate) == Some(Fate::Ended) {
            // Callbacks run under `catch_panic`, so there is no panic to pass on.
            let _ = self.handle.join();
        }
    }
}

/// Under a cap on the address space, the last stack that fits could leave too little for the small
/// allocations with which threads begin, and glibc aborts when one of those fails.
#[cfg(target_os = "linux")]
fn check_room(stack_bytes: usize) -> io::Result<()> {
    const SPARE_BYTES: u64 = 8 << 20;
    let mut cap = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `cap` is valid to write.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut cap) };
    let pages_in_use = || {
        let figures = std::fs::read_to_string("/proc/self/statm").ok()?;
        figures.split(' ').next()?.parse::<u64>().ok()
    };
    // SAFETY: it only reads a constant of the system.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let fits = |pages| pages * page + stack_bytes as u64 + SPARE_BYTES <= cap.rlim_cur;
    if cap.rlim_cur == libc::RLIM_INFINITY || pages_in_use().is_none_or(fits) {
        Ok(())
    } else {
        Err(io::ErrorKind::OutOfMemory.into())
    }
}

#[cfg(not(target_os = "linux"))]
fn check_room(_stack_bytes: usize) -> io::Result<()> {
    Ok(())
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Tells a process from the children that it forks.
#[derive(Clone, Copy)]
pub(super) struct Process(u32);

impl Process {
    pub fn current() -> Self {
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                FORKS.fetch_add(1, Ordering::Relaxed);
            }
            static REGISTER: std::sync::Once = std::sync::Once::new();
            // SAFETY: the handler only touches an atomic, and the library is never unloaded.
            REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
        }
        Self(FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
pub(super) fn default_stack_bytes() -> usize {
    /// What stands for `ulimit -s unlimited`. Only the pages that are touched take memory.
    const UNLIMITED_STACK: usize = 256 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid to write. On failure it stays 0, which gives the least default.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    match limit.rlim_cur {
        libc::RLIM_INFINITY => UNLIMITED_STACK,
        bytes => LEAST_DEFAULT_STACK.max(bytes as usize),
    }
}

#[cfg(not(unix))]
pub(super) fn default_stack_bytes() -> usize {
    LEAST_DEFAULT_STACK
}

/// The cores that this thread may run on.
#[cfg(target_os = "linux")]
pub(super) fn allowed_cores() -> Result<Vec<usize>> {
    use rustix::thread::{CpuSet, sched_getaffinity};
    let mask = sched_getaffinity(None).map_err(|error| {
        Error::new(ErrorKind::OutOfResources, format!("cannot read the affinity mask: {error}"))
    })?;
    Ok((0..CpuSet::MAX_CPU).filter(|&core| mask.is_set(core)).collect())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn allowed_cores() -> Result<Vec<usize>> {
    Err(Error::invalid("pinning is available only on Linux"))
}

/// Does nothing for an empty list.
pub(super) fn restrict_to(cores: &[usize]) {
    #[cfg(target_os = "linux")]
    if !cores.is_empty() {
        let mut mask = rustix::thread::CpuSet::new();
        cores.iter().for_each(|&core| mask.set(core));
        // It fails only if the cores have since been taken away, and then any core will do.
        let _ = rustix::thread::sched_setaffinity(None, &mask);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = cores;
}
