//! The files of a space's recording, which only rank 0 has.
//!
//! A *frame* is the state of the entities, the links and the grid at one tick. Each of those has a
//! series of its own. So have the totals and each type of record, which are *logs* of every tick.

use super::contents::Contents;
use super::other_tables::take_records;
use super::selection::{Selection, Subject};
use super::total_tables::TotalRows;
use crate::Result;
use crate::cells::effects::Totals;
use crate::cells::grid::Lattice;
use crate::cells::model::Definition;
use crate::output::{
    BackgroundWriter, Emitted, Format, Series, Table, VtkGeometry, VtkLattice, is_vtk_path,
    path_beside, recording_path,
};
use crate::world::State;
use std::path::{Path, PathBuf};

/// Whose the parts are that the folders hold when a recording begins.
#[derive(Clone, Copy)]
pub(super) enum EarlierParts {
    OfAnotherRun,
    /// This space has written them, and ended that recording at this tick.
    PausedAt(u64),
    /// They may be of the run that saved the checkpoint of this tick.
    ResumedAt(u64),
}

pub(super) struct RecordingFiles {
    path: PathBuf,
    /// They wait here until the recording begins, and the writer takes them.
    series: Vec<Series>,
    writer: Option<BackgroundWriter>,
    /// The number of the totals' series. Those of the records follow it.
    first_log: usize,
    totals: TotalRows,
    records: Emitted,
    /// The first and the last tick of what the logs hold.
    logged: Option<(u64, u64)>,
}

impl RecordingFiles {
    /// Makes the folders, and changes no part in those that exist. `frame` is what a frame has.
    pub fn open(path: &Path, definition: &Definition, frame: Vec<Selection>) -> Result<Self> {
        let empty = frame.iter().map(|selection| Contents::empty_table(definition, selection));
        let empty = empty.collect::<Result<Vec<_>>>()?;
        let (path, schema) = (recording_path(path)?, definition.schema());
        let format =
            |geometry| if is_vtk_path(&path) { Format::Vtk(geometry) } else { Format::Parquet };
        let beside = |words: &[&str], format: Format, like: &Table| {
            Series::open(path_beside(&path, words, format), format, like)
        };
        let of_frame = |(selection, like): (&Selection, &Table)| match &selection.subject {
            Subject::Links(name) => beside(&["links", name], Format::Parquet, like),
            Subject::Sites => {
                beside(&["grid"], format(VtkGeometry::Sites(lattice_of(definition))), like)
            }
            _ => {
                let have_positions = !schema.has_no_positions;
                Series::open(path.clone(), format(VtkGeometry::Points { have_positions }), like)
            }
        };
        let mut series = frame.iter().zip(&empty).map(of_frame).collect::<Result<Vec<_>>>()?;
        let first_log = series.len();
        let (mut totals, mut records) = (TotalRows::default(), Emitted::default());
        series.push(beside(&["totals"], Format::Parquet, &totals.take_table(&[])?)?);
        for (number, record_type) in schema.record_types.iter().enumerate() {
            let like = take_records(&mut records, schema, number)?;
            series.push(beside(
                &["records", record_type.declaration().name()],
                Format::Parquet,
                &like,
            )?);
        }
        Ok(Self { path, series, writer: None, first_log, totals, records, logged: None })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes what an earlier run has left, and starts the writer at the tick `now`. A recording
    /// that goes on from a pause or a checkpoint keeps the frames up to there. It gives the tick of
    /// the last frame that is kept.
    pub fn begin(&mut self, world: &State, earlier: EarlierParts, now: u64) -> Result<Option<u64>> {
        self.series.iter_mut().try_for_each(Series::lock)?;
        // A recording that began at the very tick where this one does has nothing to go on from.
        let first_frame = self.series[0].parts().first().map(|part| *part.start());
        let began_before = |tick| first_frame.is_some_and(|first| first < tick);
        let kept = match earlier {
            EarlierParts::OfAnotherRun => None,
            EarlierParts::PausedAt(tick) => began_before(now).then_some(tick),
            EarlierParts::ResumedAt(tick) => {
                self.series[self.first_log].check_no_gap(tick)?;
                began_before(tick).then_some(tick)
            }
        };
        Series::keep_until(&mut self.series, |_| kept)?;
        let last_frame = self.series[0].parts().last().map(|part| *part.end());
        self.writer = Some(BackgroundWriter::start(world, std::mem::take(&mut self.series))?);
        Ok(last_frame)
    }

    /// Adds a piece of a frame. `subject` is its place among the subjects of the space.
    pub fn add_to_frame(&self, subject: usize, tick: u64, piece: Table) -> Result {
        self.writer().add(subject, tick..=tick, piece.at_tick(tick)?)
    }

    /// Takes back the pieces of a frame that cannot be completed.
    pub fn abandon_frame(&self) {
        self.writer().abandon_moment();
    }

    pub fn log_records(&mut self, record_type: usize, bytes: &[u8]) -> Result {
        self.records.append(record_type, bytes)
    }

    /// Ends the logs of a tick.
    pub fn log_totals(&mut self, definition: &Definition, tick: u64, totals: &Totals) -> Result {
        self.totals.add(tick, totals.all(), definition.schema().total_names.len())?;
        self.logged = Some((self.logged.map_or(tick, |(first, _)| first), tick));
        let is_due = self.writer().wants_logs(self.totals.bytes() + self.records.bytes());
        if is_due { self.end_moment(definition) } else { Ok(()) }
    }

    /// Gives the writer the logs. It comes before a frame or after one, and not between its pieces.
    pub fn end_moment(&mut self, definition: &Definition) -> Result {
        let (Some(writer), schema) = (&mut self.writer, definition.schema()) else { return Ok(()) };
        if let Some((first, last)) = self.logged.take() {
            writer.add(
                self.first_log,
                first..=last,
                self.totals.take_table(&schema.total_names)?,
            )?;
            for number in 0..schema.record_types.len() {
                let table = take_records(&mut self.records, schema, number)?;
                writer.add(self.first_log + 1 + number, first..=last, table)?;
            }
        }
        writer.end_moment();
        Ok(())
    }

    /// Waits until all that has been recorded is on the disk.
    pub fn flush(&mut self, definition: &Definition) -> Result {
        self.end_moment(definition)?;
        self.writer.as_ref().map_or(Ok(()), BackgroundWriter::flush)
    }

    fn writer(&self) -> &BackgroundWriter {
        self.writer.as_ref().expect("the recording has begun")
    }
}

fn lattice_of(definition: &Definition) -> VtkLattice {
    let grid = definition.schema().grid.as_ref().expect("only a space with a grid has sites");
    let (size, dimensions) =
        (Lattice::new(grid, *definition.geometry()).sites().size(), definition.params().dimensions);
    let origin =
        std::array::from_fn(|axis| if axis < dimensions { grid.origin[axis] } else { 0.0 });
    VtkLattice { dimensions, size, origin, spacing: grid.spacing }
}
