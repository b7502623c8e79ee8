//! The report and the files that the environment asks for.
//!
//! They are delivered when a run fails or is stuck, since the process may not live to do more,
//! and again when the World closes or the process exits.

use super::recording::Recording;
use super::{Detail, Nanos, Recorder, replay, report, timeline};
use crate::error::{catch_panic, require};
use crate::sync::Monitor;
use crate::{Error, ErrorKind, Result, environment};
use std::ffi::{OsString, c_int};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};

const REPORT: &str = "WORLDGATE_REPORT";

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

    fn write(self, recordings: &[Recording], path: &Path) -> Result {
        let write = || {
            let mut file = BufWriter::with_capacity(1 << 16, File::create(path)?);
            match self {
                Self::Timeline => timeline::write(recordings, &mut file)?,
                Self::Replay => replay::write(recordings, &mut file)?,
            }
            file.flush()
        };
        write().map_err(|error| unwritable(path, &error))
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display()))
}

/// Leaves the path as it was.
fn probe(path: &Path) -> io::Result<()> {
    if File::create_new(path).is_ok() {
        // Another rank may be probing the same path.
        let _ = fs::remove_file(path);
        return Ok(());
    }
    File::options().append(true).create(true).open(path).map(drop)
}

/// Puts `.tag` before the extension.
fn tagged(path: &Path, tag: &str) -> PathBuf {
    let mut extension = OsString::from(tag);
    extension.extend(path.extension().into_iter().flat_map(|last| [".".as_ref(), last]));
    path.with_extension(extension)
}

#[derive(Default)]
struct Progress {
    /// How long the World had run when it gave its recording to rank 0.
    handed_over: Option<Nanos>,
    /// And when its report was last printed.
    reported: Option<Nanos>,
    finished: bool,
}

#[derive(Default)]
pub(crate) struct Outputs {
    report: bool,
    files: Vec<(View, PathBuf)>,
    progress: Monitor<Progress>,
}

impl Outputs {
    /// Each World of a process gets files of its own.
    pub fn from_environment() -> Result<Self> {
        static WORLDS: AtomicUsize = AtomicUsize::new(0);
        let mut outputs = Self { report: environment::switch(REPORT)?, ..Self::default() };
        for view in [View::Timeline, View::Replay] {
            let Some(mut name) = environment::raw(view.variable()) else { continue };
            if let Some(text) = name.to_str() {
                name = text.replace("%p", &std::process::id().to_string()).into();
            }
            // Absolute, because the host may change its folder before the end.
            let path = std::path::absolute(&name).and_then(|path| probe(&path).map(|()| path));
            let path = path.map_err(|e| unwritable(name.as_ref(), &e).context(view.variable()))?;
            require!(
                outputs.files.iter().all(|(_, other)| *other != path),
                "WORLDGATE_TRACE and WORLDGATE_REPLAY are both {}",
                path.display()
            );
            outputs.files.push((view, path));
        }
        if !outputs.files.is_empty()
            && let number @ 2.. = WORLDS.fetch_add(1, Relaxed) + 1
        {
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

    pub(super) fn detail(&self) -> Detail {
        self.files.iter().map(|(view, _)| view.detail()).collect()
    }

    pub(super) fn note_handed_over(&self, driven: Nanos) {
        self.progress.with(|progress| progress.handed_over = Some(driven));
    }
}

/// A recorder with outputs, and the process that made it. A forked child leaves it alone.
type Pending = (u32, Weak<Recorder>);

static PENDING: LazyLock<Monitor<Vec<Pending>>> = LazyLock::new(|| {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    // SAFETY: the handler does not unwind, and the library is never unloaded.
    unsafe { atexit(at_exit) };
    Monitor::default()
});

extern "C" fn at_exit() {
    let _ = catch_panic(|| {
        let own = PENDING.with(std::mem::take).into_iter();
        own.filter(|(process, _)| *process == std::process::id())
            .filter_map(|(_, recorder)| recorder.upgrade())
            .for_each(|recorder| drop(recorder.finish()));
        Ok(())
    });
}

impl Recorder {
    pub(super) fn deliver_at_exit(self: &Arc<Self>) {
        if self.outputs.any() {
            PENDING.with(|pending| {
                pending.retain(|(_, recorder)| recorder.strong_count() > 0);
                pending.push((std::process::id(), Arc::downgrade(self)));
            });
        }
    }

    /// Delivers what there is so far, and gives the files that it wrote.
    pub fn deliver(&self) -> Vec<PathBuf> {
        self.outputs.progress.with(|progress| self.deliver_with(progress))
    }

    /// Delivers for the last time.
    pub fn finish(&self) -> Vec<PathBuf> {
        self.outputs.progress.with(|progress| {
            let written = self.deliver_with(progress);
            progress.finished = true;
            written
        })
    }

    fn deliver_with(&self, progress: &mut Progress) -> Vec<PathBuf> {
        if progress.finished || !self.outputs.any() {
            return Vec::new();
        }
        let recordings = self.recordings();
        let Recording { facts, ledger, .. } = &recordings[0];
        // After a failure, rank 0 may not live to write what it was given.
        if progress.handed_over == Some(ledger.driven) && facts.failure.is_none() {
            return Vec::new();
        }
        // Not through the host's log, which may be gone when the process exits.
        let say = |text: &str| drop(io::stderr().write_all(text.as_bytes()));
        if self.outputs.report && progress.reported.replace(ledger.driven) != Some(ledger.driven) {
            say(&report::text(&recordings));
        }
        let write = |(view, path): &(View, PathBuf)| {
            let path = match facts.rank {
                0 => path.clone(),
                rank => tagged(path, &format!("rank-{rank}")),
            };
            let written = view.write(&recordings, &path);
            written.map_err(|error| say(&format!("worldgate: {error}\n"))).ok().map(|()| path)
        };
        self.outputs.files.iter().filter_map(write).collect()
    }

    pub fn report(&self) -> String {
        report::text(&self.recordings())
    }

    pub fn write(&self, view: View, path: &Path) -> Result {
        view.write(&self.recordings(), path)
    }
}
