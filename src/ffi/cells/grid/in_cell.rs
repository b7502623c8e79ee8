//! What entities read of the grid, and write to it.

use super::view::wg_layer_view;
use crate::cells::{BATCH, Cell, Deposit, Neighbourhood, Point, Points, Site};
use crate::error::require;
use crate::ffi::cells::cell::wg_cell;
use crate::ffi::cells::neighbours::wg_slots;
use crate::ffi::cells::ticking::{with_cell, with_ticking_cell};
use crate::ffi::pointer::{array, array_mut, input, offer, optional_array, output};
use crate::ffi::status::wg_status;
use crate::{Error, ErrorKind, Result, float_mode};
use std::ops::Range;

/// Fewer places than this are quicker one by one than in a batch.
const FEW: usize = 8;

/// Some of a cell's entities, each with a point that names a site.
#[repr(C)]
pub struct wg_places {
    /// How many there are.
    pub count: usize,
    /// Their rows. Null stands for the first `count`.
    pub rows: *const u32,
    /// 2 or 3 coordinates for each. Null stands for where each entity is now.
    pub points: *const f64,
}

/// A [`wg_places`] whose lists have been checked.
struct Places<'a> {
    count: usize,
    rows: Option<&'a [u32]>,
    points: Option<&'a [f64]>,
    dimensions: usize,
}

impl Places<'_> {
    #[inline]
    unsafe fn read(places: *const wg_places, cell: &Cell) -> Result<Self> {
        let dimensions = cell.params.dimensions;
        // SAFETY: promised by the caller.
        unsafe {
            let wg_places { count, rows, points } = *input(places, "places")?;
            let rows = optional_array(rows, count, "rows")?;
            let coordinates = count.saturating_mul(dimensions);
            let points = optional_array(points, coordinates, "points")?;
            let last =
                rows.map_or(count.checked_sub(1), |it| it.iter().max().map(|&row| row as usize));
            let len = cell.ids.len();
            if let Some(row) = last {
                require!(
                    row < len,
                    "there is no row {row} among {count} places: the cell has {len}"
                );
            }
            Ok(Self { count, rows, points, dimensions })
        }
    }

    /// The row and the point of one of them.
    #[inline]
    fn get(&self, number: usize, position: &[&mut [f64]; 3]) -> (usize, Point) {
        let row = self.rows.map_or(number, |rows| rows[number] as usize);
        let along = |axis: usize| match self.points {
            _ if axis >= self.dimensions => 0.0,
            Some(points) => points[number * self.dimensions + axis],
            None => position[axis][row],
        };
        (row, [along(0), along(1), along(2)])
    }

    /// Calls `read` with the number and the point of some of them. An error names the entity.
    #[inline]
    fn for_each(
        &self,
        cell: &Cell,
        mut numbers: Range<usize>,
        mut read: impl FnMut(usize, Point) -> Result,
    ) -> Result {
        numbers.try_for_each(|number| {
            let (row, point) = self.get(number, &cell.position);
            read(number, point)
                .map_err(|error| error.context(format_args!("entity {}", cell.ids[row])))
        })
    }

    /// Gives each place its result. Where `of_batch` gives false, that comes from `of_one`.
    #[inline]
    fn fill<T>(
        &self,
        (cell, results): (&Cell, &mut [T]),
        of_batch: impl Fn(Range<usize>, Points, &mut [T]) -> Result<bool>,
        of_one: impl Fn(usize, Point) -> Result<T>,
    ) -> Result {
        for (results, first) in results.chunks_mut(BATCH).zip((0..).step_by(BATCH)) {
            let numbers = first..first + results.len();
            let is_few = results.len() < FEW;
            let batch = |points: Points| of_batch(numbers.clone(), points, results);
            if is_few || !self.with_columns(cell, numbers.clone(), batch)? {
                let one = |at: usize, point| of_one(at, point).map(|it| results[at - first] = it);
                self.for_each(cell, numbers, one)?;
            }
        }
        Ok(())
    }

    fn draw_beside<const AXES: usize>(
        &self,
        cell: &Cell,
        (steps, uniform): (&[Site], &[f64]),
        centres: &mut [[f64; AXES]],
    ) -> Result {
        let of_batch = |numbers, points: Points, centres: &mut [[f64; AXES]]| {
            Ok(cell.grid.try_sites_beside((points, &uniform[numbers]), steps, centres))
        };
        self.fill((cell, centres), of_batch, |number, point| {
            let centre = cell.grid.site_beside(point, steps, uniform[number])?;
            Ok(std::array::from_fn(|axis| centre[axis]))
        })
    }

    /// Lends the points of at most a batch of them.
    #[inline(never)]
    fn with_columns<T>(
        &self,
        Cell { position, .. }: &Cell,
        numbers: Range<usize>,
        body: impl FnOnce(Points) -> T,
    ) -> T {
        if self.rows.is_none() && self.points.is_none() {
            return body(position.each_ref().map(|axis| axis.get(numbers.clone()).unwrap_or(&[])));
        }
        let mut columns = [[0.0; BATCH]; 3];
        for (axis, column) in columns.iter_mut().enumerate().take(self.dimensions) {
            if let Some(points) = self.points {
                let given = points[numbers.start * self.dimensions..].chunks(self.dimensions);
                column.iter_mut().zip(given).for_each(|(place, point)| *place = point[axis]);
            } else if let Some(rows) = self.rows {
                let places = column.iter_mut().zip(&rows[numbers.clone()]);
                places.for_each(|(place, &row)| *place = position[axis][row as usize]);
            }
        }
        body(columns.each_ref().map(|column| &column[..numbers.len()]))
    }
}

