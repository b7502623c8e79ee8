//! A checkpoint that is opened without its model, for its tables.

use super::contents::Contents;
use super::selection::Selection;
use crate::cells::effects::{Changes, History};
use crate::cells::grid::Layers;
use crate::cells::model::{Definition, OctreeParams, Schema};
use crate::cells::snapshot::{self, LoadedSpace, MessageTypes, StoredModel, Translation};
use crate::cells::store;
use crate::checkpoint::{Reader, Resume, Section, Source};
use crate::cluster::Communicator;
use crate::fallible::{try_collect_results, try_extend_from_slice};
use crate::output::Table;
use crate::sync::Monitor;
use crate::world::Revision;
use crate::{Result, float_mode};
use std::path::Path;
use std::sync::Arc;

/// The cell spaces of a checkpoint of any version, in memory.
pub struct Checkpoint {
    revision: Revision,
    user: Vec<u8>,
    spaces: Vec<StoredSpace>,
}

impl Checkpoint {
    /// Reads and verifies the whole file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let _mode = float_mode::library();
        let read = || {
            let mut reader = Reader::open(path.as_ref())?;
            let mut spaces = Vec::new();
            while reader.find(Section::Space)? {
                spaces.push(StoredSpace::read(&mut reader)?);
            }
            Result::Ok(Self { revision: reader.clock().revision, user: reader.finish()?, spaces })
        };
        read()
            .map_err(|error| error.context(format_args!("cannot open {}", path.as_ref().display())))
    }

    /// The World's clock, where a run would resume.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The bytes that the host has saved with it.
    pub fn user(&self) -> &[u8] {
        &self.user
    }

    /// Its spaces, in the order in which they were saved.
    pub fn spaces(&self) -> &[StoredSpace] {
        &self.spaces
    }
}

/// All that a checkpoint has of one space, but for its objects, messages and claims.
pub struct StoredSpace {
    definition: Definition,
    ticks: u64,
    history: History,
    /// Several threads may ask for tables at once.
    values: Monitor<Values>,
}

struct Values {
    entities: Vec<store::Table>,
    link_ends: Vec<Vec<u8>>,
    layers: Option<Layers>,
}

impl StoredSpace {
    fn read(reader: &mut Reader) -> Result<Self> {
        let (definition, translation) = Translation::without_objects(&StoredModel::get(reader)?)?;
        let mut alone = Communicator::default();
        let layers = definition.schema().grid.as_ref().map(|grid| {
            // A damaged size must not make the library take much more memory than the file has.
            let stored = grid.layers.iter().map(|it| it.scalar.bytes());
            let sites: usize = grid.size[..definition.params().dimensions].iter().product();
            reader.check_left((sites * stored.sum::<usize>()) as u64)?;
            let settings = (*definition.geometry(), definition.params().simd);
            Layers::new(grid, settings, Arc::new(|_| Ok(())), alone.roster())
        });
        let mut layers = layers.transpose()?;
        let any_messages =
            (&MessageTypes::default(), Resume { checks_messages: true, ..Resume::default() });
        let file = Some(Ok((reader, translation)));
        let LoadedSpace { head, entities, link_ends, sites, .. } =
            snapshot::read((&definition, layers.as_mut()), any_messages, &mut alone, file)??;
        if let Some(layers) = &mut layers {
            layers.restore(sites);
        }
        let link_ends = try_collect_results(link_ends.iter().map(as_stored))?;
        Ok(Self {
            definition: definition.with_seed(head.streams.seed),
            ticks: head.ticks,
            history: head.history,
            values: Monitor::new(Values { entities, link_ends, layers }),
        })
    }

    /// The ticks that were complete.
    pub fn tick(&self) -> u64 {
        self.ticks
    }

    /// Of these, only `dimensions`, `radius`, `skin`, `period` and `seed` are stored.
    pub fn params(&self) -> &OctreeParams {
        self.definition.params()
    }

    /// Its plain fields, its kinds, the fields of its links, and its grid.
    pub fn schema(&self) -> &Schema {
        self.definition.schema()
    }

    /// The same as [`Space::table`](crate::cells::Space::table) gave at the save.
    pub fn table(&self, selection: impl Into<Selection>) -> Result<Table> {
        let _mode = float_mode::library();
        self.values.with(|Values { entities, link_ends, layers }| {
            let values = (&entities[..], &link_ends[..], layers.as_ref());
            Contents::of_stored_space(&self.definition, values, (&self.history, self.ticks))
                .table(&selection.into(), &mut Communicator::default())
        })
    }
}

fn as_stored(ends: &Changes) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (number, end) in ends.iter().enumerate() {
        try_extend_from_slice(&mut bytes, bytemuck::bytes_of(&[end.actor(), end.partner()]))?;
        try_extend_from_slice(&mut bytes, ends.values(number))?;
    }
    Ok(bytes)
}
