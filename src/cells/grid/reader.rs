//! What entities read of the grid.

use super::empty_sites::EmptySites;
use super::indexer::{BATCH, Indexer, Points};
use super::lattice::Lattice;
use super::patch::Patch;
use super::site_box::{Site, SiteBox};
use super::view::LayerView;
use crate::Result;
use crate::cells::geometry::Point;
use crate::cells::model::{Grid, no_grid};
use crate::cells::search::Neighbours;
use crate::cells::simd::SimdLevel;
use crate::cells::store::{Number, by_scalar, point_at};
use crate::error::require;
use crate::fallible::try_collect;
use std::array::from_fn;
use std::ops::Range;

/// The sites around one, without that one itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Neighbourhood {
    /// Those at most this many sites away along every axis.
    Square(usize),
    /// Those that this many steps along the axes can reach.
    Cross(usize),
}

/// What a rank has of a grid in a pass.
#[derive(Clone, Copy)]
pub(super) struct Readable<'a> {
    pub grid: &'a Grid,
    pub lattice: &'a Lattice,
    /// Each of these has one for each layer. On several ranks the patches can store different
    /// sites, so an index into one does not serve for another.
    pub patches: &'a [Patch],
    pub empty_sites: &'a [EmptySites],
    pub simd: SimdLevel,
}

/// Reads the grid as it was before this pass. A site is named by any point in it. On several ranks,
/// only the sites within the grid's reach of where an entity was before the pass are at hand.
#[derive(Clone, Copy, Default)]
pub struct GridReader<'a>(Option<Readable<'a>>);

impl<'a> GridReader<'a> {
    pub(super) fn new(readable: Readable<'a>) -> Self {
        Self(Some(readable))
    }

    /// The grid's declaration, and where its sites lie.
    #[inline]
    pub(crate) fn declared(&self) -> Result<(&'a Grid, &'a Lattice)> {
        self.readable().map(|readable| (readable.grid, readable.lattice))
    }

