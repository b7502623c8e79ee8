//! The choice of vector instructions, made at run time.

use crate::Result;
use crate::error::require;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

/// The entities in a block. Vector code takes this many `f64` at a time, at every level.
pub const LANES: usize = 8;

/// A width of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    /// What every processor of the architecture has: SSE2 or NEON.
    Baseline,
    /// AVX2.
    Avx2,
    /// AVX-512, as from Ice Lake and Zen 4 on.
    Avx512,
}

impl SimdLevel {
    /// The widest that this processor has.
    pub fn best() -> Self {
        let has = |level: &Self| level.token().is_some();
        [Self::Avx512, Self::Avx2].into_iter().find(has).unwrap_or(Self::Baseline)
    }

    fn token(self) -> Option<Level> {
        match self {
            Self::Baseline => Some(Level::baseline()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(not(target_arch = "x86_64"))]
            _ => None,
        }
    }

    pub(crate) fn check(self) -> Result {
        require!(self.token().is_some(), "simd is {self:?}, which this processor does not have");
        Ok(())
    }

    #[inline]
    pub(crate) fn level(self) -> Level {
        self.token().unwrap_or(Level::baseline())
    }

    /// Runs `body` compiled for this level. It and what it calls must be `#[inline(always)]`.
    #[inline]
    pub(crate) fn run<T>(self, body: impl FnOnce() -> T) -> T {
        dispatch!(self.level(), _ => body())
    }
}

/// The least and the greatest of some finite values. Both are 0 if there are none.
#[inline(always)]
pub(crate) fn extent<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let Some(last) = values.len().checked_sub(1) else { return (0.0, 0.0) };
    let mut tail = [0.0; LANES];
    for (back, value) in tail.iter_mut().enumerate() {
        *value = values[last.saturating_sub(back)];
    }
    let tail = f64x8::from_slice(simd, &tail);
    let (mut low, mut high) = (tail, tail);
    for chunk in values.as_chunks::<LANES>().0 {
        let chunk = f64x8::from_slice(simd, chunk);
        (low, high) = (low.min(chunk), high.max(chunk));
    }
    (low.reduce_min(), high.reduce_max())
}
