//! What a `Simulation` calls to save a space and to restore it. All ranks make the same calls.

use super::handle::Space;
use crate::cells::snapshot::LoadedSpace;
use crate::checkpoint::{Reader, Resume, Writer};
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Refuses a field whose type is not known, or whose objects cannot be saved.
pub(crate) fn check_field_types(space: &Space) -> Result {
    space.schema().require_saving("a checkpoint")?;
    let of_links = space.schema().link_types.iter().flat_map(|link_type| &link_type.fields);
    space
        .fields()
        .iter()
        .chain(of_links)
        .try_for_each(|field| field.declaration().require_known("field"))
}

/// Refuses a space that has carried a message whose type is not known.
pub(crate) fn check_message_types(space: &Space) -> Result {
    space.message_types().check_known()
}

/// Refuses a space that this rank cannot save or restore now.
pub(crate) fn check_can_take_part(space: &Space) -> Result {
    space.together(|_| Ok(()))
}

/// Refuses a space that a restore would overwrite.
pub(crate) fn check_new(space: &Space) -> Result {
    if space.can_resume() && space.together(|engine| Ok(engine.is_new()))? {
        return Ok(());
    }
    Err(Error::wrong_state("the cell space must be new, without entities, messages or ticks"))
}

/// Gives every rank's value, or else the error of the lowest rank that has one.
pub(crate) fn agree<T: Serialize + DeserializeOwned>(
    space: &Space,
    purpose: &str,
    own: Result<T>,
) -> Result<Vec<T>> {
    let own_error = own.as_ref().err().cloned();
    let agreed = space.together(|engine| engine.communicator().agree(purpose, own));
    agreed.map_err(|error| own_error.unwrap_or(error))?
}

/// Adds the space to a checkpoint. Only rank 0 has a writer.
pub(crate) fn write(space: &Space, writer: Option<&mut Writer>) -> Result {
    space.together(|engine| engine.write(writer, space.message_types()))?
}

/// Reads the next space of a checkpoint. Only rank 0 has a reader.
pub(crate) fn read<'a>(
    space: &'a Space,
    reader: Option<&mut Reader>,
    resume: Resume,
) -> Result<RestoredSpace<'a>> {
    let declared = (space.message_types(), &space.field_changes());
    let loaded = space.together(|engine| engine.read(reader, declared, resume))??;
    Ok(RestoredSpace { space, loaded, resume })
}

/// What has been read for a space. The space is unchanged until this is kept.
pub(crate) struct RestoredSpace<'a> {
    space: &'a Space,
    loaded: LoadedSpace,
    resume: Resume,
}

impl RestoredSpace<'_> {
    pub fn keep(self) -> Result {
        let Self { space, loaded, resume } = self;
        space.together(|engine| {
            engine.restore(loaded, space.message_types(), resume);
            space.note_restored(engine);
            Ok(())
        })
    }
}
