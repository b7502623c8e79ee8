//! The settings of a cell space.

use crate::cells::{Flags, OctreeParams, SimdLevel};
use crate::ffi::cluster::wg_transport;
use crate::ffi::flags::check_flags;
use crate::ffi::pointer::{Growable, output, seconds, text, write_growable};
use crate::ffi::status::{guard, wg_status};
use crate::{Error, Result};
use std::ffi::c_char;

/// Every change that starts completes before the next tick.
pub const WG_DISABLE_ASYNC_CELLS: u64 = 1;
/// A new area is initialised when an entity is there, and before the next tick.
pub const WG_DISABLE_ASYNC_NEW_AREA_CELLS: u64 = 2;
/// No forced merges.
pub const WG_DISABLE_CELL_RESIZE_OR_ALLOCATE: u64 = 4;
/// An entity goes on in its old cell until its new area is ready, so no tick waits for that.
/// Either `ASYNC` flag overrides it.
pub const WG_ALLOW_STRAYS: u64 = 8;

const _: () = assert!(
    WG_DISABLE_ASYNC_CELLS == Flags::DISABLE_ASYNC_CELLS.bits()
        && WG_DISABLE_ASYNC_NEW_AREA_CELLS == Flags::DISABLE_ASYNC_NEW_AREA_CELLS.bits()
        && WG_DISABLE_CELL_RESIZE_OR_ALLOCATE == Flags::DISABLE_CELL_RESIZE_OR_ALLOCATE.bits()
        && WG_ALLOW_STRAYS == Flags::ALLOW_STRAYS.bits()
);

/// SSE2 or NEON.
pub const WG_SIMD_BASELINE: u32 = 0;
/// AVX2.
pub const WG_SIMD_AVX2: u32 = 1;
/// AVX-512, as from Ice Lake and Zen 4 on.
pub const WG_SIMD_AVX512: u32 = 2;

/// The settings of a cell space. Start from `wg_octree_params_init`, and give at least `radius` or
/// `cell_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct wg_octree_params {
    /// The size of this struct.
    pub size: usize,
    /// 2 or 3. Default 3.
    pub dimensions: u32,
    /// How often a largest cell can be halved. Default 16.
    pub max_depth: u32,
    /// Entities at most this far apart are neighbours. 0 means that the model reads none, or stands
    /// for twice the greatest `max_reach` if a kind has one.
    pub radius: f64,
    /// Neighbour lists reach this much further, and are reused until an entity has moved half of it.
    pub skin: f64,
    /// The side of the largest cell. 0 derives it from the radius and the period.
    pub cell_size: f64,
    /// An axis with a period wraps from 0 up to that period. 0 leaves it unbounded.
    pub period: [f64; 3],
    /// A cell whose load is above this splits. The default is 4096.5, which the space lowers
    /// where threads would otherwise be without a cell. Any other value is obeyed.
    pub split_at: f64,
    /// Siblings whose combined load is below this merge. Default 1024.
    pub merge_at: f64,
    /// The pool refills when standby workers fall below this share of all workers. Default 0.2.
    pub available_worker_target_ratio: f64,
    /// The most workers that one refill spawns. Default 32.
    pub worker_pool_max_refill: u32,
    /// The most cell workers that may exist. Default 65536.
    pub max_workers: u32,
    /// `WG_ALLOW_STRAYS` and `WG_DISABLE_...` bits. `WORLDGATE_FLAGS` in the environment adds to them.
    pub flags: u64,
    /// If not 0, each change completes exactly this many ticks after it began.
    pub handover_after_ticks: u64,
    /// Ticks begin at least this far apart in real time.
    pub tick_seconds: f64,
    /// The seed of every entity's random stream.
    pub seed: u64,
    /// How many background callbacks may run at once. Default 1.
    pub init_threads: u32,
    /// One of `WG_SIMD_...`. The default is the widest that the processor has.
    pub simd: u32,
    /// If not 0, the library's invariants are verified on this model at every tick. It is slow.
    pub checking: u64,
    /// On several ranks: how far beyond its cell the point of `wg_cell_around` may be.
    pub query_reach: f64,
    /// Null for a single process. Otherwise `wg_space_create` copies it, and takes it over even if
    /// it fails. All ranks must then make the same calls of `wg_space_create`, `_run`, `_gather`,
    /// `_state_hash`, `_shut_down` and `_destroy`.
    pub transport: *const wg_transport,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_octree_params {
    const NAME: &str = "wg_octree_params";
}

const SIMD_LEVELS: [(u32, SimdLevel); 3] = [
    (WG_SIMD_BASELINE, SimdLevel::Baseline),
    (WG_SIMD_AVX2, SimdLevel::Avx2),
    (WG_SIMD_AVX512, SimdLevel::Avx512),
];

pub(super) fn simd_code(level: SimdLevel) -> u32 {
    SIMD_LEVELS[level as usize].0
}

impl Default for wg_octree_params {
    fn default() -> Self {
        Self::from(&OctreeParams::default())
    }
}

impl From<&OctreeParams> for wg_octree_params {
    fn from(params: &OctreeParams) -> Self {
        Self {
            size: size_of::<Self>(),
            dimensions: params.dimensions as u32,
            max_depth: params.max_depth,
            radius: params.radius,
            skin: params.skin,
            cell_size: params.cell_size,
            period: params.period,
            split_at: params.split_at,
            merge_at: params.merge_at,
            available_worker_target_ratio: params.available_worker_target_ratio,
            worker_pool_max_refill: params.worker_pool_max_refill as u32,
            max_workers: params.max_workers as u32,
            flags: params.flags.bits(),
            handover_after_ticks: params.handover_after_ticks,
            tick_seconds: params.tick_period.as_secs_f64(),
            seed: params.seed,
            init_threads: params.init_threads as u32,
            simd: simd_code(params.simd),
            checking: params.check.into(),
            query_reach: params.query_reach,
            transport: std::ptr::null(),
        }
    }
}

impl wg_octree_params {
    pub(super) fn convert(self) -> Result<OctreeParams> {
        check_flags("wg_octree_params.flags", self.flags, Flags::all().bits())?;
        let simd = SIMD_LEVELS.into_iter().find(|level| level.0 == self.simd);
        Ok(OctreeParams {
            dimensions: self.dimensions as usize,
            radius: self.radius,
            skin: self.skin,
            cell_size: self.cell_size,
            period: self.period,
            split_at: self.split_at,
            merge_at: self.merge_at,
            max_depth: self.max_depth,
            max_workers: self.max_workers as usize,
            available_worker_target_ratio: self.available_worker_target_ratio,
            worker_pool_max_refill: self.worker_pool_max_refill as usize,
            init_threads: self.init_threads as usize,
            flags: Flags::from_bits_truncate(self.flags),
            handover_after_ticks: self.handover_after_ticks,
            tick_period: seconds(self.tick_seconds, "tick_seconds")?,
            seed: self.seed,
            check: self.checking != 0,
            query_reach: self.query_reach,
            simd: simd
                .ok_or_else(|| Error::invalid(format!("there is no simd level {}", self.simd)))?
                .1,
        })
    }
}

/// Fills `*params` with the defaults. Pass `sizeof *params`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_octree_params_init(
    params: *mut wg_octree_params,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { write_growable(params, size, wg_octree_params::default()) })
}

/// Reads flags by name, without `WG_` and separated by commas, as in `WORLDGATE_FLAGS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_flags_parse(names: *const c_char, flags: *mut u64) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        output(flags, "flags")?.write(Flags::parse(&text(names, "names")?)?.bits());
        Ok(())
    })
}
