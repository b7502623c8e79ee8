//! Finds candidates: the ghosts whose anchors may be within reach of some centres.
//!
//! It can err, by a rounding that depends on the SIMD level, but only toward finding too many.

use super::Index;
use super::vectors::{Axes, LANES, level_off, lowest_bits};
use crate::Result;
use crate::cells::Point;
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask32x8, u32x8};
use std::hint::select_unpredictable;

/// Adjacent rows with up to this many ghosts in all are scanned whole, as one window.
const JOINED: u32 = 4 * LANES as u32;
/// Shrinks a centre's squared offset by more than rounding can add to a distance from it.
const LENIENCY: f64 = 1.0 - 1e-12;

/// Slots that a search has yet to scan.
struct Window {
    start: u32,
    end: u32,
    /// How far along x it is scanned. That is without end if it has several rows.
    reach: f64,
}

#[derive(Default)]
pub(super) struct Scanner {
    windows: Vec<Window>,
    /// The first `len` are what was found. A whole vector can be stored after them.
    slots: Vec<u32>,
    len: usize,
}

impl Scanner {
    #[inline]
    pub fn found(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    /// Drops some of what was found, without a branch.
    #[inline]
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        let (slots, mut len) = (&mut self.slots[..self.len], 0);
        for at in 0..slots.len() {
            slots[len] = slots[at];
            len += usize::from(keep(slots[at]));
        }
        self.len = len;
    }

    /// Takes the rows within reach of a box, each from where its anchors' `x` comes within reach.
    #[inline(always)]
    pub fn open(&mut self, index: &Index, x: &[f64], low: Point, high: Point) {
        let (reach, grid) = (index.reach, index.grid);
        let first = grid.key([0.0, low[1] - reach, low[2] - reach]);
        let last = grid.key([0.0, high[1] + reach, high[2] + reach]);
        self.windows.clear();
        let mut longest = 0;
        for borders in index.rows.between(first, last) {
            let (start, end) = (borders[0], borders[borders.len() - 1]);
            if end - start > JOINED {
                for row in borders.windows(2) {
                    self.windows.push(Window { start: row[0], end: row[1], reach });
                    longest = longest.max(row[1] - row[0]);
                }
            } else if start < end {
                self.windows.push(Window { start, end, reach: f64::INFINITY });
            }
        }
        // The binary searches of all rows take each step together, so that their waits overlap.
        for bit in (0..u32::BITS - longest.leading_zeros()).rev() {
            for Window { start, end, reach } in &mut self.windows {
                let next = (*start + (1 << bit)).min(*end);
                *start = select_unpredictable(x[next as usize - 1] < low[0] - *reach, next, *start);
            }
        }
    }

    /// Finds the anchors in the windows that are within `reach` of any of `N` centres, which ascend
    /// in x. Each window then starts after what no later scan of it can find.
    #[inline(always)]
    pub fn scan<S: Simd, const D: usize, const N: usize>(
        &mut self,
        simd: S,
        anchors: Axes,
        centres: &[[f64; N]; 3],
        reach: f64,
    ) -> Result {
        // With the first centre as origin, |a - c|² is |a|² + (|c|² - 2 a·c), which takes half the
        // operations for each further centre.
        let (mut weights, mut squares) = ([[0.0; N]; D], [0.0; N]);
        for axis in 0..D {
            for lane in 0..N {
                let offset = centres[axis][lane] - centres[axis][0];
                weights[axis][lane] = -2.0 * offset;
                squares[lane] += offset * offset * LENIENCY;
            }
        }
        let (anchors, last_x) = (level_off::<D>(anchors), centres[0][N - 1]);
        let (zero, steps) = (f64x8::splat(simd, 0.0), [0, 1, 2, 3, 4, 5, 6, 7]);
        let (mut found, mut len) = (&mut self.slots[..], 0);
        for window in &mut self.windows {
            let (mut at, end, mut passed) = (window.start as usize, window.end as usize, 0);
            let (behind, ahead) = (last_x - window.reach, last_x + window.reach);
            while at < end && anchors[0][at] <= ahead {
                let (mut offsets, mut nearest) = ([zero; D], zero);
                for axis in 0..D {
                    let anchors = f64x8::from_slice(simd, &anchors[axis][at..at + LANES]);
                    offsets[axis] = anchors - centres[axis][0];
                }
                for lane in 1..N {
                    let mut sum = f64x8::splat(simd, squares[lane]);
                    for axis in 0..D {
                        sum = offsets[axis].mul_add(weights[axis][lane], sum);
                    }
                    nearest = nearest.min(sum);
                }
                for offset in offsets {
                    nearest = offset.mul_add(offset, nearest);
                }
                let inside = lowest_bits(end - at);
                let near = nearest.simd_le(reach * reach).to_bitmask() & inside;
                if found.len() < len + LANES {
                    found = grow(&mut self.slots)?;
                }
                let slots = u32x8::from_slice(simd, &steps) + at as u32;
                let slots = slots.compress(mask32x8::from_bitmask(simd, near));
                slots.store_slice(&mut found[len..len + LANES]);
                len += near.count_ones() as usize;
                let x = f64x8::from_slice(simd, &anchors[0][at..at + LANES]);
                passed += (x.simd_lt(behind).to_bitmask() & inside).count_ones();
                at += LANES;
            }
            window.start += passed;
        }
        self.len = len;
        Ok(())
    }
}

#[cold]
fn grow(slots: &mut Vec<u32>) -> Result<&mut [u32]> {
    slots.try_reserve(32 * LANES)?;
    slots.resize(slots.capacity(), 0);
    Ok(slots)
}
