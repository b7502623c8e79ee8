//! One value for each entity, side by side.

use super::in_place::{discard, rotate_cycles};
use crate::Result;
use crate::world::Disjoint;
use bytemuck::{Pod, Zeroable};
use std::sync::{Arc, OnceLock};

const LINE: usize = 64;
/// The lines that a growing column moves at a time.
const PIECE: usize = 1 << 14;
/// Values of this many bytes are permuted in place, so that each is copied once at most.
const WIDE: usize = 2 * LINE;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

/// The values of one field, aligned to a cache line.
#[derive(Default)]
pub struct Column {
    lines: Vec<Line>,
    /// Bytes in a value. A column of width 0 stands for one that is absent.
    width: usize,
    len: usize,
    /// They inherit `lines` before that is freed or moved.
    heirs: Vec<Share>,
}

/// Keeps the memory of a column alive for a view that outlasts its tick.
#[derive(Clone, Default)]
pub(crate) struct Share(Arc<OnceLock<Arc<Vec<Line>>>>);

impl Drop for Column {
    fn drop(&mut self) {
        if !self.heirs.is_empty() {
            self.bequeath(Vec::new());
        }
    }
}

/// Expands `body` once for each common width, so that copying a value is a plain move.
macro_rules! by_width {
    ($width:ident = $value:expr => $body:expr) => {
        by_width!($width = $value => $body; 1 2 4 8 12 16 24 32)
    };
    ($width:ident = $value:expr => $body:expr; $($common:literal)+) => {
        match $value {
            0 => {}
            $($common => {
                let $width = $common;
                $body
            })+
            $width => $body,
        }
    };
}

impl Column {
    pub(crate) fn new(width: usize) -> Self {
        Self { lines: Vec::new(), width, len: 0, heirs: Vec::new() }
    }

    pub(super) fn add_heir(&mut self, heir: Share) {
        self.heirs.push(heir);
    }

    /// Leaves the memory to its heirs, if it has any, and goes on with a copy.
    pub(super) fn part_from_heirs(&mut self) -> Result {
        if !self.heirs.is_empty() {
            let mut copy = Vec::new();
            copy.try_reserve_exact(self.lines.capacity())?;
            copy.extend_from_slice(&self.lines);
            self.bequeath(copy);
        }
        Ok(())
    }

    #[cold]
    fn bequeath(&mut self, replacement: Vec<Line>) {
        let lines = Arc::new(std::mem::replace(&mut self.lines, replacement));
        for Share(heir) in self.heirs.drain(..) {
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
        let lines = (len * self.width).div_ceil(LINE);
        if lines > self.lines.capacity() {
            self.part_from_heirs()?;
            let mut grown = Vec::new();
            grown.try_reserve_exact(lines + lines / 8)?;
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
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE: usize = 2 << 20;
            let room = self.lines.spare_capacity_mut();
            let skipped = room.as_ptr().align_offset(HUGE_PAGE).min(room.len());
            let pages = &mut room[skipped..];
            let len = size_of_val(pages) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the memory is this column's, and the advice changes none of it.
            unsafe { libc::madvise(pages.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
        }
    }

    /// New values are unspecified. Growing needs [`Self::reserve`] first.
    pub(crate) fn set_len(&mut self, len: usize) {
        let lines = (len * self.width).div_ceil(LINE);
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
        let lines = (self.len * self.width).div_ceil(LINE);
        if self.lines.capacity() > lines + lines / 2 + 4 && self.heirs.is_empty() {
            self.lines.truncate(lines);
            self.lines.shrink_to(lines + lines / 8);
        }
    }

    /// Keeps the first `len` values, and hands the pages of the rest to the system. An allocator
    /// would hold on to them.
    pub(crate) fn release_after(&mut self, len: usize) {
        self.len = len;
        let lines = (len * self.width).div_ceil(LINE);
        if self.heirs.is_empty() {
            discard(&mut self.lines[lines..]);
            if lines == 0 {
                self.lines = Vec::new();
            }
        }
        self.lines.truncate(lines);
    }

    /// Copies `source[rows[i]]` to `self[at + i]`.
    pub(crate) fn gather(&mut self, at: usize, source: &Self, rows: &[u32]) {
        let (from, start) = (source.values::<u8>(), at * self.width);
        by_width!(width = self.width => {
            for (to, &row) in self.values_mut()[start..].chunks_exact_mut(width).zip(rows) {
                to.copy_from_slice(&from[row as usize * width..][..width]);
            }
        });
    }

    /// Puts the value of `order[i]` at `i`.
    pub(crate) fn permute(&mut self, order: &[u32], scratch: &mut Self) {
        if self.width == 0 {
            return;
        }
        if self.width >= WIDE {
            scratch.width = 1;
            scratch.set_len(self.scratch_bytes());
            let (held, placed) = scratch.values_mut().split_at_mut(self.width);
            return rotate_cycles(self.values_mut(), order, held, placed);
        }
        scratch.width = self.width;
        scratch.set_len(self.len);
        scratch.gather(0, self, order);
        self.values_mut::<u8>().copy_from_slice(scratch.values());
    }

    /// How much scratch memory [`Self::permute`] needs.
    pub(crate) fn scratch_bytes(&self) -> usize {
        if self.width >= WIDE { self.width + self.len } else { self.width * self.len }
    }

    /// Makes a scratch column large enough to [`permute`](Self::permute) this many bytes.
    pub(crate) fn reserve_scratch(&mut self, bytes: usize) -> Result {
        self.width = 1;
        self.len = bytes;
        self.reserve(bytes)
    }

    /// Removes ascending rows, and fills each hole from the end.
    pub(crate) fn swap_remove(&mut self, rows: &[u32]) {
        let mut last = self.len;
        by_width!(width = self.width => {
            let bytes = self.values_mut::<u8>();
            for &row in rows.iter().rev() {
                last -= 1;
                bytes.copy_within(last * width..(last + 1) * width, row as usize * width);
            }
        });
        self.len -= rows.len();
    }

    /// Copies the values in the slots `from` to the slots `to`, in a column of this width.
    ///
    /// # Safety
    /// No other thread may use the slots `to`, or write the slots `from`, and none may be both.
    pub(crate) unsafe fn copy_between(
        column: &Disjoint<u8>,
        width: usize,
        from: &[u32],
        to: &[u32],
    ) {
        by_width!(width = width => {
            for (&from, &to) in from.iter().zip(to) {
                let [from, to] = [from, to].map(|slot| slot as usize * width);
                // SAFETY: promised by the caller.
                unsafe { column.slice_mut(to, width).copy_from_slice(column.slice(from, width)) };
            }
        });
    }

    /// Copies `self[i]` to `target[slots[i]]`, unless the target is absent.
    ///
    /// # Safety
    /// No other thread may use those slots of the target.
    pub(crate) unsafe fn scatter(&self, target: &Disjoint<u8>, slots: &[u32]) {
        by_width!(width = if target.is_empty() { 0 } else { self.width } => {
            for (from, &slot) in self.values::<u8>().chunks_exact(width).zip(slots) {
                // SAFETY: promised by the caller.
                unsafe { target.slice_mut(slot as usize * width, width) }.copy_from_slice(from);
            }
        });
    }
}
