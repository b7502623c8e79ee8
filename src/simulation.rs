//! Saves and restores everything that runs on one World, as one checkpoint.
//!
//! On several ranks, whatever one rank refuses all must refuse, or the others would wait for it.
//! So each stage here ends with the ranks agreeing on how it went.

use crate::cells::{Space, checkpointing};
use crate::checkpoint::{Reader, Resume, StoredClock, Writer};
use crate::error::require;
use crate::events::{Events, RestoredEvents};
use crate::world::{Clock, Revision, Turn, World};
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::ptr;

const BEGINNING_A_SAVE: &str = "beginning to write a checkpoint";
const BEGINNING_A_RESTORE: &str = "opening a checkpoint";

/// What a checkpoint is written from, or read into: a cell space, an event engine, or both.
/// [`Parts`] takes several of each.
///
/// On several ranks, every rank makes the same call and gets the same result. Only rank 0 uses the
/// path and the user's bytes, and only it can give an engine.
///
/// ```
/// # use std::sync::Arc;
/// # use worldgate::world::{Config, World};
/// use worldgate::{Simulation, events::Events};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let path = folder.path().join("run.checkpoint");
/// let events = Events::new(Arc::new(World::new(Config::default())?), 1);
/// events.run_until(100)?;
/// Simulation::from(&events).save(&path, b"my own")?;
///
/// let world = Arc::new(World::new(Config::default())?);
/// let resumed = Events::new(Arc::clone(&world), 1);
/// assert_eq!(Simulation::from(&resumed).restore(&path)?, b"my own");
/// assert_eq!(world.revision().iteration, 100);
/// # worldgate::Result::Ok(())
/// ```
#[derive(Clone, Copy, Default)]
pub struct Simulation<'a> {
    /// Its entities, messages, totals, seed and counters.
    pub space: Option<&'a Space>,
    /// Its agents, events, messages, seed and counters.
    pub events: Option<&'a Events>,
}

impl<'a> From<&'a Space> for Simulation<'a> {
    fn from(space: &'a Space) -> Self {
        Self { space: Some(space), events: None }
    }
}

impl<'a> From<&'a Events> for Simulation<'a> {
    fn from(events: &'a Events) -> Self {
        Self { space: None, events: Some(events) }
    }
}

impl Simulation<'_> {
    /// As [`Parts::save`].
    pub fn save(&self, path: impl AsRef<Path>, user: &[u8]) -> Result {
        Parts::from(*self).save(path, user)
    }

    /// As [`Parts::restore`].
    pub fn restore(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        Parts::from(*self).restore(path)
    }
}

/// Any number of cell spaces and event engines of one World, for one checkpoint. A restore takes
/// the spaces in the order in which they were saved, and likewise the engines.
#[derive(Clone, Default)]
pub struct Parts<'a> {
    spaces: Vec<(&'a Space, Resume)>,
    engines: Vec<(&'a Events, Resume)>,
}

impl<'a> From<Simulation<'a>> for Parts<'a> {
    fn from(Simulation { space, events }: Simulation<'a>) -> Self {
        let mut parts = Self::default();
        if let Some(space) = space {
            parts = parts.with_space(space);
        }
        if let Some(events) = events {
            parts = parts.with_events(events);
        }
        parts
    }
}

impl<'a> Parts<'a> {
    /// Adds a cell space.
    #[must_use]
    pub fn with_space(mut self, space: &'a Space) -> Self {
        self.add_space(space, Resume::default());
        self
    }

    /// Adds an event engine.
    #[must_use]
    pub fn with_events(mut self, events: &'a Events) -> Self {
        self.add_events(events, Resume::default());
        self
    }

    pub(crate) fn add_space(&mut self, space: &'a Space, resume: Resume) {
        self.spaces.push((space, resume));
    }

    pub(crate) fn add_events(&mut self, events: &'a Events, resume: Resume) {
        self.engines.push((events, resume));
    }

    /// Refuses now what a save would refuse later: a type whose members are not declared. Ranks
    /// need not call it together, so on ranks it looks only at fields, which are the same on all.
    pub fn check_types(&self) -> Result {
        match self.space_on_ranks() {
            Some(_) => self.spaces().try_for_each(checkpointing::check_field_types),
            None => self.check_all_types(),
        }
    }

    /// Writes a checkpoint, with the World's clock and bytes of the user's own. It works between
    /// runs, in the serial phase and in `after_tick`. After an error the earlier file is whole, and
    /// the run can go on.
    ///
    /// A file from a serial phase gets that phase's `turn.next` when the phase returns.
    pub fn save(&self, path: impl AsRef<Path>, user: &[u8]) -> Result {
        self.save_or_refuse(Ok((path.as_ref(), user)), None)
    }

