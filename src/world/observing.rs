//! What a World tells its recorder, and what the host can ask of it.

use super::{LogLevel, Origin, State, World};
use crate::error::require;
use crate::trace::{Activity, Detail, Label, Outputs, Recorder, Track, View};
use crate::trace::{RunStats, SlowStep, WorkerStats};
use crate::{Error, Result, float_mode};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub(super) struct Observer {
    pub recorder: OnceLock<Arc<Recorder>>,
    /// One worker, and no recorder: the shortest step tests this alone.
    bare: AtomicBool,
}

impl Observer {
    pub fn new(threads: usize) -> Self {
        Self { recorder: OnceLock::new(), bare: AtomicBool::new(threads == 1) }
    }

    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        self.bare.load(Relaxed)
    }
}

impl State {
    #[inline(always)]
    pub fn recorder(&self) -> Option<&Recorder> {
        self.observer.recorder.get().map(|recorder| &**recorder)
    }

    pub(super) fn start_recording(&self, outputs: Outputs) -> &Recorder {
        self.observer.bare.store(false, Relaxed);
        let new = || Recorder::new(self.config.threads, self.config.cores, outputs);
        self.observer.recorder.get_or_init(new)
    }

    pub(super) fn track(&self) -> Track {
        match self.origin() {
            Origin::Worker(worker) => Track::Worker(worker),
            Origin::Serial => Track::Serial,
            Origin::Background => Track::Background,
            Origin::Outside => Track::Host,
        }
    }

    /// Records what this thread does until the result is dropped.
    pub fn doing(&self, activity: Activity) -> Option<impl Drop + use<>> {
        let recorder = Arc::clone(self.observer.recorder.get()?);
        Some(Recorder::open(recorder, self.track(), activity.into()))
    }

    /// The start of a span, which is 0 unless the World records.
    pub fn begin_span(&self) -> u64 {
        self.recorder().map_or(0, |recorder| recorder.now().max(1))
    }

    pub fn end_span(&self, name: &[u8], start: u64) {
        if let Some(recorder) = self.recorder().filter(|_| start != 0) {
            let label = Label { activity: Activity::Span, name, number: 0 };
            recorder.add_span(self.track(), label, start);
        }
    }

    #[inline(never)]
    pub(super) fn end_recorded_run(&self, recorder: &Recorder) {
        recorder.end_run();
        if self.has_failed() {
            self.deliver(Recorder::deliver);
        }
    }

    /// Whoever is stuck may be killed next, so the outputs are written now.
    pub fn write_outputs_now(&self) {
        self.deliver(Recorder::deliver);
    }

    /// Writes the outputs that the environment asks for. A forked child leaves them to its parent.
    #[cold]
    pub(super) fn deliver(&self, how: fn(&Recorder) -> Vec<PathBuf>) {
        if let Some(recorder) = self.recorder().filter(|_| self.check_process().is_ok()) {
            for path in how(recorder) {
                (self.config.log)(LogLevel::Info, &format!("wrote {}", path.display()));
            }
        }
    }
}

impl World {
    /// Records statistics from the next run on, and the given detail beside them.
    pub fn observe(&self, detail: Detail) -> Result {
        self.state().check_process()?;
        if self.state().is_driven() {
            return Err(Error::wrong_state("recording cannot be switched on during a run"));
        }
        self.state().start_recording(Outputs::default()).add_detail(detail);
        Ok(())
    }

    fn recorder(&self, detail: Detail, what: &str) -> Result<&Recorder> {
        self.state().check_process()?;
        let recorder = self.state().recorder().filter(|r| r.detail().contains(detail));
        recorder.ok_or_else(|| {
            Error::wrong_state(format!("the world records no {what}: ask `observe` before the run"))
        })
    }

    fn read_statistics<T>(&self, read: impl FnOnce(&Recorder) -> T) -> Result<T> {
        let _mode = float_mode::plain();
        self.recorder(Detail::empty(), "statistics").map(read)
    }

    /// Where the time has gone so far.
    pub fn stats(&self) -> Result<RunStats> {
        self.read_statistics(Recorder::stats)
    }

    /// One worker's part in that.
    pub fn worker_stats(&self, worker: usize) -> Result<WorkerStats> {
        let threads = self.threads();
        require!(worker < threads, "there is no worker {worker} in a world of {threads}");
        self.read_statistics(|recorder| recorder.worker_stats(worker))
    }

    /// Up to eight steps, slowest first.
    pub fn slowest_steps(&self) -> Result<Vec<SlowStep>> {
        self.read_statistics(Recorder::slowest_steps)
    }

    /// One screen that says what has limited the runs.
    pub fn report(&self) -> Result<String> {
        self.read_statistics(Recorder::report)
    }

    /// Writes the timeline so far, as Chrome trace JSON.
    pub fn write_timeline(&self, path: &Path) -> Result {
        self.recorder(Detail::TIMELINE, "timeline")?.write(View::Timeline, path)
    }

    /// Writes the replay so far, as one HTML page.
    pub fn write_replay(&self, path: &Path) -> Result {
        let recorder = self.recorder(Detail::REPLAY, "replay")?;
        self.shared.attachments.alive().iter().for_each(|attachment| attachment.record_frame_now());
        recorder.write(View::Replay, path)
    }

    /// Runs `body` as a named span of the timeline and the report.
    pub fn span<T>(&self, name: &str, body: impl FnOnce() -> T) -> T {
        let start = self.state().begin_span();
        let value = body();
        self.state().end_span(name.as_bytes(), start);
        value
    }
}
