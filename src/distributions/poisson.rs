//! Draws from the Poisson distribution.

use super::source::Source;

/// The constants of the rejection method hold from this mean on.
const LEAST_MEAN_FOR_REJECTION: f64 = 10.0;

pub(super) enum Poisson {
    /// Counts how many uniform numbers can be multiplied before the product falls to `threshold`.
    /// Its time grows with the mean.
    Product { threshold: f64 },
    /// Its time does not grow with the mean.
    Rejection { mean: f64, root_of_mean: f64 },
}

impl Poisson {
    #[inline]
    pub fn new(mean: f64) -> Self {
        if mean < LEAST_MEAN_FOR_REJECTION {
            Self::Product { threshold: libm::exp(-mean) }
        } else {
            Self::Rejection { mean, root_of_mean: libm::sqrt(mean) }
        }
    }

    #[inline]
    pub fn draw(&self, source: &mut impl Source) -> f64 {
        match *self {
            Self::Product { threshold } => {
                let (mut count, mut product) = (0.0, source.uniform());
                while product > threshold {
                    count += 1.0;
                    product *= source.uniform();
                }
                count
            }
            Self::Rejection { mean, root_of_mean } => by_rejection(mean, root_of_mean, source),
        }
    }
}

/// Algorithm PTRS of Hörmann, "The transformed rejection method for generating Poisson random
/// variables" (1993). `a` and `b` shape a hat that lies over the distribution, `u` picks a count
/// under the hat, and `v` decides whether to accept it.
fn by_rejection(mean: f64, root_of_mean: f64, source: &mut impl Source) -> f64 {
    let b = 0.931 + 2.53 * root_of_mean;
    let a = -0.059 + 0.02483 * b;
    let always_accepted = 0.9277 - 3.6224 / (b - 2.0);
    loop {
        let u = source.uniform() - 0.5;
        let v = source.positive_uniform();
        let from_edge = 0.5 - u.abs();
        if from_edge < 0.013 && v > from_edge {
            continue;
        }
        let count = libm::floor((2.0 * a / from_edge + b) * u + mean + 0.43);
        if from_edge >= 0.07 && v <= always_accepted {
            return count;
        }
        if count < 0.0 {
            continue;
        }
        let hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (from_edge * from_edge) + b);
        let log_chance = count * libm::log(mean) - mean - libm::lgamma(count + 1.0);
        if libm::log(v * hat) <= log_chance {
            return count;
        }
    }
}
