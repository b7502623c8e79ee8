//! Distributions that have been checked and are ready to draw from.

use super::distribution::Distribution;
use super::poisson::Poisson;
use super::source::Source;
use super::ziggurat::{standard_exponential, standard_normal};
use crate::Result;
use crate::error::require;
use crate::fallible::try_collect_results;

/// One distribution, with what all its draws have in common worked out.
pub(crate) struct Sampler<'a>(Method<'a>);

enum Method<'a> {
    Integer { low: i64, count: u64 },
    Normal { mean: f64, deviation: f64 },
    Exponential { rate: f64 },
    Poisson(Poisson),
    Choice { weights: &'a [f64], total: f64 },
}

impl<'a> Sampler<'a> {
    #[inline(always)]
    pub fn new(distribution: &Distribution<'a>) -> Result<Self> {
        distribution.check()?;
        Ok(Self(match *distribution {
            Distribution::Integer { low, high } => {
                Method::Integer { low, count: high.abs_diff(low) }
            }
            Distribution::Normal { mean, deviation } => Method::Normal { mean, deviation },
            Distribution::Exponential { rate } => Method::Exponential { rate },
            Distribution::Poisson { mean } => Method::Poisson(Poisson::new(mean)),
            Distribution::Choice { weights } => {
                Method::Choice { weights, total: weights.iter().sum() }
            }
        }))
    }

    /// The next number. An integer, a count or an index is exact.
    #[inline(always)]
    pub fn draw(&self, source: &mut impl Source) -> f64 {
        match self.0 {
            Method::Integer { low, count } => (low + integer_below(count, source) as i64) as f64,
            Method::Normal { mean, deviation } => mean + deviation * standard_normal(source),
            Method::Exponential { rate } => {
                let time = standard_exponential(source);
                if rate == 0.0 { f64::INFINITY } else { time / rate }
            }
            Method::Poisson(ref poisson) => poisson.draw(source),
            Method::Choice { weights, total } => choose(weights, total, source.uniform()) as f64,
        }
    }
}

/// The method of Lemire, "Fast random integer generation in an interval" (2019). The high half of
/// `bits * count` is the result. Some results would have one more value of `bits` than the others,
/// so those values, which the low half reveals, are drawn again.
#[inline]
fn integer_below(count: u64, source: &mut impl Source) -> u64 {
    loop {
        let product = u128::from(source.bits()) * u128::from(count);
        let low_half = product as u64;
        // The first test nearly always passes, and spares the division.
        if low_half >= count || low_half >= count.wrapping_neg() % count {
            return (product >> 64) as u64;
        }
    }
}

/// Counts the weights that end at or below `point`, when all are laid from 0 to 1. The last ends at
/// exactly 1, and a weight of 0 ends where the one before it does, so it is never chosen.
#[inline]
fn choose(weights: &[f64], total: f64, point: f64) -> usize {
    let (mut sum, mut passed) = (0.0, 0);
    for weight in weights {
        sum += weight;
        passed += usize::from(sum / total <= point);
    }
    passed
}

/// The distributions of a table of columns: one for all its rows, or one for each.
pub(crate) struct ColumnSamplers<'a> {
    samplers: Vec<Sampler<'a>>,
    rows: usize,
}

impl<'a> ColumnSamplers<'a> {
    pub fn new(distributions: &[Distribution<'a>], rows: usize) -> Result<Self> {
        let count = distributions.len();
        require!(
            count == 1 || count == rows,
            "there are {count} distributions for {rows} rows: give one for all, or one for each"
        );
        let samplers = distributions.iter().enumerate().map(|(row, distribution)| {
            Sampler::new(distribution).map_err(|error| {
                if count == 1 { error } else { error.context(format!("row {row}")) }
            })
        });
        Ok(Self { samplers: try_collect_results(samplers)?, rows })
    }

    /// Fills one row of every column, from the first column to the last.
    #[inline]
    pub fn fill_row(&self, row: usize, mut source: impl Source, columns: &mut [f64]) {
        let sampler = &self.samplers[if self.samplers.len() == 1 { 0 } else { row }];
        let mut place = row;
        while let Some(value) = columns.get_mut(place) {
            *value = sampler.draw(&mut source);
            place += self.rows;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Source, choose, integer_below};

    struct Given(std::vec::IntoIter<u64>);

    impl Source for Given {
        fn bits(&mut self) -> u64 {
            self.0.next().unwrap()
        }

        fn uniform(&mut self) -> f64 {
            unreachable!()
        }
    }

    #[test]
    fn the_bits_that_would_bias_an_integer_are_drawn_again() {
        // 2^64 is one more than a multiple of 3, so exactly one value is left over.
        let draw = |bits: &[u64]| integer_below(3, &mut Given(Vec::from(bits).into_iter()));
        assert_eq!(draw(&[0, u64::MAX]), 2);
        assert_eq!([draw(&[1]), draw(&[u64::MAX / 3]), draw(&[u64::MAX / 3 + 1])], [0, 0, 1]);
    }

    #[test]
    fn a_weight_of_0_is_not_chosen_at_either_end() {
        for weight in [0.1, 5e-324, 1e300] {
            let weights = [0.0, weight, 0.0, weight, 0.0];
            let chosen = [0.0, 0.5, 1f64.next_down()].map(|at| choose(&weights, 2.0 * weight, at));
            assert_eq!(chosen, [1, 3, 3]);
        }
    }
}
