//! Stack limits, `fork` and signal masks.

use std::sync::LazyLock;
use std::{mem, ptr};

/// Why a World is refused once its threads are gone.
pub const THREADS_GONE: &str = "the world was inherited through fork(): create a new one";

/// The stack that the main thread may have, or 0 if that is unknown.
pub fn host_stack_bytes() -> usize {
    /// What stands for `ulimit -s unlimited`. Only the pages that are touched take memory.
    const UNLIMITED_STACK: usize = 256 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid to write. On failure it stays 0.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    match limit.rlim_cur {
        libc::RLIM_INFINITY => UNLIMITED_STACK,
        bytes => bytes as usize,
    }
}

/// `dlclose` leaves the library in place anyway: `build.rs` asks that of an ELF linker, and macOS
/// unloads no library that has thread-local data.
pub fn stay_loaded() {}

/// Threads go on while `exit` destroys the static objects.
#[inline]
pub fn exit_has_ended_threads() -> bool {
    false
}

/// Has every child of a `fork` call `in_child`, which must be safe in a signal handler.
pub fn on_fork(in_child: extern "C" fn()) {
    // SAFETY: the handler stays valid, since the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// The signals that one thread blocks.
#[derive(Clone, Copy)]
pub struct SignalMask(libc::sigset_t);

impl SignalMask {
    pub fn current() -> Self {
        Self::change(libc::SIG_BLOCK, None)
    }

    /// Makes the calling thread block the signals that are sent to the process as a whole, so that
    /// they reach one of the host's threads. Gives the mask that it had.
    pub fn block_process_signals() -> Self {
        static SIGNALS: LazyLock<SignalMask> = LazyLock::new(process_signals);
        Self::change(libc::SIG_BLOCK, Some(&SIGNALS))
    }

    /// Gives the calling thread this mask, and returns the one that it had.
    pub fn apply(&self) -> Self {
        Self::change(libc::SIG_SETMASK, Some(self))
    }

    fn change(how: libc::c_int, by: Option<&Self>) -> Self {
        let by = by.map_or(ptr::null(), |mask| &raw const mask.0);
        // SAFETY: a set is plain bits, `by` is null or valid, and `old` is valid to write.
        unsafe {
            let mut old = mem::zeroed();
            libc::pthread_sigmask(how, by, &mut old);
            Self(old)
        }
    }
}

fn process_signals() -> SignalMask {
    use libc::*;
    // A thread brings these on itself, by a fault or by its own input and output.
    let own = [
        SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPIPE, SIGXFSZ, SIGTTIN,
        SIGTTOU,
    ];
    // Profilers sample each thread with these, or else with a real-time signal, whose handler they
    // install before the program begins.
    let sampling = [SIGPROF, SIGVTALRM].into_iter();
    #[cfg(target_os = "linux")]
    let sampling = sampling.chain((SIGRTMIN()..=SIGRTMAX()).filter(|&signal| {
        // SAFETY: an action is plain bits, and a null new action only reads the present one.
        unsafe {
            let mut action: sigaction = mem::zeroed();
            sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction != SIG_DFL
        }
    }));
    // SAFETY: a set is plain bits, and this one is valid to write.
    unsafe {
        let mut set = mem::zeroed();
        sigfillset(&mut set);
        for signal in own.into_iter().chain(sampling) {
            sigdelset(&mut set, signal);
        }
        SignalMask(set)
    }
}
