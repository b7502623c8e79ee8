//! A rough clock that is cheap enough to time a loop of ten items.
//!
//! `Instant` takes about three times as long to read. This one only steers how work is shared
//! out, so it may be wrong by a small factor. Its times are integers, since it runs between the
//! host's callbacks, in the host's floating-point mode.

/// Fine enough for the cost of one item of a vectorised loop.
pub(super) type Picoseconds = u64;

pub(super) const NANOSECOND: Picoseconds = 1000;

#[derive(Clone, Copy)]
pub(super) struct Stopwatch(i64);

impl Stopwatch {
    #[inline]
    pub fn start() -> Self {
        Self(ticks())
    }

    /// Since the start. Never negative, even if the thread has moved to another core.
    #[inline]
    pub fn elapsed(self) -> Picoseconds {
        (ticks().wrapping_sub(self.0).max(0) as u64).wrapping_mul(tick_length())
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn ticks() -> i64 {
    // SAFETY: it only reads the time-stamp counter.
    unsafe { std::arch::x86_64::_rdtsc() as i64 }
}

/// The counter runs at the processor's base frequency, which is usually 2 to 4 GHz.
#[cfg(target_arch = "x86_64")]
#[inline]
fn tick_length() -> Picoseconds {
    375
}

#[cfg(target_arch = "aarch64")]
#[inline]
fn ticks() -> i64 {
    let ticks;
    // SAFETY: it only reads the virtual counter.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks) }
    ticks
}

#[cfg(target_arch = "aarch64")]
#[inline]
fn tick_length() -> Picoseconds {
    let hertz: u64;
    // SAFETY: it only reads the counter's frequency.
    unsafe { std::arch::asm!("mrs {}, cntfrq_el0", out(reg) hertz) }
    1_000_000_000 * NANOSECOND / hertz.max(1)
}
