//! Writes the outputs that the environment asks for, each time that there may be no later chance.
//!
//! That is when a run fails or is stuck, and again when the World closes or the process exits.

use super::capture::Capture;
use super::outputs::Outputs;
use super::report;
use super::time::Nanos;
use crate::sync::Monitor;
use crate::{float_mode, host_io};
use std::path::PathBuf;

pub(super) struct Delivery {
    outputs: Outputs,
    progress: Monitor<Progress>,
}

/// What has been delivered already. A capture is known by its time in runs, which is the same
/// for as long as nothing more has run.
#[derive(Default)]
struct Progress {
    /// The capture that was sent to rank 0, which delivers it in place of this rank.
    exported: Option<Nanos>,
    /// The capture whose report was printed last.
    reported: Option<Nanos>,
    is_finished: bool,
}

impl Delivery {
    pub fn new(outputs: Outputs) -> Self {
        Self { outputs, progress: Monitor::default() }
    }

    pub fn note_export(&self, capture: &Capture) {
        self.progress.with(|progress| progress.exported = Some(capture.phases.run_time()));
    }

    /// Gives the files that it wrote. `captures` gives this rank's own first.
    pub fn deliver(&self, captures: impl FnOnce() -> Vec<Capture>) -> Vec<PathBuf> {
        self.progress.with(|progress| self.deliver_with(progress, captures))
    }

    /// Delivers for the last time.
    pub fn finish(&self, captures: impl FnOnce() -> Vec<Capture>) -> Vec<PathBuf> {
        self.progress.with(|progress| {
            let written = self.deliver_with(progress, captures);
            progress.is_finished = true;
            written
        })
    }

    fn deliver_with(
        &self,
        progress: &mut Progress,
        captures: impl FnOnce() -> Vec<Capture>,
    ) -> Vec<PathBuf> {
        if progress.is_finished || !self.outputs.any() {
            return Vec::new();
        }
        let _mode = float_mode::plain();
        let captures = captures();
        let own = &captures[0];
        let run_time = own.phases.run_time();
        // After a failure, rank 0 may not live to write what it was given.
        if progress.exported == Some(run_time) && own.info.failure.is_none() {
            return Vec::new();
        }
        // Nothing here goes through the host's log, which may be gone when the process exits.
        if self.outputs.has_report() && progress.reported != Some(run_time) {
            progress.reported = Some(run_time);
            host_io::write_to_stderr(&report::text(&captures));
        }
        let mut written = Vec::new();
        for (view, path) in self.outputs.files_of_rank(own.info.rank) {
            match view.write(&captures, &path) {
                Ok(()) => written.push(path),
                Err(error) => host_io::tell_user(error),
            }
        }
        written
    }
}
