//! Ends the job if this process dies while it is starting others.
//!
//! When a rank aborts, Open MPI 5's launcher leaves the processes of an unfinished `MPI_Comm_spawn`
//! running, and waits for them. If they never start MPI, the job never ends. The launcher does end
//! them on SIGTERM, but `MPI_Abort` runs none of our code, so the kernel must send that signal.

use std::ffi::c_int;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// The `libc` crate lacks it. It is the same on every processor that the library supports.
const F_SETSIG: c_int = 10;

/// Two connected sockets. When the process ends, the kernel closes one of them first, and the other
/// then signals its owner. Dropping them signals nobody.
pub(crate) struct SignalAtExit([UnixStream; 2]);

impl SignalAtExit {
    /// It gives none unless the parent is Open MPI 5's `mpirun` itself. A daemon of that launcher
    /// must not be signalled, since it may serve other jobs too.
    pub fn to_launcher() -> Option<Self> {
        let parent = std::os::unix::process::parent_id();
        let name = std::fs::read_to_string(format!("/proc/{parent}/comm")).ok()?;
        if name.trim_end() == "prterun" { Self::to(parent).ok() } else { None }
    }

    fn to(process: u32) -> io::Result<Self> {
        let sockets = Self(UnixStream::pair()?.into());
        sockets.set(F_SETSIG, libc::SIGTERM);
        sockets.set(libc::F_SETOWN, process as c_int);
        sockets.set(libc::F_SETFL, libc::O_ASYNC);
        Ok(sockets)
    }

    fn set(&self, command: c_int, value: c_int) {
        for socket in &self.0 {
            // SAFETY: the socket is open, and these commands take an integer.
            unsafe { libc::fcntl(socket.as_raw_fd(), command, value) };
        }
    }
}

impl Drop for SignalAtExit {
    fn drop(&mut self) {
        self.set(libc::F_SETFL, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::Shutdown;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    /// The signal that ends a child which otherwise lives until its input is closed.
    fn signal_after(end: impl FnOnce(SignalAtExit)) -> Option<c_int> {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        end(SignalAtExit::to(child.id()).unwrap());
        child.wait().unwrap().signal()
    }

    #[test]
    fn the_launcher_is_signalled_only_if_a_socket_ends_before_the_drop() {
        let as_at_exit = |armed: SignalAtExit| armed.0[0].shutdown(Shutdown::Both).unwrap();
        assert_eq!(signal_after(as_at_exit), Some(libc::SIGTERM));
        assert_eq!(signal_after(drop), None);
    }
}
