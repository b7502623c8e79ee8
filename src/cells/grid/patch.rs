//! One layer's values in a box of sites.

use super::lattice::Lattice;
use super::site_box::{Site, SiteBox};
use super::view::{LayerView, LayerViewMut};
use crate::Result;
use crate::cells::model::Beyond;
use crate::cells::store::{Buffer, ColumnLease, Number, Scalar, by_scalar};
use std::ops::Range;

pub(super) struct Patch {
    values: Buffer,
    scalar: Scalar,
    stored: SiteBox,
}

impl Patch {
    /// It has no sites yet.
    pub fn new(scalar: Scalar) -> Self {
        Self { values: Buffer::new(scalar.bytes()), scalar, stored: SiteBox::default() }
    }

    /// Makes it hold other sites. Their values are unspecified, or 0 if it had none before.
    pub fn cover(&mut self, sites: SiteBox) -> Result {
        self.values.reserve(sites.count())?;
        self.values.set_len(sites.count());
        self.values.trim();
        self.stored = sites;
        Ok(())
    }

    #[inline]
    pub fn stored(&self) -> SiteBox {
        self.stored
    }

    #[inline]
    pub fn view(&self, sites: SiteBox) -> LayerView<'_> {
        LayerView::new(self.values.values(), self.scalar, self.stored, sites)
    }

    pub fn view_mut(&mut self, sites: SiteBox) -> LayerViewMut<'_> {
        LayerViewMut::new(self.values.values_mut(), self.scalar, self.stored, sites)
    }

    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.values.values_mut()
    }

    /// Keeps the memory alive after the patch has gone.
    pub fn lease(&mut self) -> ColumnLease {
        self.values.lease()
    }

    fn bytes_of_row(&self, first: Site, len: usize) -> Range<usize> {
        let (start, width) = (self.stored.index(first), self.scalar.bytes());
        start * width..(start + len) * width
    }

    /// The bytes of each row of some sites.
    pub fn rows(&self, sites: SiteBox) -> impl Iterator<Item = &[u8]> {
        let len = sites.size()[0];
        sites.rows().map(move |first| &self.values.values()[self.bytes_of_row(first, len)])
    }

    /// Adds the values of some sites to `bytes`, in order.
    pub fn pack(&self, sites: SiteBox, bytes: &mut Vec<u8>) -> Result {
        bytes.try_reserve(sites.count() * self.scalar.bytes())?;
        self.rows(sites).for_each(|row| bytes.extend_from_slice(row));
        Ok(())
    }

    /// Takes the values of some sites from the front of `bytes`.
    pub fn unpack(&mut self, sites: SiteBox, bytes: &mut &[u8]) {
        for first in sites.rows() {
            let place = self.bytes_of_row(first, sites.size()[0]);
            let row = bytes.split_off(..place.len()).expect("the sender has packed these sites");
            self.values.values_mut()[place].copy_from_slice(row);
        }
    }

    /// Gives some sites a value that the layer can hold.
    pub fn fill(&mut self, sites: SiteBox, value: f64) {
        by_scalar!(T = self.scalar => {
            let value = T::from_f64(value).unwrap_or_default();
            let values = self.values.values_mut::<T>();
            let [len, rows, planes] = sites.size();
            let strides = self.stored.strides();
            for z in (0..planes).filter(|_| sites.count() > 0) {
                let plane = &mut values[self.stored.index(sites.low) + z * strides[2]..];
                match len {
                    // The side of a halo has one site in each row, which is not worth a call.
                    1 => (0..rows).for_each(|y| plane[y * strides[1]] = value),
                    _ => (0..rows).for_each(|y| plane[y * strides[1]..][..len].fill(value)),
                }
            }
        });
    }

    /// Fills the parts of the halo that lie in the planes of a slab, from the slab's own sites.
    pub fn fill_sides(&mut self, lattice: &Lattice, slab: SiteBox, beyond: Beyond) {
        let mut filled = slab;
        // Each axis also copies the halo of the axes before it, which covers edges and corners.
        for axis in 0..lattice.last_axis() {
            let (inner, outer) = (slab.along(axis), self.stored.along(axis));
            for coordinate in (outer.start..inner.start).chain(inner.end..outer.end) {
                let side = filled.with_along(axis, coordinate..coordinate + 1);
                match (lattice.source(axis, coordinate, beyond), beyond) {
                    (Some(source), _) => self.copy_along(side, axis, source - coordinate),
                    (None, Beyond::Value(value)) => self.fill(side, value),
                    (None, Beyond::Nearest) => unreachable!("the nearest site is a source"),
                }
            }
            filled = filled.with_along(axis, outer);
        }
    }

    /// Gives each of some sites the value that lies `distance` from it along an axis.
    fn copy_along(&mut self, sites: SiteBox, axis: usize, distance: i64) {
        let offset = distance as isize * self.stored.strides()[axis] as isize;
        by_scalar!(T = self.scalar => {
            let values = self.values.values_mut::<T>();
            for first in sites.rows() {
                let start = self.stored.index(first);
                for to in start..start + sites.size()[0] {
                    values[to] = values[to.wrapping_add_signed(offset)];
                }
            }
        });
    }
}
