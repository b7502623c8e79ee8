//! What a distribution draws from.

/// A supply of random numbers.
pub(crate) trait Source {
    /// 64 random bits.
    fn bits(&mut self) -> u64;

    /// A number from 0 up to but not including 1.
    fn uniform(&mut self) -> f64;

    /// A number above 0 and up to 1, whose logarithm is therefore finite.
    #[inline]
    fn positive_uniform(&mut self) -> f64 {
        1.0 - self.uniform()
    }
}
