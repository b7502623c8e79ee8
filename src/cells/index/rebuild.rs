//! Puts the ghosts in order anew.

use super::ghosts::Images;
use super::merge::{Source, assign_slots};
use super::sort::Segment;
use super::{Index, LANES};
use crate::Result;
use crate::cells::live_cell::LiveCell;
use crate::cells::store::{Field, Scalar, Schema, Table, Values};
use crate::world::Driver;

/// One cell, sorted, and its images, sorted.
struct Sorted<'a> {
    cell: &'a mut LiveCell,
    segments: Vec<Segment>,
    /// Its one field is an [`Origin`].
    images: Option<(Table, Vec<Segment>)>,
}

/// The row that an image copies, and its shift in periods.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Origin {
    row: u32,
    steps: [i8; 4],
}

impl Index {
    /// Sorts every cell, gives every entity a slot, and publishes them all.
    pub fn rebuild(&mut self, driver: &Driver, cells: &mut [LiveCell]) -> Result {
        let mut sorted: Vec<_> = cells
            .iter_mut()
            .map(|cell| Sorted { cell, segments: Vec::new(), images: None })
            .collect();
        driver.for_each(&mut sorted, |worker, _, sorted| {
            self.sorters[worker as usize].with(|sorter| {
                let mut sort = |table: &mut Table| {
                    self.simd.run(
                        #[inline(always)]
                        || sorter.sort(self.grid, table),
                    )
                };
                sorted.segments = sort(&mut sorted.cell.table)?;
                sorted.cell.lists.reset();
                if let Some(mut images) = self.images_of(sorted.cell)? {
                    let segments = sort(&mut images)?;
                    sorted.images = Some((images, segments));
                }
                Ok(())
            })
        })?;

        let mut sources = Vec::with_capacity(sorted.len());
        for Sorted { cell, segments, images } in &mut sorted {
            sources.push(Source::new(cell.table.parts(), std::mem::take(segments)));
            if let Some((table, segments)) = images {
                sources.push(Source::new(table.parts(), std::mem::take(segments)));
            }
        }
        assign_slots(driver, &mut sources, &mut self.rows)?;
        drop(sources);

        let mut copied: Vec<_> = sorted
            .into_iter()
            .filter_map(|s| Some((s.cell.table.slots(), s.images?.0, Images::default())))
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

        self.table.resize(self.rows.starts[self.rows.keys.len()] as usize + LANES)?;
        self.table.trim();
        self.publish(driver, cells)?;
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

    /// The shifted copies of those of a cell's entities that are within reach of the box's edge.
    fn images_of(&self, cell: &LiveCell) -> Result<Option<Table>> {
        let (period, reach, bounds) = (self.geometry.period, self.reach, cell.bounds());
        let near_edge = |axis: usize| {
            let inland = bounds.min[axis] > reach && bounds.max[axis] < period[axis] - reach;
            period[axis] > 0.0 && (cell.strays > 0 || !inland)
        };
        if !(0..3).any(near_edge) {
            return Ok(None);
        }
        // Each axis in turn also shifts the images made so far, which covers edges and corners.
        let mut origins: Vec<Origin> = Vec::new();
        let position = cell.table.position();
        for axis in (0..3).filter(|&axis| near_edge(axis)) {
            let earlier = origins.len();
            for (step, range) in [(1, 0.0..=reach), (-1, period[axis] - reach..=period[axis])] {
                let near = |origin: &Origin| range.contains(&position[axis][origin.row as usize]);
                let shift = |mut origin: Origin| {
                    origin.steps[axis] = step;
                    origin
                };
                let originals =
                    (0..cell.table.len() as u32).map(|row| Origin { row, steps: [0; 4] });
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
        let mut images = Table::new(&Schema { dimensions, fields: vec![field], indexed: true });
        let ids = cell.table.ids();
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
