//! Saves and restores everything that runs on one World, as one checkpoint.

use crate::cells::Space;
use crate::checkpoint::{Reader, Writer};
use crate::error::require;
use crate::events::Events;
use crate::world::World;
use crate::{Error, Result};
use std::path::Path;

/// What a checkpoint is written from, or read into: a cell space, an event engine, or both.
///
/// On several ranks, every rank makes the same call and gets the same result. Only rank 0 uses the
/// path and the user's bytes.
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
    /// Writes a checkpoint, with the World's clock and bytes of the user's own. It works between
    /// runs, in the serial phase and in `after_tick`. After an error the earlier file is whole, and
    /// the run can go on.
    pub fn save(&self, path: impl AsRef<Path>, user: &[u8]) -> Result {
        let path = path.as_ref();
        let write = |clock| {
            let mut writer = self.has_file().then(|| Writer::create(path, clock, user));
            if let (Some(events), Some(writer)) = (self.events, &mut writer) {
                events.write(writer)?;
            }
            match self.space {
                Some(space) => space.write(writer),
                None => writer.map_or(Ok(()), Writer::finish),
            }
        };
        let saved = self.world().and_then(|world| world.at_rest(write));
        saved.map_err(|error| error.context(format_args!("cannot save {}", path.display())))
    }

    /// Fills a new space and a new engine from a checkpoint, sets the World's clock, and gives the
    /// user's bytes. With neither, it only does the last. After an error nothing has changed.
    pub fn restore(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let path = path.as_ref();
        let read_space = |reader: Result<Reader>| match self.space {
            Some(space) => space.read(Some(reader)),
            None => reader?.finish(),
        };
        let read = || match (self.events, self.space) {
            (Some(events), _) => {
                events.read_before(Reader::open(path)?, |rest| read_space(Ok(rest)))
            }
            (None, Some(space)) if !self.has_file() => space.read(None),
            (None, _) => read_space(Reader::open(path)),
        };
        let restored = if self.space.is_none() && self.events.is_none() {
            read()
        } else {
            self.world().and_then(|world| {
                world.between_runs(|| read().inspect(|found| world.restore_clock(found.clock)))
            })
        };
        let context =
            |error: Error| error.context(format_args!("cannot restore {}", path.display()));
        restored.map(|found| found.user).map_err(context)
    }

    fn has_file(&self) -> bool {
        self.space.is_none_or(|space| space.roster().rank == 0)
    }

    fn world(&self) -> Result<&World> {
        if let (Some(space), Some(events)) = (self.space, self.events) {
            require!(
                std::ptr::eq(space.world(), events.world()),
                "the cell space and the event engine are on different worlds"
            );
            require!(
                space.roster().max_ranks == 1,
                "an event engine belongs to one rank, and needs a checkpoint of its own"
            );
        }
        let world = self.space.map(Space::world).or(self.events.map(Events::world));
        world.ok_or_else(|| Error::invalid("give a cell space, an event engine or both"))
    }
}
