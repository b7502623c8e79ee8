//! Normal and exponential numbers, by Marsaglia and Tsang's "ziggurat method" (2000).
//!
//! A stack of layers of equal area covers a falling density. A draw picks a layer and a point along
//! it. Nearly always the layer above reaches past that point, which is then surely under the
//! density, and the draw has taken one random number and no logarithm.

use super::source::Source;
use std::sync::LazyLock;

const LAYERS: usize = 256;

// Where each tail begins, and the area of a layer. With these, the top layer ends at the peak.
const NORMAL_TAIL: f64 = 3.654_152_885_361_009;
const NORMAL_AREA: f64 = 0.004_928_673_233_974_658;
const EXPONENTIAL_TAIL: f64 = 7.697_117_470_131_05;
const EXPONENTIAL_AREA: f64 = 0.003_949_659_822_581_556;

static NORMAL: LazyLock<Ziggurat> = LazyLock::new(|| {
    let inverse = |height| libm::sqrt(-2.0 * libm::log(height));
    Ziggurat::new(|x| libm::exp(-0.5 * x * x), inverse, NORMAL_TAIL, NORMAL_AREA)
});

static EXPONENTIAL: LazyLock<Ziggurat> = LazyLock::new(|| {
    let inverse = |height| -libm::log(height);
    Ziggurat::new(|x| libm::exp(-x), inverse, EXPONENTIAL_TAIL, EXPONENTIAL_AREA)
});

/// Layer `i` reaches from 0 to `widths[i]`, and from `heights[i]` up to `heights[i + 1]`. The part
/// of the bottom layer that juts out past the next stands for the whole tail.
struct Ziggurat {
    widths: [f64; LAYERS + 1],
    heights: [f64; LAYERS + 1],
    /// It is scaled to be 1 at 0.
    density: fn(f64) -> f64,
}

impl Ziggurat {
    fn new(density: fn(f64) -> f64, inverse: fn(f64) -> f64, tail: f64, area: f64) -> Self {
        let (mut widths, mut heights) = ([0.0; LAYERS + 1], [0.0; LAYERS + 1]);
        (widths[1], heights[1]) = (tail, density(tail));
        widths[0] = area / heights[1];
        for layer in 2..LAYERS {
            heights[layer] = heights[layer - 1] + area / widths[layer - 1];
            widths[layer] = inverse(heights[layer]);
        }
        heights[LAYERS] = 1.0;
        Self { widths, heights, density }
    }

    /// Gives a number that is not negative, and a random bit that has had no part in it.
    #[inline(always)]
    fn draw<S: Source>(&self, source: &mut S, from_tail: fn(&mut S) -> f64) -> (f64, u64) {
        loop {
            // The low 8 bits pick the layer, the next is spare, and the high 53 pick the point.
            let bits = source.bits();
            let (layer, spare_bit) = (bits as usize % LAYERS, bits >> 8 & 1);
            let x = (bits >> 11) as f64 / (1u64 << 53) as f64 * self.widths[layer];
            if x < self.widths[layer + 1] {
                return (x, spare_bit);
            }
            if layer == 0 {
                return (from_tail(source), spare_bit);
            }
            let (bottom, top) = (self.heights[layer], self.heights[layer + 1]);
            if bottom + (top - bottom) * source.uniform() < (self.density)(x) {
                return (x, spare_bit);
            }
        }
    }
}

/// A normal number with mean 0 and deviation 1.
#[inline]
pub(super) fn standard_normal(source: &mut impl Source) -> f64 {
    let (size, sign) = NORMAL.draw(source, normal_tail);
    // A branch on the sign would be mispredicted every second time.
    f64::from_bits(size.to_bits() | sign << 63)
}

/// Proposes an exponential distance into the tail, and thins the proposals to the normal density.
#[cold]
fn normal_tail(source: &mut impl Source) -> f64 {
    loop {
        let distance = -libm::log(source.positive_uniform()) / NORMAL_TAIL;
        if -2.0 * libm::log(source.positive_uniform()) >= distance * distance {
            return NORMAL_TAIL + distance;
        }
    }
}

/// An exponential number with rate 1.
#[inline]
pub(super) fn standard_exponential(source: &mut impl Source) -> f64 {
    EXPONENTIAL.draw(source, exponential_tail).0
}

/// The tail has the shape of the whole distribution.
#[cold]
fn exponential_tail(source: &mut impl Source) -> f64 {
    EXPONENTIAL_TAIL - libm::log(source.positive_uniform())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_layer_has_the_area_of_the_others() {
        for (stack, area) in [(&NORMAL, NORMAL_AREA), (&EXPONENTIAL, EXPONENTIAL_AREA)] {
            let top = stack.widths[LAYERS - 1] * (1.0 - stack.heights[LAYERS - 1]);
            assert!((top / area - 1.0).abs() < 1e-10, "{top} is not {area}");
        }
    }
}
