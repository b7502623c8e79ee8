//! A sum of `f64` values that is rounded once, and so does not depend on their order.

use crate::float_mode;
use serde::{Deserialize, Serialize};

const DIGIT_BITS: usize = 32;
/// These are enough for the 2098 bits that finite values span, and for carries above them.
const DIGITS: usize = 70;
/// The exponent of the smallest `f64`, which is the unit of digit 0.
const UNIT: i32 = -1074;
/// The shift of infinities and NaNs.
const NOT_FINITE: u64 = 0x7fe;
/// This many integers of 53 bits add up within an `i64`.
const BATCH: usize = 512;
/// How far below a batch's largest value its smallest may lie, in bits.
const LOW_BITS: u64 = 53;

/// A fixed-point number. Each digit has room for 2^42 additions before it must carry.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Sparse", into = "Sparse")]
pub(super) struct ExactSum {
    digits: [i128; DIGITS],
    /// The sum of the infinities and NaNs.
    special: f64,
}

/// The form in which a sum goes to another rank: its digits that are not 0, and its special part.
type Sparse = (Vec<(usize, i128)>, f64);

impl From<ExactSum> for Sparse {
    fn from(sum: ExactSum) -> Self {
        (sum.digits.into_iter().enumerate().filter(|digit| digit.1 != 0).collect(), sum.special)
    }
}

impl From<Sparse> for ExactSum {
    fn from((digits, special): Sparse) -> Self {
        let mut sum = Self { special, ..Self::default() };
        digits.into_iter().for_each(|(place, digit)| sum.digits[place] = digit);
        sum
    }
}

impl Default for ExactSum {
    fn default() -> Self {
        Self { digits: [0; DIGITS], special: 0.0 }
    }
}

/// A finite value is `integer * 2^(UNIT + shift)`. This gives the integer and the shift.
#[inline(always)]
fn decompose(value: f64) -> (i64, u64) {
    let bits = value.to_bits();
    let exponent = bits >> 52 & 0x7ff;
    let magnitude = (bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52) as i64;
    (if value.is_sign_negative() { -magnitude } else { magnitude }, exponent.saturating_sub(1))
}

impl ExactSum {
    #[inline]
    pub fn add(&mut self, value: f64) {
        match decompose(value) {
            (_, NOT_FINITE) => self.add_special(value),
            (integer, shift) => self.add_shifted(integer, shift),
        }
    }

    /// Adding runs in the host's floating-point mode. This is its only floating-point arithmetic.
    #[cold]
    fn add_special(&mut self, value: f64) {
        let _mode = float_mode::plain();
        self.special += value;
    }

    #[inline]
    fn add_shifted(&mut self, integer: i64, shift: u64) {
        let shift = shift as usize;
        self.digits[shift / DIGIT_BITS] +=
            i128::from(integer) * i128::from(1i64 << (shift % DIGIT_BITS));
    }

