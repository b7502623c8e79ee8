//! Boxes of sites.

use serde::{Deserialize, Serialize};
use std::array::from_fn;
use std::ops::Range;

/// A site's number along each axis. In 2D the last is 0.
pub type Site = [i64; 3];

/// The sites from `low` up to but not including `high`. In an array of them, x runs fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteBox {
    /// The lowest site, which is inside.
    pub low: Site,
    /// The highest corner, which is outside.
    pub high: Site,
}

impl SiteBox {
    /// The number of sites along each axis.
    #[inline]
    pub fn size(&self) -> [usize; 3] {
        from_fn(|axis| (self.high[axis] - self.low[axis]).max(0) as usize)
    }

    /// The number of sites.
    #[inline]
    pub fn count(&self) -> usize {
        self.size().into_iter().product()
    }

    /// The first site of each row along x, in order.
    pub fn rows(&self) -> impl Iterator<Item = Site> + use<> {
        let Self { low, high } = *self;
        let along_z = if high[0] > low[0] { low[2]..high[2] } else { 0..0 };
        along_z.flat_map(move |z| (low[1]..high[1]).map(move |y| [low[0], y, z]))
    }

    /// Every site, in order.
    pub fn sites(&self) -> impl Iterator<Item = Site> + use<> {
        let end = self.high[0];
        self.rows().flat_map(move |[start, y, z]| (start..end).map(move |x| [x, y, z]))
    }

    /// How far apart in an array two sites are that follow each other along each axis.
    #[inline]
    pub(crate) fn strides(&self) -> [usize; 3] {
        let [x, y, _] = self.size();
        [1, x, x * y]
    }

    /// The place of one of its sites in an array of them.
    #[inline]
    pub(crate) fn index(&self, site: Site) -> usize {
        let strides = self.strides();
        (0..3).map(|axis| (site[axis] - self.low[axis]) as usize * strides[axis]).sum()
    }

    /// The site at a place in an array of them.
    #[inline]
    pub(super) fn site_at(&self, index: usize) -> Site {
        let [len, rows, _] = self.size();
        let (row, x) = (index / len, index % len);
        let (z, y) = if row < rows { (0, row) } else { (row / rows, row % rows) };
        from_fn(|axis| self.low[axis] + [x, y, z][axis] as i64)
    }

    pub(super) fn along(&self, axis: usize) -> Range<i64> {
        self.low[axis]..self.high[axis]
    }

    /// The same box, but for its extent along one axis.
    pub(super) fn with_along(mut self, axis: usize, range: Range<i64>) -> Self {
        (self.low[axis], self.high[axis]) = (range.start, range.end);
        self
    }

    pub(super) fn widened(self, by: [i64; 3]) -> Self {
        Self { low: from_fn(|a| self.low[a] - by[a]), high: from_fn(|a| self.high[a] + by[a]) }
    }

    #[inline]
    pub(super) fn holds(&self, site: Site) -> bool {
        (0..3).all(|axis| self.along(axis).contains(&site[axis]))
    }

    pub(super) fn holds_all(&self, other: Self) -> bool {
        let holds = |a: usize| self.low[a] <= other.low[a] && other.high[a] <= self.high[a];
        other.count() == 0 || (0..3).all(holds)
    }

    /// The smallest box that also holds a site.
    #[inline]
    pub(super) fn including(self, site: Site) -> Self {
        if self.count() == 0 {
            return Self { low: site, high: site.map(|along| along + 1) };
        }
        let low = from_fn(|axis| self.low[axis].min(site[axis]));
        Self { low, high: from_fn(|axis| self.high[axis].max(site[axis] + 1)) }
    }
}
