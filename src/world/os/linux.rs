//! Cores, what a new thread takes from the address space, and a quick join.

use crate::sync::Waiter;
use crate::{Error, ErrorKind, Result};
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};
use std::ffi::{c_int, c_void};
use std::os::unix::thread::JoinHandleExt;
use std::sync::LazyLock;
use std::thread::JoinHandle;
use std::{io, ptr};

/// The cores that this thread may run on.
pub fn allowed_cores() -> Result<Vec<usize>> {
    cores_of(None).map_err(|error| {
        Error::new(ErrorKind::OutOfResources, format!("cannot read the affinity mask: {error}"))
    })
}

pub fn count_allowed_cores() -> Option<usize> {
    sched_getaffinity(None).ok().map(|mask| mask.count() as usize)
}

/// The cores that the process which started this one may run on.
pub fn parents_cores() -> Option<Vec<usize>> {
    cores_of(Some(Pid::from_raw(std::os::unix::process::parent_id() as i32)?)).ok()
}

fn cores_of(thread: Option<Pid>) -> io::Result<Vec<usize>> {
    let mask = sched_getaffinity(thread)?;
    Ok((0..CpuSet::MAX_CPU).filter(|&core| mask.is_set(core)).collect())
}

/// Does nothing for an empty list.
pub fn restrict_to(cores: &[usize]) {
    if !cores.is_empty() {
        let mut mask = CpuSet::new();
        cores.iter().for_each(|&core| mask.set(core));
        // It fails only if the cores have since been taken away, and then any core will do.
        let _ = sched_setaffinity(None, &mask);
    }
}

/// The core that this thread is on, or `usize::MAX` if that is unknown.
#[inline]
pub fn current_core() -> usize {
    // SAFETY: it takes no arguments. Its -1 for an error becomes `usize::MAX`.
    unsafe { libc::sched_getcpu() as usize }
}

/// Joins a thread that has only its destructors left to run. It yields for a moment before it
/// sleeps.
pub fn join_ending_thread(handle: JoinHandle<()>) {
    let thread = handle.into_pthread_t() as libc::pthread_t;
    // SAFETY: the thread is joinable, and the wait ends as soon as either call has joined it.
    unsafe {
        let poll = || (libc::pthread_tryjoin_np(thread, ptr::null_mut()) == 0).then_some(());
        Waiter::yielding().wait(poll, || _ = libc::pthread_join(thread, ptr::null_mut()));
    }
}

/// Under a cap on the address space, the last stack that fits could leave too little for the small
/// allocations with which threads begin, and glibc aborts when one of those fails.
pub fn check_room(stack_bytes: usize) -> io::Result<()> {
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

/// How much of a new thread's stack glibc takes for the thread-local data of the program and its
/// libraries. That is settled when the program starts.
pub fn thread_local_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let mut bytes = 0;
        for_each_loaded_object(|object| {
            // SAFETY: the loader gives the address and the number of the object's segments.
            let segments =
                unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
            for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_TLS) {
                bytes += (segment.p_memsz + segment.p_align) as usize;
            }
        });
        bytes
    });
    *BYTES
}

/// Visits the program and each of its shared libraries, while the loader's list is locked.
pub(super) fn for_each_loaded_object<F: FnMut(&libc::dl_phdr_info)>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&libc::dl_phdr_info)>(
        object: *mut libc::dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description, and the closure that it was given.
        unsafe { (*visit.cast::<F>())(&*object) };
        0
    }
    // SAFETY: `call` gets a pointer to the type that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}
