//! The distributions, and which parameters they allow.

use crate::Result;
use crate::error::require;

/// Draws are `f64`s, and from here on several integers round to the same one.
const INTEGER_LIMIT: u64 = 1 << 53;
/// The test that accepts a Poisson draw subtracts terms that grow with the mean. Up to this mean,
/// rounding changes the chance of acceptance by about a hundred-thousandth at most.
const LARGEST_POISSON_MEAN: f64 = 1e9;

/// A distribution with its parameters, for drawing whole columns. [`Random`](crate::Random) has a
/// method of the same name for each, which gives the same numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution<'a> {
    /// Every integer of a range is equally likely.
    Integer {
        /// The least integer.
        low: i64,
        /// One more than the greatest.
        high: i64,
    },
    /// The normal distribution.
    Normal {
        /// Its mean.
        mean: f64,
        /// Its standard deviation, which may be 0.
        deviation: f64,
    },
    /// The time until an event.
    Exponential {
        /// One over the mean time. A rate of 0 gives infinity.
        rate: f64,
    },
    /// A count of independent events.
    Poisson {
        /// The mean count, which may be 0.
        mean: f64,
    },
    /// An index into the weights, with a chance in proportion to its weight.
    Choice {
        /// They need not add up to 1.
        weights: &'a [f64],
    },
}

impl Distribution<'_> {
    #[inline]
    pub(super) fn check(&self) -> Result {
        match *self {
            Self::Integer { low, high } => {
                require!(
                    low.unsigned_abs().max(high.unsigned_abs()) < INTEGER_LIMIT,
                    "the range from {low} up to {high} must have both ends between -2^53 and 2^53"
                );
                require!(low < high, "the range from {low} up to {high} is empty");
            }
            Self::Normal { mean, deviation } => {
                require!(mean.is_finite(), "the mean is {mean:?}, but must be finite");
                require!(is_amount(deviation), "the deviation is {deviation:?}, {AMOUNT_RULE}");
            }
            Self::Exponential { rate } => {
                require!(is_amount(rate), "the rate is {rate:?}, {AMOUNT_RULE}");
            }
            Self::Poisson { mean } => {
                require!(
                    (0.0..=LARGEST_POISSON_MEAN).contains(&mean),
                    "the Poisson mean is {mean:?}, but must be from 0 to {LARGEST_POISSON_MEAN:e}"
                );
            }
            Self::Choice { weights } => {
                require!(!weights.is_empty(), "there are no weights to choose by");
                for (index, &weight) in weights.iter().enumerate() {
                    require!(is_amount(weight), "weight {index} is {weight:?}, {AMOUNT_RULE}");
                }
                let total: f64 = weights.iter().sum();
                require!(total > 0.0, "the weights are all 0");
                require!(total.is_finite(), "the sum of the weights is too large for a double");
            }
        }
        Ok(())
    }
}

const AMOUNT_RULE: &str = "but must be finite and not negative";

#[inline]
fn is_amount(value: f64) -> bool {
    (0.0..f64::INFINITY).contains(&value)
}
