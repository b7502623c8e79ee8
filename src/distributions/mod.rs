//! Turns random bits into numbers of a distribution.
//!
//! Users publish results that rest on these numbers, so they must be the same on every machine and
//! in every version. The code uses only arithmetic that IEEE 754 defines exactly and the `libm`
//! crate, whose version is pinned. Methods such as `f64::ln` call the platform's maths library, and
//! must not be used here. `rand_distr` calls them as soon as any crate of a program enables the
//! `std` feature of `num-traits`, which is why it is not used.
//!
//! Callers switch to the plain floating-point mode first.
//!
//! | File | Job |
//! |---|---|
//! | `distribution` | The distributions, and which parameters they allow |
//! | `sampler` | Draws from one that has been checked |
//! | `ziggurat`, `poisson` | The methods for normal and exponential numbers, and for Poisson counts |
//! | `source` | The random bits that those are made from |

mod distribution;
mod poisson;
mod sampler;
mod source;
mod ziggurat;

pub use distribution::Distribution;
pub(crate) use sampler::{ColumnSamplers, Sampler};
pub(crate) use source::Source;
