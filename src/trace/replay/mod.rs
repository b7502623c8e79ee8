//! The replay: one page that holds its own data, style and script.

use super::recording::Recording;
use super::replay_log::{CellSample, Counters, Frame, ReplayLog, SampledPositions, SpaceInfo};
use super::{report, seconds};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::ser::Formatter;
use std::io::{Result, Write};

const OPENING: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<style>\n",
    include_str!("style.css"),
    "</style>\n",
    include_str!("page.html"),
    "<script id=\"data\" type=\"application/json\">"
);
const CLOSING: &str = concat!(
    "</script>\n<script type=\"module\">\n",
    include_str!("data.js"),
    include_str!("colours.js"),
    include_str!("map.js"),
    include_str!("charts.js"),
    include_str!("player.js"),
    "</script>\n</html>\n"
);

#[derive(Serialize)]
struct Page<'a> {
    report: String,
    failure: Option<&'a str>,
    spaces: Vec<Space<'a>>,
}

#[derive(Serialize)]
struct Space<'a> {
    number: usize,
    setting: SpaceInfo,
    curve: Vec<Sample>,
    frames: Vec<Moment<'a>>,
}

/// The last tick of a interval, its mean and longest seconds, the live, standby and initialising
/// workers, the entities, and the most strays.
#[derive(Serialize)]
struct Sample(u64, f32, f32, u64, u64, u64, u64, u64);

#[derive(Serialize)]
struct Moment<'a> {
    dimensions: usize,
    counters: Counters,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    rank: usize,
    cells: &'a [CellSample],
    entities: (Option<[f64; 3]>, String),
    strays: (Option<[f64; 3]>, String),
}

fn part(rank: usize, frame: &Frame) -> Part<'_> {
    let positions =
        |positions: &SampledPositions| (positions.origin, BASE64_STANDARD.encode(&positions.bytes));
    Part {
        rank,
        cells: &frame.cells,
        entities: positions(&frame.entities),
        strays: positions(&frame.strays),
    }
}

/// Joins a replay_log with the other ranks' replay_logs of the same space.
fn space<'a>(replay_log: &'a ReplayLog, recordings: &'a [Recording]) -> Space<'a> {
    let mut replay_logs = vec![(recordings[0].info.rank, replay_log)];
    for other in recordings[1..].iter().filter(|_| replay_log.setting.on_ranks) {
        let same =
            other.replay_logs.iter().find(|other| other.shared_number == replay_log.shared_number);
        replay_logs.extend(same.map(|replay_log| (other.info.rank, replay_log)));
    }
    let moment = |&Frame { counters, .. }: &Frame| {
        let parts = replay_logs.iter().filter_map(|&(rank, replay_log)| {
            Some(part(
                rank,
                replay_log.frames().find(|frame| frame.counters.ticks == counters.ticks)?,
            ))
        });
        Moment { dimensions: replay_log.setting.dimensions, counters, parts: parts.collect() }
    };
    let curve = replay_log.intervals.iter().map(|interval| {
        let Counters { ticks, live, standby, initialising, entities, .. } = interval.last;
        let [mean, longest] =
            [interval.total / interval.count, interval.longest].map(|time| seconds(time) as f32);
        Sample(
            ticks - 1,
            mean,
            longest,
            live,
            standby,
            initialising,
            entities,
            interval.most_strays,
        )
    });
    let frames = replay_log.frames().map(moment).collect();
    Space { number: replay_log.number, setting: replay_log.setting, curve: curve.collect(), frames }
}

/// JSON with no `<`, which could end the script element or open a comment in it.
struct InsideScript;

impl Formatter for InsideScript {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, file: &mut W, text: &str) -> Result<()> {
        for (index, piece) in text.split('<').enumerate() {
            file.write_all(if index == 0 { b"" } else { br"\u003c" })?;
            file.write_all(piece.as_bytes())?;
        }
        Ok(())
    }
}

pub(super) fn write(recordings: &[Recording], file: &mut impl Write) -> Result<()> {
    let own = &recordings[0];
    let recorded = own.replay_logs.iter().filter(|replay_log| replay_log.frames().next().is_some());
    let page = Page {
        report: report::text(recordings),
        failure: own.info.failure.as_deref(),
        spaces: recorded.map(|replay_log| space(replay_log, recordings)).collect(),
    };
    file.write_all(OPENING.as_bytes())?;
    page.serialize(&mut serde_json::Serializer::with_formatter(&mut *file, InsideScript))?;
    file.write_all(CLOSING.as_bytes())
}
