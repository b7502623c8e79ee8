//! Takes in what one World does, from all of its threads.

use super::bound::PlayedTimes;
use super::capture::{Capture, RunInfo, worker_stats};
use super::counters::Counters;
use super::delivery::Delivery;
use super::detail::Detail;
use super::frame::SpaceInfo;
use super::outputs::{Outputs, View};
use super::phase_log::{PhaseKind, PhaseLog, WorkerTimes};
use super::replay_log::{ReplayLog, ReplaySource};
use super::report;
use super::stats::{RunStats, SlowStep, WorkerStats};
use super::time::Nanos;
use super::track_log::{Label, Track, TrackLog};
use crate::exit::{self, ExitHandler};
use crate::sync::Monitor;
use crate::{Result, float_mode};
use crossbeam_utils::CachePadded;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

/// The most slices of each sort in the timeline, over all threads and ranks.
const MOST_SLICES: usize = 1 << 15;
/// The most slices of each sort on one track.
const MOST_PER_TRACK: usize = 1 << 11;
/// Beyond this many, a World's earliest spaces are forgotten.
const MOST_SPACES: usize = 8;

pub(crate) struct Recorder {
    /// All times count from here.
    epoch: Instant,
    /// The bits of a [`Detail`].
    detail: AtomicU32,
    max_ranks: AtomicUsize,
    /// How many events each sample may keep.
    sample_capacity: AtomicUsize,
    worker_times: Box<[CachePadded<WorkerTimes>]>,
    /// They are in the order of [`Track::index`].
    tracks: Box<[CachePadded<Monitor<TrackLog>>]>,
    phases: CachePadded<Monitor<PhaseLog>>,
    cold: Monitor<ColdState>,
    delivery: Delivery,
}

/// What changes so seldom that one lock does for all of it.
#[derive(Default)]
struct ColdState {
    info: RunInfo,
    replay_logs: Vec<Arc<Monitor<ReplayLog>>>,
    /// How many spaces there have been.
    spaces: usize,
    /// How many of those were on several ranks.
    spaces_on_ranks: usize,
    /// On rank 0, the captures that the other ranks have sent.
    other_ranks: BTreeMap<usize, Capture>,
}

impl Recorder {
    pub fn new(threads: usize, cores: usize, outputs: Outputs) -> Arc<Self> {
        let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let measures_bound = outputs.has_bound();
        let info = RunInfo { threads, cores, measures_bound, began, ..RunInfo::default() };
        let detail = outputs.detail();
        let has_outputs = outputs.any();
        let recorder = Arc::new(Self {
            epoch: Instant::now(),
            detail: AtomicU32::new(0),
            max_ranks: AtomicUsize::new(1),
            sample_capacity: AtomicUsize::new(0),
            worker_times: (0..threads).map(|_| CachePadded::default()).collect(),
            tracks: (0..Track::count(threads)).map(|_| CachePadded::default()).collect(),
            phases: Monitor::new(PhaseLog::new(threads, cores)).into(),
            cold: Monitor::new(ColdState { info, ..ColdState::default() }),
            delivery: Delivery::new(outputs),
        });
        recorder.add_detail(detail);
        if has_outputs {
            exit::register(Arc::<Self>::downgrade(&recorder));
        }
        recorder
    }

    // Settings.

    pub fn detail(&self) -> Detail {
        Detail::from_bits_retain(self.detail.load(Relaxed))
    }

    pub fn add_detail(&self, detail: Detail) {
        self.detail.fetch_or(detail.bits(), Relaxed);
        self.update_sample_capacity();
    }

    /// Whether the driver is to play every worker of a loop, and time the pieces.
    pub fn measures_bound(&self) -> bool {
        self.cold.with(|cold| cold.info.measures_bound)
    }

    pub fn set_rank(&self, rank: usize, max_ranks: usize) {
        self.cold.with(|cold| cold.info.rank = rank);
        self.max_ranks.store(max_ranks, Relaxed);
        self.update_sample_capacity();
    }

