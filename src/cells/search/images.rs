//! Images: the extra ghosts, shifted by a period, of entities near the edge of a periodic box.

use super::Index;
use super::ghosts::open;
use super::sort::StripSegments;
use crate::Result;
use crate::cells::Point;
use crate::cells::geometry::Bounds;
use crate::cells::store::{Column, Field, Scalar, Schema, Table, Values, point_at};
use crate::fallible::try_collect;
use crate::world::{Disjoint, Driver};
use std::ops::Range;

/// The row that an image copies, and its shift in periods.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Origin {
    row: u32,
    steps: [i8; 4],
}

/// One table's images during a rebuild. Their one field is an [`Origin`].
pub(super) struct Copies {
    pub table: Table,
    pub outline: StripSegments,
}

/// One table's images once they have slots.
#[derive(Default)]
pub(super) struct Images {
    slots: Vec<u32>,
    originals: Vec<u32>,
    steps: Vec<[i8; 4]>,
}

/// One image: its slot, the slot that it copies, and its shift in periods.
pub(super) type Image = (u32, u32, [i8; 4]);

impl Index {
    /// The slot that an image copies, and how far it is shifted from there.
    pub(super) fn origin_of(&self, image: u32) -> Result<(u32, Point)> {
        let list = || {
            let mut all = Vec::new();
            all.try_reserve_exact(self.images.iter().map(|images| images.slots.len()).sum())?;
            for Images { slots, originals, steps } in &self.images {
                all.extend((0..slots.len()).map(|row| (slots[row], originals[row], steps[row])));
            }
            all.sort_unstable();
            Ok(all)
        };
        let all = self.images_by_slot.get_or_init(list).as_ref().map_err(Clone::clone)?;
        let (_, original, steps) = all[all.partition_point(|&(slot, ..)| slot < image)];
        let shift = |axis: usize| f64::from(steps[axis]) * self.geometry.period[axis];
        Ok((original, std::array::from_fn(shift)))
    }

    /// Copies those of a table's entities that are within reach of the box's edge. They are all
    /// within the `bounds`, if there are any.
    pub(super) fn copies_of(
        &self,
        table: &Table,
        bounds: Option<Bounds>,
    ) -> Result<Option<Box<Copies>>> {
        let (period, reach, position) = (self.geometry.period, self.reach, table.position());
        let mut origins: Vec<Origin> = Vec::new();
        // Each axis in turn also shifts the images made so far, which covers edges and corners.
        for axis in (0..3).filter(|&axis| period[axis] > 0.0) {
            let (earlier, coordinates) = (origins.len(), position[axis]);
            for (step, low, high) in [(1, 0.0, reach), (-1, period[axis] - reach, period[axis])] {
                if bounds.is_some_and(|Bounds { min, max }| min[axis] > high || max[axis] < low) {
                    continue;
                }
                let near = |coordinate: f64| (low <= coordinate) & (coordinate <= high);
                let add = |origins: &mut Vec<Origin>, mut origin: Origin| {
                    origin.steps[axis] = step;
                    origins.try_reserve(1).map(|()| origins.push(origin))
                };
                for index in 0..earlier {
                    let origin = origins[index];
                    if near(coordinates[origin.row as usize]) {
                        add(&mut origins, origin)?;
                    }
                }
                for (row, _) in (0..).zip(coordinates).filter(|&(_, &c)| near(c)) {
                    add(&mut origins, Origin { row, steps: [0; 4] })?;
                }
            }
        }
        if origins.is_empty() {
            return Ok(None);
        }
        let field = Field { count: size_of::<Origin>(), ..Field::private("", Scalar::U8) };
        let mut copies = Table::new(&Schema::bare(self.geometry.dimensions, vec![field]));
        let point = |Origin { row, steps }: &Origin| {
            let point = point_at(position, *row as usize);
            std::array::from_fn(|axis| point[axis] + f64::from(steps[axis]) * period[axis])
        };
        let (ids, fields) = (table.ids(), &[Some(bytemuck::cast_slice(&origins))]);
        let ids = origins.iter().map(|origin| ids[origin.row as usize]);
        copies.push(ids, origins.iter().map(point), Values { positions: None, fields })?;
        Ok(Some(Box::new(Copies { table: copies, outline: StripSegments::default() })))
    }

    /// Notes which slot each image copies, given each table that has some.
    pub(super) fn keep_images<'a>(
        &mut self,
        driver: &Driver,
        tables: impl Iterator<Item = (&'a Table, Box<Copies>)>,
    ) -> Result {
        let mut jobs = try_collect(tables.map(|job| (job, Images::default())))?;
        driver.for_each(&mut jobs, |_, _, ((table, copies), images)| {
            let (slots, origins) = (table.slots(), copies.table.fields()[0].values::<Origin>());
            *images = Images {
                slots: try_collect(copies.table.slots().iter().copied())?,
                originals: try_collect(origins.iter().map(|origin| slots[origin.row as usize]))?,
                steps: try_collect(origins.iter().map(|origin| origin.steps))?,
            };
            Ok(())
        })?;
        self.images = try_collect(jobs.into_iter().map(|(_, images)| images))?;
        self.images_by_slot.take();
        Ok(())
    }

    /// Copies the ghosts' columns, from the `first` on, to some tables' images.
    pub(super) fn refresh_images(
        &mut self,
        driver: &Driver,
        tables: Range<usize>,
        first: usize,
    ) -> Result {
        if tables.is_empty() {
            return Ok(());
        }
        let (images, period, targets) =
            (&self.images[tables], self.geometry.period, open(&mut self.table));
        driver.parallel_for(images.len(), |_, range| {
            for images in &images[range] {
                for (index, (width, target)) in targets.iter().enumerate().skip(first) {
                    // SAFETY: each image has a slot of its own, and originals are only read now.
                    unsafe {
                        match Table::axis_of_column(index).filter(|&axis| period[axis] > 0.0) {
                            Some(axis) => images.shift(target, axis, period[axis]),
                            None => Column::copy_between(
                                target,
                                *width,
                                &images.originals,
                                &images.slots,
                            ),
                        }
                    }
                }
            }
            Ok(())
        })
    }
}

impl Images {
    /// # Safety
    /// No other thread may use the images' slots of the column, or write the originals.
    unsafe fn shift(&self, column: &Disjoint<u8>, axis: usize, period: f64) {
        for ((&slot, &original), steps) in self.slots.iter().zip(&self.originals).zip(&self.steps) {
            let (from, to) = (original as usize * 8, slot as usize * 8);
            // SAFETY: promised by the caller.
            let (from, to) = unsafe { (column.slice(from, 8), column.slice_mut(to, 8)) };
            let shifted =
                bytemuck::pod_read_unaligned::<f64>(from) + f64::from(steps[axis]) * period;
            to.copy_from_slice(&shifted.to_ne_bytes());
        }
    }
}