    /// As [`save`](Self::save) in a serial phase, but the file has `turn.next` at once. So it is
    /// right even if the process ends before the phase does.
    pub fn save_in_turn(&self, turn: &Turn, path: impl AsRef<Path>, user: &[u8]) -> Result {
        self.save_or_refuse(Ok((path.as_ref(), user)), Some(turn.next))
    }

    /// Fills new spaces and new engines from a checkpoint, sets the World's clock, and gives the
    /// user's bytes. With no parts, it only does the last. After an error nothing has changed.
    ///
    /// A part whose seed is 0 or the file's resumes exactly. Any other seed starts a new branch.
    pub fn restore(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        self.restore_or_refuse(Ok(path.as_ref()))
    }

    /// Whether this rank is the one that reads and writes the file.
    pub(crate) fn has_file(&self) -> bool {
        self.space_on_ranks().is_none_or(|space| space.roster().rank == 0)
    }

    /// As [`Self::save`]. An error in place of the path and the user's bytes is passed on to the
    /// other ranks.
    pub(crate) fn save_or_refuse(
        &self,
        arguments: Result<(&Path, &[u8])>,
        next: Option<Revision>,
    ) -> Result {
        let (path, user) = arguments.or_else(|error| self.refuse(BEGINNING_A_SAVE, error))?;
        let attempted = self.world().and_then(|world| {
            world.at_rest(next, |clock| Ok(self.write(world, path, clock, user)))
        });
        let saved = attempted.unwrap_or_else(|error| self.refuse(BEGINNING_A_SAVE, error));
        saved.map_err(|error| error.context(format_args!("cannot save {}", path.display())))
    }

    /// As [`Self::restore`]. An error in place of the path is passed on to the other ranks.
    pub(crate) fn restore_or_refuse(&self, path: Result<&Path>) -> Result<Vec<u8>> {
        if self.spaces().any(|space| space.roster().is_recruit) {
            // The others are in a run, and do not wait for it here.
            return Err(Error::wrong_state("a recruit gets its state from the run that it joins"));
        }
        let path = path.or_else(|error| self.refuse(BEGINNING_A_RESTORE, error))?;
        let restored = if self.spaces.is_empty() && self.engines.is_empty() {
            Reader::open(path).and_then(Reader::finish)
        } else {
            let attempted =
                self.world().and_then(|world| world.between_runs(|| Ok(self.read(world, path))));
            attempted.unwrap_or_else(|error| self.refuse(BEGINNING_A_RESTORE, error))
        };
        restored.map_err(|error| error.context(format_args!("cannot restore {}", path.display())))
    }

    fn write(&self, world: &World, path: &Path, clock: Clock, user: &[u8]) -> Result {
        let begun = self.begin_writing(path, clock, user);
        let mut writer = self.agree_to_begin(BEGINNING_A_SAVE, begun)?;
        self.spaces().try_for_each(|space| checkpointing::write(space, writer.as_mut()))?;
        self.agree("having written a checkpoint", writer.map_or(Ok(()), Writer::finish))?;
        if self.has_file() && world.is_choosing_next_revision() {
            let stored = StoredClock::open(path, clock);
            world.when_next_revision_is_chosen(Box::new(|next| stored.correct(next)));
        }
        Ok(())
    }

    /// Writes what comes before the spaces, on the rank that has the file.
    fn begin_writing(&self, path: &Path, clock: Clock, user: &[u8]) -> Result<Option<Writer>> {
        self.check_parts()?;
        self.check_all_types()?;
        if !self.has_file() {
            return Ok(None);
        }
        let mut writer = Writer::create(path, clock, user)?;
        self.engines().try_for_each(|events| events.write(&mut writer))?;
        Ok(Some(writer))
    }

    /// No part changes until all ranks have read their share without an error.
    fn read(&self, world: &World, path: &Path) -> Result<Vec<u8>> {
        let (mut reader, engines) =
            self.agree_to_begin(BEGINNING_A_RESTORE, self.begin_reading(path))?;
        let clock =
            self.broadcast_from_file("the clock", reader.as_ref().map(Reader::clock).map(Ok))?;
        self.agree("checking the clock", world.check_restorable(clock))?;
        let spaces = self
            .spaces
            .iter()
            .map(|(space, how)| checkpointing::read(space, reader.as_mut(), *how));
        let spaces = spaces.collect::<Result<Vec<_>>>()?;
        let user =
            self.broadcast_from_file("having read a checkpoint", reader.map(Reader::finish))?;
        spaces.into_iter().try_for_each(|space| space.keep())?;
        engines.into_iter().try_for_each(RestoredEvents::keep)?;
        world.restore_clock(clock);
        Ok(user)
    }

