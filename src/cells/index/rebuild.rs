//! Puts the ghosts in order anew.

use super::ghosts::{Images, open};
use super::halo::{Exports, Halo};
use super::merge::{Source, assign_slots};
use super::sort::Outline;
use super::{Index, LANES};
use crate::Result;
use crate::cells::geometry::Bounds;
use crate::cells::live_cell::LiveCell;
use crate::cells::store::{Field, Scalar, Schema, Table, Values};
use crate::cluster::Link;
use crate::world::Driver;
use fearless_simd::dispatch;

/// What sorting a table gave.
#[derive(Default)]
struct Sorted {
    outline: Outline,
    /// Its one field is an [`Origin`].
    images: Option<(Table, Outline)>,
}

/// The row that an image copies, and its shift in periods.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Origin {
    row: u32,
    steps: [i8; 4],
}

impl Index {
    /// Sorts every cell, gives every entity and every ghost from another rank a slot, and
    /// publishes this rank's entities.
    pub fn rebuild(&mut self, driver: &Driver, cells: &mut [LiveCell], link: &mut Link) -> Result {
        cells.iter_mut().for_each(|cell| cell.lists.reset());
        let own = cells
            .iter_mut()
            .map(|cell| ((cell.strays == 0).then(|| cell.bounds()), &mut cell.table));
        let mut sorted = self.sort(driver, own)?;
        let (mut exports, mut imports) = (Exports::new(), Vec::new());
        if !link.is_alone() {
            exports = self.choose_exports(driver, cells, link.rank())?;
            imports = self.exchange_anchors(link, cells, &exports)?;
        }
        self.own_images = sorted.iter().filter(|sorted| sorted.images.is_some()).count();
        sorted.extend(self.sort(driver, imports.iter_mut().map(|(_, table)| (None, table)))?);

        let tables = cells.iter_mut().map(|cell| &mut cell.table);
        let mut tables: Vec<_> = tables.chain(imports.iter_mut().map(|(_, table)| table)).collect();
        let mut sources = Vec::with_capacity(sorted.len());
        for (table, Sorted { outline, images }) in tables.iter_mut().zip(&mut sorted) {
            sources.push(Source::new(table.parts(), outline));
            sources.extend(
                images.as_mut().map(|(table, outline)| Source::new(table.parts(), outline)),
            );
        }
        assign_slots(driver, self.grid, &sources, &mut self.rows)?;
        drop(sources);
        self.keep_images(driver, &tables, &mut sorted)?;
        for (cell, sorted) in cells.iter_mut().zip(sorted) {
            cell.lists.segments = sorted.outline.segments;
        }

        self.table.resize(self.rows.slots() + LANES)?;
        self.table.trim();
        self.publish(driver, cells)?;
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
        tables: impl Iterator<Item = (Option<Bounds>, &'a mut Table)>,
    ) -> Result<Vec<Sorted>> {
        let mut jobs: Vec<_> = tables.map(|job| (job, Sorted::default())).collect();
        driver.for_each(&mut jobs, |worker, _, ((bounds, table), sorted)| {
            if table.is_empty() {
                return Ok(());
            }
            self.sorters[worker as usize].with(|sorter| {
                let mut sort = |table: &mut Table| {
                    dispatch!(self.level, simd => sorter.sort(simd, self.grid, table))
                };
                sorted.outline = sort(table)?;
                if let Some(mut images) = self.images_of(table, *bounds)? {
                    let outline = sort(&mut images)?;
                    sorted.images = Some((images, outline));
                }
                Ok(())
            })
        })?;
        Ok(jobs.into_iter().map(|(_, sorted)| sorted).collect())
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
        let exports = exports
            .into_iter()
            .map(|(rank, lists)| (rank, lists.into_iter().flat_map(slots_of).collect()));
        self.halo = Halo { exports: exports.collect(), imports: Vec::new() };
        let targets = open(&mut self.table);
        for (rank, table) in imports {
            let mut slots = vec![0; table.len()];
            let arrivals = table.fields()[0].values::<u32>().iter().zip(table.slots());
            arrivals.for_each(|(&arrival, &slot)| slots[arrival as usize] = slot);
            self.halo.imports.push((rank, slots));
            let fixed = table.columns().len() - table.fields().len();
            for (column, (_, target)) in table.columns()[..fixed].iter().zip(&targets) {
                // SAFETY: no other thread has the table.
                unsafe { column.scatter(target, table.slots()) };
            }
        }
        self.refresh_images(driver, self.own_images..self.images.len())
    }

    /// Notes which slot each image copies.
    fn keep_images(
        &mut self,
        driver: &Driver,
        tables: &[&mut Table],
        sorted: &mut [Sorted],
    ) -> Result {
        let copied = tables.iter().zip(sorted);
        let mut copied: Vec<_> = copied
            .filter_map(|(table, s)| Some((table.slots(), s.images.take()?.0, Images::default())))
            .collect();
        driver.for_each(&mut copied, |_, _, (slots, table, images)| {
            let origins = table.fields()[0].values::<Origin>();
            *images = Images {
                slots: table.slots().to_vec(),
                originals: origins.iter().map(|origin| slots[origin.row as usize]).collect(),
                steps: [0, 1, 2]
                    .map(|axis| origins.iter().map(|origin| origin.steps[axis]).collect()),
            };
            Ok(())
        })?;
        self.images = copied.into_iter().map(|(_, _, images)| images).collect();
        Ok(())
    }

    /// The shifted copies of those of a table's entities that are within reach of the box's edge.
    fn images_of(&self, table: &Table, bounds: Option<Bounds>) -> Result<Option<Table>> {
        let (period, reach) = (self.geometry.period, self.reach);
        let near_edge = |axis: usize| {
            let inland = |bounds: Bounds| {
                bounds.min[axis] > reach && bounds.max[axis] < period[axis] - reach
            };
            period[axis] > 0.0 && !bounds.is_some_and(inland)
        };
        if !(0..3).any(near_edge) {
            return Ok(None);
        }
        // Each axis in turn also shifts the images made so far, which covers edges and corners.
        let mut origins: Vec<Origin> = Vec::new();
        let position = table.position();
        for axis in (0..3).filter(|&axis| near_edge(axis)) {
            let earlier = origins.len();
            for (step, range) in [(1, 0.0..=reach), (-1, period[axis] - reach..=period[axis])] {
                let near = |origin: &Origin| range.contains(&position[axis][origin.row as usize]);
                let shift = |mut origin: Origin| {
                    origin.steps[axis] = step;
                    origin
                };
                let originals = (0..table.len() as u32).map(|row| Origin { row, steps: [0; 4] });
                let shifted: Vec<_> = origins[..earlier]
                    .iter()
                    .copied()
                    .chain(originals)
                    .filter(near)
                    .map(shift)
                    .collect();
                origins.extend(shifted);
            }
        }
        let field = Field { count: size_of::<Origin>(), ..Field::private("", Scalar::U8) };
        let dimensions = self.geometry.dimensions;
        let mut images = Table::new(&Schema::bare(dimensions, vec![field]));
        let ids = table.ids();
        let point = |Origin { row, steps }: &Origin| {
            let coordinate =
                |axis: usize| position[axis].get(*row as usize).copied().unwrap_or(0.0);
            std::array::from_fn(|axis| coordinate(axis) + f64::from(steps[axis]) * period[axis])
        };
        let values = Values { positions: None, fields: &[Some(bytemuck::cast_slice(&origins))] };
        images.push(
            origins.iter().map(|o| ids[o.row as usize]),
            origins.iter().map(point),
            values,
        )?;
        Ok(Some(images))
    }
}
