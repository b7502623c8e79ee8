//! Saves and restores everything that runs on one World, as one checkpoint.

use crate::cells::Space;
use crate::checkpoint::{Preamble, Reader, Writer};
use crate::error::require;
use crate::events::Events;
use crate::world::{Clock, World};
use crate::{Error, Result};
use std::path::Path;

/// What a checkpoint is written from, or read into: a cell space, an event engine, or both.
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
    /// Writes a checkpoint, with the World's clock and bytes of the user's own. It works between
    /// runs, in the serial phase and in `after_tick`. After an error the earlier file is whole, and
    /// the run can go on.
    pub fn save(&self, path: impl AsRef<Path>, user: &[u8]) -> Result {
        let path = path.as_ref();
        let write = |clock| {
            let writer = self.begin_writing(path, clock, user);
            match self.space {
                Some(space) => space.write(writer),
                None => writer?.map_or(Ok(()), Writer::finish),
            }
        };
        let saved = self.world().and_then(|world| world.at_rest(write));
        saved.map_err(|error| error.context(format_args!("cannot save {}", path.display())))
    }

    /// Fills a new space and a new engine from a checkpoint, sets the World's clock, and gives the
    /// user's bytes. With neither, it only does the last. After an error nothing has changed.
    pub fn restore(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let path = path.as_ref();
        let restored = if self.space.is_none() && self.events.is_none() {
            self.read(path)
        } else {
            self.world().and_then(|world| {
                world.between_runs(|| {
                    self.read(path).inspect(|found| world.restore_clock(found.clock))
                })
            })
        };
        let context =
            |error: Error| error.context(format_args!("cannot restore {}", path.display()));
        restored.map(|found| found.user).map_err(context)
    }

    /// Writes what comes before the space, on the rank that has the file.
    fn begin_writing(&self, path: &Path, clock: Clock, user: &[u8]) -> Result<Option<Writer>> {
        if !self.has_file() {
            return self.events.map_or(Ok(None), |_| Err(engine_without_file()));
        }
        let mut writer = Writer::create(path, clock, user)?;
        self.events.map_or(Ok(()), |events| events.write(&mut writer))?;
        Ok(Some(writer))
    }

    /// The space takes part whatever goes wrong before its turn, or other ranks would wait for it.
    fn read(&self, path: &Path) -> Result<Preamble> {
        let mut space = self.space;
        let mut rest = |reader: Result<Reader>| match space.take() {
            Some(space) => space.read(Some(reader)),
            None => reader?.finish(),
        };
        match (self.events, self.space) {
            (None, Some(space)) if !self.has_file() => space.read(None),
            (None, _) => rest(Reader::open(path)),
            (Some(_), _) if !self.has_file() => rest(Err(engine_without_file())),
            (Some(events), _) => Reader::open(path)
                .and_then(|reader| events.read_before(reader, |reader| rest(Ok(reader))))
                .or_else(|error| rest(Err(error))),
        }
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
        }
        let world = self.space.map(Space::world).or(self.events.map(Events::world));
        world.ok_or_else(|| Error::invalid("give a cell space, an event engine or both"))
    }
}

/// Agents cannot be dealt out to another number of ranks, as entities are.
fn engine_without_file() -> Error {
    Error::invalid("only rank 0 can give an event engine: that of another needs a file of its own")
}