    /// Does [`Self::add`] for each value, in loops that use vectors. If the values of a batch are
    /// of similar size, their sum fits in two integers, `high` and `low`. Otherwise the batch is
    /// added one value at a time.
    #[inline(always)]
    pub fn add_all(&mut self, values: &[f64]) {
        for batch in values.chunks(BATCH) {
            let mut top = LOW_BITS;
            for &value in batch {
                top = top.max(decompose(value).1);
            }
            let (mut high, mut low, mut misfits) = (0i64, 0i64, 0i64);
            for &value in batch {
                let (integer, shift) = decompose(value);
                let below = (top - shift).min(LOW_BITS);
                misfits |= if top - shift > LOW_BITS { integer } else { 0 };
                high += integer >> below;
                low += integer << (LOW_BITS - below) & ((1 << LOW_BITS) - 1);
            }
            if misfits == 0 && top != NOT_FINITE {
                self.add_shifted(high, top);
                self.add_shifted(low, top - LOW_BITS);
            } else {
                batch.iter().for_each(|&value| self.add(value));
            }
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.digits.iter_mut().zip(other.digits).for_each(|(digit, more)| *digit += more);
        self.special += other.special;
    }

    /// The nearest `f64`.
    pub fn value(&self) -> f64 {
        if self.special != 0.0 {
            return if self.special.is_nan() { f64::NAN } else { self.special };
        }
        match carry(self.digits) {
            (digits, false) => round(&digits),
            _ => -round(&carry(self.digits.map(|digit| -digit)).0),
        }
    }
}

/// Carries between the digits, so that each fits in [`DIGIT_BITS`]. It also says whether the number
/// is negative, and then the digits mean nothing.
fn carry(digits: [i128; DIGITS]) -> ([u32; DIGITS], bool) {
    let mut carried = 0;
    let proper = digits.map(|digit| {
        let sum = digit + carried;
        carried = sum >> DIGIT_BITS;
        sum as u32
    });
    (proper, carried < 0)
}

fn round(digits: &[u32; DIGITS]) -> f64 {
    let used = digits.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1);
    let (low, high) = digits[..used].split_at(used.saturating_sub(4));
    let leading = high.iter().rev().fold(0, |bits, &digit| bits << DIGIT_BITS | u128::from(digit));
    // If any digits are left off, `leading` has over 96 bits. Its last bit can then stand for all
    // of them, since it matters only in a tie.
    let rounded = (leading | u128::from(low.iter().any(|&digit| digit != 0))) as f64;
    let exponent = UNIT + (low.len() * DIGIT_BITS) as i32;
    // The power is applied in two steps, because the whole of it may be out of range. Neither
    // rounds.
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    rounded * power(exponent / 2) * power(exponent - exponent / 2)
}

#[cfg(test)]
mod tests {
    use super::ExactSum;
    use proptest::prelude::*;

    fn sum(values: &[f64]) -> f64 {
        let mut sum = ExactSum::default();
        values.iter().for_each(|&value| sum.add(value));
        sum.value()
    }

    #[test]
    fn it_survives_cancellation_overflow_and_ties() {
        assert_eq!(sum(&[1e308, 1e308, 5e-324, -1e308, -1e308]), 5e-324);
        assert_eq!(sum(&[f64::MAX, f64::MAX]), f64::INFINITY);
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0]), 1.0);
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0, 1e-300]), 1.0 + f64::EPSILON);
        assert_eq!(sum(&[-1.0, f64::NEG_INFINITY]), f64::NEG_INFINITY);
        assert!(sum(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan());
        assert_eq!(sum(&[]), 0.0);
    }

    proptest! {
        #[test]
        fn batches_sum_as_single_values_do(
            parts in prop::collection::vec((-1.0..1.0, 0..1000), 0..1200),
            scale in prop_oneof![Just(1.0), Just(1e-300), Just(f64::MAX)],
            spread in 1..70,
            stranger in prop::option::of(prop::num::f64::ANY),
        ) {
            let value = |&(part, bits): &(f64, i32)| part * scale * 0.5f64.powi(bits % spread);
            let values: Vec<f64> = parts.iter().map(value).chain(stranger).collect();
            let mut batched = ExactSum::default();
            batched.add_all(&values);
            prop_assert_eq!(batched.value().to_bits(), sum(&values).to_bits());
            values.iter().for_each(|&value| batched.add(-value));
            prop_assert!(batched.value() == 0.0 || stranger.is_some_and(|s| !s.is_finite()));
        }

        /// One addition is correctly rounded, so it is a reference for any pair.
        #[test]
        fn a_pair_sums_as_the_processor_sums_it(a: f64, b: f64, near in -4.0..4.0, noise: f64) {
            prop_assert_eq!(sum(&[a, noise, b, -noise]), a + b);
            let b = a * near;
            prop_assert_eq!(sum(&[a, b]), a + b);
        }
    }
}
