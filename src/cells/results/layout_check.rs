//! Runs a model in several layouts, and finds where their results first differ.
//!
//! The first run keeps the tables of every tick. Each later one compares its own with those. The
//! user's code makes its spaces as it always does, and they find the check in a thread-local.

use super::contents::{Contents, subjects_of};
use super::selection::Subject;
use crate::cells::effects::Totals;
use crate::cells::model::{Flags, OctreeParams};
use crate::cells::octree::CellInfo;
use crate::cells::simd::SimdLevel;
use crate::cluster::Communicator;
use crate::error::require;
use crate::output::{Emitted, Input, Table, first_difference};
use crate::sync::Monitor;
use crate::{Error, ErrorKind, Result};
use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

/// The most memory that the tables of the first run may take.
const MOST_BYTES: usize = 2 << 30;

/// The pieces of the layouts with small cells, and of the one with tiny cells.
const SMALL: usize = 40;
const TINY: usize = 1000;

#[derive(Clone, Copy, Default)]
struct Layout {
    threads: usize,
    /// Cells split at the greatest load of the whole space, divided by this. With 0 they never do.
    /// A grid is cut into as many tiles.
    pieces: usize,
    has_narrow_vectors: bool,
}

/// Cells of other sizes give entities other rows, and tick them in another order. On a lattice they
/// tend to have even counts, which would hide a loop's remainder. So the last cells are tiny.
const LAYOUTS: [Layout; 6] = [
    Layout { threads: 1, pieces: 0, has_narrow_vectors: false },
    Layout { threads: 1, pieces: 0, has_narrow_vectors: false },
    Layout { threads: 1, pieces: SMALL, has_narrow_vectors: false },
    Layout { threads: 2, pieces: 5, has_narrow_vectors: true },
    Layout { threads: 3, pieces: 17, has_narrow_vectors: false },
    Layout { threads: 1, pieces: TINY, has_narrow_vectors: false },
];

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { threads, pieces, has_narrow_vectors } = *self;
        write!(formatter, "on {threads} thread{}", if threads == 1 { "" } else { "s" })?;
        match pieces {
            0 => write!(formatter, " with cells that never split")?,
            TINY => write!(formatter, " with tiny cells")?,
            _ => write!(formatter, " with cells that split at 1/{pieces} of the load")?,
        }
        formatter.write_str(if has_narrow_vectors { " and the narrowest vectors" } else { "" })
    }
}

/// How the entities of a space lie in its cells.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spread {
    load: f64,
    entities: usize,
    occupied_cells: usize,
    /// Whether several entities share a cell that has come from a split, and can split again.
    can_part: bool,
}

impl Spread {
    /// Each cell comes with its number of entities and its load.
    pub fn of(cells: impl Iterator<Item = (CellInfo, usize, f64)>, max_depth: u32) -> Self {
        cells.fold(Self::default(), |spread, (info, entities, load)| Self {
            load: spread.load + load,
            entities: spread.entities + entities,
            occupied_cells: spread.occupied_cells + usize::from(entities > 0),
            can_part: spread.can_part
                || (entities > 1 && (1..max_depth.into()).contains(&info.depth)),
        })
    }
}

/// The state of a space before its first tick, or after any tick.
struct Frame {
    ticks: u64,
    /// Each comes with the words that tell it from the others in a message.
    tables: Vec<(String, Table)>,
    spread: Spread,
    totals: Totals,
    /// It also covers objects and the outcomes of claims. There is none if objects cannot be saved.
    hash: Option<u64>,
}

#[derive(Default)]
struct FirstRun {
    frames: Vec<Frame>,
    greatest_load: f64,
    most_entities: usize,
    /// Whether a later run has had entities in different cells that this one had together.
    was_parted: bool,
    /// Whether more ticks would have led to that, by the last frame of the latest run.
    can_part: bool,
}

impl FirstRun {
    /// The load above which a later run splits a cell, to cut the space into some pieces.
    fn split_at(&self, pieces: usize) -> f64 {
        if pieces == 0 || self.greatest_load == 0.0 {
            return f64::MAX;
        }
        // With more pieces than entities, the cell of each would split down to the greatest depth.
        self.greatest_load / pieces.min(self.most_entities.max(SMALL)) as f64
    }
}

