//! Puts the ghosts in order anew.

use super::ghosts::open;
use super::halo::{Exports, Halo};
use super::images::Copies;
use super::merge::{Source, assign_slots};
use super::sort::StripSegments;
use super::{Index, LANES};
use crate::Result;
use crate::cells::geometry::Bounds;
use crate::cells::live_cell::LiveCell;
use crate::cells::store::{Table, for_each_table};
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_collect_results, try_extend, try_filled, try_push};
use crate::world::Driver;
use fearless_simd::dispatch;

impl Index {
    /// Sorts every cell, gives every entity and every ghost from another rank a slot, and
    /// publishes this rank's entities.
    pub fn rebuild(
        &mut self,
        driver: &Driver,
        cells: &mut [LiveCell],
        communicator: &mut Communicator,
    ) -> Result {
        let own = cells.iter_mut().map(|cell| {
            cell.lists.reset();
            ((cell.strays == 0).then(|| cell.bounds()), &mut cell.table, &mut cell.lists.outline)
        });
        let mut copies = self.sort(driver, own)?;
        for (cell, copies) in cells.iter_mut().zip(&copies) {
            cell.lists.is_at_seam = copies.is_some();
        }
        self.own_images = copies.iter().flatten().count();
        let (mut exports, mut imports) = (Exports::new(), Vec::new());
        if !communicator.is_alone() {
            exports = self.choose_exports(driver, cells, communicator.rank())?;
            imports = self.exchange_anchors(communicator, cells, &exports)?;
        }
        let mut outlines = try_collect(imports.iter().map(|_| StripSegments::default()))?;
        let foreign = imports.iter_mut().zip(&mut outlines);
        let foreign = foreign.map(|((_, table), outline)| (None, table, outline));
        try_extend(&mut copies, self.sort(driver, foreign)?)?;

        let own = cells.iter_mut().map(|cell| (&mut cell.table, &cell.lists.outline));
        let foreign = imports.iter_mut().map(|(_, table)| table).zip(&outlines);
        let copied = copies.iter_mut().flatten().map(|copies| (&mut copies.table, &copies.outline));
        let sources = own.chain(foreign).chain(copied).filter(|(table, _)| !table.is_empty());
        let sources =
            try_collect(sources.map(|(table, outline)| Source::new(table.parts(), outline)))?;
        assign_slots(driver, self.grid, &sources, &mut self.rows)?;
        let tables =
            cells.iter().map(|cell| &cell.table).chain(imports.iter().map(|(_, table)| table));
        self.keep_images(
            driver,
            tables.zip(copies).filter_map(|(table, copies)| Some((table, copies?))),
        )?;

        self.table.resize(self.rows.slots() + LANES)?;
        self.table.trim();
        self.publish_columns(driver, cells, 0)?;
        self.keep_halo(driver, cells, exports, imports)?;
        if self.has_skin() {
            let mut axes: Vec<_> = self.anchors.iter_mut().zip(self.table.position()).collect();
            driver.for_each(&mut axes, |_, _, (anchors, position)| {
                anchors.clear();
                anchors.shrink_to(position.len() + position.len() / 4);
                anchors.try_reserve_exact(position.len())?;
                anchors.extend_from_slice(position);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Sorts tables, each with the bounds of its entities if they are known, and their images.
    fn sort<'a>(
        &self,
        driver: &Driver,
        tables: impl Iterator<Item = (Option<Bounds>, &'a mut Table, &'a mut StripSegments)>,
    ) -> Result<Vec<Option<Box<Copies>>>> {
        let mut jobs = try_collect(tables.map(|job| (job, None)))?;
        for_each_table(
            driver,
            &mut jobs,
            |job| job.0.1,
            |worker, ((bounds, table, outline), copies)| {
                self.sorters[worker as usize].with(|sorter| {
                let mut sort = |table: &mut Table, outline: &mut StripSegments| {
                    dispatch!(self.level, simd => sorter.sort(simd, self.grid, table, outline))
                };
                sort(table, outline)?;
                *copies = self.copies_of(table, *bounds)?;
                copies.as_mut().map_or(Ok(()), |copies| sort(&mut copies.table, &mut copies.outline))
            })
            },
        )?;
        try_collect(jobs.into_iter().map(|(_, copies)| copies))
    }

    /// Notes the slots of the halo, and writes the ids and anchors that came with it.
    fn keep_halo(
        &mut self,
        driver: &Driver,
        cells: &[LiveCell],
        exports: Exports,
        imports: Vec<(usize, Table)>,
    ) -> Result {
        let slots_of = |(cell, rows): (usize, Vec<u32>)| {
            let slots = cells[cell].table.slots();
            rows.into_iter().map(|row| slots[row as usize])
        };
        let exports = exports.into_iter().map(|(rank, lists)| {
            let mut slots = Vec::new();
            lists.into_iter().try_for_each(|list| try_extend(&mut slots, slots_of(list)))?;
            Ok((rank, slots))
        });
        self.halo = Halo { exports: try_collect_results(exports)?, imports: Vec::new() };
        let targets = open(&mut self.table);
        for (rank, table) in imports {
            let mut slots = try_filled(0, table.len())?;
            let arrivals = table.fields()[0].values::<u32>().iter().zip(table.slots());
            arrivals.for_each(|(&arrival, &slot)| slots[arrival as usize] = slot);
            try_push(&mut self.halo.imports, (rank, slots))?;
            let fixed = table.columns().len() - table.fields().len();
            for (column, (_, target)) in table.columns()[..fixed].iter().zip(&targets) {
                // SAFETY: no other thread has the table.
                unsafe { column.scatter(target, table.slots()) };
            }
        }
        self.refresh_images(driver, self.own_images..self.images.len(), 0)
    }
}
