//! Takes in what one World does, from all of its threads.

use super::delivery::Progress;
use super::outputs::Outputs;
use super::phase_log::{PhaseKind, PhaseLog, WorkerTimes};
use super::recording::{Recording, RunInfo, worker_stats};
use super::replay_log::{Counters, Frame, ReplayLog, SpaceInfo};
use super::track_log::{Label, TrackLog};
use super::{Nanos, WorkerStats};
use crate::sync::Monitor;
use crossbeam_utils::CachePadded;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

/// The timeline's slices of each sort, over all threads and ranks.
const MOST_SLICES: usize = 1 << 15;
/// And on any one track.
const MOST_PER_TRACK: usize = 1 << 11;
/// A World's earlier spaces are forgotten.
const MOST_SPACES: usize = 8;

bitflags::bitflags! {
    /// What a World records beside its statistics.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Detail: u32 {
        /// Single steps, spans and waits.
        const TIMELINE = 1;
        /// Cells and entities.
        const REPLAY = 2;
    }
}

/// The workers have a track_log each, and the other three follow in this order.
#[derive(Clone, Copy)]
pub(crate) enum Track {
    Worker(u32),
    Serial,
    Background,
    Host,
}

#[derive(Default)]
struct Logs {
    info: RunInfo,
    replay_logs: Vec<Arc<Monitor<ReplayLog>>>,
    spaces: usize,
    shared_spaces: usize,
    other_ranks: BTreeMap<usize, Recording>,
}

pub(crate) struct Recorder {
    epoch: Instant,
    detail: AtomicU32,
    ranks: AtomicUsize,
    /// Of each sample of events.
    capacity: AtomicUsize,
    worker_times: Box<[CachePadded<WorkerTimes>]>,
    track_logs: Box<[CachePadded<Monitor<TrackLog>>]>,
    phase_log: CachePadded<Monitor<PhaseLog>>,
    logs: Monitor<Logs>,
    pub(super) outputs: Outputs,
    pub(super) progress: Monitor<Progress>,
}

fn thread_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: u32 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

impl Recorder {
    pub fn new(threads: usize, cores: usize, outputs: Outputs) -> Arc<Self> {
        let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let info = RunInfo { threads, cores, began, ..RunInfo::default() };
        let recorder = Arc::new(Self {
            epoch: Instant::now(),
            detail: AtomicU32::new(0),
            ranks: AtomicUsize::new(1),
            capacity: AtomicUsize::new(0),
            worker_times: (0..threads).map(|_| CachePadded::default()).collect(),
            track_logs: (0..threads + 3).map(|_| CachePadded::default()).collect(),
            phase_log: Monitor::new(PhaseLog::new(threads, cores)).into(),
            logs: Monitor::new(Logs { info, ..Logs::default() }),
            outputs,
            progress: Monitor::default(),
        });
        recorder.add_detail(recorder.outputs.detail());
        recorder.deliver_at_exit();
        recorder
    }

    pub fn detail(&self) -> Detail {
        Detail::from_bits_retain(self.detail.load(Relaxed))
    }

    pub fn add_detail(&self, detail: Detail) {
        self.detail.fetch_or(detail.bits(), Relaxed);
        if self.detail().contains(Detail::TIMELINE) {
            let tracks = self.track_logs.len() * self.ranks.load(Relaxed);
            self.capacity.store(MOST_PER_TRACK.min(MOST_SLICES / tracks), Relaxed);
        }
    }

    fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        let elapsed = self.epoch.elapsed();
        elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
    }

    #[inline(never)]
    pub fn begin_run(&self) {
        self.phase_log.with(|phase_log| phase_log.begin_run(self.now()));
    }

    pub fn end_run(&self) {
        self.phase_log.with(|phase_log| phase_log.end_run(self.capacity(), self.now()));
    }

    pub fn note_failure(&self, message: String) {
        self.logs.with(|logs| logs.info.failure = Some(message));
    }

    fn track_log(&self, track: Track) -> (&Monitor<TrackLog>, u32) {
        let threads = self.worker_times.len();
        match track {
            Track::Worker(worker) => (&self.track_logs[worker as usize], 0),
            Track::Serial => (&self.track_logs[threads], 0),
            Track::Background => (&self.track_logs[threads + 1], thread_number()),
            Track::Host => (&self.track_logs[threads + 2], thread_number()),
        }
    }

    /// Records something that began at `start` and ends now.
    pub fn add_span(&self, track: Track, label: Label, start: Nanos) {
        let ((track_log, thread), end) = (self.track_log(track), self.now());
        track_log.with(|track_log| {
            let entry = track_log.entry(label, thread);
            track_log.add(self.capacity(), entry, start, end);
        });
    }

    /// Records something that lasts until the result is dropped, and shows even if it never ends.
    pub fn open<R: AsRef<Self>>(this: R, track: Track, label: Label) -> impl Drop + use<R> {
        let ((track_log, thread), start) = (this.as_ref().track_log(track), this.as_ref().now());
        let entry = track_log.with(|track_log| {
            let entry = track_log.entry(label, thread);
            track_log.open.push((entry, start));
            entry
        });
        scopeguard::guard(this, move |this| {
            let (this, end) = (this.as_ref(), this.as_ref().now());
            this.track_log(track).0.with(|track_log| {
                track_log.open.retain(|&open| open != (entry, start));
                track_log.add(this.capacity(), entry, start, end);
            });
        })
    }

    pub fn new_replay_log(&self, setting: SpaceInfo) -> Arc<Monitor<ReplayLog>> {
        self.logs.with(|logs| {
            logs.spaces += 1;
            logs.shared_spaces += usize::from(setting.on_ranks);
            let shared_number = setting.on_ranks.then_some(logs.shared_spaces);
            let replay_log =
                Arc::new(Monitor::new(ReplayLog::new(setting, logs.spaces, shared_number)));
            logs.replay_logs.drain(..(logs.replay_logs.len() + 1).saturating_sub(MOST_SPACES));
            logs.replay_logs.push(Arc::clone(&replay_log));
            replay_log
        })
    }

    /// A tick has just ended.
    pub fn add_tick(
        &self,
        replay_log: &Monitor<ReplayLog>,
        (length, counters): (Duration, Counters),
        capture_frame: impl FnOnce() -> Option<Frame>,
    ) {
        replay_log.with(|replay_log| {
            replay_log.add_tick(self.capacity(), length.as_nanos() as Nanos, self.now(), counters);
            if self.detail().contains(Detail::REPLAY) {
                replay_log.add_frame_if_due(counters.ticks, capture_frame);
            }
        });
    }

    /// Makes the replay end with the space as it is now.
    pub fn add_closing_frame(
        &self,
        replay_log: &Monitor<ReplayLog>,
        ticks: u64,
        capture_frame: impl FnOnce() -> Option<Frame>,
    ) {
        if self.detail().contains(Detail::REPLAY) {
            replay_log.with(|replay_log| replay_log.add_closing_frame(ticks, capture_frame));
        }
    }

    pub fn set_rank(&self, rank: usize, max_ranks: usize) {
        self.logs.with(|logs| logs.info.rank = rank);
        self.ranks.store(max_ranks, Relaxed);
        self.add_detail(Detail::empty());
    }

    pub fn worker_stats(&self, worker: usize) -> WorkerStats {
        let busy = self.worker_times[worker].busy();
        let of = |phase_log: &PhaseLog| {
            self.track_logs[worker]
                .with(|track_log| worker_stats(worker, busy, phase_log, track_log))
        };
        self.phase_log.with(|phase_log| of(phase_log))
    }

    /// This rank's recording so far. The replay_logs are the bulk of it.
    pub(super) fn recording(&self, with_replay_logs: bool) -> Recording {
        let (info, replay_logs) =
            self.logs.with(|logs| (logs.info.clone(), logs.replay_logs.clone()));
        let replay_logs = replay_logs.iter().filter(|_| with_replay_logs);
        let mut phase_log = self.phase_log.with(|phase_log| phase_log.clone());
        let now = self.now();
        phase_log.end_run(usize::MAX, now);
        Recording {
            info,
            now,
            phase_log,
            busy: self.worker_times.iter().map(|times| times.busy()).collect(),
            track_logs: self
                .track_logs
                .iter()
                .map(|track_log| track_log.with(|track_log| track_log.copy_at(now)))
                .collect(),
            replay_logs: replay_logs
                .map(|replay_log| replay_log.with(|replay_log| replay_log.clone()))
                .collect(),
        }
    }

    /// This rank's recording, and then those that other ranks have handed in.
    pub(super) fn recordings(&self) -> Vec<Recording> {
        let mut all = vec![self.recording(true)];
        self.logs.with(|logs| all.extend(logs.other_ranks.values().cloned()));
        all
    }

    /// What another rank sends to rank 0 as it leaves.
    pub fn export_recording(&self) -> Vec<u8> {
        let recording = self.recording(true);
        self.progress.with(|progress| progress.handed_over = Some(recording.phase_log.driven));
        postcard::to_allocvec(&recording).unwrap_or_default()
    }

    /// A rank that records nothing sends nothing.
    pub fn import_recording(&self, bytes: &[u8]) {
        if let Ok(recording) = postcard::from_bytes::<Recording>(bytes) {
            self.logs.with(|logs| logs.other_ranks.insert(recording.info.rank, recording));
        }
    }
}

/// Times a step, a loop or a worker's share of one, if the World records.
#[derive(Clone, Copy)]
pub(crate) struct Lap<'a>(Option<&'a Recorder>, Nanos);

impl<'a> Lap<'a> {
    #[inline(always)]
    pub fn start(recorder: Option<&'a Recorder>) -> Self {
        Self(recorder, recorder.map_or(0, Recorder::now))
    }

    #[inline(always)]
    pub fn end_share(self, worker: u32) {
        if let Some(recorder) = self.0 {
            recorder.worker_times[worker as usize].stamp(self.1, recorder.now());
        }
    }

    /// For the driver, once all workers have ended their shares.
    #[inline(always)]
    pub fn end_phase(self, kind: PhaseKind, revision: impl FnOnce() -> [i64; 2]) {
        #[inline(never)]
        fn add(recorder: &Recorder, phase: (PhaseKind, [i64; 2]), start: Nanos) {
            let (capacity, times) = (recorder.capacity(), (start, recorder.now()));
            recorder
                .phase_log
                .with(|phase_log| phase_log.add(capacity, phase, times, &recorder.worker_times));
        }
        if let Some(recorder) = self.0 {
            add(recorder, (kind, revision()), self.1);
        }
    }
}
