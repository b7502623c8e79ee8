//! The timeline, in Chrome's trace event format. Each rank is a process.

use super::Nanos;
use super::recording::Recording;
use super::track_log::Activity;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{Result, Write};

#[derive(Serialize)]
struct Event<'a, A> {
    ph: char,
    name: &'a str,
    pid: usize,
    tid: usize,
    /// Both in microseconds.
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<A>,
}

#[derive(Serialize)]
struct At {
    iteration: i64,
    sub_iteration: i64,
}

#[derive(Serialize)]
struct Tick {
    tick: u64,
}

const NO_ARGUMENTS: Option<()> = None;

struct Writer<'a, W> {
    file: &'a mut W,
    separator: &'static str,
    /// The rank plus 1, as 0 stands for the kernel's idle process.
    pid: usize,
    first_pid: usize,
    /// How much later this rank began than the first.
    delay: Nanos,
    /// Numbers go on over all ranks, and past those of processes, since a viewer takes a thread
    /// with a process's number for its main thread.
    last_track: usize,
}

impl<W: Write> Writer<'_, W> {
    fn event(
        &mut self,
        (ph, name, tid): (char, &str, usize),
        (start, length): (Nanos, Option<Nanos>),
        args: Option<impl Serialize>,
    ) -> Result<()> {
        let micros = |time: Nanos| time as f64 / 1e3;
        let (pid, ts, dur) = (self.pid, micros(start + self.delay), length.map(micros));
        self.file.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut *self.file, &Event { ph, name, pid, tid, ts, dur, args })?)
    }

    fn slice(
        &mut self,
        (name, track): (&str, usize),
        (start, length): (Nanos, Nanos),
        args: Option<impl Serialize>,
    ) -> Result<()> {
        self.event(('X', name, track), (start, Some(length)), args)
    }

    fn new_track(&mut self, name: &str) -> Result<usize> {
        self.last_track += 1;
        self.event(
            ('M', "thread_name", self.last_track),
            (0, None),
            Some(json!({ "name": name })),
        )?;
        Ok(self.last_track)
    }

    fn rank(&mut self, recording: &Recording) -> Result<()> {
        let Recording { info, phase_log, .. } = recording;
        let name = json!({ "name": format!("rank {}", info.rank) });
        self.event(('M', "process_name", 0), (0, None), Some(name))?;
        let own_tracks =
            (0..=info.threads).map(|track_log| self.new_track(&recording.track_name(track_log)));
        let tracks = own_tracks.collect::<Result<Vec<_>>>()?;
        for serial in &phase_log.serial.kept {
            let times = (serial.start, serial.length);
            self.slice(("serial phase", tracks[info.threads]), times, NO_ARGUMENTS)?;
        }
        for (name, totals) in [("step", &phase_log.steps), ("loop", &phase_log.loops)] {
            for phase in totals.sample.kept.iter().map(|timed| &timed.event) {
                let [iteration, sub_iteration] = phase.revision;
                for share in &phase.shares {
                    let (track, at) =
                        (tracks[share.worker as usize], At { iteration, sub_iteration });
                    self.slice((name, track), (share.start, share.length), Some(at))?;
                }
            }
        }
        self.spans(recording, &tracks)?;
        self.spaces(recording)?;
        info.failure.iter().try_for_each(|message| {
            let place = ('i', "failure", tracks[info.threads]);
            self.event(place, (recording.now, None), Some(json!({ "message": message })))
        })
    }

    /// The track_logs past those with `tracks` get a track for each of their threads.
    fn spans(&mut self, recording: &Recording, tracks: &[usize]) -> Result<()> {
        for (index, track_log) in recording.track_logs.iter().enumerate() {
            let mut threads = BTreeMap::from_iter(tracks.get(index).map(|&track| (0, track)));
            for span in &track_log.events.kept {
                let (label_total, thread) =
                    (&track_log.label_totals[span.event.label_total], span.event.thread);
                if !threads.contains_key(&thread) {
                    let name = format!("{} {}", recording.track_name(index), threads.len());
                    threads.insert(thread, self.new_track(&name)?);
                }
                let prefix =
                    if label_total.activity == Activity::LockWait { "lock wait: " } else { "" };
                let name = format!("{prefix}{}", label_total.name);
                self.slice((&name, threads[&thread]), (span.start, span.length), NO_ARGUMENTS)?;
            }
        }
        Ok(())
    }

    fn spaces(&mut self, recording: &Recording) -> Result<()> {
        for replay_log in &recording.replay_logs {
            let space = format!("space {}", replay_log.number);
            let track = self.new_track(&space)?;
            for tick in &replay_log.ticks.kept {
                let number = Tick { tick: tick.event };
                self.slice(("tick", track), (tick.start, tick.length), Some(number))?;
            }
            // The counters of a space on several ranks are the same on all.
            if replay_log.setting.on_ranks && self.pid != self.first_pid {
                continue;
            }
            let mut shown = [None; 6];
            for interval in &replay_log.intervals {
                let last = &interval.last;
                let counters = [
                    ("live cells", last.live),
                    ("standby workers", last.standby),
                    ("initialising cells", last.initialising),
                    ("deinitialising cells", last.deinitialising),
                    ("entities", last.entities),
                    ("strays", interval.most_strays),
                ];
                for ((name, value), shown) in counters.into_iter().zip(&mut shown) {
                    if shown.replace(value) != Some(value) {
                        let values = BTreeMap::from([(name, value)]);
                        // A viewer knows a counter by its name, and by the values of its first event.
                        let counter = format!("{space}: {name}");
                        self.event(('C', &counter, track), (interval.end, None), Some(values))?;
                    }
                }
            }
        }
        Ok(())
    }
}

pub(super) fn write(recordings: &[Recording], file: &mut impl Write) -> Result<()> {
    let first = recordings.iter().map(|recording| recording.info.began).min().unwrap_or(0);
    file.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let first_pid = recordings[0].info.rank + 1;
    let last_track = recordings[recordings.len() - 1].info.rank + 1;
    let mut writer = Writer { file, separator: "\n", first_pid, pid: 0, delay: 0, last_track };
    for recording in recordings {
        (writer.pid, writer.delay) = (recording.info.rank + 1, recording.info.began - first);
        writer.rank(recording)?;
    }
    file.write_all(b"\n]}\n")
}