    /// Reads what comes before the spaces, on the rank that has the file.
    fn begin_reading(&self, path: &Path) -> Result<(Option<Reader>, Vec<RestoredEvents<'a>>)> {
        self.check_parts()?;
        self.spaces().try_for_each(checkpointing::check_new)?;
        if !self.has_file() {
            return Ok((None, Vec::new()));
        }
        let mut reader = Reader::open(path)?;
        let engines = self.engines.iter().map(|(events, how)| events.fill(&mut reader, *how));
        let engines = engines.collect::<Result<_>>()?;
        Ok((Some(reader), engines))
    }

    fn check_all_types(&self) -> Result {
        self.spaces().try_for_each(checkpointing::check_field_types)?;
        self.spaces().try_for_each(checkpointing::check_message_types)?;
        self.engines().try_for_each(Events::check_types)
    }

    fn check_parts(&self) -> Result {
        require!(
            are_distinct(self.spaces()) && are_distinct(self.engines()),
            "a cell space or an event engine is given twice"
        );
        let place = |space: &Space| (space.roster().rank, space.roster().max_ranks);
        let first = self.spaces().next().map(place);
        require!(
            self.spaces().all(|space| Some(place(space)) == first),
            "the cell spaces of one checkpoint must be on the same ranks"
        );
        // Agents cannot be dealt out to another number of ranks, as entities are.
        require!(
            self.has_file() || self.engines.is_empty(),
            "only rank 0 can give an event engine: that of another needs a file of its own"
        );
        self.spaces().try_for_each(checkpointing::check_can_take_part)
    }

    /// Gives every rank's value, or else the error of the lowest rank that has one.
    fn agree<T: Serialize + DeserializeOwned>(
        &self,
        purpose: &str,
        own: Result<T>,
    ) -> Result<Vec<T>> {
        match self.space_on_ranks() {
            Some(space) => checkpointing::agree(space, purpose, own),
            None => own.map(|value| vec![value]),
        }
    }

    /// Gives `own` if it is no error on any rank, and all ranks have as many spaces.
    fn agree_to_begin<T>(&self, purpose: &str, own: Result<T>) -> Result<T> {
        let count = own.as_ref().map(|_| self.spaces.len()).map_err(Error::clone);
        let counts = self.agree(purpose, count)?;
        require!(
            counts.iter().all(|&count| count == counts[0]),
            "the ranks give different numbers of cell spaces: {counts:?}"
        );
        own
    }

    /// Gives all ranks what the one with the file has found.
    fn broadcast_from_file<T: Serialize + DeserializeOwned>(
        &self,
        purpose: &str,
        found: Option<Result<T>>,
    ) -> Result<T> {
        let first = self.agree(purpose, found.transpose())?.into_iter().flatten().next();
        first.ok_or_else(|| Error::wrong_state("no rank has the file"))
    }

    /// Gives an error that was found before the first stage, and lets the other ranks have it too.
    fn refuse<T>(&self, purpose: &str, error: Error) -> Result<T> {
        // A collective call from any other thread would get in the way of the driving thread's.
        if self.space_on_ranks().is_some_and(|space| space.world().is_callers_to_drive()) {
            self.agree_to_begin(purpose, Err(error))
        } else {
            Err(error)
        }
    }

    /// The space through which the ranks agree, if there are ranks.
    fn space_on_ranks(&self) -> Option<&'a Space> {
        self.spaces().find(|space| space.roster().max_ranks > 1)
    }

    fn spaces(&self) -> impl Iterator<Item = &'a Space> + Clone {
        self.spaces.iter().map(|&(space, _)| space)
    }

    fn engines(&self) -> impl Iterator<Item = &'a Events> + Clone {
        self.engines.iter().map(|&(events, _)| events)
    }

    pub(crate) fn world(&self) -> Result<&'a World> {
        let mut worlds = self.spaces().map(Space::world).chain(self.engines().map(Events::world));
        let first = worlds.next();
        let first = first.ok_or_else(|| Error::invalid("give a cell space or an event engine"))?;
        require!(
            worlds.all(|world| ptr::eq(world, first)),
            "the cell spaces and event engines are on different worlds"
        );
        Ok(first)
    }
}

fn are_distinct<'a, T: 'a>(parts: impl Iterator<Item = &'a T> + Clone) -> bool {
    parts.clone().all(|part| parts.clone().filter(|&other| ptr::eq(other, part)).count() == 1)
}