/// The value of the point's site.
pub const WG_READ_SITE: u32 = 0;
/// The value at the point, linear along each axis between the centres of the nearest sites.
pub const WG_READ_INTERPOLATED: u32 = 1;
/// The values of the other sites at most `reach` away along every axis, with x running fastest.
pub const WG_READ_SQUARE: u32 = 2;
/// The values of the other sites that `reach` steps along the axes can come to, in the same order.
pub const WG_READ_CROSS: u32 = 3;
/// The sum of what `WG_READ_SQUARE` reads.
pub const WG_READ_SQUARE_SUM: u32 = 4;
/// The sum of what `WG_READ_CROSS` reads.
pub const WG_READ_CROSS_SUM: u32 = 5;

/// Reads a layer as it was before this pass, in one of the ways `WG_READ_...`. It writes
/// `*per_place` values for each of the places in turn. `per_place` may be null, and a call with no
/// places finds out that number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_read_grid(
    cell: *const wg_cell,
    layer: u32,
    way: u32,
    reach: usize,
    places: *const wg_places,
    values: *mut f64,
    per_place: *mut usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let (places, grid, layer) = (Places::read(places, cell)?, cell.grid, layer as usize);
        grid.window(layer)?;
        require!(way <= WG_READ_CROSS_SUM, "{way} is not a way to read a grid");
        let is_square = matches!(way, WG_READ_SQUARE | WG_READ_SQUARE_SUM);
        let around =
            if is_square { Neighbourhood::Square(reach) } else { Neighbourhood::Cross(reach) };
        let is_list = matches!(way, WG_READ_SQUARE | WG_READ_CROSS);
        let each = if is_list { grid.count_around(around)? } else { 1 };
        let values = array_mut(values, places.count.saturating_mul(each), "values")?;
        if is_list {
            places.for_each(cell, 0..places.count, |number, point| {
                let mut places = values[number * each..].iter_mut();
                grid.read_around(layer, point, around, |value| {
                    places.next().into_iter().for_each(|place| *place = value);
                })
            })?;
        } else {
            let what = (layer, (way != WG_READ_SITE).then_some(around));
            let of_batch = |_, points: Points, values: &mut [f64]| {
                Ok(way != WG_READ_INTERPOLATED && grid.try_read_all(what, points, values)?)
            };
            places.fill((cell, values), of_batch, |_, point| match way {
                WG_READ_SITE => grid.read(layer, point),
                WG_READ_INTERPOLATED => grid.interpolate(layer, point),
                _ => grid.sum_around(layer, point, around),
            })?;
        }
        offer(per_place, each);
        Ok(())
    })
}

/// Gives all of a layer that this cell may read, for plain reads. It reaches beyond the walls and
/// the period by the grid's reach, and must not be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_window(
    cell: *const wg_cell,
    layer: u32,
    view: *mut wg_layer_view,
) -> wg_status {
    with_cell(cell, |cell| {
        let window = wg_layer_view::for_reading(&cell.grid.window(layer as usize)?);
        // SAFETY: promised by the caller.
        unsafe { output(view, "view") }?.write(window);
        Ok(())
    })
}

/// Writes the number of each place's site among all sites, with x running fastest. It suits as the
/// key of a claim.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_site_numbers(
    cell: *const wg_cell,
    places: *const wg_places,
    numbers: *mut u64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let places = Places::read(places, cell)?;
        let numbers = array_mut(numbers, places.count, "numbers")?;
        places.fill(
            (cell, numbers),
            |_, points, numbers| Ok(cell.grid.try_site_numbers(points, numbers)),
            |_, point| cell.grid.site_number(point),
        )
    })
}

/// Writes the centre of each of `count` sites, given their numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_site_centres(
    cell: *const wg_cell,
    count: usize,
    numbers: *const u64,
    points: *mut f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let (numbers, dimensions) = (array(numbers, count, "numbers")?, cell.params.dimensions);
        let points = array_mut(points, count.saturating_mul(dimensions), "points")?;
        for (point, &number) in points.chunks_exact_mut(dimensions).zip(numbers) {
            write_point(point, cell.grid.site_centre(number)?);
        }
        Ok(())
    })
}

