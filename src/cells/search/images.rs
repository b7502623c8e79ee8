//! *Images* are the extra ghosts of entities near the edge of a periodic box. Each is a copy of an
//! entity's own ghost, shifted by a period along one or more axes.

use super::params::SearchParams;
use crate::Result;
use crate::cells::geometry::{Bounds, BoxTree, Point, shifted};
use crate::cells::store::{Column, ColumnSet, Coordinates, RowFormat, Table, point_at};
use crate::fallible::{try_collect, try_push};
use crate::world::{Disjoint, Driver};
use std::sync::OnceLock;

/// How many periods an image is shifted by along each axis. The last is padding.
type Steps = [i8; 4];

/// The row that an image copies, and its shift.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Origin {
    row: u32,
    steps: Steps,
}

fn shift_of(steps: Steps, period: Point) -> Point {
    std::array::from_fn(|axis| f64::from(steps[axis]) * period[axis])
}

/// Where the entities are whose images a [giant](super::giants) may reach, each with the shift of
/// those images.
pub(super) type GiantZones = BoxTree<Point>;

/// Makes a table of the images of a table's entities, if they have any. Its positions are their
/// anchors, and its one field is their [`Origin`]. The entities are all within `bounds`, if given.
/// With `zones`, it leaves out the far images that no giant needs.
pub(super) fn find_images(
    (params, zones): (&SearchParams, Option<&GiantZones>),
    table: &Table,
    bounds: Option<Bounds>,
) -> Result<Option<Table>> {
    let period = params.geometry.period();
    let anchors = table.coordinates(Coordinates::Anchor);
    let origins = match zones {
        None => find_origins(period, (params.halo_width, |_| params.halo_width), anchors, bounds)?,
        Some(zones) => find_needed_origins((params, zones), table, bounds)?,
    };
    if origins.is_empty() {
        return Ok(None);
    }
    let anchor_of = |origin: &Origin| {
        shifted(point_at(anchors, origin.row as usize), shift_of(origin.steps, period))
    };
    let ids = table.ids();
    let ids = origins.iter().map(|origin| ids[origin.row as usize]);
    let mut images =
        Table::new(&RowFormat::with_tag(params.geometry.dimensions(), size_of::<Origin>()));
    images.push(ids, origins.iter().map(anchor_of), &[Some(bytemuck::cast_slice(&origins))])?;
    Ok(Some(images))
}

fn find_needed_origins(
    (params, zones): (&SearchParams, &GiantZones),
    table: &Table,
    bounds: Option<Bounds>,
) -> Result<Vec<Origin>> {
    let (period, anchors) = (params.geometry.period(), table.coordinates(Coordinates::Anchor));
    let giants = try_collect(params.rows_of_giants(table))?;
    let is_in_zones = bounds.is_none_or(|bounds| zones.meeting(bounds).next().is_some());
    if giants.is_empty() && !is_in_zones {
        return find_origins(period, (params.reach, |_| params.reach), anchors, bounds);
    }
    let zones_of = |row: usize| zones.meeting(Bounds::of_point(point_at(anchors, row)));
    let is_in_zone = |row| is_in_zones && zones_of(row).next().is_some();
    let mut is_wide = try_collect((0..table.len()).map(is_in_zone))?;
    giants.iter().for_each(|&row| is_wide[row] = true);
    let width = |row: usize| if is_wide[row] { params.halo_width } else { params.reach };
    let mut origins = find_origins(period, (params.halo_width, width), anchors, bounds)?;
    origins.retain(|origin| {
        let row = origin.row as usize;
        let is_near = |axis: usize| match origin.steps[axis] {
            0 => true,
            1 => anchors[axis][row] <= params.reach,
            _ => anchors[axis][row] >= period[axis] - params.reach,
        };
        !is_wide[row]
            || (0..3).all(is_near)
            || giants.binary_search(&row).is_ok()
            || zones_of(row).any(|&(_, shift)| shift == shift_of(origin.steps, period))
    });
    Ok(origins)
}

/// The images that lie beyond the box by at most the `width` of their rows. None has more than the
/// `greatest`.
fn find_origins(
    period: Point,
    (greatest, width): (f64, impl Fn(usize) -> f64),
    anchors: [&[f64]; 3],
    bounds: Option<Bounds>,
) -> Result<Vec<Origin>> {
    let mut origins: Vec<Origin> = Vec::new();
    // Each axis also shifts the images of the axes before it, which covers edges and corners.
    for axis in (0..3).filter(|&axis| period[axis] > 0.0) {
        let earlier_images = origins.len();
        let lower_border = (1, 0.0, greatest);
        let upper_border = (-1, period[axis] - greatest, period[axis]);
        for (step, low, high) in [lower_border, upper_border] {
            if bounds.is_some_and(|Bounds { min, max }| min[axis] > high || max[axis] < low) {
                continue;
            }
            let is_near = |row: u32, anchor: f64| match step {
                1 => (low <= anchor) & (anchor <= width(row as usize)),
                _ => (period[axis] - width(row as usize) <= anchor) & (anchor <= high),
            };
            let shifted = |mut origin: Origin| {
                origin.steps[axis] = step;
                origin
            };
            for earlier in 0..earlier_images {
                let origin = origins[earlier];
                if is_near(origin.row, anchors[axis][origin.row as usize]) {
                    try_push(&mut origins, shifted(origin))?;
                }
            }
            for (row, _) in (0..).zip(anchors[axis]).filter(|&(row, &anchor)| is_near(row, anchor))
            {
                try_push(&mut origins, shifted(Origin { row, steps: [0; 4] }))?;
            }
        }
    }
    Ok(origins)
}

