//! Brings the ghosts up to date for a tick.

use super::cell_lists::CellLists;
use super::exports::{Exports, choose_exports};
use super::halo::{Halo, exchange_anchors};
use super::images::{Images, TableAndImages, find_images};
use super::index::Index;
use super::merge::Source;
use super::sort::{Sorter, StripSegments};
use crate::Result;
use crate::cells::geometry::Bounds;
use crate::cells::model::Definition;
use crate::cells::octree::{Octree, Replacement};
use crate::cells::population::Population;
use crate::cells::store::{ColumnSet, Coordinates, LeaseRequest, Table, for_each_table};
use crate::cluster::Communicator;
use crate::fallible::try_collect;
use crate::sync::Monitor;
use crate::world::Driver;
use crossbeam_utils::CachePadded;
use fearless_simd::dispatch;

/// A space has one if its model has a radius.
pub(crate) struct Search {
    index: Index,
    /// One for each cell of the octree.
    lists: Vec<CellLists>,
    halo: Halo,
    /// One for each worker.
    sorters: Box<[CachePadded<Monitor<Sorter>>]>,
}

/// A table that is about to be sorted.
struct Unsorted<'a> {
    table: &'a mut Table,
    segments: &'a mut StripSegments,
    /// These hold all of its entities, if that is known.
    bounds: Option<Bounds>,
}

/// The images of one table's entities, sorted. Most tables have none, so it is kept in a box.
struct SortedImages {
    table: Table,
    segments: StripSegments,
}

impl Search {
    pub fn new(definition: &Definition, workers: usize) -> Self {
        Self {
            index: Index::new(definition),
            lists: Vec::new(),
            halo: Halo::default(),
            sorters: (0..workers).map(|_| CachePadded::default()).collect(),
        }
    }

    /// Follows a change of the octree.
    pub fn replace_cells(&mut self, replacement: &Replacement) -> Result {
        self.lists.try_reserve(replacement.added().len())?;
        replacement.apply(&mut self.lists, |_| CellLists::default(), |_, _| {});
        Ok(())
    }

    /// Copies this rank's routed entities to their ghosts, and begins to send other ranks theirs.
    /// It first puts the ghosts in order again, if the population has changed enough to need that.
    pub fn update(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        population: &mut Population,
        communicator: &mut Communicator,
    ) -> Result {
        match population.staleness().coordinates() {
            Some(by) => self.rebuild(driver, octree, (population, by), communicator)?,
            None => self.index.publish(driver, population.cells(), ColumnSet::Changing)?,
        }
        self.halo.send(&self.index, communicator)
    }

    /// Waits for the ghosts of other ranks' entities. Until then, only those cells may tick that do
    /// not [need the halo](CellLists::needs_halo).
    pub fn receive_halo(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        self.halo.receive(driver, &mut self.index, communicator)
    }

    /// What all cells read in a tick, and what each of them keeps for itself.
    pub fn index_and_lists(&mut self) -> (&Index, &mut [CellLists]) {
        (&self.index, &mut self.lists)
    }

    pub fn grant_leases(&mut self, requests: &mut Vec<LeaseRequest>) -> Result {
        self.index.grant_leases(requests)
    }

