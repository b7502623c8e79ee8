//! The two vectorised loops of the search.
//!
//! Both use only subtraction, multiplication and addition, in the same order in every lane, so
//! their results are the same at every SIMD level.

use super::SimdLevel;
use crate::cells::Point;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, mask32x8, u32x8};
use std::ops::Range;

/// The entities in a block.
pub const LANES: usize = 8;

/// A list of slots that a whole vector can be stored to at its end.
#[derive(Default)]
pub(super) struct Slots {
    items: Vec<u32>,
    len: usize,
}

impl Slots {
    pub fn as_slice(&self) -> &[u32] {
        &self.items[..self.len]
    }

    /// Adds some of `slots` after the first `len`, and gives the new length. The caller keeps that
    /// in a register.
    #[inline(always)]
    fn append<S: Simd>(&mut self, simd: S, len: usize, slots: u32x8<S>, keep: u64) -> usize {
        if self.items.len() < len + LANES {
            self.grow(len);
        }
        let kept = slots.compress(mask32x8::from_bitmask(simd, keep));
        kept.store_slice(&mut self.items[len..len + LANES]);
        len + keep.count_ones() as usize
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.items.resize(2 * len + 32 * LANES, 0);
    }
}

/// What a scan looks for: anchors within `reach` of any of `N` centres, ascending in x.
pub(super) struct Probe<const N: usize> {
    pub centres: [[f64; N]; 3],
    pub reach: f64,
}

#[inline(always)]
fn load<S: Simd, const D: usize>(simd: S, axes: [&[f64]; 3], at: usize) -> [f64x8<S>; D] {
    let mut vectors = [f64x8::splat(simd, 0.0); D];
    for axis in 0..D {
        vectors[axis] = f64x8::from_slice(simd, &axes[axis][at..at + LANES]);
    }
    vectors
}

#[inline(always)]
fn squared_distance<S: Simd, const D: usize>(from: &[f64x8<S>; D], to: Point) -> f64x8<S> {
    let offset = from[0] - to[0];
    let mut sum = offset * offset;
    for axis in 1..D {
        let offset = from[axis] - to[axis];
        sum += offset * offset;
    }
    sum
}

#[inline(always)]
fn lowest_bits(count: usize) -> u64 {
    (1 << count.min(LANES)) - 1
}

impl<const N: usize> Probe<N> {
    /// Sets `found` to the matches in the `windows`, which are parts of rows. Each window then
    /// starts after what no later probe of those rows can match.
    pub fn scan(
        &self,
        simd: SimdLevel,
        anchors: [&[f64]; 3],
        windows: &mut [Range<u32>],
        found: &mut Slots,
    ) {
        if anchors[2].is_empty() {
            dispatch!(simd.level(), simd => self.scan_with::<_, 2>(simd, anchors, windows, found));
        } else {
            dispatch!(simd.level(), simd => self.scan_with::<_, 3>(simd, anchors, windows, found));
        }
    }

    #[inline(always)]
    fn scan_with<S: Simd, const D: usize>(
        &self,
        simd: S,
        anchors: [&[f64]; 3],
        windows: &mut [Range<u32>],
        found: &mut Slots,
    ) {
        let [x, y, z] = self.centres;
        let limit = f64x8::splat(simd, self.reach * self.reach);
        let (behind, ahead) = (f64x8::splat(simd, x[N - 1] - self.reach), x[N - 1] + self.reach);
        let offsets = u32x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]);
        let mut len = 0;
        for window in windows {
            let (mut at, end, mut passed) = (window.start as usize, window.end as usize, 0);
            while at < end && anchors[0][at] <= ahead {
                let others = load::<S, D>(simd, anchors, at);
                let mut nearest = squared_distance(&others, [x[0], y[0], z[0]]);
                for lane in 1..N {
                    nearest = nearest.min(squared_distance(&others, [x[lane], y[lane], z[lane]]));
                }
                let inside = lowest_bits(end - at);
                let near = nearest.simd_le(limit).to_bitmask() & inside;
                len = found.append(simd, len, offsets + at as u32, near);
                passed += (others[0].simd_lt(behind).to_bitmask() & inside).count_ones();
                at += LANES;
            }
            window.start += passed;
        }
        found.len = len;
    }
}

/// Candidates with their current positions side by side, for picking out exact neighbours.
#[derive(Default)]
pub(super) struct Shortlist {
    len: usize,
    slots: Vec<u32>,
    position: [Vec<f64>; 3],
}

impl Shortlist {
    pub fn fill(&mut self, candidates: &[u32], position: [&[f64]; 3]) {
        self.len = candidates.len();
        self.slots.clear();
        self.slots.extend_from_slice(candidates);
        self.slots.resize(self.len + LANES, 0);
        for (gathered, axis) in
            self.position.iter_mut().zip(position).filter(|(_, a)| !a.is_empty())
        {
            gathered.clear();
            gathered.extend(self.slots.iter().map(|&slot| axis[slot as usize]));
        }
    }

    /// Sets `found` to the candidates within `radius` of `centre`, but for the slot `except`.
    pub fn pick(
        &self,
        simd: SimdLevel,
        centre: Point,
        radius: f64,
        except: u32,
        found: &mut Slots,
    ) {
        if self.position[2].is_empty() {
            dispatch!(simd.level(), simd => self.pick_with::<_, 2>(simd, centre, radius, except, found));
        } else {
            dispatch!(simd.level(), simd => self.pick_with::<_, 3>(simd, centre, radius, except, found));
        }
    }

    #[inline(always)]
    fn pick_with<S: Simd, const D: usize>(
        &self,
        simd: S,
        centre: Point,
        radius: f64,
        except: u32,
        found: &mut Slots,
    ) {
        let (limit, except) = (f64x8::splat(simd, radius * radius), u32x8::splat(simd, except));
        let position = self.position.each_ref().map(|axis| &axis[..]);
        let mut len = 0;
        for at in (0..self.len).step_by(LANES) {
            let slots = u32x8::from_slice(simd, &self.slots[at..at + LANES]);
            let near = squared_distance(&load::<S, D>(simd, position, at), centre).simd_le(limit);
            let others = !slots.simd_eq(except).to_bitmask() & lowest_bits(self.len - at);
            len = found.append(simd, len, slots, near.to_bitmask() & others);
        }
        found.len = len;
    }
}
