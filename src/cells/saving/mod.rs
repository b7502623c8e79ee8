//! A cell space in a checkpoint. Cells are not saved: they are laid out anew on resume.
//!
//! Only rank 0 has the file. It takes the other ranks' entities and messages piece by piece when it
//! writes, and deals them out when it reads. An error of the file reaches every rank as the inner
//! one of two results, and unlike the outer one it does not fail the World.

mod batches;
mod head;
mod message_types;
mod read;
mod write;

pub(super) use message_types::MessageTypes;

use super::Space;
use crate::checkpoint::{Reader, Resume, Writer};
use crate::cluster::Communicator;
use crate::{Error, Result};
use read::Share;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// About how much goes between two ranks at a time.
const PIECE_BYTES: usize = 1 << 20;

/// What has been read for a space. The space is unchanged until this is kept.
pub(crate) struct RestoredSpace<'a> {
    space: &'a Space,
    share: Share,
    resume: Resume,
}

impl RestoredSpace<'_> {
    pub fn keep(self) -> Result {
        let Self { space, share, resume } = self;
        space.together(|engine| {
            engine.adopt(share, resume, space.message_types());
            space.resume_from(engine);
            Ok(())
        })
    }
}

impl Space {
    /// Refuses a field whose type is not known.
    pub(crate) fn check_field_types(&self) -> Result {
        self.fields().iter().try_for_each(|field| field.declaration().require_known("field"))
    }

    /// Refuses a space that has carried a message whose type is not known.
    pub(crate) fn check_message_types(&self) -> Result {
        self.message_types().check_known()
    }

    /// Refuses a space that this rank cannot save or restore now.
    pub(crate) fn check_can_take_part(&self) -> Result {
        self.together(|_| Ok(()))
    }

    pub(crate) fn check_new(&self) -> Result {
        if self.can_resume() && self.together(|engine| Ok(engine.is_new()))? {
            return Ok(());
        }
        Err(Error::wrong_state("the cell space must be new, without entities, messages or ticks"))
    }

    /// Gives every rank's value, or else the error of the lowest rank that has one.
    pub(crate) fn agree<T: Serialize + DeserializeOwned>(
        &self,
        purpose: &str,
        own: Result<T>,
    ) -> Result<Vec<T>> {
        let own_error = own.as_ref().err().cloned();
        let agreed = self.together(|engine| agree(&mut engine.communicator, purpose, own));
        agreed.map_err(|error| own_error.unwrap_or(error))?
    }

    /// Adds the space to a checkpoint. Only rank 0 has a writer.
    pub(crate) fn write(&self, writer: Option<&mut Writer>) -> Result {
        self.together(|engine| {
            engine.host_order.sort(&mut engine.outbox)?;
            engine.write(writer, self.message_types())
        })?
    }

    /// Reads the next space of a checkpoint. Only rank 0 has a reader.
    pub(crate) fn read(
        &self,
        reader: Option<&mut Reader>,
        resume: Resume,
    ) -> Result<RestoredSpace<'_>> {
        let share = self.together(|engine| engine.read(reader, self.message_types(), resume))??;
        Ok(RestoredSpace { space: self, share, resume })
    }
}

/// Gives every rank's value, or else the error of the lowest rank that has one.
fn agree<T: Serialize + DeserializeOwned>(
    communicator: &mut Communicator,
    purpose: &str,
    own: Result<T>,
) -> Result<Result<Vec<T>>> {
    // It may have a payload, which does not travel.
    let first = own.as_ref().err().filter(|_| communicator.roster().rank == 0).cloned();
    let all =
        communicator.all_gather(purpose, own.map_err(|error| (error.kind(), error.to_string())))?;
    let all: std::result::Result<_, _> = all.into_iter().collect();
    Ok(all.map_err(|(kind, message)| first.unwrap_or_else(|| Error::new(kind, message))))
}
