//! A folder of files, which are its *parts*.
//!
//! A part is named after the first and the last *moment* in it, which are ticks or revisions. It is
//! written under a hidden name, and gets its own only when it is whole and on the disk. So whatever
//! ends a run, the folder can be read, and a resumed run can tell which parts to keep.

use crate::host_io::{self, Output};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub(super) type Moments = RangeInclusive<u64>;
pub(super) type PartFile = BufWriter<Output>;

// Readers of such folders pass over the names that begin with a dot.
const UNFINISHED: &str = ".unfinished";
/// Describes the columns that all parts have.
const COLUMNS: &str = ".columns";
/// The recording that writes to the folder has a lock on this file.
const LOCK: &str = ".lock";

pub(super) struct Folder {
    path: PathBuf,
    extension: &'static str,
    lock: File,
    /// In order.
    parts: Vec<Moments>,
}

impl Folder {
    /// Makes the folder if there is none. One that holds anything but parts is refused, and so is
    /// one that cannot be written.
    pub fn open(path: PathBuf, extension: &'static str) -> io::Result<Self> {
        match fs::create_dir(&path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let parts = list_parts(&path, extension)?;
        let lock = host_io::open(&path.join(LOCK), File::options().write(true).create(true))?;
        Ok(Self { path, extension, lock, parts })
    }

    /// Keeps every other recording out of the folder, for as long as this one lives.
    pub fn lock(&mut self) -> io::Result<()> {
        // Some file systems have no locks, and a recording must still work there.
        if let Err(TryLockError::WouldBlock) = self.lock.try_lock() {
            return Err(io::Error::other("another recording is writing to it"));
        }
        self.parts = list_parts(&self.path, self.extension)?;
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn parts(&self) -> &[Moments] {
        &self.parts
    }

    pub fn name_of(&self, part: &Moments) -> String {
        name_of(part, self.extension)
    }

    /// Refuses a moment that no part ends with or before, as one does at each checkpoint.
    pub fn check_cut(&self, moment: u64) -> io::Result<()> {
        let is_across = |part: &&Moments| (*part.start()..*part.end()).contains(&moment);
        let Some(part) = self.parts.iter().find(is_across) else { return Ok(()) };
        Err(io::Error::other(format!(
            "its part {} goes on past the checkpoint, and so is of another run: record elsewhere",
            self.name_of(part)
        )))
    }

    /// Refuses parts that stop short of a moment.
    pub fn check_no_gap(&self, moment: u64) -> io::Result<()> {
        match self.parts.iter().rfind(|part| *part.start() <= moment) {
            Some(part) if *part.end() < moment => Err(io::Error::other(format!(
                "its part {} ends before the checkpoint, which would leave a gap: record elsewhere",
                self.name_of(part)
            ))),
            _ => Ok(()),
        }
    }

    /// Refuses parts up to a moment that have other columns than these.
    pub fn check_columns(&self, moment: u64, columns: &str) -> io::Result<()> {
        let has_parts = self.parts.first().is_some_and(|part| *part.end() <= moment);
        let earlier = host_io::open(&self.path.join(COLUMNS), File::options().read(true));
        match earlier.and_then(io::read_to_string) {
            Ok(earlier) if has_parts && earlier != columns => Err(io::Error::other(
                "its earlier parts have other columns, so this run must record elsewhere",
            )),
            // A copy of the folder may well lack its hidden files.
            _ => Ok(()),
        }
    }

    /// Removes the parts after a moment, or else all of them. It notes the columns of those to come.
    pub fn keep_until(&mut self, moment: Option<u64>, columns: &str) -> io::Result<()> {
        while let Some(part) = self.parts.pop_if(|part| Some(*part.end()) > moment) {
            fs::remove_file(self.path.join(self.name_of(&part)))?;
        }
        if !self.parts.is_empty() {
            return Ok(());
        }
        io::Write::write_all(&mut Output::create(&self.path.join(COLUMNS))?, columns.as_bytes())
    }

    pub fn begin_part(&self) -> io::Result<PartFile> {
        Ok(BufWriter::with_capacity(1 << 16, Output::create(&self.path.join(UNFINISHED))?))
    }

    /// Removes the part that has begun, whose file must be closed.
    pub fn remove_unfinished(&self) -> io::Result<()> {
        fs::remove_file(self.path.join(UNFINISHED))
    }

    pub fn commit(&mut self, file: PartFile, part: Moments) -> io::Result<()> {
        close_on_disk(file)?;
        fs::rename(self.path.join(UNFINISHED), self.path.join(self.name_of(&part)))?;
        self.parts.push(part);
        Ok(())
    }

    /// Lets the names of the parts survive a loss of power, where the file system can.
    pub fn sync(&self) {
        let _ = File::open(&self.path).and_then(|folder| folder.sync_all());
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing the file is not enough, since a child of `fork` may still have it open.
        let _ = self.lock.unlock();
    }
}

/// A file must be on the disk before it is renamed, or a loss of power could leave it empty.
pub(super) fn close_on_disk(file: BufWriter<Output>) -> io::Result<()> {
    file.into_inner().map_err(io::IntoInnerError::into_error)?.close_on_disk()
}

fn name_of(part: &Moments, extension: &str) -> String {
    format!("{:012}-{:012}.{extension}", part.start(), part.end())
}

fn list_parts(folder: &Path, extension: &str) -> io::Result<Vec<Moments>> {
    let moments_of = |name: &str| {
        let (first, last) = name.split_once('.')?.0.split_once('-')?;
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|it| name_of(it, extension) == name)
    };
    let mut parts: Vec<Moments> = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        if !name.starts_with(['.', '_']) {
            let foreign = || format!("it holds {name:?}, which is no part of a recording");
            parts.push(moments_of(&name).ok_or_else(|| io::Error::other(foreign()))?);
        }
    }
    parts.sort_unstable_by_key(|part| *part.start());
    Ok(parts)
}
