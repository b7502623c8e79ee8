//! Values of one width, side by side in memory.

use crate::Result;
use crate::advice::{CACHE_LINE, discard, prefer_huge_pages};
use crate::fallible::check_headroom;
use crate::world::Disjoint;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A growing buffer moves this many cache lines at a time.
const LINES_PER_MOVE: usize = 1 << 14;
/// Values of at least this many bytes are permuted in place, so that each is copied at most once.
const PERMUTED_IN_PLACE: usize = 128;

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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; CACHE_LINE]);

/// One value for each row, aligned to a cache line.
#[derive(Default)]
pub(crate) struct Buffer {
    lines: Vec<Line>,
    /// The bytes in one value.
    width: usize,
    len: usize,
    /// These get the memory when the buffer would otherwise free it or move it.
    leases: Vec<ColumnLease>,
}

/// Keeps the memory of a column alive for an array of the user's that outlasts its tick.
#[derive(Clone, Default)]
pub(crate) struct ColumnLease(Arc<OnceLock<Arc<Vec<Line>>>>);

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.leases.is_empty() {
            self.detach_leases(Vec::new());
        }
    }
}

impl Buffer {
    pub fn new(width: usize) -> Self {
        Self { lines: Vec::new(), width, len: 0, leases: Vec::new() }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The values, as any plain type.
    ///
    /// # Panics
    /// If the buffer's size is not a multiple of the type's.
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

    #[inline]
    pub fn value(&self, row: usize) -> &[u8] {
        &self.values()[row * self.width..][..self.width]
    }

    #[inline]
    pub fn value_mut(&mut self, row: usize) -> &mut [u8] {
        let width = self.width;
        &mut self.values_mut()[row * width..][..width]
    }

    /// Where the values begin. A foreign model writes through it while the buffer is lent to it.
    #[inline]
    pub fn start(&self) -> *const u8 {
        self.lines.as_ptr().cast()
    }

    #[inline]
    fn lines_for(&self, len: usize) -> usize {
        (len * self.width).div_ceil(CACHE_LINE)
    }

    /// Makes room for `len` values. It adds only an eighth, since unused room counts against the
    /// memory for each entity.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result {
        let lines = self.lines_for(len);
        if lines > self.lines.capacity() { self.grow(lines) } else { Ok(()) }
    }

    #[inline(never)]
    fn grow(&mut self, lines: usize) -> Result {
        self.copy_if_leased()?;
        let mut grown = Vec::new();
        grown.try_reserve_exact(lines + lines / 8)?;
        check_headroom(lines * CACHE_LINE)?;
        // The values move piece by piece, so that a large buffer is never in memory twice.
        let mut pieces = self.lines.chunks_exact_mut(LINES_PER_MOVE);
        for piece in &mut pieces {
            grown.extend_from_slice(piece);
            discard(piece);
        }
        grown.extend_from_slice(pieces.into_remainder());
        self.lines = grown;
        Ok(())
    }

    /// Hands the whole pages among some rows to the system. Their values are then unspecified.
    pub fn discard_rows(&mut self, rows: Range<usize>) {
        let bytes = rows.start * self.width..rows.end * self.width;
        discard(&mut self.values_mut::<u8>()[bytes]);
    }

    /// Forgets the values and hands their pages to the system, but keeps the room.
    pub fn vacate(&mut self) {
        discard(&mut self.lines);
        self.lines.clear();
        self.len = 0;
    }

    /// Whether it has much more room than `len` values need.
    #[inline]
    pub fn is_too_large_for(&self, len: usize) -> bool {
        let lines = self.lines_for(len);
        self.lines.capacity() > lines + lines / 2 + 4
    }

    /// Asks for huge pages for the reserved room, which is about to be filled. The faults of small
    /// pages would take longer than the filling.
    pub fn prefer_huge_pages(&mut self) {
        prefer_huge_pages(self.lines.spare_capacity_mut());
    }

