//! Gives every rank the same outcome of one step of a save or a restore.

use crate::cluster::Communicator;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The inner result is every rank's value, or else the error of the lowest rank that has one.
pub(crate) fn agree<T: Serialize + DeserializeOwned>(
    communicator: &mut Communicator,
    purpose: &str,
    own: Result<T>,
) -> Result<Result<Vec<T>>> {
    // An error's payload cannot be sent, so rank 0 keeps its own error whole.
    let own_on_rank_0 = own.as_ref().err().filter(|_| communicator.rank() == 0).cloned();
    let sendable = own.map_err(|error| (error.kind(), error.to_string()));
    let all: std::result::Result<_, _> =
        communicator.all_gather(purpose, sendable)?.into_iter().collect();
    Ok(all.map_err(|(kind, message)| own_on_rank_0.unwrap_or_else(|| Error::new(kind, message))))
}