#[derive(Default)]
struct Check {
    /// The number of the layout that is running.
    run: usize,
    /// One for each space, in the order in which they were made.
    first_runs: Vec<FirstRun>,
    bytes: usize,
    /// How many frames each space of this run has had.
    frames_so_far: Vec<usize>,
    /// Whether a space of this run is on a World that has the layout's number of threads.
    has_used_threads: bool,
    difference: Option<String>,
}

thread_local!(static RUNNING: RefCell<Option<Arc<Monitor<Check>>>> = const { RefCell::new(None) });

/// Tests whether a model gives the same results in any layout. It calls `run` several times, with a
/// number of threads. Each call must make a World with that many, make its spaces on this thread,
/// and run them. Their thresholds and vectors are set for it.
///
/// The error, which is of the kind [`ErrorKind::CheckFailed`], names the first tick, field and id
/// that differ.
pub fn check_layouts(mut run: impl FnMut(usize) -> Result) -> Result {
    let check = Arc::<Monitor<Check>>::default();
    let outer = RUNNING.replace(Some(Arc::clone(&check)));
    let _restore = scopeguard::guard(outer, |outer| RUNNING.set(outer));
    for (number, layout) in LAYOUTS.iter().enumerate() {
        check.with(|check| (check.run, check.frames_so_far) = (number, Vec::new()));
        let outcome = run(layout.threads);
        // A difference may well be what has made the run fail.
        check.with(|check| check.conclude(outcome))?;
    }
    require!(
        check.with(|check| check.first_runs.iter().all(|it| it.was_parted || !it.can_part)),
        "the run is too short for a check of layouts: cells split once in a tick, and none had yet \
         become small enough to part its entities"
    );
    Ok(())
}

impl Check {
    fn conclude(&mut self, outcome: Result) -> Result {
        let expected = Vec::from_iter(self.first_runs.iter().map(|it| it.frames.len()));
        if outcome.is_ok() && self.frames_so_far != expected {
            let ticks = |frames: &[usize]| {
                format!("{:?}", Vec::from_iter(frames.iter().map(|it| it.saturating_sub(1))))
            };
            self.note(
                "the number of ticks of each space",
                [ticks(&expected), ticks(&self.frames_so_far)],
            );
        }
        if let Some(difference) = self.difference.take() {
            return Err(Error::new(ErrorKind::CheckFailed, difference));
        }
        outcome?;
        require!(
            expected.iter().any(|&frames| frames > 0),
            "no space has ticked, so nothing was checked"
        );
        require!(
            std::mem::take(&mut self.has_used_threads),
            "a check of layouts has asked for a run {}, but no space was on a World with that many \
             threads: use the World or the number of threads that the check gives",
            LAYOUTS[self.run]
        );
        Ok(())
    }

    fn note(&mut self, what: &str, [first, now]: [String; 2]) {
        let layout = LAYOUTS[self.run];
        self.difference.get_or_insert(match self.run {
            1 => format!(
                "the model differs from run to run: {what} is {first} in one, and {now} in the next"
            ),
            _ => format!(
                "the model depends on its layout: {what} is {first} {}, and {now} {layout}",
                LAYOUTS[0]
            ),
        });
    }

    fn add(&mut self, space: usize, frame: Frame) -> Result {
        let number = self.frames_so_far[space];
        self.frames_so_far[space] += 1;
        if self.run == 0 {
            self.bytes += frame.tables.iter().map(|(_, table)| table.bytes()).sum::<usize>();
            require!(
                self.bytes <= MOST_BYTES,
                "a check of layouts keeps every tick, and those take over 2 GiB: give it fewer"
            );
            let first_run = &mut self.first_runs[space];
            first_run.greatest_load = first_run.greatest_load.max(frame.spread.load);
            first_run.most_entities = first_run.most_entities.max(frame.spread.entities);
            first_run.frames.push(frame);
            return Ok(());
        }
        let Some(first_run) = self.first_runs.get_mut(space) else { return Ok(()) };
        let Some(first) = first_run.frames.get(number) else { return Ok(()) };
        first_run.was_parted |= frame.spread.occupied_cells > first.spread.occupied_cells;
        first_run.can_part = frame.spread.can_part;
        if let Some((what, values)) = first.difference_from(&frame) {
            let of_space = if self.first_runs.len() > 1 {
                format!(" of space {}", space + 1)
            } else {
                String::new()
            };
            let ticks = if frame.ticks == 1 { "tick" } else { "ticks" };
            self.note(&format!("after {} {ticks}{of_space}, {what}", frame.ticks), values);
        }
        Ok(())
    }
}

