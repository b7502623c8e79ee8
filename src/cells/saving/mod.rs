//! A cell space in a checkpoint. Cells are not saved: they are laid out anew on resume.
//!
//! Only rank 0 has the file. It takes the other ranks' entities and messages piece by piece when it
//! writes, and deals them out when it reads. An error of the file reaches every rank as the inner
//! one of two results, and unlike the outer one it does not fail the World.

mod batches;
mod head;
mod read;
mod write;

use super::Space;
use crate::checkpoint::{Preamble, Reader, Tag, Writer};
use crate::cluster::Link;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const SPACE: Tag = *b"SPAC";
/// About how much goes between two ranks at a time.
const PIECE_BYTES: usize = 1 << 20;

impl Space {
    /// Adds the space to a checkpoint, and finishes that. Only rank 0 has a writer, and any rank
    /// may have an error instead.
    pub(crate) fn write(&self, writer: Result<Option<Writer>>) -> Result {
        self.together(|engine| engine.write(writer))?
    }

    /// Fills a new space from the rest of a checkpoint. Only rank 0 has a reader, and any rank
    /// may have an error instead.
    pub(crate) fn read(&self, reader: Option<Result<Reader>>) -> Result<Preamble> {
        if self.roster().is_recruit {
            return Err(Error::wrong_state("a recruit gets its state from the run that it joins"));
        }
        self.together(|engine| {
            let read = engine.read(reader, self.can_resume())?;
            Ok(read.inspect(|_| self.resume_from(engine)))
        })?
    }
}

/// Gives every rank's value, or else the error of the lowest rank that has one.
fn agree<T: Serialize + DeserializeOwned>(
    link: &mut Link,
    purpose: &str,
    own: Result<T>,
) -> Result<Result<Vec<T>>> {
    // It may have a payload, which does not travel.
    let first = own.as_ref().err().filter(|_| link.roster().rank == 0).cloned();
    let all = link.share(purpose, own.map_err(|error| (error.kind(), error.to_string())))?;
    let all: std::result::Result<_, _> = all.into_iter().collect();
    Ok(all.map_err(|(kind, message)| first.unwrap_or_else(|| Error::new(kind, message))))
}
