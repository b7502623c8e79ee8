//! Moves values within a column and between columns.

use super::Column;
use crate::Result;
use crate::world::Disjoint;

/// Values of this many bytes are permuted in place, so that each is copied once at most.
const WIDE: usize = 128;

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

/// Permutes values in place. `held` has room for one, and `placed` has a byte for each.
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
