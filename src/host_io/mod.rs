//! Files and standard error, used so that the host comes to no harm.
//!
//! The host may have closed its standard descriptors, and any output may be a pipe whose reader has
//! gone or stopped. The library must then neither raise a signal that kills the process, nor wait
//! for ever, nor let a line for standard error land in one of its files.
//!
//! This file has the interface. `unix` and `other` have what differs between systems.

use crate::{Error, ErrorKind};
use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

/// How long a line for standard error waits for room, before it is dropped.
const LOG_TIMEOUT: Duration = Duration::from_secs(1);
/// How long the reader of a pipe may take nothing, before writing to it fails.
const FILE_TIMEOUT: Duration = Duration::from_secs(10);

/// Opens a file under a descriptor that is not one of the three standard ones.
pub(crate) fn open(path: &Path, options: &OpenOptions) -> io::Result<File> {
    system::open(path, options)
}

/// Writes to a regular file. Past `ulimit -f` that is an error, and does not end the process.
pub(crate) fn write_all(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    system::without_signals(|| file.write_all(bytes))
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display()))
}

/// A standard error that cannot be written is no reason to fail a run.
pub(crate) fn write_to_stderr(text: &str) {
    let _ = system::without_signals(|| {
        let mut stderr = io::stderr().lock();
        text.as_bytes().chunks(system::PIPE_ROOM).try_for_each(|piece| {
            system::wait_for_room(&stderr, LOG_TIMEOUT)?;
            stderr.write_all(piece)
        })
    });
}

/// Writes a line to standard error, under the library's name.
pub(crate) fn tell_user(line: impl Display) {
    write_to_stderr(&format!("worldgate: {line}\n"));
}

/// A file that the user has named, and which may be a pipe or a device.
pub(crate) struct Output {
    file: File,
    timeout: Duration,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: system::create_output(path)?, timeout: FILE_TIMEOUT })
    }

    /// Closes a regular file once its contents are on the disk.
    pub fn close_on_disk(self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Checks that a file which exists can be written, and leaves it as it is.
    pub fn check_existing(path: &Path) -> io::Result<()> {
        // Its reader would take the closing of a pipe for the end of the data.
        if system::is_pipe(path) {
            return Ok(());
        }
        open(path, File::options().append(true)).map(drop)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match system::without_signals(|| self.file.write(bytes)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    // A buffer that is dropped after a failure tries once more, and must not wait.
                    system::wait_for_room(&self.file, self.timeout)
                        .inspect_err(|_| self.timeout = Duration::ZERO)?;
                }
                result => return result,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(unix)]
#[path = "unix.rs"]
mod system;

#[cfg(not(unix))]
#[path = "other.rs"]
mod system;

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_takes_nothing_is_given_up() {
        let (socket, _reader) = std::os::unix::net::UnixStream::pair().unwrap();
        socket.set_nonblocking(true).unwrap();
        let file = File::from(std::os::fd::OwnedFd::from(socket));
        let mut output = Output { file, timeout: Duration::from_millis(1) };
        let error = io::copy(&mut io::repeat(0), &mut output).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
