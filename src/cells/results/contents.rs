//! The parts of a space that tables are made from, whether it is live or stored.

use super::entity_table::EntityTable;
use super::other_tables;
use super::selection::{Selection, Subject, find_name};
use super::total_tables;
use crate::Result;
use crate::cells::effects::History;
use crate::cells::grid::Layers;
use crate::cells::links::Links;
use crate::cells::model::{Definition, no_grid};
use crate::cells::population::Population;
use crate::cells::snapshot::{end_bytes, put_ends};
use crate::cells::store;
use crate::cluster::Communicator;
use crate::fallible::try_collect;
use crate::output::{Table, TableBuilder, stream_to_rank_0};
use std::borrow::Cow;

pub(crate) struct Contents<'a> {
    definition: &'a Definition,
    entities: EntitySource<'a>,
    layers: Option<&'a Layers>,
    history: &'a History,
    ticks: u64,
}

enum EntitySource<'a> {
    Live(&'a Population, Option<&'a mut Links>),
    /// One table for each kind, and the ends of each type of link.
    Stored(&'a [store::Table], &'a [Vec<u8>]),
}

impl<'a> Contents<'a> {
    pub fn of_live_space(
        definition: &'a Definition,
        (population, links, layers): (&'a Population, Option<&'a mut Links>, Option<&'a Layers>),
        (history, ticks): (&'a History, u64),
    ) -> Self {
        Self { definition, entities: EntitySource::Live(population, links), layers, history, ticks }
    }

    pub(super) fn of_stored_space(
        definition: &'a Definition,
        (tables, link_ends, layers): (&'a [store::Table], &'a [Vec<u8>], Option<&'a Layers>),
        (history, ticks): (&'a History, u64),
    ) -> Self {
        Self {
            definition,
            entities: EntitySource::Stored(tables, link_ends),
            layers,
            history,
            ticks,
        }
    }

    pub(super) fn definition(&self) -> &'a Definition {
        self.definition
    }

    pub(super) fn ticks(&self) -> u64 {
        self.ticks
    }

    /// A table without rows. It refuses a selection that names something which the model lacks.
    pub fn empty_table(definition: &Definition, selection: &Selection) -> Result<Table> {
        match &selection.subject {
            Subject::Entities | Subject::Kind(_) => {
                EntityTable::new(definition, selection, &[])?.fill(&[])
            }
            Subject::Links(name) => {
                let link_type = &definition.link_types()[find_link_type(definition, name)?];
                other_tables::links(link_type, &[], selection, &[])
            }
            Subject::Sites => {
                let grid = definition.schema().grid.as_ref().ok_or_else(no_grid)?;
                let (shape, _) = other_tables::shape_of_sites(grid, selection, &[])?;
                TableBuilder::new(&shape, &[]).map(TableBuilder::finish)
            }
            Subject::Totals => {
                let history = History::of_names(&definition.schema().total_names);
                total_tables::history(&history, (0, 0), selection)
            }
        }
    }

    /// Collective. Rank 0 gets all rows, and the other ranks get none.
    pub fn table(
        &mut self,
        selection: &Selection,
        communicator: &mut Communicator,
    ) -> Result<Table> {
        let mut whole: Option<Table> = None;
        self.stream((selection, &[]), communicator, &mut |piece| {
            match &mut whole {
                Some(whole) => whole.append(&piece)?,
                None => whole = Some(piece),
            }
            Ok(())
        })?;
        Ok(whole.expect("a table has at least one piece"))
    }

    /// The same, in one or more pieces. No field's column has one of the `reserved` names.
    pub(super) fn stream(
        &mut self,
        (selection, reserved): (&Selection, &[&str]),
        communicator: &mut Communicator,
        take: &mut dyn FnMut(Table) -> Result,
    ) -> Result {
        let definition = self.definition;
        let own = match &selection.subject {
            Subject::Entities | Subject::Kind(_) => {
                EntityTable::new(definition, selection, reserved)?.fill(&self.tables()?)?
            }
            Subject::Links(name) => {
                let number = find_link_type(definition, name)?;
                let ends = self.link_ends(number, communicator)?;
                other_tables::links(&definition.link_types()[number], &ends, selection, reserved)?
            }
            Subject::Sites => {
                let layers = self.layers.ok_or_else(no_grid)?;
                return other_tables::stream_sites(
                    layers,
                    (selection, reserved),
                    communicator,
                    take,
                );
            }
            Subject::Totals => {
                let most_rows = if communicator.rank() == 0 { usize::MAX } else { 0 };
                return take(total_tables::history(
                    self.history,
                    (self.ticks, most_rows),
                    selection,
                )?);
            }
        };
        stream_to_rank_0(own, communicator, take)
    }

    fn tables(&self) -> Result<Vec<(usize, &store::Table)>> {
        match &self.entities {
            EntitySource::Live(population, _) => {
                let kinds = population.kinds().iter().enumerate();
                try_collect(
                    kinds.flat_map(|(kind, it)| it.tables().map(move |table| (kind, table))),
                )
            }
            EntitySource::Stored(tables, _) => try_collect(tables.iter().enumerate()),
        }
    }

    /// Collective. The ends of one type that this rank has, as a checkpoint has them.
    fn link_ends(
        &mut self,
        link_type: usize,
        communicator: &mut Communicator,
    ) -> Result<Cow<'_, [u8]>> {
        let (population, links) = match &mut self.entities {
            EntitySource::Stored(_, ends) => return Ok(Cow::Borrowed(&ends[link_type])),
            EntitySource::Live(population, links) => (population, links.as_mut()),
        };
        let links = links.expect("a space that has a type of link has links");
        links.update(None, population, communicator)?;
        let mut ends = Vec::new();
        ends.try_reserve_exact(
            links.count_ends()[link_type] * end_bytes(&self.definition.link_types()[link_type]),
        )?;
        put_ends(&mut ends, links, link_type).map(|()| Cow::Owned(ends))
    }
}

fn find_link_type(definition: &Definition, name: &str) -> Result<usize> {
    find_name("link type", name, definition.link_types().iter().map(|it| &*it.name))
}

/// The whole state of a space's entities, links and grid.
pub(super) fn subjects_of(definition: &Definition) -> Vec<Subject> {
    let links = definition.link_types().iter().map(|it| Subject::Links(it.name.clone()));
    let sites = definition.schema().grid.as_ref().map(|_| Subject::Sites);
    [Subject::Entities].into_iter().chain(links).chain(sites).collect()
}
