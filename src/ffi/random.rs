//! Drawing from a random stream.

use super::pointer::{array, in_out, input, output};
use super::status::{guard, remember, wg_status};
use crate::error::require;
use crate::fallible::try_collect_results;
use crate::{Distribution, Error, Random, Result, float_mode};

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

/// Parameters `low` and `high`: an integer from `low` up to but not including `high`.
pub const WG_DISTRIBUTION_INTEGER: u32 = 1;
/// Parameters `mean` and `deviation`: a normal number.
pub const WG_DISTRIBUTION_NORMAL: u32 = 2;
/// Parameter `rate`: an exponential number with mean `1 / rate`. A rate of 0 gives infinity.
pub const WG_DISTRIBUTION_EXPONENTIAL: u32 = 3;
/// Parameter `mean`: a Poisson count.
pub const WG_DISTRIBUTION_POISSON: u32 = 4;
/// The parameters are weights: an index from 0, with a chance in proportion to its weight.
pub const WG_DISTRIBUTION_CHOICE: u32 = 5;

/// A distribution of random numbers. Its draws have the same bits on any machine.
#[repr(C)]
pub struct wg_distribution {
    /// One of `WG_DISTRIBUTION_...`.
    pub kind: u32,
    /// If it is not 0, each row of the columns has its own parameters, after those of the row before.
    pub per_row: u32,
    /// How many parameters one draw has.
    pub parameter_count: usize,
    /// The parameters, in the order that the kind names them.
    pub parameters: *const f64,
}

/// The distribution of all rows, or that of each. It needs the plain floating-point mode.
pub(super) unsafe fn read_distributions<'a>(
    distribution: *const wg_distribution,
    rows: usize,
) -> Result<Vec<Distribution<'a>>> {
    // SAFETY: promised by the caller.
    let given = unsafe { input(distribution, "distribution") }?;
    let (sets, count) = (if given.per_row == 0 { 1 } else { rows }, given.parameter_count);
    // SAFETY: promised by the caller.
    let all = unsafe { array(given.parameters, sets.saturating_mul(count), "parameters") }?;
    try_collect_results(
        (0..sets).map(|set| distribution_of(given.kind, &all[set * count..][..count])),
    )
}

#[inline]
fn distribution_of(kind: u32, parameters: &[f64]) -> Result<Distribution<'_>> {
    Ok(match kind {
        WG_DISTRIBUTION_INTEGER => {
            let [low, high] = exactly(parameters, "low and high")?;
            Distribution::Integer { low: range_end(low)?, high: range_end(high)? }
        }
        WG_DISTRIBUTION_NORMAL => {
            let [mean, deviation] = exactly(parameters, "a mean and a deviation")?;
            Distribution::Normal { mean, deviation }
        }
        WG_DISTRIBUTION_EXPONENTIAL => {
            let [rate] = exactly(parameters, "a rate")?;
            Distribution::Exponential { rate }
        }
        WG_DISTRIBUTION_POISSON => {
            let [mean] = exactly(parameters, "a mean")?;
            Distribution::Poisson { mean }
        }
        WG_DISTRIBUTION_CHOICE => Distribution::Choice { weights: parameters },
        _ => return Err(Error::invalid(format!("there is no distribution of kind {kind}"))),
    })
}

#[inline]
fn exactly<const COUNT: usize>(parameters: &[f64], names: &str) -> Result<[f64; COUNT]> {
    parameters.try_into().map_err(|_| {
        let count = parameters.len();
        Error::invalid(format!("parameter_count is {count}, but the distribution takes {names}"))
    })
}

#[inline]
fn range_end(value: f64) -> Result<i64> {
    let integer = value as i64;
    require!(
        integer as f64 == value,
        "an end of the range is {value:?}, but must be an integer between -2^53 and 2^53"
    );
    Ok(integer)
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

/// Sets `*value` to the next number of a distribution. An integer, a count or an index is exact. A
/// call that is refused leaves the stream where it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_random_draw(
    random: *mut wg_random,
    distribution: *const wg_distribution,
    value: *mut f64,
) -> wg_status {
    let _mode = float_mode::plain();
    // SAFETY: promised by the caller.
    guard(|| unsafe {
        let stream = in_out(random, "random")?;
        // Such a state gives only zeros, which some distributions would reject for ever.
        require!(stream.state != [0; 2], "random is all zeros, and so is not a stream");
        let given = input(distribution, "distribution")?;
        let parameters = array(given.parameters, given.parameter_count, "parameters")?;
        let distribution = distribution_of(given.kind, parameters)?;
        let mut random = Random { state: stream.state };
        // The result is written last, since the caller may put it in place of a parameter.
        output(value, "value")?;
        value.write(random.draw_in_plain_mode(&distribution)?);
        *stream = random.into();
        Ok(())
    })
}
