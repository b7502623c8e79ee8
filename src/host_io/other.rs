//! Systems on which a write raises no signal, and a file never takes the place of standard error.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::time::Duration;

pub const PIPE_ROOM: usize = usize::MAX;

pub fn open(path: &Path, options: &OpenOptions) -> io::Result<File> {
    options.open(path)
}

pub fn create_output(path: &Path) -> io::Result<File> {
    File::create(path)
}

pub fn is_pipe(_path: &Path) -> bool {
    false
}

pub fn wait_for_room<F>(_file: &F, _timeout: Duration) -> io::Result<()> {
    Ok(())
}

pub fn without_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    write()
}
