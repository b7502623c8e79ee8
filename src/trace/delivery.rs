//! When the outputs are written: when a run fails or is stuck, since the process may not live to
//! do more, and again when the World closes or the process exits.

use super::outputs::{View, tagged};
use super::recording::Recording;
use super::{Nanos, Recorder, report};
use crate::error::catch_panic;
use crate::sync::Monitor;
use crate::{Result, float_mode, host_io};
use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};

#[derive(Default)]
pub(super) struct Progress {
    /// How long the World had run when it gave its recording to rank 0.
    pub handed_over: Option<Nanos>,
    /// And when its report was last printed.
    reported: Option<Nanos>,
    finished: bool,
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
        self.progress.with(|progress| self.deliver_with(progress))
    }

    /// Delivers for the last time.
    pub fn finish(&self) -> Vec<PathBuf> {
        self.progress.with(|progress| {
            let written = self.deliver_with(progress);
            progress.finished = true;
            written
        })
    }

    fn deliver_with(&self, progress: &mut Progress) -> Vec<PathBuf> {
        if progress.finished || !self.outputs.any() {
            return Vec::new();
        }
        let _mode = float_mode::plain();
        let recordings = self.recordings();
        let Recording { info, phase_log, .. } = &recordings[0];
        // After a failure, rank 0 may not live to write what it was given.
        if progress.handed_over == Some(phase_log.driven) && info.failure.is_none() {
            return Vec::new();
        }
        // Not through the host's log, which may be gone when the process exits.
        let say = host_io::write_to_stderr;
        if self.outputs.report
            && progress.reported.replace(phase_log.driven) != Some(phase_log.driven)
        {
            say(&report::text(&recordings));
        }
        let write = |(view, path): &(View, PathBuf)| {
            let path = match info.rank {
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
        let _mode = float_mode::plain();
        view.write(&self.recordings(), path)
    }
}
