//! The replay: one page that holds its own data, style and script.

use super::film::{CellShot, Counters, Dots, Film, Frame, Setting};
use super::recording::Recording;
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
    setting: Setting,
    curve: Vec<Sample>,
    frames: Vec<Moment<'a>>,
}

/// The last tick of a stretch, its mean and longest seconds, the live, standby and initialising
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
    cells: &'a [CellShot],
    entities: (Option<[f64; 3]>, String),
    strays: (Option<[f64; 3]>, String),
}

fn part(rank: usize, frame: &Frame) -> Part<'_> {
    let dots = |dots: &Dots| (dots.origin, BASE64_STANDARD.encode(&dots.bytes));
    Part { rank, cells: &frame.cells, entities: dots(&frame.entities), strays: dots(&frame.strays) }
}

/// Joins a film with the other ranks' films of the same space.
fn space<'a>(film: &'a Film, recordings: &'a [Recording]) -> Space<'a> {
    let mut films = vec![(recordings[0].facts.rank, film)];
    for other in recordings[1..].iter().filter(|_| film.setting.on_ranks) {
        let same = other.films.iter().find(|other| other.shared_number == film.shared_number);
        films.extend(same.map(|film| (other.facts.rank, film)));
    }
    let moment = |&Frame { counters, .. }: &Frame| {
        let parts = films.iter().filter_map(|&(rank, film)| {
            Some(part(rank, film.frames().find(|frame| frame.counters.ticks == counters.ticks)?))
        });
        Moment { dimensions: film.setting.dimensions, counters, parts: parts.collect() }
    };
    let curve = film.stretches.iter().map(|stretch| {
        let Counters { ticks, live, standby, initialising, entities, .. } = stretch.last;
        let [mean, longest] =
            [stretch.total / stretch.count, stretch.longest].map(|time| seconds(time) as f32);
        Sample(ticks - 1, mean, longest, live, standby, initialising, entities, stretch.most_strays)
    });
    let frames = film.frames().map(moment).collect();
    Space { number: film.number, setting: film.setting, curve: curve.collect(), frames }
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
    let filmed = own.films.iter().filter(|film| film.frames().next().is_some());
    let page = Page {
        report: report::text(recordings),
        failure: own.facts.failure.as_deref(),
        spaces: filmed.map(|film| space(film, recordings)).collect(),
    };
    file.write_all(OPENING.as_bytes())?;
    page.serialize(&mut serde_json::Serializer::with_formatter(&mut *file, InsideScript))?;
    file.write_all(CLOSING.as_bytes())
}