    fn update_sample_capacity(&self) {
        if self.detail().contains(Detail::TIMELINE) {
            let tracks = self.tracks.len() * self.max_ranks.load(Relaxed);
            self.sample_capacity.store(MOST_PER_TRACK.min(MOST_SLICES / tracks), Relaxed);
        }
    }

    fn sample_capacity(&self) -> usize {
        self.sample_capacity.load(Relaxed)
    }

    // Runs, steps and loops.

    #[inline]
    pub fn now(&self) -> Nanos {
        let elapsed = self.epoch.elapsed();
        elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
    }

    #[inline(never)]
    pub fn begin_run(&self) {
        self.phases.with(|phases| phases.begin_run(self.now()));
    }

    pub fn end_run(&self) {
        self.phases.with(|phases| phases.end_run(self.sample_capacity(), self.now()));
    }

    pub fn note_failure(&self, message: String) {
        self.cold.with(|cold| cold.info.failure = Some(message));
    }

    /// Records a worker's share of a phase, which began at `start` and ends now.
    #[inline(always)]
    pub(super) fn add_share(&self, worker: u32, start: Nanos) {
        self.worker_times[worker as usize].add_share(start, self.now());
    }

    /// Records a step or a loop that began at `start` and ends now.
    #[inline(never)]
    pub(super) fn add_phase(&self, kind: PhaseKind, revision: [i64; 2], start: Nanos) {
        let time = start..self.now();
        let capacity = self.sample_capacity();
        self.phases.with(|phases| phases.add(capacity, kind, revision, time, &self.worker_times));
    }

    /// Records a loop in which the driver has played every worker. With a core for each, it would
    /// last at least as long as an even share of its work, and as its longest piece.
    pub fn add_played_loop(&self, work: Nanos, longest_piece: Nanos) {
        let least = (work / self.worker_times.len() as u64).max(longest_piece);
        self.phases.with(|phases| phases.add_least_loop_time(least));
        if self.cold.with(|cold| cold.info.start.count_loop()) {
            let now = PlayedTimes::of(&self.stats());
            self.cold.with(|cold| cold.info.start.mark(now));
        }
    }

    // Spans and waits.

    fn track_log(&self, track: Track) -> &Monitor<TrackLog> {
        &self.tracks[track.index(self.worker_times.len())]
    }

    /// Records something that began at `start` and ends now.
    pub fn add_span(&self, track: Track, label: Label, start: Nanos) {
        let end = self.now();
        let thread = track.thread_number();
        self.track_log(track)
            .with(|log| log.add(self.sample_capacity(), label, thread, start..end));
    }

    /// Records something that lasts until the result is dropped, and shows even if it never ends.
    pub fn open<R: AsRef<Self>>(owner: R, track: Track, label: Label) -> impl Drop + use<R> {
        let recorder = owner.as_ref();
        let start = recorder.now();
        let thread = track.thread_number();
        let span = recorder.track_log(track).with(|log| log.open(label, thread, start));
        scopeguard::guard(owner, move |owner| {
            let recorder = owner.as_ref();
            let end = recorder.now();
            recorder.track_log(track).with(|log| log.close(recorder.sample_capacity(), span, end));
        })
    }

    // Cell spaces.

    pub fn new_replay_log(&self, space: SpaceInfo) -> Arc<Monitor<ReplayLog>> {
        self.cold.with(|cold| {
            cold.spaces += 1;
            let mut number_on_ranks = None;
            if space.on_ranks {
                cold.spaces_on_ranks += 1;
                number_on_ranks = Some(cold.spaces_on_ranks);
            }
            let log = Arc::new(Monitor::new(ReplayLog::new(space, cold.spaces, number_on_ranks)));
            if cold.replay_logs.len() == MOST_SPACES {
                cold.replay_logs.remove(0);
            }
            cold.replay_logs.push(Arc::clone(&log));
            log
        })
    }

