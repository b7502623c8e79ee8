//! Drawing from a random stream.

use super::pointer::in_out;
use super::status::remember;
use crate::Random;

/// A stream of random numbers, which the caller owns and may copy.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct wg_random {
    /// Private.
    pub state: [u64; 2],
}

impl From<Random> for wg_random {
    fn from(random: Random) -> Self {
        Self { state: random.state }
    }
}

/// Draws from the caller's stream, or sets the last error.
#[inline]
unsafe fn draw<T>(stream: *mut wg_random, draw: fn(&mut Random) -> T) -> Option<T> {
    // SAFETY: promised by the caller.
    let stream =
        unsafe { in_out(stream, "random") }.inspect_err(|error| _ = remember(error)).ok()?;
    let mut random = Random { state: stream.state };
    let value = draw(&mut random);
    *stream = random.into();
    Some(value)
}

/// The stream that belongs to this seed, owner and time.
#[unsafe(no_mangle)]
pub extern "C" fn wg_random_stream(seed: u64, owner: u64, time: u64) -> wg_random {
    Random::new(seed, owner, time).into()
}

/// The next 64 random bits. A null stream gives 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_random_bits(random: *mut wg_random) -> u64 {
    // SAFETY: promised by the caller.
    unsafe { draw(random, Random::bits) }.unwrap_or(0)
}

/// The next number from 0 up to but not including 1. A null stream gives NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_random_uniform(random: *mut wg_random) -> f64 {
    // SAFETY: promised by the caller.
    unsafe { draw(random, Random::uniform) }.unwrap_or(f64::NAN)
}
