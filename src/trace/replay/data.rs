//! The data of the page, with the names by which `data.js` knows them.

use crate::trace::capture::Capture;
use crate::trace::curve::{CurveInterval, TickRecord};
use crate::trace::entity_sample::Selection;
use crate::trace::frame::{CellSample, Frame, SpaceInfo};
use crate::trace::picture::Picture;
use crate::trace::replay_log::{Firsts, ReplayLog};
use crate::trace::report;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Page<'a> {
    report: String,
    failure: Option<&'a str>,
    spaces: Vec<Space<'a>>,
}

#[derive(Serialize)]
struct Space<'a> {
    number: usize,
    setting: &'a SpaceInfo,
    curve: &'a [CurveInterval],
    totals: &'a [usize],
    omits_totals: bool,
    firsts: Firsts,
    frames: Vec<WholeFrame<'a>>,
}

/// A frame of the whole space.
#[derive(Serialize)]
struct WholeFrame<'a> {
    #[serde(flatten)]
    tick: &'a TickRecord,
    /// How many entities each kind has.
    kinds: Vec<usize>,
    strays: usize,
    parts: Vec<Part<'a>>,
}

/// One rank's part of a frame.
#[derive(Serialize)]
struct Part<'a> {
    rank: usize,
    cells: &'a [CellSample],
    /// For each kind that has any: its number, the origin, and the records in Base64.
    entities: Vec<(usize, [f64; 3], String)>,
    /// For each plane and layer: the first pixel, the scale, and the codes in Base64.
    pictures: Vec<Vec<(usize, [f64; 2], String)>>,
}

impl<'a> Page<'a> {
    pub fn new(captures: &'a [Capture]) -> Self {
        let own = &captures[0];
        let recorded = own.replay_logs.iter().filter(|log| log.frames().next().is_some());
        Self {
            report: report::text(captures),
            failure: own.info.failure.as_deref(),
            spaces: recorded.map(|log| space(log, captures)).collect(),
        }
    }
}

/// Joins a log of the first capture with the other ranks' logs of the same space.
fn space<'a>(own: &'a ReplayLog, captures: &'a [Capture]) -> Space<'a> {
    let mut logs = vec![(captures[0].info.rank, own)];
    for other in &captures[1..] {
        if let Some(log) = other.replay_logs.iter().find(|log| own.is_of_same_space(log)) {
            logs.push((other.info.rank, log));
        }
    }
    Space {
        number: own.number(),
        setting: own.space(),
        curve: own.curve().intervals(),
        totals: own.curve().totals(),
        omits_totals: own.curve().omits_totals(),
        firsts: own.firsts(),
        frames: own.frames().map(|(tick, _)| whole_frame(tick, &logs)).collect(),
    }
}

fn whole_frame<'a>(tick: &'a TickRecord, logs: &[(usize, &'a ReplayLog)]) -> WholeFrame<'a> {
    let frames = Vec::from_iter(logs.iter().filter_map(|&(rank, log)| {
        let (_, frame) = log.frames().find(|(it, _)| it.counters.ticks == tick.counters.ticks)?;
        Some((rank, frame))
    }));
    let mut kinds = vec![0; frames[0].1.entities.len()];
    let mut selections = vec![Selection::ALL; kinds.len()];
    for (_, frame) in &frames {
        for ((count, selection), sample) in
            kinds.iter_mut().zip(&mut selections).zip(&frame.entities)
        {
            *count += sample.count();
            *selection = selection.common(sample.selection());
        }
    }
    let strays = frames.iter().map(|(_, frame)| frame.strays).sum();
    let parts = frames.iter().map(|&(rank, frame)| part(rank, frame, &selections)).collect();
    WholeFrame { tick, kinds, strays, parts }
}

fn part<'a>(rank: usize, frame: &'a Frame, selections: &[Selection]) -> Part<'a> {
    let samples = frame.entities.iter().zip(selections).enumerate();
    let entities = samples.filter_map(|(kind, (sample, &selection))| {
        Some((kind, sample.origin()?, BASE64_STANDARD.encode(sample.records_within(selection))))
    });
    let picture = |it: &Picture| (it.first(), it.scale(), BASE64_STANDARD.encode(it.codes()));
    let pictures = frame.pictures.iter().map(|layers| layers.iter().map(picture).collect());
    Part { rank, cells: &frame.cells, entities: entities.collect(), pictures: pictures.collect() }
}