    /// Records a tick that has just ended.
    pub fn add_tick(
        &self,
        log: &Monitor<ReplayLog>,
        (length, counters): (Duration, Counters),
        source: &impl ReplaySource,
    ) {
        let (length, end) = (length.as_nanos() as Nanos, self.now());
        log.with(|log| {
            if self.detail().contains(Detail::REPLAY) {
                log.add_to_replay(length, counters, source);
            }
            log.add_tick(self.sample_capacity(), length, end, counters);
        });
    }

    /// Makes the replay end with the space as it is now.
    pub fn add_closing_frame(
        &self,
        log: &Monitor<ReplayLog>,
        counters: Counters,
        source: &impl ReplaySource,
    ) {
        if self.detail().contains(Detail::REPLAY) {
            log.with(|log| log.add_closing_frame(counters, source));
        }
    }

    // Reading what has been recorded.

    pub fn stats(&self) -> RunStats {
        self.capture_without_spaces().stats()
    }

    pub fn slowest_steps(&self) -> Vec<SlowStep> {
        self.capture_without_spaces().slowest_steps()
    }

    pub fn worker_stats(&self, worker: usize) -> WorkerStats {
        let busy = self.worker_times[worker].busy();
        self.phases
            .with(|phases| self.tracks[worker].with(|log| worker_stats(worker, busy, phases, log)))
    }

    pub fn report(&self) -> String {
        report::text(&self.captures())
    }

    pub fn write(&self, view: View, path: &Path) -> Result {
        let _mode = float_mode::plain();
        view.write(&self.captures(), path)
    }

    /// Writes the outputs that the environment asks for, and gives the files that it wrote.
    pub fn deliver(&self) -> Vec<PathBuf> {
        self.delivery.deliver(|| self.captures())
    }

    /// As [`Self::deliver`], for the last time.
    pub fn finish(&self) -> Vec<PathBuf> {
        self.delivery.finish(|| self.captures())
    }

    /// The replay logs are the bulk of a capture, and statistics do not need them.
    fn capture_without_spaces(&self) -> Capture {
        let info = self.cold.with(|cold| cold.info.clone());
        let mut phases = self.phases.with(|phases| phases.clone());
        let now = self.now();
        phases.end_run(usize::MAX, now);
        Capture {
            info,
            now,
            phases,
            busy: self.worker_times.iter().map(|times| times.busy()).collect(),
            tracks: self.tracks.iter().map(|log| log.with(|log| log.copy_at(now))).collect(),
            replay_logs: Vec::new(),
        }
    }

    /// This rank's capture so far.
    fn capture(&self) -> Capture {
        let mut capture = self.capture_without_spaces();
        for log in self.cold.with(|cold| cold.replay_logs.clone()) {
            capture.replay_logs.push(log.with(|log| log.clone()));
        }
        capture
    }

    /// This rank's capture, and then those that other ranks have sent.
    fn captures(&self) -> Vec<Capture> {
        let mut all = vec![self.capture()];
        self.cold.with(|cold| all.extend(cold.other_ranks.values().cloned()));
        all
    }

    // Ranks.

    /// What another rank sends to rank 0 as it leaves.
    pub fn export_capture(&self) -> Vec<u8> {
        let capture = self.capture();
        self.delivery.note_export(&capture);
        postcard::to_allocvec(&capture).unwrap_or_default()
    }

    /// Keeps what another rank has exported. A rank that records nothing sends no bytes.
    pub fn import_capture(&self, bytes: &[u8]) {
        if let Ok(capture) = postcard::from_bytes::<Capture>(bytes) {
            self.cold.with(|cold| cold.other_ranks.insert(capture.info.rank, capture));
        }
    }
}

impl ExitHandler for Recorder {
    fn at_exit(&self) {
        self.finish();
    }
}
