//! Brings the ghosts up to date for a pass.

use super::cell_search::CellSearch;
use super::exports::{Exports, choose_exports};
use super::giants::Giants;
use super::halo::{Halo, exchange_anchors};
use super::images::{GiantZones, Images, TableAndImages, find_images};
use super::index::Index;
use super::queries::SearchOfCell;
use super::sort::{Sorter, StripSegments};
use crate::Result;
use crate::cells::model::{Definition, KindSet};
use crate::cells::octree::{CellInfo, Octree, Replacement};
use crate::cells::population::{KindEntities, Population, Staleness};
use crate::cells::store::{ColumnSet, Coordinates, LeaseRequest, Table, for_each_table};
use crate::cluster::Communicator;
use crate::fallible::try_collect;
use crate::sync::Monitor;
use crate::world::Driver;
use crossbeam_utils::CachePadded;
use fearless_simd::dispatch;

/// A space has one if its model has a radius.
pub(crate) struct Search {
    /// Each of these has one for each kind.
    indexes: Vec<Index>,
    halos: Vec<Halo>,
    /// One for each kind, and in that for each cell of the octree.
    cells: Vec<Vec<CellSearch>>,
    giants: Giants,
    /// One for each worker.
    sorters: Box<[CachePadded<Monitor<Sorter>>]>,
}

/// A table that is about to be sorted.
struct Unsorted<'a> {
    table: &'a mut Table,
    search: &'a mut CellSearch,
    /// A cell whose bounds hold all of its entities, if one is known.
    cell: Option<&'a CellInfo>,
}

/// The images of one table's entities, sorted. Most tables have none, so it is kept in a box.
struct SortedImages {
    table: Table,
    segments: StripSegments,
}

impl Search {
    pub fn new(definition: &Definition, workers: usize) -> Self {
        let kinds = || 0..definition.kinds().len();
        let indexes = Vec::from_iter(kinds().map(|kind| Index::new(definition, kind)));
        Self {
            giants: Giants::new(definition, &indexes),
            indexes,
            halos: kinds().map(|_| Halo::default()).collect(),
            cells: kinds().map(|_| Vec::new()).collect(),
            sorters: (0..workers).map(|_| CachePadded::default()).collect(),
        }
    }

    /// Follows a change of the octree.
    pub fn replace_cells(&mut self, replacement: &Replacement) -> Result {
        for cells in &mut self.cells {
            cells.try_reserve(replacement.added().len())?;
            replacement.apply(cells, |_| CellSearch::default(), |_, _| {});
        }
        Ok(())
    }

    /// Copies this rank's routed entities to their ghosts, and begins to send other ranks theirs.
    /// It first puts a kind's ghosts in order again, if it has changed enough to need that.
    pub fn update(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        population: &mut Population,
        communicator: &mut Communicator,
    ) -> Result {
        // A stray of one kind can have gone where its rank lacks the halo of another.
        let is_routed = |kind: &KindEntities| kind.staleness() >= Staleness::NewTables;
        let halos_may_widen = !communicator.is_alone()
            && population.kinds().iter().any(is_routed)
            && octree.occupancies().iter().any(|cell| cell.strays > 0);
        if self.giants.update(driver, (&self.indexes, population), communicator)? || halos_may_widen
        {
            population
                .kinds_mut()
                .iter_mut()
                .for_each(|it| it.raise_staleness(Staleness::NewTables));
        }
        for (kind, entities) in population.kinds_mut().iter_mut().enumerate() {
            match entities.staleness().coordinates() {
                Some(by) => self.rebuild(driver, octree, (kind, entities, by), communicator)?,
                None if entities.staleness() == Staleness::Fresh => continue,
                None => {
                    self.indexes[kind].publish(driver, entities.cells(), ColumnSet::Changing)?
                }
            }
            self.halos[kind].send(&self.indexes[kind], ColumnSet::Changing, communicator)?;
        }
        Ok(())
    }

    /// As [`Self::update`], for only the shared fields of some kinds. No entity has changed its
    /// row.
    pub fn update_fields(
        &mut self,
        driver: &Driver,
        (population, kinds): (&Population, KindSet),
        communicator: &mut Communicator,
    ) -> Result {
        for kind in kinds.iter() {
            let index = &mut self.indexes[kind];
            if index.has_shared_fields() {
                index.publish(driver, population.kind(kind).cells(), ColumnSet::Fields)?;
                self.halos[kind].send(index, ColumnSet::Fields, communicator)?;
            }
        }
        Ok(())
    }

    /// Gets the trees ready for a pass, if any are in use. They need the halo, so then no cell
    /// ticks ahead of it.
    #[inline]
    pub fn prepare_trees(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        // A cell knows only whether its own kind's halo is near, and with reaches that of another
        // kind can be wider.
        let must_wait =
            |index: &Index| index.params().own_reach.is_some() || index.trees().need_preparing();
        if !self.indexes.iter().any(must_wait) {
            return self.indexes.iter().try_for_each(|index| index.prepare_packed(driver));
        }
        self.receive_halo(driver, communicator)?;
        self.indexes.iter_mut().try_for_each(|index| index.prepare_trees(driver))
    }

