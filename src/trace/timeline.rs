//! The timeline, in Chrome's trace event format. Each rank is a process, and each track a thread.

use super::capture::Capture;
use super::phase_log::PhaseKind;
use super::replay_log::ReplayLog;
use super::time::Nanos;
use super::track_log::{Activity, Track};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{Result, Write};

pub(super) fn write(captures: &[Capture], file: &mut impl Write) -> Result<()> {
    let earliest = captures.iter().map(|capture| capture.info.began).min().unwrap_or(0);
    let last_track = process_id(&captures[captures.len() - 1]);
    file.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut writer = Writer { file, separator: "\n", process: 0, delay: 0, last_track };
    for (index, capture) in captures.iter().enumerate() {
        writer.rank(capture, earliest, index == 0)?;
    }
    file.write_all(b"\n]}\n")
}

/// It is never 0, which stands for the kernel's idle process.
fn process_id(capture: &Capture) -> usize {
    capture.info.rank + 1
}

/// The kinds of event that are used here, with the format's letters.
#[derive(Clone, Copy, Serialize)]
enum Kind {
    #[serde(rename = "X")]
    Slice,
    #[serde(rename = "i")]
    Instant,
    #[serde(rename = "C")]
    Counter,
    #[serde(rename = "M")]
    Metadata,
}

/// An event, with the format's names. Its times are in microseconds.
#[derive(Serialize)]
struct Event<'a, A> {
    ph: Kind,
    name: &'a str,
    pid: usize,
    tid: usize,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<A>,
}

#[derive(Serialize)]
struct RevisionArguments {
    iteration: i64,
    sub_iteration: i64,
}

#[derive(Serialize)]
struct TickArguments {
    tick: u64,
}

const NO_ARGUMENTS: Option<()> = None;

fn microseconds(time: Nanos) -> f64 {
    time as f64 / 1e3
}

struct Writer<'a, W> {
    file: &'a mut W,
    /// What goes before the next event.
    separator: &'static str,
    /// The process id of the rank that is being written.
    process: usize,
    /// How much later that rank began than the earliest.
    delay: Nanos,
    /// Tracks are numbered across all ranks, and after the processes, since a viewer takes a thread
    /// with a process's number for its main thread.
    last_track: usize,
}

impl<W: Write> Writer<'_, W> {
    fn rank(&mut self, capture: &Capture, earliest: Nanos, is_first: bool) -> Result<()> {
        let info = &capture.info;
        self.process = process_id(capture);
        self.delay = info.began - earliest;
        let name = json!({ "name": format!("rank {}", info.rank) });
        self.point(Kind::Metadata, "process_name", 0, 0, name)?;

        // The workers and the serial phase are always shown, and other threads only with spans.
        let serial_index = Track::Serial.index(info.threads);
        let mut tracks = Vec::new();
        for index in 0..=serial_index {
            tracks.push(self.new_track(&capture.track_name(index))?);
        }
        let serial_track = tracks[serial_index];
        for phase in capture.phases.serial_phases() {
            self.slice("serial phase", serial_track, phase.start, phase.length, NO_ARGUMENTS)?;
        }
        self.phases(capture, &tracks)?;
        self.spans(capture, &tracks)?;
        for log in &capture.replay_logs {
            // The counters of a space on several ranks are the same on all of them.
            self.space(log, is_first || !log.space().on_ranks)?;
        }
        if let Some(message) = &info.failure {
            let arguments = json!({ "message": message });
            self.point(Kind::Instant, "failure", serial_track, capture.now, arguments)?;
        }
        Ok(())
    }

    fn phases(&mut self, capture: &Capture, tracks: &[usize]) -> Result<()> {
        for (name, kind) in [("step", PhaseKind::Step), ("loop", PhaseKind::Loop)] {
            for phase in capture.phases.sample(kind).kept() {
                let [iteration, sub_iteration] = phase.event.revision;
                for share in &phase.event.shares {
                    let track = tracks[share.worker as usize];
                    let revision = RevisionArguments { iteration, sub_iteration };
                    self.slice(name, track, share.start, share.length, Some(revision))?;
                }
            }
        }
        Ok(())
    }

    /// A log that has no entry in `tracks` gets a new track for each of its threads.
    fn spans(&mut self, capture: &Capture, tracks: &[usize]) -> Result<()> {
        for (index, log) in capture.tracks.iter().enumerate() {
            let mut track_of_thread = BTreeMap::new();
            if let Some(&track) = tracks.get(index) {
                track_of_thread.insert(0, track);
            }
            for (label, span) in log.sampled_spans() {
                let thread = span.event.thread();
                if !track_of_thread.contains_key(&thread) {
                    let name = format!("{} {}", capture.track_name(index), track_of_thread.len());
                    track_of_thread.insert(thread, self.new_track(&name)?);
                }
                let prefix = if label.activity == Activity::LockWait { "lock wait: " } else { "" };
                let name = format!("{prefix}{}", label.name);
                self.slice(&name, track_of_thread[&thread], span.start, span.length, NO_ARGUMENTS)?;
            }
        }
        Ok(())
    }

    fn space(&mut self, log: &ReplayLog, with_counters: bool) -> Result<()> {
        let space = format!("space {}", log.number());
        let track = self.new_track(&space)?;
        for tick in log.ticks().kept() {
            let number = TickArguments { tick: tick.event };
            self.slice("tick", track, tick.start, tick.length, Some(number))?;
        }
        if !with_counters {
            return Ok(());
        }
        let mut last_shown = [None; 6];
        for interval in log.intervals() {
            let last = &interval.last;
            let counters = [
                ("live cells", last.live),
                ("standby workers", last.standby),
                ("initialising cells", last.initialising),
                ("deinitialising cells", last.deinitialising),
                ("entities", last.entities),
                ("strays", interval.most_strays),
            ];
            for ((name, value), shown) in counters.into_iter().zip(&mut last_shown) {
                if *shown == Some(value) {
                    continue;
                }
                *shown = Some(value);
                // A viewer knows a counter by its name, and by the values of its first event.
                let counter = format!("{space}: {name}");
                let values = BTreeMap::from([(name, value)]);
                self.point(Kind::Counter, &counter, track, interval.end, values)?;
            }
        }
        Ok(())
    }

    fn new_track(&mut self, name: &str) -> Result<usize> {
        self.last_track += 1;
        self.point(Kind::Metadata, "thread_name", self.last_track, 0, json!({ "name": name }))?;
        Ok(self.last_track)
    }

    /// Writes an event that has a length.
    fn slice(
        &mut self,
        name: &str,
        track: usize,
        start: Nanos,
        length: Nanos,
        args: Option<impl Serialize>,
    ) -> Result<()> {
        let ts = microseconds(start + self.delay);
        let dur = Some(microseconds(length));
        self.event(Event { ph: Kind::Slice, name, pid: self.process, tid: track, ts, dur, args })
    }

    /// Writes an event that has no length.
    fn point(
        &mut self,
        kind: Kind,
        name: &str,
        track: usize,
        time: Nanos,
        args: impl Serialize,
    ) -> Result<()> {
        let ts = microseconds(time + self.delay);
        let args = Some(args);
        self.event(Event { ph: kind, name, pid: self.process, tid: track, ts, dur: None, args })
    }

    fn event(&mut self, event: Event<impl Serialize>) -> Result<()> {
        self.file.write_all(self.separator.as_bytes())?;
        self.separator = ",\n";
        Ok(serde_json::to_writer(&mut *self.file, &event)?)
    }
}
