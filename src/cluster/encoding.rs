//! Values as the bytes that travel between ranks.

use crate::{Error, ErrorKind, Result};
use postcard::ser_flavors::Flavor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// An output for `postcard` that gives an error, and does not abort, when it cannot grow.
struct Encoded(Vec<u8>);

impl Flavor for Encoded {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.try_reserve(bytes.len()).map_err(|_| postcard::Error::SerializeBufferFull)?;
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

fn out_of_memory() -> Error {
    crate::memory_reserve::release();
    Error::new(ErrorKind::OutOfResources, "out of memory for a message between ranks")
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::serialize_with_flavor(value, Encoded(Vec::new())).map_err(|error| match error {
        postcard::Error::SerializeBufferFull => out_of_memory(),
        _ => Error::wrong_state(format!("cannot encode: {error}")),
    })
}

/// A list that grows with the model must be a [`List`], or be marked with `deserialize_list`.
///
/// [`List`]: crate::fallible::List
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    decode_first(bytes).map(|(value, _)| value)
}

/// Decodes the value that `bytes` begins with, and also gives the bytes that follow it.
pub(super) fn decode_first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(|error| match error {
        // `postcard` keeps only this of the error that a list gives when it is refused memory.
        postcard::Error::SerdeDeCustom => out_of_memory(),
        _ => Error::wrong_state(format!("another rank's message is garbled: {error}")),
    })
}
