//! Random ways to run one model, which must all give the same answer.

use crate::rig::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::time::Duration;
use worldgate::cells::*;

pub fn simd_levels() -> impl Iterator<Item = SimdLevel> {
    let all = [SimdLevel::Baseline, SimdLevel::Avx2, SimdLevel::Avx512];
    // Valgrind has no AVX-512.
    let widest = if crate::common::checker::is_valgrind() { all[1] } else { all[2] };
    all.into_iter().filter(move |&level| level <= widest && level <= SimdLevel::best())
}

/// The same cases in every run, unless `PROPTEST_RNG_SEED` picks others.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Default::default()
    }
}

/// All that must not change an answer.
#[derive(Clone, Debug)]
pub struct Layout {
    pub threads: usize,
    pub init_delay: Duration,
    /// `cell_size` is in radii.
    params: OctreeParams,
}

impl Layout {
    pub fn any() -> impl Strategy<Value = Self> {
        use prop::sample::select;
        let timing = (select(&[1, 2, 3, 7][..]), select(&[0, 0, 20, 300][..]), 1..4usize);
        let sizes = (select(&[0.7, 3.0, 8.0, 1e6][..]), select(&[2.0, 9.0, 40.0][..]), 0.0..0.95);
        let policy = (
            select(&[0, 1, 2, 4, 5, 6, 8, 8, 12][..]),
            select(&[0, 0, 1, 4][..]),
            select(&[1, 2, 11, 40, 9999][..]),
        );
        (timing, sizes, policy).prop_map(|(timing, sizes, (flags, handover_after_ticks, few))| {
            let ((threads, delay, init_threads), (cell_size, split_at, share)) = (timing, sizes);
            let flags = Flags::from_bits_truncate(flags);
            // Without strays, running out of workers is an error.
            let max_workers = if flags.contains(Flags::ALLOW_STRAYS) { few } else { 1 << 20 };
            let policy = OctreeParams { flags, handover_after_ticks, max_workers, ..plane() };
            let merge_at = split_at * share;
            let params = OctreeParams { cell_size, split_at, merge_at, init_threads, ..policy };
            // Small cells are many, and waiting for each would take long.
            let delay = if cell_size < 8.0 { 0 } else { delay };
            Self { threads, init_delay: Duration::from_micros(delay), params }
        })
    }

    /// One thread, and cells that never split.
    pub fn simplest() -> Self {
        let params = OctreeParams { cell_size: 1e6, split_at: 1e9, ..blocking() };
        Self { threads: 1, init_delay: Duration::ZERO, params }
    }

    /// Takes from `model` only what may change an answer, and the SIMD level.
    pub fn start(&self, script: Script, model: &OctreeParams, fields: Vec<Field>) -> Rig {
        let OctreeParams { dimensions, radius, skin, period, seed, simd, .. } = *model;
        let (cell_size, delay) = (self.params.cell_size * radius, self.init_delay);
        let layout = OctreeParams { cell_size, max_depth: 24, ..self.params.clone() };
        let params = OctreeParams { dimensions, radius, skin, period, seed, simd, ..layout };
        let slow = script.on(move |call, _| {
            if call == Call::Initialise {
                std::thread::sleep(delay);
            }
            Ok(())
        });
        slow.start_with(self.threads, params, fields)
    }
}
