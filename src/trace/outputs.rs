//! The report and the files that the environment asks for.

use super::capture::Capture;
use super::detail::Detail;
use super::{replay, timeline};
use crate::Result;
use crate::environment::{self, tagged};
use crate::error::require;
use crate::host_io::{self, Output, unwritable};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const REPORT: &str = "WORLDGATE_REPORT";
const BOUND: &str = "WORLDGATE_BOUND";

/// A way to show captures in a file.
#[derive(Clone, Copy)]
pub(crate) enum View {
    Timeline,
    Replay,
}

impl View {
    pub fn detail(self) -> Detail {
        match self {
            Self::Timeline => Detail::TIMELINE,
            Self::Replay => Detail::REPLAY,
        }
    }

    fn variable(self) -> &'static str {
        match self {
            Self::Timeline => "WORLDGATE_TRACE",
            Self::Replay => "WORLDGATE_REPLAY",
        }
    }

    pub(super) fn write(self, captures: &[Capture], path: &Path) -> Result {
        let write = || {
            let mut file = BufWriter::with_capacity(1 << 16, Output::create(path)?);
            match self {
                Self::Timeline => timeline::write(captures, &mut file)?,
                Self::Replay => replay::write(captures, &mut file)?,
            }
            file.flush()
        };
        write().map_err(|error| unwritable(path, &error))
    }
}

/// Checks that a file can be written, and leaves the path as it was. Another rank may be probing
/// it too, and so make or remove the file meanwhile.
fn probe(path: &Path) -> io::Result<()> {
    let unless_gone = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    };
    match host_io::open(path, File::options().write(true).create_new(true)).map(drop) {
        Ok(()) => fs::remove_file(path).or_else(unless_gone),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Output::check_existing(path).or_else(unless_gone)
        }
        refused => refused,
    }
}

#[derive(Default)]
pub(crate) struct Outputs {
    report: bool,
    /// Whether the report is to say how much faster the run could be with a core for each worker.
    bound: bool,
    files: Vec<(View, PathBuf)>,
}

impl Outputs {
    /// Each World of a process gets files of its own.
    pub fn from_environment() -> Result<Self> {
        static WORLDS_WITH_FILES: AtomicUsize = AtomicUsize::new(0);
        let bound = environment::switch(BOUND)?;
        let report = environment::switch(REPORT)? || bound;
        let mut outputs = Self { report, bound, files: Vec::new() };
        for view in [View::Timeline, View::Replay] {
            let Some(name) = environment::path(view.variable()) else { continue };
            // The path is made absolute, because the host may change its folder before the end.
            let path = std::path::absolute(&name).and_then(|path| probe(&path).map(|()| path));
            let path = path.map_err(|e| unwritable(name.as_ref(), &e).context(view.variable()))?;
            require!(
                outputs.files.iter().all(|(_, other)| *other != path),
                "WORLDGATE_TRACE and WORLDGATE_REPLAY are both {}",
                path.display()
            );
            outputs.files.push((view, path));
        }
        if outputs.files.is_empty() {
            return Ok(outputs);
        }
        let number = WORLDS_WITH_FILES.fetch_add(1, Relaxed) + 1;
        if number > 1 {
            for (view, path) in &mut outputs.files {
                *path = tagged(path, &number.to_string());
                probe(path).map_err(|error| unwritable(path, &error).context(view.variable()))?;
            }
        }
        Ok(outputs)
    }

    pub fn any(&self) -> bool {
        self.report || !self.files.is_empty()
    }

    pub(super) fn has_report(&self) -> bool {
        self.report
    }

    pub(super) fn has_bound(&self) -> bool {
        self.bound
    }

    /// A rank other than 0 writes beside the files of rank 0, and not over them.
    pub(super) fn files_of_rank(&self, rank: usize) -> impl Iterator<Item = (View, PathBuf)> {
        self.files.iter().map(move |(view, path)| match rank {
            0 => (*view, path.clone()),
            _ => (*view, tagged(path, &format!("rank-{rank}"))),
        })
    }

    /// What must be recorded for the files.
    pub(super) fn detail(&self) -> Detail {
        self.files.iter().map(|(view, _)| view.detail()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_that_probe_one_path_at_once_leave_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..2000).for_each(|_| probe(&path).unwrap()));
            }
        });
        assert!(!path.exists());
    }
}
