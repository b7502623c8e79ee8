//! The files that an engine's records go to. Their moments are the numbers of revisions that have run.

use super::time::revision_at;
use crate::output::{
    BackgroundWriter, Emitted, Format, Input, RecordType, Series, Stamp, Table, check_record_types,
    path_beside, recording_path,
};
use crate::world::State;
use crate::{Error, Result, environment, host_io};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;

/// How far an engine had come when it stopped writing to a path.
#[derive(Clone, Copy)]
struct Pause {
    revision: u64,
    /// The files of any later types are not its own.
    types: usize,
}

#[derive(Default)]
pub(super) struct Recording {
    types: Vec<RecordType>,
    /// There is none while the engine is not being recorded.
    path: Option<PathBuf>,
    /// A recording that the environment has asked for gives way to the host's own, until it begins.
    is_from_environment: bool,
    /// It is started when it is first needed, since a restore may come before that.
    writer: Option<BackgroundWriter>,
    /// Each path that this engine has written to.
    own_paths: FxHashMap<PathBuf, Pause>,
    restored_at: Option<u64>,
    waiting: Emitted,
    /// The revisions that have gone to the writer, and those that have run.
    written: u64,
    collected: u64,
}

impl Recording {
    #[inline]
    pub fn types(&self) -> &[RecordType] {
        &self.types
    }

    /// The first type makes the engine heed `WORLDGATE_RECORD`.
    pub fn define(&mut self, world: &State, record_type: RecordType) -> Result<u32> {
        static ENGINES: AtomicUsize = AtomicUsize::new(0);
        let types = [&self.types[..], &[record_type]].concat();
        check_record_types(&types)?;
        if self.types.is_empty()
            && self.path.is_none()
            && let Some((path, _)) = environment::recording(&ENGINES)?
        {
            self.start(&path).map_err(|error| error.context(environment::RECORD))?;
            self.is_from_environment = true;
        }
        if let Some(path) = &self.path {
            // A type whose file cannot be opened is refused now, and not in the middle of a run.
            open_series(path, &types)?;
        }
        // A writer has one series for each type, so another must take over.
        self.stop_writer(world)?;
        self.types = types;
        Ok(self.types.len() as u32 - 1)
    }

    pub fn start(&mut self, path: &Path) -> Result {
        let gives_way = self.is_from_environment && self.writer.is_none();
        if let Some(path) = &self.path
            && !gives_way
        {
            let path = path.display();
            return Err(Error::wrong_state(format!(
                "the engine is being recorded in {path}: end that first"
            )));
        }
        let path = recording_path(path)?;
        open_series(&path, &self.types)?;
        (self.path, self.is_from_environment) = (Some(path), false);
        Ok(())
    }

    pub fn note_restore(&mut self, revisions: u64) {
        self.restored_at = Some(revisions);
        self.own_paths.clear();
        (self.written, self.collected) = (revisions, revisions);
    }

    /// Takes what the workers have emitted, now that this many revisions have run.
    pub fn collect<'a>(
        &mut self,
        world: &State,
        revisions: u64,
        mut emitted: impl Iterator<Item = &'a mut Emitted>,
    ) -> Result {
        self.collected = revisions;
        if self.path.is_none() {
            self.written = revisions;
            emitted.for_each(Emitted::clear);
            return Ok(());
        }
        emitted.try_for_each(|of_worker| self.waiting.absorb(of_worker))?;
        if self.writer.as_ref().is_none_or(|writer| writer.wants_logs(self.waiting.bytes())) {
            self.write(world)
        } else {
            Ok(())
        }
    }

    /// Gives the writer all that has been collected.
    pub fn write(&mut self, world: &State) -> Result {
        let Some(path) = self.path.as_ref().filter(|_| self.written < self.collected) else {
            return Ok(());
        };
        if self.writer.is_none() {
            let mut series = open_series(path, &self.types)?;
            series.iter_mut().try_for_each(Series::lock)?;
            let pause = self.own_paths.get(path);
            if let (None, Some(revision)) = (pause, self.restored_at) {
                series.iter().try_for_each(|series| series.check_no_gap(revision))?;
            }
            let paused_at = |number| pause.filter(|it| number < it.types).map(|it| it.revision);
            Series::keep_until(&mut series, |number| paused_at(number).or(self.restored_at))?;
            self.writer = Some(BackgroundWriter::start(world, series)?);
        }
        self.add_waiting()
    }

    fn add_waiting(&mut self) -> Result {
        let Some(writer) = self.writer.as_mut().filter(|_| self.written < self.collected) else {
            return Ok(());
        };
        let moments = std::mem::replace(&mut self.written, self.collected) + 1..=self.collected;
        for number in 0..self.types.len() {
            writer.add(
                number,
                moments.clone(),
                take_table(&mut self.waiting, &self.types, number)?,
            )?;
        }
        writer.end_moment();
        Ok(())
    }

    /// Waits until all that has been collected is on the disk.
    pub fn flush(&mut self, world: &State) -> Result {
        self.write(world)?;
        self.writer.as_ref().map_or(Ok(()), BackgroundWriter::flush)
    }

    fn stop_writer(&mut self, world: &State) -> Result {
        let flushed = self.flush(world);
        if let (Some(_), Some(path)) = (self.writer.take(), &self.path) {
            let pause = Pause { revision: self.written, types: self.types.len() };
            self.own_paths.insert(path.clone(), pause);
        }
        flushed
    }

    pub fn end(&mut self, world: &State) -> Result {
        let stopped = self.stop_writer(world);
        self.path = None;
        stopped
    }
}

fn open_series(path: &Path, types: &[RecordType]) -> Result<Vec<Series>> {
    let path_of =
        |it: &RecordType| path_beside(path, &["events", it.declaration().name()], Format::Parquet);
    let open = |(number, record_type)| {
        let like = take_table(&mut Emitted::default(), types, number)?;
        Series::open(path_of(record_type), Format::Parquet, &like)
    };
    types.iter().enumerate().map(open).collect()
}

/// Takes out the records of one type.
fn take_table(records: &mut Emitted, types: &[RecordType], number: usize) -> Result<Table> {
    let own = [("iteration", "i64"), ("sub_iteration", "i64"), ("agent", "u64")];
    let own = own.map(|(name, scalar)| Input::scalar(name, scalar));
    let values = |stamp: Stamp| {
        let revision = revision_at(stamp.time);
        [revision.iteration as u64, revision.sub_iteration as u64, stamp.emitter]
    };
    records.take_table((types, number), own, values)
}

impl Drop for Recording {
    fn drop(&mut self) {
        let ended = self
            .add_waiting()
            .and_then(|()| self.writer.as_ref().map_or(Ok(()), BackgroundWriter::flush));
        ended.unwrap_or_else(host_io::tell_user);
    }
}