/// The images of one table's entities, once they have slots.
#[derive(Default)]
struct ImageGroup {
    slots: Vec<u32>,
    /// The slot that each of them copies.
    originals: Vec<u32>,
    steps: Vec<Steps>,
}

/// One image.
#[derive(Clone, Copy)]
struct Image {
    slot: u32,
    original: u32,
    steps: Steps,
}

/// Every image that has a slot.
#[derive(Default)]
pub(super) struct Images {
    period: Point,
    /// Those of this rank's entities, and those of other ranks'.
    own: Vec<ImageGroup>,
    halo: Vec<ImageGroup>,
    /// All of them by ascending slot. Few ticks need this, so it is made when one does.
    by_slot: OnceLock<Result<Vec<Image>>>,
}

/// A table of entities, and the table of their images. The rows of both have slots.
pub(super) type TableAndImages<'a> = (&'a Table, &'a Table);

impl Images {
    pub fn new<'a>(
        driver: &Driver,
        period: Point,
        own: impl Iterator<Item = TableAndImages<'a>>,
        halo: impl Iterator<Item = TableAndImages<'a>>,
    ) -> Result<Self> {
        let own = make_groups(driver, own)?;
        Ok(Self { period, own, halo: make_groups(driver, halo)?, by_slot: OnceLock::new() })
    }

    /// The slot that an image copies, and how far it is shifted from there.
    pub fn origin_of(&self, slot: u32) -> Result<(u32, Point)> {
        let all =
            self.by_slot.get_or_init(|| self.list_by_slot()).as_ref().map_err(Clone::clone)?;
        let Image { original, steps, .. } = all[all.partition_point(|image| image.slot < slot)];
        Ok((original, shift_of(steps, self.period)))
    }

    fn list_by_slot(&self) -> Result<Vec<Image>> {
        let images = self.own.iter().chain(&self.halo).flat_map(|group| {
            let images = group.slots.iter().zip(&group.originals).zip(&group.steps);
            images.map(|((&slot, &original), &steps)| Image { slot, original, steps })
        });
        let mut images = try_collect(images)?;
        images.sort_unstable_by_key(|image| image.slot);
        Ok(images)
    }

    /// Copies some of the ghosts' columns to the images of this rank's entities.
    pub fn refresh_own(&self, driver: &Driver, ghosts: &mut Table, columns: ColumnSet) -> Result {
        self.refresh(driver, &self.own, ghosts, columns)
    }

    /// The same for the images of other ranks' entities.
    pub fn refresh_halo(&self, driver: &Driver, ghosts: &mut Table, columns: ColumnSet) -> Result {
        self.refresh(driver, &self.halo, ghosts, columns)
    }

    fn refresh(
        &self,
        driver: &Driver,
        groups: &[ImageGroup],
        ghosts: &mut Table,
        columns: ColumnSet,
    ) -> Result {
        if groups.is_empty() {
            return Ok(());
        }
        let columns = columns.select(ghosts.columns_mut().iter_mut().enumerate());
        let columns = columns.filter(|(_, column)| column.width() > 0).map(|(number, column)| {
            let shifted_axis = Table::axis_of_column(number).filter(|&it| self.period[it] > 0.0);
            (shifted_axis, column.width(), Disjoint::new(column.values_mut()))
        });
        let columns = Vec::from_iter(columns);
        driver.parallel_for(groups.len(), |_, range| {
            for group in &groups[range] {
                for &(shifted_axis, width, ref column) in &columns {
                    // SAFETY: each image has a slot of its own, and the originals are only read.
                    unsafe {
                        match shifted_axis {
                            Some(axis) => group.copy_shifted(column, axis, self.period[axis]),
                            None => {
                                Column::copy_between(column, width, &group.originals, &group.slots)
                            }
                        }
                    }
                }
            }
            Ok(())
        })
    }
}

fn make_groups<'a>(
    driver: &Driver,
    tables: impl Iterator<Item = TableAndImages<'a>>,
) -> Result<Vec<ImageGroup>> {
    let mut jobs = try_collect(tables.map(|tables| (tables, ImageGroup::default())))?;
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    driver.for_each(&mut jobs, |_, _, ((entities, images), group)| {
        let origins = images.fields()[0].values::<Origin>();
        let slots = entities.slots();
        *group = ImageGroup {
            slots: try_collect(images.slots().iter().copied())?,
            originals: try_collect(origins.iter().map(|origin| slots[origin.row as usize]))?,
            steps: try_collect(origins.iter().map(|origin| origin.steps))?,
        };
        Ok(())
    })?;
    try_collect(jobs.into_iter().map(|(_, group)| group))
}

impl ImageGroup {
    /// Sets each image's coordinate in a column to that of its original, shifted.
    ///
    /// # Safety
    /// No other thread may use the images' slots of the column, or write the originals.
    unsafe fn copy_shifted(&self, column: &Disjoint<u8>, axis: usize, period: f64) {
        const WIDTH: usize = size_of::<f64>();
        for ((&slot, &original), steps) in self.slots.iter().zip(&self.originals).zip(&self.steps) {
            // SAFETY: promised by the caller.
            let from = unsafe { column.slice(original as usize * WIDTH, WIDTH) };
            // SAFETY: promised by the caller.
            let to = unsafe { column.slice_mut(slot as usize * WIDTH, WIDTH) };
            let shifted =
                bytemuck::pod_read_unaligned::<f64>(from) + f64::from(steps[axis]) * period;
            to.copy_from_slice(&shifted.to_ne_bytes());
        }
    }
}
