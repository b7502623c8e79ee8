//! What goes into a space's recording, and when. All ranks make the same calls.

use super::contents::{Contents, subjects_of};
use super::recording_files::{EarlierParts, RecordingFiles};
use super::selection::{Selection, Subject};
use crate::cells::effects::Totals;
use crate::cells::model::Definition;
use crate::cluster::Communicator;
use crate::error::require;
use crate::output::Emitted;
use crate::world::State;
use crate::{Error, Result, environment};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;

/// What a recording has of the entities, the links and the grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordOptions {
    /// It has the ticks that are multiples of this, and also its first and its last.
    pub every: u64,
    /// The names of the entities' fields to have. `None` stands for all.
    pub fields: Option<Vec<String>>,
}

impl Default for RecordOptions {
    fn default() -> Self {
        Self { every: 10, fields: None }
    }
}

impl RecordOptions {
    /// The tables that make up a frame.
    fn frame(&self, definition: &Definition) -> Vec<Selection> {
        let select = |subject| {
            let fields = self.fields.clone().filter(|_| subject == Subject::Entities);
            Selection { subject, fields }
        };
        subjects_of(definition).into_iter().map(select).collect()
    }
}

/// All that decides what the ranks do for a recording. It is the same on all of them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Schedule {
    options: RecordOptions,
    /// It begins with its first tick, or when the host ends it, since a restore may come before that.
    has_begun: bool,
    last_frame: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Recording {
    /// There is none while the space is not being recorded.
    schedule: Option<Schedule>,
    files: Option<Box<RecordingFiles>>,
    /// A recording that the environment has asked for gives way to the host's own, until it begins.
    is_from_environment: bool,
    /// The tick of the checkpoint that the space was restored from.
    restored_at: Option<u64>,
    /// Each path that this space has recorded in, with the tick at which it last ended that.
    ended: FxHashMap<PathBuf, u64>,
}

impl Recording {
    /// What `WORLDGATE_RECORD` asks for on rank 0. The other ranks learn it when they meet.
    pub fn from_environment(definition: &Definition, rank: usize) -> Result<Self> {
        static SPACES: AtomicUsize = AtomicUsize::new(0);
        let mut recording = Self::default();
        if rank == 0
            && let Some((path, every)) = environment::recording(&SPACES)?
        {
            let mut options = RecordOptions::default();
            options.every = every.unwrap_or(options.every);
            let opened = recording.open(definition, &path, options);
            recording.schedule = Some(opened.map_err(|error| error.context(environment::RECORD))?);
            recording.is_from_environment = true;
        }
        Ok(recording)
    }

    #[inline]
    pub fn schedule(&self) -> Option<&Schedule> {
        self.schedule.as_ref()
    }

    /// Takes on the schedule of rank 0.
    pub fn follow(&mut self, schedule: Option<Schedule>) {
        self.schedule = schedule;
    }

    pub fn note_restore(&mut self, tick: u64) {
        self.restored_at = Some(tick);
    }

    /// Only the arguments of rank 0 count. The inner error is a refusal, which all ranks get.
    pub fn start(
        &mut self,
        definition: &Definition,
        arguments: Result<(&Path, RecordOptions)>,
        communicator: &mut Communicator,
    ) -> Result<Result> {
        let opened = (communicator.rank() == 0).then(|| {
            let (path, options) = arguments?;
            self.open(definition, path, options)
        });
        let schedules = communicator.agree("starting a recording", opened.transpose())?;
        Ok(schedules.map(|mut all| self.schedule = all.swap_remove(0)))
    }

    fn open(
        &mut self,
        definition: &Definition,
        path: &Path,
        options: RecordOptions,
    ) -> Result<Schedule> {
        let every = options.every as i64;
        require!(every > 0, "a recording cannot have every {every} ticks: it must be at least 1");
        if let Some(files) =
            self.files.as_ref().filter(|_| self.has_begun() || !self.is_from_environment)
        {
            let path = files.path().display();
            return Err(Error::wrong_state(format!(
                "the space is being recorded in {path}: end that first"
            )));
        }
        self.files =
            Some(Box::new(RecordingFiles::open(path, definition, options.frame(definition))?));
        self.is_from_environment = false;
        Ok(Schedule { options, has_begun: false, last_frame: None })
    }

    #[inline]
    pub fn has_begun(&self) -> bool {
        self.schedule.as_ref().is_some_and(|schedule| schedule.has_begun)
    }