    #[inline]
    fn readable(&self) -> Result<&Readable<'a>> {
        self.0.as_ref().ok_or_else(no_grid)
    }

    /// All of a layer that is at hand, for plain reads. It reaches beyond the walls and the period.
    #[inline]
    pub fn window(&self, layer: usize) -> Result<LayerView<'a>> {
        let Readable { grid, patches, .. } = *self.readable()?;
        grid.layer(layer)?;
        Ok(patches[layer].view(patches[layer].stored()))
    }

    /// The site that holds a point.
    #[inline]
    pub fn site_at(&self, point: Point) -> Result<Site> {
        Ok(self.locate(point)?.0)
    }

    /// The place of a point's site among all sites, with x running fastest. It suits as the key of
    /// a claim.
    #[inline]
    pub fn site_number(&self, point: Point) -> Result<u64> {
        Ok(self.readable()?.lattice.sites().index(self.site_at(point)?) as u64)
    }

    /// The [`site_number`](Self::site_number) of up to [`BATCH`] points. It gives false if they have
    /// to be taken one by one.
    pub(crate) fn try_site_numbers(&self, points: Points, numbers: &mut [u64]) -> bool {
        let Some(Readable { lattice, simd, .. }) = self.0 else { return false };
        Indexer::new(lattice, lattice.sites(), 0, simd).find(points, numbers)
    }

    /// The centre of the site that has a [number](Self::site_number).
    #[inline]
    pub fn site_centre(&self, number: u64) -> Result<Point> {
        let lattice = self.readable()?.lattice;
        let count = lattice.sites().count() as u64;
        require!(number < count, "there is no site {number}: the grid has {count}");
        Ok(lattice.centre_of(lattice.sites().site_at(number as usize)))
    }

    #[inline]
    fn locate(&self, point: Point) -> Result<(Site, Point)> {
        let lattice = self.readable()?.lattice;
        lattice.locate(point).ok_or_else(|| lattice.outside("a site is read", point))
    }

    /// The index in a window of a site or of its periodic copy, with `reach` sites on every side.
    #[inline]
    fn index_in(&self, window: &LayerView, mut site: Site, reach: usize) -> Result<usize> {
        let (lattice, at_hand) = (self.readable()?.lattice, window.sites());
        let most = lattice.reach();
        require!(
            reach <= most as usize,
            "sites {reach} away are read, but the grid's reach is {most}"
        );
        for (axis, along) in site.iter_mut().enumerate().take(lattice.dimensions()) {
            let inner = at_hand.low[axis] + reach as i64..at_hand.high[axis] - reach as i64;
            if lattice.is_periodic(axis) && !inner.contains(along) {
                let period = lattice.sites().high[axis];
                *along = inner.start + (*along - inner.start).rem_euclid(period);
            }
            require!(
                inner.contains(along),
                "a site is read that is too far from its entity for a run on several ranks: raise \
                 the grid's reach"
            );
        }
        Ok(window.index(site))
    }

    /// The value of a point's site.
    #[inline]
    pub fn read(&self, layer: usize, point: Point) -> Result<f64> {
        let window = self.window(layer)?;
        let index = self.index_in(&window, self.site_at(point)?, 0)?;
        Ok(by_scalar!(T = window.scalar() => window.values::<T>()[index].to_f64()))
    }

    /// The value at a point, linear along each axis between the centres of the nearest sites.
    pub fn interpolate(&self, layer: usize, point: Point) -> Result<f64> {
        let (window, (site, within)) = (self.window(layer)?, self.locate(point)?);
        let (dimensions, strides) = (self.readable()?.lattice.dimensions(), window.strides());
        let mut lowest = self.index_in(&window, site, 1)?;
        let mut weights = [0.0; 3];
        for axis in 0..dimensions {
            let is_below_centre = within[axis] < 0.5;
            lowest -= usize::from(is_below_centre) * strides[axis];
            weights[axis] = within[axis] + if is_below_centre { 0.5 } else { -0.5 };
        }
        let mix = |low: f64, high: f64, axis: usize| low + (high - low) * weights[axis];
        Ok(by_scalar!(T = window.scalar() => {
            let values = window.values::<T>();
            let row = |at: usize| mix(values[at].to_f64(), values[at + 1].to_f64(), 0);
            let plane = |at: usize| mix(row(at), row(at + strides[1]), 1);
            if dimensions == 2 { plane(lowest) } else { mix(plane(lowest), plane(lowest + strides[2]), 2) }
        }))
    }

    /// Visits the indices of the sites around the one at `centre`, in order, in pieces of rows.
    #[inline]
    fn for_each_piece(
        &self,
        (centre, strides): (usize, [usize; 3]),
        around: Neighbourhood,
        mut visit: impl FnMut(Range<usize>),
    ) -> Result {
        let reach = around.reach() as isize;
        let depth = if self.readable()?.lattice.dimensions() == 3 { reach } else { 0 };
        for z in -depth..=depth {
            for y in -reach..=reach {
                let half = match around {
                    Neighbourhood::Square(_) => reach,
                    Neighbourhood::Cross(_) => reach - y.abs() - z.abs(),
                };
                let Ok(half) = usize::try_from(half) else { continue };
                let middle =
                    centre.wrapping_add_signed(y * strides[1] as isize + z * strides[2] as isize);
                if middle == centre {
                    visit(middle - half..middle);
                    visit(middle + 1..middle + half + 1);
                } else {
                    visit(middle - half..middle + half + 1);
                }
            }
        }
        Ok(())
    }

    /// The sum of the values around a point's site.
    #[inline]
    pub fn sum_around(&self, layer: usize, point: Point, around: Neighbourhood) -> Result<f64> {
        let window = self.window(layer)?;
        let centre =
            (self.index_in(&window, self.site_at(point)?, around.reach())?, window.strides());
        let mut sum = 0.0;
        by_scalar!(T = window.scalar() => {
            let values = window.values::<T>();
            self.for_each_piece(centre, around, |piece| sum += T::sum(&values[piece]))?;
        });
        Ok(sum)
    }

    /// The [`sum_around`](Self::sum_around) of up to [`BATCH`] points, or without a neighbourhood
    /// their [`read`](Self::read). It gives false if they have to be taken one by one.
    pub(crate) fn try_read_all(
        &self,
        (layer, around): (usize, Option<Neighbourhood>),
        points: Points,
        results: &mut [f64],
    ) -> Result<bool> {
        let (window, Readable { lattice, simd, .. }) = (self.window(layer)?, *self.readable()?);
        let reach = around.map_or(0, Neighbourhood::reach);
        let indices = &mut [0; BATCH][..results.len()];
        if reach > lattice.reach() as usize
            || !Indexer::new(lattice, window.sites(), reach, simd).find(points, indices)
        {
            return Ok(false);
        }
        by_scalar!(T = window.scalar() => {
            let values = window.values::<T>();
            let Some(around) = around else {
                let places = results.iter_mut().zip(&*indices);
                places.for_each(|(result, &index)| *result = values[index as usize].to_f64());
                return Ok(true);
            };
            results.fill(0.0);
            let centre = indices.first().map_or(0, |&index| index as usize);
            self.for_each_piece((centre, window.strides()), around, |piece| {
                let from = (indices.iter()).map(|&index| index as usize + piece.start - centre);
                // The usual lengths get loops of their own, which the compiler unrolls.
                match piece.len() {
                    1 => add_pieces(values, from, 1, results),
                    2 => add_pieces(values, from, 2, results),
                    3 => add_pieces(values, from, 3, results),
                    5 => add_pieces(values, from, 5, results),
                    len => add_pieces(values, from, len, results),
                }
            })?;
        });
        Ok(true)
    }

    /// Calls `each` with every value around a point's site, in order, with x running fastest.
    #[inline]
    pub fn read_around(
        &self,
        layer: usize,
        point: Point,
        around: Neighbourhood,
        mut each: impl FnMut(f64),
    ) -> Result {
        let window = self.window(layer)?;
        let centre =
            (self.index_in(&window, self.site_at(point)?, around.reach())?, window.strides());
        by_scalar!(T = window.scalar() => {
            let values = window.values::<T>();
            self.for_each_piece(centre, around, |piece| values[piece].iter().for_each(|it| each(it.to_f64())))
        })
    }

    /// How many sites a neighbourhood has.
    pub fn count_around(&self, around: Neighbourhood) -> Result<usize> {
        let lattice = self.readable()?.lattice;
        let (reach, most) = (around.reach(), lattice.reach() as usize);
        require!(reach <= most, "sites {reach} away are read, but the grid's reach is {most}");
        let stored = lattice.with_halo(lattice.sites());
        let mut count = 0;
        let centre = (stored.index([0; 3]), stored.strides());
        self.for_each_piece(centre, around, |piece| count += piece.len()).map(|()| count)
    }

    /// The centre of one of a layer's empty sites, anywhere in the grid, as a `uniform` number from
    /// 0 to 1 chooses it. It gives `None` if no site is empty.
    pub fn empty_site(&self, layer: usize, uniform: f64) -> Result<Option<Point>> {
        let Readable { grid, lattice, empty_sites, simd, .. } = *self.readable()?;
        let declared = grid.layer(layer)?;
        let name = &declared.name;
        require!(declared.lists_empty_sites, "layer {name:?} does not list its empty sites");
        check_uniform(uniform)?;
        // The levels with vectors also count bits in one instruction.
        Ok(simd.run(
            #[inline(always)]
            || empty_sites[layer].draw(lattice, uniform).map(|site| lattice.centre_of(site)),
        ))
    }

    /// The steps from a site to each of those around it, with x running fastest.
    pub fn steps_around(&self, around: Neighbourhood) -> Result<Vec<Site>> {
        let mut steps = Vec::new();
        steps.try_reserve_exact(self.count_around(around)?)?;
        let (lattice, reach) = (self.readable()?.lattice, around.reach() as i64);
        let depth = if lattice.dimensions() == 3 { reach } else { 0 };
        let square = SiteBox { low: [0; 3], high: [1; 3] }.widened([reach, reach, depth]);
        let is_square = matches!(around, Neighbourhood::Square(_));
        steps.extend(square.sites().filter(|step| {
            let length: i64 = step.iter().map(|along| along.abs()).sum();
            length > 0 && (is_square || length <= reach)
        }));
        Ok(steps)
    }

    /// The centre of the site that one of `steps` leads to from a point's site. A `uniform` number
    /// from 0 to 1 chooses among those that cross no wall. If all do, it is the point's own site.
    #[inline]
    pub fn site_beside(&self, point: Point, steps: &[Site], uniform: f64) -> Result<Point> {
        check_uniform(uniform)?;
        let lattice = self.readable()?.lattice;
        Ok(lattice.centre_of(lattice.draw_step(self.site_at(point)?, steps, uniform)))
    }

    /// The [`site_beside`](Self::site_beside) of up to [`BATCH`] points. It gives false if they have
    /// to be taken one by one.
    pub(crate) fn try_sites_beside<const AXES: usize>(
        &self,
        (points, uniform): (Points, &[f64]),
        steps: &[Site],
        centres: &mut [[f64; AXES]],
    ) -> bool {
        let Some(Readable { lattice, simd, .. }) = self.0 else { return false };
        let (indexer, count) = (Indexer::new(lattice, lattice.sites(), 0, simd), centres.len());
        let mut sites = [[0; BATCH]; AXES];
        let are_uniform = uniform.iter().fold(true, |all, it| all & (0.0..1.0).contains(it));
        let find = |axis: usize| indexer.find_along(axis, points[axis], &mut sites[axis][..count]);
        if !are_uniform || !(0..AXES).all(find) {
            return false;
        }
        for (place, (centre, &uniform)) in centres.iter_mut().zip(uniform).enumerate() {
            let site = from_fn(|axis| sites.get(axis).map_or(0, |along| along[place] as i64));
            let found = lattice.centre_of(lattice.draw_step(site, steps, uniform));
            *centre = from_fn(|axis| found[axis]);
        }
        true
    }

    /// The ascending slots of those of a search's ghosts that are at a point's site. The space's
    /// radius must be more than half a site's diagonal.
    pub fn occupants(&self, neighbours: &mut Neighbours, point: Point) -> Result<Vec<u32>> {
        let (Readable { grid, lattice, .. }, site) = (self.readable()?, self.site_at(point)?);
        let to_corner = grid.centre_to_corner(lattice.dimensions());
        let position = neighbours.ghosts().position;
        let (_, near) = neighbours
            .around(lattice.centre_of(site), to_corner)
            .map_err(|error| error.context("cannot find who is at a site"))?;
        let is_there =
            |&slot: &u32| lattice.site_at(point_at(position, slot as usize)) == Some(site);
        try_collect(near.iter().copied().filter(is_there))
    }
}

/// Adds to each of `sums` the `len` values that begin at its index.
#[inline(always)]
fn add_pieces<T: Number>(
    values: &[T],
    indices: impl Iterator<Item = usize>,
    len: usize,
    sums: &mut [f64],
) {
    for (sum, index) in sums.iter_mut().zip(indices) {
        *sum += T::sum(&values[index..index + len]);
    }
}

#[inline]
fn check_uniform(uniform: f64) -> Result {
    require!((0.0..1.0).contains(&uniform), "{uniform} is not from 0 up to but not including 1");
    Ok(())
}

impl Neighbourhood {
    #[inline]
    fn reach(self) -> usize {
        let (Self::Square(reach) | Self::Cross(reach)) = self;
        reach
    }
}
