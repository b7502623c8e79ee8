//! The replay: one page that holds its own data, style and script.

use super::recording::Recording;
use super::replay_log::{
    CellSample, Counters, Frame, ReplayLog, SampledPositions, SpaceInfo, TickInterval,
};
use super::report;
use super::time::seconds;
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

/// The data of the page, with the names by which its script knows them.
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
    curve: Vec<CurvePoint>,
    frames: Vec<Moment<'a>>,
}

/// A point of the curve: the last tick of an interval, its mean and longest seconds, the live, standby and initialising
/// workers, the entities, and the most strays.
#[derive(Serialize)]
struct CurvePoint(u64, f32, f32, u64, u64, u64, u64, u64);

/// A frame of the whole space.
#[derive(Serialize)]
struct Moment<'a> {
    dimensions: usize,
    counters: Counters,
    parts: Vec<Part<'a>>,
}

/// One rank's part of a frame. Positions are an origin, and their records in Base64.
#[derive(Serialize)]
struct Part<'a> {
    rank: usize,
    cells: &'a [CellSample],
    entities: (Option<[f64; 3]>, String),
    strays: (Option<[f64; 3]>, String),
}

fn part(rank: usize, frame: &Frame) -> Part<'_> {
    let encode =
        |sample: &SampledPositions| (sample.origin(), BASE64_STANDARD.encode(sample.bytes()));
    let entities = encode(&frame.entities);
    let strays = encode(&frame.strays);
    Part { rank, cells: &frame.cells, entities, strays }
}

fn curve_point(interval: &TickInterval) -> CurvePoint {
    let Counters { ticks, live, standby, initialising, entities, .. } = interval.last;
    let mean = seconds(interval.ticks.mean()) as f32;
    let longest = seconds(interval.ticks.longest) as f32;
    let strays = interval.most_strays;
    CurvePoint(ticks - 1, mean, longest, live, standby, initialising, entities, strays)
}

/// Joins a log of the first recording with the other ranks' logs of the same space.
fn space<'a>(own: &'a ReplayLog, recordings: &'a [Recording]) -> Space<'a> {
    let mut logs = vec![(recordings[0].info.rank, own)];
    for other in &recordings[1..] {
        if let Some(log) = other.replay_logs.iter().find(|log| own.is_of_same_space(log)) {
            logs.push((other.info.rank, log));
        }
    }
    let moment = |&Frame { counters, .. }: &Frame| {
        let parts = logs.iter().filter_map(|&(rank, log)| {
            let frame = log.frames().find(|frame| frame.counters.ticks == counters.ticks)?;
            Some(part(rank, frame))
        });
        Moment { dimensions: own.space().dimensions, counters, parts: parts.collect() }
    };
    Space {
        number: own.number(),
        setting: own.space(),
        curve: own.intervals().iter().map(curve_point).collect(),
        frames: own.frames().map(moment).collect(),
    }
}

/// Writes JSON with no `<`, which could end the script element or open a comment in it.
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
    let recorded = own.replay_logs.iter().filter(|log| log.frames().next().is_some());
    let page = Page {
        report: report::text(recordings),
        failure: own.info.failure.as_deref(),
        spaces: recorded.map(|log| space(log, recordings)).collect(),
    };
    file.write_all(OPENING.as_bytes())?;
    page.serialize(&mut serde_json::Serializer::with_formatter(&mut *file, InsideScript))?;
    file.write_all(CLOSING.as_bytes())
}