    pub fn awaits_halo(&self) -> bool {
        self.halos.iter().any(Halo::is_awaited)
    }

    /// Waits for the ghosts of other ranks' entities. Until then, only those cells may tick that do
    /// not [need the halo](CellSearch::needs_halo).
    pub fn receive_halo(&mut self, driver: &Driver, communicator: &mut Communicator) -> Result {
        let mut halos = self.halos.iter_mut().zip(&mut self.indexes);
        halos.try_for_each(|(halo, index)| halo.receive(driver, index, communicator))?;
        self.indexes.iter().try_for_each(|index| index.prepare_packed(driver))
    }

    /// What each cell searches with, for its entities of one kind.
    pub fn of_cells(&mut self, kind: usize) -> impl Iterator<Item = SearchOfCell<'_>> {
        let indexes = &self.indexes[..];
        self.cells[kind].iter_mut().map(move |cell| SearchOfCell { indexes, kind, cell })
    }

    pub fn grant_leases(&mut self, requests: &mut Vec<LeaseRequest>) -> Result {
        self.indexes.iter_mut().try_for_each(|index| index.grant_leases(requests))
    }

    fn rebuild(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        (kind, entities, by): (usize, &mut KindEntities, Coordinates),
        communicator: &mut Communicator,
    ) -> Result {
        let own_images = self.sort_cells(driver, octree, (kind, entities, by))?;
        let (index, searches) = (&mut self.indexes[kind], &mut self.cells[kind]);
        let params = *index.params();

        // Other ranks' entities that are within reach are sorted in the same way.
        let mut exports = Exports::new();
        let mut imports = Vec::new();
        if !communicator.is_alone() {
            let (cells, place) = (entities.cells(), (octree, communicator.rank()));
            exports = choose_exports(driver, &params, place, cells, searches)?;
            imports =
                exchange_anchors(communicator, params.geometry.dimensions(), cells, &exports)?;
        }
        let mut import_searches = try_collect(imports.iter().map(|_| CellSearch::default()))?;
        let unsorted = imports
            .iter_mut()
            .zip(&mut import_searches)
            .map(|(import, search)| Unsorted { table: &mut import.table, search, cell: None });
        let halo_images = sort_tables(driver, (index, None), &self.sorters, unsorted, by)?;

        // All sorted tables are merged, which gives each of their rows a slot.
        let mut images = [own_images, halo_images];
        let own = entities.tables_to_sort().zip(&*searches);
        let imported = imports.iter_mut().map(|import| &mut import.table).zip(&import_searches);
        let sorted = own.chain(imported).map(|(table, search)| (table, &search.order().segments));
        let shifted = images.iter_mut().flatten().flatten().map(|it| (&mut it.table, &it.segments));
        let tables = sorted.chain(shifted).filter(|(table, _)| !table.is_empty());
        index.assign_slots(driver, &mut try_collect(tables)?)?;

        let [own_images, halo_images] = images;
        let own = with_images(entities.cells().iter().map(|cell| cell.table()), &own_images);
        let imported = with_images(imports.iter().map(|import| &import.table), &halo_images);
        let images = Images::new(driver, params.geometry.period(), own, imported)?;
        drop((own_images, halo_images));
        index.resize(images)?;

        index.publish_sorted(driver, entities.cells(), by)?;
        self.halos[kind] = Halo::new(entities.cells(), &exports, &imports)?;
        imports.iter().for_each(|import| index.write_halo_anchors(&import.table));
        index.refresh_halo_images(driver, ColumnSet::All)
    }

    /// Sorts the table of each cell, and gives the images of its entities.
    fn sort_cells(
        &mut self,
        driver: &Driver,
        octree: &Octree,
        (kind, entities, by): (usize, &mut KindEntities, Coordinates),
    ) -> Result<Vec<Option<Box<SortedImages>>>> {
        let cells = octree.cells().iter().zip(octree.occupancies());
        let cells = cells.map(|(cell, held)| (held.strays == 0).then_some(&cell.info));
        let tables = entities.tables_to_sort().zip(&mut self.cells[kind]).zip(cells);
        let unsorted = tables.map(|((table, search), cell)| Unsorted { table, search, cell });
        sort_tables(driver, (&self.indexes[kind], self.giants.zones()), &self.sorters, unsorted, by)
    }
}

/// Sorts some tables side by side, and gives the images of each.
fn sort_tables<'a>(
    driver: &Driver,
    (index, zones): (&Index, Option<&GiantZones>),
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
        let (Unsorted { table, search, cell }, images) = job;
        let order = search.reset();
        sorters[worker as usize].with(|sorter| {
            sort(sorter, table, &mut order.segments)?;
            let found = find_images((params, zones), table, cell.map(CellInfo::bounds))?;
            order.is_at_seam = found.is_some();
            if let Some(mut table) = found {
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