impl Frame {
    fn difference_from(&self, other: &Self) -> Option<(String, [String; 2])> {
        for ((among, own), (_, others)) in self.tables.iter().zip(&other.tables) {
            if let Some((what, values)) = first_difference(own, others) {
                return Some((format!("{among}{what}"), values));
            }
        }
        let totals = |number| {
            [self, other].map(|it| format!("{:?}", it.totals.get(number).unwrap_or_default()))
        };
        let mut numbers = 0..self.totals.all().len().max(other.totals.all().len());
        if let Some(number) =
            numbers.find(|&number| matches!(totals(number), [own, others] if own != others))
        {
            return Some((format!("total {number}"), totals(number)));
        }
        let hashes = [self, other].map(|it| format!("{:x}", it.hash.unwrap_or(0)));
        (self.hash != other.hash)
            .then(|| ("the hash of the objects and of the claims' outcomes".into(), hashes))
    }
}

/// A space's part in the check that was running when it was made.
pub(crate) struct CheckedSpace {
    check: Arc<Monitor<Check>>,
    /// The number of the layout, and of the space in it.
    run: usize,
    space: usize,
}

impl CheckedSpace {
    /// If this thread is running a check, it changes the settings of a new space to suit that.
    /// `threads` are those of the space's World.
    pub fn join(params: &mut OctreeParams, threads: usize) -> Option<Self> {
        let check = RUNNING.with_borrow(Clone::clone)?;
        let (run, space, split_at) = check.with(|check| {
            let layout = LAYOUTS[check.run];
            check.has_used_threads |= threads == layout.threads;
            check.frames_so_far.push(0);
            if check.run == 0 {
                check.first_runs.push(FirstRun::default());
            }
            let space = check.frames_so_far.len() - 1;
            let first_run = check.first_runs.get(space);
            (check.run, space, first_run.map_or(f64::MAX, |it| it.split_at(layout.pieces)))
        });
        (params.split_at, params.merge_at) = (split_at, split_at / 4.0);
        // Changes then come at once, and so also in a short run.
        params.flags |= Flags::DISABLE_ASYNC_CELLS;
        if LAYOUTS[run].has_narrow_vectors {
            params.simd = SimdLevel::Baseline;
        }
        Some(Self { check, run, space })
    }

    pub fn has_frames(&self) -> bool {
        self.check.with(|check| check.run != self.run || check.frames_so_far[self.space] > 0)
    }

    /// Into how many pieces this run's layout cuts a space.
    pub fn pieces(&self) -> usize {
        LAYOUTS[self.run].pieces
    }

    /// `records` are those of the tick that has just ended.
    pub fn add_frame(
        &self,
        contents: &mut Contents,
        (totals, records): (&Totals, &Emitted),
        hash: Option<u64>,
        spread: Spread,
    ) -> Result {
        let mut tables = Vec::new();
        for subject in subjects_of(contents.definition()) {
            let among = match &subject {
                Subject::Links(name) => format!("among the links {name:?}, "),
                _ => String::new(),
            };
            tables.push((among, contents.table(&subject.into(), &mut Communicator::default())?));
        }
        let (types, mut records) = (&contents.definition().schema().record_types, records.clone());
        for (number, record_type) in types.iter().enumerate() {
            let among = format!("among the records {:?}, ", record_type.declaration().name());
            let own = [Input::scalar("id", "u64")];
            tables.push((among, records.take_table((types, number), own, |it| [it.emitter])?));
        }
        let frame = Frame { ticks: contents.ticks(), tables, spread, totals: totals.clone(), hash };
        // A space that has outlived its run takes no more part.
        self.check.with(
            |check| {
                if check.run == self.run { check.add(self.space, frame) } else { Ok(()) }
            },
        )
    }
}
