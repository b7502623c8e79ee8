//! Drawing from a random stream.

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

impl wg_random {
    fn draw<T>(&mut self, draw: impl FnOnce(&mut Random) -> T) -> T {
        let mut random = Random { state: self.state };
        let value = draw(&mut random);
        self.state = random.state;
        value
    }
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
    unsafe { random.as_mut() }.map_or(0, |random| random.draw(Random::bits))
}

/// The next number from 0 up to but not including 1. A null stream gives NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_random_uniform(random: *mut wg_random) -> f64 {
    // SAFETY: promised by the caller.
    unsafe { random.as_mut() }.map_or(f64::NAN, |random| random.draw(Random::uniform))
}
