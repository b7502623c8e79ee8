//! A new file that takes the place of the old one only when it is whole and on the disk.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const SUFFIX: &str = ".partial";
const RANDOM_LETTERS: usize = 6;
/// The disk is given this many bytes at a time.
const STRETCH: u64 = 8 << 20;

/// It is written as `NAME.XXXXXX.partial` beside its target. Dropping it removes that file.
pub(super) struct Replacement {
    file: NamedTempFile,
    target: PathBuf,
    /// The bytes that have been written, and not yet sent on their way to the disk.
    waiting: Range<u64>,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let target = follow_links(path)?;
        let old = fs::metadata(&target).ok();
        let is_file = old.as_ref().is_none_or(fs::Metadata::is_file);
        let (Some(folder), Some(name), true) = (target.parent(), target.file_name(), is_file)
        else {
            return Err(io::Error::other("it is not a regular file"));
        };
        let prefix = OsString::from_iter([name, ".".as_ref()]);
        remove_leftovers(folder, prefix.as_encoded_bytes());
        let file = tempfile::Builder::new()
            .prefix(&prefix)
            .rand_bytes(RANDOM_LETTERS)
            .suffix(SUFFIX)
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(old) = old {
            // Not every file system has permissions.
            let _ = file.as_file().set_permissions(old.permissions());
        }
        Ok(Self { file, target, waiting: 0..0 })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.as_file_mut().write_all(bytes)?;
        self.waiting.end += bytes.len() as u64;
        if self.waiting.end - self.waiting.start >= STRETCH {
            self.begin_flush();
        }
        Ok(())
    }

    /// Lets the disk work while the rest is written. [`Self::commit`] reports its errors.
    fn begin_flush(&mut self) {
        // Whole stretches only: a write to a page that is on its way may have to wait for it.
        let end = self.waiting.end / STRETCH * STRETCH;
        #[cfg(target_os = "linux")]
        // SAFETY: it takes no pointers, and the file is open.
        unsafe {
            let (file, start) = (std::os::fd::AsRawFd::as_raw_fd(&self.file), self.waiting.start);
            libc::sync_file_range(
                file,
                start as _,
                (end - start) as _,
                libc::SYNC_FILE_RANGE_WRITE,
            );
        }
        self.waiting.start = end;
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target)?;
        // The new name survives a loss of power only once its folder is on the disk too.
        match self.target.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

/// A link, such as one to scratch storage, stays a link, also before its file exists.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    match fs::canonicalize(path) {
        // Links that form a circle give another error, so this ends.
        Err(error) if error.kind() == io::ErrorKind::NotFound => match fs::read_link(path) {
            Ok(next) => follow_links(&path.with_file_name(next)),
            Err(_) => std::path::absolute(path),
        },
        Err(_) => std::path::absolute(path),
        found => found,
    }
}

/// Removes what killed writers of the same target have left. What stays does no harm.
fn remove_leftovers(folder: &Path, prefix: &[u8]) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let rest = name.as_encoded_bytes().strip_prefix(prefix);
        if rest.and_then(|rest| rest.strip_suffix(SUFFIX.as_bytes())).is_some_and(|random| {
            random.len() == RANDOM_LETTERS && random.iter().all(u8::is_ascii_alphanumeric)
        }) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
