//! Timing on the hot path of steps and loops.

use super::phase_log::PhaseKind;
use super::recorder::Recorder;
use super::time::Nanos;

/// Times a step, a loop or a worker's share of one. Without a recorder it does not read the clock.
#[derive(Clone, Copy)]
pub(crate) struct Lap<'a> {
    recorder: Option<&'a Recorder>,
    start: Nanos,
}

impl<'a> Lap<'a> {
    #[inline(always)]
    pub fn start(recorder: Option<&'a Recorder>) -> Self {
        Self { recorder, start: recorder.map_or(0, Recorder::now) }
    }

    /// A worker calls it when it has done its share.
    #[inline(always)]
    pub fn end_share(self, worker: u32) {
        if let Some(recorder) = self.recorder {
            recorder.add_share(worker, self.start);
        }
    }

    /// The driver calls it once all workers have ended their shares.
    #[inline(always)]
    pub fn end_phase(self, kind: PhaseKind, revision: impl FnOnce() -> [i64; 2]) {
        if let Some(recorder) = self.recorder {
            recorder.add_phase(kind, revision(), self.start);
        }
    }
}