    /// Begins a recording that has been started, with a frame of the state before its first tick.
    pub fn begin(
        &mut self,
        world: &State,
        contents: &mut Contents,
        communicator: &mut Communicator,
    ) -> Result {
        let Some(schedule) = self.schedule.as_mut().filter(|it| !it.has_begun) else {
            return Ok(());
        };
        let begun = self.files.as_mut().map(|files| {
            let earlier = match (self.ended.get(files.path()), self.restored_at) {
                (Some(&tick), _) => EarlierParts::PausedAt(tick),
                (None, Some(tick)) => EarlierParts::ResumedAt(tick),
                (None, None) => EarlierParts::OfAnotherRun,
            };
            files.begin(world, earlier, contents.ticks())
        });
        let all = communicator.agree("beginning a recording", begun.transpose());
        let last_frame = match all.and_then(|all| all) {
            Ok(all) => all[0].flatten(),
            Err(error) => {
                (self.schedule, self.files) = (None, None);
                return Err(error);
            }
        };
        (schedule.has_begun, schedule.last_frame) = (true, last_frame);
        if last_frame.is_none() {
            return self.add_frame(contents, communicator);
        }
        if !contents.ticks().is_multiple_of(schedule.options.every) {
            return Ok(());
        }
        self.add_frame(contents, communicator)?;
        // The part must end with this frame, or a second resume from this tick would refuse it.
        self.files.as_mut().map_or(Ok(()), |files| files.flush(contents.definition()))
    }

    /// Takes the `records` that this rank has emitted in the tick that has just ended.
    pub fn add_tick(
        &mut self,
        contents: &mut Contents,
        (totals, records): (&Totals, &mut Emitted),
        communicator: &mut Communicator,
    ) -> Result {
        let Some(Schedule { options: RecordOptions { every, .. }, .. }) = self.schedule else {
            return Ok(());
        };
        for number in 0..contents.definition().schema().record_types.len() {
            for (_, bytes) in
                communicator.exchange("sending records", vec![(0, records.take(number))])?
            {
                self.files.as_mut().map_or(Ok(()), |files| files.log_records(number, &bytes))?;
            }
        }
        if let Some(files) = &mut self.files {
            files.log_totals(contents.definition(), contents.ticks(), totals)?;
        }
        if contents.ticks().is_multiple_of(every) {
            self.add_frame(contents, communicator)
        } else {
            Ok(())
        }
    }

    /// Adds the state as it is, unless its tick has a frame.
    fn add_frame(&mut self, contents: &mut Contents, communicator: &mut Communicator) -> Result {
        let (tick, definition) = (contents.ticks(), contents.definition());
        let Some(schedule) = self.schedule.as_mut().filter(|it| it.last_frame != Some(tick)) else {
            return Ok(());
        };
        schedule.last_frame = Some(tick);
        let files = self.files.as_deref();
        for (number, selection) in schedule.options.frame(definition).iter().enumerate() {
            let mut take =
                |piece| files.map_or(Ok(()), |files| files.add_to_frame(number, tick, piece));
            let streamed = contents.stream((selection, &["tick"]), communicator, &mut take);
            streamed.inspect_err(|_| files.into_iter().for_each(RecordingFiles::abandon_frame))?;
        }
        self.files.as_mut().map_or(Ok(()), |files| files.end_moment(definition))
    }

    /// Waits until all that has been recorded is on the disk. All ranks get the inner error.
    pub fn flush(
        &mut self,
        definition: &Definition,
        communicator: &mut Communicator,
    ) -> Result<Result> {
        if !self.has_begun() {
            return Ok(Ok(()));
        }
        let flushed = self.files.as_mut().map_or(Ok(()), |files| files.flush(definition));
        Ok(communicator.agree("having flushed a recording", flushed)?.map(drop))
    }

    /// Adds the last frame, and closes the files.
    pub fn end(
        &mut self,
        world: &State,
        contents: &mut Contents,
        communicator: &mut Communicator,
    ) -> Result {
        let ended = self
            .begin(world, contents, communicator)
            .and_then(|()| self.add_frame(contents, communicator))
            .and_then(|()| self.flush(contents.definition(), communicator)?);
        self.schedule = None;
        self.ended
            .extend(self.files.take().map(|files| (files.path().to_owned(), contents.ticks())));
        ended
    }

    /// Closes the files with the ticks that are in them. It involves no other rank.
    pub fn break_off(&mut self, definition: &Definition) -> Result {
        self.schedule = None;
        self.files.take().map_or(Ok(()), |mut files| files.flush(definition))
    }
}