    fn rebuild(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        (population, by): (&mut Population, Coordinates),
        communicator: &mut Communicator,
    ) -> Result {
        let params = *self.index.params();
        let own_images = self.sort_cells(driver, octree, (population, by))?;

        // Other ranks' entities that are within reach are sorted in the same way.
        let mut exports = Exports::new();
        let mut imports = Vec::new();
        if !communicator.is_alone() {
            let (cells, place) = (population.cells(), (octree, communicator.rank()));
            exports = choose_exports(driver, &params, place, cells, &mut self.lists)?;
            imports =
                exchange_anchors(communicator, params.geometry.dimensions(), cells, &exports)?;
        }
        let mut import_segments = try_collect(imports.iter().map(|_| StripSegments::default()))?;
        let unsorted = imports.iter_mut().zip(&mut import_segments).map(|(import, segments)| {
            Unsorted { table: &mut import.table, segments, bounds: None }
        });
        let halo_images = sort_tables(driver, &self.index, &self.sorters, unsorted, by)?;

        // All sorted tables are merged, which gives each of their rows a slot.
        let mut images = [own_images, halo_images];
        let own = population.tables_to_sort().zip(self.lists.iter().map(CellLists::segments));
        let imported = imports.iter_mut().map(|import| &mut import.table).zip(&import_segments);
        let shifted = images.iter_mut().flatten().flatten().map(|it| (&mut it.table, &it.segments));
        let tables = own.chain(imported).chain(shifted).filter(|(table, _)| !table.is_empty());
        let sources = try_collect(tables.map(|(table, segments)| Source::new(table, segments)))?;
        self.index.assign_slots(driver, &sources)?;

        let [own_images, halo_images] = images;
        let own = with_images(population.cells().iter().map(|cell| cell.table()), &own_images);
        let imported = with_images(imports.iter().map(|import| &import.table), &halo_images);
        let images = Images::new(driver, params.geometry.period(), own, imported)?;
        drop((own_images, halo_images));
        self.index.resize(images)?;

        self.index.publish_sorted(driver, population.cells(), by)?;
        self.halo = Halo::new(population.cells(), &exports, &imports)?;
        imports.iter().for_each(|import| self.index.write_halo_anchors(&import.table));
        self.index.refresh_halo_images(driver, ColumnSet::All)
    }

    /// Sorts the table of each cell, and gives the images of its entities.
    fn sort_cells(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        (population, by): (&mut Population, Coordinates),
    ) -> Result<Vec<Option<Box<SortedImages>>>> {
        let cells = octree.cells().iter().zip(octree.occupancies());
        let bounds = cells.map(|(cell, held)| (held.strays == 0).then(|| cell.info.bounds()));
        let tables = population.tables_to_sort().zip(&mut self.lists).zip(bounds);
        let unsorted = tables.map(|((table, lists), bounds)| Unsorted {
            table,
            segments: lists.reset(),
            bounds,
        });
        let images = sort_tables(driver, &self.index, &self.sorters, unsorted, by)?;
        for (lists, images) in self.lists.iter_mut().zip(&images) {
            lists.set_at_seam(images.is_some());
        }
        Ok(images)
    }
}

/// Sorts some tables side by side, and gives the images of each.
fn sort_tables<'a>(
    driver: &Driver,
    index: &Index,
    sorters: &[CachePadded<Monitor<Sorter>>],
    tables: impl Iterator<Item = Unsorted<'a>>,
    by: Coordinates,
) -> Result<Vec<Option<Box<SortedImages>>>> {
    let params = index.params();
    let sort = |sorter: &mut Sorter, table: &mut Table, segments: &mut StripSegments| {
        let table = (table, by);
        dispatch!(params.level, simd => sorter.sort(simd, params.grid, table, segments))
    };
    let sort_with_images = |worker: u32, job: &mut (Unsorted, Option<Box<SortedImages>>)| {
        let (Unsorted { table, segments, bounds }, images) = job;
        sorters[worker as usize].with(|sorter| {
            sort(sorter, table, segments)?;
            if let Some(mut table) = find_images(params, table, *bounds)? {
                let mut segments = StripSegments::default();
                sort(sorter, &mut table, &mut segments)?;
                *images = Some(Box::new(SortedImages { table, segments }));
            }
            Ok(())
        })
    };
    let mut jobs = try_collect(tables.map(|unsorted| (unsorted, None)))?;
    for_each_table(driver, &mut jobs, |(unsorted, _)| unsorted.table, sort_with_images)?;
    try_collect(jobs.into_iter().map(|(_, images)| images))
}

/// Those of the tables that have images, each with them.
fn with_images<'a>(
    tables: impl Iterator<Item = &'a Table>,
    images: &'a [Option<Box<SortedImages>>],
) -> impl Iterator<Item = TableAndImages<'a>> {
    tables.zip(images).filter_map(|(table, images)| Some((table, &images.as_ref()?.table)))
}