    /// New values are unspecified. Growing needs [`Self::reserve`] first.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        let lines = self.lines_for(len);
        if lines > self.lines.len() {
            self.add_lines(lines);
        }
        self.len = len;
    }

    #[inline(never)]
    fn add_lines(&mut self, lines: usize) {
        self.lines.resize(lines, Line::zeroed());
    }

    /// Adds one value. It needs [`Self::reserve`] first.
    pub fn push(&mut self, value: &[u8]) {
        self.set_len(self.len + 1);
        self.value_mut(self.len - 1).copy_from_slice(value);
    }

    /// Gives memory back if much of it is unused.
    #[inline]
    pub fn trim(&mut self) {
        if self.is_too_large_for(self.len) && self.leases.is_empty() {
            let lines = self.lines_for(self.len);
            self.lines.truncate(lines);
            self.lines.shrink_to(lines + lines / 8);
        }
    }

    /// Keeps the first `len` values, and hands the pages of the rest straight to the system. An
    /// allocator would hold on to them.
    pub fn release_after(&mut self, len: usize) {
        self.len = len;
        let lines = self.lines_for(len);
        if self.leases.is_empty() {
            discard(&mut self.lines[lines..]);
            if lines == 0 {
                self.lines = Vec::new();
            }
        }
        self.lines.truncate(lines);
    }

    pub fn add_lease(&mut self, lease: ColumnLease) {
        self.leases.push(lease);
    }

    /// A lease of the memory. Asking again gives the same one, so the list of leases does not grow.
    pub fn lease(&mut self) -> ColumnLease {
        if self.leases.is_empty() {
            self.leases.push(ColumnLease::default());
        }
        self.leases[0].clone()
    }

    /// If the memory is leased, leaves it to the leases and goes on with a copy.
    pub fn copy_if_leased(&mut self) -> Result {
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
        for ColumnLease(lease) in self.leases.drain(..) {
            lease.get_or_init(|| Arc::clone(&lines));
        }
    }

    /// Adds `count` values from the front of `bytes`, and gives the rest of those.
    pub fn unpack<'a>(&mut self, count: usize, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let (values, rest) = bytes.split_at(count * self.width);
        let start = self.len * self.width;
        self.reserve(self.len + count)?;
        self.set_len(self.len + count);
        self.values_mut()[start..].copy_from_slice(values);
        Ok(rest)
    }

    /// Copies `source[rows[i]]` to `self[at + i]`.
    pub fn gather(&mut self, at: usize, source: &Self, rows: &[u32]) {
        let from = source.values::<u8>();
        let start = at * self.width;
        by_width!(width = self.width => {
            for (to, &row) in self.values_mut()[start..].chunks_exact_mut(width).zip(rows) {
                to.copy_from_slice(&from[row as usize * width..][..width]);
            }
        });
    }

    /// Puts the value of row `order[i]` in row `i`. `scratch` is any buffer that is not in use. It
    /// must have been made large enough with [`Self::reserve_scratch`].
    pub fn permute(&mut self, order: &[u32], scratch: &mut Self) {
        if self.width == 0 {
            return;
        }
        if self.width >= PERMUTED_IN_PLACE {
            let (held, placed) = scratch.as_room(self.scratch_bytes()).split_at_mut(self.width);
            return rotate_cycles(self.values_mut(), order, held, placed);
        }
        scratch.width = self.width;
        scratch.set_len(self.len);
        scratch.gather(0, self, order);
        self.values_mut::<u8>().copy_from_slice(scratch.values());
    }

    /// How much scratch memory [`Self::permute`] needs.
    pub fn scratch_bytes(&self) -> usize {
        if self.width >= PERMUTED_IN_PLACE { self.width + self.len } else { self.width * self.len }
    }

    /// Makes this buffer fit to be the scratch memory of [`Self::permute`].
    pub fn reserve_scratch(&mut self, bytes: usize) -> Result {
        self.width = 1;
        self.len = bytes;
        self.reserve(bytes)
    }

    /// Some of the bytes that [`Self::reserve_scratch`] has made room for.
    pub fn as_room(&mut self, bytes: usize) -> &mut [u8] {
        self.width = 1;
        self.set_len(bytes);
        self.values_mut()
    }

    /// Removes ascending rows, and fills each hole from the end.
    pub fn swap_remove(&mut self, rows: &[u32]) {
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

    /// Copies the values in the rows `from` to the rows `to`, within a column of this width.
    ///
    /// # Safety
    /// No other thread may use the rows `to` or write the rows `from`, and no row may be in both.
    pub unsafe fn copy_between(column: &Disjoint<u8>, width: usize, from: &[u32], to: &[u32]) {
        by_width!(width = width => {
            for (&from, &to) in from.iter().zip(to) {
                let [from, to] = [from, to].map(|row| row as usize * width);
                // SAFETY: promised by the caller.
                unsafe { column.slice_mut(to, width).copy_from_slice(column.slice(from, width)) };
            }
        });
    }

    /// Copies `self[i]` to `target[rows[i]]`. It does nothing if the target is empty.
    ///
    /// # Safety
    /// No other thread may use those rows of the target.
    pub unsafe fn scatter(&self, target: &Disjoint<u8>, rows: &[u32]) {
        by_width!(width = if target.is_empty() { 0 } else { self.width } => {
            for (from, &row) in self.values::<u8>().chunks_exact(width).zip(rows) {
                // SAFETY: promised by the caller.
                unsafe { target.slice_mut(row as usize * width, width) }.copy_from_slice(from);
            }
        });
    }
}

/// Permutes values in place. `held` has room for one value, and `placed` has a byte for each.
fn rotate_cycles(values: &mut [u8], order: &[u32], held: &mut [u8], placed: &mut [u8]) {
    let width = held.len();
    let bytes = |row: usize| row * width..(row + 1) * width;
    placed.fill(0);
    for first in 0..order.len() {
        if placed[first] != 0 || order[first] as usize == first {
            continue;
        }
        held.copy_from_slice(&values[bytes(first)]);
        let mut hole = first;
        while order[hole] as usize != first {
            values.copy_within(bytes(order[hole] as usize), hole * width);
            hole = order[hole] as usize;
            placed[hole] = 1;
        }
        values[bytes(hole)].copy_from_slice(held);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_holders_share_one_lease_that_outlasts_the_buffer() {
        let mut buffer = Buffer::new(1);
        buffer.unpack(1, &[7]).unwrap();
        let (start, leases) = (buffer.start(), [(); 3].map(|()| buffer.lease()));
        assert_eq!(buffer.leases.len(), 1);
        drop(buffer);
        assert!(leases.iter().all(|lease| lease.0.get().unwrap().as_ptr().cast() == start));
    }
}
