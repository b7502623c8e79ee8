//! Numbers and strings of bytes, to and from a stream.

use super::errors::expect;
use crate::Result;

/// A stream that takes bytes. A sink that can fail keeps its first error, and gives it at the end.
pub(crate) trait Sink {
    fn put(&mut self, bytes: &[u8]);

    #[inline]
    fn put_u32(&mut self, value: u32) {
        self.put(&value.to_le_bytes());
    }

    #[inline]
    fn put_u64(&mut self, value: u64) {
        self.put(&value.to_le_bytes());
    }

    fn put_f64s(&mut self, values: &[f64]) {
        for value in values {
            self.put(&value.to_le_bytes());
        }
    }

    /// Puts the length, and then the bytes.
    fn put_string(&mut self, bytes: &[u8]) {
        self.put_u64(bytes.len() as u64);
        self.put(bytes);
    }
}

impl Sink for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// Gives back what a [`Sink`] took.
pub(crate) trait Source {
    fn fill(&mut self, bytes: &mut [u8]) -> Result;

    /// Gives an error if fewer than this many bytes are left.
    fn check_left(&self, bytes: u64) -> Result;

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    #[inline]
    fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn f64s<const N: usize>(&mut self) -> Result<[f64; N]> {
        let mut values = [0.0; N];
        self.fill(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    /// Reads how many items follow, and checks that so many of `item_bytes` each can be left. So a
    /// damaged count cannot make the caller allocate much more than the file's size.
    fn count(&mut self, item_bytes: usize) -> Result<usize> {
        let count = self.u64()?;
        self.check_left(count.saturating_mul(item_bytes as u64))?;
        Ok(count as usize)
    }

    /// Reads a string in place of what `bytes` holds.
    fn string_into(&mut self, bytes: &mut Vec<u8>) -> Result {
        let len = self.count(1)?;
        bytes.clear();
        bytes.try_reserve(len)?;
        bytes.resize(len, 0);
        self.fill(bytes)
    }

    fn text(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.string_into(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Source for &[u8] {
    fn fill(&mut self, bytes: &mut [u8]) -> Result {
        self.check_left(bytes.len() as u64)?;
        let (first, rest) = self.split_at(bytes.len());
        bytes.copy_from_slice(first);
        *self = rest;
        Ok(())
    }

    fn check_left(&self, bytes: u64) -> Result {
        expect(bytes <= self.len() as u64, "a length")
    }
}
