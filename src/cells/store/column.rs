//! One value for each entity, side by side.

use super::Scalar;
use crate::Result;
use crate::advice::{CACHE_LINE, discard, prefer_huge_pages};
use crate::fallible::check_headroom;
use bytemuck::{Pod, Zeroable};
use std::sync::{Arc, OnceLock};

/// The lines that a growing column moves at a time.
const PIECE: usize = 1 << 14;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; CACHE_LINE]);

/// The values of one field, aligned to a cache line.
#[derive(Default)]
pub(crate) struct Column {
    lines: Vec<Line>,
    /// Bytes in a value. A column of width 0 stands for one that is absent.
    pub(super) width: usize,
    pub(super) len: usize,
    /// What the values are made of, if the column holds one of the model's fields.
    pub(super) scalar: Option<Scalar>,
    /// Rows at the end that hold no entity, and that the model does not see.
    pub(super) spare_rows: u8,
    /// They inherit `lines` before that is freed or moved.
    leases: Vec<ColumnLease>,
}

/// Keeps the memory of a column alive for a view that outlasts its tick.
#[derive(Clone, Default)]
pub(crate) struct ColumnLease(Arc<OnceLock<Arc<Vec<Line>>>>);

impl Drop for Column {
    fn drop(&mut self) {
        if !self.leases.is_empty() {
            self.detach_leases(Vec::new());
        }
    }
}

impl Column {
    pub(crate) fn new(width: usize) -> Self {
        Self { lines: Vec::new(), width, len: 0, scalar: None, spare_rows: 0, leases: Vec::new() }
    }

    pub(super) fn for_field(width: usize, scalar: Scalar) -> Self {
        let mut column = Self::new(width);
        column.scalar = Some(scalar);
        column
    }

    pub(super) fn add_lease(&mut self, heir: ColumnLease) {
        self.leases.push(heir);
    }

    /// Leaves the memory to its leases, if it has any, and goes on with a copy.
    pub(super) fn copy_if_leased(&mut self) -> Result {
        if !self.leases.is_empty() {
            let mut copy = Vec::new();
            copy.try_reserve_exact(self.lines.capacity())?;
            copy.extend_from_slice(&self.lines);
            self.detach_leases(copy);
        }
        Ok(())
    }

    #[cold]
    fn detach_leases(&mut self, replacement: Vec<Line>) {
        let lines = Arc::new(std::mem::replace(&mut self.lines, replacement));
        for ColumnLease(heir) in self.leases.drain(..) {
            heir.get_or_init(|| Arc::clone(&lines));
        }
    }

    /// The values, as any plain type.
    ///
    /// # Panics
    /// If the column's size is not a multiple of the type's.
    #[inline]
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(&self.lines)[..self.len * self.width])
    }

    /// As [`values`](Self::values), for writing.
    #[inline]
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut self.lines);
        bytemuck::cast_slice_mut(&mut bytes[..self.len * self.width])
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub(crate) fn value(&self, row: usize) -> &[u8] {
        &self.values()[row * self.width..][..self.width]
    }

    #[inline]
    pub(crate) fn value_mut(&mut self, row: usize) -> &mut [u8] {
        let width = self.width;
        &mut self.values_mut()[row * width..][..width]
    }

    /// Makes room for `len` values. Spare room stays near an eighth, since it counts against the
    /// memory per entity.
    pub(crate) fn reserve(&mut self, len: usize) -> Result {
        let lines = (len * self.width).div_ceil(CACHE_LINE);
        if lines > self.lines.capacity() {
            self.copy_if_leased()?;
            let mut grown = Vec::new();
            grown.try_reserve_exact(lines + lines / 8)?;
            check_headroom(lines * CACHE_LINE)?;
            // Piece by piece, so that a large column is never in memory twice.
            let mut pieces = self.lines.chunks_exact_mut(PIECE);
            for piece in &mut pieces {
                grown.extend_from_slice(piece);
                discard(piece);
            }
            grown.extend_from_slice(pieces.into_remainder());
            self.lines = grown;
        }
        Ok(())
    }

    /// For spare room that is about to be filled. Faults of small pages would take longer than that.
    pub(crate) fn prefer_huge_pages(&mut self) {
        prefer_huge_pages(self.lines.spare_capacity_mut());
    }

    /// New values are unspecified. Growing needs [`Self::reserve`] first.
    pub(crate) fn set_len(&mut self, len: usize) {
        let lines = (len * self.width).div_ceil(CACHE_LINE);
        if lines > self.lines.len() {
            self.lines.resize(lines, Line::zeroed());
        }
        self.len = len;
    }

    /// Adds `count` values from the front of `bytes`, and gives the rest.
    pub(crate) fn unpack<'a>(&mut self, count: usize, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let ((values, rest), start) = (bytes.split_at(count * self.width), self.len * self.width);
        self.reserve(self.len + count)?;
        self.set_len(self.len + count);
        self.values_mut()[start..].copy_from_slice(values);
        Ok(rest)
    }

    /// Gives memory back if most of it is unused.
    pub(crate) fn trim(&mut self) {
        let lines = (self.len * self.width).div_ceil(CACHE_LINE);
        if self.lines.capacity() > lines + lines / 2 + 4 && self.leases.is_empty() {
            self.lines.truncate(lines);
            self.lines.shrink_to(lines + lines / 8);
        }
    }

    /// Keeps the first `len` values, and hands the pages of the rest to the system. An allocator
    /// would hold on to them.
    pub(crate) fn release_after(&mut self, len: usize) {
        self.len = len;
        let lines = (len * self.width).div_ceil(CACHE_LINE);
        if self.leases.is_empty() {
            discard(&mut self.lines[lines..]);
            if lines == 0 {
                self.lines = Vec::new();
            }
        }
        self.lines.truncate(lines);
    }
}
