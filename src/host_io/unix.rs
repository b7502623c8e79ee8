//! Descriptors, pipes and the signals that a write can raise.

use std::ffi::c_int;
use std::fs::{File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, iter, mem, ptr, thread};

/// A pipe that has room at all takes this many bytes without waiting.
pub const PIPE_ROOM: usize = libc::PIPE_BUF;

/// A new file gets the lowest free descriptor. So while it is opened, those of 0 to 2 that the host
/// has closed are held by files that cannot be written.
pub fn open(path: &Path, options: &OpenOptions) -> io::Result<File> {
    let placeholder =
        || File::open("/dev/null").ok().filter(|file| file.as_raw_fd() <= libc::STDERR_FILENO);
    // Without the lock, this thread could count on a placeholder that another is about to close.
    static OPENING: Mutex<()> = Mutex::new(());
    let _alone = OPENING.lock();
    let _placeholders = Vec::from_iter(iter::from_fn(placeholder));
    options.open(path)
}

/// Neither this nor a write to the file blocks. A named pipe's reader gets a second to turn up.
pub fn create_output(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create(true).truncate(true);
    options.custom_flags(libc::O_NOCTTY | if path.is_file() { 0 } else { libc::O_NONBLOCK });
    for _ in 0..100 {
        match open(path, &options) {
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) && is_pipe(path) => {
                thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
    Err(io::Error::other("it is a pipe that nobody reads"))
}

pub fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

/// Returns when a write would not block, which includes one that would fail.
pub fn wait_for_room(file: &impl AsRawFd, timeout: Duration) -> io::Result<()> {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    let start = Instant::now();
    loop {
        let left = timeout.saturating_sub(start.elapsed());
        // SAFETY: it gets one request, which is valid to write.
        match unsafe { libc::poll(&mut request, 1, left.as_millis() as c_int) } {
            0 => return Err(io::Error::new(io::ErrorKind::TimedOut, "its reader has stopped")),
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            _ => return Ok(()),
        }
    }
}

/// Runs a write, and discards the signal that comes with its failure: SIGPIPE if a pipe has no
/// reader, and SIGXFSZ past `ulimit -f`. A host that has a handler for the second still gets it.
pub fn without_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let signals = [libc::SIGPIPE, libc::SIGXFSZ];
    let mut hosts_mask = set_of(&[]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(&signals), &mut hosts_mask) };
    let _restore = scopeguard::guard(hosts_mask, |mask| {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut()) };
    });
    // A signal that was pending before the write is the host's. The result does not tell whether
    // the write raised one, since a write that is cut short can do so too.
    let waiting = pending();
    let result = write();
    let now_waiting = pending();
    for signal in signals {
        let is_ours = contains(&now_waiting, signal) && !contains(&waiting, signal);
        if is_ours && (signal == libc::SIGPIPE || !has_handler(signal)) {
            // SAFETY: the set and the number are valid. The signal is pending, so it returns.
            unsafe { libc::sigwait(&set_of(&[signal]), &mut 0) };
        }
    }
    result
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: a set is plain bits, and this one is valid to write.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn pending() -> libc::sigset_t {
    let mut set = set_of(&[]);
    // SAFETY: the set is valid to write.
    unsafe { libc::sigpending(&mut set) };
    set
}

fn contains(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is valid.
    unsafe { libc::sigismember(set, signal) == 1 }
}

fn has_handler(signal: c_int) -> bool {
    // SAFETY: an action is plain bits, and a null new action only reads the present one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction != libc::SIG_DFL
    }
}
