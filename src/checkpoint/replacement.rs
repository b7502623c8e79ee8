//! A new file that takes the place of the old one only when it is whole and on the disk.

use super::format::MAGIC;
use crate::host_io;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

const SUFFIX: &str = ".partial";
const RANDOM_LETTERS: usize = 6;
/// The disk is given this many bytes at a time.
const FLUSH_BYTES: u64 = 8 << 20;

/// It is written as `NAME.XXXXXX.partial` beside its target. Dropping it removes that file.
pub(super) struct Replacement {
    file: File,
    partial: Partial,
    target: PathBuf,
    /// The bytes that have been written, and not yet sent on their way to the disk.
    waiting: Range<u64>,
}

/// The path of the new file, which is removed unless it has been renamed.
struct Partial(Option<PathBuf>);

impl Partial {
    fn rename_to(mut self, target: &Path) -> io::Result<()> {
        if let Some(path) = &self.0 {
            fs::rename(path, target)?;
        }
        self.0 = None;
        Ok(())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            // A file that stays does no harm, and the next save removes it.
            let _ = fs::remove_file(path);
        }
    }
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
        if let Some(old) = &old {
            check_replaceable(&target, old)?;
        }
        let (file, partial) = match create_partial(folder, name) {
            // The target's name leaves no room for more, so its checksum stands in for it.
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => {
                let checksum = crc32fast::hash(name.as_encoded_bytes());
                // The system refuses to look up a name that is too long even as it is.
                target.try_exists()?;
                create_partial(folder, format!("{checksum:08x}").as_ref())
            }
            created => created,
        }?;
        if let Some(old) = old {
            // Not every file system has permissions.
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self { file, partial, target, waiting: 0..0 })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        host_io::write_all(&self.file, bytes)?;
        self.waiting.end += bytes.len() as u64;
        if self.waiting.end - self.waiting.start >= FLUSH_BYTES {
            self.begin_flush();
        }
        Ok(())
    }

    /// Lets the disk work while the rest is written. [`Self::commit`] reports its errors.
    fn begin_flush(&mut self) {
        // The last part stays behind, since a write to a page that is on its way may have to wait.
        let end = self.waiting.end / FLUSH_BYTES * FLUSH_BYTES;
        #[cfg(target_os = "linux")]
        // SAFETY: it takes no pointers, and the file is open.
        unsafe {
            let file = std::os::fd::AsRawFd::as_raw_fd(&self.file);
            let start = self.waiting.start;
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
        let Self { file, partial, target, .. } = self;
        file.sync_all()?;
        drop(file);
        partial.rename_to(&target)?;
        // The new name survives a loss of power only once its folder is on the disk too. Some file
        // systems cannot flush a folder. The old file is gone by now, so that is no failure.
        if let Some(folder) = target.parent() {
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}

/// Refuses a file that is read-only or is no checkpoint. A rename would replace it all the same,
/// since that needs only the folder's permissions. An empty file, such as `mkstemp` makes, holds
/// nothing to lose.
fn check_replaceable(path: &Path, metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let file = host_io::open(path, File::options().read(true).write(true))?;
    let mut start = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    if MAGIC.starts_with(&start) {
        return Ok(());
    }
    Err(io::Error::other("it exists, and is not a checkpoint"))
}

fn create_partial(folder: &Path, name: &OsStr) -> io::Result<(File, Partial)> {
    let mut name = OsString::from_iter([name, ".".as_ref()]);
    remove_leftovers(folder, name.as_encoded_bytes());
    let random = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
    name.extend([&random[..RANDOM_LETTERS], SUFFIX].map(OsStr::new));
    let path = folder.join(name);
    let file = host_io::open(&path, File::options().write(true).create_new(true))?;
    Ok((file, Partial(Some(path))))
}

/// The file that a path leads to, even if that does not exist yet. So a symbolic link, such as one
/// to scratch storage, stays a link.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    match fs::canonicalize(path) {
        // Links that form a circle give another error, so this ends.
        Err(error) if error.kind() == io::ErrorKind::NotFound => match fs::read_link(path) {
            Ok(next) => follow_links(&path.with_file_name(next)),
            Err(_) => absolute_if_usable(path),
        },
        Err(_) => absolute_if_usable(path),
        found => found,
    }
}

/// An absolute path stays right if the host changes its working folder. But that folder may be too
/// deep to name, or lie under one that cannot be entered, and then only a relative path works.
fn absolute_if_usable(path: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let works = absolute.try_exists().is_ok();
    Ok(if works { absolute } else { Path::new(".").join(path) })
}

/// Removes what killed writers of the same target have left. What stays does no harm.
fn remove_leftovers(folder: &Path, prefix: &[u8]) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if let Some(rest) = name.as_encoded_bytes().strip_prefix(prefix)
            && let Some(random) = rest.strip_suffix(SUFFIX.as_bytes())
            && random.len() == RANDOM_LETTERS
            && random.iter().all(u8::is_ascii_alphanumeric)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