/// For each of the places, writes the centre of one of the sites around it, as `WG_READ_SQUARE` or
/// `WG_READ_CROSS` lists them. A uniform number from 0 to 1 for each chooses among those that are
/// not beyond a wall. If all are, it is the place's own site.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_sites_beside(
    cell: *const wg_cell,
    way: u32,
    reach: usize,
    places: *const wg_places,
    uniform: *const f64,
    points: *mut f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let (places, dimensions) = (Places::read(places, cell)?, cell.params.dimensions);
        let steps = cell.grid.steps_around(match way {
            WG_READ_SQUARE => Neighbourhood::Square(reach),
            WG_READ_CROSS => Neighbourhood::Cross(reach),
            _ => return Err(Error::invalid(format!("{way} is not a way to list sites"))),
        })?;
        let uniform = array(uniform, places.count, "uniform")?;
        let points = array_mut(points, places.count.saturating_mul(dimensions), "points")?;
        match dimensions {
            2 => places.draw_beside::<2>(cell, (&steps, uniform), points.as_chunks_mut().0),
            _ => places.draw_beside::<3>(cell, (&steps, uniform), points.as_chunks_mut().0),
        }
    })
}

/// Writes 2 or 3 coordinates, without the call that a copy of unknown length would be.
#[inline]
fn write_point(place: &mut [f64], point: Point) {
    if let Some(last) = place.get_mut(2) {
        *last = point[2];
    }
    place[..2].copy_from_slice(&point[..2]);
}

/// For each of `count` uniform numbers from 0 to 1, writes the centre of the site that it chooses
/// among all where a layer is 0. If there is no such site, it gives `WG_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_empty_sites(
    cell: *const wg_cell,
    layer: u32,
    count: usize,
    uniform: *const f64,
    points: *mut f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let (uniform, dimensions) = (array(uniform, count, "uniform")?, cell.params.dimensions);
        let points = array_mut(points, count.saturating_mul(dimensions), "points")?;
        let none = || Error::new(ErrorKind::NotFound, format!("layer {layer} has no empty site"));
        for (point, &uniform) in points.chunks_exact_mut(dimensions).zip(uniform) {
            let centre = cell.grid.empty_site(layer as usize, uniform)?.ok_or_else(none)?;
            write_point(point, centre);
        }
        Ok(())
    })
}

/// Lists the ghosts that are at the site of one place. The space's radius must be more than half a site's
/// diagonal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_occupants(
    cell: *const wg_cell,
    place: *const wg_places,
    found: *mut wg_slots,
) -> wg_status {
    let _mode = float_mode::plain();
    // SAFETY: promised by the caller.
    with_ticking_cell(cell, |ticking, search| unsafe {
        let places = Places::read(place, ticking.cell())?;
        require!(places.count == 1, "there are {} places, but there must be 1", places.count);
        let (_, point) = places.get(0, &ticking.cell().position);
        let found = output(found, "found")?;
        found.write(ticking.occupants(search, point)?.into());
        Ok(())
    })
}

/// The site takes the value. Among several, that of the lowest id wins, and of that id's the last.
pub const WG_DEPOSIT_SET: u32 = 0;
/// The value is added.
pub const WG_DEPOSIT_ADD: u32 = 1;
/// The site keeps the lesser of the two values.
pub const WG_DEPOSIT_MIN: u32 = 2;
/// The site keeps the greater.
pub const WG_DEPOSIT_MAX: u32 = 3;

/// Deposits one value at each of the places, in one of the ways `WG_DEPOSIT_...`. They apply when
/// the pass ends, in the order of those ways. If it fails, nothing is deposited.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_cell_deposit(
    cell: *const wg_cell,
    layer: u32,
    way: u32,
    places: *const wg_places,
    values: *const f64,
) -> wg_status {
    // SAFETY: promised by the caller.
    with_cell(cell, |cell| unsafe {
        let places = Places::read(places, cell)?;
        let values = array(values, places.count, "values")?;
        let way = match way {
            WG_DEPOSIT_SET => Deposit::Set,
            WG_DEPOSIT_ADD => Deposit::Add,
            WG_DEPOSIT_MIN => Deposit::Min,
            WG_DEPOSIT_MAX => Deposit::Max,
            _ => return Err(Error::invalid(format!("{way} is not a way to deposit"))),
        };
        let Cell { position, actions, .. } = cell;
        actions.all_or_none(|actions| {
            values.iter().enumerate().try_for_each(|(number, &value)| {
                let (row, point) = places.get(number, position);
                actions.deposit(row, layer as usize, way, point, value)
            })
        })
    })
}
